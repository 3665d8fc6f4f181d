"""`mvoc demo`: renders the two small shots that ship with mvoc."""

import shutil
from pathlib import Path

import click

import mvoc
from mvoc.bridge.job.outputs import next_version, user_entries
from mvoc.bridge.models.locate import MINI
from mvoc.ui.cli.commands.render import summary
from mvoc.ui.cli.progress import ProgressDisplay

FOOTAGE = Path(__file__).parents[2] / "demo_footage"
# Each entry is a shot's name, its elements and its model. A shot with no model uses `fit`.
_SHOTS = (("terrace", ["robot", "ball"], None), ("shapes", ["shape"], MINI))

_TOUR = """
Look at:
  {out}/terrace/out/review.mp4   before and after, by fit
  {out}/shapes/out/review.mp4    before and after, by diffusion on the tiny test model
Beside each lie the finished frames in comp/, the passes, and the timeline shot.otio.
Each shot's one finished frame is its key.exr."""


@click.command()
@click.option("-o", "--out", type=Path, metavar="FOLDER", help="The folder to make. [mvoc-demo]")
def demo(out: Path | None) -> None:
    """Render two small shots, by fit and by diffusion. If FOLDER is in use, make FOLDER_v2."""
    out = out or Path("mvoc-demo")
    if user_entries(out):
        out = next_version(out)
    with mvoc.connect("local") as engine:
        for name, elements, model in _SHOTS:
            folder = shutil.copytree(FOOTAGE / name, out / name, copy_function=shutil.copyfile)
            path, layers = folder / f"{name}.otio", [folder / element for element in elements]
            plate, key = folder / "plate.exr", folder / "key.exr"
            mvoc.new_shot(path, plate, layers, keys=[key], model=model)
            with ProgressDisplay() as display:
                result = mvoc.render(path, folder / "out", engine=engine, on_progress=display.show)
            click.echo(summary(result))
    click.echo(_TOUR.format(out=out))
