"""What a file says about itself, in the same terms for images and movies."""

from fractions import Fraction

from pydantic import Field

from mvoc.bridge.base.value import Value
from mvoc.bridge.shot.shot import Alpha


class Header(Value):
    width: int
    height: int
    pixel_aspect: float = Field(default=1, gt=0)
    # `half`, `float`, or `uint` and the number of bits.
    depth: str
    alpha: Alpha
    # None if nothing says what it is. That is no matter for a matte.
    colour_space: str | None
    # What that rests on: declared, file rule, tagged or assumed.
    colour_from: str
    # Anything else that had to be assumed.
    assumed: tuple[str, ...] = ()
    rate: Fraction | None = None
    # Of this file, or of a movie's first frame.
    timecode: str | None = None
    movie_frames: int | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def space(self) -> str:
        """For a picture that has passed the checks."""
        assert self.colour_space
        return self.colour_space

    @property
    def code_value(self) -> float:
        """The step between an integer file's values; 0 for floats."""
        bits = self.depth.removeprefix("uint")
        return 1 / (2 ** int(bits) - 1) if bits.isdecimal() else 0

    def has_shape_of(self, other: "Header") -> bool:
        """Whether one is a proxy of the other, allowing for sides rounded to a whole pixel."""
        slack = max(self.width + self.height, other.width + other.height)
        return abs(self.width * other.height - self.height * other.width) <= slack
