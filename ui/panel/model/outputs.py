"""The shot's versions: starting them, watching them grow, and handing one to the host."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import MvocError, Problem
from mvoc.bridge.farm.log import SubmissionLog
from mvoc.bridge.job.report import ColourSpaces
from mvoc.ui.host.tickets import send_to_host
from mvoc.ui.panel.model import rendering
from mvoc.ui.panel.model.editing.document import Document
from mvoc.ui.panel.model.preview.viewing import Viewing
from mvoc.ui.panel.model.problems import LayerProblems, by_layer
from mvoc.ui.panel.model.rendering import HERE, Target
from mvoc.ui.panel.model.runner import BackgroundTask, Runner
from mvoc.ui.panel.model.versions import Version, scan

T = TypeVar("T")


class Outputs:
    def __init__(
        self,
        document: Document,
        viewing: Viewing,
        disk: Runner,
        post: Post,
        changed: Callable[[], None],
        say: Callable[[str | MvocError], None],
    ) -> None:
        self._document, self._viewing, self._disk = document, viewing, disk
        self._post, self._changed, self._say = post, changed, say
        self.runner = Runner(post, changed)
        self.targets: list[Target] = [HERE]
        self.target = HERE
        self.versions: dict[str, Version] = {}
        # How the unfinished ones stand on the farm.
        self.on_farm: dict[str, str] = {}
        # What the last render had to say about the layers. An edit clears it.
        self.faults: LayerProblems = {}
        self._started: dict[Path, ColourSpaces] = {}
        # The viewer stays on this one's newest frame, until the artist goes elsewhere.
        self._followed: Path | None = None
        self._followed_frame: int | None = None
        self._scanning: BackgroundTask | None = None
        disk.run("", lambda _task: rendering.targets(), self._take_targets, say)

    @property
    def task(self) -> BackgroundTask | None:
        return next(iter(self.runner.tasks), None)

    @property
    def to_send(self) -> Version | None:
        """The one that is shown, or else the latest. A wedge's single frames are none."""
        whole = [x for x in self.versions.values() if x.is_finished and x.folder.name == x.name]
        return next((x for x in whole if x.name == self._viewing.a), whole[-1] if whole else None)

    def aim_at(self, target: Target) -> None:
        self.target = target
        self._changed()

    def render(self) -> None:
        self._start("render", partial(rendering.render, target=self.target), self._say)

    def wedge(self, text: str) -> None:
        def compare(folders: list[Path]) -> None:
            def show() -> None:
                names = [x.name for x in self.versions.values() if x.folder in folders]
                self._viewing.show(a=names[0], b=names[-1])

            self._say("Choose among the wedge's variants for A and B, or step A with Up and Down.")
            self.rescan(show)

        frame = self._viewing.frame
        work = partial(rendering.wedge, target=self.target, frame=frame, text=text)
        self._start("wedge", work, compare)

    def send(self, then: Callable[[str], None]) -> None:
        """`then` takes the path of the version's timeline, for a shot that came from no host."""
        if self.to_send is None:
            return
        file, name, folder = self._document.file, self.to_send.name, self.to_send.folder

        def sent(has_host: bool) -> None:
            if has_host:
                self._say(f"{name} is ready for your host: choose Load results there.")
            else:
                then(str(folder / "shot.otio"))

        self._disk.run(
            "", lambda _: bool(file and send_to_host(file.path, folder)), sent, self._say
        )

    def tick(self) -> None:
        is_growing = self.task or self.on_farm
        if is_growing and not (self._scanning and self._scanning.is_running):
            self.rescan()

    def rescan(self, then: Callable[[], None] = lambda: None) -> None:
        folder, started = self._document.work_folder, dict(self._started)

        def work(_task: BackgroundTask) -> tuple[dict[str, Version], dict[str, str]]:
            versions = scan(folder, started) if folder else {}
            ledgers = {
                x.name: SubmissionLog.latest(x.folder)
                for x in versions.values()
                if not x.is_finished
            }
            return versions, {n: ": ".join(each.status()) for n, each in ledgers.items() if each}

        def scanned(found: tuple[dict[str, Version], dict[str, str]]) -> None:
            self.versions, self.on_farm = found
            self._changed()
            self._follow()
            then()

        self._scanning = self._disk.run("", work, scanned, self._say)

    def _start(self, label: str, work: Callable[..., T], then: Callable[[T], None]) -> None:
        shot = self._document.shot
        if shot is None or self.task:
            return
        folder, self.faults = self._document.folder(), {}

        def started(out: Path, spaces: ColourSpaces) -> None:
            self._post(partial(self._follow_version, out, spaces))

        def run(task: BackgroundTask) -> T:
            try:
                return work(task, shot, folder, started=started)
            finally:
                self._post(self.rescan)

        self.runner.run(label, run, then, self._show_error)

    def _follow_version(self, out: Path, spaces: ColourSpaces) -> None:
        self._started[out] = spaces
        self._followed, self._followed_frame = out, None

    def _follow(self) -> None:
        viewing = self._viewing
        version = next((x for x in self.versions.values() if x.folder == self._followed), None)
        if version is None or not version.frames:
            return
        is_first = self._followed_frame is None
        if is_first or (viewing.a, viewing.frame) == (version.name, self._followed_frame):
            viewing.show(a=version.name)
            viewing.go_to(max(version.frames))
        self._followed_frame = max(version.frames)
        self._followed = None if version.is_finished else self._followed

    def _show_error(self, error: MvocError) -> None:
        self.faults = by_layer(error.problems)
        general = self.faults.pop(None, [Problem("The render stopped at a problem with a layer.")])
        self._say(MvocError.of(general))

    def _take_targets(self, found: list[Target]) -> None:
        self.targets, self.target = found, found[0]
