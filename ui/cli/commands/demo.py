"""`mvoc demo`."""

import shutil
from pathlib import Path

import click

from mvoc.bridge.client.client import private_engine
from mvoc.bridge.job.checks import prepare_job
from mvoc.bridge.job.outputs import contents, next_version
from mvoc.bridge.media.lineup import ElementSpec, FootageSpec, KeySpec, ShotSpec
from mvoc.bridge.models.locate import MINI
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.ui.cli.commands.new import save_shot
from mvoc.ui.cli.commands.render import render_job

FOOTAGE = Path(__file__).parents[2] / "demo_footage"

_TOUR = """
Look at:
  {out}/terrace/out/review.mp4   before and after, by fit
  {out}/shapes/out/review.mp4    before and after, by diffusion on the tiny test model
Beside each lie the finished frames in comp/, the passes, and the timeline shot.otio.
Each shot's one finished frame is its key.exr."""


@click.command()
@click.option("-o", "--out", type=Path, metavar="FOLDER", help="[mvoc-demo, or its next version]")
def demo(out: Path | None) -> None:
    """Copy two small shots into a new folder and render them: one by fit, one by diffusion."""
    out = out or Path("mvoc-demo")
    if contents(out):
        out = next_version(out)
    shots = [
        _lay_out(out / "terrace", ["robot", "ball"], {}),
        _lay_out(out / "shapes", ["shape"], {"model": MINI}),
    ]
    with private_engine() as engine:
        for shot in shots:
            render_job(engine, prepare_job(shot, shot.parent / "out", {}))
    click.echo(_TOUR.format(out=out))


def _lay_out(folder: Path, elements: list[str], settings: SettingOverrides) -> Path:
    shutil.copytree(FOOTAGE / folder.name, folder, copy_function=shutil.copyfile)
    spec = ShotSpec(
        name=folder.name,
        plate=FootageSpec(str(folder / "plate.exr")),
        elements=[ElementSpec(str(folder / name)) for name in elements],
        keys=[KeySpec(str(folder / "key.exr"))],
        settings=settings,
    )
    shot = folder / f"{folder.name}.otio"
    save_shot(spec, shot)
    return shot
