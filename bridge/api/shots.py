"""Creates a shot's file, adds keys to it, and exports frames to make keys from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mvoc.bridge.api import arguments
from mvoc.bridge.api.arguments import Frames, TimelineLike, local_engine
from mvoc.bridge.api.pinning import with_pins
from mvoc.bridge.base.atomic import write_text
from mvoc.bridge.base.errors import InputError, Problems, explained
from mvoc.bridge.base.paths import StrPath, absolute, utf8_path
from mvoc.bridge.base.timecode import exact_rate
from mvoc.bridge.client.client import Client
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.add_key import frame_to_key, key_clip, write_key
from mvoc.bridge.job.checks import check_footage, check_layer_names, with_studio_config
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import (
    ElementSpec,
    FootageSpec,
    HoldoutSpec,
    KeySpec,
    ShotSpec,
    as_spec,
    as_specs,
)
from mvoc.bridge.protocol.messages import Notice
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot.notes import notes_in
from mvoc.bridge.shot.settings import override, resolve, validated
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import read_timeline
from mvoc.bridge.timeline.write import shot_as_otio
from mvoc.bridge.work.inpaint import (
    Inpainter,
    KeyCheck,
    export_id,
    has_result,
    prepare_key_check,
    prepare_picture,
)


@explained()
def new_shot(
    path: StrPath,
    plate: FootageSpec | StrPath,
    elements: Iterable[FootageSpec | StrPath],
    *,
    keys: Iterable[FootageSpec | StrPath] = (),
    holdouts: Iterable[FootageSpec | StrPath] = (),
    depth: FootageSpec | StrPath | None = None,
    frames: Frames | None = None,
    fps: float | None = None,
    force: bool = False,
    engine: Client | None = None,
    on_progress: Listener | None = None,
    **settings: Any,
) -> Shot:
    """Make a shot from footage, check it, and save it at `path`. Give elements back to front."""
    path = Path(path)
    if path.suffix.lower() != ".otio":
        raise InputError(f"{path}: a shot's name ends in .otio.")
    _refuse_existing(path, force)
    spec = ShotSpec(
        name=utf8_path(Path(path.name)).stem,
        plate=as_spec(plate, FootageSpec),
        elements=as_specs(elements, ElementSpec),
        keys=as_specs(keys, KeySpec),
        holdouts=as_specs(holdouts, HoldoutSpec),
        depth=None if depth is None else as_spec(depth, FootageSpec),
        frames=arguments.as_frames(frames),
        rate=None if fps is None else exact_rate(fps),
        settings=validated(override({}, arguments.as_overrides(settings))),
    )
    shot, problems = line_up(spec), Problems()
    resolved = resolve(with_studio_config(shot.settings))
    check_footage(shot, colours := Colours(resolved.ocio), problems)
    with problems.collect():
        colours.check_view(resolved.view)
    check_layer_names(shot, resolved, problems)
    problems.raise_if_any()
    pins = {name: each.pin for name, each in zip(shot.element_names, spec.elements, strict=True)}
    shot = with_pins(shot, pins, engine, on_progress)
    write_text(path, shot_as_otio(shot, absolute(path).parent))
    return shot


@explained()
def add_key(
    timeline: StrPath,
    image: FootageSpec | StrPath,
    *,
    frame: int | None = None,
    shot: str | None = None,
    force: bool = False,
    options: TimelineOptions | None = None,
    engine: Client | None = None,
) -> int | None:
    """Add a finished frame to an .otio file as a key, and return the frame that it is on.

    If it is the shot's exported result, with nothing painted on it, add nothing and return None.
    """
    key, parsed = as_spec(image, KeySpec), read_timeline(timeline, options)
    cut = parsed.cut(shot)
    frame = frame_to_key(cut, Path(key.path), key.frame if frame is None else frame)
    if frame in cut.shot.key_frames and not force:
        raise InputError(f"frame {frame} has a key already. Replace it with --force.")
    clip = key_clip(key, frame)
    if has_result(cut.shot):
        check = prepare_key_check(cut.shot, clip, export_id(cut.shot, frame))
        with local_engine(engine) as client:
            if not client.run(check).answer_as(KeyCheck).is_painted:
                return None
    write_key(Path(timeline), parsed, cut, clip, options or TimelineOptions())
    return frame


@explained()
def export_key(
    timeline: TimelineLike,
    image: StrPath,
    *,
    frame: int | None = None,
    shot: str | None = None,
    propose: bool | Inpainter = False,
    paste: bool = False,
    force: bool = False,
    options: TimelineOptions | None = None,
    engine: Client | None = None,
    on_progress: Listener | None = None,
) -> int:
    """Save one frame's result to paint on, its bare `paste` or a proposal. Return its number."""
    path, cut = Path(image), arguments.as_timeline(timeline, options).cut(shot)
    frame = frame_to_key(cut, path, frame)
    _refuse_existing(path, force)
    work = prepare_picture(cut, frame, path, propose, paste)
    notes = notes_in(resolve(cut.shot.settings).adjust)
    if on_progress and any(note.weight(frame, cut.shot.frames) for note in notes):
        on_progress(
            Notice(
                text="shares and ranges of --adjust are left out, as they apply on top of a key."
            )
        )
    with local_engine(engine) as client:
        client.run(work, on_progress)
    return frame


def _refuse_existing(path: Path, force: bool) -> None:
    if path.exists() and not force:
        remedy = "Choose another name, or replace it with --force."
        raise InputError(f"{path}: exists already.", remedy)
