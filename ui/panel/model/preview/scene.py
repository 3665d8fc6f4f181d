"""All that the viewer could show at one moment, and the order that gives each picture."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from mvoc.bridge.job.job import Job
from mvoc.bridge.work.preview import FrameFile, PreviewRequest
from mvoc.ui.panel.model.editing.edits import key_frames
from mvoc.ui.panel.model.versions import Version

# The sources that every shot has. The others are versions.
RESULT, PASTE, KEY, PLATE = "result", "paste", "key", "plate"
COMP = "comp"
PROXY_SIDE = 960


class ViewerSource(NamedTuple):
    name: str
    # For the result and for a version: the comp, or a pass by its folder.
    shown: str = COMP


class PictureId(NamedTuple):
    """Two pictures with the same name have the same pixels."""

    basis: int
    show: str | FrameFile
    frame: int


@dataclass(frozen=True, eq=False)
class Scene:
    job: Job
    painter: Job | None
    side: int
    revision: int
    versions: dict[str, Version] = field(default_factory=dict)

    @cached_property
    def bases(self) -> dict[str, int]:
        """What each source's pictures rest on."""
        job, painter = self.job, self.painter
        plate = hash(
            (job.shot.plate, job.settings.ocio, job.working_space, self.side, self.revision)
        )
        paste = hash((plate, job.shot.model_dump_json(include={"elements", "holdouts"})))
        looks = painter and painter.model_dump_json(include={"shot", "settings", "out"})
        key, result = hash((paste, job.shot.keys)), hash((paste, looks))
        return {PLATE: plate, PASTE: paste, KEY: key, RESULT: result}

    @cached_property
    def proxy(self) -> "Scene | None":
        """The same at a size that keeps up with a drag, if this is larger."""
        is_larger = min(self.side, max(self.job.plate_header.size)) > PROXY_SIDE
        return replace(self, side=PROXY_SIDE) if is_larger else None

    def name(self, source: ViewerSource, frame: int) -> PictureId | None:
        """None if the source has nothing on this frame."""
        if source.name == KEY:
            return self._key(frame)
        if source.name in (PLATE, PASTE):
            return PictureId(self.bases[source.name], source.name, frame)
        if source.name == RESULT:
            has_look = self.painter or source.shown != COMP
            return (
                PictureId(self.bases[RESULT], source.shown, frame)
                if has_look
                else self.name(ViewerSource(PASTE), frame)
            )
        version = self.versions.get(source.name)
        stored = version and version.stored(source.shown, frame)
        return PictureId(self.bases[PLATE], stored, frame) if stored else None

    def request(self, name: PictureId, is_current: bool) -> PreviewRequest:
        basis, show, frame = name
        job = self.painter if basis == self.bases[RESULT] and self.painter else self.job
        if basis == self.bases[RESULT] and not self.painter:
            job = job.replace(settings=job.settings.replace(method="paste"))
        return PreviewRequest(
            job=job,
            frame=frame,
            show=show,
            side=self.side,
            revision=self.revision,
            is_current=is_current,
        )

    def _key(self, frame: int) -> PictureId | None:
        """The nearest, as a still. A dialled one is the result on its frame."""
        shot = self.job.shot
        nearest = min(key_frames(shot), key=lambda each: abs(each - frame), default=None)
        if nearest is None:
            return None
        is_painted = nearest in shot.key_frames
        return (
            PictureId(self.bases[KEY], KEY, nearest)
            if is_painted
            else self.name(ViewerSource(RESULT), nearest)
        )
