"""Blender's sequencer as a host: reads the selected strips, and adds results as new strips."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from .... import timeline
from ....host import ComposeError, Result, Selection, overlap
from .. import properties, scenes
from . import strips
from .baking import StripBaker, grade_modifiers

_STRIP_GRADE = ("color_saturation", "color_multiply")
_HIGHEST_CHANNEL = 128
# These blend modes put a strip over the picture below it, as mvoc does with an element.
_OVER_BLENDS = ("ALPHA_OVER", "REPLACE", "CROSS")


class SequencerHost:
    program_folder = scenes.PROGRAM_FOLDER

    def __init__(self, scene: Any, folder: Path | None = None) -> None:
        self._scene_name, self._folder = scene.name, folder

    def selection(self) -> Selection:
        scene = bpy.data.scenes[self._scene_name]
        folder = self._folder or scenes.results_folder()
        if scene.sequence_editor and len(scene.sequence_editor.meta_stack):
            raise ComposeError("leave the meta strip first: results go on the top level.")
        size, rate = scenes.frame_size(scene), scenes.rate_of(scene)
        selection = timeline.select(_clips(scene), scene.frame_current, size, rate, folder)
        for layer in selection.layers:
            strip = strips.strips_of(scene.sequence_editor)[layer.name]
            if layer.role == "element" and strip.blend_type not in _OVER_BLENDS:
                raise ComposeError(
                    f"{strip.name} has the blend mode {strip.blend_type}. Elements lie over the "
                    "plate; set it to Alpha Over, or leave it out."
                )
        return replace(
            selection,
            settings=scenes.settings_of(scene),
            colour_config=scenes.colour_config(),
            # The artist may add the passes as strips too, and strips ignore data windows.
            full_frame=True,
            working_space=scenes.working_space(),
        )

    def place(self, result: Result, selection: Selection) -> StripBaker:
        assert isinstance(selection.plate.baker, StripBaker)
        scene, plate = selection.plate.baker.find()
        result.check_frames(plate.name, strips.frames_of(plate))
        top_level = strips.strips_of(scene.sequence_editor)
        overlapping = [each for each in top_level if overlap(strips.frames_of(each), result.frames)]
        results = [each for each in overlapping if timeline.is_result(each.name)]
        earlier = [s for s in results if timeline.is_version_of(strips.frames_of(s), result.frames)]
        layers = {layer.name for layer in selection.layers}
        top = max(each.channel for each in overlapping if each in results or each.name in layers)
        channel = _free_channel(scene, {each.channel for each in overlapping}, top)
        name = timeline.result_name(plate.name, result.version)
        strip = _new_strip(top_level, name, channel, result)
        try:
            result.check_frames(strip.name, strips.frames_of(strip))
            _match_plate(strip, plate, selection, scene)
        except BaseException:
            top_level.remove(strip)
            raise
        _replace_earlier(strip, earlier, scene)
        bpy.ops.ed.undo_push(message=f"mvoc {result.version}")
        return StripBaker(scene.name, strip.name)


def _clips(scene: Any) -> list[timeline.HostClip]:
    """Return the clips near the selection or playhead, omitting the inputs of effect strips."""
    editor = scene.sequence_editor
    visual = [s for s in strips.strips_of(editor) if s.type != "SOUND"] if editor else []
    pictures = [s for s in visual if not editor.channels[s.channel].mute]
    # Reading a strip means stepping through its frames, so skip strips that cannot take part.
    anchors = [s for s in pictures if s.select or scene.frame_current in strips.frames_of(s)]
    near = {frame for strip in anchors for frame in strips.frames_of(strip)}
    shown = [s for s in pictures if near.intersection(strips.frames_of(s)) and _is_on(scene, s)]
    transitions = [strip for strip in shown if _is_transition(strip)]
    covered = [each for s in shown if s not in transitions for each in strips.inputs_of(s)]
    refusals = {
        each.name: f"has the transition {transition.name}. Mute it, and add one to the result."
        for transition in transitions
        for each in strips.inputs_of(transition)
    }
    return [_clip(scene, s, refusals.get(s.name)) for s in shown if s not in covered + transitions]


def _is_on(scene: Any, strip: Any) -> bool:
    with properties.stepping(scene, strips.frames_of(strip)) as frames:
        return not all(strip.mute for _ in frames)


def _is_transition(strip: Any) -> bool:
    inputs = strips.inputs_of(strip)
    return len(inputs) > 1 and any(strips.frames_of(e) != strips.frames_of(strip) for e in inputs)


def _clip(scene: Any, strip: Any, refusal: str | None) -> timeline.HostClip:
    footage = strips.footage_of(strip, scenes.rate_of(scene))
    return timeline.HostClip(
        name=strip.name,
        track=strip.channel,
        track_name=scene.sequence_editor.channels[strip.channel].name,
        frames=strips.frames_of(strip),
        selected=_is_selected(strip),
        baker=StripBaker(scene.name, strip.name),
        is_still=strips.is_still(strip),
        size=strips.size_of(strip),
        footage=footage,
        shown=_steady_size(scene, strip) if footage else None,
        refusal=refusal,
    )


def _is_selected(strip: Any) -> bool:
    return bool(strip.select or any(map(_is_selected, strips.inputs_of(strip))))


def _steady_size(scene: Any, strip: Any) -> tuple[int, int] | None:
    """Return the size at which a strip is drawn, if it is always that size, centred and opaque."""
    with properties.stepping(scene, strips.frames_of(strip)) as frames:
        sizes = {None if strips.is_see_through(strip) else strips.shown_size(strip) for _ in frames}
    return sizes.pop() if len(sizes) == 1 else None


def _free_channel(scene: Any, taken: set[int], top: int) -> int:
    for channel in range(top + 1, _HIGHEST_CHANNEL + 1):
        state = scene.sequence_editor.channels[channel]
        if channel not in taken and not state.mute and not state.lock:
            return channel
    raise ComposeError("no channel is free above the elements. Clear one and compose again.")


def _new_strip(top_level: Any, name: str, channel: int, result: Result) -> Any:
    start = result.frames[0]
    strip = strips.add_sequence(top_level, name, result.comp, result.numbers, channel, start)
    strip.select = False
    strip.directory = scenes.portable(result.comp.folder).rstrip("/\\") + "/"
    return strip


def _match_plate(strip: Any, plate: Any, selection: Selection, scene: Any) -> None:
    """Give the result's strip the plate's colour space, scale and grade."""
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


def _replace_earlier(strip: Any, earlier: list[Any], scene: Any) -> None:
    """Mute the earlier versions, and copy the opacity of the top visible one to `strip`."""
    showing = sorted((each for each in earlier if not each.mute), key=lambda each: each.channel)
    if showing:
        _copy_values([((showing[-1], "blend_alpha"), strip)], scene, strips.frames_of(strip))
    for each in showing:
        each.mute = True


def _copy_values(pairs: list[tuple[tuple[Any, str], Any]], scene: Any, frames: range) -> None:
    """Copy properties given as `((source, name), target)`, with keyframes for any that vary."""
    with properties.stepping(scene, frames) as visited:
        samples = {frame: [properties.read(*value) for value, _ in pairs] for frame in visited}
    for index, ((_, name), target) in enumerate(pairs):
        if target.is_property_readonly(name):
            continue
        curve = {frame: row[index] for frame, row in samples.items()}
        is_animated = len(set(curve.values())) > 1
        for frame in curve:
            setattr(target, name, curve[frame])
            if is_animated:
                target.keyframe_insert(name, frame=frame)
