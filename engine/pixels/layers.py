"""One frame's layers, in linear light, and what a method may ask of a shot's footage."""

from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.colour.spaces import Encoding, Pixels
from mvoc.engine.pixels.boxes import NOWHERE, Box, Size
from mvoc.engine.pixels.memo import Memo

Matrix = NDArray[np.float64]
Boxes = dict[str, Box]


@dataclass(frozen=True)
class Layers:
    """The plate as RGB, and the elements, back to front, as placed and premultiplied RGBA."""

    frame: int
    plate: Pixels
    elements: dict[str, Pixels]
    # By an element's name, a box outside which there is none of it. Work stays inside these.
    boxes: Boxes = field(default_factory=dict)
    # What of the plate stands in front. The elements are cut by it already.
    holdout: Pixels | None = None
    _uncut: dict[str, Pixels] = field(default_factory=dict)
    memo: Memo = field(default_factory=Memo, init=False, compare=False)

    def held_out(self, holdout: Pixels) -> "Layers":
        cut = {name: np.zeros(rgba.shape, np.float32) for name, rgba in self.elements.items()}
        for name, rgba in self.elements.items():
            part = self.box(name).slices
            cut[name][part] = rgba[part] * (1 - holdout[part])
        uncut = {name: rgba[..., 3] for name, rgba in self.elements.items()}
        return Layers(self.frame, self.plate, cut, self.boxes, holdout, uncut)

    def box(self, element: str) -> Box:
        return self.boxes.get(element, frame_of(self.plate))

    def cropped(self, box: Box) -> "Layers":
        part = box.slices
        elements = {name: rgba[part] for name, rgba in self.elements.items()}
        uncut = {name: alpha[part] for name, alpha in self._uncut.items()}
        holdout = None if self.holdout is None else self.holdout[part]
        return Layers(
            self.frame, self.plate[part], elements, boxes_in(self.boxes, box), holdout, uncut
        )

    def silhouette(self, element: str) -> Pixels:
        """Its whole alpha: it casts a shadow from behind a holdout too."""
        return self._uncut.get(element, self.elements[element][..., 3])

    def ground(self) -> Pixels:
        """How much of each pixel is plate that a shadow can be seen on."""
        clear = np.ones((*self.plate.shape[:2], 1), np.float32)
        for name, rgba in reversed(self.elements.items()):
            part = self.box(name).slices
            clear[part] *= 1 - rgba[part][..., 3:]
        return clear if self.holdout is None else clear * (1 - self.holdout)

    def paste(self) -> Pixels:
        return lay_over(self.plate.copy(), self.elements, self.boxes)


class LayerSource(Protocol):
    """A shot's pixels, read on demand so that memory does not grow with its length."""

    size: Size

    @property
    def view(self) -> Encoding: ...

    def layers(self, frame: int) -> Layers: ...

    def painted(self, layers: Layers) -> Pixels:
        """The key on this frame, as it was saved."""

    def key(self, layers: Layers) -> Pixels:
        """The key, equal to the paste wherever the two differ only by the rounding of its file."""

    def as_shot(self, element: str, frame: int) -> Pixels:
        """An element's own RGBA, with no matte or placement."""

    def placement(self, element: str, frame: float) -> Matrix:
        """The 3×3 map from the pixels of `as_shot` to the plate's."""


def over(elements: dict[str, Pixels], ground: Pixels) -> Pixels:
    for element in elements.values():
        # OpenCV refuses an empty picture.
        rgb = cv2.cvtColor(element, cv2.COLOR_RGBA2RGB) if element.size else element[..., :3]
        ground = np.asarray(rgb + ground * three_channels(1 - element[..., 3:]), np.float32)
    return ground


def lay_over(ground: Pixels, elements: dict[str, Pixels], boxes: Boxes) -> Pixels:
    """In place, and each only inside its box."""
    for name, rgba in elements.items():
        part = boxes.get(name, frame_of(ground)).slices
        ground[part] = over({name: rgba[part]}, ground[part])
    return ground


def boxes_in(boxes: Boxes, crop: Box) -> Boxes:
    return {
        name: box.relative_to(crop).within(Box(0, 0, *crop.size)) or NOWHERE
        for name, box in boxes.items()
    }


def frame_of(pixels: Pixels) -> Box:
    return Box(0, 0, *size_of(pixels))


def three_channels(plane: Pixels) -> Pixels:
    """One channel as three. numpy is several times slower when it has to spread one by itself."""
    return np.asarray(cv2.merge([plane] * 3)) if plane.size else np.repeat(plane, 3, axis=2)


def visibility(elements: dict[str, Pixels]) -> tuple[Pixels, dict[str, Pixels]]:
    """How much of the plate shows, and how much of each element is not hidden by those above."""
    clear: Pixels = np.ones((1, 1, 1), np.float32)
    unhidden = {}
    for name, element in reversed(elements.items()):
        unhidden[name] = clear
        clear = clear * (1 - element[..., 3:])
    return clear, unhidden


def size_of(pixels: Pixels) -> Size:
    return pixels.shape[1], pixels.shape[0]


def resized(pixels: Pixels, size: Size) -> Pixels:
    """By filters that never overshoot, as ringing round a highlight would go negative."""
    if size == size_of(pixels):
        return pixels
    shrinks = size[0] <= pixels.shape[1] and size[1] <= pixels.shape[0]
    result = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    return np.asarray(result, np.float32).reshape(size[::-1] + pixels.shape[2:])


def blurred(pixels: Pixels, sigma_x: float, sigma_y: float | None = None) -> Pixels:
    # OpenCV reads a sigma of 0 as "choose one".
    sigmas = max(sigma_x, 0.01), max(sigma_x if sigma_y is None else sigma_y, 0.01)
    result = cv2.GaussianBlur(pixels, (0, 0), sigmaX=sigmas[0], sigmaY=sigmas[1])
    return np.asarray(result, np.float32).reshape(pixels.shape)
