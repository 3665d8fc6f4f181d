"""Logic that Blender's compositor and Fusion share: which node is which layer."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from .host import Baker, ComposeError, HostFootage, HostLayer, Role, overlap

_ROLE_IN_LABEL = re.compile(
    r"\s*mvoc[ _-]+(plate|element|matte|holdout|depth|key|result)(?:[ _]*(.*))?", re.IGNORECASE
)


class HostNode(NamedTuple):
    """An enabled node that gives a picture."""

    # The name identifies the node, and the label is what the artist reads on it.
    name: str
    label: str
    # This is its place in the graph, with y downwards.
    position: tuple[float, float]
    selected: bool

    @property
    def named_role(self) -> str | None:
        match = _ROLE_IN_LABEL.match(self.label)
        return match[1].lower() if match else None

    @property
    def title(self) -> str:
        """Return the label without its role, unless that is all of it."""
        match = _ROLE_IN_LABEL.match(self.label)
        return (match[2] or match[1]) if match else self.label


class NodeLayer(NamedTuple):
    role: Role
    node: HostNode

    def on_frames(
        self, shot: range, own: range | None, footage: HostFootage | None, baker: Baker
    ) -> HostLayer:
        """Make the layer. Its footage plays on the frames `own`, which is None for a still."""
        frames = overlap(self._frames(shot), own or shot)
        if footage and own:
            footage = replace(footage, start=footage.start + frames.start - own.start)
        return HostLayer(self.role, self.node.title, frames, footage, baker)

    def _frames(self, shot: range) -> range:
        """Return the shot's frames, or for a key the one that its label names."""
        if self.role != "key":
            return shot
        number = re.match(r"-?\d+", self.node.title)
        if number is None or int(number[0]) not in shot:
            raise ComposeError(
                f"{self.node.label} names no frame of the shot, {shot[0]}-{shot[-1]}. "
                f"Name it like 'mvoc key {shot[0]}'."
            )
        return range(int(number[0]), int(number[0]) + 1)


def assign_roles(nodes: list[HostNode], remembered: Sequence[str]) -> list[NodeLayer]:
    """Return the layers, in the order of `Selection.layers`.

    Nodes that are named for a role always take part. So do the selected nodes, or if those are too
    few for a shot, the nodes whose names are `remembered` from the last time.
    """
    named = [node for node in nodes if node.named_role not in (None, "result")]
    pictures = [node for node in named if node.named_role in ("plate", "element")]
    plain = [node for node in nodes if node.named_role is None]
    chosen = [node for node in plain if node.selected]
    if len(chosen) < 2 and not (chosen and any(node.selected for node in pictures)):
        chosen = [node for node in plain if node.name in remembered] or chosen
    plate, *elements = _plate_first([*chosen, *pictures])
    layers = [NodeLayer("plate", plate)]
    mattes = [node for node in named if node.named_role == "matte"]
    for element in elements:
        own = [matte for matte in mattes if _nearest(matte, elements) == element]
        layers += [NodeLayer("element", element), *(NodeLayer("matte", matte) for matte in own)]
    others = (node for node in named if node not in (*pictures, *mattes))
    return layers + [NodeLayer(cast(Role, node.named_role), node) for node in others]


def _plate_first(nodes: list[HostNode]) -> list[HostNode]:
    """Sort a column from the top, or a row from the left. A node named as the plate goes first."""
    plates = [node for node in nodes if node.named_role == "plate"]
    if len(plates) > 1:
        raise ComposeError(f"{plates[0].label} and {plates[1].label} are two plates. Disable one.")
    if len(nodes) < 2 or all(node.named_role == "element" for node in nodes):
        raise ComposeError(
            "select a plate and its elements. The plate is the top or left one, and the elements "
            "follow from back to front."
        )
    xs, ys = zip(*(node.position for node in nodes))
    axis = int(max(ys) - min(ys) >= max(xs) - min(xs))
    ordered = sorted(nodes, key=lambda node: (node.position[axis], node.name))
    plate = next(iter(plates or (node for node in ordered if node.named_role is None)))
    return [plate, *(node for node in ordered if node != plate)]


def _nearest(node: HostNode, others: list[HostNode]) -> HostNode:
    return min(others, key=lambda other: math.dist(node.position, other.position))
