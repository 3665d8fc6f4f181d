"""Identifies each picture that the viewer can show, and builds the engine request for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.notes import notes_in, plain_values
from mvoc.bridge.work.preview import FrameFile, PreviewRequest
from mvoc.ui.panel.model.editing.edits import nearest_key
from mvoc.ui.panel.model.preview.estimate import Dialled, is_proportional
from mvoc.ui.panel.model.versions import Version

# A source is something that the viewer can show: one of these four, or a rendered version.
# RESULT is the live preview of the comp.
RESULT, PASTE, KEY, PLATE = "result", "paste", "key", "plate"
COMP = "comp"
# Pictures have the first size just after an edit, and the second while a drag outruns them.
PROXY_SIDE, DRAG_SIDE = 960, 480
# These fields of a job hold what the artist has dialled.
_DIALLED = {"shot": {"settings", "dialled_keys"}, "settings": {"adjust"}}


class ViewerSource(NamedTuple):
    name: str
    # `shown` is "comp" or a pass, such as "shadow". Only the result and the versions have passes.
    shown: str = COMP


class PictureId(NamedTuple):
    """A cache key: two pictures with equal IDs have the same pixels."""

    input_hash: int
    show: str | FrameFile
    frame: int


@dataclass(frozen=True, eq=False)
class ViewerContent:
    """A snapshot of all that the viewer can show. `PreviewState` explains the jobs and revision."""

    job: Job
    fitted_job: Job | None
    # A preview's longer side has at most this many pixels.
    side: int
    revision: int
    versions: dict[str, Version]

    @cached_property
    def hashes(self) -> dict[str, int]:
        """Return, for each source, a hash of everything that its pictures depend on."""
        job, shot = self.job, self.job.shot
        plate = hash((shot.plate, job.settings.ocio, job.working_space, self.side, self.revision))
        paste = hash((plate, shot.model_dump_json(include={"elements", "holdouts"})))
        # Numbers are hashed as text, since Python gives -1 and -2 the same hash.
        result = hash((paste, str(self.dialled)))
        return {PLATE: plate, PASTE: paste, KEY: hash((paste, shot.keys)), RESULT: result}

    @cached_property
    def dialled(self) -> Dialled:
        """Return what the result depends on, at any size and on any frame."""
        if (job := self.fitted_job) is None:
            return Dialled({}, 0)
        adjust = job.settings.adjust
        plain = [(None, plain_values(adjust)), *job.shot.dialled_keys.items()]
        numbers = {(frame, x): y for frame, own in plain for x, y in own.items()}
        values = {x: y for x, y in numbers.items() if is_proportional(x[1])}
        rest = (
            job.model_dump_json(include={"shot", "settings", "out"}, exclude=_DIALLED),
            [x for x in numbers.items() if x[0] not in values],
            notes_in(adjust),
            list(job.shot.dialled_keys),
            self.revision,
        )
        return Dialled(values, hash(str(rest)))

    @cached_property
    def proxies(self) -> dict[int, "ViewerContent"]:
        """Return copies with smaller pictures, by their sides, for use while the artist edits."""
        own = min(self.side, max(self.job.plate_header.size))
        return {side: replace(self, side=side) for side in (PROXY_SIDE, DRAG_SIDE) if side < own}

    def picture_id(self, source: ViewerSource, frame: int) -> PictureId | None:
        """Return the ID of a source's picture, or None if the source has no picture on `frame`."""
        if source.name == KEY:
            return self._nearest_key(frame)
        if source.name in (PLATE, PASTE):
            return PictureId(self.hashes[source.name], source.name, frame)
        if source.name == RESULT:
            if self.fitted_job or source.shown != COMP:
                return PictureId(self.hashes[RESULT], source.shown, frame)
            return PictureId(self.hashes[PASTE], PASTE, frame)
        version = self.versions.get(source.name)
        file = version and version.frame_file(source.shown, frame)
        return PictureId(self.hashes[PLATE], file, frame) if file else None

    def dialled_in(self, picture_id: PictureId) -> Dialled | None:
        """Return what a picture depends on, whatever its size, if it is of the result."""
        if picture_id.input_hash != self.hashes[RESULT]:
            return None
        values, rest = self.dialled
        return Dialled(values, hash(f"{rest} {picture_id.show} {picture_id.frame}"))

    def request(self, picture_id: PictureId, is_current: bool) -> PreviewRequest:
        job = self.job
        if picture_id.input_hash == self.hashes[RESULT]:
            job = self.fitted_job or job.replace(settings=job.settings.replace(method="paste"))
        return PreviewRequest(
            job=job,
            frame=picture_id.frame,
            show=picture_id.show,
            side=self.side,
            revision=self.revision,
            is_current=is_current,
        )

    def _nearest_key(self, frame: int) -> PictureId | None:
        """Return the nearest key's picture. For a dialled key, that is the result on its frame."""
        if (nearest := nearest_key(self.job.shot, frame)) is None:
            return None
        if nearest in self.job.shot.key_frames:
            return PictureId(self.hashes[KEY], KEY, nearest)
        return self.picture_id(ViewerSource(RESULT), nearest)
