"""Render figures before green and blue screens with Blender's Cycles, for judging the keyer.

Needs `pip install bpy==4.5.18` in an environment of its own. Usage:

    python -m scripts.footage.make_screen_shots FOLDER FIRST_SEED COUNT

Each seed picks a folded and unevenly lit cloth, clothes, hair and a quick move. `screen/` is the
footage, with real spill. `truth/` is the figure's RGBA, lit by a grey cloth and so without spill.
"""

import math
import random
import sys
from pathlib import Path

import bpy
from mathutils import noise

from scripts.footage.make_terrace_footage import Vector, box, dress, joint, paint, sphere, stage

FRAMES = range(1001, 1004)
SIZE = (640, 360)
CLOTHS = (0.04, 0.5, 0.09), (0.03, 0.11, 0.55), (0.1, 0.48, 0.06)
HAIRS = (0.02, 0.015, 0.01), (0.6, 0.42, 0.18), (0.16, 0.06, 0.02), (0.6, 0.6, 0.6)
CLOTHES = (
    (0.7, 0.7, 0.7),
    (0.02, 0.02, 0.025),
    (0.5, 0.04, 0.04),
    (0.6, 0.45, 0.05),
    (0.2, 0.2, 0.2),
)
SKINS = (0.6, 0.38, 0.28), (0.2, 0.1, 0.06)


def cloth(colour: Vector) -> bpy.types.Object:
    """Hang a cloth behind the figure, and run it out over the floor."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=220, y_subdivisions=160, size=1)
    folds, shift = random.uniform(0.03, 0.08), random.uniform(0, 99)
    for vertex in bpy.context.object.data.vertices:
        x, along = 14 * vertex.co.x, 10 * vertex.co.y + 1
        turn = min(max(along, 0), math.pi / 2)
        fold = folds * noise.noise((3 * x + shift, 0.5 * along, 0)) * turn
        y, z = 1 + min(along, 0) + math.sin(turn), 1 - math.cos(turn) + max(along - turn, 0)
        vertex.co = x, y + fold, z
    return dress(paint(colour, 1), None)


def hair(head: bpy.types.Object) -> None:
    strands = bpy.data.curves.new("hair", "CURVE")
    strands.dimensions, strands.bevel_depth = "3D", 0.0008
    for _ in range(900):
        turn, rise = random.uniform(0, math.tau), random.uniform(0, 1.5)
        way = math.cos(turn) * math.cos(rise), math.sin(turn) * math.cos(rise), math.sin(rise)
        line, length = strands.splines.new("POLY"), random.uniform(0.04, 0.2)
        line.points.add(4)
        for step, point in enumerate(line.points):
            x, y, z = (each * (0.11 + length * step / 4) for each in way)
            point.co = x, y, z - length * (step / 4) ** 2, 1
    strands.materials.append(paint(random.choice(HAIRS)))
    part = bpy.data.objects.new("hair", strands)
    bpy.context.scene.collection.objects.link(part)
    part.parent = head


def figure() -> None:
    """Build a figure that steps sideways and waves, fast enough to blur."""
    body, skin = joint((0, 0, 0)), paint(random.choice(SKINS))
    shirt, trousers = (paint(each, 0.8) for each in random.sample(CLOTHES, 2))
    box((0, 0, 1.2), (0.4, 0.24, 0.6), shirt, body)
    head = joint((0, 0, 1.63), body)
    sphere((0, 0, 0), 0.12, skin, head)
    hair(head)
    pace = random.uniform(0.02, 0.12)
    for side in (-1, 1):
        box((0.11 * side, 0, 0.46), (0.15, 0.17, 0.92), trousers, body)
        arm, swing = joint((0.24 * side, 0, 1.44), body), random.uniform(0.1, 0.5)
        box((0, 0, -0.25), (0.09, 0.09, 0.5), shirt, arm)
        box((0, 0, -0.58), (0.08, 0.03, 0.18), skin, arm)
        for step in range(-1, len(FRAMES) + 1):
            arm.rotation_euler.y, body.location.x = -side * (0.7 + swing * step), pace * step
            arm.keyframe_insert("rotation_euler", frame=FRAMES[0] + step)
            body.keyframe_insert("location", frame=FRAMES[0] + step)


def studio(is_close: bool) -> None:
    stage()
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.use_motion_blur, scene.cycles.use_denoising = True, False
    scene.cycles.samples, scene.cycles.max_bounces = 48, 2
    scene.camera.location = (0, -2.4, 1.4) if is_close else (0, -4.6, 1.2)
    scene.camera.rotation_euler = math.radians(90 if is_close else 87), 0, 0
    sun = bpy.data.objects["Sun"]
    sun.rotation_euler = 1, 0, random.uniform(-0.9, 0.9)
    sun.data.energy, sun.data.angle = random.uniform(0.8, 1.6), 0.5
    for stop in scene.world.node_tree.nodes["sky"].color_ramp.elements:
        stop.color = 0.3, 0.3, 0.3, 1
    bpy.ops.object.light_add(type="POINT", radius=0.3, location=(random.uniform(-3, 3), 0.3, 3))
    bpy.context.object.data.energy = random.uniform(60, 200)


def make_shot(folder: Path, seed: int) -> None:
    random.seed(seed)
    studio(is_close=seed % 2 == 0)
    screen, scene = cloth(colour := CLOTHS[seed % len(CLOTHS)]), bpy.context.scene
    figure()
    surface = screen.data.materials[0].node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    grey = (sum(sorted(colour)[:2]) / 2,) * 3
    for name, is_truth in (("screen", False), ("truth", True)):
        surface.default_value = (*(grey if is_truth else colour), 1)
        screen.visible_camera, scene.render.film_transparent = not is_truth, is_truth
        scene.render.image_settings.color_mode = "RGBA" if is_truth else "RGB"
        for frame in FRAMES:
            scene.frame_set(frame)
            scene.render.filepath = str(folder / name / f"{name}.{frame}.exr")
            bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    out, first_seed, count = sys.argv[-3:]
    for number in range(int(first_seed), int(first_seed) + int(count)):
        make_shot(Path(out).resolve() / f"screen_{number:03d}", number)
