"""Finds the shots in a timeline, ours or an editor's."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import opentimelineio as otio

from mvoc.bridge import models, settings
from mvoc.bridge.declare import Declarations, declare
from mvoc.bridge.errors import InputError, validating
from mvoc.bridge.frames import FrameRange
from mvoc.bridge.settings import Choices
from mvoc.bridge.timecode import exact_rate
from mvoc.bridge.timeline import bundle
from mvoc.bridge.timeline.cut import Cut, CutReader
from mvoc.bridge.timeline.document import FORMAT, home_folder, load_timeline, our_metadata
from mvoc.bridge.timeline.lanes import LAYER_ROLES, Lane, flatten

_MOST_LISTED = 40


@dataclass(frozen=True)
class Edit:
    """A timeline, with one cut for each clip on its plate's track."""

    path: Path
    timeline: Any
    cuts: list[Cut]

    def cut(self, name: str | None) -> Cut:
        named = [cut for cut in self.cuts if name in (None, cut.shot.name)]
        if len(named) == 1:
            return named[0]
        # Those with elements are the likelier ones, should the list be cut short.
        cuts = sorted(self.cuts, key=lambda cut: not cut.shot.elements)
        lines = [f"\n  {_summary(cut)}" for cut in cuts[:_MOST_LISTED]]
        more = "\n  and more; `mvoc inspect` lists them all" if len(cuts) > _MOST_LISTED else ""
        trouble = f"holds {len(cuts)} shots" if name is None else f"has no shot '{name}'"
        raise InputError(
            f"{self.path}: {trouble}. Give --all, or --shot and one of:{''.join(lines)}{more}"
        )


def open_edit(path: Path, declarations: Declarations | None = None, unpack: bool = True) -> Edit:
    """The footage need not be on disk. `unpack` puts a bundle's there."""
    declarations = declarations or Declarations()
    timeline = load_timeline(path, declarations.fps)
    if unpack and path.suffix.lower() == ".otioz":
        bundle.unpack(path)
    return read_edit(timeline, path, declarations)


def read_edit(timeline: Any, path: Path, declarations: Declarations) -> Edit:
    try:
        with validating("a value is wrong"):
            cuts = _read_cuts(timeline, home_folder(path), declarations)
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
    shots = declare([cut.shot for cut in cuts], declarations)
    return Edit(path, timeline, [replace(c, shot=s) for c, s in zip(cuts, shots, strict=True)])


def _summary(cut: Cut) -> str:
    return f"{cut.shot.name}: {cut.seat.cut}, {', '.join(cut.shot.element_names) or 'no element'}"


def _read_cuts(timeline: Any, folder: Path, declarations: Declarations) -> list[Cut]:
    stored, rate = _stored_settings(timeline, folder), _rate(timeline)
    lanes = flatten(timeline, rate, declarations.roles)
    plates = _plate_lane(lanes)
    for key in (piece for lane in lanes if lane.role == "key" for piece in lane.pieces):
        if not any(key.span.start in plate.span for plate in plates.pieces):
            raise InputError(
                f"key '{key.node.name}' starts outside the plate. Move it to its frame."
            )
    others = [lane for lane in lanes if lane is not plates]
    cuts: dict[str, Cut] = {}
    for plate in plates.pieces:
        # Before any work on each of its frames.
        FrameRange.starting(0, len(plate.reach))
        name = _distinct(plate.node.name or "shot", cuts)
        cuts[name] = CutReader(plate, rate, declarations).read(name, others, plates, stored)
    return list(cuts.values())


def _distinct(name: str, taken: dict[str, Cut]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def _rate(timeline: Any) -> Fraction:
    if timeline.global_start_time is not None:
        return exact_rate(timeline.global_start_time.rate)
    items = timeline.find_children(descended_from_type=otio.core.Item)
    first = next((item for item in items if not isinstance(item, otio.core.Composition)), None)
    return exact_rate(first.duration().rate) if first else Fraction(24)


def _stored_settings(timeline: Any, folder: Path) -> Choices:
    ours = our_metadata(timeline)
    if ours.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"is in shot format {ours['format']}; this mvoc reads {FORMAT}. Upgrade mvoc."
        )
    stored = ours.get("settings", {})
    if not isinstance(stored, dict):
        raise InputError("its mvoc settings are not a table of names and values.")
    settings.resolve(stored)
    return models.anchored(stored, folder)


def _plate_lane(lanes: list[Lane]) -> Lane:
    """The track marked as the plate; else the nearest below our layers; else the lowest."""
    lowest_layer = next((i for i, lane in enumerate(lanes) if lane.role in LAYER_ROLES), 0)
    marked = [lane for lane in lanes if lane.role == "plate"]
    others = [i for i, lane in enumerate(lanes) if lane.role is None and lane.pieces]
    if marked and marked[0].pieces:
        return marked[0]
    if marked or not others:
        raise InputError(
            "has no plate that is switched on. Put the background on a video track below the "
            "elements."
        )
    return lanes[max((i for i in others if i < lowest_layer), default=others[0])]
