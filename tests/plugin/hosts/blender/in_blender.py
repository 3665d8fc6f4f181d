"""Runs inside Blender, and plays what the artist does alike in both of its editors."""

import json
import os
import sys

# Blender prints to standard output as it renders.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import bpy  # noqa: E402

bpy.ops.preferences.addon_enable(module="mvoc_compose")

from mvoc_compose.hosts.blender import addon, properties  # noqa: E402


def scene():
    return bpy.context.scene


def press(button):
    getattr(bpy.ops.mvoc, button)()


def tick():
    return bpy.app.timers.is_registered(addon.poll) and addon.poll() is not None


def message():
    return str(addon.latest_task())


def undo():
    bpy.ops.ed.undo()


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


def drawn(editor):
    calls = []
    for kind in addon.PANELS[editor]:
        members = {"layout": Layout(calls), "draw_settings": kind.draw_settings}
        members["bl_space_type"] = kind.bl_space_type
        kind.draw(type("Panel", (), members)(), bpy.context)
    return calls


def save(project):
    bpy.ops.wm.save_as_mainfile(filepath=f"{project}/edit.blend")
    bpy.ops.ed.undo_push(message="built")


def rendered(folder, first, last):
    """Render frames with the artist's own scene and colour settings, and return their files."""
    own = scene().copy()
    own.frame_end, own.frame_start = last, first
    own.render.image_settings.file_format, own.render.filepath = "OPEN_EXR", f"{folder}/"
    bpy.ops.render.render(animation=True, scene=own.name)
    paths = [own.render.frame_path(frame=frame) for frame in range(first, last + 1)]
    bpy.data.scenes.remove(own)
    return paths


def scene_settings():
    render = [properties.read(owner, name) for owner, name in properties.values(scene().render)]
    return render, scene().frame_current, bpy.data.scenes.keys()


def serve(editor):
    """Answer the rig's calls. `do` runs Python code in Blender, and `ask` an expression."""
    names = globals() | editor
    names |= {"do": lambda code: exec(code, names), "ask": lambda text: eval(text, names)}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(names[name](*arguments)), file=answers, flush=True)
