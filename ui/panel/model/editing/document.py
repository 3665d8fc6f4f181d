"""The open shot with its undo history. Opens it, saves it, and backs up unsaved changes."""

from collections.abc import Callable
from pathlib import Path

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.shot.shot import Shot, unique_name
from mvoc.ui.panel.model.editing import shot_file
from mvoc.ui.panel.model.editing.history import History
from mvoc.ui.panel.model.editing.shot_file import OpenedShot, ShotFile, save_shot
from mvoc.ui.panel.model.runner import Callback, Runner

Notify = Callable[[str | MvocError], None]


class Document:
    """File access runs on the background thread `io`. `notify` shows the artist a message."""

    def __init__(self, io: Runner, changed: Callback, notify: Notify) -> None:
        self._io, self._changed, self._notify = io, changed, notify
        self.history = History(None)
        self.file: ShotFile | None = None
        self._saved: Shot | None = None
        # `_source` is the path that was last opened or saved. It determines the backup's file name.
        self._source: Path | None = None

    @property
    def shot(self) -> Shot | None:
        return self.history.shot

    @property
    def is_dirty(self) -> bool:
        return self.shot not in (None, self._saved)

    @property
    def work_folder(self) -> Path | None:
        return self.file.work_folder if self.file else None

    def require_work_folder(self) -> Path:
        if self.work_folder is None:
            raise InputError("save the shot first: keys, mattes and versions go beside it.")
        return self.work_folder

    def open(self, path: Path | None, name: str | None = None) -> None:
        self._io.run("open", lambda _: shot_file.open_shot(path, name), self.load, self._notify)

    def load(self, opened: OpenedShot) -> None:
        self.history, self._saved = History(opened.shot), opened.shot
        self.file, self._source = opened.file, opened.source
        if opened.unsaved and opened.unsaved != opened.shot:
            self.history.add("Recover unsaved work", opened.unsaved)
            self._notify("Unsaved work was recovered. Undo goes back to the saved shot.")
        elif opened.shot and not opened.file:
            self._notify("The panel cannot keep all of this file, so Save will ask for a new name.")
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
        self, path: Path | None = None, on_done: Callback = lambda: None, replace: bool = True
    ) -> None:
        """Save to `path`, or else to the shot's own file. `replace` allows overwriting `path`."""
        file = ShotFile(absolute(path)) if path else self.file
        if self.shot is None or file is None:
            return
        # If a save is running, try again after it. Until it ends, `file` has the old modification
        # time, so we would mistake that save's write for a change by another program.
        if self._io.is_running("save"):
            self._io.run("", lambda _task: None, lambda _: self.save(path, on_done, replace))
            return
        if self.shot.name == "untitled":
            self.replace("Name shot", self.shot.replace(name=unique_name(file.path.stem, [])))
        shot, overwrite = self.shot, replace and path is not None

        def on_saved(written: ShotFile) -> None:
            self.delete_backup()
            self.file, self._saved, self._source = written, shot, written.path
            self._edited()
            on_done()

        self._io.run("save", lambda _: save_shot(shot, file, overwrite), on_saved, self._notify)

    def delete_backup(self) -> None:
        source = self._source
        self._io.run("", lambda _: shot_file.back_up(source, None))

    def _edited(self) -> None:
        source, unsaved = self._source, self.shot if self.is_dirty else None
        # A drag makes many edits, and only the latest needs a backup.
        self._io.cancel("backup")
        self._io.run("backup", lambda _: shot_file.back_up(source, unsaved), on_error=self._notify)
        self._changed()
