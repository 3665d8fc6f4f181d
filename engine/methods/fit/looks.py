"""Gets a shot's looks from its keys, an earlier render or a guess, and paints frames with them."""

from functools import cached_property, partial

import numpy as np

from mvoc.bridge.base.errors import InputError, LayerId, Problems
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.look import Look, Lookbook
from mvoc.bridge.shot.notes import plain_values
from mvoc.bridge.shot.placement import blend_weights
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
from mvoc.engine.methods.fit.tracking.shot import ShotTrack, TrackPlan
from mvoc.engine.methods.method import (
    Analysis,
    AnalysisTask,
    CacheRule,
    Results,
    ShadowAdjustment,
    Workspace,
)
from mvoc.engine.pixels.body import body_of
from mvoc.engine.pixels.layers import Layers, resized, size_of
from mvoc.engine.pixels.memo import Memo
from mvoc.engine.pixels.passes import Passes

CHECK, GROUND, SCENE, GUESS = "poses", "ground", "scene", "auto_key"
_NO_PAINT = (
    "a reused look has its grades, shadows and reflections, but carries no paint from its keys. "
    "To carry paint, give this shot a key of its own."
)
_NO_GROUND = (
    "the depth pass shows no ground below the elements on frame {}, and is ignored on such "
    "frames. Check that it is the plate's depth, and that its values are not clipped."
)
_OWN_SET = (
    "the reused look has a wall or a lamp, which stands where it did in the look's own shot. On "
    "another set, add --adjust ground.wall_row=0 --adjust shadow.nearness=0."
)


class Looks:
    def __init__(self, workspace: Workspace) -> None:
        self._job, self._footage = workspace.job, workspace.footage
        self._frames = self._job.shot.frames
        self._keys = {frame: f"key_{frame}" for frame in self._job.shot.key_frames}
        self._guesses = not self._keys and not self._job.look
        self._keyed = [*(self._job.look.keys if self._job.look else self._keys)]
        self._memo = Memo()
        self.track = TrackPlan(self._footage, self._frames.numbers, self._keyed)

    def tasks(self) -> list[AnalysisTask]:
        # The check comes first, so that a bad key is refused before anything is tracked.
        check = AnalysisTask(CHECK, self._check, cost=0.1 * len(self._keys) + 0.01)
        return [check, *self.track.tasks(), *self._learning]

    def needs(self, frame: int) -> list[str]:
        frames = [frame, *self._job.shot.dialled_keys]
        return [CHECK, *self._tracked(frames), *(task.name for task in self._learning)]

    @cached_property
    def _learning(self) -> list[AnalysisTask]:
        tracked, by_keys = self._tracked(self._keyed), CacheRule(keys=True)
        tasks = [AnalysisTask(GROUND, self._check_ground, tracked, 0.01)] * bool(
            self._job.shot.depth
        )
        if self._guesses:
            needs = self.track.needs(self._frames.numbers)
            return [*tasks, AnalysisTask(GUESS, self._guess, needs, cached=CacheRule())]
        if self._keys:
            tasks.append(
                AnalysisTask(SCENE, self._solve_scene, [CHECK, *tracked], 2, cached=by_keys)
            )
        for frame, name in self._keys.items():
            learn, layer = partial(self._learn, frame), LayerId("key", str(frame))
            tasks.append(AnalysisTask(name, learn, [*tracked, SCENE], layer=layer, cached=by_keys))
        return tasks

    def _tracked(self, frames: list[int]) -> list[str]:
        """Return the tasks that track some frames, and the frame of any still depth pass."""
        return self.track.needs([*frames, *(self._depth_frame(x) for x in frames[:1])])

    def _depth_frame(self, frame: int) -> int:
        """A still depth pass belongs to the shot's first frame, and moves on with the plate."""
        depth = self._job.shot.depth
        return self._frames.first if depth and isinstance(depth.footage, Still) else frame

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
        if (depth := layers.depth) is None:
            return None
        own = self._depth_frame(layers.frame)
        top = min(track.camera(own).foot * depth.shape[1] / depth.shape[0], priors.HIGHEST_SEED)

        def measure() -> Pixels | None:
            relief = relief_of(depth[..., 0], layers.ground(), top)
            return None if relief is None else moved_relief(relief, track.move(own, layers.frame))

        return layers.memo.get("relief", None, measure)

    def _track_in(self, results: Results) -> ShotTrack:
        return ShotTrack(self.track, results)

    def _check_ground(self, results: Results, _: OnProgress) -> Analysis:
        layers = self._footage.layers(self.track.first.frames[0])
        has_ground = self._relief(layers, self._track_in(results)) is not None
        return Analysis(notices=[] if has_ground else [_NO_GROUND.format(layers.frame)])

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
        return self._memo.get("key", frame, partial(self._read_key, frame))

    def _read_key(self, frame: int) -> tuple[Layers, Pixels, dict[str, float]]:
        layers = self._footage.layers(frame)
        key = self._footage.key(layers)
        key = key / key_checks.overall_gain(layers, key)
        bodies = visible_bodies(layers).items()
        defocus = {name: defocus_of(layers, key, name, body) for name, body in bodies}
        return with_defocus(layers, defocus), key, defocus

    def _evidence(self, frame: int, track: ShotTrack) -> KeyEvidence:
        layers, key, _ = self._key(frame)
        relief, stances = self._relief(layers, track), _stances(layers, track)
        return gather_evidence(*_no_finer_than_needed(layers, key), relief, stances)

    def _solve_scene(self, results: Results, on_progress: OnProgress) -> Analysis:
        frames, track = sorted(self._keys), self._track_in(results)
        spread = np.linspace(0, len(frames) - 1, priors.MOST_KEYS).round().astype(int)
        keys = [self._evidence(frames[index], track) for index in np.unique(spread)]
        facts = {
            str(frame): {name: x.model_dump(mode="json") for name, x in looks.items()}
            for frame, looks in learn_floors(keys, track, on_progress).items()
        }
        return Analysis(facts)

    def _learn(self, frame: int, results: Results, on_progress: OnProgress) -> Analysis:
        track, solved = self._track_in(results), results(SCENE).facts.get(str(frame))
        if solved is None:
            floors = learn_floors([self._evidence(frame, track)], track, on_progress)[frame]
        else:
            floors = {name: Look.model_validate(each) for name, each in solved.items()}
        layers, key, defocus = self._key(frame)
        # Free the key's pictures, which no later task reads.
        self._memo = Memo()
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


def _no_finer_than_needed(layers: Layers, key: Pixels) -> tuple[Layers, Pixels]:
    """Shrink a key by a whole factor, as far as its smallest element's shadow stays sharp."""
    smallest = min((body.size for body in visible_bodies(layers).values()), default=0)
    if (step := int(smallest / priors.SHARP_CELLS)) < 2:
        return layers, key
    width, height = (max(each // step, 1) for each in size_of(key))
    return layers.resized((width, height)), resized(key, (width, height))


def _reuse_notices(book: Lookbook) -> list[str]:
    looks = [look for each in book.keys.values() for look in each.values()]
    is_local = any(look.ground.wall_row or look.shadow.nearness for look in looks)
    return [_NO_PAINT, _OWN_SET] if is_local else [_NO_PAINT]


def _stances(layers: Layers, track: ShotTrack) -> dict[str, Stance]:
    return {name: track.stance(name, layers.frame) for name in layers.elements}
