"""What the carry kept of each key, how far each frame is trusted, and where a key would help."""

from collections.abc import Iterator

from mvoc.bridge.base.value import Value


class KeyReport(Value):
    """Shares of a key's change from the paste, from 0 to 1. The key's noise is not counted."""

    # The comp has the share `reproduced` on the key's frame. The method alone has `by_method`.
    reproduced: float
    by_method: float

    def __str__(self) -> str:
        return f"{self.reproduced:.0%} reproduced ({self.by_method:.0%} without the carry)"


class CarryReport(Value):
    keys: dict[int, KeyReport]
    # For each frame, this is the share of the carried paint that is still tracked there.
    trust: dict[int, float]
    # One more key would help most on this frame. It is None if no frame needs one.
    next_key: int | None

    @property
    def advice(self) -> str | None:
        if self.next_key is None:
            return None
        trusted = f"{self.trust[self.next_key]:.0%} of the carried paint is trusted"
        return f"One more key would help most on frame {self.next_key}, where {trusted}."

    def about(self, frame: int) -> str:
        """Describe one frame, and then give any advice."""
        if frame in self.keys:
            own = f"This key is {self.keys[frame]}."
        else:
            own = (
                f"{self.trust[frame]:.0%} of the carried paint is trusted here."
                if frame in self.trust
                else ""
            )
        return f"{own} {self.advice or ''}".strip()

    def lines(self) -> Iterator[str]:
        yield from (f"Key {frame}: {key}." for frame, key in self.keys.items())
        yield from filter(None, [self.advice])
