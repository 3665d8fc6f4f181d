"""`mvoc models`: lists the models, or downloads one."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.models import locate
from mvoc.bridge.models.catalogue import FETCHABLE, TRACKERS


@click.command()
@click.option("--fetch", "wanted", type=click.Choice(list(FETCHABLE)), help="Download this model.")
def models(wanted: str | None) -> None:
    """List the models that mvoc knows by name, with the licence, needs and location of each."""
    if wanted:
        click.echo(f"Fetching {wanted}: {FETCHABLE[wanted].licence}.")
        locate.fetch_model(wanted)
    _list("For mvoc render --model:", locate.MODEL_NAMES, lambda x: locate.locate_model(x).folder)
    _list("For mvoc matte --model:", TRACKERS, locate.locate_tracker)


def _list(title: str, names: Iterable[str], find: Callable[[str], Path]) -> None:
    click.echo(title)
    for name in names:
        click.echo(f"  {name}: {_location(name, find)}\n      {_licence_and_needs(name)}")


def _location(name: str, find: Callable[[str], Path]) -> str:
    try:
        return f"in {find(name)}"
    except locate.NotFetchedError:
        return f"not on this machine; `mvoc models --fetch {name}` downloads it"
    except InputError as error:
        return str(error)


def _licence_and_needs(name: str) -> str:
    if hub := FETCHABLE.get(name):
        return f"{hub.licence}. About {hub.gigabytes:g} GB to download. It {hub.memory}."
    return f"{locate.locate_model(name).profile.licence}. It comes with mvoc, and needs no GPU."
