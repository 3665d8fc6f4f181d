"""What the timeline hosts share: which clip is which layer, and where a result belongs."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import cast

from . import installation
from .host import Baker, ComposeError, Footage, Layer, Result, Role, Size

_ROLE_IN_NAME = re.compile(r"\s*mvoc[ _-]+(element|matte|holdout|key|result)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Clip:
    """A video clip that is switched on."""

    name: str
    # Higher lies on top.
    track: int
    track_name: str
    frames: range
    selected: bool
    baker: Baker
    # None if it is retimed, faded, masked, nested or anything else that its files do not show.
    # A grade does not count: layers go ungraded, and the result takes the plate's.
    footage: Footage | None = None
    is_still: bool = False
    # Its footage's pixels.
    size: Size | None = None
    # The part of the frame that it fills, about the centre. None if it is moved, turned or cropped.
    shown: Size | None = None
    # Why it cannot be a layer, and the way out.
    fault: str | None = None

    @property
    def named_role(self) -> str | None:
        named = _ROLE_IN_NAME.match(self.name) or _ROLE_IN_NAME.match(self.track_name)
        return named[1].lower() if named else None


@dataclass(frozen=True)
class Stack:
    plate: Clip
    layers: list[Layer]
    size: Size


def choose_layers(clips: list[Clip], playhead: int, frame_size: Size) -> Stack:
    """The selected clips; or, short of two, those on named tracks over the plate."""
    inputs = sorted(
        (_as_read(clip) for clip in clips if clip.named_role != "result"), key=_stacking
    )
    chosen = [clip for clip in inputs if clip.selected]
    if len(chosen) < 2:
        chosen = _on_named_tracks(inputs, chosen[0].frames[0] if chosen else playhead)
    plate, *above = chosen
    _check_stack(chosen, inputs)
    # Bakes show the whole frame, so beside a bake only what fills the frame can go by path.
    alike = plate.shown and all(clip.footage and clip.shown == plate.shown for clip in above)
    shown = plate.shown if alike and plate.footage else frame_size
    roles: dict[Clip, Role] = {plate: "plate", **_roles(above)}
    layers = [
        _layer(clip, roles[clip], plate.frames, by_path=clip.shown == shown)
        for clip in [plate, *_mattes_in_place(above, roles)]
    ]
    return Stack(plate, layers, plate.size if layers[0].footage and plate.size else frame_size)


def result_name(shot: str, result: Result) -> str:
    """For its track or clip. `is_result` finds the earlier ones by it."""
    return f"mvoc result {result.version} {shot}"


def is_result(name: str) -> bool:
    named = _ROLE_IN_NAME.match(name)
    return bool(named and named[1].lower() == "result")


def is_version_of(result: range, plate: range) -> bool:
    """The plate may have been trimmed since. A neighbour's result only laps over its end."""
    shared = min(result.stop, plate.stop) - max(result.start, plate.start)
    return 2 * shared > len(result)


def check_frames(what: str, found: range, result: Result) -> None:
    """For the plate before a result is placed on it, and for the result as it is read back."""
    if found != result.frames:
        wanted = result.frames
        raise ComposeError(
            f"{what} lies on frames {found.start}-{found.stop - 1}, not {wanted[0]}-{wanted[-1]}, "
            f"so nothing was added. The result is in {result.folder}."
        )


def _check_stack(chosen: list[Clip], every: list[Clip]) -> None:
    plate, *above = chosen
    if twin := next((clip for clip in above if clip.track == plate.track), None):
        raise ComposeError(f"{plate.name} and {twin.name} are two plates. Select one at a time.")
    if plate.named_role:
        raise ComposeError(f"{plate.name} is no plate. Select the background clip as well.")
    for clip in every:
        between = plate.track < clip.track < above[-1].track and _overlaps(
            clip.frames, plate.frames
        )
        if clip in chosen and clip.fault:
            raise ComposeError(f"{clip.name} {clip.fault}")
        if between and clip not in chosen:
            raise ComposeError(
                f"{clip.name} lies among the layers, where the comp would hide it. "
                "Make it an element, move it above them, or switch it off."
            )


def _as_read(clip: Clip) -> Clip:
    readable = clip.footage and installation.is_readable(clip.footage.path)
    return clip if readable else replace(clip, footage=None)


def _stacking(clip: Clip) -> tuple[int, int]:
    return clip.track, clip.frames.start


def _overlaps(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _on_named_tracks(clips: list[Clip], frame: int) -> list[Clip]:
    named = [clip for clip in clips if clip.named_role]
    lowest = min((clip.track for clip in named), default=0)
    below = [clip for clip in clips if clip.track < lowest and frame in clip.frames]
    above = [clip for clip in named if below and _overlaps(clip.frames, below[-1].frames)]
    if not above:
        raise ComposeError(
            "select a plate, the elements above it, and a key on top. Or name their tracks "
            "'mvoc element' and 'mvoc key', and put the playhead on the plate."
        )
    return [below[-1], *above]


def _roles(above: list[Clip]) -> dict[Clip, Role]:
    """With no key named, the stills on the top track are the keys, if an element lies below."""
    roles = {clip: cast(Role, clip.named_role or "element") for clip in above}
    top = [clip for clip in above if clip.track == above[-1].track]
    has_element = any(roles[clip] == "element" for clip in above if clip not in top)
    if has_element and "key" not in roles.values():
        roles.update({clip: "key" for clip in top if clip.is_still and not clip.named_role})
    return roles


def _mattes_in_place(above: list[Clip], roles: dict[Clip, Role]) -> list[Clip]:
    """Each matte follows the elements that it lies on, of the nearest track below that has any."""
    ordered = [clip for clip in above if roles[clip] != "matte"]
    for matte in (clip for clip in above if roles[clip] == "matte"):
        below = [
            clip
            for clip in above
            if roles[clip] == "element"
            and clip.track < matte.track
            and _overlaps(clip.frames, matte.frames)
        ]
        if not below:
            raise ComposeError(f"matte {matte.name} needs an element below it.")
        for owner in (clip for clip in below if clip.track == below[-1].track):
            ordered.insert(ordered.index(owner) + 1, matte)
    return ordered


def _layer(clip: Clip, role: Role, plate: range, by_path: bool) -> Layer:
    footage = clip.footage if by_path else None
    if role != "key":
        return Layer(role, clip.name, clip.frames, footage, clip.baker)
    if clip.frames.start not in plate:
        raise ComposeError(f"key {clip.name} starts outside the plate. Move it to its frame.")
    return Layer(role, clip.name, clip.frames[:1], footage, clip.baker)
