"""Says where each host looks for plugins. `entries/HOST` has the files that load mvoc there."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.registry import Registry

PLUGIN = Path(__file__).parents[2] / "plugin"
_ENTRIES = Path(__file__).with_name("entries")
_OLDEST_BLENDER = (4, 2)


class HostSpec(NamedTuple):
    title: str
    # This returns the user's folders for the host. The plugin is installed in each.
    roots: Callable[[], list[Path]]
    # `plugin/` is copied to this path in each root. The host imports it by the path's last part.
    package: str
    # These two texts tell the user how to start the plugin, and how to run its self-test.
    next_step: str
    self_test: str
    # This folder holds the host's modules. It is copied to `hosts/` within the package.
    source: Path
    # This folder holds the `*.in` templates of the files that make the host load the plugin.
    templates: Path
    # These folders hold more modules, which several hosts share. They are copied like `source`.
    shared: tuple[Path, ...] = ()
    # This returns why the plugin cannot run in the host as it is installed here, if that is so.
    obstacle: Callable[[], str | None] = lambda: None


HOSTS: Registry[HostSpec] = Registry("host")


def _nuke_roots() -> list[Path]:
    # Nuke prefers HOME, even on Windows.
    return [Path(os.environ.get("HOME") or Path.home()) / ".nuke"]


def _resolve_roots() -> list[Path]:
    folders = {
        "win32": Path(os.environ.get("APPDATA", ""), "Blackmagic Design/DaVinci Resolve/Support"),
        "darwin": Path.home() / "Library/Application Support/Blackmagic Design/DaVinci Resolve",
    }
    return [folders.get(sys.platform, Path.home() / ".local/share/DaVinciResolve") / "Fusion"]


def _fusion_roots() -> list[Path]:
    """Return Fusion's own folder and Resolve's, or only the one that exists."""
    folders = {
        "win32": Path(os.environ.get("APPDATA", ""), "Blackmagic Design/Fusion"),
        "darwin": Path.home() / "Library/Application Support/Blackmagic Design/Fusion",
    }
    roots = [folders.get(sys.platform, Path.home() / ".fusion/BlackmagicDesign/Fusion")]
    roots += _resolve_roots()
    return [root for root in roots if root.is_dir()] or roots


def _sandboxed_resolve() -> str | None:
    if not any(Path.home().glob("Library/Containers/com.blackmagic-design.DaVinciResolve*")):
        return None
    return (
        "Resolve from the Mac App Store cannot run mvoc's scripts. Use Blackmagic's own download, "
        "or work from files: `mvoc render EDIT.otio`, and `mvoc export OUT -o comp.setting`."
    )


def _blender_roots() -> list[Path]:
    """Return the scripts folder of each supported version of Blender that has been started."""
    if scripts := os.environ.get("BLENDER_USER_SCRIPTS"):
        return [Path(scripts)]
    if resources := os.environ.get("BLENDER_USER_RESOURCES"):
        return [Path(resources, "scripts")]
    folders = {
        "win32": Path(os.environ.get("APPDATA", ""), "Blender Foundation/Blender"),
        "darwin": Path.home() / "Library/Application Support/Blender",
    }
    on_linux = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "blender")
    roots = []
    for path in folders.get(sys.platform, on_linux).glob("*"):
        parts = path.name.split(".")
        if all(map(str.isdecimal, parts)) and tuple(map(int, parts)) >= _OLDEST_BLENDER:
            roots.append(path / "scripts")
    return sorted(roots)


NUKE = HostSpec(
    "Nuke",
    _nuke_roots,
    package="mvoc_nuke",
    next_step="Start Nuke, press Tab in the node graph and type mvoc.",
    self_test="press Self-test on an mvoc node",
    source=PLUGIN / "hosts/nuke",
    templates=_ENTRIES / "nuke",
)
HIERO = HostSpec(
    "Nuke Studio and Hiero",
    _nuke_roots,
    package="mvoc_hiero",
    next_step="Start it, right-click clips in a timeline and choose mvoc > Compose.",
    self_test="right-click in a timeline and choose mvoc > Self-test",
    source=PLUGIN / "hosts/hiero",
    templates=_ENTRIES / "hiero",
)
RESOLVE = HostSpec(
    "DaVinci Resolve",
    _resolve_roots,
    package="mvoc/mvoc_resolve",
    next_step="Start Resolve and choose Workspace > Scripts > mvoc > Compose. "
    "The free edition from 21.1 runs no Python: use `mvoc render` and `mvoc export` with it.",
    self_test="choose Workspace > Scripts > mvoc > Self-test",
    source=PLUGIN / "hosts/resolve",
    templates=_ENTRIES / "resolve",
    shared=(PLUGIN / "hosts/blackmagic",),
    obstacle=_sandboxed_resolve,
)
FUSION = HostSpec(
    "Fusion",
    _fusion_roots,
    package="mvoc/mvoc_fusion",
    next_step="In Fusion or on Resolve's Fusion page, choose Scripts > mvoc Fusion > Compose.",
    self_test="choose Scripts > mvoc Fusion > Self-test in an empty comp",
    source=PLUGIN / "hosts/fusion",
    templates=_ENTRIES / "fusion",
    shared=(PLUGIN / "hosts/blackmagic",),
    obstacle=_sandboxed_resolve,
)
BLENDER = HostSpec(
    "Blender",
    _blender_roots,
    package="addons/mvoc_compose",
    next_step="Start Blender and tick mvoc under Edit > Preferences > Add-ons.",
    self_test="press Self-test in the mvoc tab of the compositor or the sequencer",
    source=PLUGIN / "hosts/blender",
    templates=_ENTRIES / "blender",
)
