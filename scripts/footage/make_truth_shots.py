"""Render shots with ground truth, for judging `fit`, with Blender's Cycles.

Needs `pip install bpy==4.5.18` in an environment of its own. Usage:

    python -m scripts.footage.make_truth_shots FOLDER FIRST_SEED COUNT

Each seed picks a light, a floor, one or two elements, their paths and a camera. `plate/` is the
empty scene, each element is rendered alone under other light, and `truth/` is the whole scene.
"""

import json
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path

import bpy

from scripts.footage.make_terrace_footage import (
    Pose,
    ball,
    box,
    dress,
    joint,
    paint,
    robot,
    sphere,
    stage,
    textured,
)

FRAMES = range(1001, 1013)
SIZE = (384, 216)
LIGHTS = ("sun", "overcast", "lamp", "low sun", "hazy sun")
MOVES = ("walk", "jump", "approach", "walk", "recede", "jump")

Cast = tuple[bpy.types.Object, Pose]


def colour(low: float = 0.05, high: float = 0.7) -> tuple[float, float, float]:
    return random.uniform(low, high), random.uniform(low, high), random.uniform(low, high)


def tint(warmth: float) -> tuple[float, float, float]:
    return 1 + 0.3 * warmth, 1 + random.uniform(-0.06, 0.06), 1 - 0.35 * warmth


def cart() -> Cast:
    body, shell = joint((0, 0, 0)), paint(colour(), 0.35)
    box((0, 0, 0.42), (1.8, 0.8, 0.35), shell, body)
    box((-0.2, 0, 0.8), (0.9, 0.7, 0.45), paint(colour(), 0.3), body)
    for x in (-0.55, 0.55):
        for y in (-0.42, 0.42):
            bpy.ops.mesh.primitive_cylinder_add(
                radius=0.24, depth=0.14, location=(x, y, 0.24), rotation=(math.pi / 2, 0, 0)
            )
            dress(paint((0.03, 0.03, 0.03)), body)
    return body, lambda _time: None


def pawn() -> Cast:
    body = joint((0, 0, 0))
    bpy.ops.mesh.primitive_cone_add(radius1=0.4, radius2=0.12, depth=1.1, location=(0, 0, 0.55))
    dress(paint(colour(), 0.5), body)
    sphere((0, 0, 1.25), 0.28, paint(colour(0.3, 0.8), 0.4), body)
    box((0, 0, 0.85), (0.9, 0.14, 0.14), paint(colour()), body)
    return body, lambda _time: None


def travelling(make: Callable[[], Cast], move: str, lane: float) -> Cast:
    """Make a figure that moves along a random path while keeping its own gait and height."""
    figure, gait = make()
    carrier, way = joint((0, 0, 0)), random.choice((-1, 1))
    figure.parent = carrier
    depth = {"approach": -2.2, "recede": 2.5}.get(move, random.uniform(-0.5, 0.5))
    across, leap = random.uniform(1.5, 3), random.uniform(0.5, 1) * (move == "jump")
    heading, turn = random.uniform(-0.5, 0.5), random.uniform(-0.7, 0.7)
    landing = random.choice((0.7, 1))

    def pose(time: float) -> None:
        gait(time)
        figure.location.x = figure.location.y = 0
        flight = min(time / landing, 1)
        height = 4 * leap * flight * (1 - flight)
        carrier.location = way * across * (time - 0.5), lane + depth * (time - 0.3), height
        carrier.rotation_euler.z = heading + turn * time + (way < 0) * math.pi

    return carrier, pose


def build_set(glossy: bool) -> None:
    ground = colour(0.12, 0.4)
    grey = [0.6 * sum(ground) / 3 + 0.4 * each for each in ground]
    tiles = {
        "Color1": (*grey, 1),
        "Color2": (*(each * random.uniform(0.5, 0.9) for each in grey), 1),
        "Scale": random.uniform(0.6, 2),
    }
    kind = random.choice(("ShaderNodeTexBrick", "ShaderNodeTexChecker"))
    roughness = random.uniform(0.03, 0.2) if glossy else 0.9
    box((0, 0, -0.1), (200, 200, 0.2), textured(kind, tiles, roughness))
    box((0, 9, 1), (14, 0.3, 2), paint(colour(0.2, 0.5)))
    for _ in range(6):
        x, y, height = random.uniform(-6, 6), random.uniform(3.5, 7), random.uniform(0.5, 2.8)
        box((x, y, height / 2), (0.5, 0.5, height), paint(colour()))


def lighting(kind: str) -> Callable[[], None]:
    """Choose random lighting of this kind, and return a function that applies it."""
    low, high = {"low sun": (15, 28)}.get(kind, (30, 60))
    tilt, turn = math.radians(90 - random.uniform(low, high)), random.uniform(0, math.tau)
    warm, sky = tint(random.uniform(-0.3, 1)), tint(random.uniform(-0.8, 0.2))
    fill = random.uniform(0.7, 1) if kind == "overcast" else random.uniform(0.2, 0.45)
    power = {"overcast": 0.4, "lamp": 0}.get(kind, random.uniform(2.5, 4))
    spread = {"overcast": 60, "hazy sun": 14}.get(kind, 1.5)

    def switch_on() -> None:
        sun, lamp = bpy.data.objects["Sun"], bpy.data.objects["Point"]
        sun.rotation_euler, sun.data.color = (tilt, 0, turn), warm
        sun.data.energy, sun.data.angle = power, math.radians(spread)
        lamp.location = 4 * math.sin(turn), -4 * math.cos(turn), 4
        lamp.data.energy, lamp.data.color = 1100 * (kind == "lamp"), warm
        for stop in bpy.context.scene.world.node_tree.nodes["sky"].color_ramp.elements:
            stop.color = (*(fill * each for each in sky), 1)

    return switch_on


def camera(moves: bool) -> Pose:
    height, pan = random.uniform(1.4, 3.4), random.uniform(-0.2, 0.2) * moves
    track = random.uniform(-1, 1) * moves

    def pose(time: float) -> None:
        rig = bpy.context.scene.camera
        rig.location = track * time, -7, height
        rig.rotation_euler = math.atan2(7.5, height - 0.7), 0, pan * (time - 0.5)

    return pose


def shoot(folder: Path, frame: int, visible: list[bpy.types.Object], alone: bool) -> None:
    scene = bpy.context.scene
    for part in scene.objects:
        part.hide_render = part.type == "MESH" and part not in visible
    scene.render.film_transparent = alone
    scene.render.image_settings.color_mode = "RGBA" if alone else "RGB"
    scene.cycles.samples, scene.cycles.use_denoising = (32 if alone else 8), not alone
    scene.cycles.max_bounces = 3
    scene.render.filepath = str(folder / f"{folder.name}.{frame}.exr")
    bpy.ops.render.render(write_still=True)


def make_shot(folder: Path, seed: int) -> None:
    random.seed(seed)
    stage()
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = SIZE
    bpy.ops.object.light_add(type="POINT", radius=0.25)
    light, move = LIGHTS[seed % len(LIGHTS)], MOVES[seed % len(MOVES)]
    glossy, moves = seed % 3 == 2, seed % 4 == 3
    build_set(glossy)
    scenery = list(bpy.context.scene.objects)
    makers = random.sample([robot, cart, pawn, ball], 2 if seed % 4 == 0 else 1)
    lanes = [(1.6, "walk"), (-0.4, move)][-len(makers) :]
    cast = {m.__name__: travelling(m, how, y) for m, (y, how) in zip(makers, lanes, strict=True)}
    own, other, aim = (
        lighting(light),
        lighting(random.choice(("overcast", "hazy sun"))),
        camera(moves),
    )
    for index, frame in enumerate(FRAMES):
        for pose in (aim, *(pose for _, pose in cast.values())):
            pose(index / (len(FRAMES) - 1))
        own()
        if moves or index == 0:
            shoot(folder / "plate", frame, scenery, alone=False)
        else:
            first = folder / "plate" / f"plate.{FRAMES[0]}.exr"
            first.with_name(f"plate.{frame}.exr").write_bytes(first.read_bytes())
        shoot(folder / "truth", frame, list(bpy.context.scene.objects), alone=False)
        other()
        for name, (root, _) in cast.items():
            shoot(folder / name, frame, root.children_recursive, alone=True)
    floor, view = "polished" if glossy else "matt", "moving" if moves else "locked"
    facts = {"description": f"{light}; {move}; {floor} floor; {view} camera", "layers": list(cast)}
    (folder / "shot.json").write_text(json.dumps(facts | {"frames": [FRAMES[0], FRAMES[-1]]}))


if __name__ == "__main__":
    out, first_seed, count = sys.argv[-3:]
    for number in range(int(first_seed), int(first_seed) + int(count)):
        make_shot(Path(out).resolve() / f"shot_{number:03d}", number)
