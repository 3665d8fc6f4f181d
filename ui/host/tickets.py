"""Passes a version back to its host later: from a farm, from the panel, or after an undo.

Such a version (a folder such as `v001`) gets a ticket: a file with the selection's outline, which
is its plate's frames and its elements' names. *Load results* loads the newest ticket's version.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

from mvoc.bridge.api.result import RenderResult
from mvoc.bridge.api.trees import result_fields
from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import Value
from mvoc.bridge.farm.log import SubmissionLog
from mvoc.bridge.job.report import REPORT
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.read import read_timeline
from mvoc.ui.host.messages import in_host_frames
from mvoc.ui.host.request import Fields

_TICKET = ".mvoc/host.json"


class HostLink(Value):
    """What a result must match to go back to its host. It is saved beside the panel's shot."""

    format: int = 1
    outline: list[Any]
    plate: Any
    # `elements` is None unless the host uses per-element passes. Only then must the names match.
    elements: list[str] | None

    @classmethod
    def of(cls, shot: Shot, outline: list[Any]) -> "HostLink":
        elements = shot.element_names if shot.settings.get("split") else None
        plate = shot.plate.model_dump(mode="json", include={"frames", "source_start"})
        return cls(outline=outline, plate=plate, elements=elements)


def link_file(shot: Path) -> Path:
    return shot.with_suffix(".host.json")


def write_ticket(version: Path, outline: list[Any]) -> None:
    # Tickets in format 1 hold the same outline, so `load` reads both formats.
    atomic.write_text(version / _TICKET, json.dumps({"format": 2, "outline": outline}))


def send_to_host(shot_file: Path, version: Path) -> bool:
    """Write a ticket for a version from the panel. Return False if no host made the shot."""
    if not link_file(shot_file).exists():
        return False
    link = HostLink.model_validate_json(link_file(shot_file).read_bytes())
    shot = read_timeline(version.with_suffix(".otio")).cut(None).shot
    actual = HostLink.of(shot, link.outline)
    if actual.plate != link.plate or link.elements not in (None, actual.elements):
        cause = f"{version.name} has other frames, elements or passes than your host gave."
        remedy = f"Change them there and open the panel again, or import {version / 'shot.otio'}."
        raise InputError(cause, remedy)
    write_ticket(version, link.outline)
    return True


def load(folder: str, outline: list[Any]) -> Fields:
    """Describe the newest ticket's version. Refuse it if it is unfinished or `outline` differs."""
    tickets = Path(folder).glob(f"v[0-9]*/{_TICKET}")
    latest = max(tickets, key=lambda path: (path.stat().st_mtime_ns, path), default=None)
    if latest is None:
        raise InputError(
            f"{folder}: nothing to load. Compose or submit the shot, or send it from the panel."
        )
    out, ticket = latest.parents[1], json.loads(latest.read_bytes())
    if not (out / REPORT).exists():
        log = SubmissionLog.latest(out)
        state, detail = log.status() if log else ("unfinished", "submit it again")
        raise MvocError(f"{out.name} is not ready ({state}): {detail}")
    if ticket["outline"] != outline:
        cause = f"{out.name} was made from other layers or frames than are selected now."
        raise InputError(cause, f"Select those, render again, or import {out / 'shot.otio'}.")
    result = RenderResult.open(out)
    return describe_result(result, result.frames, result.frames.first - outline[0])


def describe_result(result: RenderResult, shot: FrameRange, shift: int) -> Fields:
    """Return the answer that tells a plugin of a version. `shift` is `HostRequest.shift`."""
    report, reworded = result.report, partial(in_host_frames, shot=shot, shift=shift)
    return result_fields(result, report.colour.plate or report.colour.comp) | {
        "notices": [*map(reworded, report.notices)],
        "kept": [*map(reworded, report.carry.lines() if report.carry else ())],
    }
