"""What makes two renders the same: shot, settings, input contents, model and version."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.job import VERSION, Job

# Where things lie and where they run do not change the picture, and nor do further passes.
_NOT_THE_PICTURE = {"model", "device", "ocio", "look", "split"}


class Identity(NamedTuple):
    render: str
    model: str


def identify(job: Job, reached: Callable[[float], None]) -> Identity:
    files, digests = job.input_files(), {}
    for count, path in enumerate(files, 1):
        digests[path] = _file_digest(path)
        reached(count / len(files))
    model = _digest([digests[path] for path in job.model.files()] if job.model else None)
    layers = [
        (name, role, str(clip.frames), clip.source_start, [digests[path] for path in clip.files()])
        for name, role, clip in job.shot.layers()
    ]
    spaces = [job.header(layer.clip).space for layer in job.shot.layers() if layer.is_picture]
    facts = {
        "version": VERSION,
        "rate": str(job.shot.rate),
        "layers": layers,
        "readings": [layer.clip.reading.model_dump() for layer in job.shot.layers()],
        "colour": (spaces, job.colours.fingerprint(spaces, job.working_space)),
        "retimes": [layer.clip.retime for layer in job.shot.layers()],
        "framings": [
            each.model_dump(include={"framings"}) for each in (job.shot, *job.shot.elements)
        ],
        "placements": [element.placement.model_dump() for element in job.shot.elements],
        "settings": job.settings.model_dump(exclude=_NOT_THE_PICTURE),
        "look": job.look and job.look.model_dump(),
        "patch": job.patch and job.patch.model_dump(exclude={"earlier"}),
        "model": job.model and (model, job.model.profile.model_dump()),
    }
    return Identity(_digest(facts), model)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
