"""A job: everything that an engine needs in order to render, checked and resolved."""

from functools import cached_property, partial
from pathlib import Path

from pydantic import Field

from mvoc.bridge import timecode
from mvoc.bridge.colour import Colours, Encoding, Transform
from mvoc.bridge.colour_config import BUILT_IN, ConfigFiles
from mvoc.bridge.delivery import Delivery
from mvoc.bridge.frames import FrameRange
from mvoc.bridge.headers import Header
from mvoc.bridge.limits import MAX_THREADS
from mvoc.bridge.look import Lookbook
from mvoc.bridge.models import Model
from mvoc.bridge.patch import Patch
from mvoc.bridge.places import Places
from mvoc.bridge.seat import Seat
from mvoc.bridge.settings import Settings
from mvoc.bridge.shot import Clip, Shot
from mvoc.bridge.value import Place, Value


class Job(Value):
    shot: Shot
    settings: Settings
    model: Model | None
    headers: dict[str, Header]
    working_space: str
    delivery: Delivery
    frames: FrameRange
    out: Place
    # The input timeline as OTIO text, for adding the results to.
    timeline: str
    seat: Seat
    # An earlier render's, for this shot's elements. The shot then has no keys.
    look: Lookbook | None = None
    patch: Patch | None = None
    colour_files: ConfigFiles | None = None
    # The model's bits depend on it, so it is not left to the machine that runs the job.
    threads: int = Field(ge=1, le=MAX_THREADS)
    places: Places = Places()

    @property
    def key_frames(self) -> list[int]:
        """Those of the shot's keys, or of the keys that are to be made from a look."""
        if self.shot.keys or self.shot.dials or not (self.look or self.settings.auto_key):
            return sorted({*self.shot.key_frames, *self.shot.dials})
        keyed = self.look.keys if self.look else {}
        return sorted(frame for frame in keyed if frame in self.shot.frames) or [
            self.shot.frames.first
        ]

    def header(self, clip: Clip) -> Header:
        return self.headers[clip.source]

    def at(self, path: Path) -> Path:
        """Where one of the artist's paths is on this machine."""
        return self.places.find(path)

    def placed(self, places: Places) -> "Job":
        """Unlike a copy, it does not keep a colour config that was opened elsewhere."""
        fields = {name: getattr(self, name) for name in Job.model_fields}
        return Job.model_validate(fields | {"places": places})

    @cached_property
    def colours(self) -> Colours:
        files, name = self.colour_files, self.settings.ocio
        if name is None or name.startswith(BUILT_IN):
            return Colours(name)
        files = files or ConfigFiles(path=Path(name))
        return Colours(str(self.at(files.path)), partial(files.tie, places=self.places))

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
