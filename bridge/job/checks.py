"""Every check that headers allow, run before any rendering and reported together."""

import os
from collections.abc import Callable
from pathlib import Path

from mvoc.bridge.base.cores import usable_cores
from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange, name_frames
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.colour.config import find_config_files
from mvoc.bridge.colour.spaces import LINEAR_REC709, Colours
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.output_format import choose_output_format
from mvoc.bridge.job.outputs import occupied
from mvoc.bridge.job.passes import comp_files, pass_files
from mvoc.bridge.job.patch import load_patch
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.probe import probe_shot, read_header
from mvoc.bridge.models.locate import MODEL_NAMES, Model, locate_model, with_absolute_paths
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.look import Look, load_lookbook, split_target
from mvoc.bridge.shot.position import TimelinePosition
from mvoc.bridge.shot.settings import SettingOverrides, Settings
from mvoc.bridge.shot.shot import PLATE, Clip, Element, Shot
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.document import to_text
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import Timeline, read_timeline

# Finds a model on the machine that will run it.
Locate = Callable[[str], Model]


def prepare_job(
    path: Path,
    out: Path,
    flags: SettingOverrides,
    frames: FrameRange | None = None,
    options: TimelineOptions | None = None,
    locate: Locate = locate_model,
) -> Job:
    """The job that renders the one shot in the timeline at `path`."""
    edit = read_timeline(path, options)
    return prepare_cut(edit, edit.cut(None), out, flags, frames, locate)


def prepare_cut(
    edit: Timeline,
    cut: Cut,
    out: Path,
    flags: SettingOverrides,
    frames: FrameRange | None = None,
    locate: Locate = locate_model,
) -> Job:
    if (returned := out / "shot.otio").is_file() and returned.samefile(edit.path):
        raise occupied(out, "the input timeline, which the result would replace")
    shot, problems = cut.shot, Problems(cut.faults)
    choices = with_studio_config(settings.override(shot.settings, flags))
    chosen, model = _choose(choices, locate, problems)
    _check_request(shot, chosen, frames or shot.frames, problems)
    job = resolve_shot(shot, chosen, out, problems)
    whole = {"model": model, "timeline": to_text(edit.timeline), "position": cut.position}
    return job.replace(**whole | {"frames": frames or shot.frames})


def resolve_shot(shot: Shot, chosen: Settings, out: Path, problems: Problems) -> Job:
    """With no model and no timeline, and so far enough for a viewer. It may still lack a key."""
    colours, look = Colours(chosen.ocio), None
    if chosen.look:
        shot = shot.keyless
        with problems.gathered():
            look = load_lookbook(Path(chosen.look)).for_elements(shot.element_names)
    headers = check_footage(shot, colours, problems)
    check_layer_names(shot, chosen, problems)
    if chosen.view:
        with problems.gathered():
            colours.view(colours.named(LINEAR_REC709), chosen.view)
    problems.refuse()
    plate = headers[shot.plate.source]
    working_space = colours.working_space(plate.space)
    if look and look.working_space != working_space:
        raise InputError(
            f"{chosen.look}: its look was made in {look.working_space}, and this plate works in "
            f"{working_space}. Give this shot a key of its own."
        )
    return Job(
        shot=shot,
        settings=chosen,
        model=None,
        headers=headers,
        working_space=working_space,
        output_format=choose_output_format(chosen.format, shot.plate, plate, colours),
        frames=shot.frames,
        out=absolute(out),
        timeline="",
        position=TimelinePosition(start=0, cut=shot.frames),
        look=look,
        colour_files=find_config_files(chosen.ocio),
        threads=usable_cores(),
    )


def as_patch(job: Job, earlier: Path) -> Job:
    """The job that renders its frames into a copy of the whole of an earlier version."""
    shot, earlier = job.shot, absolute(earlier)
    if job.out.exists() and earlier.exists() and job.out.samefile(earlier):
        raise occupied(job.out, "the version to patch")
    facts: dict[str, object] = {
        "frames": [[shot.frames.first, shot.frames.last]],
        "elements": shot.element_names,
        "colour": {"working": job.working_space, "comp": job.output_format.colour_space},
    }
    patch = load_patch(earlier, job.frames, facts)
    for files in (comp_files(job), *pass_files(job).values()):
        theirs = files.replace(folder=earlier / files.folder.relative_to(job.out))
        if gone := [frame for frame in shot.frames.numbers if not theirs.file(frame).is_file()]:
            raise InputError(
                f"{theirs.path}: {name_frames(gone)} missing. Patch a whole render, and give the "
                "--format and --split that it had."
            )
        if read_header(theirs, shot.frames.first, None).size != job.header(shot.plate).size:
            raise InputError(f"{theirs.path}: is not the plate's size. Render the whole shot.")
    return job.replace(patch=patch, frames=shot.frames)


def with_studio_config(chosen: SettingOverrides) -> SettingOverrides:
    """$OCIO is read here, not in the engine, which may run in another environment."""
    return with_absolute_paths({"ocio": os.environ.get("OCIO") or None} | chosen, Path())


def check_footage(shot: Shot, colours: Colours, problems: Problems) -> dict[str, Header]:
    """Whether the layers are whole and fit each other. Returns their headers, by source."""
    headers = probe_shot(shot, colours, problems)
    for element in shot.elements:
        _check_matte(element, headers, problems)
    for clip in (*shot.holdouts, *shot.keys):
        _check_shape(clip, shot.plate, headers, problems)
    if plate := headers.get(shot.plate.source):
        working = colours.working_space(plate.space)
        for layer in shot.layers():
            if layer.is_picture and layer.clip.source in headers:
                with problems.gathered():
                    colours.fingerprint([headers[layer.clip.source].space], working)
    return headers


def check_layer_names(shot: Shot, chosen: Settings, problems: Problems) -> None:
    allowed = {"strength": [PLATE, *shot.element_names], "fusion_offset": shot.element_names}
    for setting, names in allowed.items():
        for stranger in sorted(set(getattr(chosen, setting)) - set(names)):
            problems.add(f"{settings.flag(setting)} {stranger}: choose one of {', '.join(names)}.")
    if strays := [frame for frame in shot.look_keys if frame not in shot.frames]:
        problems.add(f"the dialled key on frame {strays[0]} lies outside the shot. Remove it.")
    dialled = (pair for values in shot.look_keys.values() for pair in values.items())
    for target, value in (*chosen.adjust.items(), *dialled):
        with problems.gathered():
            if (owner := split_target(target)[0]) and owner not in shot.element_names:
                problems.add(f"--adjust {target}: choose one of {', '.join(shot.element_names)}.")
            Look().adjusted(owner, {target: value})


def _choose(
    choices: SettingOverrides, locate: Locate, problems: Problems
) -> tuple[Settings, Model | None]:
    chosen = settings.resolve(choices)
    if chosen.model:
        with problems.gathered():
            model = locate(chosen.model)
            return settings.resolve(choices, model.profile.settings), model
    return chosen, None


def _check_matte(element: Element, headers: dict[str, Header], problems: Problems) -> None:
    clip, matte = element.clip, element.matte
    if matte is None:
        header = headers.get(clip.source)
        if header and header.alpha == "none":
            problems.add(
                f"{clip.footage.path}: has no alpha. Give this element a --matte, or a clip on a "
                "track named 'mvoc matte'. If it is a key, name its track 'mvoc key'."
            )
        return
    if bare := [frame for frame in clip.frames.numbers if frame not in matte.frames]:
        problems.add(
            f"{matte.footage.path}: the matte is shorter than element {element.name}, and leaves "
            f"{name_frames(bare)} bare. Extend the matte or trim the shot."
        )
    _check_shape(matte, clip, headers, problems)


def _check_shape(clip: Clip, partner: Clip, headers: dict[str, Header], problems: Problems) -> None:
    own, wanted = (headers.get(each.source) for each in (clip, partner))
    if own and wanted and not own.has_shape_of(wanted):
        problems.add(
            f"{clip.footage.path}: is {own.width}x{own.height}, which is not the shape of "
            f"{partner.footage.path.name} ({wanted.width}x{wanted.height}). Export it uncropped."
        )


def _check_request(shot: Shot, chosen: Settings, frames: FrameRange, problems: Problems) -> None:
    if not shot.frames.covers(frames):
        problems.add(f"--frames {frames}: the shot has {name_frames(shot.frames.numbers)}.")
    if not shot.elements:
        problems.add("the shot has no element. Name its track 'mvoc element', or give --role.")
    has_look = shot.keys or shot.look_keys or chosen.look or chosen.auto_key or chosen.change
    if chosen.method in ("fit", "diffusion") and not has_look:
        problems.add(
            f"{chosen.method} needs a key: one frame that looks right. `mvoc key` exports a frame "
            "to paint on, adds a painted one, or proposes one. Or render with --look and an "
            "earlier render's folder, or with --auto-key."
        )
    if chosen.method == "diffusion" and not chosen.model:
        problems.add(f"diffusion needs --model: {', '.join(MODEL_NAMES)} or a folder.")
