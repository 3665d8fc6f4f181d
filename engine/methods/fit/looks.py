"""Gets a shot's looks from its keys, an earlier render or a guess, and paints frames with them."""

import json
from functools import partial

import numpy as np

from mvoc.bridge.base.errors import InputError, LayerId, Problems
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.messages import VERSION
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.look import Look, Lookbook
from mvoc.bridge.shot.notes import plain_values
from mvoc.bridge.shot.placement import blend_weights
from mvoc.engine.methods.digest import digest
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.adjustment import as_reference, shadow_adjustment
from mvoc.engine.methods.fit.draw.blend import with_defocus
from mvoc.engine.methods.fit.draw.paint import KeyedLook, Mix, paint
from mvoc.engine.methods.fit.estimate import key_checks
from mvoc.engine.methods.fit.estimate.floors import KeyEvidence, learn_floors
from mvoc.engine.methods.fit.estimate.focus import defocus_of
from mvoc.engine.methods.fit.estimate.guess import guess_look
from mvoc.engine.methods.fit.estimate.learn import gather_evidence, learn_colours, visible_bodies
from mvoc.engine.methods.fit.scene.light import seen_from
from mvoc.engine.methods.fit.scene.relief import moved_relief, relief_of
from mvoc.engine.methods.fit.scene.view import Stance, Viewpoint
from mvoc.engine.methods.fit.tracking.shot import ShotTrack, track_shot
from mvoc.engine.methods.method import Analysis, AnalysisTask, Results, ShadowAdjustment, Workspace
from mvoc.engine.pixels.body import body_of
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes

CHECK, TRACK, SCENE, GUESS = "poses", "track", "scene", "auto_key"
_NO_PAINT = (
    "a reused look has its grades, shadows and reflections, but carries no paint from its keys. "
    "To carry paint, give this shot a key of its own."
)
_NO_GROUND = (
    "the depth pass shows no ground below the elements on the first frame, and is ignored on such "
    "frames. Check that it is the plate's depth, and that its values are not clipped."
)
_OWN_SET = (
    "the reused look has a wall or a lamp, which stands where it did in the look's own shot. On "
    "another set, add --adjust ground.wall_row=0 --adjust shadow.nearness=0."
)


class Looks:
    def __init__(self, workspace: Workspace) -> None:
        self._job, self._footage, self._cache = workspace.job, workspace.footage, workspace.cache
        self._frames = self._job.shot.frames
        self._keys = {frame: f"key_{frame}" for frame in self._job.shot.key_frames}
        self._guesses = not self._keys and not self._job.look

    def tasks(self) -> list[AnalysisTask]:
        keys = [
            AnalysisTask(
                name, partial(self._learn, frame), [TRACK, SCENE], layer=LayerId("key", str(frame))
            )
            for frame, name in self._keys.items()
        ]
        track = AnalysisTask(TRACK, self._track, cost=self._frames.count / 24)
        # The check comes first, so that a bad key is refused before the whole shot is read.
        check = AnalysisTask(CHECK, self._check, cost=0.1 * len(keys) + 0.01)
        guesses = [AnalysisTask(GUESS, self._guess, [TRACK])] if self._guesses else []
        scene = [AnalysisTask(SCENE, self._solve_scene, [CHECK, TRACK], cost=2)] if keys else []
        return [check, track, *scene, *keys, *guesses]

    def book(self, results: Results) -> Lookbook:
        """Return the shot's looks, with the artist's adjustments but without any notes."""
        if self._job.look:
            keys = self._job.look.keys
        else:
            tasks = {self._frames.first: GUESS} if self._guesses else self._keys
            keys = {
                frame: {
                    name: Look.model_validate(each) for name, each in results(task).facts.items()
                }
                for frame, task in tasks.items()
            }
        if dialled_keys := self._job.shot.dialled_keys:
            book = Lookbook(working_space=self._job.working_space, keys=keys)
            # A guessed look is only the dialled keys' starting point, so it is not kept as a key.
            keys = ({} if self._guesses else keys) | book.keyframed(dialled_keys)
        adjust = plain_values(self._job.settings.adjust)
        adjusted = {
            frame: {name: look.adjusted(name, adjust) for name, look in looks.items()}
            for frame, looks in keys.items()
        }
        return Lookbook(working_space=self._job.working_space, keys=adjusted)

    def draw(self, layers: Layers, results: Results) -> Passes:
        keys, track, mixes = self.book(results).keys, self._track_in(results), dict[str, Mix]()
        for name in layers.elements:
            # Blend only the keys that show this element, even if other keys are nearer.
            weights = blend_weights([frame for frame in keys if name in keys[frame]], layers.frame)
            looks = [
                KeyedLook(
                    self._noted(keys[x][name], name, layers.frame), w, track.move(x, layers.frame)
                )
                for x, w in weights.items()
            ]
            mixes |= {name: Mix(track.stance(name, layers.frame), looks)} if looks else {}
        defocus = {name: mix.defocus for name, mix in mixes.items()}
        return paint(with_defocus(layers, defocus), mixes, self._relief(layers, track))

    def lift(self, results: Results, element: str, frame: int) -> float:
        return self._track_in(results).jump(element, frame)

    def shadow_adjustment(
        self, results: Results, frame: int, key: int, element: str
    ) -> ShadowAdjustment:
        learned = as_reference(Look.model_validate(results(self._keys[key]).facts.get(element, {})))
        strength, turn = np.zeros(3, np.float32), np.zeros((3, 3))
        for keyed, weight in blend_weights(self._job.key_frames, frame).items():
            dialled = learned.adjusted(element, self._job.shot.dialled_keys.get(keyed, {}))
            adjusted = dialled.adjusted(element, plain_values(self._job.settings.adjust))
            own = shadow_adjustment(learned, self._noted(adjusted, element, frame))
            strength, turn = strength + own.strength * np.float32(weight), turn + own.turn * weight
        return ShadowAdjustment(strength, turn)

    def _noted(self, look: Look, element: str, frame: int) -> Look:
        for note, weight in self._job.notes_on(frame):
            look = note.applied(look, element, weight)
        return look

    def _relief(self, layers: Layers, track: ShotTrack) -> Pixels | None:
        if (depth := layers.depth) is None or (clip := self._job.shot.depth) is None:
            return None
        # A still depth pass belongs to the shot's first frame, and moves on with the plate.
        own = self._frames.first if isinstance(clip.footage, Still) else layers.frame
        top = min(track.camera(own).foot * depth.shape[1] / depth.shape[0], priors.HIGHEST_SEED)

        def measure() -> Pixels | None:
            relief = relief_of(depth[..., 0], layers.ground(), top)
            return None if relief is None else moved_relief(relief, track.move(own, layers.frame))

        return layers.memo.get("relief", None, measure)

    def _track_in(self, results: Results) -> ShotTrack:
        return ShotTrack(results(TRACK), self._frames)

    def _track(self, _: Results, on_progress: OnProgress) -> Analysis:
        tracked = track_shot(self._footage, self._frames, on_progress)
        if self._job.shot.depth is None:
            return tracked
        first, track = self._footage.layers(self._frames.first), ShotTrack(tracked, self._frames)
        notices = [_NO_GROUND] if self._relief(first, track) is None else []
        return Analysis(tracked.facts, tracked.arrays, notices)

    def _check(self, _: Results, _on_progress: OnProgress) -> Analysis:
        problems = Problems()
        for frame in self._keys:
            with problems.collect(LayerId("key", str(frame))):
                self._check_key(frame)
        problems.raise_if_any()
        return Analysis(notices=_reuse_notices(self._job.look) if self._job.look else [])

    def _check_key(self, frame: int) -> None:
        layers, key, _ = self._key(frame)
        if key_checks.has_other_view(layers, key):
            raise InputError(
                f"the key on frame {frame} shows the plate in another place, as another frame "
                "would.",
                "Check its frame; or if the plate has changed, render with --look and the earlier "
                "version's folder.",
                "key_mismatch",
            )
        bodies = visible_bodies(layers).items()
        moved = [name for name, x in bodies if key_checks.has_other_pose(layers, key, name, x)]
        if moved:
            raise InputError(
                f"the key on frame {frame} shows {' and '.join(moved)} in another pose or place.",
                "If it was painted on an earlier version, render with --look and that version's "
                "folder. Otherwise check its frame, or paint it again.",
                "key_mismatch",
            )

    def _key(self, frame: int) -> tuple[Layers, Pixels, dict[str, float]]:
        """Return the layers in the key's focus, the key less its overall gain, and the defocus."""
        layers = self._footage.layers(frame)
        key = self._footage.key(layers)
        key = key / key_checks.overall_gain(layers, key)
        bodies = visible_bodies(layers).items()
        defocus = {name: defocus_of(layers, key, name, body) for name, body in bodies}
        return with_defocus(layers, defocus), key, defocus

    def _evidence(self, frame: int, track: ShotTrack) -> KeyEvidence:
        layers, key, _ = self._key(frame)
        return gather_evidence(layers, key, self._relief(layers, track), _stances(layers, track))

    def _solve_scene(self, results: Results, on_progress: OnProgress) -> Analysis:
        """Solve the scene, or take it from the cache if only the settings have changed."""
        frames, tracked = sorted(self._keys), results(TRACK)
        spread = np.linspace(0, len(frames) - 1, priors.MOST_KEYS).round().astype(int)
        frames = [frames[index] for index in np.unique(spread)]
        arrays = (x for pair in sorted(tracked.arrays.items()) for x in pair)
        inputs = VERSION, self._frames, tracked.facts, *arrays, *map(self._key_digest, frames)
        name = f"{SCENE}_{digest(*inputs)}"
        if stored := self._cache.get(name):
            return Analysis(json.loads(stored[SCENE].tobytes()))
        track = self._track_in(results)
        floors = learn_floors([self._evidence(x, track) for x in frames], track, on_progress)
        facts = {
            str(frame): {name: x.model_dump(mode="json") for name, x in looks.items()}
            for frame, looks in floors.items()
        }
        self._cache.put(name, {SCENE: np.frombuffer(json.dumps(facts).encode(), np.uint8)})
        return Analysis(facts)

    def _key_digest(self, frame: int) -> str:
        layers, depth = self._footage.layers(frame), self._job.shot.depth
        elements = (x for name in layers.elements for x in (name, layers.uncut(name)))
        pictures = self._footage.key(layers), layers.plate, layers.holdout, layers.depth
        return digest(frame, depth and isinstance(depth.footage, Still), *pictures, *elements)

    def _learn(self, frame: int, results: Results, on_progress: OnProgress) -> Analysis:
        track, solved = self._track_in(results), results(SCENE).facts.get(str(frame))
        if solved is None:
            floors = learn_floors([self._evidence(frame, track)], track, on_progress)[frame]
        else:
            floors = {name: Look.model_validate(each) for name, each in solved.items()}
        layers, key, defocus = self._key(frame)
        looks = learn_colours(
            layers, key, self._relief(layers, track), _stances(layers, track), floors
        )
        facts = {
            name: look.adjusted(name, {"blend.defocus": defocus.get(name, 0)}).model_dump(
                mode="json"
            )
            for name, look in looks.items()
        }
        notices = [
            f"{name} does not show on frame {frame}, so that key does not affect it."
            for name in layers.elements
            if name not in looks
        ]
        return Analysis(facts, notices=notices)

    def _guess(self, results: Results, _: OnProgress) -> Analysis:
        looks, track = {}, self._track_in(results)
        for name in self._job.shot.element_names:
            layers = self._footage.layers(frame := track.clearest_frame(name))
            if body := body_of(layers, name):
                neighbour = self._footage.layers(self._frames.beside(frame))
                look = guess_look(layers, neighbour, name, body, track)
                # The look is stored for the shot's first frame, from which the camera has moved.
                back, foot = (
                    track.move(frame, self._frames.first),
                    Viewpoint.of(look.ground, body.frame).foot,
                )
                looks[name] = seen_from(look, foot, body.frame, back).look.model_dump(mode="json")
        return Analysis(looks)


def _reuse_notices(book: Lookbook) -> list[str]:
    looks = [look for each in book.keys.values() for look in each.values()]
    is_local = any(look.ground.wall_row or look.shadow.nearness for look in looks)
    return [_NO_PAINT, _OWN_SET] if is_local else [_NO_PAINT]


def _stances(layers: Layers, track: ShotTrack) -> dict[str, Stance]:
    return {name: track.stance(name, layers.frame) for name in layers.elements}
