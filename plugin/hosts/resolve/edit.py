"""Helpers for Resolve's projects and timelines, which work around the quirks of its API."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...host import ComposeError, Size, T

VIDEO = "video"
SettingValues = dict[str, Any]


def require(answer: T, action: str) -> T:
    """Return an API call's answer, or raise "Resolve would not <action>" if the call failed.

    Resolve reports failure by returning None or False, as every call does while a dialog is open.
    """
    if not answer:
        raise ComposeError(f"Resolve would not {action}. Close any open dialog, and try again.")
    return answer


def current_project(resolve: Any) -> Any:
    return require(resolve.GetProjectManager().GetCurrentProject(), "return the open project")


def timelines_of(project: Any) -> list[Any]:
    return [project.GetTimelineByIndex(n + 1) for n in range(project.GetTimelineCount())]


@contextmanager
def on_edit_page(resolve: Any) -> Iterator[None]:
    """Open the Edit page, where edits work reliably. Restore the page and the timeline on exit."""
    project = current_project(resolve)
    if project.IsRenderingInProgress():
        raise ComposeError("Resolve is rendering. Try again when it has finished.")
    page, shown = resolve.GetCurrentPage(), project.GetCurrentTimeline()
    try:
        require(page == "edit" or resolve.OpenPage("edit"), "open the Edit page")
        yield
    finally:
        if shown:
            show(project, shown)
        if page and resolve.GetCurrentPage() != page:
            resolve.OpenPage(page)


def show(project: Any, timeline: Any) -> bool:
    """Make a timeline current, so that its tracks can be edited. Return whether that worked."""
    shown = project.GetCurrentTimeline()
    if shown and shown.GetUniqueId() == timeline.GetUniqueId():
        return True
    return bool(project.SetCurrentTimeline(timeline))


@dataclass(frozen=True)
class TimelineRef:
    """Finds a timeline by its ID, as the artist may switch to another one during a render."""

    resolve: Any
    project_id: str
    timeline_id: str

    @classmethod
    def shown(cls, resolve: Any) -> TimelineRef:
        project = current_project(resolve)
        timeline = project.GetCurrentTimeline()
        if not timeline:
            raise ComposeError("open a timeline first.")
        # Use `dir`, since `hasattr` is true for any name on Resolve's objects.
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
        """Make the timeline current on the Edit page, and restore the artist's view on exit."""
        timeline = self.timeline
        with on_edit_page(self.resolve):
            require(show(self.project, timeline), f"open {timeline.GetName()}")
            yield timeline

    def settings(self) -> SettingValues:
        custom = self.timeline.GetSetting() or {}
        shared = require(self.project.GetSetting(), "read the project's settings")
        return {**shared, **custom} if custom.get("useCustomSettings") == "1" else dict(shared)


def customise(timeline: Any, settings: SettingValues) -> None:
    """Change a timeline's settings. Read them back to check, as Resolve's answer is unreliable."""
    timeline.SetSetting("useCustomSettings", "1")
    for name, value in settings.items():
        if str(timeline.GetSetting(name)) != str(value):
            timeline.SetSetting(name, str(value))


def size_settings(size: Size) -> SettingValues:
    return {"timelineResolutionWidth": str(size[0]), "timelineResolutionHeight": str(size[1])}


def frame_size(settings: SettingValues) -> Size:
    return int(settings["timelineResolutionWidth"]), int(settings["timelineResolutionHeight"])


def rate_of(settings: SettingValues) -> float:
    # The setting may be a number, or text such as `29.97 DF`.
    return float(str(settings["timelineFrameRate"]).split()[0])


def tracks_of(timeline: Any) -> range:
    return range(1, timeline.GetTrackCount(VIDEO) + 1)


def items_on(timeline: Any, track: int) -> list[Any]:
    return list(timeline.GetItemListInTrack(VIDEO, track) or [])


def frames_of(item: Any) -> range:
    """Return an item's frames, counted from timecode zero rather than the timeline's start."""
    start = round(item.GetStart())
    return range(start, start + round(item.GetDuration()))


def playhead(timeline: Any, rate: float) -> int:
    start = timeline.GetStartTimecode()
    now = timeline.GetCurrentTimecode() or start
    elapsed = _timecode_frames(now, rate) - _timecode_frames(start, rate)
    return int(timeline.GetStartFrame()) + elapsed


def _timecode_frames(timecode: str, rate: float) -> int:
    hours, minutes, seconds, frames = map(int, re.split(r"\D", timecode))
    minutes += 60 * hours
    dropped = round(rate / 15) * (minutes - minutes // 10) if ";" in timecode else 0
    return (60 * minutes + seconds) * round(rate) + frames - dropped
