"""Writes `render.json`, which records a render's settings, results, versions and timings."""

from importlib.metadata import PackageNotFoundError, version

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.job.carry_report import CarryReport
from mvoc.bridge.job.folder import Claim
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.report import REPORT, RenderReport
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.settings import GENERAL
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.methods.method import Analysis

_PACKAGES: tuple[str, ...] = ("mvoc", "numpy", "scipy", "opencv-python-headless")
_PACKAGES += ("OpenImageIO", "OpenEXR", "opencolorio", "av")
_MODEL_PACKAGES = ("torch", "diffusers", "transformers", "pillow")


def library_versions(job: Job) -> dict[str, str]:
    names = _PACKAGES + _MODEL_PACKAGES if job.model else _PACKAGES
    try:
        versions = {name: version(name) for name in names}
        return versions | METHODS.outside_versions(job.settings.method)
    except PackageNotFoundError as error:
        raise MvocError(f"this machine lacks {error.name}. Install mvoc on it again.") from None


def write_report(
    job: Job,
    writer: PassWriter,
    claim: Claim,
    analyses: dict[str, Analysis],
    carry: CarryReport | None,
    reporter: Reporter,
) -> None:
    report = RenderReport(
        shot=job.shot.name,
        identity=claim.identity,
        method=job.settings.method,
        model=job.model.name if job.model else None,
        licence=job.model.profile.licence if job.model else None,
        model_passes=sum(each.model_passes for each in analyses.values()),
        elements=job.shot.element_names,
        frames=[(run.first, run.last) for run in writer.finished],
        colour=job.colour_spaces,
        settings=job.settings.model_dump(include=None if job.model else {*GENERAL}),
        patch=job.patch,
        analysis={name: each.facts for name, each in analyses.items() if each.facts},
        carry=carry,
        notices=list(reporter.notices),
        versions=library_versions(job),
        threads=claim.threads,
        timings=reporter.seconds,
    )
    writer.folder.write_text(REPORT, report.model_dump_json(indent=2) + "\n")
