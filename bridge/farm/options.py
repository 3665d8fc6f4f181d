"""The options for submitting to a farm. None of them changes the picture."""

from typing import Annotated

from pydantic import Field

from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.base.paths import PathMap
from mvoc.bridge.base.registry import Registry
from mvoc.bridge.base.value import Value

# Line breaks are refused, because one would start another entry in a job file.
Line = Annotated[str, Field(pattern=r"^[^\p{Cc}\p{Zl}\p{Zp}]*$")]
Pool = Annotated[str, Field(pattern=r"^\w[\w.,-]*$")]


class FarmOptions(Value):
    farm: Annotated[str, Registry("farm")] = Field(description="The kind of farm.")
    pool: Pool | None = Field(default=None, description="The pool or partition to run in.")
    gpu_pool: Pool | None = Field(default=None, description="The pool for a model's tasks.")
    priority: int | None = Field(default=None, ge=0, le=100, description="From 0 to 100.")
    chunk: int = Field(default=10, ge=1, le=MAX_FRAMES, description="Frames in a task.")
    gpus: int = Field(default=1, ge=0, le=8, description="GPUs that a model's task asks for.")
    command: tuple[Line, ...] = Field(
        default=(), description="What starts mvoc on a worker; else this install, at the same path."
    )
    path_map: PathMap = Field(default=(), description="Where workers find paths that start so.")
    farm_option: dict[Annotated[str, Field(pattern=r"^\w[\w.:-]*$")], Line] = Field(
        default_factory=dict, description="Passed on to the farm, such as time=2:00:00."
    )

    def pool_for(self, uses_gpu: bool) -> str | None:
        return (uses_gpu and self.gpu_pool) or self.pool
