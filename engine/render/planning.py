"""Works out the steps that a job still needs."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.plan import PlanStep
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.methods.method import AnalysisTask, Method

CHECK = "check"
# Slurm's arrays end at 1,000 unless a site says otherwise.
_MOST_CHUNKS = 1000


def plan_steps(job: Job, method: Method, chunk: int) -> list[PlanStep]:
    """Each comes after the ones that it needs."""
    frames, analyses = RenderFolder(job).missing(), Analyses(job)
    pending = [task for task in needed(job, method, frames) if not analyses.has(task.name)]
    steps = [PlanStep(name=CHECK, kind="check"), *_analysis_steps(pending)]
    if frames:
        chunks = tuple(_chunks(frames, chunk))
        steps.append(PlanStep(name="frames", kind="frames", needs=_ends(steps), chunks=chunks))
    return [*steps, PlanStep(name="finish", kind="finish", needs=_ends(steps))]


def needed(job: Job, method: Method, frames: Iterable[int]) -> list[AnalysisTask]:
    """The tasks that these frames rest on."""
    names = {name for frame in frames if new_share(job, frame) for name in method.needs(frame)}
    return with_their_needs(method.tasks(), names)


def with_their_needs(tasks: list[AnalysisTask], names: set[str]) -> list[AnalysisTask]:
    for task in reversed(tasks):
        if task.name in names:
            names = names.union(task.needs)
    return [task for task in tasks if task.name in names]


def new_share(job: Job, frame: int) -> float:
    """How much of the frame is rendered, and not kept from the version that is patched."""
    return job.patch.share(frame, job.shot.frames) if job.patch else 1


def _analysis_steps(tasks: list[AnalysisTask]) -> Iterator[PlanStep]:
    """A model's tasks stand alone. The others take little longer than a process takes to start."""
    step_of: dict[str, str] = {}
    for own, grouped in groupby(tasks, key=lambda task: task.uses_model and task.name):
        group = list(grouped)
        name = own or (f"analysis_{group[0].name}" if step_of else "analysis")
        needs = (step_of[need] for task in group for need in task.needs if need in step_of)
        yield PlanStep(
            name=name,
            kind="analyse",
            needs=tuple(dict.fromkeys(needs)) or (CHECK,),
            analyses=tuple(task.name for task in group),
            uses_model=bool(own),
        )
        step_of |= {task.name: name for task in group}


def _chunks(frames: list[int], size: int) -> Iterator[FrameRange]:
    """A chunk may span finished frames, which its task passes over."""
    size = max(size, -(-len(frames) // _MOST_CHUNKS))
    for start in range(0, len(frames), size):
        own = frames[start : start + size]
        yield FrameRange(first=own[0], last=own[-1])


def _ends(steps: list[PlanStep]) -> tuple[str, ...]:
    """Those that no other needs."""
    used = {name for step in steps for name in step.needs}
    return tuple(step.name for step in steps if step.name not in used)
