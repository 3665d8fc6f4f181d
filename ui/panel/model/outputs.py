"""Starts renders, watches each version (a render's folder) for frames, and sends it to the host."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import mvoc
from mvoc.bridge.api.trees import tree_text
from mvoc.bridge.base.errors import MvocError, Problem
from mvoc.bridge.farm.log import SubmissionLog
from mvoc.bridge.job.report import ColourSpaces
from mvoc.ui.host.tickets import send_to_host
from mvoc.ui.panel.model.editing.document import Document, Notify
from mvoc.ui.panel.model.preview.viewer import ViewerState
from mvoc.ui.panel.model.problems import LayerProblems, by_layer
from mvoc.ui.panel.model.rendering import HERE, Renderer, Target, find_targets
from mvoc.ui.panel.model.runner import BackgroundTask, Callback, Runner
from mvoc.ui.panel.model.versions import Version, scan

T = TypeVar("T")
_WEDGE_HINT = "Choose among the wedge's variants for A and B, or step A with Up and Down."


class Outputs:
    def __init__(
        self, document: Document, viewer: ViewerState, io: Runner, changed: Callback, notify: Notify
    ) -> None:
        self._document, self._viewer, self._io = document, viewer, io
        self._changed, self._notify = changed, notify
        self.runner = Runner(io.post, changed)
        self.targets, self.target = [HERE], HERE
        self.versions: dict[str, Version] = {}
        # `on_farm` maps each unfinished version that was submitted to a farm to its status.
        self.on_farm: dict[str, str] = {}
        # The last render found these problems in the layers. An edit clears them.
        self.problems: LayerProblems = {}
        self._differences: dict[tuple[Path, Path], list[mvoc.Difference] | None] = {}
        self._started_spaces: dict[Path, ColourSpaces] = {}
        # The viewer follows this version's newest frame until the artist moves away.
        self._followed: Path | None = None
        self._followed_frame: int | None = None
        io.run("", lambda _: find_targets(), self._set_targets, notify)

    @property
    def task(self) -> BackgroundTask | None:
        return next(iter(self.runner.tasks), None)

    @property
    def to_send(self) -> Version | None:
        """Return the finished version on the viewer's A side, or else the latest one, or None."""
        # Leave out wedges (one-frame trials). Only their names differ from their folders' names.
        whole = [x for x in self.versions.values() if x.is_finished and x.folder.name == x.name]
        return next((x for x in whole if x.name == self._viewer.a), whole[-1] if whole else None)

    @property
    def differences(self) -> list[mvoc.Difference] | None:
        """Return what differs between the versions A and B, or None until that is known."""
        first, second = (self.versions.get(x) for x in (self._viewer.a, self._viewer.b))
        if not (first and second and first.is_finished and second.is_finished):
            return None
        if (pair := (first.folder, second.folder)) not in self._differences:
            self._differences[pair], store = None, partial(self._differences.__setitem__, pair)
            self._io.run("", lambda _task: mvoc.compare(*pair), store, self._notify)
        return self._differences[pair]

    def export(self, to: Path, kind: str) -> None:
        """Write `to_send` again in the format `kind`."""

        def work(task: BackgroundTask) -> str:
            run: Any = {"engine": task.engine(), "on_progress": task.on_progress}
            files = mvoc.export(version.folder, to, format=kind, **run)
            return f"Exported {version.name} to {files.path}"

        if latest := self.to_send:
            version = latest
            self.runner.run("export", work, self._notify, self._notify)

    def copy_tree(self, host: str, copy: Callable[[str], None]) -> None:
        """Pass `copy` the nodes that rebuild `to_send` in `host`, which is `nuke` or `fusion`."""
        if (version := self.to_send) is None:
            self._notify(MvocError("there is no finished version to copy. Render one first."))
            return
        folder, done = version.folder, f"{version.name} is on the clipboard. Paste it in"

        def on_spelt(text: str) -> None:
            copy(text)
            self._notify(f"{done} {host.capitalize()}'s node graph.")

        self._io.run(
            "", lambda _: tree_text(mvoc.RenderResult.open(folder), host), on_spelt, self._notify
        )

    def set_target(self, target: Target) -> None:
        self.target = target
        self._changed()

    def render(self) -> None:
        self._start("render", Renderer.render, self._notify)

    def wedge(self, text: str) -> None:
        def compare(folders: list[Path]) -> None:
            def show() -> None:
                names = [x.name for x in self.versions.values() if x.folder in folders]
                self._viewer.show(a=names[0], b=names[-1])

            self._notify(_WEDGE_HINT)
            self.rescan(show)

        self._start("wedge", partial(Renderer.wedge, frame=self._viewer.frame, text=text), compare)

    def send(self, on_no_host: Callable[[str], None]) -> None:
        """Offer `to_send` to the host. If there is no host, pass its timeline to `on_no_host`."""
        if (version := self.to_send) is None:
            return
        file, folder = self._document.file, version.folder

        def on_sent(has_host: object) -> None:
            if has_host:
                self._notify(f"{version.name} is ready for your host: choose Load results there.")
            else:
                on_no_host(str(folder / "shot.otio"))

        self._io.run("", lambda _: file and send_to_host(file.path, folder), on_sent, self._notify)

    def tick(self) -> None:
        if (self.task or self.on_farm) and not self._io.is_running("scan"):
            self.rescan()

    def rescan(self, on_done: Callback = lambda: None) -> None:
        folder, started = self._document.work_folder, dict(self._started_spaces)

        def work(_task: BackgroundTask) -> tuple[dict[str, Version], dict[str, str]]:
            versions = scan(folder, started) if folder else {}
            unfinished = (x for x in versions.values() if not x.is_finished)
            logs = {x.name: SubmissionLog.latest(x.folder) for x in unfinished}
            return versions, {name: ": ".join(log.status()) for name, log in logs.items() if log}

        def on_scanned(found: tuple[dict[str, Version], dict[str, str]]) -> None:
            self.versions, self.on_farm = found
            self._changed()
            self._follow()
            on_done()

        self._io.run("scan", work, on_scanned, self._notify)

    def _start(self, label: str, work: Callable[..., T], on_done: Callable[[T], None]) -> None:
        shot, post = self._document.shot, self.runner.post
        if shot is None or self.task:
            return
        folder, target, self.problems = self._document.require_work_folder(), self.target, {}

        def on_version(out: Path, spaces: ColourSpaces) -> None:
            post(partial(self._follow_version, out, spaces))

        def run(task: BackgroundTask) -> T:
            try:
                return work(Renderer(shot, folder, target, on_version), task)
            finally:
                post(self.rescan)

        self.runner.run(label, run, on_done, self._show_error)

    def _follow_version(self, out: Path, spaces: ColourSpaces) -> None:
        self._started_spaces[out] = spaces
        self._followed, self._followed_frame = out, None

    def _follow(self) -> None:
        viewer = self._viewer
        version = next((x for x in self.versions.values() if x.folder == self._followed), None)
        if version is None or not version.frames:
            return
        is_first = self._followed_frame is None
        if is_first or (viewer.a, viewer.frame) == (version.name, self._followed_frame):
            viewer.show(a=version.name)
            viewer.go_to(max(version.frames))
        self._followed_frame = max(version.frames)
        self._followed = None if version.is_finished else self._followed

    def _show_error(self, error: MvocError) -> None:
        self.problems = by_layer(error.problems)
        general = self.problems.pop(None, [Problem("A problem with a layer stopped the render.")])
        self._notify(MvocError.of(general))

    def _set_targets(self, found: list[Target]) -> None:
        self.targets, self.target = found, found[0]
