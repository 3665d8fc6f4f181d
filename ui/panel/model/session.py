"""One open panel: the shot, the viewer, and the work that goes on behind them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import InputError, LayerId, MvocError
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.job.job import Job
from mvoc.bridge.models.locate import DEFAULT_TRACKER, fetch_model, locate_tracker
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.look import Look
from mvoc.bridge.shot.shot import Clip, Role, Shot
from mvoc.bridge.work.matte import Prompt, PromptKind
from mvoc.ui.panel.model import keying, matting
from mvoc.ui.panel.model.editing import dropping, edits
from mvoc.ui.panel.model.editing.document import Document
from mvoc.ui.panel.model.keying import KeyWatch
from mvoc.ui.panel.model.matting import Matting
from mvoc.ui.panel.model.outputs import Outputs
from mvoc.ui.panel.model.preview.scene import COMP, PROXY_SIDE, RESULT, Scene
from mvoc.ui.panel.model.preview.state import PreviewState
from mvoc.ui.panel.model.preview.viewing import Viewing
from mvoc.ui.panel.model.problems import LayerProblems, missing_layers, panel_text, usable_job
from mvoc.ui.panel.model.runner import BackgroundTask, Runner
from mvoc.ui.panel.model.versions import Version


class StatusMessage(NamedTuple):
    text: str = ""
    is_error: bool = False


class Session:
    """`changed` is called after anything has. `post` has the panel's thread make a call."""

    def __init__(self, post: Post, changed: Callable[[], None] = lambda: None) -> None:
        self._changed = changed
        self.disk, self._analysis, self.helper = (Runner(post, changed) for _ in range(3))
        self.message, self.side, self.tracker = StatusMessage(), PROXY_SIDE, DEFAULT_TRACKER
        self.selected: LayerId | None = None
        self.matting: Matting | None = None
        self.lacks_tracker = False
        self.viewing = Viewing(post, changed)
        self.document = Document(self.disk, self._edited, self.say)
        self.preview = PreviewState(self.disk, self._analysis, self._restage)
        self.outputs = Outputs(
            self.document, self.viewing, self.disk, post, self._restage, self.say
        )
        self._watch = KeyWatch(self.preview.reload)
        self._watching: BackgroundTask | None = None
        self._folder: Path | None = None

    @property
    def shot(self) -> Shot | None:
        return self.document.shot

    @property
    def faults(self) -> LayerProblems:
        return self.outputs.faults | self.preview.faults

    @property
    def element(self) -> str | None:
        """The selected one, or the one whose matte is selected."""
        layer = self.selected
        return layer.name if layer and layer.role in ("element", "matte") else None

    @property
    def look(self) -> Look | None:
        """The selected element's, as the viewer has it; with none selected, the first one's."""
        guides = self.viewing.guides
        guide = guides.get(self.element) if self.element else next(iter(guides.values()), None)
        return guide.look if guide else None

    @property
    def tasks(self) -> list[BackgroundTask]:
        """Those that take long enough to show, with the one that matters most first."""
        runners = self.outputs.runner, self.helper, self._analysis
        return [task for each in runners for task in each.tasks if task.label]

    @property
    def is_at_rest(self) -> bool:
        """Whether nothing is going on, and the viewer shows what it should."""
        is_shown = self.viewing.scene is None or self.viewing.is_up_to_date
        return is_shown and not self.disk.tasks and not self.tasks

    @property
    def key_state(self) -> str:
        """What the sliders are about to do."""
        shot, frame, whom = self.shot, self.viewing.frame, self.element or "all elements"
        if not (shot and shot.elements):
            return "Add an element, then make one frame look right."
        if self.look is None:
            return (
                "Reading the shot…" if self.preview.is_busy else "There is no look to adjust here."
            )
        if frame in edits.key_frames(shot):
            return f"Adjusting the key on {frame}, for {whom}."
        return f"A change sets a key on {frame}, for {whom}."

    def open(self, path: Path | None, name: str | None = None) -> None:
        self._stop_work()
        self.document.open(path, name)

    def start_afresh(self) -> None:
        self._stop_work()
        self.document.start_afresh()

    def undo(self) -> None:
        self.document.undo()
        self._show_edit()

    def redo(self) -> None:
        self.document.redo()
        self._show_edit()

    def reload(self) -> None:
        self.preview.reload()
        self.outputs.rescan()

    def cancel(self) -> None:
        """The task that is shown."""
        (self.outputs.runner if self.outputs.task else self.helper).cancel()
        self._changed()

    def escape(self) -> None:
        self.stop_matting() if self.matting else self.select(None)

    def close(self) -> None:
        for runner in (self.outputs.runner, self.helper, self._analysis):
            runner.cancel()
        self.preview.close()
        self.viewing.loader.close()
        for runner in (self.outputs.runner, self.helper, self._analysis, self.disk):
            runner.close()

    def say(self, what: str | MvocError) -> None:
        self.message = (
            StatusMessage(what)
            if isinstance(what, str)
            else StatusMessage(panel_text(what.problems), True)
        )
        self._changed()

    def tick(self) -> None:
        """Twice a second."""
        shot = self.shot
        if not (self._watching and self._watching.is_running):
            self._watching = self.disk.run("", lambda _task: KeyWatch.look(shot), self._watch.take)
        self.outputs.tick()

    def select(self, layer: LayerId | None) -> None:
        self.selected = layer
        if layer and layer.role == "key":
            self.viewing.go_to(int(layer.name))
        self._changed()

    def set_side(self, side: int) -> None:
        self.side = side
        self._restage()

    def drop(self, paths: list[Path], role: Role | None = None) -> None:
        shot, frame, host, gone = (
            self.shot,
            self.viewing.frame,
            self.element,
            missing_layers(self.faults),
        )

        def work(_task: BackgroundTask) -> Shot:
            on = frame if shot and frame in shot.frames else None
            dropped = dropping.look_at(paths, role)
            mended, rest = dropping.relinked(shot, dropped, gone) if shot else (None, dropped)
            return dropping.laid_in(mended, rest, on, host)

        def laid(new: Shot) -> None:
            if self.shot is not shot:
                self.drop(paths, role)
                return
            self.document.replace("Add footage", new)
            if gone:
                self.preview.reload()
            if shot and new.plate.footage != shot.plate.footage:
                self.say(f"The plate is now {new.plate.footage.path}.")
            before = shot.element_names if shot else []
            if added := [name for name in new.element_names if name not in before]:
                self.select(LayerId("element", added[-1]))

        self.disk.run("reading footage", work, laid, self.say)

    def edit(self, label: str, change: Callable[[Shot], Shot], gesture: object = None) -> None:
        """One that changes the picture, which the viewer then shows."""
        self.message = StatusMessage()
        self.document.edit(label, change, gesture)
        self._show_edit()

    def remove(self) -> None:
        if layer := self.selected:
            self.edit(f"Remove {layer.role}", partial(edits.without, layer=layer))

    def restack(self, by: int) -> None:
        if self.shot and (name := self.element):
            names = [each for each in self.shot.element_names if each != name]
            names.insert(max(self.shot.element_names.index(name) + by, 0), name)
            self.edit("Reorder", partial(edits.reordered, names=names))

    def dial(self, turn: Callable[[Look], dict[str, float]], gesture: object = None) -> None:
        """Sets a key on this frame: for the selected element, or else for all that show."""
        values = {
            f"{name}.{target}": value
            for name, guide in self.viewing.guides.items()
            if guide.look and self.element in (None, name)
            for target, value in turn(guide.look).items()
        }
        self.viewing.play(0)
        change = partial(edits.dialled, frame=self.viewing.frame, values=values)
        self.edit("Dial key", change if values else lambda shot: shot, gesture)

    def make_key(self, propose: bool, then: Callable[[Path], None] = lambda _path: None) -> None:
        job, folder, frame = self.preview.job, self.document.folder(), self.viewing.frame
        if job is None:
            return

        def made(key: Clip) -> None:
            self.edit("Add key", partial(edits.with_key, key=key))
            self.say(
                f"{key.footage.path} is the key on frame {frame}. Each save of it is read again."
            )
            then(key.footage.path)

        work = partial(keying.make_key, job=job, frame=frame, folder=folder, propose=propose)
        self.helper.run("making a key", work, made, self.say)

    def start_matting(self) -> None:
        """Of the selected element; else of something in the plate, which becomes a new one."""
        shot, name = self.shot, self.element
        if shot is None:
            return
        own = self.matting = Matting(edits.element(shot, name).clip if name else shot.plate, name)

        def work(_task: BackgroundTask) -> Job | None:
            self.lacks_tracker = True
            locate_tracker(self.tracker)
            self.lacks_tracker = False
            colour = {key: each for key, each in shot.settings.items() if key in ("ocio", "view")}
            job, faults = usable_job(own.alone(shot), settings.resolve(with_studio_config(colour)))
            if job is None:
                raise InputError.of(problem for each in faults.values() for problem in each)
            return job

        def ready(job: Job | None) -> None:
            own.job = job
            self.viewing.show(a=RESULT, solo=COMP)
            self.say(
                "Click the object. Click again to add to it, or Ctrl-click what is not part of it."
            )
            self._restage()

        def refused(error: MvocError) -> None:
            self.stop_matting()
            self.say(error)

        self.disk.run("", work, ready, refused)

    def click(self, x: float, y: float, is_on_it: bool = True) -> None:
        """In the footage's pixels, y up. Each click tracks the matte again."""
        own, folder = self.matting, self.document.folder()
        if own is None or own.job is None:
            return
        kind: PromptKind = "click" if is_on_it else "exclude"
        own.clicks.append(Prompt(kind=kind, frame=self.viewing.frame, points=((x, y),)))

        def tracked(result: tuple[Clip, Version]) -> None:
            matte, own.review = result
            self.edit("Track matte", partial(own.applied, matte=matte))
            self.select(LayerId("element", str(own.element)))
            self.say("The matte is tracked. Click to correct it, or press Esc when it is right.")
            self._restage()
            if self.matting is own:
                self.viewing.show(a=own.review.name)

        if own.task:
            own.task.cancel()
        work = partial(
            matting.track, job=own.job, clicks=[*own.clicks], folder=folder, model=self.tracker
        )
        own.task = self.helper.run("matte", work, tracked, self.say)

    def fetch_tracker(self) -> None:
        def fetched(_folder: Path) -> None:
            self.start_matting()

        self.lacks_tracker = False
        self.helper.run("downloading", lambda _: fetch_model(self.tracker), fetched, self.say)

    def stop_matting(self) -> None:
        """A track that is under way goes on."""
        self.matting, self.message = None, StatusMessage()
        self._restage()

    def _stop_work(self) -> None:
        self.stop_matting()
        self.helper.cancel()
        self.outputs.runner.cancel()

    def _show_edit(self) -> None:
        if not (self.matting or self.viewing.shows_result):
            self.viewing.show(a=RESULT)

    def _edited(self) -> None:
        shot = self.shot
        layers = [layer.id for layer in shot.layers()] if shot else []
        layers += [LayerId("key", str(frame)) for frame in (shot.look_keys if shot else ())]
        self.selected = self.selected if self.selected in layers else None
        self.outputs.faults = {}
        if self._folder != self.document.work_folder:
            self._folder = self.document.work_folder
            self.outputs.rescan()
        self.preview.update(shot)
        self._changed()

    def _restage(self) -> None:
        preview, own = self.preview, self.matting
        job, painter, versions = preview.job, preview.painter, self.outputs.versions
        if own and own.job:
            job, painter, versions = own.job, None, {x.name: x for x in [own.review] if x}
        scene = Scene(job, painter, self.side, preview.revision, versions) if job else None
        self.viewing.stage(scene)
