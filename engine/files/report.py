"""`render.json`: what ran."""

import json
from importlib.metadata import PackageNotFoundError, version

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.job.folder import REPORT, Claim, RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.settings import GENERAL
from mvoc.engine.methods.method import Analysis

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


def library_versions(job: Job) -> dict[str, str]:
    try:
        return {name: version(name) for name in _LIBRARIES + _MODEL_LIBRARIES * bool(job.model)}
    except PackageNotFoundError as error:
        raise MvocError(f"this machine lacks {error.name}. Install mvoc on it again.") from None


def write_report(job: Job, claim: Claim, analyses: dict[str, Analysis], reporter: Reporter) -> None:
    folder = RenderFolder(job)
    report = {
        "format": 1,
        "shot": job.shot.name,
        "identity": claim.identity,
        "method": job.settings.method,
        "model": job.model and job.model.name,
        "licence": job.model and job.model.profile.licence,
        "model_passes": sum(each.model_passes for each in analyses.values()),
        "elements": job.shot.element_names,
        "frames": [[run.first, run.last] for run in folder.finished()],
        "colour": {"working": job.working_space, "comp": job.output_format.colour_space},
        "settings": job.settings.model_dump(include=None if job.model else {*GENERAL}),
        "patch": job.patch and job.patch.model_dump(mode="json"),
        "analysis": {name: each.facts for name, each in analyses.items()},
        "notices": reporter.notices,
        "versions": library_versions(job),
        "threads": claim.threads,
        "timings": reporter.seconds,
    }
    folder.write_text(REPORT, json.dumps(report, indent=2, ensure_ascii=False) + "\n")
