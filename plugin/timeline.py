"""Logic that the timeline hosts share: which clip is which layer, and where a result belongs."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from . import installation
from .host import Baker, ComposeError, HostFootage, HostLayer, Role, Selection, Size, overlap

_ROLE_IN_NAME = re.compile(r"\s*mvoc[ _-]+(element|matte|holdout|depth|key|result)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class HostClip:
    """An enabled video clip in a host's timeline."""

    name: str
    # A higher track is drawn on top.
    track: int
    track_name: str
    frames: range
    selected: bool
    baker: Baker
    # The footage is None if the clip is retimed, faded, masked or otherwise unlike its files.
    # A grade does not count: mvoc works ungraded, and the plate's grade is copied to the result.
    footage: HostFootage | None = None
    is_still: bool = False
    # This is the footage's own size in pixels.
    size: Size | None = None
    # The clip is drawn centred at this size, which is None if it is moved, rotated or cropped.
    shown: Size | None = None
    # If the clip cannot be a layer, this text gives the reason and the remedy.
    refusal: str | None = None

    @property
    def named_role(self) -> str | None:
        return _role_in(self.name) or _role_in(self.track_name)


def select(
    clips: list[HostClip], playhead: int, frame_size: Size, rate: float, folder: Path
) -> Selection:
    """Return the shot that the selected clips make, without its settings or colour config.

    With fewer than two clips selected, use the tracks that are named for a role.
    """
    inputs = [_drop_unreadable_footage(clip) for clip in clips if clip.named_role != "result"]
    inputs.sort(key=lambda clip: (clip.track, clip.frames.start))
    chosen = [clip for clip in inputs if clip.selected]
    if len(chosen) < 2:
        chosen = _on_named_tracks(inputs, chosen[0].frames[0] if chosen else playhead)
    plate, *above = chosen
    _check_stack(chosen, inputs)
    # All layers must be drawn at one size. If they differ, or if any needs a bake, that size is the
    # timeline's, which every bake has. Each clip that is drawn at another size is then baked too.
    all_alike = all(clip.footage and clip.shown == plate.shown for clip in chosen)
    shown = plate.shown if plate.shown and all_alike else frame_size
    roles: dict[HostClip, Role] = {plate: "plate", **_roles(above)}
    layers = [
        _layer(clip, roles[clip], plate.frames, by_path=clip.shown == shown)
        for clip in [plate, *_order_mattes(above, roles)]
    ]
    size = plate.size if layers[0].footage and plate.size else frame_size
    return Selection(plate.name, folder, rate, layers, size=size)


def result_name(shot: str, version: str) -> str:
    """Return the name for a result's track or clip, which `is_result` recognises."""
    return f"mvoc result {version} {shot}"


def is_result(*names: str) -> bool:
    return "result" in map(_role_in, names)


def is_version_of(result: range, plate: range) -> bool:
    """Return whether over half of a result's frames lie on the plate, which allows for trims."""
    return 2 * len(overlap(result, plate)) > len(result)


def _role_in(name: str) -> str | None:
    match = _ROLE_IN_NAME.match(name)
    return match[1].lower() if match else None


def _check_stack(chosen: list[HostClip], all_clips: list[HostClip]) -> None:
    plate, *above = chosen
    if second := next((clip for clip in above if clip.track == plate.track), None):
        raise ComposeError(f"{plate.name} and {second.name} are two plates. Select one at a time.")
    if plate.named_role:
        raise ComposeError(f"{plate.name} cannot be the plate. Select the background too.")
    for clip in all_clips:
        between = plate.track < clip.track < above[-1].track and overlap(clip.frames, plate.frames)
        if clip in chosen and clip.refusal:
            raise ComposeError(f"{clip.name} {clip.refusal}")
        if between and clip not in chosen:
            raise ComposeError(
                f"{clip.name} lies among the layers, where the comp would hide it. "
                "Make it an element, move it above them, or switch it off."
            )


def _drop_unreadable_footage(clip: HostClip) -> HostClip:
    readable = clip.footage and installation.is_readable(clip.footage.path)
    return clip if readable else replace(clip, footage=None)


def _on_named_tracks(clips: list[HostClip], frame: int) -> list[HostClip]:
    """Return the plate, followed by the clips over it that are named for a role.

    The plate is the top clip at `frame` that is on a lower track than every named clip.
    """
    named = [clip for clip in clips if clip.named_role]
    lowest = min((clip.track for clip in named), default=0)
    below = [clip for clip in clips if clip.track < lowest and frame in clip.frames]
    above = [clip for clip in named if below and overlap(clip.frames, below[-1].frames)]
    if not above:
        raise ComposeError(
            "select a plate, the elements above it, and a key on top. Or name their tracks "
            "'mvoc element' and 'mvoc key', and put the playhead on the plate."
        )
    return [below[-1], *above]


def _roles(above: list[HostClip]) -> dict[HostClip, Role]:
    roles = {clip: cast(Role, clip.named_role or "element") for clip in above}
    top = [clip for clip in above if clip.track == above[-1].track]
    has_element = any(roles[clip] == "element" for clip in above if clip not in top)
    # If no clip is named as a key, take the unnamed stills on the top track as the keys.
    if has_element and "key" not in roles.values():
        roles.update({clip: "key" for clip in top if clip.is_still and not clip.named_role})
    return roles


def _order_mattes(above: list[HostClip], roles: dict[HostClip, Role]) -> list[HostClip]:
    """Order the clips so that each matte follows the elements nearest below it."""
    ordered = [clip for clip in above if roles[clip] != "matte"]
    elements = [clip for clip in above if roles[clip] == "element"]
    for matte in (clip for clip in above if roles[clip] == "matte"):
        below = [e for e in elements if e.track < matte.track and overlap(e.frames, matte.frames)]
        if not below:
            raise ComposeError(f"matte {matte.name} needs an element below it.")
        for owner in (clip for clip in below if clip.track == below[-1].track):
            ordered.insert(ordered.index(owner) + 1, matte)
    return ordered


def _layer(clip: HostClip, role: Role, plate: range, by_path: bool) -> HostLayer:
    if role == "key" and clip.frames.start not in plate:
        raise ComposeError(f"key {clip.name} starts outside the plate. Move it to its frame.")
    frames = clip.frames[:1] if role == "key" else clip.frames
    return HostLayer(role, clip.name, frames, clip.footage if by_path else None, clip.baker)
