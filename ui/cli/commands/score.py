"""`mvoc score`."""

import json

import click

from mvoc.bridge.base.frames import FrameRange, name_frames
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.work.kinds import Score
from mvoc.bridge.work.score import WARPING_ERRORS, prepare_score
from mvoc.ui.cli.flags.options import frames_option
from mvoc.ui.cli.progress import follow


@click.command()
@click.argument("subject", metavar="RENDER_OR_FOOTAGE")
@frames_option("Score only these frames.")
@click.option(
    "--colour-space",
    "--colorspace",
    "--color-space",
    metavar="NAME",
    help="The footage's, if its files do not say.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def score(subject: str, frames: FrameRange | None, colour_space: str | None, as_json: bool) -> None:
    """Measure how steady a render's comp, or any footage, is from frame to frame.

    This is the paper's warping error: the mean squared difference between a frame and the one 2 or
    4 frames later, warped back along the motion. Lower is steadier, but blur lowers it too.
    """
    request = prepare_score(subject, frames, colour_space)
    with private_engine() as engine:
        figures = follow(engine, Score(request=request)).answer
    scored = request.clip.frames
    if as_json:
        click.echo(json.dumps({"frames": [scored.first, scored.last], **figures}))
        return
    click.echo(f"Warping error of {subject}, {name_frames(scored.numbers)}:")
    for gap, name in WARPING_ERRORS.items():
        click.echo(f"  gap {gap}: {figures[name]:.5f}")
