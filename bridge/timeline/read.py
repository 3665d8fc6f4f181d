"""Finds the shots in a timeline, ours or an editor's."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import opentimelineio as otio

from mvoc.bridge.base.errors import InputError, validating
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import StrPath
from mvoc.bridge.base.timecode import exact_rate
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.position import TimelinePosition
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline import bundle
from mvoc.bridge.timeline.clock import FrameSet
from mvoc.bridge.timeline.cut import Cut, CutReader
from mvoc.bridge.timeline.document import FORMAT, home_folder, load_timeline, our_metadata, to_text
from mvoc.bridge.timeline.flatten import LAYER_ROLES, FlatTrack, TimelineClip, flatten
from mvoc.bridge.timeline.options import TimelineOptions, apply_read_options
from mvoc.bridge.timeline.write import shot_timeline

_MOST_LISTED = 40


@dataclass(frozen=True)
class Timeline:
    """A timeline, with one cut for each clip on its plate's track."""

    # None for a timeline that was made from a shot, and not read from a file.
    path: Path | None
    otio: Any
    cuts: list[Cut]
    notes: list[str]

    @classmethod
    def of(cls, shot: Shot) -> "Timeline":
        """Make a timeline that holds only this shot."""
        cut = Cut(shot, TimelinePosition(start=0, cut=shot.frames))
        return cls(None, shot_timeline(shot), [cut], [])

    @cached_property
    def text(self) -> str:
        return to_text(self.otio)

    def is_file(self, path: Path) -> bool:
        """Return whether `path` is the file that this timeline was read from."""
        return self.path is not None and path.is_file() and path.samefile(self.path)

    def cut(self, name: str | None = None) -> Cut:
        named = [cut for cut in self.cuts if name in (None, cut.shot.name)]
        if len(named) == 1:
            return named[0]
        # Those with elements are the likelier ones, should the list be cut short.
        cuts = sorted(self.cuts, key=lambda cut: not cut.shot.elements)
        lines = [f"\n  {_summary(cut)}" for cut in cuts[:_MOST_LISTED]]
        more = "\n  and more; `mvoc inspect` lists them all" if len(cuts) > _MOST_LISTED else ""
        trouble = f"holds {len(cuts)} shots" if name is None else f"has no shot '{name}'"
        raise InputError(
            f"{self.path or 'the timeline'}: {trouble}.",
            f"Render them all with --all, or give --shot and one of:{''.join(lines)}{more}",
        )


def read_timeline(
    path: StrPath, options: TimelineOptions | None = None, unpack: bool = True
) -> Timeline:
    """Read a timeline of any supported format, and find its shots.

    The footage need not be on disk. With `unpack`, the footage in an .otioz bundle is extracted.
    """
    path, options = Path(path), options or TimelineOptions()
    timeline = load_timeline(path, options.fps)
    if unpack and path.suffix.lower() == ".otioz":
        bundle.unpack(path)
    return parse_timeline(timeline, path, options)


def parse_timeline(timeline: Any, path: Path, options: TimelineOptions) -> Timeline:
    try:
        with validating("a value is wrong"):
            edit = _read_edit(timeline, path, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (
        otio.exceptions.OTIOError,
        ValueError,
        ArithmeticError,
        LookupError,
        TypeError,
    ) as error:
        raise InputError(f"{path}: is damaged ({error}). Export it again.") from None
    shots = apply_read_options([cut.shot for cut in edit.cuts], options)
    return replace(edit, cuts=[replace(c, shot=s) for c, s in zip(edit.cuts, shots, strict=True)])


def _summary(cut: Cut) -> str:
    return (
        f"{cut.shot.name}: {cut.position.cut}, {', '.join(cut.shot.element_names) or 'no element'}"
    )


def _read_edit(timeline: Any, path: Path, options: TimelineOptions) -> Timeline:
    stored, rate = _stored_settings(timeline, home_folder(path)), _rate(timeline)
    lanes = flatten(timeline, rate, options.roles)
    plates = _plates(lanes)
    covered = FrameSet(plate.span for _, plate in plates)
    notes = []
    for role, piece in ((lane.role, piece) for lane in lanes for piece in lane.pieces):
        if role == "key" and not covered.meets(piece.span[:1]):
            raise InputError(
                f"key '{piece.node.name}' starts outside the plate. Move it to its frame."
            )
        if role == "element" and not covered.meets(piece.span):
            notes.append(f"element '{piece.node.name}' lies over no plate, and is in no shot.")
    cuts: dict[str, Cut] = {}
    for own, plate in plates:
        # Before any work on each of its frames.
        FrameRange.starting(0, len(plate.reach))
        name, others = (
            _distinct(plate.node.name or "shot", cuts),
            [x for x in lanes if x is not own],
        )
        cuts[name] = CutReader(plate, rate, options).read(name, others, own, stored)
    return Timeline(path, timeline, list(cuts.values()), notes)


def _distinct(name: str, taken: dict[str, Cut]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def _rate(timeline: Any) -> Fraction:
    if timeline.global_start_time is not None:
        return exact_rate(timeline.global_start_time.rate)
    items = timeline.find_children(descended_from_type=otio.core.Item)
    first = next((item for item in items if not isinstance(item, otio.core.Composition)), None)
    return exact_rate(first.duration().rate) if first else Fraction(24)


def _stored_settings(timeline: Any, folder: Path) -> SettingOverrides:
    ours = our_metadata(timeline)
    if ours.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"is in shot format {ours['format']}; this mvoc reads {FORMAT}. Upgrade mvoc."
        )
    stored = ours.get("settings", {})
    if not isinstance(stored, dict):
        raise InputError("its mvoc settings are not a table of names and values.")
    settings.resolve(stored)
    return with_absolute_paths(stored, folder)


def _plates(lanes: list[FlatTrack]) -> list[tuple[FlatTrack, TimelineClip]]:
    """The clips on tracks marked as the plate; else on the nearest below our layers, or the lowest.

    An element that lies over none of those has the clips nearest below it as plates.
    """
    lowest_layer = next((i for i, lane in enumerate(lanes) if lane.role in LAYER_ROLES), 0)
    unnamed = [lane for lane in lanes if lane.role is None and lane.pieces]
    below = [lane for lane in reversed(lanes[:lowest_layer]) if lane.role is None and lane.pieces]
    marked = [lane for lane in lanes if lane.role == "plate"]
    plates = [(lane, p) for lane in marked or below[:1] or unnamed[:1] for p in lane.pieces]
    if not plates:
        raise InputError(
            "has no plate that is switched on. Put the background on a video track below the "
            "elements."
        )
    elements = [piece.span for lane in lanes if lane.role == "element" for piece in lane.pieces]
    for lane in [] if marked else below[1:]:
        covered = FrameSet(plate.span for _, plate in plates)
        bare = FrameSet(span for span in elements if not covered.meets(span))
        plates += [(lane, piece) for piece in lane.pieces if bare.meets(piece.span)]
    return sorted(plates, key=lambda pair: pair[1].span.start)
