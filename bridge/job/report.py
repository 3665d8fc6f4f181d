"""`render.json`, the report of a render. It is written last, so it marks a finished render."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field

from mvoc.bridge.base.value import Value
from mvoc.bridge.job.carry_report import CarryReport
from mvoc.bridge.job.patch import Patch

REPORT = "render.json"


class ColourSpaces(Value):
    """The colour spaces of a render's files: `working` for the passes, and `comp` for the comp."""

    working: str
    comp: str
    # Reports before version 0.5 do not name the plate's space.
    plate: str | None = Field(default=None, exclude_if=lambda space: space is None)


class RenderReport(Value):
    # A pipeline may add entries of its own to the file.
    model_config = ConfigDict(extra="ignore")

    format: int = 1
    shot: str
    identity: str
    method: str
    model: str | None
    licence: str | None
    model_passes: int
    # The elements are listed by name, back to front.
    elements: list[str]
    # Each pair is the first and last frame of an unbroken run of finished frames.
    frames: list[tuple[int, int]] = Field(min_length=1)
    colour: ColourSpaces
    settings: dict[str, Any]
    patch: Patch | None
    # This maps the name of each of the method's analysis tasks to what the task measured.
    analysis: dict[str, dict[str, Any]]
    carry: CarryReport | None = None
    notices: list[str]
    versions: dict[str, str]
    threads: int
    # The timings are in seconds, by stage.
    timings: dict[str, float]

    @property
    def is_movie(self) -> bool:
        """Return whether the comp was delivered as `comp/comp.mov`."""
        return self.settings.get("format") == "prores"

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """Read the report in a render's folder. Return None if it is missing or damaged."""
        with suppress(OSError, ValueError):
            return cls.model_validate_json((folder / REPORT).read_text(encoding="utf-8-sig"))
        return None
