"""Prepares the jobs that `render` and `submit` run, and reports what is worth knowing of them."""

from dataclasses import dataclass
from pathlib import Path

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import StrPath
from mvoc.bridge.job.checks import Locate
from mvoc.bridge.job.combined import CombinedTimeline, shot_folders
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.prepare import as_patch, prepare_job
from mvoc.bridge.protocol.messages import Notice
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot.settings import GENERAL, SettingOverrides, flag
from mvoc.bridge.timeline.read import Timeline


@dataclass(frozen=True)
class JobMaker:
    timeline: Timeline
    overrides: SettingOverrides
    locate: Locate
    listen: Listener | None

    def __post_init__(self) -> None:
        self.notify(*self.timeline.notes)

    def notify(self, *notes: str) -> None:
        if self.listen:
            for text in notes:
                self.listen(Notice(text=text))

    def one(
        self,
        shot: str | None,
        out: StrPath,
        frames: FrameRange | None = None,
        patch: StrPath | None = None,
    ) -> Job:
        """Prepare the shot of this name, or the timeline's only shot."""
        if patch and not frames:
            raise InputError("--patch needs --frames, the range to replace.")
        cut = self.timeline.cut(shot)
        job = prepare_job(self.timeline, cut, Path(out), self.overrides, frames, self.locate)
        if not job.model and (unused := [flag(x) for x in self.overrides if x not in GENERAL]):
            self.notify(f"{job.settings.method} does not use {', '.join(unused)}.")
        if job.look and (cut.shot.keys or cut.shot.look_keys):
            self.notify(f"the look of {job.settings.look} stands in for the shot's keys.")
        self.notify(*cut.notes)
        return as_patch(job, Path(patch)) if patch else job

    def each(self, out: StrPath, problems: Problems) -> tuple[list[Job], CombinedTimeline]:
        """Prepare every shot that has elements. One whose input is wrong goes to `problems`."""
        jobs, folders = [], shot_folders(self.timeline, Path(out))
        for name, folder in folders.items():
            with problems.collect(prefix=f"shot {name}: "):
                jobs.append(self.one(name, folder))
            if not jobs or jobs[-1].shot.name != name:
                self.notify(f"shot {name} is left out; the reason follows at the end.")
        return jobs, CombinedTimeline.of(jobs, Path(out), is_whole=len(jobs) == len(folders))
