"""Names colour spaces so that a host's own, older OpenColorIO knows them."""

from typing import NamedTuple

from mvoc.bridge.colour.built_in import open_built_in
from mvoc.bridge.colour.config import open_config

# This is the first built-in ACES config. Later ones keep its names as aliases.
_OLDEST_BUILT_IN = "ocio://studio-config-v1.0.0_aces-v1.3_ocio-v2.1"


class HostNames(NamedTuple):
    """A config, and its names for three spaces. A name is None if the config lacks that space."""

    config: str
    plate: str | None
    working: str | None
    scene_linear: str | None


def host_names(studio_config: str | None, plate: str, working: str) -> HostNames:
    path = studio_config or _OLDEST_BUILT_IN
    config, built_in = open_config(path), open_built_in()

    def name_of(space: str) -> str | None:
        known = built_in.getColorSpace(space)
        aliases = known.getAliases() if known and not built_in.hasRole(space) else []
        found = filter(None, map(config.getColorSpace, [space, *aliases]))
        return next((str(each.getName()) for each in found), None)

    return HostNames(path, name_of(plate), name_of(working), name_of("scene_linear"))
