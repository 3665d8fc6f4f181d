"""What every method is: analysis tasks whose results can be stored, and a way to apply them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.look import Lookbook
from mvoc.engine.pixels.layers import Layers, LayerSource
from mvoc.engine.pixels.passes import Passes


@dataclass(frozen=True)
class Analysis:
    """What a task found. Its facts are JSON, and are shown in `render.json`."""

    facts: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    model_passes: int = 0


# A finished task's result, by the task's name.
Results = Callable[[str], Analysis]


class AnalysisTask(NamedTuple):
    name: str
    # Called with the results so far, and a function that takes the share of this task that is done.
    run: Callable[[Results, Callable[[float], None]], Analysis]
    needs: Sequence[str] = ()
    # Its rough share of the work, for estimating the time left.
    cost: float = 1
    # On a farm, only these get a GPU.
    uses_model: bool = False


class Method(Protocol):
    def tasks(self) -> list[AnalysisTask]:
        """Those of the whole shot, each after the ones it needs."""

    def needs(self, frame: int) -> Sequence[str]:
        """The tasks whose results `apply` reads on this frame."""

    def apply(self, layers: Layers, results: Results) -> Passes: ...

    def look(self, results: Results) -> Lookbook | None:
        """What another render can take over, once any frame's tasks are done."""


class Cache(Protocol):
    """Keeps costly arrays from one render to the next. It may forget them at any time."""

    def get(self, key: str) -> dict[str, np.ndarray] | None: ...

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None: ...


class Workspace(NamedTuple):
    """All that a method is given."""

    job: Job
    footage: LayerSource
    cache: Cache
    # Stands for the contents of the model's files.
    model_digest: str
    threads: int
