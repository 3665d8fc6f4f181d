"""A job: everything that an engine needs in order to render, checked and resolved."""

from functools import cached_property, partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from mvoc.bridge.base import timecode
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.limits import MAX_THREADS
from mvoc.bridge.base.path_resolver import PathResolver
from mvoc.bridge.base.value import PortablePath, Value, stored_as
from mvoc.bridge.colour.config import BUILT_IN, ConfigFiles
from mvoc.bridge.colour.spaces import Colours, Encoding, Transform
from mvoc.bridge.job.output_format import OutputFormat
from mvoc.bridge.job.patch import Patch
from mvoc.bridge.media.header import Header
from mvoc.bridge.models.locate import Model
from mvoc.bridge.shot.look import Lookbook
from mvoc.bridge.shot.position import TimelinePosition
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Clip, Shot


class Job(Value):
    shot: Shot
    settings: Settings
    model: Model | None
    headers: dict[str, Header]
    working_space: str
    output_format: Annotated[OutputFormat, stored_as("delivery")]
    frames: FrameRange
    out: PortablePath
    # The input timeline as OTIO text, for adding the results to.
    timeline: str
    position: Annotated[TimelinePosition, stored_as("seat")]
    # An earlier render's, for this shot's elements. The shot then has no keys.
    look: Lookbook | None = None
    patch: Patch | None = None
    colour_files: ConfigFiles | None = None
    # The model's bits depend on it, so it is not left to the machine that runs the job.
    threads: int = Field(ge=1, le=MAX_THREADS)
    resolver: Annotated[PathResolver, stored_as("places")] = PathResolver()

    @property
    def key_frames(self) -> list[int]:
        """Those of the shot's keys, or of the keys that are to be made from a look."""
        if self.shot.keys or self.shot.look_keys or not (self.look or self.settings.auto_key):
            return sorted({*self.shot.key_frames, *self.shot.look_keys})
        keyed = self.look.keys if self.look else {}
        return sorted(frame for frame in keyed if frame in self.shot.frames) or [
            self.shot.frames.first
        ]

    def header(self, clip: Clip) -> Header:
        return self.headers[clip.source]

    def at(self, path: Path) -> Path:
        """Where one of the artist's paths is on this machine."""
        return self.resolver.find(path)

    def placed(self, resolver: PathResolver) -> "Job":
        """Unlike a copy, it does not keep a colour config that was opened elsewhere."""
        fields = {name: getattr(self, name) for name in Job.model_fields}
        return Job.model_validate(fields | {"resolver": resolver})

    @cached_property
    def colours(self) -> Colours:
        files, name = self.colour_files, self.settings.ocio
        if name is None or name.startswith(BUILT_IN):
            return Colours(name)
        files = files or ConfigFiles(path=Path(name))
        return Colours(str(self.at(files.path)), partial(files.tie, resolver=self.resolver))

    @cached_property
    def display(self) -> Encoding:
        plate = self.header(self.shot.plate).space
        return self.colours.display(plate, self.working_space, self.settings.view)

    def quick_display(self, view: str | None = None) -> Transform:
        """For the eye alone, through this view or else the shot's."""
        plate = self.header(self.shot.plate).space
        return self.colours.quick_display(plate, self.working_space, view or self.settings.view)

    def timecode(self, frame: int) -> str | None:
        """Counted on from the plate's, a frame at a time even if that is retimed."""
        clip, header = self.shot.plate, self.header(self.shot.plate)
        start = clip.source_frames.first if header.movie_frames else 0
        later = start + frame - clip.frames.first
        return header.timecode and timecode.later(header.timecode, later, self.shot.rate)

    def footage_files(self) -> list[Path]:
        files = (path for layer in self.shot.layers() for path in layer.clip.files())
        return list(dict.fromkeys(files))
