"""Builds a shot from a plate clip and the clips above it, converted to the shot's frames."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

import opentimelineio as otio

from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.shot.footage import Offline, Sequence, Still
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.position import TimelinePosition
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.shot import (
    Clip,
    DepthClip,
    Element,
    HoldoutClip,
    ReadOptions,
    Shot,
    unique_name,
)
from mvoc.bridge.shot.transform import CROPS, ClipTransform
from mvoc.bridge.shot.treatment import Treatment
from mvoc.bridge.timeline import effects
from mvoc.bridge.timeline.clock import overlap
from mvoc.bridge.timeline.document import metadata_entry, mvoc_metadata, to_text
from mvoc.bridge.timeline.flatten import LAYER_ROLES, NESTED_ABOVE, FlatTrack, TimelineClip
from mvoc.bridge.timeline.media import Media
from mvoc.bridge.timeline.neighbour import neighbour_text
from mvoc.bridge.timeline.options import TimelineOptions


@dataclass(frozen=True)
class Cut:
    """A shot, and its position in a timeline."""

    shot: Shot
    position: TimelinePosition
    # Each fault is an edit that mvoc cannot reproduce. It prevents rendering, but not inspecting.
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # These are the plate and every clip that overlaps it, with or without a role.
    clips: list[TimelineClip] = field(default_factory=list, compare=False, repr=False)


def _with_role(tracks: list[FlatTrack], role: str) -> list[TimelineClip]:
    return [clip for track in tracks if track.role == role for clip in track.clips]


class CutReader:
    def __init__(self, plate: TimelineClip, rate: Fraction, options: TimelineOptions) -> None:
        self._plate, self._rate, self._path_map = plate, rate, options.path_map
        self._faults: list[str] = []
        self._notes: list[str] = []
        media, handles = Media(plate, self._path_map), options.handles
        first = int(str(mvoc_metadata(plate.node).get("first_frame", DEFAULT_FIRST_FRAME)))
        if isinstance(media.footage, Sequence):
            first = media.source_frames(plate.span[:1])[0]
        # Adding this to a timeline frame gives the shot's frame number.
        self._shift = first - plate.span.start
        before, after = plate.span.start - handles, plate.span.stop + handles
        wanted = range(min(before, plate.full_span.start), max(after, plate.full_span.stop))
        # The shot's timeline frames, including the handles: extra frames at each end of the plate.
        self._span = self._extended(media, plate.span, wanted)

    def read(
        self, name: str, tracks: list[FlatTrack], plate_track: FlatTrack, settings: SettingOverrides
    ) -> Cut:
        """Build the shot from `tracks`, which hold only the clips that overlap the plate."""
        transforms = self._plate_transforms()
        shot = Shot(
            name=name,
            rate=self._rate,
            plate=self._shot_clip(self._plate, self._span),
            transforms=transforms,
            elements=self._elements(tracks),
            holdouts=tuple(self._holdouts(tracks)),
            depth=self._depth(tracks),
            keys=tuple(self._plate_aligned(x, "key") for x in _with_role(tracks, "key")),
            dialled_keys=mvoc_metadata(self._plate.node).get("dials", {}),
            settings=settings,
        )
        if shot.elements:
            self._check_generators(tracks)
        plate, bottom = self._plate, plate_track.index
        top = max([bottom, *(track.index for track in tracks if track.role in LAYER_ROLES)])
        for track in tracks:
            clip = track.clips[0]
            if track.role == NESTED_ABOVE and track.index == bottom:
                self._add_fault(clip, "lies over the plate in a nested timeline, with no role")
            if track.role is None and bottom < track.index < top:
                note = f"'{clip.node.name}' lies among the layers, so the comp will hide it."
                self._notes.append(note)
        position = TimelinePosition(
            start=plate.span.start,
            cut=self._shot_frames(plate.span),
            below_track=min((track.index for track in tracks if track.index > top), default=None),
            head=plate.head and to_text(plate.head.node),
            tail=plate.tail and to_text(plate.tail.node),
            head_clip=neighbour_text(plate.head, self._rate, is_head=True),
            tail_clip=neighbour_text(plate.tail, self._rate, is_head=False),
            effects=tuple(map(to_text, effects.transform_effects(plate.node))),
            cdl=metadata_entry(plate.node, "cdl"),
        )
        clips = [plate, *(clip for track in tracks for clip in track.clips)]
        return Cut(shot, position, list(dict.fromkeys(self._faults)), self._notes, clips)

    def _check_generators(self, tracks: list[FlatTrack]) -> None:
        layers = (clip for track in tracks if track.role in LAYER_ROLES for clip in track.clips)
        for clip in (self._plate, *layers):
            reference = getattr(clip.node, "media_reference", None)
            is_generator = isinstance(reference, otio.schema.GeneratorReference)
            if is_generator and isinstance(Media(clip, self._path_map).footage, Offline):
                self._add_fault(clip, "is a title or a generator")

    def _plate_transforms(self) -> tuple[ClipTransform, ...]:
        """Return the plate's transforms, and record a fault for any that is unsupported."""
        transforms = self._transforms(self._plate)
        if any(name in each.curves for each in transforms for name in (*CROPS, "opacity")):
            self._add_fault(self._plate, "is the plate, and is cropped or faded")
        if any(transform.fit is None for transform in transforms):
            self._add_fault(self._plate, "is the plate, in a nested timeline that is transformed")
        return tuple(transform for transform in transforms if transform.curves)

    def _elements(self, tracks: list[FlatTrack]) -> tuple[Element, ...]:
        elements: list[Element] = []
        # The clips of the nearest element track below, by their index in `elements`.
        below: dict[int, TimelineClip] = {}
        for track in tracks:
            if track.role == "element":
                below = dict(enumerate(track.clips, len(elements)))
                for clip in track.clips:
                    elements.append(self._element(clip, [each.name for each in elements]))
            for matte in track.clips if track.role == "matte" else ():
                covered = [index for index in below if overlap(below[index].span, matte.span)]
                if not covered:
                    self._faults.append(f"matte '{matte.node.name}' needs an element below it.")
                for index in covered:
                    elements[index] = self._with_matte(elements[index], below[index], matte)
        return tuple(elements)

    def _element(self, clip: TimelineClip, taken: list[str]) -> Element:
        if "cdl" in clip.node.metadata:
            self._notes.append(f"'{clip.node.name}' has a CDL that is ignored; keys grade it.")
        return Element(
            name=unique_name(clip.node.name, taken),
            clip=self._shot_clip(clip, self._frames_of(clip)),
            placement=Placement.model_validate(mvoc_metadata(clip.node).get("placement", {})),
            treatment=Treatment.model_validate(mvoc_metadata(clip.node).get("treatment", {})),
            transforms=(*self._transforms(clip), *self._fades(clip)),
        )

    def _with_matte(self, element: Element, clip: TimelineClip, matte: TimelineClip) -> Element:
        if element.matte:
            self._add_fault(clip, "has more than one matte clip over it")
        if (matte.head and not clip.head) or (matte.tail and not clip.tail):
            self._add_fault(matte, "is a matte, and has a transition that its element lacks")
        self._check_aligned(matte, clip)
        wanted = self._frames_of(clip)
        span = self._extended_layer(matte, wanted)
        # In the handles, trim the element to the frames that its matte has.
        cut = overlap(wanted, self._plate.span)
        kept = overlap(wanted, range(min(span.start, cut.start), max(span.stop, cut.stop)))
        return element.replace(clip=self._shot_clip(clip, kept), matte=self._shot_clip(matte, span))

    def _depth(self, tracks: list[FlatTrack]) -> DepthClip | None:
        clips = [self._plate_aligned(clip, "depth") for clip in _with_role(tracks, "depth")]
        if len(clips) > 1:
            name = self._plate.node.name
            self._faults.append(f"'{name}' has {len(clips)} depth clips over it. Keep only one.")
        return DepthClip.of(clips[0]) if clips else None

    def _holdouts(self, tracks: list[FlatTrack]) -> Iterator[HoldoutClip]:
        for clip in _with_role(tracks, "holdout"):
            hides = mvoc_metadata(clip.node).get("hides", ())
            yield HoldoutClip.of(self._plate_aligned(clip, "holdout"), hides)

    def _plate_aligned(self, clip: TimelineClip, role: str) -> Clip:
        self._check_aligned(clip, self._plate)
        if role != "key" and (clip.head or clip.tail):
            self._add_fault(clip, f"is a {role} clip, and has a transition")
        return self._shot_clip(clip, clip.span[:1] if role == "key" else self._frames_of(clip))

    def _check_aligned(self, clip: TimelineClip, leader: TimelineClip) -> None:
        """Record a fault if `clip` has transforms that differ from those of `leader`."""
        curves = [each.curves for each in self._transforms(clip) if each.curves]
        leader_curves = [each.curves for each in self._transforms(leader) if each.curves]
        if curves and curves != leader_curves:
            self._add_fault(clip, f"is transformed, but not as '{leader.node.name}' is")

    def _transforms(self, clip: TimelineClip) -> tuple[ClipTransform, ...]:
        return tuple(effects.clip_transforms(clip, self._span, self._shift))

    def _fades(self, clip: TimelineClip) -> Iterator[ClipTransform]:
        for transition, fades_in in ((clip.head, True), (clip.tail, False)):
            if transition is None or not overlap(transition.frames, self._span):
                continue
            if transition.neighbour is not None or not effects.is_dissolve(transition):
                name = transition.node.name or transition.node.transition_type
                self._add_fault(clip, f"has a transition ({name}) other than a dissolve with a gap")
            else:
                yield ClipTransform(curves={"opacity": self._ramp(transition.frames, fades_in)})

    def _ramp(self, frames: range, fades_in: bool) -> dict[int, float]:
        opacity = {}
        for index, frame in enumerate(range(frames.start - 1, frames.stop + 1)):
            share = min(max((index - 0.5) / len(frames), 0), 1)
            opacity[frame + self._shift] = share if fades_in else 1 - share
        return opacity

    def _frames_of(self, clip: TimelineClip) -> range:
        """Return the timeline frames to read from a layer, as far as its footage lasts."""
        # A layer that reaches an end of the plate, and does not fade there, runs into that handle.
        plate, wanted = self._plate.span, clip.full_span
        if not clip.head and clip.span.start <= plate.start:
            wanted = range(self._span.start, wanted.stop)
        if not clip.tail and clip.span.stop >= plate.stop:
            wanted = range(wanted.start, self._span.stop)
        return self._extended_layer(clip, overlap(wanted, self._span))

    def _extended_layer(self, clip: TimelineClip, wanted: range) -> range:
        # If the clip itself is outside the shot, use the frames where its fade overlaps the shot.
        visible = overlap(clip.span, self._span) or overlap(clip.full_span, self._span)
        return self._extended(Media(clip, self._path_map), visible, wanted)

    def _extended(self, media: Media, frames: range, wanted: range) -> range:
        """Extend `frames` towards `wanted` as far as the footage lasts, and note any shortfall."""
        start, stop = frames.start, frames.stop
        while start > wanted.start and media.has(start - 1):
            start -= 1
        while stop < wanted.stop and media.has(stop):
            stop += 1
        if start > wanted.start or stop < wanted.stop:
            note = (
                f"'{media.clip.node.name}' has footage for frames "
                f"{self._shot_frames(range(start, stop))} only, of the {self._shot_frames(wanted)} "
                "that handles and transitions ask for."
            )
            if note not in self._notes:
                self._notes.append(note)
        return range(start, stop)

    def _shot_clip(self, clip: TimelineClip, frames: range) -> Clip:
        media = Media(clip, self._path_map)
        for name in effects.unsupported_effects(clip):
            self._add_fault(clip, f"has an effect ({name})")
        shown, is_still = self._shot_frames(frames), isinstance(media.footage, Still)
        source = range(len(frames)) if is_still else media.source_frames(frames)
        is_consecutive = list(source) == list(range(source[0], source[0] + len(frames)))
        return Clip(
            footage=media.footage,
            frames=shown,
            source_start=source[0],
            retime=() if is_consecutive else tuple(source),
            read_options=ReadOptions.model_validate(mvoc_metadata(clip.node).get("reading", {})),
        )

    def _shot_frames(self, frames: range) -> FrameRange:
        return FrameRange.starting(frames.start + self._shift, len(frames))

    def _add_fault(self, clip: TimelineClip, fault: str) -> None:
        self._faults.append(f"'{clip.node.name}' {fault}. Remove it, or bake it to footage.")
