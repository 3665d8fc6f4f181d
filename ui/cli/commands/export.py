"""`mvoc export`: writes a finished render again in another format."""

from pathlib import Path

import click

import mvoc
from mvoc.bridge.api.trees import TREE_FORMATS
from mvoc.bridge.shot.controls import choices_of
from mvoc.bridge.shot.settings import Settings
from mvoc.ui.cli.flags.layers import map_flag, path_map
from mvoc.ui.cli.flags.options import frames_flag
from mvoc.ui.cli.progress import ProgressDisplay

_PICTURES = choices_of(Settings.model_fields["format"])
_FORMATS = click.Choice([*_PICTURES, *TREE_FORMATS.values()], case_sensitive=False)
_TO_HELP = "A new folder, whose name the files take, or a .mov, .nk or .setting file."


@click.command()
@click.argument("version", metavar="OUT", type=Path)
@click.option("-o", "--out", "to", type=Path, required=True, metavar="DEST", help=_TO_HELP)
@click.option("--format", "kind", type=_FORMATS, help="The format. [the render's own]")
@frames_flag(help="Export only these frames.")
@map_flag
def export(
    version: Path, to: Path, kind: str | None, frames: str | None, **flags: list[str]
) -> None:
    """Write the render in OUT again from its passes, with the plate's timecode and tags.

    No method runs. The plate must still be on disk. The formats nuke and fusion give the nodes that
    rebuild the comp, as text to paste.
    """
    with ProgressDisplay() as display:
        files = mvoc.export(
            version,
            to,
            format=kind,
            frames=frames,
            path_map=path_map(flags["map"]),
            on_progress=display.show,
        )
    click.echo(f"Wrote {files.path}")
