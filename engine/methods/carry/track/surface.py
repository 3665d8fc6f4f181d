"""Follows the surface of an element or a holdout by optical flow.

The flow is chained from frame to frame. On each frame it is corrected against the key, so that it
does not drift.
"""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.lookup import centres, onto_picture, sampled, transformed
from mvoc.engine.methods.carry.parts import SurfaceTrack
from mvoc.engine.methods.carry.track.flow import flow
from mvoc.engine.methods.carry.track.steady import steadied
from mvoc.engine.methods.carry.track.trust import match, unstretched
from mvoc.engine.methods.carry.track.view import SurfaceView, to_match
from mvoc.engine.pixels.filters import ramp
from mvoc.engine.pixels.layers import size_of

# Below the mean trust _LOST, a fresh match against the key is tried. It replaces the chain if its
# lack of trust is below the share _CLEARLY_BETTER of the chain's.
_LOST, _CLEARLY_BETTER = 0.35, 0.6
# Trust rises by at most this much in a frame, so that paint does not pop back.
_FASTEST_RISE = 0.35
# The flow is kept unsteadied where that makes its trust this much higher.
_WORTH_KEEPING = 0.05


def follow_surface(
    now: SurfaceView, key: SurfaceView, before: SurfaceView | None, last: SurfaceTrack
) -> SurfaceTrack:
    """Track one more frame. `before` is None if the surface was not on the frame before."""
    if now.equals(key):
        return SurfaceTrack.unmoved(now.box)
    if before is None:
        return _matched_afresh(now, key)
    if now.equals(before):
        return last
    back, onto_last = step_back(now, before), onto_picture(last.offsets, last.box)
    result = _matched(now, key, back + sampled(last.offsets, back, onto_last))
    # An element that comes into frame has no history, so its chain may have started badly.
    if (trust := mean_trust(now, result)) < _LOST or (any(before.is_cut) and not any(now.is_cut)):
        retry = _matched_afresh(now, key)
        result = retry if 1 - mean_trust(now, retry) < _CLEARLY_BETTER * (1 - trust) else result
    most = sampled(last.trust, back, onto_last) + np.float32(_FASTEST_RISE)
    return result._replace(trust=np.minimum(result.trust, most))


def step_back(now: SurfaceView, before: SurfaceView) -> Pixels:
    """Return where each pixel of `now` was on the frame before."""
    step = np.subtract(before.centre, now.centre, dtype=np.float32)
    return _refined(now, before, now.positions + step)


def mean_trust(view: SurfaceView, track: SurfaceTrack) -> float:
    return float(np.sum(track.trust * view.alpha) / (view.alpha.sum() + 1e-9))


def _matched_afresh(now: SurfaceView, key: SurfaceView) -> SurfaceTrack:
    here, there = (view.stand._replace(y=view.centre[1]) for view in (now, key))
    return _matched(now, key, transformed(now.positions, here.onto(there)))


def _matched(now: SurfaceView, key: SurfaceView, guess: Pixels) -> SurfaceTrack:
    here, on_key = now.positions, _refined(now, key, guess)
    trust = match(now, key.at(on_key))
    steady = steadied(on_key - here, to_match(now.picture), trust, now.size)
    steady_trust = match(now, key.at(here + steady))
    # Keep the flow as it was where it matches better, as on a limb that moves by itself.
    share = ramp(trust - steady_trust, 0, _WORTH_KEEPING)
    offsets = steady + (on_key - here - steady) * share[..., None]
    trust = steady_trust + (trust - steady_trust) * share
    return SurfaceTrack(now.box, offsets, trust * unstretched(now, key, offsets))


def _refined(now: SurfaceView, other: SurfaceView, guess: Pixels) -> Pixels:
    """Improve a guess of where each pixel of `now` lies on the frame of `other`."""
    step = flow(to_match(now.picture), to_match(other.at(guess)))
    moved = centres(size_of(step), np.eye(3)) + step
    on_plate = transformed(moved, now.to_plate)
    return on_plate + sampled(guess - now.positions, moved, np.eye(3))
