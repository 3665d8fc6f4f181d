"""`mvoc connect`: saves a shared engine or a farm as the default, or shows what is saved."""

from typing import Any

import click

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.paths import PathMap
from mvoc.bridge.client.remote import chosen_address, known_engine, shared_engine
from mvoc.bridge.client.saved import SavedEngine, load_saved, merged_farm_options, save
from mvoc.bridge.protocol.keys import ARTIST_KEY, load_secret, parse_key, public_key
from mvoc.ui.cli.flags.farm import farm_flags, take_farm_flags


@click.command()
@click.argument("address", required=False)
@click.argument("key", required=False)
@click.option("--send", is_flag=True, help="Upload all files, even those on shared storage.")
@farm_flags
def connect(address: str | None, key: str | None, send: bool, **flags: Any) -> None:
    """Choose the shared engine, or with --farm the farm, that mvoc and its plugins use by default.

    `mvoc engine` prints its ADDRESS and KEY as it starts. `mvoc connect local` goes back to this
    machine. With no arguments, this command shows what is saved.
    """
    given = take_farm_flags(flags)
    if address is not None:
        if set(given) - {"path_map"}:
            raise InputError("run `mvoc connect` once for the engine, and again for the farm.")
        _connect(chosen_address(address), key, given.get("path_map", ()), send)
    elif given:
        options = merged_farm_options(given, use_saved="farm" not in given)
        save(load_saved().replace(farm=options))
        click.echo(f"`mvoc submit` and your hosts now submit to {options.farm}.")
    else:
        _show()


def _connect(address: str | None, key: str | None, mounts: PathMap, send: bool) -> None:
    saved = load_saved()
    if address is None:
        save(saved.replace(engine=None))
        click.echo("Renders now run on this machine.")
        return
    engine_key = parse_key(key) if key else known_engine(address).public_key
    engine = SavedEngine(public_key=engine_key, path_map=mounts, send=send)
    engines = saved.engines | {address: engine}
    try:
        with shared_engine(address, engine) as client:
            click.echo(str(client))
    except MvocError as error:
        # Save the engine's key for the next attempt, unless this address already has one saved.
        save(saved.replace(engines=engines | saved.engines))
        raise MvocError(f"{error}\nThen run this command again.") from None
    save(saved.replace(engine=address, engines=engines))
    click.echo("Renders now go there. `mvoc connect local` undoes that.")


def _show() -> None:
    saved = load_saved()
    click.echo(f"Engine: {(saved.engine or 'this machine').removeprefix('tcp://')}")
    chosen = saved.farm.model_dump(exclude_defaults=True) if saved.farm else {"farm": "none"}
    options = ", ".join(f"{name} {value}" for name, value in chosen.items())
    click.echo(f"Farm: {options.removeprefix('farm ')}")
    click.echo(f"Your key, for an operator to admit: {public_key(load_secret(ARTIST_KEY))}")
