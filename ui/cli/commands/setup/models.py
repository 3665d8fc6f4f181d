"""`mvoc models`: lists the models that mvoc knows by name, after downloading one if asked."""

from collections.abc import Callable
from pathlib import Path

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.models import locate
from mvoc.bridge.models.catalogue import EDITORS, FETCHABLE, TRACKERS
from mvoc.bridge.work.kinds import PrepareModel
from mvoc.ui.cli.progress import ProgressDisplay


@click.command()
@click.option("--fetch", "wanted", type=click.Choice(list(FETCHABLE)), help="Download this model.")
def models(wanted: str | None) -> None:
    """Show each model that mvoc knows by name: its location, licence and hardware requirements."""
    if wanted:
        click.echo(f"Fetching {wanted}: {FETCHABLE[wanted].licence}.")
        locate.fetch_model(wanted)
        if wanted in locate.MODEL_NAMES:
            _prepare(wanted)
    click.echo("For mvoc render --model:")
    for name in locate.MODEL_NAMES:
        _print_model(name, lambda x: locate.locate_model(x).folder)
    click.echo("For mvoc matte --model:")
    for name in TRACKERS:
        _print_model(name, locate.locate_tracker)
    click.echo("For mvoc key --propose FILE --model:")
    for name in EDITORS:
        _print_model(name, locate.locate_key_model)


def _prepare(name: str) -> None:
    with private_engine() as engine, ProgressDisplay() as display:
        engine.run(PrepareModel(model=locate.locate_model(name), device="auto"), display.show)


def _print_model(name: str, find: Callable[[str], Path]) -> None:
    try:
        location = f"in {find(name)}"
    except locate.NotFetchedError:
        location = f"not on this machine; `mvoc models --fetch {name}` downloads it"
    except InputError as error:
        location = str(error)
    if model := FETCHABLE.get(name):
        size = f"About {model.gigabytes:g} GB to download"
        terms = f"{model.licence}. {size}. It {model.hardware_advice}."
    else:
        licence = locate.locate_model(name).profile.licence
        terms = f"{licence}. It comes with mvoc, and needs no GPU."
    click.echo(f"  {name}: {location}\n      {terms}")
