"""A method's input: one frame's layers, the source of other frames, and compositing helpers.

Pictures are float32 arrays of shape (height, width, channels), in linear light, with row 0 on top.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.colour.spaces import Encoding, Pixels
from mvoc.engine.pixels.boxes import NOWHERE, Box, Size, blank
from mvoc.engine.pixels.memo import Memo

Matrix = NDArray[np.float64]
Boxes = dict[str, Box]


class _Cut(NamedTuple):
    """An element's whole pixels, and the matte that hides it."""

    uncut: Pixels
    matte: Pixels

    def shown(self, box: Box) -> Pixels:
        rgba = blank(self.uncut.shape)
        rgba[box.slices] = self.uncut[box.slices] * (1 - self.matte[box.slices])
        return rgba


@dataclass(frozen=True)
class Layers:
    """One frame of a shot. All pictures have the same size. Do not change them in place."""

    frame: int
    # The plate is RGB. The elements are premultiplied RGBA, in position, and ordered back to front.
    plate: Pixels
    elements: dict[str, Pixels]
    # Each element is empty outside its box. An element with no box could show anywhere.
    boxes: Boxes = field(default_factory=dict)
    # The holdout is a matte of all of the plate's foreground, on which no shadow falls. Each
    # element is already cut by the part that hides it.
    holdout: Pixels | None = None
    _cuts: dict[str, _Cut] = field(default_factory=dict)
    # The depth pass has one channel of distance or inverse depth, as its file stores it. It alone
    # keeps its file's size, so a crop leaves it out.
    depth: Pixels | None = None
    memo: Memo = field(default_factory=Memo, init=False, compare=False)

    def held_out(self, holdout: Pixels, hiding: dict[str, Pixels] | None = None) -> "Layers":
        """Return these layers behind a holdout. `hiding` has each element's part, if not all."""
        hiding = dict.fromkeys(self.elements, holdout) if hiding is None else hiding
        cuts = {name: _Cut(self.elements[name], matte) for name, matte in hiding.items()}
        elements = self.elements | {name: cut.shown(self.box(name)) for name, cut in cuts.items()}
        return Layers(self.frame, self.plate, elements, self.boxes, holdout, cuts, self.depth)

    def with_element(self, name: str, uncut: Pixels, box: Box) -> "Layers":
        """Return these layers with other pixels for an element, behind the same holdout."""
        cuts = {x: cut._replace(uncut=uncut) if x == name else cut for x, cut in self._cuts.items()}
        elements = self.elements | {name: cuts[name].shown(box) if name in cuts else uncut}
        return replace(self, elements=elements, boxes=self.boxes | {name: box}, _cuts=cuts)

    def box(self, element: str) -> Box:
        return self.boxes.get(element, frame_of(self.plate))

    def cropped(self, box: Box) -> "Layers":
        part = box.slices
        elements = {name: rgba[part] for name, rgba in self.elements.items()}
        cuts = {name: _Cut(x.uncut[part], x.matte[part]) for name, x in self._cuts.items()}
        holdout = None if self.holdout is None else self.holdout[part]
        boxes = boxes_in(self.boxes, box)
        return Layers(self.frame, self.plate[part], elements, boxes, holdout, cuts)

    def resized(self, size: Size) -> "Layers":
        zoom, frame = np.tile(np.divide(size, size_of(self.plate)), 2), Box(0, 0, *size)
        boxes = {
            x: Box.covering(*box * zoom).within(frame) or NOWHERE for x, box in self.boxes.items()
        }
        elements = {name: resized(rgba, size) for name, rgba in self.elements.items()}
        cuts = {name: _Cut(*(resized(x, size) for x in cut)) for name, cut in self._cuts.items()}
        holdout = None if self.holdout is None else resized(self.holdout, size)
        plate = resized(self.plate, size)
        return Layers(self.frame, plate, elements, boxes, holdout, cuts, self.depth)

    def uncut(self, element: str) -> Pixels:
        """Return an element's premultiplied RGBA before the holdout was cut out of it."""
        return self._cuts[element].uncut if element in self._cuts else self.elements[element]

    def silhouette(self, element: str) -> Pixels:
        """Return an element's alpha before the holdout, since its hidden parts cast shadows too."""
        return self.uncut(element)[..., 3]

    def ground(self) -> Pixels:
        """Return a matte of the plate that is covered by neither an element nor the holdout."""
        clear = np.ones((*self.plate.shape[:2], 1), np.float32)
        for name, rgba in reversed(self.elements.items()):
            part = self.box(name).slices
            clear[part] *= 1 - rgba[part][..., 3:]
        return clear if self.holdout is None else clear * (1 - self.holdout)

    def paste(self) -> Pixels:
        return lay_over(self.plate.copy(), self.elements, self.boxes)


class LayerSource(Protocol):
    """Reads any frame of a shot on demand, so that memory does not grow with the shot's length."""

    size: Size

    @property
    def view(self) -> Encoding:
        """The transform between linear light and the display values that a model sees."""

    def layers(self, frame: int) -> Layers: ...

    def raw_key(self, layers: Layers) -> Pixels:
        """Return the key on the frame of `layers` as it was saved, converted to linear light."""

    def key(self, layers: Layers) -> Pixels:
        """Return the key, but use the paste's values where the two differ only by file rounding."""

    def source_rgba(self, element: str, frame: int) -> Pixels:
        """Return an element's premultiplied RGBA at its own size, before matte and placement."""

    def placement(self, element: str, frame: float) -> Matrix:
        """Return the 3×3 matrix that maps the pixels of `source_rgba` to the plate's pixels."""


def over(elements: dict[str, Pixels], background: Pixels) -> Pixels:
    """Return the elements composited over an RGB background, back to front."""
    for element in elements.values():
        behind = background * three_channels(1 - element[..., 3:])
        background = np.asarray(rgb_of(element) + behind, np.float32)
    return background


def lay_over(background: Pixels, elements: dict[str, Pixels], boxes: Boxes) -> Pixels:
    """Composite the elements over `background` in place, working only inside their boxes."""
    for name, rgba in elements.items():
        part = boxes.get(name, frame_of(background)).slices
        background[part] = over({name: rgba[part]}, background[part])
    return background


def boxes_in(boxes: Boxes, crop: Box) -> Boxes:
    frame = Box(0, 0, *crop.size)
    return {name: box.relative_to(crop).within(frame) or NOWHERE for name, box in boxes.items()}


def frame_of(pixels: Pixels) -> Box:
    return Box(0, 0, *size_of(pixels))


def rgb_of(rgba: Pixels) -> Pixels:
    """Copy the colours out. Arithmetic on the copy is several times faster than on a slice."""
    # OpenCV refuses an empty picture.
    return np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)) if rgba.size else rgba[..., :3]


def with_alpha(rgb: Pixels, alpha: Pixels) -> Pixels:
    """Join colours and alpha, several times faster than `np.dstack` does."""
    rgba = np.asarray(cv2.cvtColor(np.asarray(rgb, np.float32), cv2.COLOR_RGB2RGBA), np.float32)
    rgba[..., 3] = alpha.reshape(rgba.shape[:2])
    return rgba


def three_channels(plane: Pixels) -> Pixels:
    """Repeat one channel three times, which is several times faster than numpy's broadcasting."""
    return np.asarray(cv2.merge([plane] * 3)) if plane.size else np.repeat(plane, 3, axis=2)


def visibility(elements: dict[str, Pixels], boxes: Boxes) -> tuple[Pixels, dict[str, Pixels]]:
    """Return a matte of the visible plate and, per element, a matte of where nothing covers it.

    An element's matte is 0 outside its box.
    """
    shape = next((rgba.shape[:2] for rgba in elements.values()), (1, 1))
    clear, unhidden = np.ones((*shape, 1), np.float32), {}
    for name, rgba in reversed(elements.items()):
        part, unhidden[name] = boxes.get(name, frame_of(rgba)).slices, blank(clear.shape)
        unhidden[name][part] = clear[part]
        clear[part] *= 1 - rgba[part][..., 3:]
    return clear, unhidden


def size_of(pixels: Pixels) -> Size:
    return pixels.shape[1], pixels.shape[0]


def resized(pixels: Pixels, size: Size) -> Pixels:
    """Resize with filters that never overshoot, as ringing round a highlight would go negative."""
    if size == size_of(pixels):
        return pixels
    shrinks = size[0] <= pixels.shape[1] and size[1] <= pixels.shape[0]
    result = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    return np.asarray(result, np.float32).reshape(size[::-1] + pixels.shape[2:])


def thinned(pixels: Pixels, step: int) -> Pixels:
    """Copy one pixel in `step`, across and down, several times faster than numpy does."""
    size = -(pixels.shape[1] // -step), -(pixels.shape[0] // -step)
    result = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)
    return np.asarray(result).reshape(size[::-1] + pixels.shape[2:])


def blurred(pixels: Pixels, sigma_x: float, sigma_y: float | None = None) -> Pixels:
    # Avoid a sigma of 0, which OpenCV takes to mean "automatic".
    sigmas = max(sigma_x, 0.01), max(sigma_x if sigma_y is None else sigma_y, 0.01)
    result = cv2.GaussianBlur(pixels, (0, 0), sigmaX=sigmas[0], sigmaY=sigmas[1])
    return np.asarray(result, np.float32).reshape(pixels.shape)
