"""Follows the point of the ground that an element stands on, which its shadows ride on."""

import cv2
import numpy as np

from mvoc.engine.methods.carry.lookup import transformed
from mvoc.engine.methods.carry.parts import Footing, Stand
from mvoc.engine.methods.carry.track.surface import step_back
from mvoc.engine.methods.carry.track.view import SurfaceView


def follow_footing(
    now: SurfaceView, key: SurfaceView, before: SurfaceView | None, last: Footing | None
) -> Footing:
    """Return an element's footing. `last` is that on the frame `before`, or None on the key."""
    is_whole = not any(now.is_cut + key.is_cut)
    stand = now.stand if before is None or is_whole else _stepped(now, before, last)
    return Footing(stand, min((now.stand.size / stand.size) ** 2, 1), likeness(now, stand, key))


def _stepped(now: SurfaceView, before: SurfaceView, last: Footing | None) -> Stand:
    # The frame's border cuts the silhouette, which moves its centre and shrinks it. So measure the
    # step from the last frame, and take each value that the cut has spoilt from the optical flow.
    start = last.stand if last else before.stand
    measured = np.array(start) + np.subtract(now.stand, before.stand)
    measured[2] = start.size * now.stand.size / before.stand.size
    is_cut = np.logical_or(now.is_cut, before.is_cut)
    if is_cut.any() and not now.equals(before):
        measured = np.where(is_cut, _flowed(start, now, before), measured)
    return Stand(*measured.tolist())


def likeness(now: SurfaceView, stand: Stand, key: SurfaceView) -> float:
    """Return the share of the silhouette that is the key's, once that is moved to `stand`."""
    then = key.at(transformed(now.positions, stand.onto(key.stand)))[..., 3]
    shared = np.minimum(then, now.alpha).sum()
    return float(shared / (np.maximum(then, now.alpha).sum() + 1e-6))


def movement(now: dict[str, SurfaceView], key: dict[str, SurfaceView]) -> float:
    """Return the largest share of any silhouette that has changed since the key, from 0 to 1."""
    shares = [
        1 - likeness(now[name], view.stand, view) if name in now else 1
        for name, view in key.items()
    ]
    return 1 if now.keys() - key.keys() else max(shares, default=0)


def _flowed(start: Stand, now: SurfaceView, before: SurfaceView) -> Stand:
    solid = now.alpha > now.alpha.max() / 2
    then, here = (each[solid][::7].copy() for each in (step_back(now, before), now.positions))
    matrix = cv2.estimateAffinePartial2D(then, here, method=cv2.LMEDS)[0] if len(here) > 3 else None
    if matrix is None:
        return start
    # A turn is left out, since the ground does not turn with the element.
    zoom, middle = float(np.clip(np.hypot(*matrix[:, 0]), 0.8, 1.25)), then.mean(axis=0)
    x, y = matrix @ (*middle, 1) + zoom * (start[:2] - middle)
    return Stand(x, y, start.size * zoom)
