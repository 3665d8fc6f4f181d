"""Tells when an input is a plain Read, whose files can go to mvoc as they are."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import nuke

from ... import installation
from ...host import Footage, Role
from . import colour, script
from .text import FRAME_PATTERN, varies_with_time

_WIRES = ("Dot", "NoOp", "PostageStamp")


def visible_frames(source: Any, frames: range) -> range:
    """Without those on which a Read shows black. Where it holds or loops, it is still there."""
    read = _plain_read(source)
    if read is None:
        return frames
    own = _own_frames(read)
    start = max(frames.start, own.start) if read["before"].value() == "black" else frames.start
    stop = min(frames.stop, own.stop) if read["after"].value() == "black" else frames.stop
    return range(start, stop)


def footage_of(source: Any, role: Role, frames: range) -> Footage | None:
    """None if the files alone do not give what Nuke shows on these frames."""
    read = _plain_read(source)
    if read is None or not frames or visible_frames(read, frames) != frames:
        return None
    path = script.absolute(nuke.filename(read))
    start, space = _start(read, path, frames), colour.space_of(read)
    if start is None or space is None or _curve_bends_coverage(read, role, path):
        return None
    if not installation.is_readable(path):
        return None
    if role in ("matte", "holdout") and script.has_alpha(read):
        return Footage(path, start, channel="A")
    # Nuke's plates and keys are their RGB, whatever lies in alpha.
    return Footage(path, start, space, "none" if role in ("plate", "key") else "premultiplied")


def _plain_read(node: Any) -> Any:
    while node is not None and node.Class() in _WIRES:
        node = node.input(0)
    if node is None or node.Class() != "Read":
        return None
    spelling, disable = node["file"].getText(), node["disable"]
    is_off = disable.value() or disable.isAnimated()
    if is_off or not spelling or varies_with_time(spelling) or re.search("%[Vv]", spelling):
        return None
    node.forceValidate()
    # Should Nuke place it anywhere but where its knobs say, a bake is the safe way.
    is_placed = _offset(node) is not None and node.firstFrame() == _own_frames(node).start
    return node if is_placed else None


def _offset(read: Any) -> int | None:
    """What the Read adds to the script's frame to get the file's. None if it is retimed."""
    mode, text = read["frame_mode"].value(), read["frame"].getText().strip()
    if not text or (mode, text) == ("expression", "frame"):
        return 0
    whole = re.fullmatch(r"([-+]?\d+)(\.0*)?", text)
    if mode == "expression" or whole is None:
        return None
    return int(whole[1]) if mode == "offset" else int(read["first"].value()) - int(whole[1])


def _own_frames(read: Any) -> range:
    offset = _offset(read) or 0
    return range(int(read["first"].value()) - offset, int(read["last"].value()) - offset + 1)


def _start(read: Any, path: str, frames: range) -> int | None:
    own, is_sequence = _own_frames(read), FRAME_PATTERN.search(Path(path).name)
    if not is_sequence and read["origfirst"].value() == read["origlast"].value() and len(own) == 1:
        return 0
    if frames[0] not in own or frames[-1] not in own:
        return None
    # Nuke counts a movie's frames from 1.
    return frames[0] + (_offset(read) or 0) - (0 if is_sequence else 1)


def _curve_bends_coverage(read: Any, role: Role, path: str) -> bool:
    """Nuke puts soft edges and grey mattes through the file's curve, which mvoc would not."""
    if read["raw"].value() or path.lower().endswith(".exr"):
        return False
    if role == "element":
        return script.has_alpha(read) and not read["premultiplied"].value()
    return role in ("matte", "holdout") and not script.has_alpha(read)
