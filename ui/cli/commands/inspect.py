"""`mvoc inspect`: describes the shots in a timeline, and says what would stop a render."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import check_request, check_shot
from mvoc.bridge.models.locate import Model, locate_model
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.timeline.read import read_timeline
from mvoc.ui.cli.describe import cut_json, shot_text
from mvoc.ui.cli.flags.fields import field_flags
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags
from mvoc.ui.cli.flags.options import take_settings


@click.command()
@click.argument("timeline", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON. This needs no footage.")
@click.option("--shot", metavar="NAME", help="Describe only this shot.")
@field_flags(Settings, ["ocio"])
@timeline_flags
def inspect(timeline: Path, as_json: bool, shot: str | None, **flags: Any) -> None:
    """Describe the shots in TIMELINE: their layers, how they line up, and what is wrong."""
    parsed = read_timeline(timeline, take_timeline_options(flags), unpack=not as_json)
    cuts = parsed.cuts if shot is None else [parsed.cut(shot)]
    if as_json:
        click.echo(json.dumps({"shots": [cut_json(cut) for cut in cuts]}, indent=2))
        return
    colours, overrides = cache(Colours), take_settings(flags)
    for note in parsed.notes:
        click.echo(f"Note: {note}")
    for cut in cuts:
        problems = Problems(cut.faults)
        settings, _ = check_request(cut.shot, overrides, cut.shot.frames, _locate, problems)
        headers, _ = check_shot(cut.shot, settings, colours(settings.ocio), problems)
        click.echo(shot_text(cut.shot, headers))
        for note in cut.notes:
            click.echo(f"Note: {note}")
        try:
            problems.raise_if_any()
        except InputError as error:
            click.echo(f"Cannot be rendered yet: {error}")


def _locate(name: str) -> Model | None:
    """Find a model, unless renders go to a shared engine, which has models of its own."""
    # Importing the client takes a tenth of a second, and most shots name no model.
    from mvoc.bridge.client.saved import load_saved

    return None if load_saved().engine else locate_model(name)
