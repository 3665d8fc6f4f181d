"""The interface that every method implements. See docs/extending.md for an example.

A method's tasks analyse the shot, and their results are stored. `apply` then renders each frame.
"""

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
    """The result of one task. It is stored in the render's folder, for any machine to read."""

    # `facts` go into `render.json`, so they must be valid JSON. `notices` are shown to the user.
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    model_passes: int = 0


# A `Results` function returns the result of a finished task, given the task's name.
Results = Callable[[str], Analysis]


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


class Method(ABC):
    """The base class of every method. One that needs no analysis implements only `apply`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def tasks(self) -> list[AnalysisTask]:
        """Return the analysis tasks of the whole shot, each after the tasks that it needs."""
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


def choose_method(workspace: Workspace) -> Method:
    spec = METHODS[workspace.job.settings.method]
    method: Method = resolve_name(spec.implementation)(workspace)
    return method
