"""`mvoc models`."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.models.catalogue import FETCHABLE, TRACKERS
from mvoc.bridge.models.locate import (
    MODEL_NAMES,
    NotFetchedError,
    fetch_model,
    locate_model,
    locate_tracker,
)


@click.command()
@click.option("--fetch", "wanted", type=click.Choice(list(FETCHABLE)), help="Download this model.")
def models(wanted: str | None) -> None:
    """List the models that can be named: their licence, their needs and where they are."""
    if wanted:
        click.echo(f"Fetching {wanted}: {FETCHABLE[wanted].licence}.")
        fetch_model(wanted)
    _list("For mvoc render --model:", MODEL_NAMES, lambda name: locate_model(name).folder)
    _list("For mvoc matte --model:", TRACKERS, locate_tracker)


def _list(title: str, names: Iterable[str], find: Callable[[str], Path]) -> None:
    click.echo(title)
    for name in names:
        click.echo(f"  {name}: {_whereabouts(name, find)}\n      {_terms(name)}")


def _whereabouts(name: str, find: Callable[[str], Path]) -> str:
    try:
        return f"in {find(name)}"
    except NotFetchedError:
        return f"not on this machine; `mvoc models --fetch {name}` downloads it"
    except InputError as error:
        return str(error)


def _terms(name: str) -> str:
    if hub := FETCHABLE.get(name):
        return f"{hub.licence}. About {hub.gigabytes:g} GB to download. It {hub.memory}."
    return f"{locate_model(name).profile.licence}. It comes with mvoc, and needs no GPU."
