"""A shot together with its footage's headers: all that the engine needs to decode it."""

from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Self

from mvoc.bridge.base.path_resolver import PathResolver
from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.colour.config import BUILT_IN, ConfigFiles, find_config_files
from mvoc.bridge.colour.spaces import Colours, Encoding, Transform
from mvoc.bridge.media.header import Header
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Clip, Shot


class ProbedShot(Value):
    """A shot whose footage has passed the checks. It is the input of renders, mattes and scores."""

    shot: Shot
    settings: Settings
    # The header of each clip's footage, by `Clip.source`.
    headers: dict[str, Header]
    working_space: str
    colour_files: ConfigFiles | None = None
    resolver: Annotated[PathResolver, stored_as("places")] = PathResolver()

    @staticmethod
    def of(
        shot: Shot, settings: Settings, headers: dict[str, Header], colours: Colours
    ) -> "ProbedShot":
        return ProbedShot(
            shot=shot,
            settings=settings,
            headers=headers,
            working_space=colours.working_space(headers[shot.plate.source].space),
            colour_files=find_config_files(settings.ocio),
        )

    def header(self, clip: Clip) -> Header:
        return self.headers[clip.source]

    @property
    def plate_header(self) -> Header:
        return self.header(self.shot.plate)

    def key_views(self, key: Clip) -> list[str] | None:
        """Return the views that a key may have been exported through.

        Return None if the key's encoding is certain, so that there is nothing to detect.
        """
        header = self.header(key)
        if header.colour_from == "declared" or not header.code_value:
            return None
        return [] if self.colours.is_video(self.plate_header.space) else self.colours.views()

    def at(self, path: Path) -> Path:
        """Return where a path from the artist's machine is on this machine."""
        return self.resolver.find(path)

    def with_resolver(self, resolver: PathResolver) -> Self:
        """Return a copy that finds files through `resolver`. The cached `colours` is not copied."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate(fields | {"resolver": resolver})

    @cached_property
    def colours(self) -> Colours:
        files, name = self.colour_files, self.settings.ocio
        if name is None or name.startswith(BUILT_IN):
            return Colours(name)
        files = files or ConfigFiles(path=Path(name))
        return Colours(str(self.at(files.path)), partial(files.apply_to, resolver=self.resolver))

    def quick_display(self, view: str | None = None) -> Transform:
        """Return a fast, approximate display transform. `view` defaults to the shot's view."""
        plate = self.plate_header.space
        return self.colours.quick_display(plate, self.working_space, view or self.settings.view)

    @cached_property
    def display(self) -> Encoding:
        """Return the conversions to and from display values (0 to 1), for reviews and models."""
        return self.colours.display(self.plate_header.space, self.working_space, self.settings.view)
