"""`mvoc models`."""

from collections.abc import Callable, Iterable

import click

from mvoc.bridge.errors import InputError
from mvoc.bridge.models import FETCHABLE, NAMES, TRACKERS, fetch, locate, locate_tracker


@click.command()
@click.option("--fetch", "wanted", type=click.Choice(list(FETCHABLE)), help="Download this model.")
def models(wanted: str | None) -> None:
    """List the models that can be named, and where they are."""
    if wanted:
        click.echo(f"Fetching {wanted}: {FETCHABLE[wanted].licence}.")
        fetch(wanted)
    _list("For mvoc render --model:", NAMES, _diffusion_model)
    _list("For mvoc matte --model:", TRACKERS, _tracker)


def _list(title: str, names: Iterable[str], describe: Callable[[str], str]) -> None:
    click.echo(title)
    for name in names:
        try:
            click.echo(f"  {name}: {describe(name)}")
        except InputError as error:
            click.echo(f"  {name}: {error}")


def _diffusion_model(name: str) -> str:
    model = locate(name)
    return f"in {model.folder} ({model.profile.licence})"


def _tracker(name: str) -> str:
    return f"in {locate_tracker(name)} ({TRACKERS[name].licence})"
