"""Stores mvoc's settings in a sticky note, which is saved with the comp."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ... import installation
from ...host import ComposeError
from ...installation import Control
from ..blackmagic.texts import Texts, as_lines, parse_values, read_lines, text_control
from . import tools

NOTE = "mvoc_settings"
FOLDER = text_control(
    "folder", "results folder", "The folder for results. If empty, mvoc beside the comp."
)
_SPACE = text_control(
    "colour_space", "colour space", "The colour space of footage that is not EXR. If empty, sRGB."
)


class NoteSettings(NamedTuple):
    folder: Path
    colour_space: str | None
    values: dict[str, Any]


def controls() -> list[Control]:
    return [FOLDER, _SPACE, *installation.controls()]


def read(comp: Any) -> Texts:
    note = comp.FindTool(NOTE)
    return read_lines((note.GetInput("Comments") or "") if note else "")


def write(comp: Any, texts: Texts) -> None:
    parse_values(controls(), texts, "it")
    with tools.undo_step(comp, "mvoc: settings"):
        note = comp.FindTool(NOTE) or tools.add(comp, "Note", NOTE)
        note.SetInput("Comments", as_lines(controls(), texts))


def parse(comp: Any, texts: Texts) -> NoteSettings:
    values = parse_values(controls(), texts, f"the note {NOTE}")
    typed, saved = values.pop(FOLDER.name), comp.GetAttrs()["COMPS_FileName"]
    folder = Path(comp.MapPath(typed)).expanduser() if typed else Path(saved).parent / "mvoc"
    if not folder.is_absolute():
        raise ComposeError("save the comp first, or give a full path as the folder in Settings.")
    return NoteSettings(folder, values.pop(_SPACE.name) or None, values)
