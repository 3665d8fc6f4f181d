"""Reads Image and Movie Clip nodes: their frames, sizes and files, and whether they need baking."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .... import installation
from ....host import FileSequence, HostFootage, Role, Size
from ..scenes import ALPHAS, absolute
from . import graph


def media_of(node: Any) -> Any:
    """Return a node's image or movie clip, or None."""
    return getattr(node, {"IMAGE": "image", "MOVIECLIP": "clip"}.get(node.type, ""), None)


def frames_of(node: Any) -> range | None:
    """Return the frames on which a node's footage plays, or None if it has one for every frame."""
    media = media_of(node)
    if media is None or media.source not in ("SEQUENCE", "MOVIE"):
        return None
    if node.type == "IMAGE":
        frames = range(node.frame_start, node.frame_start + node.frame_duration)
        return None if node.use_cyclic else frames
    length = media.frame_duration - max(media.frame_offset, 0)
    return range(media.frame_start, media.frame_start + length) if length > 1 else None


def size_of(node: Any) -> Size | None:
    width, height = media.size if (media := media_of(node)) else (0, 0)
    return (width, height) if width and height else None


def footage_of(socket: Any, role: Role) -> HostFootage | None:
    """Return the footage that a socket gives, or None unless it is plain files, frame for frame."""
    node, media = socket.node, media_of(socket.node)
    if media is None or node.mute or socket.name not in ("Image", "Alpha"):
        return None
    found = _image_files(node) if node.type == "IMAGE" else _clip_files(node)
    if found is None or not installation.is_readable(found[0]):
        return None
    if socket.name == "Alpha":
        return HostFootage(*found, channel="A") if role in ("matte", "holdout") else None
    space, mode = media.colorspace_settings.name or None, getattr(media, "alpha_mode", "")
    return HostFootage(*found, space, "none" if role in ("plate", "key") else ALPHAS.get(mode))


def files_of(node: Any) -> list[str] | None:
    """Return all the files that a node may show, or None if Blender holds its pixels itself."""
    media = media_of(node)
    if node.type == "IMAGE" and _is_in_memory(media):
        return None
    path = Path(absolute(media.filepath))
    numbered = FileSequence.of_file(str(path)) if media.source == "SEQUENCE" else None
    if numbered is None:
        return [str(path)]
    return [str(x) for x in sorted(path.parent.glob("*")) if x.name.startswith(numbered[0].prefix)]


def first_media(node: Any) -> Any:
    """Return the node with footage that is nearest upstream of a node, or else the node itself."""
    return next(filter(media_of, graph.upstream(node)), node)


def _is_in_memory(image: Any) -> bool:
    is_file = image.source in ("FILE", "SEQUENCE", "MOVIE")
    return bool(image.is_dirty or image.packed_file or not is_file)


def _image_files(node: Any) -> tuple[str, int] | None:
    """Return `path` and `start` for `HostFootage`."""
    image, path = node.image, absolute(node.image.filepath)
    is_straightened = getattr(node, "use_straight_alpha_output", False)
    if _is_in_memory(image) or image.type != "IMAGE" or node.use_cyclic or is_straightened:
        return None
    if image.source != "SEQUENCE":
        return path, node.frame_offset if image.source == "MOVIE" else 0
    numbered = FileSequence.of_file(path)
    return numbered and (numbered[0].hashes, node.frame_offset + 1)


def _clip_files(node: Any) -> tuple[str, int] | None:
    clip, path = node.clip, absolute(node.clip.filepath)
    if clip.source == "MOVIE" or frames_of(node) is None:
        return path, clip.frame_offset
    numbered = FileSequence.of_file(path)
    return numbered and (numbered[0].hashes, numbered[1] + clip.frame_offset)
