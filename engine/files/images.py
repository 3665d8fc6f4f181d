"""Reads and writes image files, with values exactly as they are stored."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.base.atomic import atomic_path
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.channels import find_channels
from mvoc.bridge.media.dpx import finish_dpx, read_padded_dpx
from mvoc.bridge.media.image_header import damaged_file, open_image
from mvoc.bridge.shot.shot import Alpha, ChannelChoice
from mvoc.engine.files import exr
from mvoc.engine.pixels.boxes import NOWHERE, Box, reframed
from mvoc.engine.pixels.layers import frame_of

_DEPTHS = ("uint8", "uint16", "half", "float")
_OIIO_TYPES = {"float16": "half", "float32": "float"}
_FLOATS = {"float16": cv2.CV_16F, "float32": cv2.CV_32F}

# An `AtomicPath` yields a temporary path to write, and renames it to the given path on success.
AtomicPath = Callable[[Path], AbstractContextManager[Path]]


@dataclass(frozen=True)
class Image:
    """RGB or RGBA pixels in the file's data type, and their OpenImageIO `ImageSpec`."""

    pixels: np.ndarray
    spec: Any

    @classmethod
    def plain(cls, pixels: np.ndarray) -> "Image":
        height, width, channels = pixels.shape
        return cls(pixels, oiio.ImageSpec(width, height, channels, "float"))

    @property
    def data_window(self) -> Box:
        return Box(0, 0, self.spec.width, self.spec.height).moved(self.spec.x, self.spec.y)

    @property
    def display_window(self) -> Box:
        spec = self.spec
        return Box(0, 0, spec.full_width, spec.full_height).moved(spec.full_x, spec.full_y)

    @property
    def whole_window(self) -> Box:
        return self.data_window.joined(self.display_window)

    def occupied(self, alpha: Alpha) -> Box | None:
        """Return the box of an element's visible pixels, relative to the display window."""
        # Premultiplied colour shows even where there is no alpha.
        box = Box.around(self.pixels[..., 3:] if alpha == "straight" else self.pixels)
        return box and box.moved(*self.data_window[:2]).relative_to(self.display_window)

    def tight(self) -> "Image":
        """Crop to the content plus a black border, because Nuke extends edge pixels outwards."""
        frame = frame_of(self.pixels)
        box = (Box.around(self.pixels) or NOWHERE).grown(1).within(frame) or frame
        spec = oiio.ImageSpec(self.spec)
        spec.x, spec.y, (spec.width, spec.height) = spec.x + box.left, spec.y + box.top, box.size
        return Image(self.pixels[box.slices].copy(), spec)

    def with_channels(self, order: list[int]) -> "Image":
        """Pick channels by index. The pixels stay interleaved in memory, as OpenCV needs."""
        is_same = order == list(range(self.pixels.shape[2]))
        pixels = self.pixels if is_same else self.pixels.take(order, axis=2)
        return Image(np.ascontiguousarray(pixels), self.spec)

    def with_alpha(self) -> "Image":
        """Add a solid alpha, unless the image has an alpha."""
        if self.pixels.shape[2] == 4:
            return self
        solid = to_stored(np.ones((*self.pixels.shape[:2], 1), np.float32), self.pixels.dtype)
        return Image(np.dstack([self.pixels, solid]), self.spec)

    def displayed(self) -> Pixels:
        """Return the display window as floats, with integer codes scaled to the range 0 to 1."""
        return to_float(reframed(self.pixels, self.data_window, self.display_window))


def to_float(pixels: np.ndarray) -> Pixels:
    floats = recast(pixels, np.dtype(np.float32))
    if pixels.dtype.kind == "u":
        floats /= np.iinfo(pixels.dtype).max
    return floats


def to_stored(floats: Pixels, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "u":
        return np.asarray(np.rint(floats.clip(0, 1) * np.iinfo(dtype).max), dtype)
    return recast(floats.clip(np.finfo(dtype).min, np.finfo(dtype).max), dtype)


def recast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert to `dtype`. Between half and float, use OpenCV, as numpy is ten times slower."""
    # OpenCV would mistake an array of up to four values for a scalar.
    if {values.dtype.name, dtype.name} != _FLOATS.keys() or values.size <= 4:
        return values.astype(dtype)
    flat = np.ascontiguousarray(values).reshape(1, -1)
    converted = cv2.multiply(flat, np.ones(1), dtype=_FLOATS[dtype.name])
    return np.asarray(converted).reshape(values.shape)


def read_image(path: Path, channel: ChannelChoice = None) -> Image:
    with open_image(path) as file:
        part, colours, alpha = find_channels(file, path, channel)
        spec = file.spec(part, 0)
        wanted = colours if alpha is None else [*colours, alpha]
        depth, first = str(spec.channelformat(colours[0])), min(wanted)
        depth = depth if depth in _DEPTHS else "float"
        if file.format_name() == "dpx" and (padded := read_padded_dpx(path)) is not None:
            return Image(padded, spec).with_channels(wanted)
        if (plain := exr.read_plain(path, file)) is not None:
            return Image(plain, spec).with_channels(wanted)
        pixels = file.read_image(part, 0, first, max(wanted) + 1, depth)
        if pixels is None:
            raise damaged_file(path, file.geterror())
    return Image(pixels, spec).with_channels([index - first for index in wanted])


def write_image(path: Path, image: Image, atomic: AtomicPath = atomic_path) -> None:
    """Write an image atomically, with no date or path added, so equal images give equal files."""
    spec, pixels = _spec(path, image), np.ascontiguousarray(image.pixels)
    with atomic(path) as draft:
        if path.suffix == ".exr" and (data := exr.encode_plain(pixels, spec)):
            draft.write_bytes(data)
            return
        file = oiio.ImageOutput.create(str(draft))
        assert file
        written = file.open(str(draft), spec) and file.write_image(pixels)
        if not (file.close() and written):
            reason = file.geterror().replace(str(draft), path.name).strip().partition("\n")[0]
            raise MvocError(
                f"{path}: could not be written ({reason}). Free some disk space "
                "or check the folder's permissions, then run the same command to resume."
            )
        if path.suffix.lower() == ".dpx":
            finish_dpx(draft, path.name)


def _spec(path: Path, image: Image) -> Any:
    height, width, channels = image.pixels.shape
    dtype = image.pixels.dtype.name
    spec = oiio.ImageSpec(width, height, channels, _OIIO_TYPES.get(dtype, dtype))
    spec.x, spec.y, spec.roi_full = image.spec.x, image.spec.y, image.spec.roi_full
    spec.extra_attribs = image.spec.extra_attribs
    spec.erase_attribute("(openexr|tiff|jpeg):.*|oiio:subimage.*|name|compression")
    # These describe the pixels of the file that the header came from.
    spec.erase_attribute("dpx:(EndOfLinePadding|EndOfImagePadding|ImageDescriptor)")
    if path.suffix != ".dpx":
        spec.erase_attribute("oiio:BitsPerSample")
    spec.attribute("compression", "jpeg:95" if path.suffix == ".jpg" else "zip:4")
    # OpenImageIO writes the current time unless DateTime is set, so set it even if it is empty.
    if path.suffix.lower() in (".exr", ".tif", ".tiff"):
        spec.attribute("DateTime", spec.get_string_attribute("DateTime"))
    if channels == 1:
        spec.channelnames = ("A",)
    return spec
