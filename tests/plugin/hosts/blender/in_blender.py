"""Runs inside Blender, and plays the artist for `rig_blender.py`."""

import json
import os
import sys

# Blender prints to standard output as it renders.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import bpy  # noqa: E402

bpy.ops.preferences.addon_enable(module="mvoc_compose")

from mvoc_compose.hosts.blender import addon, properties, staging  # noqa: E402
from mvoc_compose.self_test import KnownShot  # noqa: E402


def scene():
    return bpy.context.scene


def strips():
    return scene().sequence_editor.strips


def results():
    return sorted((s for s in strips() if s.name.startswith("mvoc result")), key=lambda s: s.name)


def build(shot, project):
    staging.build(scene(), KnownShot.of(shot))
    bpy.ops.wm.save_as_mainfile(filepath=f"{project}/edit.blend")
    bpy.ops.ed.undo_push(message="built")


def press(button):
    getattr(bpy.ops.mvoc, button)()


def tick():
    return bpy.app.timers.is_registered(addon.poll) and addon.poll() is not None


def message():
    return str(addon.latest_task())


def shown(folder, name="plate"):
    """Render the whole timeline, with the artist's own scene and colour settings."""
    own, plate = scene().copy(), strips()[name]
    own.frame_start, own.frame_end = plate.frame_final_start, plate.frame_final_end - 1
    own.render.image_settings.file_format, own.render.filepath = "OPEN_EXR", f"{folder}/"
    bpy.ops.render.render(animation=True, scene=own.name)
    paths = [own.render.frame_path(frame=f) for f in range(own.frame_start, own.frame_end + 1)]
    bpy.data.scenes.remove(own)
    return paths


def versions():
    return [strip.name.split()[2] for strip in results()]


def snapshot():
    every = sorted(strips(), key=lambda strip: strip.name)
    edit = [(s.name, s.mute, s.channel, s.frame_final_start, s.blend_alpha) for s in every]
    render = [properties.read(owner, name) for owner, name in properties.values(scene().render)]
    settings = render, scene().sequencer_colorspace_settings.name
    return repr((edit, settings, scene().frame_current, bpy.data.scenes.keys()))


def undo():
    bpy.ops.ed.undo()


def move_element(pixels):
    strips()["moved"].transform.offset_x = pixels


def set_mix(value):
    results()[-1].blend_alpha = value


def mix():
    return results()[-1].blend_alpha


def choose(setting, value):
    setattr(scene().mvoc, setting, value)


def reopen():
    path = bpy.data.filepath
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.read_homefile()
    bpy.ops.wm.open_mainfile(filepath=path)


class Layout:
    """A fake UILayout that checks calls against Blender's declarations, as there is no window."""

    def __init__(self, calls):
        vars(self)["calls"] = calls

    def __setattr__(self, name, value):
        assert name in bpy.types.UILayout.bl_rna.properties

    def __getattr__(self, name):
        declared = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*arguments, **named):
            assert set(named) <= set(declared.keys())
            self.calls.append(f"{name} {named.get('text') or (arguments or [''])[-1]}")
            return self

        return call


def drawn():
    calls = []
    for kind in (addon.MVOC_PT_compose, addon.MVOC_PT_advanced):
        members = {"layout": Layout(calls), "draw_settings": kind.draw_settings}
        kind.draw(type("Panel", (), members)(), bpy.context)
    return calls


def do(code):
    """Run Python code in Blender, for the tests that are particular to Blender."""
    exec(code, globals())


def ask(expression):
    return eval(expression)


for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(globals()[name](*arguments)), file=answers, flush=True)
