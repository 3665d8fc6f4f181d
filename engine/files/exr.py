"""Reads and writes plain EXR files through OpenEXR's own package, in half of OpenImageIO's time.

That package reads every layer of a file, and changes the types of some metadata. So a file with
more layers is read by OpenImageIO, and one with a plate's metadata is written by it.
"""

import io
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR

from mvoc.bridge.base.cores import usable_cores

_CHANNELS = {1: "A", 3: "RGB", 4: "RGBA"}
# These are the names in OpenImageIO, and then in a file, of all that mvoc says of its own passes.
_ATTRIBUTES = {
    "PixelAspectRatio": "pixelAspectRatio",
    "chromaticities": "chromaticities",
    "colorInteropID": "colorInteropID",
}


def read_plain(path: Path, file: Any) -> np.ndarray | None:
    """Return the pixels of a file that OpenImageIO has open, or None if that has to read them."""
    spec = file.spec(0, 0)
    names, is_alone = "".join(spec.channelnames), spec.get_int_attribute("oiio:subimages") == 1
    is_even = not spec.channelformats and str(spec.format) in ("half", "float")
    if file.format_name() == "openexr" and is_alone and is_even and names in ("RGB", "RGBA"):
        _start_threads()
        # A damaged file has no parts. OpenImageIO then names the damage.
        with suppress(RuntimeError, ValueError, KeyError):
            for part in OpenEXR.File(str(path)).parts:
                return np.asarray(part.channels[names].pixels)
    return None


def encode_plain(pixels: np.ndarray, spec: Any) -> bytes | None:
    """Return a ZIP-compressed file, or None if `spec` has metadata that OpenImageIO must write."""
    given = {each.name: each.value for each in spec.extra_attribs if each.value != ""}
    del given["compression"]
    if given.keys() - _ATTRIBUTES.keys() or pixels.dtype.kind != "f":
        return None
    header = {_ATTRIBUTES[name]: value for name, value in given.items()} | {
        "type": OpenEXR.scanlineimage,
        "compression": OpenEXR.ZIP_COMPRESSION,
        "dataWindow": _window(spec.roi),
        "displayWindow": _window(spec.roi_full),
    }
    _start_threads()
    stream, channels = io.BytesIO(), pixels.shape[2]
    planes = {_CHANNELS[channels]: pixels[..., 0] if channels == 1 else pixels}
    OpenEXR.File(header, planes).write(stream)
    return stream.getvalue()


def _window(roi: Any) -> tuple[np.ndarray, ...]:
    return tuple(np.array([[roi.xbegin, roi.ybegin], [roi.xend - 1, roi.yend - 1]], np.int32))


@cache
def _start_threads() -> None:
    OpenEXR.set_global_thread_count(usable_cores())
