"""Runs inside Blender, and plays the artist in the sequencer."""

from in_blender import rendered, save, scene, scene_settings, serve
from mvoc_compose.hosts.blender.sequencer import staging
from mvoc_compose.self_test import KnownShot


def strips():
    return scene().sequence_editor.strips


def results():
    return sorted((s for s in strips() if s.name.startswith("mvoc result")), key=lambda s: s.name)


def build(shot, project):
    staging.build(scene(), KnownShot.of(shot))
    save(project)


def shown(folder, name="plate"):
    plate = strips()[name]
    return rendered(folder, plate.frame_final_start, plate.frame_final_end - 1)


def versions():
    return [strip.name.split()[2] for strip in results()]


def snapshot():
    every = sorted(strips(), key=lambda strip: strip.name)
    edit = [(s.name, s.mute, s.channel, s.frame_final_start, s.blend_alpha) for s in every]
    return repr((edit, scene_settings(), scene().sequencer_colorspace_settings.name))


def move_element(pixels):
    strips()["moved"].transform.offset_x = pixels


def set_mix(value):
    results()[-1].blend_alpha = value


def mix():
    return results()[-1].blend_alpha


serve(globals())
