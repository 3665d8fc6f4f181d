"""How a version that was rendered apart from its host, on a farm or in the panel, finds its way in.

Its folder holds a ticket with all that the host needs. *Load results* takes the latest ticket.
"""

import json
from pathlib import Path
from typing import Any

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError, MvocError, Problems
from mvoc.bridge.base.value import Value
from mvoc.bridge.farm.log import SubmissionLog
from mvoc.bridge.job.checks import resolve_shot, with_studio_config
from mvoc.bridge.job.folder import REPORT
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import comp_files, pass_files
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.read import read_timeline

Fields = dict[str, Any]

_TICKET = ".mvoc/host.json"


class Link(Value):
    """Beside a shot that a host has given to the panel: what its result must fit."""

    format: int = 1
    outline: list[Any]
    plate: Any
    # For a host that mixes each element's own passes. Otherwise it takes any.
    elements: list[str] | None

    @classmethod
    def of(cls, shot: Shot, outline: list[Any]) -> "Link":
        elements = shot.element_names if shot.settings.get("split") else None
        plate = shot.plate.model_dump(mode="json", include={"frames", "source_start"})
        return cls(outline=outline, plate=plate, elements=elements)


def link_file(shot: Path) -> Path:
    return shot.with_suffix(".host.json")


def issue(job: Job, outline: list[Any]) -> None:
    ticket = {"format": 1, "outline": outline, "answer": whereabouts(job)}
    atomic.write_text(job.out / _TICKET, json.dumps(ticket))


def send_to_host(shot_file: Path, version: Path) -> bool:
    """False if the shot came from no host."""
    if not link_file(shot_file).exists():
        return False
    link = Link.model_validate_json(link_file(shot_file).read_bytes())
    shot = read_timeline(version.with_suffix(".otio")).cut(None).shot
    own = Link.of(shot, link.outline)
    if own.plate != link.plate or link.elements not in (None, own.elements):
        raise InputError(
            f"{version.name} has other frames, elements or passes than your host gave. Change them "
            f"there and open the panel again, or import {version / 'shot.otio'}."
        )
    chosen = settings.resolve(with_studio_config(shot.settings))
    issue(resolve_shot(shot, chosen, version, Problems()), link.outline)
    return True


def load(folder: str, outline: list[Any]) -> Fields:
    """The version that was submitted or sent last, if it is finished and fits the selection."""
    tickets = Path(folder).glob(f"v[0-9]*/{_TICKET}")
    latest = max(tickets, key=lambda path: (path.stat().st_mtime_ns, path), default=None)
    if latest is None:
        raise InputError(f"{folder}: nothing to load. Submit the shot, or send it from the panel.")
    out, ticket = latest.parents[1], json.loads(latest.read_bytes())
    if not (out / REPORT).exists():
        ledger = SubmissionLog.latest(out)
        state, detail = ledger.standing() if ledger else ("unfinished", "submit it again")
        raise MvocError(f"{out.name} is not ready ({state}): {detail}")
    if ticket["outline"] != outline:
        raise InputError(
            f"{out.name} was made from other layers or frames than are selected now. "
            f"Select those, render again, or import {out / 'shot.otio'}."
        )
    return dict(ticket["answer"], notices=json.loads((out / REPORT).read_bytes())["notices"])


def whereabouts(job: Job) -> Fields:
    passes = pass_files(job) | {"comp": comp_files(job)}
    return {
        "version": job.out.name,
        "folder": job.out.as_posix(),
        "first_number": job.frames.first,
        "passes": {name: files_fields(files) for name, files in passes.items()},
        "working_space": job.working_space,
        "elements": job.shot.element_names,
    }


def files_fields(files: Sequence) -> Fields:
    """Hosts want forward slashes on every system."""
    return files.model_dump(mode="json", exclude={"kind"})
