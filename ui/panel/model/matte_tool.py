"""The actions of the Matte tool: starting it, clicking, and fetching its model."""

from functools import partial

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.job.job import Job
from mvoc.bridge.models.locate import DEFAULT_TRACKER, locate_tracker
from mvoc.bridge.shot.shot import Clip
from mvoc.bridge.work.matte import Prompt, PromptKind
from mvoc.ui.panel.model import matting
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.matting import MatteKind, Matting
from mvoc.ui.panel.model.preview.content import COMP, RESULT
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.model.versions import Version

_CLICK_HINT = "Click the object. Click again to add to it, or Ctrl-click what is not part of it."
_TRACKED_HINT = "The matte is tracked. Click to correct it, or press Esc when it is right."
_KEYED_HINT = "The screen is keyed. Click the subject to clear rigs, or press Esc when it is right."


def start_matting(session: Session, kind: MatteKind = "matte", element: str | None = None) -> None:
    """Start the tool on an element, by default the selected one, or else on the plate."""
    shot, name = session.shot, None if kind == "holdout" else element or session.element
    if shot is None or (kind == "screen" and name is None):
        session.notify(InputError("no element is selected. Select the one that is on a screen."))
        return
    clip = edits.element(shot, name).clip if name else shot.plate
    tool = session.matting = Matting(clip, kind, name)

    def work(_task: BackgroundTask) -> Job:
        if kind != "screen":
            _require_tracker(session, tool)
        return matting.footage_job(shot, tool.clip)

    def on_ready(job: Job) -> None:
        tool.job = job
        session.viewer.show(a=RESULT, solo=COMP)
        _make_matte(session, tool) if kind == "screen" else session.notify(_CLICK_HINT)
        session.show_content()

    def on_error(error: MvocError) -> None:
        session.stop_matting()
        session.notify(error)

    session.io.run("", work, on_ready, on_error)


def click(session: Session, x: float, y: float, exclude: bool = False) -> None:
    """Add a Matte tool click, in the footage's pixels with y up, and track the matte again."""
    if (tool := session.matting) and tool.job:
        kind: PromptKind = "exclude" if exclude else "click"
        tool.clicks.append(Prompt(kind=kind, frame=session.viewer.frame, points=((x, y),)))
        _make_matte(session, tool)


def fetch_tracker(session: Session) -> None:
    def resume(_result: None) -> None:
        if tool and tool is session.matting:
            _make_matte(session, tool)
        elif tool:
            start_matting(session, tool.kind, tool.element)

    tool, session.waiting_for_tracker = session.waiting_for_tracker, None
    session.tools.run("downloading", matting.download, resume, session.notify)


def _require_tracker(session: Session, tool: Matting) -> None:
    # If the tracking model is missing, `locate_tracker` raises and the tool stays waiting.
    session.waiting_for_tracker = tool
    locate_tracker(DEFAULT_TRACKER)
    session.waiting_for_tracker = None


def _make_matte(session: Session, tool: Matting) -> None:
    job, clicks, folder = tool.job, [*tool.clicks], session.document.require_work_folder()
    assert job

    def work(task: BackgroundTask) -> tuple[Clip, Version]:
        if clicks:
            _require_tracker(session, tool)
        return matting.track(task, job, clicks, folder, screen=tool.kind == "screen")

    def on_made(result: tuple[Clip, Version]) -> None:
        clip, tool.review = result
        session.edit(f"Make {tool.kind}", partial(tool.apply, result=clip))
        session.select(tool.layer_in(session.shot) if session.shot else None)
        session.notify(_TRACKED_HINT if clicks else _KEYED_HINT)
        session.show_content()
        if session.matting is tool:
            session.viewer.show(a=tool.review.name)

    if tool.task:
        tool.task.is_cancelled = True
    tool.task = session.tools.run("matte", work, on_made, session.notify)
