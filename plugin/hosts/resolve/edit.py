"""A timeline in Resolve, and the manners that its API asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ...host import ComposeError, Size

T = TypeVar("T")

VIDEO = "video"
Settings = dict[str, Any]


def must(answer: T, action: str) -> T:
    """Resolve never raises: it answers None or False, as it also does behind any open dialog."""
    if not answer:
        raise ComposeError(f"Resolve would not {action}. Close any open dialog, and try again.")
    return answer


def current_project(resolve: Any) -> Any:
    return must(resolve.GetProjectManager().GetCurrentProject(), "name the open project")


def timelines_of(project: Any) -> list[Any]:
    return [project.GetTimelineByIndex(n + 1) for n in range(project.GetTimelineCount())]


@contextmanager
def on_edit_page(resolve: Any) -> Iterator[None]:
    """Elsewhere, switches and imports may do nothing. Afterwards the artist's view is put back."""
    project = current_project(resolve)
    if project.IsRenderingInProgress():
        raise ComposeError("Resolve is rendering. Try again when it has finished.")
    page, shown = resolve.GetCurrentPage(), project.GetCurrentTimeline()
    try:
        must(page == "edit" or resolve.OpenPage("edit"), "open the Edit page")
        yield
    finally:
        if shown:
            show(project, shown)
        if page and resolve.GetCurrentPage() != page:
            resolve.OpenPage(page)


def show(project: Any, timeline: Any) -> bool:
    """Tracks can be read and changed only in the timeline that is shown."""
    shown = project.GetCurrentTimeline()
    if shown and shown.GetUniqueId() == timeline.GetUniqueId():
        return True
    return bool(project.SetCurrentTimeline(timeline))


@dataclass(frozen=True)
class Edit:
    """It keeps ids, since the artist may open other timelines and projects during a compose."""

    resolve: Any
    project_id: str
    timeline_id: str

    @classmethod
    def shown(cls, resolve: Any) -> Edit:
        project = current_project(resolve)
        timeline = project.GetCurrentTimeline()
        if not timeline:
            raise ComposeError("open a timeline first.")
        # `hasattr` is true of any name.
        if "GetNodeGraph" not in dir(timeline):
            raise ComposeError("this Resolve is too old for the plugin. Use 19.1 or later.")
        return cls(resolve, project.GetUniqueId(), timeline.GetUniqueId())

    @property
    def project(self) -> Any:
        project = current_project(self.resolve)
        if project.GetUniqueId() != self.project_id:
            raise ComposeError("another project was opened. Go back, and compose again.")
        return project

    @property
    def timeline(self) -> Any:
        for timeline in timelines_of(self.project):
            if timeline.GetUniqueId() == self.timeline_id:
                return timeline
        raise ComposeError("the timeline was deleted, so nothing was added.")

    @contextmanager
    def opened(self) -> Iterator[Any]:
        timeline = self.timeline
        with on_edit_page(self.resolve):
            must(show(self.project, timeline), f"open {timeline.GetName()}")
            yield timeline

    def settings(self) -> Settings:
        own = self.timeline.GetSetting() or {}
        shared = must(self.project.GetSetting(), "read the project's settings")
        return {**shared, **own} if own.get("useCustomSettings") == "1" else dict(shared)


def customise(timeline: Any, settings: Settings) -> None:
    """For a timeline of ours. Resolve's answers here are unreliable, so callers read back."""
    timeline.SetSetting("useCustomSettings", "1")
    for name, value in settings.items():
        if str(timeline.GetSetting(name)) != str(value):
            timeline.SetSetting(name, str(value))


def size_settings(size: Size) -> Settings:
    return {"timelineResolutionWidth": str(size[0]), "timelineResolutionHeight": str(size[1])}


def frame_size(settings: Settings) -> Size:
    return int(settings["timelineResolutionWidth"]), int(settings["timelineResolutionHeight"])


def rate_of(settings: Settings) -> float:
    # It may be a number, or text such as `29.97 DF`.
    return float(str(settings["timelineFrameRate"]).split()[0])


def tracks_of(timeline: Any) -> range:
    return range(1, timeline.GetTrackCount(VIDEO) + 1)


def items_on(timeline: Any, track: int) -> list[Any]:
    return list(timeline.GetItemListInTrack(VIDEO, track) or [])


def frames_of(item: Any) -> range:
    """Counted from timecode zero, not from the start of the timeline."""
    start = round(item.GetStart())
    return range(start, start + round(item.GetDuration()))


def playhead(timeline: Any, rate: float) -> int:
    start = timeline.GetStartTimecode()
    now = timeline.GetCurrentTimecode() or start
    return int(timeline.GetStartFrame()) + _count(now, rate) - _count(start, rate)


def _count(timecode: str, rate: float) -> int:
    hours, minutes, seconds, frames = map(int, re.split(r"\D", timecode))
    minutes += 60 * hours
    dropped = round(rate / 15) * (minutes - minutes // 10) if ";" in timecode else 0
    return (60 * minutes + seconds) * round(rate) + frames - dropped
