"""What every method is: analysis tasks whose results can be stored, and a way to apply them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import numpy as np

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.look import Lookbook
from mvoc.bridge.shot.methods import METHODS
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
    run: Callable[[Results, OnProgress], Analysis]
    needs: Sequence[str] = ()
    # Its rough share of the work, for estimating the time left.
    cost: float = 1
    # On a farm, only these get a GPU.
    uses_model: bool = False
    # The layer that the task's notices are about. The panel shows them beside it.
    layer: LayerId | None = None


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
    model_digest: str = ""
    threads: int = 1


class Method(ABC):
    """The base class of every method. One that needs no analysis implements only `apply`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def tasks(self) -> list[AnalysisTask]:
        """List the analysis tasks of the whole shot, each after the tasks that it needs."""
        return []

    def needs(self, frame: int) -> Sequence[str]:
        """Name the tasks whose results `apply` reads on this frame."""
        return [task.name for task in self.tasks()]

    @abstractmethod
    def apply(self, layers: Layers, results: Results) -> Passes:
        """Make one frame's passes. Frames run on several threads, so change no shared state."""

    def look(self, results: Results) -> Lookbook | None:
        """Return the look that `--look` can reuse in another render, if the method has one."""
        return None


def choose_method(workspace: Workspace) -> Method:
    """Import and create the method that the job names."""
    spec = METHODS[workspace.job.settings.method]
    method: Method = resolve_name(spec.implementation)(workspace)
    return method
