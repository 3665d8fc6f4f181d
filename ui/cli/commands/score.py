"""`mvoc score`: measures how steady a render or any footage is."""

import json
from typing import Any

import click

import mvoc
from mvoc.bridge.shot.shot import ReadOptions
from mvoc.bridge.work.score import SCORE_NAMES_BY_GAP
from mvoc.ui.cli.flags.fields import field_flags
from mvoc.ui.cli.flags.options import frames_flag
from mvoc.ui.cli.progress import ProgressDisplay


@click.command()
@click.argument("subject", metavar="RENDER_OR_FOOTAGE")
@frames_flag(help="Score only these frames.")
@field_flags(ReadOptions, ["colour_space"])
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def score(subject: str, as_json: bool, **flags: Any) -> None:
    """Measure how steady a render's comp, or any footage, is from frame to frame.

    This is the MVOC paper's warping error: the mean squared difference between a frame and the one
    2 or 4 frames later, warped back along the motion. Lower is steadier, but blur lowers it too.
    """
    with ProgressDisplay() as display:
        figures = mvoc.score(subject, on_progress=display.show, **flags)
    if as_json:
        click.echo(json.dumps(figures))
        return
    click.echo("Warping error of {}, frames {}-{}:".format(subject, *figures["frames"]))
    for gap, name in SCORE_NAMES_BY_GAP.items():
        click.echo(f"  gap {gap}: {figures[name]:.5f}")
