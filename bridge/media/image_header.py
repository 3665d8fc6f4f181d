"""Opens image files and reads their headers."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.base import timecode
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_SIDE_PIXELS
from mvoc.bridge.colour.spaces import LINEAR_REC709, SRGB
from mvoc.bridge.media.channels import find_channels
from mvoc.bridge.media.header import Header

# Red, green, blue and white, as an EXR's `chromaticities` attribute lists them.
CHROMATICITIES = {
    "lin_rec709_scene": (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329),
    "lin_ap0_scene": (0.7347, 0.2653, 0, 1, 0.0001, -0.077, 0.32168, 0.33767),
    "lin_ap1_scene": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767),
    "lin_p3d65_scene": (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329),
    "lin_rec2020_scene": (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329),
}
_TOO_LARGE = f"is too large. The limit is {MAX_SIDE_PIXELS:,} pixels a side."
_ICC_PROFILES = {"Display P3": "srgb_p3d65_scene", "Adobe RGB": "g22_adobergb_scene"}


def damaged_file(path: Path, reason: str) -> InputError:
    cause = reason.strip().partition("\n")[0].rstrip(".")
    return InputError(f"{path}: is damaged ({cause}). Render or copy it again.")


def refuse_oversize(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PIXELS:
        raise InputError(f"{path}: {_TOO_LARGE}")


@contextmanager
def open_image(path: Path) -> Iterator[Any]:
    hints = oiio.ImageSpec()
    # OpenImageIO would otherwise premultiply a PNG before it is made linear, which darkens edges.
    hints.attribute("oiio:UnassociatedAlpha", 1)
    image = oiio.ImageInput.open(str(path), hints)
    if image is None:
        reason = oiio.geterror()
        # OpenImageIO refuses to open a huge image, so only its error text shows the cause.
        if "MB limit" in reason or "header claims" in reason:
            raise InputError(f"{path}: {_TOO_LARGE}")
        raise damaged_file(path, reason if path.stat().st_size else "the file is empty")
    try:
        yield image
    finally:
        image.close()


def read_image_header(path: Path, channel: str | None) -> Header:
    with open_image(path) as image:
        channels = find_channels(image, path, channel)
        spec, kind = image.spec(channels.part, 0), image.format_name()
    right, bottom = spec.full_x + spec.full_width, spec.full_y + spec.full_height
    width = max(spec.x + spec.width, right) - min(spec.x, spec.full_x)
    height = max(spec.y + spec.height, bottom) - min(spec.y, spec.full_y)
    refuse_oversize(path, width, height)
    if spec.get_int_attribute("Orientation", 1) > 1:
        raise InputError(f"{path}: is stored turned or mirrored. Save it upright.")
    tag = _exr_tag(spec) if kind == "openexr" else _other_tag(spec, kind)
    usual = {"openexr": LINEAR_REC709, "dpx": None}.get(kind, SRGB)
    straight = spec.get_int_attribute("oiio:UnassociatedAlpha") or kind == "dpx"
    bits = spec.get_int_attribute("oiio:BitsPerSample") if kind == "dpx" else 0
    depth = str(spec.channelformat(channels.colours[0]))
    return Header(
        width=spec.full_width,
        height=spec.full_height,
        pixel_aspect=spec.get_float_attribute("PixelAspectRatio", 1) or 1,
        depth=f"uint{bits}" if bits and depth.startswith("uint") else depth,
        alpha="none" if channels.alpha is None else "straight" if straight else "premultiplied",
        colour_space=tag or usual,
        colour_from="tagged" if tag else "assumed",
        rate=_rate(spec),
        timecode=image_timecode(spec),
    )


def image_timecode(spec: Any) -> str | None:
    packed = spec.getattribute("smpte:TimeCode")
    text = spec.get_string_attribute("TimeCode")
    if isinstance(packed, tuple):
        text = timecode.unpack(packed[0], _rate(spec))
    return str(text) if timecode.is_timecode(text) else None


def _rate(spec: Any) -> Fraction | None:
    exact, packed = spec.getattribute("FramesPerSecond"), spec.getattribute("smpte:TimeCode")
    if isinstance(exact, tuple) and min(exact) > 0:
        return Fraction(*exact)
    for name in ("dpx:FrameRate", "dpx:TemporalFrameRate"):
        if 1 <= spec.get_float_attribute(name) <= 1000:
            return timecode.exact_rate(spec.get_float_attribute(name))
    drops_frames = isinstance(packed, tuple) and ";" in timecode.unpack(packed[0], None)
    return Fraction(30000, 1001) if drops_frames else None


def _exr_tag(spec: Any) -> str | None:
    if (tag := spec.get_string_attribute("colorInteropID")) not in ("", "data", "unknown"):
        return str(tag)
    if not (primaries := spec.getattribute("chromaticities")):
        return None
    known = (name for name, xy in CHROMATICITIES.items() if np.allclose(primaries, xy, atol=2e-3))
    return next(known, "unusual chromaticities")


def _other_tag(spec: Any, kind: str) -> str | None:
    profile = spec.get_string_attribute("ICCProfile:profile_description")
    for description, space in _ICC_PROFILES.items():
        if description in profile:
            return space
    tag = spec.get_string_attribute("oiio:ColorSpace").replace("_display", "_scene")
    # Ignore unreliable tags: OpenImageIO reports an untagged file as sRGB, paint programs tag sRGB
    # as gamma 2.2, and DPX tags are often wrong.
    unreliable = kind == "dpx" or tag.startswith(("srgb_rec709", "g22_rec709"))
    return None if unreliable else str(tag) or None
