"""A request to the engine for pictures that compare two renders."""

from typing import Literal

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import Value
from mvoc.bridge.job.report import ColourSpaces
from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.work.base import BaseWork

CompareMode = Literal["difference", "wipe"]


class ComparedComp(Value):
    name: str
    files: Sequence
    spaces: ColourSpaces


class DrawComparison(BaseWork):
    type: Literal["compare"] = "compare"
    comps: tuple[ComparedComp, ComparedComp]
    frames: FrameRange
    show: CompareMode
    # These are the first render's colour config and view.
    ocio: str | None
    view: str | None
    target: Sequence
