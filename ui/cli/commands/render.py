"""`mvoc render`."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange, name_frames
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.client.client import Client, private_engine
from mvoc.bridge.client.remote import RemoteClient, chosen_address, open_engine
from mvoc.bridge.job.checks import as_patch, prepare_cut
from mvoc.bridge.job.combined import COMBINED_FILE, CombinedTimeline, shot_folders
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.wedge import SHEET, prepare_wedge, wedge_values
from mvoc.bridge.shot.settings import GENERAL, SettingOverrides, flag
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.read import Timeline, read_timeline
from mvoc.bridge.work.kinds import ContactSheet, Render
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags
from mvoc.ui.cli.flags.options import (
    F,
    SettingsCommand,
    chosen_settings,
    engine_option,
    frames_option,
    settings_options,
)
from mvoc.ui.cli.progress import ProgressDisplay, follow

patch_option = click.option(
    "--patch",
    type=Path,
    metavar="FOLDER",
    help="Keep this earlier render, and blend --frames into a copy of it.",
)


def shot_options(command: F) -> F:
    one = click.option("--shot", metavar="NAME", help="Which shot, if the timeline holds several.")
    every = click.option(
        "--all", "every", is_flag=True, help="Each shot with elements, into FOLDER/NAME."
    )
    return one(every(command))


@click.command(cls=SettingsCommand)
@click.argument("timeline", metavar="SHOT", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=Path, metavar="FOLDER", help="For the results.")
@frames_option("Render only these frames.")
@patch_option
@shot_options
@engine_option
@click.option("--detach", is_flag=True, help="Leave it to the engine; run it again for the result.")
@click.option(
    "--wedge",
    metavar="NAME=A,B,C",
    help="Render each value of a setting, or of strength.LAYER, and a contact sheet.",
)
@timeline_flags
@settings_options
def render(
    timeline: Path,
    out: Path,
    frames: FrameRange | None,
    patch: Path | None,
    shot: str | None,
    every: bool,
    engine: str | None,
    detach: bool,
    wedge: str | None,
    **flags: Any,
) -> None:
    """Make the whole of SHOT follow its keys. Flags override the settings that it stores.

    SHOT is a timeline: .otio, .otioz, .edl, .xml, .fcpxml or .aaf.
    """
    if every and (shot or frames or wedge):
        raise InputError("--all renders whole shots. Leave out --shot, --frames and --wedge.")
    if patch and (wedge or not frames):
        raise InputError("--patch needs --frames, the range to replace; and takes no --wedge.")
    if detach and not chosen_address(engine):
        raise InputError("--detach needs a shared engine. Give --engine, or run `mvoc connect`.")
    edit, chosen = read_timeline(timeline, take_timeline_options(flags)), chosen_settings(flags)
    note(*edit.notes)
    with open_engine(engine) as client:
        if every:
            _render_all(client, edit, out, chosen, detach)
            return
        cut = edit.cut(shot)
        prepare = partial(prepare_cut, edit, cut, frames=frames, locate=client.locate)
        if wedge is None:
            job = prepare(out, chosen)
            jobs = {out.name: as_patch(job, patch) if patch else job}
            note(*_unused(job, cut, chosen))
        else:
            jobs = prepare_wedge(prepare, out, chosen, *wedge_values(wedge))
        note(*cut.notes)
        for job in jobs.values():
            (_leave_job if detach else render_job)(client, job)
        if wedge and not detach:
            _contact_sheet(client, jobs, out / SHEET)


def _render_all(
    client: Client, edit: Timeline, out: Path, chosen: SettingOverrides, detach: bool
) -> None:
    """A shot whose input is wrong holds up no other."""
    folders, problems = shot_folders(edit, out), Problems()
    done: list[Job] = []
    for cut, folder in folders:
        try:
            job = prepare_cut(edit, cut, folder, chosen, locate=client.locate)
            note(*cut.notes)
            (_leave_job if detach else render_job)(client, job)
            done.append(job)
        except InputError as error:
            problems.add(f"shot {cut.shot.name}: {error}")
            note(f"shot {cut.shot.name} is left out; the reason follows at the end.")
    combined = CombinedTimeline.of(done, out, is_whole=len(done) == len(folders))
    if done and not detach and combined.write(done[0]):
        click.echo(f"The timeline with {len(done)} of {len(folders)} is {out / COMBINED_FILE}")
    problems.refuse()


def _contact_sheet(client: Client, jobs: dict[str, Job], path: Path) -> None:
    """It is made here, where all of its renders are by now."""
    with private_engine() if isinstance(client, RemoteClient) else nullcontext(client) as own:
        follow(own, ContactSheet(rows=jobs, path=absolute(path)))
    click.echo(f"Compare them in {path}")


def _leave_job(client: Client, job: Job) -> None:
    with ProgressDisplay() as display:
        started = client.start(Render(job=job), display.show)
    click.echo(f"The engine has {job.out} as job {started}. To pick it up, leave out --detach.")


def _unused(job: Job, cut: Cut, chosen: SettingOverrides) -> Iterator[str]:
    if not job.model and (idle := [flag(name) for name in chosen if name not in GENERAL]):
        yield f"{job.settings.method} does not use {', '.join(idle)}."
    if job.look and (cut.shot.keys or cut.shot.look_keys):
        yield f"the look of {job.settings.look} stands in for the shot's keys."


def note(*notes: str) -> None:
    for text in notes:
        click.echo(f"Note: {text}", err=True)


def render_job(engine: Client, job: Job) -> None:
    done = follow(engine, Render(job=job))
    method = f"{job.settings.method} ({job.model.name})" if job.model else job.settings.method
    kept = f" ({done.reused} kept from before)" if done.reused else ""
    frames, over = (
        (job.patch.frames, f" over {job.patch.earlier}") if job.patch else (job.frames, "")
    )
    click.echo(f"Rendered {name_frames(frames.numbers)} with {method}{over} into {job.out}{kept}")
