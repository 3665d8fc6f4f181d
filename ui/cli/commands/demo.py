"""`mvoc demo`: renders the two small shots that ship with mvoc."""

from importlib.util import find_spec
from pathlib import Path

import click

import mvoc
from mvoc.bridge.base.errors import MODEL_PACKAGES, MODELS_REMEDY
from mvoc.bridge.job.outputs import next_version, user_entries
from mvoc.ui.cli.commands.render import summary
from mvoc.ui.cli.demo_shots import SHAPES, TERRACE
from mvoc.ui.cli.progress import ProgressDisplay

_TOUR = """
Look at:
  {out}/terrace/out/review.mp4   before and after, by fit
  {shapes}
Beside each lie the finished frames in comp/, the passes, and the timeline shot.otio.
Each shot's one finished frame is its key.exr."""


@click.command()
@click.option("-o", "--out", type=Path, metavar="FOLDER", help="The folder to make. [mvoc-demo]")
def demo(out: Path | None) -> None:
    """Render two small shots, by fit and by diffusion. If FOLDER is in use, make FOLDER_v2."""
    out = out or Path("mvoc-demo")
    if user_entries(out):
        out = next_version(out)
    has_models = all(map(find_spec, MODEL_PACKAGES))
    with mvoc.connect("local") as engine:
        for shot in (TERRACE, SHAPES) if has_models else (TERRACE,):
            path = shot.copied_to(out)
            with ProgressDisplay() as display:
                result = mvoc.render(
                    path, path.with_name("out"), engine=engine, on_progress=display.show
                )
            click.echo(summary(result))
    shapes = f"{out}/shapes/out/review.mp4    before and after, by diffusion on the tiny test model"
    click.echo(_TOUR.format(out=out, shapes=shapes if has_models else MODELS_REMEDY))
