"""Finds the files of a shot's footage, and aligns each layer with the plate."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.validation import flags_for, validating
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.lineup.numbering import alignment
from mvoc.bridge.media.lineup.slip import with_slip
from mvoc.bridge.media.lineup.specs import (
    ElementSpec,
    FootageSpec,
    HoldoutSpec,
    KeySpec,
    ShotSpec,
    as_spec,
    read_fields,
)
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot.footage import (
    Footage,
    Movie,
    Sequence,
    Still,
    find_footage,
    frame_in_name,
    is_image,
)
from mvoc.bridge.shot.placement import Placement, Pose
from mvoc.bridge.shot.shot import (
    READ_FLAGS,
    Clip,
    DepthClip,
    Element,
    HoldoutClip,
    ReadOptions,
    Shot,
    UsualChannel,
    unique_name,
)
from mvoc.bridge.shot.treatment import Treatment

DEFAULT_RATE = Fraction(24)


class _Media(NamedTuple):
    footage: Footage
    read_options: ReadOptions
    header: Header
    # These are a sequence's file numbers, or a movie's frames counted from 0. A still has None.
    available: FrameRange | None

    @property
    def shot_frames(self) -> FrameRange | None:
        """Return the frames that a shot would have if this footage were its plate."""
        if self.available and not isinstance(self.footage, Sequence):
            return self.available.shifted(DEFAULT_FIRST_FRAME)
        return self.available


_FLAGS = flags_for([*Placement.model_fields, *Treatment.model_fields]) | {
    "x": "--move",
    "y": "--move",
}


def line_up(spec: ShotSpec) -> Shot:
    lineup = _Lineup(spec)
    with validating(spec.name, _FLAGS):
        return Shot(
            name=spec.name,
            rate=spec.rate or lineup.rate,
            plate=lineup.clip(spec.plate),
            elements=lineup.elements(),
            holdouts=tuple(map(lineup.holdout, spec.holdouts)),
            depth=DepthClip.of(lineup.clip(spec.depth)) if spec.depth else None,
            keys=tuple(map(lineup.key, spec.keys)),
            settings=spec.settings,
        )


def key_frame(
    path: Path, asked: int | None, frames: FrameRange, flag: str, in_plate: Callable[[int], bool]
) -> int:
    """Return a key's frame: `asked`, or else the shot's first. Errors suggest using `flag`."""
    if asked is not None:
        if asked not in frames:
            raise InputError(f"{flag} {asked}: the shot has frames {frames}.")
        return asked
    # If the key is named like another frame of the plate, the default may be wrong, so refuse it.
    named = frame_in_name(path) if is_image(path) else None
    if named is not None and named != frames.first and in_plate(named):
        raise InputError(
            f"{path}: is named like frame {named}, but keys default to the first frame. "
            f"Add {flag} {named} or {flag} {frames.first}."
        )
    return frames.first


def _find_media(specs: list[FootageSpec], depth: FootageSpec | None) -> dict[FootageSpec, _Media]:
    problems, media = Problems(), {}
    for spec in [*specs, depth] if depth else specs:
        with problems.collect(), validating(str(spec.path), READ_FLAGS):
            media[spec] = _depth_media(spec) if spec is depth else _media_of(spec)
    problems.raise_if_any()
    return media


def _media_of(spec: FootageSpec, usual: UsualChannel | None = None) -> _Media:
    read_options = ReadOptions(**read_fields(spec))
    footage, numbers = find_footage(spec.path)
    header = read_header(footage, numbers.first if numbers else 0, read_options.channel or usual)
    if header.movie_frames:
        numbers = FrameRange.starting(0, header.movie_frames)
    return _Media(footage, read_options, header, numbers)


def _depth_media(spec: FootageSpec) -> _Media:
    """Find a depth pass. It must last the whole shot, so a sequence of one file is a still."""
    media = _media_of(spec, UsualChannel.DEPTH)
    if isinstance(media.footage, Sequence) and media.available and media.available.count == 1:
        still = Still(path=media.footage.file(media.available.first))
        return media._replace(footage=still, available=None)
    return media


class _Lineup:
    def __init__(self, shot: ShotSpec) -> None:
        self._shot = shot
        matted = ((each, each.matte) for each in shot.elements if each.matte is not None)
        self._mattes = {element: as_spec(matte, FootageSpec) for element, matte in matted}
        layers = [each for e in shot.elements for each in (e, self._mattes.get(e)) if each]
        specs = [shot.plate, *layers, *shot.holdouts, *shot.keys]
        self._media = media = _find_media(specs, shot.depth)
        if media[shot.plate].read_options.offset:
            raise InputError("--offset: the plate sets the frame numbers. Offset the other layers.")
        # A still plate has no length, so use the length of the first layer that is not a still.
        base = next((each for each in media.values() if each.available), media[shot.plate])
        self._is_numbered_as_movie = isinstance(base.footage, Movie)
        one_frame = FrameRange.starting(DEFAULT_FIRST_FRAME, 1)
        self._full_range = base.shot_frames or shot.frames or one_frame
        self._frames = shot.frames or self._full_range
        if media[shot.plate].available and not self._full_range.covers(self._frames):
            cause = f"the plate has frames {self._full_range}, and the shot needs {self._frames}."
            raise InputError(cause, "Give --frames within the plate.", "plate_too_short")
        self.rate = next(filter(None, (each.header.rate for each in media.values())), DEFAULT_RATE)

    def clip(
        self,
        spec: FootageSpec,
        frames: FrameRange | None = None,
        element: FootageSpec | None = None,
    ) -> Clip:
        """Align footage with the untrimmed plate, then trim it to `frames` or else to the shot."""
        footage, read_options, _, available = self._media[spec]
        frames = placed = frames or self._frames
        if available:
            first = self._first_frame(spec, element)
            placed = FrameRange.starting(first + read_options.offset, available.count)
        # The offset goes into the clip's frames, so that an editor shows it. The read option is
        # then set to 0, or the offset would be applied twice.
        clip = Clip(
            footage=footage,
            frames=placed,
            source_start=available.first if available else 0,
            read_options=read_options.replace(offset=0),
        ).trimmed(frames)
        if clip is None:
            raise InputError(f"{spec.path}: lies on {placed}, outside {frames}. Check the frames.")
        return clip

    def elements(self) -> tuple[Element, ...]:
        plate = self._media[self._shot.plate].footage
        elements: list[Element] = []
        for each in self._shot.elements:
            clip, matte_spec = self.clip(each), self._mattes.get(each)
            matte = self.clip(matte_spec, element=each) if matte_spec else None
            # An element that is cut out of the plate takes its matte's name.
            name = self._default_name(matte_spec if matte_spec and clip.footage == plate else each)
            name = unique_name(name, [element.name for element in elements])
            treatment = Treatment(**{x: getattr(each, x) for x in Treatment.model_fields})
            own: Any = {"placement": self._placement(each), "treatment": treatment.replace(slip=0)}
            element = Element(name=name, clip=clip, matte=matte, **own)
            elements.append(with_slip(element, treatment.slip, self._frames))
        return tuple(elements)

    def holdout(self, spec: HoldoutSpec) -> HoldoutClip:
        names = [spec.hides] if isinstance(spec.hides, str) else spec.hides or ()
        return HoldoutClip.of(self.clip(spec), names)

    def key(self, key: KeySpec) -> Clip:
        path, in_plate = self._media[key].footage.path, self._full_range.__contains__
        frame = key_frame(path, key.frame, self._frames, "--key-frame", in_plate)
        return self.clip(key, FrameRange.starting(frame, 1))

    def _first_frame(self, spec: FootageSpec, element: FootageSpec | None = None) -> int:
        """Return the shot's frame for the start of the footage, which may be `element`'s matte."""
        footage, _, _, own = self._media[spec]
        assert own
        is_sequence = isinstance(footage, Sequence)
        # A matte follows its element, if the two share file numbers or have the same length.
        if element and (theirs := self._media[element].available):
            are_numbered = is_sequence and isinstance(self._media[element].footage, Sequence)
            if are_numbered and own.overlap(theirs):
                return self._first_frame(element) + self._lead(spec, own, theirs, "element")
            if own.count == theirs.count:
                return self._first_frame(element)
        plate = self._full_range
        return plate.first + (self._lead(spec, own, plate, "plate") if is_sequence else 0)

    def _lead(self, spec: FootageSpec, own: FrameRange, base: FrameRange, role: str) -> int:
        """Return how many frames after the start of `base`, its `role`'s, a sequence begins."""
        how = alignment(own, base, role == "plate" and self._is_numbered_as_movie)
        if how == "unclear" and spec.offset is None and own != self._frames:
            raise InputError(
                f"{spec.path}: is numbered {own}, which may meet the {role}'s {base} by chance.",
                "Put --offset 0 after it to line it up by number, or "
                f"--offset {base.first - own.first} to start it with the {role}.",
            )
        return 0 if how == "from the start" else own.first - base.first

    def _default_name(self, spec: FootageSpec) -> str:
        given, footage = absolute(spec.path), self._media[spec].footage
        if given.is_dir():
            return given.name
        if isinstance(footage, Sequence):
            words = footage.prefix, footage.suffix.rpartition(".")[0]
            return "_".join(filter(None, (x.strip("._- ") for x in words))) or footage.folder.name
        return footage.path.stem

    def _placement(self, element: ElementSpec) -> Placement:
        header = self._media[element].header
        pivot = element.pivot or (header.width / 2, header.height / 2)
        fields: dict[str, Any] = {"pivot": pivot, "shutter": element.shutter}
        for name in Pose._fields:
            if (curve := getattr(element, name)) is not None:
                keyed = curve.items() if isinstance(curve, Mapping) else [(None, curve)]
                fields[name] = {self._frames.first if f is None else f: v for f, v in keyed}
        return Placement.model_validate(fields)
