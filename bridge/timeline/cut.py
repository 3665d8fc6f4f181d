"""Gathers what lies above one plate clip into a shot, and renumbers it to the shot's frames."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.shot.footage import Sequence, Still
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.position import TimelinePosition
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.shot import Clip, Element, ReadOptions, Shot, unique_name
from mvoc.bridge.shot.transform import CROPS, ClipTransform
from mvoc.bridge.timeline import effects
from mvoc.bridge.timeline.clock import overlap
from mvoc.bridge.timeline.document import metadata_entry, our_metadata, to_text
from mvoc.bridge.timeline.flatten import (
    LAYER_ROLES,
    NESTED_ABOVE,
    FlatTrack,
    TimelineClip,
    TransitionSpan,
)
from mvoc.bridge.timeline.media import Media
from mvoc.bridge.timeline.options import TimelineOptions

_BAKE = "Remove it, or bake it to footage."


@dataclass(frozen=True)
class Cut:
    """A shot as it lies in a timeline."""

    shot: Shot
    position: TimelinePosition
    # What cannot be honoured. A shot with any can be inspected, but not rendered.
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class CutReader:
    def __init__(self, plate: TimelineClip, rate: Fraction, options: TimelineOptions) -> None:
        self._plate, self._rate, self._options = plate, rate, options
        self._faults: list[str] = []
        self._notes: list[str] = []
        media, handles = self._media(plate), options.handles
        first = int(str(our_metadata(plate.node).get("first_frame", DEFAULT_FIRST_FRAME)))
        if isinstance(media.footage, Sequence):
            first = media.source_frames(plate.span[:1])[0]
        # From the timeline's frames to the shot's.
        self._shift = first - plate.span.start
        before, after = plate.span.start - handles, plate.span.stop + handles
        wanted = range(min(before, plate.reach.start), max(after, plate.reach.stop))
        self._span = self._extended(media, plate.span, wanted)

    def read(
        self, name: str, lanes: list[FlatTrack], own: FlatTrack, settings: SettingOverrides
    ) -> Cut:
        above = [(lane, self._above(lane)) for lane in lanes]
        layers = [(lane, pieces) for lane, pieces in above if lane.role in LAYER_ROLES]
        transforms = self._plate_transforms()
        shot = Shot(
            name=name,
            rate=self._rate,
            plate=self._clip(self._plate, self._span),
            transforms=transforms,
            elements=self._elements(layers),
            holdouts=tuple(self._beside_plate(layers, "holdout")),
            keys=tuple(self._beside_plate(layers, "key")),
            look_keys=our_metadata(self._plate.node).get("dials", {}),
            settings=settings,
        )
        for lane, pieces in above:
            if lane.role == NESTED_ABOVE and lane.track == own.track and pieces:
                self._refuse(pieces[0], "lies over the plate in a nested timeline, with no role")
        top = max([own.track, *(lane.track for lane, pieces in layers if pieces)])
        titles = [lane.track for lane, pieces in above if lane.track > top and pieces]
        position = self._position(min(titles, default=None))
        for lane, pieces in above:
            if lane.role is None and own.track < lane.track < top and pieces:
                hidden = pieces[0].node.name
                self._notes.append(f"'{hidden}' lies among the layers, so the comp will hide it.")
        return Cut(shot, position, list(dict.fromkeys(self._faults)), self._notes)

    def _position(self, below_track: int | None) -> TimelinePosition:
        plate = self._plate
        return TimelinePosition(
            start=plate.span.start,
            cut=self._numbered(plate.span),
            below_track=below_track,
            head=plate.head and to_text(plate.head.node),
            tail=plate.tail and to_text(plate.tail.node),
            effects=tuple(map(to_text, effects.transform_effects(plate.node))),
            cdl=metadata_entry(plate.node, "cdl"),
        )

    def _above(self, lane: FlatTrack) -> list[TimelineClip]:
        if lane.role == "key":
            return [piece for piece in lane.pieces if piece.span.start in self._plate.span]
        return [piece for piece in lane.pieces if overlap(piece.reach, self._plate.span)]

    def _plate_transforms(self) -> tuple[ClipTransform, ...]:
        """The result takes the plate's transform, so the elements go into the plate's own frame."""
        transforms = self._transforms(self._plate)
        if any(name in each.curves for each in transforms for name in (*CROPS, "opacity")):
            self._refuse(self._plate, "is the plate, and is cropped or faded")
        if any(transform.fit is None for transform in transforms):
            self._refuse(self._plate, "is the plate, in a nested timeline that is transformed")
        return tuple(transform for transform in transforms if transform.curves)

    def _elements(self, layers: list[tuple[FlatTrack, list[TimelineClip]]]) -> tuple[Element, ...]:
        elements: list[tuple[TimelineClip, Element]] = []
        nearest = 0
        for lane, pieces in layers:
            if lane.role == "element" and pieces:
                nearest = len(elements)
                for piece in pieces:
                    elements.append((piece, self._element(piece, [e.name for _, e in elements])))
            for piece in pieces if lane.role == "matte" else ():
                elements[nearest:] = self._matted(elements[nearest:], piece)
        return tuple(element for _, element in elements)

    def _element(self, piece: TimelineClip, taken: list[str]) -> Element:
        if "cdl" in piece.node.metadata:
            self._notes.append(f"'{piece.node.name}' goes without its CDL; the key sets its grade.")
        return Element(
            name=unique_name(piece.node.name, taken),
            clip=self._clip(piece, self._frames_of(piece)),
            placement=Placement.model_validate(our_metadata(piece.node).get("placement", {})),
            transforms=(*self._transforms(piece), *self._fades(piece)),
        )

    def _matted(
        self, elements: list[tuple[TimelineClip, Element]], matte: TimelineClip
    ) -> list[tuple[TimelineClip, Element]]:
        if not any(overlap(piece.span, matte.span) for piece, _ in elements):
            self._faults.append(f"matte '{matte.node.name}' needs an element below it.")
        return [
            (
                piece,
                self._with_matte(each, piece, matte) if overlap(piece.span, matte.span) else each,
            )
            for piece, each in elements
        ]

    def _with_matte(self, element: Element, piece: TimelineClip, matte: TimelineClip) -> Element:
        if element.matte:
            self._refuse(piece, "has more than one matte clip over it")
        if (matte.head and not piece.head) or (matte.tail and not piece.tail):
            self._refuse(matte, "is a matte, and has a transition that its element lacks")
        self._check_follows(matte, piece)
        wanted = self._frames_of(piece)
        frames = self._extended(self._media(matte), self._shown(matte), wanted)
        # In the handles the element goes only as far as its matte does.
        cut = overlap(wanted, self._plate.span)
        kept = overlap(wanted, range(min(frames.start, cut.start), max(frames.stop, cut.stop)))
        clips = {"clip": self._clip(piece, kept), "matte": self._clip(matte, frames)}
        return element.replace(**clips)

    def _beside_plate(
        self, layers: list[tuple[FlatTrack, list[TimelineClip]]], role: str
    ) -> Iterator[Clip]:
        for piece in (piece for lane, pieces in layers if lane.role == role for piece in pieces):
            self._check_follows(piece, self._plate)
            if role == "holdout" and (piece.head or piece.tail):
                self._refuse(piece, "is a holdout, and has a transition")
            yield self._clip(piece, piece.span[:1] if role == "key" else self._frames_of(piece))

    def _check_follows(self, piece: TimelineClip, leader: TimelineClip) -> None:
        """It lies pixel on pixel with its leader, and goes wherever that does."""
        own, led = (
            [each.curves for each in self._transforms(p) if each.curves] for p in (piece, leader)
        )
        if own and own != led:
            self._refuse(piece, f"is transformed, but not as '{leader.node.name}' is")

    def _transforms(self, piece: TimelineClip) -> tuple[ClipTransform, ...]:
        return effects.clip_transforms(piece, self._span, self._shift)

    def _fades(self, piece: TimelineClip) -> Iterator[ClipTransform]:
        for join, rises in ((piece.head, True), (piece.tail, False)):
            if join is None or not overlap(join.frames, self._span):
                continue
            if join.is_shared or not effects.is_dissolve(join):
                name = join.node.name or join.node.transition_type
                self._refuse(piece, f"has a transition ({name}) other than a dissolve with a gap")
            else:
                yield ClipTransform(curves={"opacity": self._ramp(join, rises)})

    def _ramp(self, join: TransitionSpan, rises: bool) -> dict[int, float]:
        frames = range(join.frames.start - 1, join.frames.stop + 1)
        shares = (min(max((index - 0.5) / len(join.frames), 0), 1) for index in range(len(frames)))
        return {
            frame + self._shift: share if rises else 1 - share
            for frame, share in zip(frames, shares, strict=True)
        }

    def _frames_of(self, piece: TimelineClip) -> range:
        """A layer that reaches a cut goes on into the handles, unless it fades there."""
        plate, wanted = self._plate.span, piece.reach
        if not piece.head and piece.span.start <= plate.start:
            wanted = range(self._span.start, wanted.stop)
        if not piece.tail and piece.span.stop >= plate.stop:
            wanted = range(wanted.start, self._span.stop)
        return self._extended(self._media(piece), self._shown(piece), overlap(wanted, self._span))

    def _shown(self, piece: TimelineClip) -> range:
        """Only a fade may reach into the shot, from a clip that lies beside it."""
        return overlap(piece.span, self._span) or overlap(piece.reach, self._span)

    def _extended(self, media: Media, frames: range, wanted: range) -> range:
        """As much of `wanted` as the footage has."""
        start, stop = frames.start, frames.stop
        while start > wanted.start and media.has(start - 1):
            start -= 1
        while stop < wanted.stop and media.has(stop):
            stop += 1
        if start > wanted.start or stop < wanted.stop:
            note = (
                f"'{media.piece.node.name}' has footage for frames "
                f"{self._numbered(range(start, stop))} only, of the {self._numbered(wanted)} "
                "that handles and transitions ask for."
            )
            self._notes += [] if note in self._notes else [note]
        return range(start, stop)

    def _clip(self, piece: TimelineClip, frames: range) -> Clip:
        media = self._media(piece)
        for name in effects.unknown_effects(piece):
            self._refuse(piece, f"has an effect ({name})")
        shown = self._numbered(frames)
        source = (
            range(len(frames)) if isinstance(media.footage, Still) else media.source_frames(frames)
        )
        plain = list(source) == list(range(source[0], source[0] + len(frames)))
        return Clip(
            footage=media.footage,
            frames=shown,
            source_start=source[0],
            retime=() if plain else tuple(source),
            read_options=ReadOptions.model_validate(our_metadata(piece.node).get("reading", {})),
        )

    def _media(self, piece: TimelineClip) -> Media:
        return Media.of(piece, self._options.path_map)

    def _numbered(self, frames: range) -> FrameRange:
        return FrameRange.starting(frames.start + self._shift, len(frames))

    def _refuse(self, piece: TimelineClip, fault: str) -> None:
        self._faults.append(f"'{piece.node.name}' {fault}. {_BAKE}")
