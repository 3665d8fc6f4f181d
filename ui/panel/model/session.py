"""The state of one open panel: the shot, the viewer, the selection and the background work."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import InputError, LayerId, MvocError
from mvoc.bridge.shot.look import Look
from mvoc.bridge.shot.shot import Clip, Role, Shot
from mvoc.bridge.work.inpaint import Inpainter
from mvoc.ui.panel.model import keying
from mvoc.ui.panel.model.editing import dialling, dropping, edits
from mvoc.ui.panel.model.editing.document import Document
from mvoc.ui.panel.model.editing.shot_file import OpenedShot
from mvoc.ui.panel.model.matting import Matting
from mvoc.ui.panel.model.outputs import Outputs
from mvoc.ui.panel.model.preview.content import PROXY_SIDE, RESULT, ViewerContent
from mvoc.ui.panel.model.preview.state import PreviewState
from mvoc.ui.panel.model.preview.viewer import ViewerState
from mvoc.ui.panel.model.problems import LayerProblems, layers_to_relink, panel_text
from mvoc.ui.panel.model.runner import BackgroundTask, Callback, Runner
from mvoc.ui.panel.model.screens import ScreenFinder, ScreenOffer


class Session:
    """The panel's state. `post` queues a call on the UI thread, and `changed` asks for a redraw."""

    def __init__(self, post: Post, changed: Callback = lambda: None) -> None:
        self._changed = changed
        # Each runner is a thread. `io` reads and writes files, `_analysis` learns the preview's
        # look from the keys, and `tools` makes keys and mattes.
        self.io, self._analysis, self.tools = (Runner(post, changed) for _ in range(3))
        self.message, self.message_is_error = "", False
        self.side = PROXY_SIDE
        self.selected: LayerId | None = None
        self.matting: Matting | None = None
        # This use of the Matte tool goes on once the tracking model has been downloaded.
        self.waiting_for_tracker: Matting | None = None
        self.viewer = ViewerState(post, changed)
        self.document = Document(self.io, self._edited, self.notify)
        self.preview = PreviewState(self.io, self._analysis, self.show_content)
        self.outputs = Outputs(self.document, self.viewer, self.io, self.show_content, self.notify)
        self._watch = keying.KeyWatch(self._on_keys_saved)
        # These pictures are open in a paint program. Each becomes a key once it has paint on it.
        self._unpainted: dict[Path, Clip] = {}
        self._screens = ScreenFinder(self.tools)
        self._folder: Path | None = None

    @property
    def shot(self) -> Shot | None:
        return self.document.shot

    @property
    def problems(self) -> LayerProblems:
        return self.outputs.problems | self.preview.problems

    @property
    def element(self) -> str | None:
        """Return the name of the element that is selected, or whose matte is selected, if any."""
        layer = self.selected
        return layer.name if layer and layer.role in ("element", "matte") else None

    @property
    def look(self) -> Look | None:
        """Return the selected element's current look. With no selection, use the first element."""
        guides = self.viewer.guides
        guide = guides.get(self.element) if self.element else next(iter(guides.values()), None)
        return guide.look if guide else None

    @property
    def tasks(self) -> list[BackgroundTask]:
        """Return the tasks for the status bar, the most important first."""
        runners = self.outputs.runner, self.tools, self._analysis
        return [task for each in runners for task in each.tasks if task.label]

    @property
    def is_idle(self) -> bool:
        is_shown = self.viewer.content is None or self.viewer.is_up_to_date
        return is_shown and not self.io.tasks and not self.tasks

    @property
    def screen_offer(self) -> ScreenOffer | None:
        return None if self.matting else self._screens.offer(self.shot, self.preview.problems)

    @property
    def is_frame_keyed(self) -> bool:
        return bool(self.shot and self.viewer.frame in self.shot.dialled_keys)

    @property
    def slider_hint(self) -> str:
        shot, frame = self.shot, self.viewer.frame
        if not (shot and shot.elements):
            return "Add an element, then make one frame look right."
        if self.look is None:
            is_busy = self.preview.is_busy
            return "Reading the shot…" if is_busy else "There is no look to adjust here."
        reach = f"the key on {frame}" if self.is_frame_keyed else "the whole shot"
        return f"Sliders change {reach}, for {self.element or 'all elements'}."

    def open(self, path: Path | None, name: str | None = None) -> None:
        self._stop_work()
        self.document.open(path, name)

    def new_shot(self) -> None:
        self._stop_work()
        self.document.load(OpenedShot())

    def undo(self) -> None:
        self.document.undo()
        self._show_result()

    def redo(self) -> None:
        self.document.redo()
        self._show_result()

    def reload(self) -> None:
        self.preview.reload()
        self.outputs.rescan()

    def cancel(self) -> None:
        """Cancel the render, or else the key or matte that is being made."""
        (self.outputs.runner if self.outputs.task else self.tools).cancel()
        self._changed()

    def escape(self) -> None:
        self.stop_matting() if self.matting else self.select(None)

    def close(self) -> None:
        for runner in (self.outputs.runner, self.tools, self._analysis):
            runner.cancel()
        self.preview.close()
        self.viewer.loader.close()
        for runner in (self.outputs.runner, self.tools, self._analysis, self.io):
            runner.close()

    def notify(self, what: str | MvocError) -> None:
        self.message = what if isinstance(what, str) else panel_text(what.problems)
        self.message_is_error = not isinstance(what, str)
        self._changed()

    def tick(self) -> None:
        """Poll the key files and any unfinished render. The window calls this on a timer."""
        keys = [*(self.shot.keys if self.shot else ()), *self._unpainted.values()]
        if not self.io.is_running("watch"):
            self.io.run("watch", lambda _: keying.key_file_states(keys), self._watch.update)
        self.outputs.tick()

    def select(self, layer: LayerId | None) -> None:
        self.selected = layer
        if layer and layer.role == "key":
            self.viewer.go_to(int(layer.name))
        self._changed()

    def set_side(self, side: int) -> None:
        self.side = side
        self.show_content()

    def drop(self, paths: list[Path], role: Role | None = None) -> None:
        shot, frame, selected = self.shot, self.viewer.frame, self.element
        missing = layers_to_relink(self.problems)

        def work(_task: BackgroundTask) -> Shot:
            key_frame = frame if shot and frame in shot.frames else None
            dropped = dropping.identify(paths, role)
            mended, unused = dropping.relink(shot, dropped, missing) if shot else (None, dropped)
            return dropping.add_layers(mended, unused, key_frame, selected)

        def apply(new: Shot) -> None:
            if self.shot is not shot:
                # The shot was edited while the files were being read, so start again.
                self.drop(paths, role)
                return
            self.document.replace("Add footage", new)
            if missing:
                self.preview.reload()
            if shot and new.plate.footage != shot.plate.footage:
                self.notify(f"The plate is now {new.plate.footage.path}.")
            before = shot.element_names if shot else []
            if added := [name for name in new.element_names if name not in before]:
                self.select(LayerId("element", added[-1]))

        self.io.run("reading footage", work, apply, self.notify)

    def set_role(self, role: Role) -> None:
        shot, layer, frame = self.shot, self.selected, self.viewer.frame

        def apply(new: Shot) -> None:
            if self.shot is shot:
                self.edit("Change role", lambda _shot: new)
                old = {each.id for each in shot.layers()} if shot else set()
                self.select(next((x.id for x in new.layers() if x.id not in old), None))

        if shot and layer and role != layer.role:
            work = partial(dropping.with_role, shot, layer, role, frame)
            self.io.run("reading footage", lambda _task: work(), apply, self.notify)

    def edit(self, label: str, change: Callable[[Shot], Shot], gesture: object = None) -> None:
        """Apply an undoable edit, and show the result. Edits with one `gesture` undo together."""
        self.message = ""
        try:
            if self.shot:
                self.document.replace(label, change(self.shot), gesture)
        except InputError as error:
            self.notify(error)
            # Refresh the widgets, so that the one that was edited shows its old value again.
            self._edited()
        self._show_result()

    def remove(self) -> None:
        if layer := self.selected:
            self.edit(f"Remove {layer.role}", partial(edits.without, layer=layer))

    def restack(self, by: int) -> None:
        if self.shot and (name := self.element):
            names = [each for each in self.shot.element_names if each != name]
            names.insert(max(self.shot.element_names.index(name) + by, 0), name)
            self.edit("Reorder", partial(edits.with_element_order, names=names))

    def set_look(self, adjust: Callable[[Look], dict[str, float]], gesture: object = None) -> None:
        """Dial values for the selected element, or else for every visible element."""
        guides = (each for each in self.viewer.guides.items() if self.element in (None, each[0]))
        self.dial({name: adjust(guide.look) for name, guide in guides if guide.look}, gesture)

    def dial(self, by_element: dict[str, dict[str, float]], gesture: object = None) -> None:
        """Set each element's look values, in this frame's dialled key or else on the whole shot."""
        values = {f"{name}.{x}": v for name, own in by_element.items() for x, v in own.items()}
        self.viewer.play(0)
        change = partial(dialling.with_values, frame=self.viewer.frame, values=values)
        self.edit("Dial look", change if values else lambda shot: shot, gesture)

    def toggle_frame_key(self) -> None:
        frame, is_keyed = self.viewer.frame, not self.is_frame_keyed
        change = partial(dialling.with_frame_keyed, frame=frame, is_keyed=is_keyed)
        self.edit("Key frame" if is_keyed else "Remove key", change)

    def make_key(
        self, propose: bool | Inpainter, on_done: Callable[[Path], None] = lambda _path: None
    ) -> None:
        job, frame = self.preview.job, self.viewer.frame
        folder = self.document.require_work_folder()
        if job is None:
            return

        def on_made(key: Clip) -> None:
            self._watch.add(path := key.footage.path)
            if propose:
                self._add_key(key)
            else:
                self._unpainted[path] = key
            on_done(path)

        work = partial(keying.make_key, job=job, frame=frame, folder=folder, propose=propose)
        self.tools.run("making a key", work, on_made, self.notify)

    def stop_matting(self) -> None:
        """Leave the Matte tool. Tracking that has already started continues."""
        self.matting, self.message = None, ""
        self.show_content()

    def _on_keys_saved(self, paths: list[Path]) -> None:
        def on_checked(key: Clip, is_painted: bool) -> None:
            if is_painted and key.footage.path in self._unpainted:
                del self._unpainted[key.footage.path]
                self._add_key(key)

        if set(paths) - self._unpainted.keys():
            self.preview.reload()
        for key in filter(None, map(self._unpainted.get, paths)):
            if self.shot:
                check = partial(keying.is_painted, shot=self.shot, key=key)
                self.tools.run("reading the key", check, partial(on_checked, key), self.notify)

    def _add_key(self, key: Clip) -> None:
        self.edit("Add key", partial(edits.with_key, key=key))
        path, frame = key.footage.path, key.frames.first
        self.notify(f"{path} is the key on frame {frame}. It reloads when you save it.")

    def _stop_work(self) -> None:
        self._unpainted = {}
        self.stop_matting()
        self.tools.cancel()
        self.outputs.runner.cancel()

    def _show_result(self) -> None:
        if not (self.matting or self.viewer.shows_result):
            self.viewer.show(a=RESULT)

    def _edited(self) -> None:
        shot = self.shot
        layers = [layer.id for layer in shot.layers()] if shot else []
        layers += [LayerId("key", str(frame)) for frame in (shot.dialled_keys if shot else ())]
        self.selected = self.selected if self.selected in layers else None
        self.outputs.problems = {}
        if self._folder != self.document.work_folder:
            self._folder = self.document.work_folder
            self.outputs.rescan()
        self.preview.update(shot)
        self._changed()

    def show_content(self) -> None:
        preview, tool = self.preview, self.matting
        job, fitted_job, versions = preview.job, preview.fitted_job, self.outputs.versions
        if tool and tool.job:
            job, fitted_job, versions = tool.job, None, {x.name: x for x in [tool.review] if x}
        fields = fitted_job, self.side, preview.revision, versions
        self.viewer.set_content(ViewerContent(job, *fields) if job else None)
