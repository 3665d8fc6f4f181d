"""Learns the floors, which are the shadows and reflections, of all elements on some keys."""

from typing import NamedTuple

import numpy as np

from mvoc.bridge.protocol.progress import OnProgress, part_of
from mvoc.bridge.shot.look import Ground, Look
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.backdrop import Backdrop
from mvoc.engine.methods.fit.draw.floor import Figure, floor_of, shadow_and_light, sunlight
from mvoc.engine.methods.fit.estimate import shapes
from mvoc.engine.methods.fit.estimate.densities import has_reflection
from mvoc.engine.methods.fit.estimate.evidence import NO_SUN, Evidence, Surround
from mvoc.engine.methods.fit.estimate.finish import finished, with_second_light
from mvoc.engine.methods.fit.estimate.floor_search import FloorSearch
from mvoc.engine.methods.fit.estimate.scene_search import Sighting, solve_scene
from mvoc.engine.methods.fit.scene.balls import uprightness
from mvoc.engine.methods.fit.scene.view import foot_of
from mvoc.engine.methods.fit.tracking.shot import ShotTrack
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.filters import visibility_of_error
from mvoc.engine.pixels.parallel.threads import map_at_once


class KeyEvidence(NamedTuple):
    frame: int
    evidence: Evidence
    figures: dict[str, Figure]


def learn_floors(
    keys: list[KeyEvidence], track: ShotTrack, on_progress: OnProgress
) -> dict[int, dict[str, Look]]:
    sightings: list[Sighting] = []
    for index, key in enumerate(keys):
        sightings += _sightings(key, track, part_of(on_progress, index, len(keys) + 1))
    sightings.sort(key=lambda each: -each.without)
    most, by_frame = priors.MOST_VIEWS, {key.frame: key for key in keys}
    groups = [sightings[start : start + most] for start in range(0, len(sightings), most)]
    floors: dict[int, dict[str, Look]] = {key.frame: {} for key in keys}
    for group in groups:
        solved, done = _solved(group, track)
        lit = next((look.shadow for look in done if any(look.shadow.density)), None)
        for each, scene, look in zip(group, solved, done, strict=True):
            if lit and look.shadow == NO_SUN and each.view.hides_shadow(scene):
                # The key says nothing of this shadow, so it is like the others.
                like = lit.model_dump(include={"density", "softness", "spread"})
                look = look.replace(shadow=scene.shadow.replace(**like))
            key = by_frame[each.frame]
            floors[key.frame][each.name] = _with_merge(look, key.figures[each.name], key.evidence)
    return floors


def _solved(group: list[Sighting], track: ShotTrack) -> tuple[list[Look], list[Look]]:
    """Return the sightings' looks in one scene, and those looks finished."""
    solved = solve_scene(group, track.move)
    done = map_at_once(lambda pair: finished(*pair), zip(group, solved, strict=True))
    has_sun = any(any(look.shadow.density) for look in done)
    if has_sun or not any(look.ground.wall_row for look in done):
        return solved, done
    # Only a sun's shadow shows a wall. That shadow was not real, and neither is its wall or camera.
    flat = [look.replace(ground=look.ground.replace(wall_row=0, wall_slope=0)) for look in done]
    pairs = zip(group, flat, strict=True)
    return _solved([Sighting(x.frame, x.name, x.view, look, x.camera) for x, look in pairs], track)


def _sightings(key: KeyEvidence, track: ShotTrack, on_progress: OnProgress) -> list[Sighting]:
    """Search each element's floor, largest first. Then search again with the others' in place."""
    figures, looks = key.figures, dict[str, Look]()
    views = {name: Surround.wide(figure, key.evidence) for name, figure in figures.items()}
    blanks = {name: _blank(figure) for name, figure in figures.items()}
    cameras = {
        name: shapes.camera_priors(track.camera(key.frame), blanks[name].ground.row * view.aspect)
        for name, view in views.items()
    }

    def among_others(name: str) -> Surround:
        others = {each: figure for each, figure in figures.items() if each != name}
        known = [(figure, looks[each]) for each, figure in others.items() if each in looks]
        return views[name].among([*others.values()], known)

    def search(name: str) -> FloorSearch:
        return FloorSearch(among_others(name), blanks[name], cameras[name])

    largest_first = sorted(figures, key=lambda name: -figures[name].body.size)
    for name in largest_first:
        looks[name] = search(name).find()
        on_progress(len(looks) / len(figures))
    for name in largest_first if len(figures) > 1 else ():
        # The elements share one light, so another element's shadow may be a better starting point.
        hints = [looks[name], *(look for each, look in looks.items() if each != name)]
        looks[name] = search(name).find(hints[:4])
    for name in largest_first:
        look = looks[name] = with_second_light(among_others(name), looks[name])
        # A second light would show on the larger element too. Without one there, a smaller
        # element's second shadow would only mend what the larger one's shadow misses.
        if any(look.shadow.density) and not any(look.second_shadow.density):
            break
    return [
        Sighting(key.frame, name, _close_up(among_others(name), look), look, cameras[name])
        for name, look in looks.items()
    ]


def _blank(figure: Figure) -> Look:
    body = figure.body
    ground = Ground(feet=round(uprightness(body), 2))
    column, row = np.divide(foot_of(body, ground, figure.stance), body.frame).round(5).tolist()
    return Look(ground=ground.replace(row=row, column=column), shadow=shapes.LIT)


def _close_up(wide: Surround, look: Look) -> Surround:
    """Return a fine view of the part of the plate that a rough look affects."""
    body = wide.figure.body
    shadows = [each for each in (look.shadow, look.second_shadow) if any(each.density)]
    covers = [wide.sky(look)[0], *(wide.sun(look, each) for each in shadows)]
    covers += [wide.mirror(look)[..., 3:]] if has_reflection(look) else []
    found, frame = Box.around(np.max(covers, axis=0) > 0.05), Box(0, 0, *body.frame)
    box = body.box.joined(wide.canvas.in_frame(found)) if found else body.box
    box = box.grown(round(0.4 * body.size)).within(frame) or frame
    return wide.closer(box, priors.FINE_SIZE, priors.FINE_PIXELS)


def _with_merge(look: Look, figure: Figure, evidence: Evidence) -> Look:
    """Stop merging with the plate's own shadows, if the key's shadow darkens them further."""
    doubled = look.replace(shadow=look.shadow.replace(merge=0))
    backdrop = Backdrop.of(evidence.plate, evidence.relief)
    merged_floor, doubled_floor = (floor_of(figure, each, backdrop) for each in (look, doubled))
    if merged_floor is None or doubled_floor is None:
        return look
    box, floors = merged_floor.box, ([merged_floor], [doubled_floor])
    darker = sunlight(floors[0], box) - sunlight(floors[1], box)
    differ = (darker > 0.05) & (evidence.open[box.slices] > 0.99)
    key, before = evidence.key[box.slices][differ], evidence.before[box.slices][differ]
    weight = visibility_of_error(before)
    merged_miss, doubled_miss = (
        np.sum(((key - before * shadow[differ] - light[differ]) * weight) ** 2)
        for shadow, light in (shadow_and_light(each, box) for each in floors)
    )
    return doubled if doubled_miss < priors.DOUBLING_MARGIN * merged_miss else look
