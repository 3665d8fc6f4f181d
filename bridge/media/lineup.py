"""Lines loose footage up into a shot."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from mvoc.bridge.base.errors import InputError, Problems, validating
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot.footage import Footage, Sequence, Still, find_footage, frame_in_name
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.shot import Clip, Element, ReadOptions, Shot, free_name

DEFAULT_RATE = Fraction(24)


@dataclass(eq=False)
class FootageSpec:
    """Footage by its spelling, and the fields of its `Reading` that were declared."""

    spelling: str
    read_options: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class ElementSpec(FootageSpec):
    matte: FootageSpec | None = None
    # Fields of its `Placement`. In a curve, the frame None stands for the first of the shot.
    placement: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class KeySpec(FootageSpec):
    frame: int | None = None


@dataclass
class ShotSpec:
    """A shot as it is typed, with nothing looked up yet."""

    name: str
    plate: FootageSpec
    elements: list[ElementSpec] = field(default_factory=list)
    keys: list[KeySpec] = field(default_factory=list)
    holdouts: list[FootageSpec] = field(default_factory=list)
    frames: FrameRange | None = None
    rate: Fraction | None = None
    settings: SettingOverrides = field(default_factory=dict)


class _Media(NamedTuple):
    footage: Footage
    read_options: ReadOptions
    header: Header
    # File numbers, or a movie's frames from 0. None for a still.
    available: FrameRange | None

    @property
    def own_frames(self) -> FrameRange | None:
        """The frames that a shot would have with this as its plate."""
        if self.available and not isinstance(self.footage, Sequence):
            return self.available.shifted(DEFAULT_FIRST_FRAME)
        return self.available


def line_up(spec: ShotSpec) -> Shot:
    lineup = _Lineup(_look_up(spec), spec)
    with validating(spec.name):
        return Shot(
            name=spec.name,
            rate=spec.rate or lineup.rate,
            plate=lineup.clip(spec.plate),
            elements=lineup.elements(),
            holdouts=tuple(map(lineup.clip, spec.holdouts)),
            keys=tuple(map(lineup.key, spec.keys)),
            settings=spec.settings,
        )


def _look_up(shot: ShotSpec) -> dict[FootageSpec, _Media]:
    layers = [each for element in shot.elements for each in (element, element.matte) if each]
    problems, media = Problems(), {}
    for spec in [shot.plate, *layers, *shot.holdouts, *shot.keys]:
        with problems.gathered(), validating(spec.spelling):
            read_options = ReadOptions.model_validate(spec.read_options)
            footage, numbers = find_footage(spec.spelling)
            header = read_header(footage, numbers.first if numbers else 0, read_options.channel)
            if header.movie_frames:
                numbers = FrameRange.starting(0, header.movie_frames)
            media[spec] = _Media(footage, read_options, header, numbers)
    problems.refuse()
    return media


class _Lineup:
    def __init__(self, media: dict[FootageSpec, _Media], shot: ShotSpec) -> None:
        self._media, self._shot = media, shot
        if media[shot.plate].read_options.offset:
            raise InputError("--offset: the plate sets the frame numbers. Offset the other layers.")
        # A still plate has no length, so the first layer that moves stands in for it.
        lengths = (each.own_frames for each in media.values() if each.own_frames)
        self._whole = next(lengths, shot.frames or FrameRange.starting(DEFAULT_FIRST_FRAME, 1))
        self._frames = shot.frames or self._whole
        if media[shot.plate].available and not self._whole.covers(self._frames):
            raise InputError(f"--frames {self._frames}: the plate has frames {self._whole}.")
        self.rate = next(
            (each.header.rate for each in media.values() if each.header.rate), DEFAULT_RATE
        )

    def clip(self, spec: FootageSpec, frames: FrameRange | None = None) -> Clip:
        """Lined up with the whole plate, then trimmed to `frames`, or else to the shot's."""
        footage, read_options, _, available = self._media[spec]
        frames = laid = frames or self._frames
        if available:
            by_number = isinstance(footage, Sequence) and available.overlap(self._whole)
            first = available.first if by_number else self._whole.first
            laid = FrameRange.starting(first + read_options.offset, available.count)
        # The offset goes into the clip's timing, where an editor can see it.
        clip = Clip(
            footage=footage,
            frames=laid,
            source_start=available.first if available else 0,
            read_options=read_options.replace(offset=0),
        ).trimmed(frames)
        if clip is None:
            raise InputError(
                f"{spec.spelling}: lies on {laid}, outside {frames}. Check the frames."
            )
        return clip

    def elements(self) -> tuple[Element, ...]:
        plate = self._media[self._shot.plate].footage
        elements: list[Element] = []
        for each in self._shot.elements:
            clip, matte = self.clip(each), self.clip(each.matte) if each.matte else None
            namesake = each.matte if each.matte and clip.footage == plate else each
            name = free_name(self._named_after(namesake), [element.name for element in elements])
            elements.append(
                Element(name=name, clip=clip, matte=matte, placement=self._placement(each))
            )
        return tuple(elements)

    def key(self, key: KeySpec) -> Clip:
        frame, footage = (
            self._frames.first if key.frame is None else key.frame,
            self._media[key].footage,
        )
        if frame not in self._frames:
            raise InputError(f"--key-frame {frame}: the shot has frames {self._frames}.")
        # A key that is named for another frame than the default one is most likely that frame.
        named = frame_in_name(footage.path) if isinstance(footage, Still) else None
        if key.frame is None and named is not None and named in self._whole and named != frame:
            raise InputError(
                f"{footage.path}: is named like frame {named}, but keys default to the first "
                f"frame. Add --key-frame {named} or --key-frame {frame}."
            )
        return self.clip(key, FrameRange.starting(frame, 1))

    def _named_after(self, spec: FootageSpec) -> str:
        """The folder or the file that was typed, without frame number or extension."""
        typed, footage = absolute(spec.spelling), self._media[spec].footage
        if typed.is_dir():
            return typed.name
        if isinstance(footage, Sequence):
            return footage.prefix.rstrip("._- ") or footage.folder.name
        return footage.path.stem

    def _placement(self, element: ElementSpec) -> Placement:
        header = self._media[element].header
        fields: dict[str, Any] = {
            "pivot": (header.width / 2, header.height / 2)
        } | element.placement
        for name, curve in fields.items():
            if isinstance(curve, dict):
                fields[name] = {self._frames.first if f is None else f: v for f, v in curve.items()}
        return Placement.model_validate(fields)
