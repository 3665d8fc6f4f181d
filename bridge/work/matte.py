"""A request to the engine to key a screen, or to track a matte from clicks and boxes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange, describe_frames
from mvoc.bridge.base.paths import StrPath, absolute
from mvoc.bridge.base.validation import flags_for, validating
from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.passes import output_sequence
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import FootageSpec, ShotSpec
from mvoc.bridge.media.probe import probe_shot
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.models.locate import locate_tracker
from mvoc.bridge.shot.footage import Sequence, Still
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import unique_name
from mvoc.bridge.work.base import BaseWork

PromptKind = Literal["click", "exclude", "box"]
MAX_EDGE = 32


class Prompt(Value):
    """A point, or a box's two corners, in the footage's pixels from its bottom left."""

    kind: PromptKind
    # A frame of None means the first frame. `resolved` fills in the number.
    frame: int | None = None
    points: tuple[tuple[float, float], ...]

    @model_validator(mode="after")
    def _check_point_count(self) -> Self:
        if len(self.points) != (2 if self.kind == "box" else 1):
            raise ValueError("a box takes two opposite corners, and a click takes one point")
        return self

    def resolved(self, first_frame: int) -> Self:
        """Return a copy with its frame filled in, and a box's corners as bottom left, top right."""
        xs, ys = (sorted(axis) for axis in zip(*self.points, strict=True))
        frame = first_frame if self.frame is None else self.frame
        return self.replace(frame=frame, points=tuple(zip(xs, ys, strict=True)))

    @classmethod
    def parse(cls, kind: PromptKind, text: str) -> Self:
        """Read `[FRAME:]X,Y`, or for a box `[FRAME:]X,Y,X,Y` with any two opposite corners."""
        frame, _, listed = text.rpartition(":")
        try:
            numbers = [float(number) for number in listed.split(",")]
            points = tuple(zip(numbers[::2], numbers[1::2], strict=True))
            return cls(kind=kind, frame=int(frame) if frame else None, points=points)
        except ValueError:
            example = "320,40,560,350" if kind == "box" else "440,210"
            remedy = f"write it like {example} or 1010:{example}."
            raise InputError(f"--{kind} {text}: {remedy}") from None

    def __str__(self) -> str:
        numbers = ",".join(f"{number:g}" for point in self.points for number in point)
        return f"--{self.kind} {self.frame}:{numbers}"


class MatteRequest(Value):
    # The footage is the plate of a shot that has no other layers.
    source: ProbedShot
    # The tracking model is None if there are no prompts.
    model: Path | None
    screen: bool = False
    # Tracking runs forwards and backwards from the first prompt's frame.
    prompts: tuple[Prompt, ...]
    # The matte may be soft for this many pixels on each side of its outline. If this is None, the
    # engine chooses a width in proportion to the picture's size.
    edge: int | None = Field(ge=1, le=MAX_EDGE)
    out: Path

    @property
    def start(self) -> int:
        frame = self.prompts[0].frame
        return self.source.shot.frames.first if frame is None else frame

    def prompts_on(self, frame: int) -> list[Prompt]:
        return [prompt for prompt in self.prompts if prompt.frame == frame]

    @property
    def element(self) -> Sequence | Still:
        """Return the cut-out's files, in a folder whose name `mvoc new` will give the element."""
        return self._result(f"element/{self.source.shot.name}", ".exr")

    @property
    def matte(self) -> Sequence | Still:
        return self._result("matte", ".exr")

    @property
    def review(self) -> Sequence | Still:
        return self._result("review", ".jpg")

    def _result(self, name: str, suffix: str) -> Sequence | Still:
        folder = self.out / name
        # A still's result has no frame number, so that a shot holds it on every frame.
        if isinstance(self.source.shot.plate.footage, Still):
            return Still(path=folder / f"{folder.name}{suffix}")
        return output_sequence(folder, suffix, self.source.shot.frames.first >= 0)


class TrackMatte(BaseWork):
    type: Literal["matte"] = "matte"
    request: Annotated[MatteRequest, stored_as("order")]


class FindScreen(BaseWork):
    """Asks whether the plate of a shot is obviously on a screen. The answer is a `FoundScreen`."""

    type: Literal["find_screen"] = "find_screen"
    source: ProbedShot


class FoundScreen(Value):
    colour: str | None


def prepare_matte(
    footage: FootageSpec,
    frames: FrameRange | None,
    prompts: list[Prompt],
    out: StrPath,
    model: str,
    settings: Settings,
    edge: int | None = None,
    screen: bool = False,
) -> MatteRequest:
    """Check the inputs and make the request. Only the settings ocio, view and device matter."""
    out = absolute(out)
    shot = line_up(ShotSpec(unique_name(out.name, []), footage, frames=frames))
    colours, problems = Colours(settings.ocio), Problems()
    headers = probe_shot(shot, colours, problems)
    prompts = [prompt.resolved(shot.frames.first) for prompt in prompts]
    if prompts or not screen:
        _check_prompts(prompts, shot.frames, headers.get(shot.plate.source), problems)
    if screen and edge:
        problems.add("--edge is not for --screen, which finds the edge's own softness.")
    if frames and isinstance(shot.plate.footage, Still):
        problems.add(f"{shot.plate.footage.path}: is a still. Leave out --frames.")
    with problems.collect():
        colours.check_view(settings.view)
    with problems.collect():
        folder = locate_tracker(model) if prompts else None
    problems.raise_if_any()
    with validating(flags=flags_for(["edge"])):
        return MatteRequest(
            source=ProbedShot.of(shot, settings, headers, colours),
            model=folder,
            screen=screen,
            prompts=tuple(sorted(prompts, key=lambda prompt: prompt.kind == "exclude")),
            edge=edge,
            out=out,
        )


def _check_prompts(
    prompts: list[Prompt], frames: FrameRange, header: Header | None, problems: Problems
) -> None:
    if all(prompt.kind == "exclude" for prompt in prompts):
        problems.add(
            "say what to track, with --click X,Y on the object or a --box round it.",
            "To key a green or blue screen, give --screen alone.",
        )
    boxed = [prompt.frame for prompt in prompts if prompt.kind == "box"]
    for prompt in prompts:
        if prompt.frame not in frames.numbers:
            problems.add(f"{prompt}: the clip has {describe_frames(frames.numbers)}.")
        if prompt.kind == "box" and boxed.count(prompt.frame) > 1:
            problems.add(f"frame {prompt.frame} has two boxes. Track each object on its own.")
        if header and not _is_in_picture(prompt, header):
            extent = f"from 0,0 at the bottom left to {header.width},{header.height}"
            problems.add(f"{prompt}: covers none of the picture, which runs {extent}.")


def _is_in_picture(prompt: Prompt, header: Header) -> bool:
    axes = zip(prompt.points[0], prompt.points[-1], header.size, strict=True)
    if prompt.kind == "box":
        return all(max(low, 0) < min(high, side) for low, high, side in axes)
    return all(0 <= at <= side for at, _, side in axes)
