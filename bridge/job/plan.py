"""The steps of a render. One machine runs them in order, and a farm runs each as a farm job."""

from typing import Literal

from pydantic import Field

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import Value


class PlanStep(Value):
    # The name is also used for the step's farm job and its files.
    name: str = Field(pattern=r"^[\w-]+$")
    kind: Literal["check", "analyse", "frames", "finish"]
    # These are the names of the steps that must finish before this step starts.
    needs: tuple[str, ...] = ()
    # These are the names of the method's analysis tasks that this step runs, in order.
    analyses: tuple[str, ...] = ()
    # Each chunk of frames can go to a different machine.
    chunks: tuple[FrameRange, ...] = ()
    uses_model: bool = False

    @property
    def task_count(self) -> int:
        return max(len(self.chunks), 1)

    def task(self, index: int) -> "PlanStep":
        """Return the part of this step that one farm task runs."""
        return self.replace(chunks=self.chunks[index : index + 1])


class Plan(Value):
    steps: tuple[PlanStep, ...]
