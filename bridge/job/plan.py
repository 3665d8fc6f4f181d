"""A render as steps. One machine runs them in order; a farm runs each when its needs are met."""

from typing import Literal

from pydantic import Field

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import Value


class PlanStep(Value):
    # It names a farm job and its files.
    name: str = Field(pattern=r"^[\w-]+$")
    kind: Literal["check", "analyse", "frames", "finish"]
    needs: tuple[str, ...] = ()
    # The method's tasks, in order.
    analyses: tuple[str, ...] = ()
    # Each can go to a machine of its own.
    chunks: tuple[FrameRange, ...] = ()
    uses_model: bool = False

    @property
    def task_count(self) -> int:
        return max(len(self.chunks), 1)

    def task(self, index: int) -> "PlanStep":
        """The part that one machine takes."""
        return self.replace(chunks=self.chunks[index : index + 1])


class Plan(Value):
    steps: tuple[PlanStep, ...]
