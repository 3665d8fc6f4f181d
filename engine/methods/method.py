"""The interface that every method implements. See docs/extending.md for an example.

A method's tasks analyse the shot, and their results are stored. `apply` then renders each frame.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.carry_report import CarryReport
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.look import Lookbook
from mvoc.engine.pixels.layers import Layers, LayerSource, Matrix
from mvoc.engine.pixels.passes import Passes


@dataclass(frozen=True)
class Analysis:
    """The result of one task. It is stored in the render's folder, for any machine to read."""

    # `facts` go into `render.json`, so they must be valid JSON. `notices` are shown to the user.
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    model_passes: int = 0

    def fields_json(self) -> str:
        """Return everything but the arrays."""
        return json.dumps({name: value for name, value in vars(self).items() if name != "arrays"})


# A `Results` function returns the result of a finished task, given the task's name.
Results = Callable[[str], Analysis]


class CacheRule(NamedTuple):
    """What a task's result depends on, apart from the task's name and the placed footage."""

    # Set this if it depends on the painted keys.
    keys: bool = False
    # This returns everything else, as values whose `repr` tells them apart.
    details: Callable[[Results], object] = lambda _results: None


class AnalysisTask(NamedTuple):
    """A step of analysis. It may read only the results of the tasks named in `needs`."""

    name: str
    # `run` receives the results so far, and a function to call with its progress from 0 to 1.
    run: Callable[[Results, OnProgress], Analysis]
    needs: Sequence[str] = ()
    # The cost is this task's duration relative to the others. It is used to estimate the time left.
    cost: float = 1
    # On a farm, only tasks that use the model get a GPU.
    uses_model: bool = False
    # The panel shows the task's notices beside this layer.
    layer: LayerId | None = None
    # With a rule, the result is cached, and other renders of the same inputs reuse it.
    cached: CacheRule | None = None


class Cache(Protocol):
    """Keeps costly arrays from one render to the next. Any entry may be evicted at any time."""

    def get(self, key: str) -> dict[str, np.ndarray] | None: ...

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None: ...


class Workspace(NamedTuple):
    job: Job
    footage: LayerSource
    cache: Cache
    # The digest identifies the contents of the model's files, for use in cache keys.
    model_digest: str = ""
    threads: int = 1


class ShadowAdjustment(NamedTuple):
    """How an artist's adjustments change the shadows that the carry adds to an element's."""

    # The strength is an RGB factor. `turn` is a 3×3 map of the picture about the element's foot.
    strength: Pixels = np.ones(3, np.float32)
    turn: Matrix = np.eye(3)


class Method(ABC):
    """The base class of every method. One that needs no analysis implements only `apply`."""

    # Set this if `apply` may itself reproduce a key's paint on the plate, as a model does. The
    # carry then adds only what is missing there, and gives way where the method's effects evolve.
    draws_plate_paint = False

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def tasks(self) -> list[AnalysisTask]:
        """Return the analysis tasks of the whole shot, each after the tasks that it needs."""
        return []

    def forecast(self, tasks: Sequence[str]) -> list[str]:
        """Return notices of what these tasks will cost, or raise if they should not start here."""
        return []

    def needs(self, frame: int) -> Sequence[str]:
        """Return the names of the tasks whose results `apply` reads on this frame."""
        return [task.name for task in self.tasks()]

    @abstractmethod
    def apply(self, layers: Layers, results: Results) -> Passes:
        """Make one frame's passes. Frames run on several threads, so change no shared state."""

    def look(self, results: Results) -> Lookbook | None:
        """Return the look that `--look` can reuse in another render, if the method has one."""
        return None

    def lift(self, results: Results, element: str, frame: int) -> float:
        """Return an element's height above the ground, in units of its size, √area."""
        return 0

    def lift_needs(self, frames: range) -> Sequence[str]:
        """Return the names of the tasks whose results `lift` reads on these frames."""
        return []

    def unadjusted(self) -> "Method":
        """Return this method without `--adjust` and dialled keys, if they change its passes."""
        return self

    def shadow_adjustment(
        self, results: Results, frame: int, key: int, element: str
    ) -> ShadowAdjustment:
        """Return how the adjustments on a frame change an element's shadow from that of a key."""
        return ShadowAdjustment()

    def carry_report(self, results: Results, is_done: Callable[[str], bool]) -> CarryReport | None:
        """Return the report on the keys whose tasks are done, if the method ends with the carry."""
        return None

    def held_out(self, passes: Passes, layers: Layers) -> Passes:
        """Return the passes with no shadow or light on the holdout."""
        return passes.behind(layers.holdout)

    def passes(self, layers: Layers, results: Results) -> Passes:
        """Return a frame's finished passes. This is what renders and previews call."""
        return self.held_out(self.apply(layers, results), layers)
