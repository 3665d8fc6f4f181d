"""Reads Blender's strips: their frames, sizes and files, and whether they need baking."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ....host import FileSequence, HostFootage, Size
from ..scenes import ALPHAS, absolute


def strips_of(container: Any) -> Any:
    """Return the strips of an editor or a meta strip. Blender before 4.4 calls them `sequences`."""
    return container.strips if hasattr(container, "strips") else container.sequences


def add_sequence(
    strips: Any, name: str, files: FileSequence, numbers: range, channel: int, frame: int
) -> Any:
    strip = strips.new_image(name, files.file(numbers[0]), channel, frame, fit_method="ORIGINAL")
    for number in numbers[1:]:
        strip.elements.append(files.name(number))
    return strip


def frames_of(strip: Any) -> range:
    return range(strip.frame_final_start, strip.frame_final_end)


def inputs_of(strip: Any) -> list[Any]:
    return [getattr(strip, f"input_{n + 1}") for n in range(getattr(strip, "input_count", 0))]


def parts_of(strip: Any) -> Iterator[Any]:
    """Yield the strip, and every strip that contributes to its picture."""
    yield strip
    nested = strips_of(strip) if strip.type == "META" else []
    masks = [each.input_mask_strip for each in strip.modifiers if each.input_mask_strip]
    for part in [*inputs_of(strip), *nested, *masks]:
        if part.type != "SOUND":
            yield from parts_of(part)


def files_of(strip: Any) -> list[str]:
    if strip.type == "MOVIE":
        return [absolute(strip.filepath)]
    names = [element.filename for element in strip.elements] if strip.type == "IMAGE" else []
    return [f"{absolute(strip.directory)}/{name}" for name in names]


def is_still(strip: Any) -> bool:
    return bool(strip.type == "IMAGE" and len(strip.elements) == 1)


def size_of(strip: Any) -> Size | None:
    sizes = ((each.orig_width, each.orig_height) for each in getattr(strip, "elements", []))
    return next((size for size in sizes if all(size)), None)


def shown_size(strip: Any) -> Size | None:
    """Return the strip's drawn size now, or None if it is not simply centred and scaled."""
    size, move, crop = size_of(strip), strip.transform, strip.crop
    displaced = (move.offset_x, move.offset_y, move.rotation, strip.use_flip_x, strip.use_flip_y)
    cropped = crop.min_x, crop.max_x, crop.min_y, crop.max_y
    off_centre = tuple(move.origin) != (0.5, 0.5)
    if not size or any(displaced) or any(cropped) or off_centre or move.scale_x != move.scale_y:
        return None
    return round(size[0] * move.scale_x), round(size[1] * move.scale_y)


def is_see_through(strip: Any) -> bool:
    """Return whether the strip is masked, muted or faded on the current frame."""
    masked = any(each.type == "MASK" and not each.mute for each in strip.modifiers)
    return bool(masked or strip.mute or strip.blend_alpha != 1 or strip.multiply_alpha)


def footage_of(strip: Any, rate: float) -> HostFootage | None:
    """Return the strip's footage, or None unless its files play frame for frame."""
    if strip.type not in ("IMAGE", "MOVIE") or strip.use_multiview or strip.use_deinterlace:
        return None
    retimed = len(strip.retiming_keys) > 0 or strip.use_reverse_frames or strip.strobe > 1
    found = None if retimed else _path_and_start(strip, rate)
    if found is None:
        return None
    return HostFootage(*found, strip.colorspace_settings.name or None, ALPHAS[strip.alpha_mode])


def _path_and_start(strip: Any, rate: float) -> tuple[str, int] | None:
    """Return `path` and `start` for `HostFootage`, or None unless files play frame for frame."""
    files, frames = files_of(strip), frames_of(strip)
    if is_still(strip):
        return files[0], 0
    held = strip.frame_offset_start < 0 or strip.frame_offset_end < 0
    start = frames.start - round(strip.frame_start) + strip.animation_offset_start
    if strip.type == "MOVIE":
        plays_as_shot = abs(strip.fps - rate) < 0.005 and strip.stream_index == 0
        return (files[0], start) if plays_as_shot and not held else None
    shown = files[start : start + len(frames)]
    found = None if held else FileSequence.of_file(shown[0])
    if found is None:
        return None
    sequence, first = found
    consecutive = shown == [sequence.file(first + n) for n in range(len(frames))]
    return (sequence.hashes, first) if consecutive else None
