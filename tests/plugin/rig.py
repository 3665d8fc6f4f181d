"""The interface of a rig, which acts as the artist in one host for the round-trip tests."""

import time
from typing import Protocol

# These are further ways to start a host, each with the arguments for its rig's `start`.
VARIANTS = {
    "compositor": ["blender", "compositor"],
    "compositor5": ["blender", "compositor", "MVOC_TEST_BLENDER5"],
}


class Rig(Protocol):
    """Starts the host with the plugin as `mvoc install` left it, and uses only its buttons."""

    # Whether the host has undo, and can tell that a layer has not changed since it was baked.
    has_undo: bool
    reuses_bakes: bool

    def build(self, shot: dict, project: str) -> None:
        """Stack a `KnownShot` in a project that is saved in the folder `project`, and select it."""

    def press(self, button: str) -> None:
        """Press a button such as `compose`, `cancel` or `self_test`, and return at once."""

    def tick(self) -> bool:
        """Fire the host's timer once, and return whether the plugin is still busy."""

    def message(self) -> str:
        """Return the progress or outcome that the artist was last shown."""

    def shown(self, folder: str) -> list[str]:
        """Have the host render the newest result, and return an EXR file for each frame."""

    def versions(self) -> list[str]:
        """Return the names of the versions in the project, such as `v001`."""

    def snapshot(self) -> str:
        """Return the project's contents and render settings as text."""

    def undo(self) -> None: ...

    def move_element(self, pixels: int) -> None:
        """Set how far the element `moved` is shifted to the right."""

    def set_mix(self, value: float) -> None:
        """Adjust the newest result: a pass's mix, or a clip's opacity."""

    def mix(self) -> float: ...

    def choose(self, setting: str, value: object) -> None: ...

    def reopen(self) -> None:
        """Save the project, close it, open it again, and select the shot."""

    def close(self) -> None: ...


def wait(rig, until=lambda: False, timeout_s=120):
    """Tick until the plugin has finished or `until` is true, and return the last message."""
    deadline = time.monotonic() + timeout_s
    while rig.tick() and not until():
        assert time.monotonic() < deadline, rig.message()
        time.sleep(0.005)
    return rig.message()


def composed(rig):
    rig.press("compose")
    return wait(rig)
