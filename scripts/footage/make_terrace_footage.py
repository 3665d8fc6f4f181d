"""Render the demo shot with Blender's Cycles.

Needs `pip install bpy==4.5.18` in an environment of its own. Usage:

    python -m scripts.footage.make_terrace_footage ui/demo_footage/terrace

The plate is an empty terrace. The robot and the ball are rendered alone under a cold light, as
mismatched CG would arrive. The key is the first frame with both really in the scene.
"""

import math
import random
import sys
from collections.abc import Callable
from pathlib import Path

import bpy

Vector = tuple[float, float, float]
Pose = Callable[[float], None]

FRAMES = range(1001, 1025)
SIZE = (960, 540)
WHITE = (0.8, 0.78, 0.72)
TERRACOTTA = (0.55, 0.17, 0.07)
ORANGE = (0.9, 0.25, 0.03)
STEEL = (0.06, 0.07, 0.09)


def paint(colour: Vector, roughness: float = 0.6) -> bpy.types.Material:
    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    surface = material.node_tree.nodes["Principled BSDF"]
    surface.inputs["Base Color"].default_value = (*colour, 1)
    surface.inputs["Roughness"].default_value = roughness
    return material


def textured(kind: str, inputs: dict[str, object], roughness: float) -> bpy.types.Material:
    material = paint(WHITE, roughness)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture = nodes.new(kind)
    for name, value in inputs.items():
        texture.inputs[name].default_value = value
    links.new(nodes.new("ShaderNodeNewGeometry").outputs["Position"], texture.inputs["Vector"])
    links.new(texture.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    return material


def dress(material: bpy.types.Material, parent: bpy.types.Object | None) -> bpy.types.Object:
    """Give the object that was just added its material and parent, and smooth it."""
    part = bpy.context.object
    bpy.ops.object.transform_apply(location=False, rotation=False, scale=True)
    bpy.ops.object.shade_smooth_by_angle()
    part.data.materials.append(material)
    part.parent = parent
    return part


def box(
    at: Vector, size: Vector, material: bpy.types.Material, parent: bpy.types.Object | None = None
) -> bpy.types.Object:
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    bpy.context.object.scale = size
    part = dress(material, parent)
    bevel = part.modifiers.new("round", "BEVEL")
    bevel.width, bevel.segments, bevel.harden_normals = min(size) * 0.25, 5, True
    return part


def sphere(
    at: Vector, radius: float, material: bpy.types.Material, parent: bpy.types.Object | None = None
) -> bpy.types.Object:
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=at, segments=48, ring_count=24)
    return dress(material, parent)


def joint(at: Vector, parent: bpy.types.Object | None = None) -> bpy.types.Object:
    bpy.ops.object.empty_add(location=at)
    bpy.context.object.parent = parent
    return bpy.context.object


def potted_tree(x: float, y: float, height: float) -> None:
    bpy.ops.mesh.primitive_cone_add(radius1=0.26, radius2=0.38, depth=0.6, location=(x, y, 0.3))
    dress(paint(TERRACOTTA), None)
    box((x, y, height / 2), (0.07, 0.07, height), paint((0.12, 0.07, 0.03)))
    greens = [paint((0.06 + 0.05 * i, 0.2 + 0.06 * i, 0.03)) for i in range(3)]
    for _ in range(70):
        dx, dy, dz = (random.gauss(0, 1) for _ in range(3))
        reach = 0.42 / math.hypot(dx, dy, dz)
        at = (x + dx * reach, y + dy * reach, height + dz * reach)
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, radius=0.17, location=at)
        dress(random.choice(greens), None)
    for _ in range(12):
        turn, lift = random.uniform(math.pi, math.tau), random.uniform(-0.6, 0.8)
        ring = 0.58 * math.cos(lift)
        at = (x + ring * math.cos(turn), y + ring * math.sin(turn), height + 0.58 * math.sin(lift))
        sphere(at, 0.05, paint((0.95, 0.6, 0.03)))


def terrace() -> None:
    tiles = {
        "Color1": (0.66, 0.5, 0.36, 1),
        "Color2": (0.55, 0.38, 0.26, 1),
        "Mortar": (0.3, 0.23, 0.17, 1),
        "Scale": 0.55,
        "Mortar Size": 0.005,
        "Row Height": 0.35,
    }
    box((0, -2.6, -0.1), (30, 14, 0.2), textured("ShaderNodeTexBrick", tiles, 0.8))
    box((0, 2000, -6), (8000, 4000, 0.2), paint((0.0, 0.13, 0.24), 0.9))
    stone = paint(WHITE)
    box((0, 4.1, 0.85), (30, 0.3, 0.12), stone)
    box((0, 4.1, 0.07), (30, 0.3, 0.14), stone)
    for post in range(-22, 23):
        box((post * 0.38, 4.1, 0.45), (0.13, 0.13, 0.8), stone)
    for x, width, height in ((-420, 330, 55), (-170, 190, 30), (560, 300, 38)):
        island = sphere((x, 1500, -6), 1, paint((0.13, 0.22, 0.27), 1))
        island.scale = (width, 100, height)
    potted_tree(-4.0, 3.4, 1.35)
    potted_tree(3.5, 3.3, 1.7)


def limb(at: Vector, length: float, tip: Vector, body: bpy.types.Object) -> bpy.types.Object:
    hinge = joint(at, body)
    box((0, 0, -length / 2), (0.12, 0.12, length), paint(STEEL, 0.4), hinge)
    box((tip[0] / 6, 0, -length), tip, paint(ORANGE, 0.4), hinge)
    return hinge


def robot() -> tuple[bpy.types.Object, Pose]:
    body = joint((0, 0, 0))
    body.rotation_euler.z = math.radians(-32)
    shell, trim = paint(WHITE, 0.35), paint(ORANGE, 0.4)
    box((0, 0, 0.92), (0.48, 0.6, 0.64), shell, body)
    box((0.23, 0, 0.95), (0.06, 0.34, 0.26), trim, body)
    box((0, 0, 1.52), (0.52, 0.66, 0.46), shell, body)
    box((0.24, 0, 1.52), (0.1, 0.52, 0.28), paint(STEEL, 0.2), body)
    box((0, 0, 1.55), (0.04, 0.04, 0.8), paint(STEEL), body)
    sphere((0, 0, 1.98), 0.07, trim, body)
    swings = []
    for side in (-1, 1):
        sphere((0.27, side * 0.13, 1.53), 0.06, paint((0.3, 0.85, 0.9)), body)
        swings.append((limb((0, side * 0.16, 0.62), 0.56, (0.32, 0.18, 0.12), body), side))
        swings.append((limb((0, side * 0.38, 1.16), 0.46, (0.16, 0.16, 0.18), body), -side))

    def pose(time: float) -> None:
        stride = 0.5 * math.cos(time * math.tau * 1.25)
        for hinge, side in swings:
            hinge.rotation_euler.y = side * stride
        drop = 0.56 * (1 - math.cos(stride)) - 0.1 * abs(stride)
        body.location = (-2.0 + 1.9 * time, 0.7 - 0.4 * time, -drop)

    return body, pose


def ball() -> tuple[bpy.types.Object, Pose]:
    radius = 0.36
    centre = joint((0, 0, 0))
    skin = sphere((0, 0, 0), radius, paint(WHITE, 0.35), centre)
    for colour in ((0.8, 0.04, 0.03), (0.9, 0.6, 0.03), (0.02, 0.2, 0.7)):
        skin.data.materials.append(paint(colour, 0.35))
    for face in skin.data.polygons:
        panel = int((math.atan2(face.center.y, face.center.x) / math.tau + 0.5) * 6)
        face.material_index = 0 if panel % 2 else 1 + panel // 2
    skin.rotation_euler.x = 1.0

    def pose(time: float) -> None:
        centre.location = (0.5 + 1.5 * time, 0.4 - 0.5 * time, radius)
        centre.rotation_euler.y = 1.58 * time / radius

    return centre, pose


def light(sun: Vector, horizon: Vector, zenith: Vector) -> None:
    bpy.data.lights["sun"].color = sun
    low, high = bpy.context.scene.world.node_tree.nodes["sky"].color_ramp.elements
    low.color, high.color, high.position = (*horizon, 1), (*zenith, 1), 0.2


def stage() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    bpy.ops.object.camera_add(location=(0, -7.2, 2.5), rotation=(math.radians(79.5), 0, 0))
    scene.camera = bpy.context.object
    scene.camera.data.lens, scene.camera.data.clip_end = 40, 9000
    bpy.ops.object.light_add(type="SUN", rotation=(math.radians(52), 0, math.radians(-138)))
    sun = bpy.context.object.data
    sun.name, sun.energy, sun.angle = "sun", 4.2, math.radians(2.5)
    scene.world = bpy.data.worlds.new("world")
    scene.world.use_nodes = True
    nodes, links = scene.world.node_tree.nodes, scene.world.node_tree.links
    sky, axes = nodes.new("ShaderNodeValToRGB"), nodes.new("ShaderNodeSeparateXYZ")
    sky.name = "sky"
    links.new(nodes.new("ShaderNodeTexCoord").outputs["Generated"], axes.inputs[0])
    links.new(axes.outputs["Z"], sky.inputs[0])
    links.new(sky.outputs["Color"], nodes["Background"].inputs["Color"])
    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.image_settings.color_depth = "16"


def shoot(path: Path, visible: list[bpy.types.Object], alone: bool) -> None:
    scene = bpy.context.scene
    for part in scene.objects:
        part.hide_render = part.type == "MESH" and part not in visible
    scene.render.film_transparent = alone
    scene.render.image_settings.color_mode = "RGBA" if alone else "RGB"
    scene.render.image_settings.exr_codec = "ZIP" if alone else "DWAA"
    scene.cycles.samples = 48
    # The denoiser leaves faint colour outside an element's alpha.
    scene.cycles.use_denoising = not alone
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def main(folder: Path) -> None:
    random.seed(3)
    stage()
    terrace()
    scenery = list(bpy.context.scene.objects)
    cast = {"robot": robot(), "ball": ball()}
    for _, pose in cast.values():
        pose(0)
    light(sun=(1, 0.8, 0.56), horizon=(0.95, 0.72, 0.52), zenith=(0.2, 0.33, 0.58))
    shoot(folder / "plate.exr", scenery, alone=False)
    shoot(folder / "key.exr", list(bpy.context.scene.objects), alone=False)
    light(sun=(0.55, 0.8, 1), horizon=(0.6, 0.9, 1.15), zenith=(0.5, 0.75, 1))
    for name, (root, pose) in cast.items():
        for index, frame in enumerate(FRAMES):
            pose(index / (len(FRAMES) - 1))
            shoot(folder / name / f"{name}.{frame}.exr", root.children_recursive, alone=True)


if __name__ == "__main__":
    main(Path(sys.argv[-1]).resolve())
