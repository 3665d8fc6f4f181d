"""`mvoc engine`."""

import signal
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
from platformdirs import user_cache_path

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.paths import absolute, config_folder
from mvoc.bridge.base.process import describe_exit
from mvoc.bridge.client.saved import DEFAULT_PORT, parse_address
from mvoc.bridge.models.locate import MODEL_NAMES, locate_model
from mvoc.bridge.protocol.keys import (
    ARTIST_KEY,
    ENGINE_KEY,
    AdmittedArtists,
    own_secret,
    parse_key,
    public_key,
)
from mvoc.bridge.protocol.launch import EngineSetup, SharingOptions, launch_engine


@click.group(invoke_without_command=True)
@click.option(
    "--listen",
    default="127.0.0.1",
    metavar="HOST[:PORT]",
    help=f"0.0.0.0 lets other machines in. [127.0.0.1:{DEFAULT_PORT}]",
)
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=Path,
    metavar="FOLDER",
    help="Shared storage that artists may read and write.",
)
@click.option(
    "--store",
    type=Path,
    metavar="FOLDER",
    help="Takes files that are under no root. [with no --root, one in your cache]",
)
@click.option(
    "--model", "folders", multiple=True, type=Path, metavar="FOLDER", help="Offer this model too."
)
@click.pass_context
def engine(
    context: click.Context,
    listen: str,
    roots: tuple[Path, ...],
    store: Path | None,
    folders: tuple[Path, ...],
) -> None:
    """Serve renders to the artists that you admit, until Ctrl-C."""
    if context.invoked_subcommand:
        return
    sharing = SharingOptions(
        config=config_folder(),
        roots=_roots(roots),
        store=_store(store or (None if roots else user_cache_path("mvoc") / "store")),
        models=_models(folders),
    )
    operator, secret = public_key(own_secret(ARTIST_KEY)), own_secret(ENGINE_KEY)
    setup = EngineSetup(
        listen=_bindable(listen), secret_key=secret, operator=operator, sharing=sharing
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), launch_engine(setup) as running:
        for line in _greeting(running.address, public_key(secret), sharing):
            click.echo(line)
        for entry in iter(running.log.get, None):
            click.echo(f"{time.strftime('%F %T')} {entry.decode().rstrip()}")
        running.process.stop()
        raise MvocError(f"the engine {describe_exit(running.process.status)}. Start it again.")


@engine.command()
@click.argument("name")
@click.argument("key")
def admit(name: str, key: str) -> None:
    """Let an artist in, by the KEY that `mvoc connect` shows them."""
    AdmittedArtists(config_folder()).admit(name, parse_key(key))
    click.echo(f"{name} is admitted.")


@engine.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Shut an artist out at once, and cancel their jobs."""
    AdmittedArtists(config_folder()).revoke(name)
    click.echo(f"{name} is no longer admitted.")


@engine.command()
def artists() -> None:
    """List who is admitted."""
    admitted = AdmittedArtists(config_folder()).by_key()
    lines = sorted(f"{name} {key}" for key, name in admitted.items())
    click.echo("\n".join(lines) or "Nobody but you is admitted.")


def _bindable(listen: str) -> str:
    """ZeroMQ binds to numbers, not to names."""
    host, _, port = parse_address(listen).removeprefix("tcp://").rpartition(":")
    try:
        return f"tcp://{host if '[' in host else socket.gethostbyname(host)}:{port}"
    except OSError:
        raise InputError(f"--listen {listen}: is not a name of this machine.") from None


def _roots(roots: tuple[Path, ...]) -> tuple[Path, ...]:
    """As typed, which is how artists spell them; and as they are, which is what is checked."""
    if missing := [root for root in roots if not absolute(root).is_dir()]:
        raise InputError(f"--root {missing[0]}: no such folder. Check that it is mounted.")
    spellings = (each for root in map(absolute, roots) for each in (root, root.resolve()))
    return tuple(dict.fromkeys(spellings))


def _store(store: Path | None) -> Path | None:
    if store:
        absolute(store).mkdir(mode=0o700, parents=True, exist_ok=True)
    return store and absolute(store).resolve()


def _models(folders: tuple[Path, ...]) -> tuple[Path, ...]:
    found = list(dict.fromkeys(locate_model(str(absolute(each))).folder for each in folders))
    names = [*MODEL_NAMES, *(folder.name for folder in found)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"--model: two are called {twice[0]}. Rename one's folder.")
    return tuple(found)


def _greeting(address: str, key: str, sharing: SharingOptions) -> Iterator[str]:
    place = address.removeprefix("tcp://")
    host, _, port = place.rpartition(":")
    is_local = host.startswith("127.") or host == "[::1]"
    yield f"Listening at {place}{' (this machine only; see --listen)' * is_local}"
    yield f"Roots: {', '.join(map(str, sharing.roots)) or 'none'}"
    yield f"Store: {sharing.store or 'none, so files outside the roots are refused'}"
    reached = f"{socket.gethostname()}:{port}" if host in ("0.0.0.0", "[::]") else place
    yield f"Artists run: mvoc connect {reached} {key}"
