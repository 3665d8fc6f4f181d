"""The open shot: its edits, and its file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.shot.shot import Shot, unique_name
from mvoc.ui.panel.model.editing.history import History
from mvoc.ui.panel.model.editing.shot_file import (
    Opened,
    ShotFile,
    keep_unsaved,
    open_shot,
    save_shot,
)
from mvoc.ui.panel.model.runner import Runner

_KEEPING, _SAVING = "keeping unsaved work", "saving"


class Document:
    """`say` takes a message for the artist."""

    def __init__(
        self, disk: Runner, changed: Callable[[], None], say: Callable[[str | MvocError], None]
    ) -> None:
        self._disk, self._changed, self._say = disk, changed, say
        self.history = History(None)
        self.file: ShotFile | None = None
        self._saved: Shot | None = None
        self._source: Path | None = None
        self.work_folder: Path | None = None

    @property
    def shot(self) -> Shot | None:
        return self.history.shot

    @property
    def is_dirty(self) -> bool:
        return self.shot not in (None, self._saved)

    def folder(self) -> Path:
        if self.work_folder is None:
            raise InputError("save the shot first: keys, mattes and versions go beside it.")
        return self.work_folder

    def open(self, path: Path | None, name: str | None = None) -> None:
        def work(_task: object) -> tuple[Opened, Path | None]:
            opened = open_shot(path, name)
            return opened, opened.file and opened.file.work_folder

        self._disk.run("opening", work, lambda found: self._take(*found), self._say)

    def start_afresh(self) -> None:
        self._take(Opened(None, None, None, None), None)

    def edit(self, label: str, change: Callable[[Shot], Shot], gesture: object = None) -> None:
        try:
            if self.shot is not None:
                self.replace(label, change(self.shot), gesture)
        except InputError as error:
            self._say(error)
            # The control that asked for it goes back to what the shot holds.
            self._changed()

    def replace(self, label: str, shot: Shot, gesture: object = None) -> None:
        if shot != self.shot:
            self.history.add(label, shot, gesture)
            self._edited()

    def undo(self) -> None:
        self.history.undo()
        self._edited()

    def redo(self) -> None:
        self.history.redo()
        self._edited()

    def save(
        self,
        path: Path | None = None,
        then: Callable[[], None] = lambda: None,
        replace: bool = True,
    ) -> None:
        """`replace` is whether the artist has agreed to lose a file that is at `path`."""
        file = ShotFile(absolute(path), None) if path else self.file
        if self.shot is None or file is None:
            return
        # Until the last save has ended, its own write looks like another program's.
        if any(task.label == _SAVING for task in self._disk.tasks):
            self._disk.run("", lambda _task: None, lambda _: self.save(path, then, replace))
            return
        if self.shot.name == "untitled":
            self.replace("Name shot", self.shot.replace(name=unique_name(file.path.stem, [])))
        shot = self.shot

        def work(_task: object) -> tuple[ShotFile, Path]:
            return save_shot(shot, file, replace and path is not None), file.work_folder

        def saved(result: tuple[ShotFile, Path]) -> None:
            self.discard()
            (self.file, self.work_folder), self._saved, self._source = result, shot, file.path
            self._edited()
            then()

        self._disk.run(_SAVING, work, saved, self._say)

    def discard(self) -> None:
        """The artist has let the unsaved work go."""
        source = self._source
        self._disk.run("", lambda _task: keep_unsaved(source, None))

    def _take(self, opened: Opened, work_folder: Path | None) -> None:
        self.history, self._saved = History(opened.shot), opened.shot
        self.file, self._source, self.work_folder = opened.file, opened.source, work_folder
        if opened.unsaved and opened.unsaved != opened.shot:
            self.history.add("Recover unsaved work", opened.unsaved)
            self._say("Unsaved work was recovered. Undo goes back to the saved shot.")
        elif opened.shot and not opened.file:
            self._say("This file holds more than the shot, so the shot is saved to a new one.")
        self._changed()

    def _edited(self) -> None:
        keep = partial(keep_unsaved, self._source, self.shot if self.is_dirty else None)
        # Only the last of a drag's many is worth writing.
        for task in self._disk.tasks:
            if task.label == _KEEPING:
                task.cancel()
        self._disk.run(_KEEPING, lambda _task: keep(), otherwise=self._say)
        self._changed()
