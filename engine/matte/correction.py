"""Corrects a tracked mask: clicks add the part under them, and exclusions take theirs away.

Given such a click together with its memory of the object, SAM trusts the memory. Given the click
alone, it loses what was right. So it is asked only for the part, which is then added or removed.
"""

from collections.abc import Callable

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.matte.points import Label, Points, PromptPoint, cell, ignored

_CELL = np.ones((3, 3), np.uint8)


def corrected(logits: Pixels, points: Points, segment: Callable[[Points], Pixels]) -> Pixels:
    """`segment` gives the logits of what some points pick out on this frame."""
    clicks = _those(points, Label.CLICK)
    exclusions = _those(points, Label.EXCLUDE)
    if wrong := ignored(exclusions, logits):
        kept = clicks or _far_side(logits, wrong)
        part = segment(_as(wrong, Label.CLICK) + _as(kept, Label.EXCLUDE))
        logits = _without(logits, _under(wrong, part))
    if wrong := ignored(clicks, logits):
        logits = np.maximum(logits, _under(wrong, segment(wrong + exclusions)))
    return logits


def _those(points: Points, label: Label) -> Points:
    return [point for point in points if point.label == label]


def _as(points: Points, label: Label) -> Points:
    return [point._replace(label=label) for point in points]


def _under(points: Points, part: Pixels) -> Pixels:
    """Drops the islands that no point is on: look-alikes elsewhere in the frame."""
    _, islands = cv2.connectedComponents((part > 0).astype(np.uint8))
    chosen = np.isin(islands, [islands[cell(point, part)] for point in points])
    return np.where(chosen, part, -abs(part))


def _far_side(logits: Pixels, points: Points) -> Points:
    """A point deep in the mask and far from the exclusions, so that they never pick all of it."""
    inside = np.pad(logits > 0, 1).astype(np.uint8)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.indices(logits.shape)
    x, y = (columns + 0.5) / logits.shape[1], (rows + 0.5) / logits.shape[0]
    distance = np.min([np.hypot(x - point.x, y - point.y) for point in points], axis=0)
    best = (depth * distance).argmax()
    return [PromptPoint(float(x.flat[best]), float(y.flat[best]), Label.CLICK)]


def _without(logits: Pixels, part: Pixels) -> Pixels:
    """The two outlines never quite agree, so the slivers between them go too."""
    rest = np.minimum(logits, -part)
    body = cv2.morphologyEx((rest > 0).astype(np.uint8), cv2.MORPH_OPEN, _CELL)
    beside = cv2.dilate((part > 0).astype(np.uint8), _CELL, iterations=2)
    return np.where(beside > cv2.dilate(body, _CELL), -abs(rest), rest)
