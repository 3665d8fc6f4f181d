"""Guesses looks without a key: a match to the plate, a contact shadow, and the plate's own sun."""

from mvoc.bridge.shot.look import Contact, Ground, Look
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.estimate.evidence import NO_SUN
from mvoc.engine.methods.fit.estimate.match import matched_blend, matched_grade
from mvoc.engine.methods.fit.estimate.plate_sun import plate_sun
from mvoc.engine.methods.fit.scene.balls import uprightness
from mvoc.engine.methods.fit.scene.view import Viewpoint, foot_of
from mvoc.engine.methods.fit.tracking.shot import ShotTrack
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.layers import Layers


def guess_look(layers: Layers, neighbour: Layers, name: str, body: Body, track: ShotTrack) -> Look:
    """Guess from one frame. `neighbour` is a frame beside it, which tells grain from texture."""
    ground = _ground(layers.frame, name, body, track)
    sun = plate_sun(layers.plate, layers.ground(), Viewpoint.of(ground, body.frame))
    sky = priors.GUESSED_SKY[sun is not None]
    return Look(
        grade=matched_grade(layers, name, body),
        blend=matched_blend(layers, neighbour, name, body),
        ground=ground,
        shadow=sun or NO_SUN,
        contact=Contact(density=(priors.GUESSED_TOUCH,) * 3, ambient=(sky,) * 3),
    )


def _ground(frame: int, name: str, body: Body, track: ShotTrack) -> Ground:
    upright, camera = round(uprightness(body), 2), track.camera(frame)
    lean = round((1 - upright) * priors.GUESSED_LEAN, 3)
    ground = Ground(feet=upright, lean=lean, depth=priors.GUESSED_DEPTH, keystone=1, stance=0.7)
    (x, y), (width, height) = foot_of(body, ground, track.stance(name, frame)), body.frame
    tilt = max(y / width - camera.horizon, camera.drop / priors.TILT_RANGE) / camera.lens
    place = {"column": x / width, "row": y / height, "tilt": tilt, "lens": camera.lens}
    return ground.replace(**{field: round(value, 5) for field, value in place.items()})
