"""`mvoc install`: installs or removes the plugin for a host."""

from pathlib import Path

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.paths import absolute
from mvoc.ui.host.install import install_plugin, remove_plugin
from mvoc.ui.host.specs import HOSTS

_INTO_HELP = "The folder to install in or remove from. [HOST's folder for your user account]"


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS), case_sensitive=False))
@click.option("--remove", is_flag=True, help="Remove the plugin.")
@click.option("--into", type=Path, metavar="FOLDER", help=_INTO_HELP)
def install(host: str, remove: bool, into: Path | None) -> None:
    """Install the plugin in a host. Run this command again after upgrading or moving mvoc."""
    spec = HOSTS[host]
    roots = [absolute(into)] if into else spec.roots()
    if remove:
        removed = [root for root in roots if remove_plugin(host, root, click.echo)]
        places = " and ".join(map(str, removed))
        click.echo(f"Removed from {places}" if removed else f"Not installed in {spec.title}.")
        return
    if not roots:
        raise InputError(f"{spec.title} has no user folder yet. Start it once, or give --into.")
    for root in roots:
        install_plugin(host, root, click.echo)
        click.echo(f"Installed in {root}")
    click.echo(spec.obstacle() or spec.next_step)
