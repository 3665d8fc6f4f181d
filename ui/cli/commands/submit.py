"""`mvoc submit`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.api.submitter import Submitter
from mvoc.bridge.base.errors import InputError, MvocError, Problems, explain
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.client.saved import load_saved
from mvoc.bridge.job.checks import as_patch, prepare_cut
from mvoc.bridge.job.combined import CombinedTimeline, shot_folders
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.shot import free_name
from mvoc.bridge.timeline.read import Timeline, read_timeline
from mvoc.ui.cli.commands.render import note, patch_option, shot_options
from mvoc.ui.cli.flags.farm import chosen_farm, farm_options, take_farm_flags
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags
from mvoc.ui.cli.flags.options import (
    SettingsCommand,
    chosen_settings,
    frames_option,
    settings_options,
)


@click.command(cls=SettingsCommand)
@click.argument("timelines", metavar="SHOT...", nargs=-1, required=True, type=Path)
@click.option("-o", "--out", required=True, type=Path, metavar="FOLDER", help="For the results.")
@farm_options
@click.option("--dry-run", type=Path, metavar="DIR", help="Only write the job files, to here.")
@frames_option("Render only these frames.")
@patch_option
@shot_options
@timeline_flags
@settings_options
def submit(
    timelines: tuple[Path, ...],
    out: Path,
    dry_run: Path | None,
    frames: FrameRange | None,
    patch: Path | None,
    shot: str | None,
    every: bool,
    **flags: Any,
) -> None:
    """Render on a farm. Run it again to do only what is missing; `mvoc jobs` shows how far it is.

    Several timelines go into FOLDER/NAME, by their file names.
    """
    out, dry_run = absolute(out), dry_run and absolute(dry_run)
    _check_flags(out, dry_run, bool(every and (shot or frames)))
    if patch and (len(timelines) > 1 or not frames):
        raise InputError("--patch needs --frames, the range to replace; and takes one shot.")
    farm = chosen_farm(take_farm_flags(flags), load_saved().farm)
    options, chosen, troubles = (
        take_timeline_options(flags),
        chosen_settings(flags),
        _Troubles(),
    )
    jobs: list[tuple[Job, CombinedTimeline | None]] = []
    for timeline, folder in _folders(timelines, out).items():
        with troubles.of(str(timeline) * (len(timelines) > 1)):
            edit = read_timeline(timeline, options)
            note(*edit.notes)
            if every:
                jobs += _whole_timeline(edit, folder, chosen, troubles)
            else:
                job = prepare_cut(edit, edit.cut(shot), folder, chosen, frames)
                note(*edit.cut(shot).notes)
                jobs.append((as_patch(job, patch) if patch else job, None))
    if jobs:
        with private_engine() as planner:
            _send(Submitter(planner, farm), jobs, out, dry_run, troubles)
    troubles.refuse()


class _Troubles:
    """One shot's trouble holds up no other, and all are told at the end."""

    def __init__(self) -> None:
        self._problems, self._is_input = Problems(), True

    @contextmanager
    def of(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (MvocError, OSError) as error:
            self._problems.add(f"{subject}{': ' * bool(subject)}{explain(error)}")
            self._is_input &= isinstance(error, InputError)

    def refuse(self) -> None:
        try:
            self._problems.refuse()
        except InputError as error:
            raise error if self._is_input else MvocError(error) from None


def _check_flags(out: Path, dry_run: Path | None, all_and_part: bool) -> None:
    if all_and_part:
        raise InputError("--all renders whole shots. Leave out --shot and --frames.")
    if dry_run and dry_run.is_relative_to(out):
        raise InputError("--dry-run: choose a folder outside -o, which is for results alone.")


def _folders(timelines: tuple[Path, ...], out: Path) -> dict[Path, Path]:
    """Names must not depend on the order, or submitting again would find another shot's folder."""
    paths = list({absolute(path): path for path in timelines}.values())
    if len(timelines) == 1:
        return {paths[0]: out}
    stems = Counter(path.stem.casefold() for path in paths)
    wanted = (x.stem if stems[x.stem.casefold()] == 1 else absolute(x).parent.name for x in paths)
    names = [free_name(name, [], reserved=()) for name in wanted]
    name, times = Counter(map(str.casefold, names)).most_common(1)[0]
    if times > 1:
        raise InputError(f"two timelines would go into {out / name}. Rename one of them.")
    return {path: out / name for path, name in zip(paths, names, strict=True)}


def _whole_timeline(
    edit: Timeline, out: Path, chosen: SettingOverrides, troubles: _Troubles
) -> list[tuple[Job, CombinedTimeline]]:
    jobs, folders = [], shot_folders(edit, out)
    for cut, folder in folders:
        with troubles.of(f"shot {cut.shot.name}"):
            jobs.append(prepare_cut(edit, cut, folder, chosen))
            note(*cut.notes)
    combined = CombinedTimeline.of(jobs, out, is_whole=len(jobs) == len(folders))
    return [(job, combined) for job in jobs]


def _send(
    submitter: Submitter,
    jobs: list[tuple[Job, CombinedTimeline | None]],
    out: Path,
    dry_run: Path | None,
    troubles: _Troubles,
) -> None:
    for job, combined in jobs:
        with troubles.of(f"shot {job.shot.name}" * (job.out != out)):
            if dry_run:
                click.echo(submitter.write_files(job, dry_run / job.out.relative_to(out), combined))
            else:
                click.echo(submitter.submit(job, combined))
