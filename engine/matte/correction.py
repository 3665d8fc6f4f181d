"""Corrects a tracked mask with the artist's points: clicks add parts, and exclusions remove them.

SAM, the tracking model, ignores a point that contradicts its memory of earlier frames. Without
that memory, it loses the rest of the mask. So SAM segments only the part under the point, and
that part is added or removed here. Masks are arrays of logits, which are above 0 on the object.
"""

from collections.abc import Callable

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.matte.points import Label, Points, PromptPoint, grid_index, has_box, unmet_clicks

_KERNEL = np.ones((3, 3), np.uint8)
# SAM is unsure of a cell whose logit lies between these. With a lower bound, a loose box would take
# in look-alikes behind the object.
_UNLIKELY, _SURE = -1.5, np.float32(2.5)


def corrected(logits: Pixels, points: Points, segment: Callable[[Points], Pixels]) -> Pixels:
    """Apply the points to a mask. `segment` runs SAM on this frame with the given points alone."""
    clicks = _with_label(points, Label.CLICK)
    exclusions = _with_label(points, Label.EXCLUDE)
    if wrong := unmet_clicks(exclusions, logits):
        kept = clicks or _farthest_point(logits, wrong)
        # Swap the labels, so that SAM selects the unwanted part and avoids the part to keep.
        part = segment(_relabelled(wrong, Label.CLICK) + _relabelled(kept, Label.EXCLUDE))
        logits = _without(logits, _islands_under(wrong, part))
    if wrong := unmet_clicks(clicks, logits):
        logits = np.maximum(logits, _islands_under(wrong, segment(wrong + exclusions)))
    return logits


def with_doubtful_parts(logits: Pixels, points: Points) -> Pixels:
    """Add the parts inside the artist's box that SAM is unsure of, such as the load on a truck.

    SAM leaves such a part as specks, and then drops it. An edge is too thin to count as a part.
    """
    if not has_box(points):
        return logits
    (top, left), (bottom, right) = (grid_index(corner, logits) for corner in points[:2])
    box, unsure = np.s_[top : bottom + 1, left : right + 1], np.zeros(logits.shape, np.uint8)
    unsure[box] = (logits[box] > _UNLIKELY) & (logits[box] < _SURE)
    parts = cv2.morphologyEx(unsure, cv2.MORPH_OPEN, _KERNEL)
    _, islands = cv2.connectedComponents(parts)
    excluded = [islands[grid_index(x, logits)] for x in _with_label(points, Label.EXCLUDE)]
    return np.where(np.isin(islands, [0, *excluded]), logits, _SURE)


def _with_label(points: Points, label: Label) -> Points:
    return [point for point in points if point.label == label]


def _relabelled(points: Points, label: Label) -> Points:
    return [point._replace(label=label) for point in points]


def _islands_under(points: Points, part: Pixels) -> Pixels:
    """Return only the connected regions under the points, as SAM may select look-alikes too."""
    _, islands = cv2.connectedComponents((part > 0).astype(np.uint8))
    chosen = np.isin(islands, [islands[grid_index(point, part)] for point in points])
    return np.where(chosen, part, -abs(part))


def _farthest_point(logits: Pixels, points: Points) -> Points:
    """Return a point deep in the mask and far from `points`, to mark a part that must be kept."""
    inside = np.pad(logits > 0, 1).astype(np.uint8)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.indices(logits.shape)
    x, y = (columns + 0.5) / logits.shape[1], (rows + 0.5) / logits.shape[0]
    distance = np.min([np.hypot(x - point.x, y - point.y) for point in points], axis=0)
    best = (depth * distance).argmax()
    return [PromptPoint(float(x.flat[best]), float(y.flat[best]), Label.CLICK)]


def _without(logits: Pixels, part: Pixels) -> Pixels:
    """Remove a part from the mask, and the slivers left where the two outlines disagree."""
    remainder = np.minimum(logits, -part)
    body = cv2.morphologyEx((remainder > 0).astype(np.uint8), cv2.MORPH_OPEN, _KERNEL)
    beside = cv2.dilate((part > 0).astype(np.uint8), _KERNEL, iterations=2)
    return np.where(beside > cv2.dilate(body, _KERNEL), -abs(remainder), remainder)
