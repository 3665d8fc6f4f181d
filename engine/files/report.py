"""`render.json`: what ran."""

import json
from importlib.metadata import version

from mvoc.bridge.frames import FrameRange
from mvoc.bridge.job import Job
from mvoc.bridge.settings import GENERAL
from mvoc.engine.files.folder import RenderFolder
from mvoc.engine.methods.method import Task
from mvoc.engine.progress import Reporter

_LIBRARIES = (
    "mvoc",
    "numpy",
    "scipy",
    "opencv-python-headless",
    "OpenImageIO",
    "opencolorio",
    "av",
)
_MODEL_LIBRARIES = ("torch", "diffusers", "transformers", "pillow")


def write_report(
    job: Job,
    folder: RenderFolder,
    tasks: list[Task],
    finished: list[FrameRange],
    reporter: Reporter,
) -> None:
    facts, model_passes = {}, 0
    for task in tasks:
        if folder.has_result(task.name):
            analysis = folder.result(task.name)
            facts[task.name] = analysis.facts
            model_passes += analysis.model_passes
    report = {
        "format": 1,
        "shot": job.shot.name,
        "identity": folder.identity,
        "method": job.settings.method,
        "model": job.model and job.model.name,
        "licence": job.model and job.model.profile.licence,
        "model_passes": model_passes,
        "elements": job.shot.element_names,
        "frames": [[run.first, run.last] for run in finished],
        "colour": {"working": job.working_space, "comp": job.delivery.colour_space},
        "settings": job.settings.model_dump(include=None if job.model else {*GENERAL}),
        "patch": job.patch and job.patch.model_dump(mode="json"),
        "analysis": facts,
        "notices": reporter.notices,
        "versions": {
            name: version(name) for name in _LIBRARIES + _MODEL_LIBRARIES * bool(job.model)
        },
        "threads": folder.threads,
        "timings": reporter.seconds,
    }
    folder.write_text("render.json", json.dumps(report, indent=2, ensure_ascii=False) + "\n")
