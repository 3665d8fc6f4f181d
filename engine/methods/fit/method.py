"""The `fit` method: one task for each key, and a blend of their looks on every frame."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from mvoc.bridge.placement import blend_weights
from mvoc.engine.layers import Layers, size_of
from mvoc.engine.methods.fit.grade import graded
from mvoc.engine.methods.fit.look import Look, fit_looks, overall_gain
from mvoc.engine.methods.fit.shadow import Caster, darkness, shadow_pass
from mvoc.engine.methods.method import Analysis, Results, Task, Workspace
from mvoc.engine.passes import Passes

_NOTABLE_GAIN = 0.03


class Fit:
    def __init__(self, workspace: Workspace) -> None:
        self._footage = workspace.footage
        self._tasks = {frame: f"key_{frame}" for frame in workspace.job.shot.key_frames}

    def tasks(self) -> list[Task]:
        return [Task(name, partial(self._fit_key, frame)) for frame, name in self._tasks.items()]

    def needs(self, frame: int) -> list[str]:
        # The nearest keys may not show an element, so a farther one may count.
        return list(self._tasks.values())

    def _fit_key(self, frame: int, _: Results, reached: Callable[[float], None]) -> Analysis:
        layers = self._footage.layers(frame)
        key = self._footage.key(layers)
        gain = overall_gain(layers, key)
        looks = fit_looks(layers, key / gain, reached)
        notices = [
            f"{name} does not show on frame {frame}, so that key does not affect it."
            for name in layers.elements
            if name not in looks
        ]
        if abs(gain - 1).max() > _NOTABLE_GAIN:
            notices.append(
                f"the key on frame {frame} also grades the whole plate, by "
                f"{', '.join(f'{each:.2f}' for each in gain)}; fit leaves that out."
            )
        return Analysis({name: look.to_facts() for name, look in looks.items()}, notices=notices)

    def apply(self, layers: Layers, results: Results) -> Passes:
        keys = {frame: results(task).facts for frame, task in self._tasks.items()}
        size, darknesses, elements = size_of(layers.plate), {}, dict(layers.elements)
        for name, rgba in layers.elements.items():
            weights = blend_weights([frame for frame in keys if name in keys[frame]], layers.frame)
            if weights:
                looks = [(Look.from_facts(keys[frame][name]), weights[frame]) for frame in weights]
                caster = Caster.of(layers.silhouette(name))
                shadows = (darkness(caster, look.shadow, size) * weight for look, weight in looks)
                darknesses[name] = reduce(np.add, shadows)
                elements[name] = graded(
                    rgba, sum((look.grade * weight for look, weight in looks), np.zeros((3, 4)))
                )
        shadow = shadow_pass(darknesses.values(), size)
        return Passes(shadow, np.zeros_like(layers.plate), elements, shadow_claims=darknesses)
