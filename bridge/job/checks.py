"""The checks that need only settings and file headers. They run before anything is rendered."""

import os
from collections.abc import Callable
from pathlib import Path

from mvoc.bridge.base.errors import LayerId, Problems
from mvoc.bridge.base.frames import FrameRange, describe_frames
from mvoc.bridge.base.validation import flag
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.output_format import choose_output_format
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.probe import probe_shot
from mvoc.bridge.models.locate import MODEL_NAMES, Model, with_absolute_paths
from mvoc.bridge.shot.look import Lookbook, check_value, load_lookbook, split_target
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.notes import Note
from mvoc.bridge.shot.settings import SettingOverrides, Settings, override, resolve
from mvoc.bridge.shot.shot import PLATE, Clip, Element, Shot

# A `Locate` finds a model by name, on the machine that will run it.
Locate = Callable[[str], Model | None]


def with_studio_config(overrides: SettingOverrides) -> SettingOverrides:
    """Default the colour config to this process's $OCIO, since the engine's $OCIO may differ."""
    return with_absolute_paths({"ocio": os.environ.get("OCIO") or None} | overrides, Path())


def check_request(
    shot: Shot, overrides: SettingOverrides, frames: FrameRange, locate: Locate, problems: Problems
) -> tuple[Settings, Model | None]:
    """Check that the shot has what its method needs. Return the render's settings and model."""
    overrides = with_studio_config(override(shot.settings, overrides))
    settings, model = resolve(overrides), None
    if settings.model:
        with problems.collect():
            model = locate(settings.model)
            settings = resolve(overrides, model.profile.settings if model else None)
    if not shot.frames.covers(frames):
        problems.add(f"--frames {frames}: the shot has {describe_frames(shot.frames.numbers)}.")
    if not shot.elements:
        problems.add("the shot has no element. Name its track 'mvoc element', or give --role.")
    method = METHODS[settings.method]
    has_key = (
        shot.keys or shot.dialled_keys or settings.look or settings.auto_key or settings.change
    )
    if method.needs_key and not has_key:
        problems.add(
            f"{settings.method} needs a key: one frame that looks right.",
            "`mvoc key` exports a frame to paint on, adds a painted one, or proposes one. Or "
            "render with --look and an earlier render's folder, or with --auto-key.",
            "no_key",
        )
    if method.needs_model and not settings.model:
        problems.add(f"{settings.method} needs --model: {', '.join(MODEL_NAMES)} or a folder.")
    return settings, model


def check_shot(
    shot: Shot, settings: Settings, colours: Colours, problems: Problems
) -> tuple[dict[str, Header], Lookbook | None]:
    """Check the footage and the settings against each other. Return the headers and any look."""
    look = None
    if settings.look:
        shot = shot.keyless
        with problems.collect():
            look = load_lookbook(Path(settings.look)).for_elements(shot.element_names)
    headers = check_footage(shot, colours, problems)
    check_layer_names(shot, settings, problems)
    with problems.collect():
        colours.check_view(settings.view)
    if plate := headers.get(shot.plate.source):
        with problems.collect():
            choose_output_format(settings.format, shot.plate, plate, colours)
        if look and look.working_space != (space := colours.working_space(plate.space)):
            cause = f"its look was made in {look.working_space}, and this plate works in {space}"
            problems.add(f"{settings.look}: {cause}.", "Give this shot a key of its own.")
    return headers, look


def check_footage(shot: Shot, colours: Colours, problems: Problems) -> dict[str, Header]:
    """Check that the layers are complete and compatible. Return their headers, by clip source."""
    headers = probe_shot(shot, colours, problems)
    for element in shot.elements:
        with problems.collect(LayerId("matte" if element.matte else "element", element.name)):
            _check_matte(element, headers, problems)
    plate = headers.get(shot.plate.source)
    working = plate and colours.working_space(plate.space)
    for layer in shot.layers():
        with problems.collect(layer.id):
            if layer.clip.read_options.align and not layer.is_coverage:
                problems.add(f"{layer.title}: --align is only for mattes and holdouts.")
            if layer.role in ("holdout", "depth", "key"):
                _check_shape(layer.clip, shot.plate, headers, problems)
            if layer.role == "depth":
                _check_depth_length(layer.clip, shot.frames, problems)
            if working and layer.is_picture and layer.clip.source in headers:
                # This raises if the config cannot convert the layer to the working space.
                colours.fingerprint([headers[layer.clip.source].space], working)
    return headers


def check_layer_names(shot: Shot, settings: Settings, problems: Problems) -> None:
    """Check that the settings and the dialled keys name only layers and values that exist."""
    allowed = {"strength": [PLATE, *shot.element_names], "fusion_offset": shot.element_names}
    for setting, names in allowed.items():
        for unknown in sorted(set(getattr(settings, setting)) - set(names)):
            problems.add(f"{flag(setting)} {unknown}: choose one of {', '.join(names)}.")
    if outside := [frame for frame in shot.dialled_keys if frame not in shot.frames]:
        problems.add(f"the dialled key on frame {outside[0]} lies outside the shot. Remove it.")
    dialled = (pair for values in shot.dialled_keys.values() for pair in values.items())
    for entry in (*settings.adjust.items(), *dialled):
        with problems.collect():
            _check_note(Note.of(*entry), shot, problems)
    for name in {x for holdout in shot.holdouts for x in holdout.hides} - {*shot.element_names}:
        problems.add(f"--hides {name}: choose one of {', '.join(shot.element_names)}.")


def _check_note(note: Note, shot: Shot, problems: Problems) -> None:
    if (owner := split_target(note.target)[0]) and owner not in shot.element_names:
        problems.add(f"--adjust {note.target}: choose one of {', '.join(shot.element_names)}.")
    if note.frames and not note.frames.overlap(shot.frames):
        has = describe_frames(shot.frames.numbers)
        problems.add(f"--adjust {note.target}: is for {note.frames}, and the shot has {has}.")
    if not isinstance(note.amount, str):
        check_value(note.target, note.amount)


def _check_matte(element: Element, headers: dict[str, Header], problems: Problems) -> None:
    clip, matte = element.clip, element.matte
    if matte is None:
        header = headers.get(clip.source)
        if header and header.alpha == "none":
            problems.add(
                f"{clip.footage.path}: has no alpha.",
                "Give this element a --matte, or a clip on a track named 'mvoc matte'. If it is a "
                "key, name its track 'mvoc key'.",
                "no_alpha",
            )
        return
    if bare := [frame for frame in clip.frames.numbers if frame not in matte.frames]:
        cause = f"{matte.footage.path}: the matte is shorter than element {element.name}"
        remedy = "Extend the matte or trim the shot."
        problems.add(f"{cause}, and leaves {describe_frames(bare)} bare.", remedy)
    _check_shape(matte, clip, headers, problems)


def _check_depth_length(depth: Clip, frames: FrameRange, problems: Problems) -> None:
    if bare := [frame for frame in frames.numbers if frame not in depth.frames]:
        cause = f"{depth.footage.path}: the depth pass is shorter than the shot"
        remedy = "Extend it, trim the shot, or give one frame of it as a still."
        problems.add(f"{cause}, and leaves {describe_frames(bare)} bare.", remedy)


def _check_shape(clip: Clip, partner: Clip, headers: dict[str, Header], problems: Problems) -> None:
    actual, wanted = (headers.get(each.source) for each in (clip, partner))
    if actual and wanted and not (clip.read_options.align or actual.has_shape_of(wanted)):
        size = f"{clip.footage.path}: is {actual.width}x{actual.height}"
        other = f"{partner.footage.path.name} ({wanted.width}x{wanted.height})"
        problems.add(f"{size}, which is not the shape of {other}.", "Export it uncropped.")
