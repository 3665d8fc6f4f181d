"""A job: everything that an engine needs in order to render, checked and resolved."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from mvoc.bridge.base import timecode
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.limits import MAX_THREADS
from mvoc.bridge.base.value import PortablePath, stored_as
from mvoc.bridge.job.output_format import OutputFormat
from mvoc.bridge.job.patch import Patch
from mvoc.bridge.job.report import ColourSpaces
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.models.locate import Model
from mvoc.bridge.shot.look import Lookbook
from mvoc.bridge.shot.notes import Note, notes_in, plain_values
from mvoc.bridge.shot.position import TimelinePosition


class Job(ProbedShot):
    model: Model | None
    output_format: Annotated[OutputFormat, stored_as("delivery")]
    frames: FrameRange
    out: PortablePath
    # This is the input timeline as OTIO text. The results are added to a copy of it.
    timeline: str
    position: Annotated[TimelinePosition, stored_as("seat")]
    # If set, this look from an earlier render is used instead of the shot's keys.
    look: Lookbook | None = None
    patch: Patch | None = None
    # A model's output depends on the number of threads, so every machine uses this number.
    threads: int = Field(ge=1, le=MAX_THREADS)

    @property
    def probed(self) -> ProbedShot:
        return ProbedShot(**{name: getattr(self, name) for name in ProbedShot.model_fields})

    @property
    def colour_spaces(self) -> ColourSpaces:
        comp, plate = self.output_format.colour_space, self.plate_header.space
        return ColourSpaces(working=self.working_space, comp=comp, plate=plate)

    @property
    def key_frames(self) -> list[int]:
        """Return the frames that have keys, or that will get keys from `look` or `auto_key`."""
        if self.shot.keys or self.shot.dialled_keys or not (self.look or self.settings.auto_key):
            return sorted({*self.shot.key_frames, *self.shot.dialled_keys})
        keyed = self.look.keys if self.look else {}
        in_shot = sorted(frame for frame in keyed if frame in self.shot.frames)
        return in_shot or [self.shot.frames.first]

    @property
    def earlier(self) -> "Job":
        """Return a job that names the files of the earlier render which this job patches."""
        assert self.patch
        output_format = self.patch.output_format or self.output_format
        return self.replace(out=self.patch.earlier, output_format=output_format, patch=None)

    def notes_on(self, frame: int) -> list[tuple[Note, float]]:
        """Return the notes that apply to a frame, each with its weight there."""
        notes = notes_in(self.settings.adjust)
        return [(x, weight) for x in notes if (weight := x.weight(frame, self.shot.frames))]

    def is_adjusted(self, frame: int) -> bool:
        changes = plain_values(self.settings.adjust), self.shot.dialled_keys, self.notes_on(frame)
        return any(changes)

    def new_share(self, frame: int) -> float:
        """Return the share of a frame that is rendered anew, and not reused by `--patch`."""
        return self.patch.share(frame, self.shot.frames) if self.patch else 1

    def timecode(self, frame: int) -> str | None:
        """Return a frame's timecode, ignoring any retime, or None if the plate has no timecode."""
        clip, header = self.shot.plate, self.plate_header
        start = clip.source_frames.first if header.movie_frames else 0
        offset = start + frame - clip.frames.first
        return header.timecode and timecode.add_frames(header.timecode, offset, self.shot.rate)

    def footage_files(self) -> list[Path]:
        files = (path for layer in self.shot.layers() for path in layer.clip.files())
        return list(dict.fromkeys(files))
