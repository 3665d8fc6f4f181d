"""`mvoc engine`: runs a shared engine, and manages the artists who may use it."""

import signal
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
from platformdirs import user_cache_path

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.paths import absolute, config_folder, make_private
from mvoc.bridge.base.process import describe_exit
from mvoc.bridge.client.saved import DEFAULT_PORT, parse_address
from mvoc.bridge.models.locate import MODEL_NAMES, locate_model
from mvoc.bridge.protocol import keys
from mvoc.bridge.protocol.launch import EngineSetup, SharingOptions, launch_engine
from mvoc.ui.cli.flags.options import folder_flag

_LISTEN_HELP = (
    f"The address to listen on; 0.0.0.0 accepts other machines. [127.0.0.1:{DEFAULT_PORT}]"
)


@click.group(invoke_without_command=True)
@click.option("--listen", default="127.0.0.1", metavar="HOST[:PORT]", help=_LISTEN_HELP)
@folder_flag("--root", multiple=True, help="Shared storage that artists may read and write.")
@folder_flag("--store", help="The folder for uploaded files. [your cache, if there is no --root]")
@folder_flag("--model", multiple=True, help="A model's folder, to offer besides the named models.")
def engine(listen: str, root: Sequence[Path], store: Path | None, model: Sequence[Path]) -> None:
    """Run a shared engine until Ctrl-C. Use `mvoc engine admit` to let artists render on it."""
    if click.get_current_context().invoked_subcommand:
        return
    roots = _root_spellings(root)
    if store := store or (None if roots else user_cache_path("mvoc") / "store"):
        absolute(store).mkdir(mode=0o700, parents=True, exist_ok=True)
        store = absolute(store).resolve()
        # The store itself may be a folder that others use too, so close only the folders in it.
        for folder in store.glob(keys.KEY_GLOB):
            make_private(folder)
    if (artists := config_folder() / keys.ARTISTS).exists():
        make_private(artists)
    models = _model_folders(model)
    sharing = SharingOptions(config=config_folder(), roots=roots, store=store, models=models)
    operator = keys.public_key(keys.load_secret(keys.ARTIST_KEY))
    secret, address = keys.load_secret(keys.ENGINE_KEY), _bind_address(listen)
    setup = EngineSetup(listen=address, secret_key=secret, operator=operator, sharing=sharing)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), launch_engine(setup) as running:
        _print_greeting(running.address, keys.public_key(secret), sharing)
        for entry in iter(running.log.get, None):
            click.echo(f"{time.strftime('%F %T')} {entry.decode().rstrip()}")
        running.process.stop()
        raise MvocError(f"the engine {describe_exit(running.process.status)}. Start it again.")


@engine.command()
@click.argument("name")
@click.argument("key")
def admit(name: str, key: str) -> None:
    """Let an artist use the engine. KEY is the key that `mvoc connect` shows them."""
    keys.AdmittedArtists(config_folder()).admit(name, keys.parse_key(key))
    click.echo(f"{name} is admitted.")


@engine.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Remove an artist's access at once, and cancel their jobs."""
    keys.AdmittedArtists(config_folder()).revoke(name)
    click.echo(f"{name} is no longer admitted.")


@engine.command()
def artists() -> None:
    """List the artists who are admitted."""
    admitted = keys.AdmittedArtists(config_folder()).by_key()
    lines = sorted(f"{name} {key}" for key, name in admitted.items())
    click.echo("\n".join(lines) or "Nobody but you is admitted.")


def _bind_address(listen: str) -> str:
    """Return the --listen address with an IP number, since ZeroMQ cannot bind to a name."""
    host, _, port = parse_address(listen).removeprefix("tcp://").rpartition(":")
    try:
        return f"tcp://{host if '[' in host else socket.gethostbyname(host)}:{port}"
    except OSError:
        raise InputError(f"--listen {listen}: is not a name of this machine.") from None


def _root_spellings(roots: Sequence[Path]) -> tuple[Path, ...]:
    """Return each --root twice: as given, for clients, and with links resolved, for the engine."""
    if missing := [root for root in roots if not absolute(root).is_dir()]:
        raise InputError(f"--root {missing[0]}: no such folder. Check that it is mounted.")
    spellings = (each for root in map(absolute, roots) for each in (root, root.resolve()))
    return tuple(dict.fromkeys(spellings))


def _model_folders(folders: Sequence[Path]) -> tuple[Path, ...]:
    found = list(dict.fromkeys(locate_model(str(absolute(each))).folder for each in folders))
    names = [*MODEL_NAMES, *(folder.name for folder in found)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"--model: two models are called {twice[0]}. Rename one's folder.")
    return tuple(found)


def _print_greeting(address: str, key: str, sharing: SharingOptions) -> None:
    place = address.removeprefix("tcp://")
    host, _, port = place.rpartition(":")
    is_local = host.startswith("127.") or host == "[::1]"
    click.echo(f"Listening at {place}{' (this machine only; see --listen)' if is_local else ''}")
    click.echo(f"Roots: {', '.join(map(str, sharing.roots)) or 'none'}")
    click.echo(f"Store: {sharing.store or 'none, so files outside the roots are refused'}")
    public_place = f"{socket.gethostname()}:{port}" if host in ("0.0.0.0", "[::]") else place
    click.echo(f"Artists run: mvoc connect {public_place} {key}")
