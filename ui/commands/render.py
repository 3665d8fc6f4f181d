"""`mvoc render`."""

import csv
from functools import partial
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.checks import prepare_cut
from mvoc.bridge.client import RESUME, Client, private_engine
from mvoc.bridge.errors import InputError, MvocError, Problems
from mvoc.bridge.footage import absolute
from mvoc.bridge.frames import FrameRange, name_frames
from mvoc.bridge.job import Job
from mvoc.bridge.protocol import ContactSheet, Done, Render, Work
from mvoc.bridge.reel import shot_folders, write_reel
from mvoc.bridge.settings import GENERAL, Choices, flag
from mvoc.bridge.timeline.read import Edit, open_edit
from mvoc.bridge.wedge import SHEET, prepare_wedge
from mvoc.ui.layer_flags import declaration_options, take_declarations
from mvoc.ui.options import SettingsCommand, chosen_settings, frames_option, settings_options
from mvoc.ui.progress import ProgressDisplay


@click.command(cls=SettingsCommand)
@click.argument("timeline", metavar="SHOT", type=click.Path(path_type=Path))
@click.option("-o", "--out", required=True, type=Path, metavar="FOLDER", help="For the results.")
@frames_option("Render only these frames.")
@click.option("--shot", metavar="NAME", help="Which shot, if the timeline holds several.")
@click.option("--all", "every", is_flag=True, help="Each shot with elements, into FOLDER/NAME.")
@click.option(
    "--wedge",
    metavar="NAME=A,B,C",
    help="Render each value of a setting, or of strength.LAYER, and a contact sheet.",
)
@declaration_options
@settings_options
def render(
    timeline: Path,
    out: Path,
    frames: FrameRange | None,
    shot: str | None,
    every: bool,
    wedge: str | None,
    **flags: Any,
) -> None:
    """Make the whole of SHOT follow its keys. Flags override the settings that it stores.

    SHOT is a timeline: .otio, .otioz, .edl, .xml, .fcpxml or .aaf.
    """
    if every and (shot or frames or wedge):
        raise InputError("--all renders whole shots. Leave out --shot, --frames and --wedge.")
    edit, chosen = open_edit(timeline, take_declarations(flags)), chosen_settings(flags)
    if every:
        _render_all(edit, out, chosen)
        return
    cut = edit.cut(shot)
    prepare = partial(prepare_cut, edit, cut, frames=frames)
    if wedge is None:
        jobs = {"": prepare(out, chosen)}
        method, model = jobs[""].settings.method, jobs[""].model
        if not model and (idle := [flag(name) for name in chosen if name not in GENERAL]):
            _note(f"{method} does not use {', '.join(idle)}.")
    else:
        jobs = prepare_wedge(prepare, out, chosen, *_wedge_values(wedge))
    _note(*cut.notes)
    with private_engine() as engine:
        for job in jobs.values():
            render_job(engine, job)
        if wedge:
            _follow(engine, ContactSheet(rows=jobs, path=absolute(out / SHEET)))
            click.echo(f"Compare them in {out / SHEET}")


def _render_all(edit: Edit, out: Path, chosen: Choices) -> None:
    """A shot whose input is wrong holds up no other."""
    folders, problems = shot_folders(edit, out), Problems()
    done: list[Job] = []
    with private_engine() as engine:
        for cut, folder in folders:
            try:
                job = prepare_cut(edit, cut, folder, chosen)
                _note(*cut.notes)
                render_job(engine, job)
                done.append(job)
            except InputError as error:
                problems.add(f"shot {cut.shot.name}: {error}")
                _note(f"shot {cut.shot.name} is left out; the reason follows at the end.")
    if done:
        click.echo(f"The timeline with {len(done)} of {len(folders)} is {write_reel(done, out)}")
    problems.refuse()


def _note(*notes: str) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)


def render_job(engine: Client, job: Job) -> None:
    done = _follow(engine, Render(job=job))
    method = f"{job.settings.method} ({job.model.name})" if job.model else job.settings.method
    kept = f" ({done.reused} kept from before)" if done.reused else ""
    click.echo(f"Rendered {name_frames(job.frames.numbers)} with {method} into {job.out}{kept}")


def _follow(engine: Client, work: Work) -> Done:
    try:
        with ProgressDisplay() as display:
            return engine.run(work, display.show)
    except KeyboardInterrupt:
        raise MvocError(f"cancelled. {RESUME}") from None


def _wedge_values(text: str) -> tuple[str, list[str]]:
    name, _, listed = text.partition("=")
    if not listed.strip():
        raise InputError(f"--wedge {text}: write it like strength=0.5,0.75,1.")
    values = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True))
    return name.strip(), [value.strip() for value in values]
