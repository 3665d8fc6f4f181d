"""`mvoc compare`: lists what differs between two renders, and draws their difference or a wipe."""

from pathlib import Path
from typing import Any, get_args

import click

import mvoc
from mvoc.bridge.work.compare import CompareMode
from mvoc.ui.cli.flags.options import folder_flag, frames_flag
from mvoc.ui.cli.progress import ProgressDisplay

_SHOW_HELP = "What to draw. A wipe has A on the left. [difference]"


@click.command()
@click.argument("first", metavar="A", type=Path)
@click.argument("second", metavar="B", type=Path)
@folder_flag("-o", "--out", help="Also draw the comparison, as pictures in this new folder.")
@click.option(
    "--show", type=click.Choice(get_args(CompareMode)), default="difference", help=_SHOW_HELP
)
@frames_flag(help="Draw only these frames.")
def compare(first: Path, second: Path, out: Path | None, **flags: Any) -> None:
    """List the settings, keys and layers in which the renders A and B differ."""
    with ProgressDisplay() as display:
        found = mvoc.compare(first, second, out, on_progress=display.show, **flags)
    click.echo("\n".join(map(str, found)) or "Their settings, keys and layers are the same.")
    if out:
        click.echo(f"Drew the {flags['show']} in {out}")
