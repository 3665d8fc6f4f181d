"""Decides whether a Nuke input is a plain Read, whose files mvoc can read without a bake."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import nuke

from ... import installation
from ...host import HostFootage, Role, overlap
from . import colour, script
from .text import FRAME_PATTERN, varies_with_time

_PASS_THROUGH = ("Dot", "NoOp", "PostageStamp")


def visible_frames(source: Any, frames: range) -> range:
    """Trim `frames` to a Read's own range, at each end beyond which the Read shows black."""
    read = _plain_read(source)
    if read is None:
        return frames
    visible = overlap(frames, _read_range(read))
    start = visible.start if read["before"].value() == "black" else frames.start
    stop = visible.stop if read["after"].value() == "black" else frames.stop
    return range(start, stop)


def footage_of(source: Any, role: Role, frames: range) -> HostFootage | None:
    """Return a Read's footage, or None if its files differ from what Nuke shows on `frames`."""
    read = _plain_read(source)
    if read is None or not frames or visible_frames(read, frames) != frames:
        return None
    path = script.absolute(nuke.filename(read))
    start, space = _start(read, path, frames), colour.space_of(read)
    if start is None or space is None or _curve_affects_coverage(read, role, path):
        return None
    # With `auto_alpha`, Nuke may show an alpha that the files do not have.
    invents_alpha = read["auto_alpha"].value() and role in ("element", "matte", "holdout")
    if invents_alpha or not installation.is_readable(path):
        return None
    if role in ("matte", "holdout") and script.has_alpha(read):
        return HostFootage(path, start, channel="A")
    # In Nuke a plate or a key is its RGB channels, whatever its alpha holds.
    return HostFootage(path, start, space, "none" if role in ("plate", "key") else "premultiplied")


def _plain_read(node: Any) -> Any:
    """Return the enabled, unretimed Read at `node` or above its Dots and NoOps, or else None."""
    while node is not None and node.Class() in _PASS_THROUGH:
        node = node.input(0)
    if node is None or node.Class() != "Read":
        return None
    text, disable = node["file"].getText(), node["disable"]
    is_off = disable.value() or disable.isAnimated()
    if is_off or not text or varies_with_time(text) or re.search("%[Vv]", text):
        return None
    node.forceValidate()
    # If Nuke starts the Read on another frame than its knobs imply, it is safer to bake it.
    as_expected = _offset(node) is not None and node.firstFrame() == _read_range(node).start
    return node if as_expected else None


def _offset(read: Any) -> int | None:
    """Return the file frame minus the script frame, or None if the Read is retimed."""
    mode, text = read["frame_mode"].value(), read["frame"].getText().strip()
    if not text or (mode, text) == ("expression", "frame"):
        return 0
    whole = re.fullmatch(r"([-+]?\d+)(\.0*)?", text)
    if mode == "expression" or whole is None:
        return None
    return int(whole[1]) if mode == "offset" else int(read["first"].value()) - int(whole[1])


def _read_range(read: Any) -> range:
    """Return the Read's range in script frames."""
    offset = _offset(read) or 0
    return range(int(read["first"].value()) - offset, int(read["last"].value()) - offset + 1)


def _start(read: Any, path: str, frames: range) -> int | None:
    """Return `HostFootage.start` for a Read, or None if `frames` run outside the Read's range."""
    available, is_sequence = _read_range(read), FRAME_PATTERN.search(Path(path).name)
    has_one_frame = read["origfirst"].value() == read["origlast"].value() and len(available) == 1
    if has_one_frame and not is_sequence:
        return 0
    if frames[0] not in available or frames[-1] not in available:
        return None
    # Nuke counts a movie's frames from 1.
    return frames[0] + (_offset(read) or 0) - (0 if is_sequence else 1)


def _curve_affects_coverage(read: Any, role: Role, path: str) -> bool:
    """Return whether Nuke and mvoc would convert soft edges or a matte's greys differently."""
    if read["raw"].value() or path.lower().endswith(".exr"):
        return False
    if role == "element":
        return script.has_alpha(read) and not read["premultiplied"].value()
    return role in ("matte", "holdout") and not script.has_alpha(read)
