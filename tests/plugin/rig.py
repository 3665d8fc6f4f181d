"""What the round-trip suite asks of each host's rig, which plays the artist."""

import time
from typing import Protocol


class Rig(Protocol):
    """Starts the host with the plugin as `mvoc install` left it, and uses only its buttons."""

    # Whether the host has undo, and can tell that a layer has not changed since it was baked.
    has_undo: bool
    reuses_bakes: bool

    def build(self, shot: dict, project: str) -> None:
        """Stack a `KnownShot` in a project that is saved in the folder `project`, and select it."""

    def press(self, button: str) -> None:
        """Such as `compose`, `submit_to_farm`, `cancel` or `self_test`. It returns at once."""

    def tick(self) -> bool:
        """Let the host's timer fire once. Whether the plugin is still at work."""

    def message(self) -> str:
        """The progress or outcome that the artist was last shown."""

    def shown(self, folder: str) -> list[str]:
        """The host's own render of the newest result, as an EXR file for each frame."""

    def versions(self) -> list[str]:
        """Those that the project holds, such as `v001`."""

    def snapshot(self) -> str:
        """The project's contents and render settings."""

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
    """Returns the last message, once the plugin has finished or `until` holds."""
    deadline = time.monotonic() + timeout_s
    while rig.tick() and not until():
        assert time.monotonic() < deadline, rig.message()
        time.sleep(0.005)
    return rig.message()


def composed(rig):
    rig.press("compose")
    return wait(rig)
