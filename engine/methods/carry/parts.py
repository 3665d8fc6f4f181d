"""The parts that a key is divided into, and their tracks: all that the carry stores.

A part's name says what it rides on: `element/NAME` for an element's surface, `rim/NAME` for its
outline, `cast/NAME` for its foot, `plate/NUMBER`, or `holdout`.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.plate_grade import PlateGrade
from mvoc.engine.methods.carry.rim import Rim
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.grain import Grain
from mvoc.engine.pixels.layers import Matrix

ELEMENT, RIM, CAST, PLATE, HOLDOUT = "element/", "rim/", "cast/", "plate/", "holdout"
# The other parts are not tracked. GRADE is the grade of the whole frame, for `--finish frame`.
# OUTLINE is added to the comp while everything keeps the key's pose. It mends the pixels that hold
# more than one layer, such as soft edges, and the holdout.
# REMAINDER holds the key's own noise where it was painted. It is added on the key's frame, and on
# any frame that holds the same footage. GRAINY_REMAINDER takes its place if the artist added grain,
# which must not freeze, and so is added on the key's frame alone.
GRADE, OUTLINE, REMAINDER, GRAINY_REMAINDER = "grade", "outline", "remainder", "grainy remainder"

Arrays = Mapping[str, np.ndarray]
Record = TypeVar("Record", bound=tuple[Any, ...])


class Paint(NamedTuple):
    """A change to one layer, within a box of the key."""

    box: Box
    gain: Pixels
    # The opacity is 0 where the change is light, and 1 where it hides the footage's detail. Detail
    # is all that a blur of `detail_blur` pixels removes.
    opacity: Pixels
    detail_blur: float
    # Opaque paint gets this grain, which is the layer's own.
    grain: Grain


class Stand(NamedTuple):
    """The point of the ground that an element stands on, and the element's size, √area."""

    x: float
    y: float
    size: float

    @classmethod
    def of(cls, body: Body) -> "Stand":
        return cls(*body.foot, body.size)

    def onto(self, other: "Stand") -> Matrix:
        """Return the matrix that moves and scales a picture from this stand to the other."""
        zoom = other.size / self.size
        return np.array(
            [[zoom, 0, other.x - zoom * self.x], [0, zoom, other.y - zoom * self.y], [0, 0, 1]]
        )


class Shortfall(NamedTuple):
    """What a method missed of a painted cast: its sum of squares, and its share of the whole."""

    energy: float
    share: float


class Cast(NamedTuple):
    """An element's shadows and reflections on the key, as the artist painted them."""

    paint: Paint
    stand: Stand
    # This small picture is the gain that the method drew in the paint's box.
    drawn: Pixels
    missed: Shortfall
    # These small pictures cover the whole frame. `territory` is 1 where the plate's change is this
    # element's doing. `misled` is 1 where the method took paint on the plate for something cast.
    # `ground` is the logarithm of the plate.
    territory: Pixels
    misled: Pixels
    ground: Pixels


class SurfaceTrack(NamedTuple):
    """Where a moving surface's points were on the key. The pictures are small, and cover `box`."""

    box: Box
    # Add an offset to a position on this frame to get the position on the key.
    offsets: Pixels
    # Trust runs from 0, where the surface does not look as it did on the key, to 1.
    trust: Pixels

    @classmethod
    def unmoved(cls, box: Box) -> "SurfaceTrack":
        return cls(box, np.zeros((1, 1, 2), np.float32), np.ones((1, 1), np.float32))


class PlateTrack(NamedTuple):
    """Where a painted part of the plate was on the key. The pictures cover the paint's box."""

    to_key: Matrix
    trust: Pixels
    # This is 1 where that part of the plate is in frame, and nothing covers it.
    shows: Pixels


class Footing(NamedTuple):
    """Where an element stands on a frame."""

    stand: Stand
    # These are the share of the element that is inside the frame, and the share of its silhouette
    # that is still the key's.
    in_frame: float = 1
    likeness: float = 1
    # The element is this many sizes further above the ground than on the key.
    rise: float = 0
    # This is the lowest likeness on the frames from the key to this one.
    least_likeness: float = 1


Part = Paint | Rim | Cast | PlateGrade | PixelPatch
Track = SurfaceTrack | PlateTrack | Footing


class KeyOnFrame(NamedTuple):
    """One key's parts, and how they lie on one frame."""

    parts: dict[str, Part]
    # A tracked part has no track on a frame that it is not on.
    tracks: Mapping[str, Track]
    # Each part is drawn with its weight, from 0 to 1.
    weights: Mapping[str, float]


_KINDS: dict[str, tuple[Any, Any]] = {
    ELEMENT: (Paint, SurfaceTrack),
    RIM: (Rim, None),
    HOLDOUT: (Paint, SurfaceTrack),
    PLATE: (Paint, PlateTrack),
    CAST: (Cast, Footing),
    GRADE: (PlateGrade, None),
    OUTLINE: (PixelPatch, None),
    REMAINDER: (PixelPatch, None),
    GRAINY_REMAINDER: (PixelPatch, None),
}


def kind_of(name: str) -> str:
    """Return the start of a part's name, such as ELEMENT or HOLDOUT."""
    return "".join(name.partition("/")[:2])


def load_parts(arrays: Arrays) -> dict[str, Part]:
    return {name: unpacked(_KINDS[kind_of(name)][0], name, arrays) for name in names_in(arrays)}


def load_tracks(arrays: Arrays, frame: int) -> dict[str, Track]:
    """Load the tracks that are stored under the names `FRAME/PART`."""
    own = (x.removeprefix(f"{frame}/") for x in names_in(arrays) if x.startswith(f"{frame}/"))
    return {name: unpacked(_KINDS[kind_of(name)][1], f"{frame}/{name}", arrays) for name in own}


def unmoved_tracks(parts: dict[str, Part]) -> dict[str, Track]:
    """Return the parts' tracks on the key's own frame."""
    tracks: dict[str, Track] = {}
    for name, part in parts.items():
        if isinstance(part, Cast):
            tracks[name] = Footing(part.stand)
        elif kind_of(name) == PLATE:
            tracks[name] = PlateTrack(np.eye(3), *np.ones((2, 1, 1), np.float32))
        elif isinstance(part, Paint):
            tracks[name] = SurfaceTrack.unmoved(part.box)
    return tracks


def names_in(arrays: Arrays) -> list[str]:
    """Return the names of the records that were packed into `arrays`, in a fixed order."""
    return sorted({path.rpartition(":")[0] for path in arrays} - {""})


def packed(records: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Flatten named tuples of arrays, numbers and other named tuples, for `Analysis.arrays`."""

    def leaves(path: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
        if hasattr(value, "_fields"):
            for field, each in value._asdict().items():
                yield from leaves(f"{path}.{field}", each)
        else:
            yield path, np.asarray(value, order="C")

    return dict(leaf for name, record in records.items() for leaf in leaves(f"{name}:", record))


def unpacked(kind: type[Record], name: str, arrays: Arrays) -> Record:
    def value(path: str, hint: Any) -> Any:
        if hasattr(hint, "_fields"):
            return hint(*(value(f"{path}.{x}", each) for x, each in hint.__annotations__.items()))
        return arrays[path].item() if hint in (int, float) else arrays[path]

    record: Record = value(f"{name}:", kind)
    return record
