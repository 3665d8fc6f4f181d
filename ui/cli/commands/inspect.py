"""`mvoc inspect`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import check_footage, with_studio_config
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.timeline.read import read_timeline
from mvoc.ui.cli.describe import cut_json, shot_text
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags
from mvoc.ui.cli.flags.options import chosen_settings


@click.command()
@click.argument("timeline", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="For programs. Needs no footage.")
@click.option("--shot", metavar="NAME", help="Only this one.")
@click.option("--ocio", metavar="CONFIG", help=Settings.model_fields["ocio"].description)
@timeline_flags
def inspect(timeline: Path, as_json: bool, shot: str | None, **flags: Any) -> None:
    """Explain the shots in TIMELINE: their layers, how they line up, and what is wrong."""
    edit = read_timeline(timeline, take_timeline_options(flags), unpack=not as_json)
    cuts = edit.cuts if shot is None else [edit.cut(shot)]
    if as_json:
        click.echo(json.dumps({"shots": [cut_json(cut) for cut in cuts]}, indent=2))
        return
    colours = cache(Colours)
    for note in edit.notes:
        click.echo(f"Note: {note}")
    for cut in cuts:
        problems = Problems(cut.faults)
        config = with_studio_config(cut.shot.settings | chosen_settings(flags))["ocio"]
        click.echo(shot_text(cut.shot, check_footage(cut.shot, colours(config), problems)))
        for note in cut.notes:
            click.echo(f"Note: {note}")
        try:
            problems.refuse()
        except InputError as error:
            click.echo(f"Cannot be rendered yet: {error}")
