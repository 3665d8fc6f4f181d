"""Runs inside Blender, and plays the artist in the compositor."""

import re

from in_blender import bpy, rendered, save, scene, scene_settings, serve
from mvoc_compose.hosts.blender.compositor import graph, staging
from mvoc_compose.self_test import KnownShot


def tree():
    return graph.tree_of(scene())


def node(label):
    """Find a node by the start of its label, of its image's name, or of its own name."""
    names = ((x, [x.label, getattr(getattr(x, "image", x), "name", x.name)]) for x in tree().nodes)
    return next(each for each, own in names if any(re.match(rf"{label}\b", x) for x in own))


def group():
    return next(each for each in tree().nodes if each.type == "GROUP")


def build(shot, project):
    staging.build(scene(), KnownShot.of(shot))
    save(project)


def add(path, label="", first=None, count=1):
    """Add an Image node below the others, as an artist would, and select it."""
    added = tree().nodes.new("CompositorNodeImage")
    added.image = bpy.data.images.load(path)
    if first is not None:
        added.image.source = "SEQUENCE"
        added.frame_start, added.frame_offset, added.frame_duration = first, first - 1, count
    added.location, added.label = (0, -400 * len(tree().nodes)), label


def shown(folder):
    plate = node("plate")
    return rendered(folder, plate.frame_start, plate.frame_start + plate.frame_duration - 1)


def versions():
    return sorted(x.name.split()[2] for x in bpy.data.node_groups if "mvoc result" in x.name)


def snapshot():
    wires = sorted((link.from_node.name, link.to_node.name) for link in tree().links)
    data = bpy.data.node_groups.keys(), bpy.data.images.keys()
    used = [sorted(name for name in names if name != "Render Result") for names in data]
    return repr((sorted(tree().nodes.keys()), wires, used, scene_settings()))


def move_element(pixels):
    node("move").inputs["X"].default_value = pixels


def set_mix(value):
    group().inputs["plain shadow"].default_value = value


def mix():
    return group().inputs["plain shadow"].default_value


serve(globals())
