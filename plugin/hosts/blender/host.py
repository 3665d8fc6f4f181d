"""The sequencer as a host: its selection, and where results go."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ... import installation, timeline
from ...host import ComposeError, Result, Selection
from . import properties, strips
from .baking import StripBaker, grade_modifiers

_STRIP_GRADE = ("color_saturation", "color_multiply")
_HIGHEST_CHANNEL = 128


def home() -> str:
    return str(Path(bpy.app.binary_path or sys.executable).parent)


class BlenderHost:
    def __init__(self, scene: Any, folder: Path | None = None) -> None:
        self._scene_name, self._folder = scene.name, folder
        self.home = home()

    def selection(self) -> Selection:
        scene = bpy.data.scenes[self._scene_name]
        if not self._folder and not bpy.data.filepath:
            raise ComposeError("save the .blend file first: results go beside it.")
        if scene.sequence_editor and len(scene.sequence_editor.meta_stack):
            raise ComposeError("leave the meta strip first: results go on the top level.")
        stack = timeline.choose_layers(_clips(scene), scene.frame_current, strips.frame_size(scene))
        for layer in stack.layers:
            _refuse_blend_mode(layer.baker, layer.role)
        settings = {each.name: getattr(scene.mvoc, each.name) for each in installation.controls()}
        return Selection(
            name=stack.plate.name,
            folder=self._folder or Path(bpy.data.filepath).parent / "mvoc",
            rate=strips.rate_of(scene),
            layers=stack.layers,
            settings=settings,
            colour_config=os.environ.get("OCIO") or _bundled_config(),
            size=stack.size,
        )

    def place(self, result: Result, selection: Selection) -> StripBaker:
        assert isinstance(selection.plate.baker, StripBaker)
        scene, plate = selection.plate.baker.find()
        timeline.check_frames(plate.name, strips.frames_of(plate), result)
        every = strips.strips_of(scene.sequence_editor)
        beside = [each for each in every if set(strips.frames_of(each)) & set(result.frames)]
        results = [each for each in beside if timeline.is_result(each.name)]
        earlier = [
            each
            for each in results
            if timeline.is_version_of(strips.frames_of(each), result.frames)
        ]
        layers = {layer.name for layer in selection.layers}
        top = max(each.channel for each in beside if each in results or each.name in layers)
        channel = _free_channel(scene, {each.channel for each in beside}, top)
        strip = _new_strip(every, timeline.result_name(plate.name, result), channel, result)
        try:
            timeline.check_frames(strip.name, strips.frames_of(strip), result)
            _match_plate(strip, plate, selection, scene)
        except BaseException:
            every.remove(strip)
            raise
        _take_over(strip, earlier, scene)
        bpy.ops.ed.undo_push(message=f"mvoc {result.version}")
        return StripBaker(scene.name, strip.name)


def _bundled_config() -> str:
    return str(Path(bpy.utils.system_resource("DATAFILES", path="colormanagement"), "config.ocio"))


def _clips(scene: Any) -> list[timeline.Clip]:
    """A strip with an effect on all of it is stood in for by the effect, as that is what shows."""
    editor = scene.sequence_editor
    pictures = [
        strip
        for strip in (strips.strips_of(editor) if editor else [])
        if strip.type != "SOUND" and not editor.channels[strip.channel].mute
    ]
    # Reading a strip steps through its frames, so the rest of the edit is left alone.
    anchors = [s for s in pictures if s.select or scene.frame_current in strips.frames_of(s)]
    near = {frame for strip in anchors for frame in strips.frames_of(strip)}
    shown = [s for s in pictures if near.intersection(strips.frames_of(s)) and _is_on(scene, s)]
    joins = [strip for strip in shown if _is_transition(strip)]
    covered = [each for strip in shown if strip not in joins for each in strips.inputs_of(strip)]
    faults = {
        each.name: f"has the transition {join.name}. Mute that, compose, and join the result."
        for join in joins
        for each in strips.inputs_of(join)
    }
    return [
        replace(_clip(scene, strip), fault=faults.get(strip.name))
        for strip in shown
        if strip not in covered + joins
    ]


def _is_on(scene: Any, strip: Any) -> bool:
    with properties.visiting(scene, strips.frames_of(strip)) as frames:
        return not all(strip.mute for _ in frames)


def _is_transition(strip: Any) -> bool:
    inputs = strips.inputs_of(strip)
    return len(inputs) > 1 and any(strips.frames_of(e) != strips.frames_of(strip) for e in inputs)


def _clip(scene: Any, strip: Any) -> timeline.Clip:
    clip = timeline.Clip(
        name=strip.name,
        track=strip.channel,
        track_name=scene.sequence_editor.channels[strip.channel].name,
        frames=strips.frames_of(strip),
        selected=_is_selected(strip),
        baker=StripBaker(scene.name, strip.name),
        is_still=strips.is_still(strip),
        size=strips.size_of(strip),
    )
    footage = strips.footage_of(strip, strips.rate_of(scene))
    if footage is None:
        return clip
    return replace(clip, footage=footage, shown=_steady_size(scene, strip))


def _is_selected(strip: Any) -> bool:
    return bool(strip.select or any(map(_is_selected, strips.inputs_of(strip))))


def _steady_size(scene: Any, strip: Any) -> tuple[int, int] | None:
    with properties.visiting(scene, strips.frames_of(strip)) as frames:
        sizes = {None if strips.is_see_through(strip) else strips.shown_size(strip) for _ in frames}
    return sizes.pop() if len(sizes) == 1 else None


def _refuse_blend_mode(baker: Any, role: str) -> None:
    strip = baker.find()[1]
    if role == "element" and not strips.covers(strip):
        raise ComposeError(
            f"{strip.name} has the blend mode {strip.blend_type}. Elements lie over the plate; "
            "set it to Alpha Over, or leave it out."
        )


def _free_channel(scene: Any, taken: set[int], top: int) -> int:
    for channel in range(top + 1, _HIGHEST_CHANNEL + 1):
        switches = scene.sequence_editor.channels[channel]
        if channel not in taken and not switches.mute and not switches.lock:
            return channel
    raise ComposeError("no channel is free above the elements. Clear one and compose again.")


def _new_strip(every: Any, name: str, channel: int, result: Result) -> Any:
    first, *later = result.numbers
    path = result.comp.file(first)
    strip = every.new_image(name, path, channel, result.frames[0], fit_method="ORIGINAL")
    for number in later:
        strip.elements.append(result.comp.name(number))
    strip.select = False
    # Results lie beside the .blend file, and should move with it.
    if bpy.data.filepath and Path(path).is_relative_to(Path(bpy.data.filepath).parent):
        strip.directory = bpy.path.relpath(strip.directory).rstrip("/\\") + "/"
    return strip


def _match_plate(strip: Any, plate: Any, selection: Selection, scene: Any) -> None:
    """The plate's colour space, framing and grade."""
    if selection.plate.footage:
        strip.colorspace_settings.name = plate.colorspace_settings.name
        strip.alpha_mode, scale = plate.alpha_mode, plate.transform.scale_x
    else:
        scale = scene.render.resolution_x / strip.elements[0].orig_width
    strip.transform.scale_x = strip.transform.scale_y = scale
    sources = grade_modifiers(plate)
    copies = [properties.copy_modifier(modifier, strip) for modifier in sources]
    pairs = [((plate, name), strip) for name in _STRIP_GRADE]
    for source, copy in zip(sources, copies):
        pairs += zip(properties.values(source), (owner for owner, _ in properties.values(copy)))
    _copy_values(pairs, scene, strips.frames_of(strip))


def _take_over(strip: Any, earlier: list[Any], scene: Any) -> None:
    """Earlier versions stay, switched off, and the one that showed hands its opacity on."""
    showing = sorted((each for each in earlier if not each.mute), key=lambda each: each.channel)
    if showing:
        _copy_values([((showing[-1], "blend_alpha"), strip)], scene, strips.frames_of(strip))
    for each in showing:
        each.mute = True


def _copy_values(pairs: list[tuple[tuple[Any, str], Any]], scene: Any, frames: range) -> None:
    """Each is a value, by its owner and name, and who takes it. One that moves is keyed."""
    with properties.visiting(scene, frames) as visited:
        samples = {frame: [properties.read(*value) for value, _ in pairs] for frame in visited}
    for index, ((_, name), taker) in enumerate(pairs):
        curve = {frame: row[index] for frame, row in samples.items()}
        moves = len(set(curve.values())) > 1
        for frame in [] if taker.is_property_readonly(name) else curve:
            setattr(taker, name, curve[frame])
            if moves:
                taker.keyframe_insert(name, frame=frame)
