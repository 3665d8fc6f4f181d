"""Flattens a timeline into lanes of clips, with trims, gaps, nesting and switches worked out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import opentimelineio as otio

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_FRAME_NUMBER
from mvoc.bridge.timeline.clock import Clock, seconds
from mvoc.bridge.timeline.document import our_metadata

LAYER_ROLES = ("element", "matte", "holdout", "key")
# What lies on the upper tracks of a nested timeline that has no role.
NESTED_ABOVE = "nested above"

_ROLE_IN_NAME = re.compile(r"\s*mvoc[ _-]+(element|matte|holdout|key|result)", re.IGNORECASE)


class TransitionSpan(NamedTuple):
    """A transition at one end of a clip."""

    node: Any
    frames: range
    # Whether a clip lies on its other side, and not a gap.
    is_shared: bool


class NestingLevel(NamedTuple):
    """A clip or something that encloses it, and the time since that started."""

    node: Any
    clock: Clock


@dataclass(frozen=True)
class TimelineClip:
    """A clip that is switched on, on the timeline's frames."""

    # From the clip itself outwards.
    levels: tuple[NestingLevel, ...]
    span: range
    head: TransitionSpan | None = None
    tail: TransitionSpan | None = None

    @property
    def node(self) -> Any:
        return self.levels[0].node

    @property
    def reach(self) -> range:
        """Its span, and what its transitions add."""
        first = min(self.span.start, self.head.frames.start) if self.head else self.span.start
        stop = max(self.span.stop, self.tail.frames.stop) if self.tail else self.span.stop
        return range(first, stop)


@dataclass
class FlatTrack:
    name: str
    role: str | None
    pieces: list[TimelineClip] = field(default_factory=list)
    # Which of the timeline's own tracks it is, or is nested in.
    track: int = 0


def flatten(timeline: Any, rate: Fraction, roles: dict[str, str]) -> list[FlatTrack]:
    """Lowest first, without our results. `roles` are by a track's name, or by `V1`, `V2`…"""
    tracks = [(index, each) for index, each in enumerate(timeline.tracks) if _is_picture(each)]
    flattener = _Flattener(_given_roles([track for _, track in tracks], timeline, roles))
    top = TimelineClip(
        (NestingLevel(timeline.tracks, Clock.of_timeline(rate)),), range(MAX_FRAME_NUMBER)
    )
    return [
        replace(lane, track=index)
        for index, track in tracks
        for lane in flattener.lanes(_inside(top, track, top.levels[0].clock), None)
        if lane.role != "result"
    ]


def _is_picture(item: Any) -> bool:
    return isinstance(item, otio.core.Item) and getattr(item, "kind", "").lower() != "audio"


def _given_roles(tracks: list[Any], timeline: Any, roles: dict[str, str]) -> dict[Any, str]:
    numbered = {f"v{number}": track for number, track in enumerate(tracks, 1)}
    every = timeline.find_children(descended_from_type=otio.schema.Track)
    given: dict[Any, str] = {}
    for name, role in roles.items():
        named = [track for track in every if track.name.casefold() == name.casefold()]
        if not named and name.lower() not in numbered:
            known = ", ".join(f"{key.upper()} ({track.name})" for key, track in numbered.items())
            raise InputError(f"there is no track '{name}'. Choose one of {known}.")
        given |= dict.fromkeys(named or [numbered[name.lower()]], role)
    return given


def _inside(outer: TimelineClip, node: Any, clock: Clock) -> TimelineClip:
    """A child of `outer`, with the transitions of the ends that they share."""
    span = clock.frames_during(_length(node), outer.span)
    head = outer.head if span.start == outer.span.start else None
    tail = outer.tail if span.stop == outer.span.stop else None
    return TimelineClip((NestingLevel(node, clock), *outer.levels), span, head, tail)


def _length(node: Any) -> Fraction:
    """An EDL's track counts back from its record time, and keeps its length."""
    start = seconds(node.source_range.start_time) if node.source_range else 0
    lead = -start if isinstance(node, otio.schema.Track) and start < 0 else 0
    return seconds(node.duration()) + lead


class _Flattener:
    def __init__(self, given: dict[Any, str]) -> None:
        self._given = given

    def lanes(self, piece: TimelineClip, role: str | None) -> list[FlatTrack]:
        node = piece.node
        if not piece.span or not node.enabled or isinstance(node, otio.schema.Gap):
            return []
        role = self._role(node) or role
        if not isinstance(node, otio.core.Composition):
            return [FlatTrack(node.name, role, [piece])]
        start = seconds(node.source_range.start_time) if node.source_range else Fraction(0)
        clock = piece.levels[0].clock.retimed(node).plus(start)
        if isinstance(node, otio.schema.Track):
            return self._in_a_row(piece, clock, role)
        children = (_inside(piece, child, clock) for child in node if _is_picture(child))
        lanes = [lane for child in children for lane in self.lanes(child, role) if lane.pieces]
        return lanes[:1] + [replace(lane, role=lane.role or NESTED_ABOVE) for lane in lanes[1:]]

    def _in_a_row(self, track: TimelineClip, clock: Clock, role: str | None) -> list[FlatTrack]:
        own, above = FlatTrack(track.node.name, role), []
        for child in _children(track, clock):
            lanes = self.lanes(child, role)
            if lanes and lanes[0].role == role:
                own.pieces += lanes.pop(0).pieces
            above += lanes
        return [own, *above]

    def _role(self, node: Any) -> str | None:
        if not isinstance(node, otio.schema.Track):
            return None
        named = _ROLE_IN_NAME.match(node.name)
        role = self._given.get(node) or our_metadata(node).get("role")
        role = role or (named and named[1].lower())
        if role and role not in (*LAYER_ROLES, "plate", "result"):
            raise InputError(
                f"track '{node.name}' has the role {role}, which mvoc cannot render. "
                f"The roles are plate, {', '.join(LAYER_ROLES)}."
            )
        return str(role) if role else None


def _children(track: TimelineClip, clock: Clock) -> Iterator[TimelineClip]:
    nodes = [None, None, *track.node, None, None]
    for index, node in enumerate(nodes):
        if isinstance(node, otio.core.Item):
            piece = _inside(track, node, clock)
            clock = clock.plus(-_length(node))
            yield replace(
                piece,
                head=_join(nodes[index - 1], nodes[index - 2], piece.levels[0].clock) or piece.head,
                tail=_join(nodes[index + 1], nodes[index + 2], clock) or piece.tail,
            )


def _join(node: Any, beyond: Any, since_cut: Clock) -> TransitionSpan | None:
    if not isinstance(node, otio.schema.Transition) or not since_cut.step:
        return None
    before, after = seconds(node.in_offset), seconds(node.out_offset)
    anywhere = range(-MAX_FRAME_NUMBER, MAX_FRAME_NUMBER)
    frames = since_cut.plus(before).frames_during(before + after, anywhere)
    is_clip = isinstance(beyond, otio.core.Item) and not isinstance(beyond, otio.schema.Gap)
    return TransitionSpan(node, frames, is_clip and beyond.enabled) if frames else None
