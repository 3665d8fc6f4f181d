"""`mvoc matte`: tracks an object through footage, and writes its matte and a cut-out element."""

import shlex
from pathlib import Path
from typing import Any, cast, get_args

import click

import mvoc
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.models.catalogue import TRACKERS
from mvoc.bridge.models.locate import DEFAULT_TRACKER
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import ReadOptions
from mvoc.bridge.work.matte import MAX_EDGE, Prompt, PromptKind
from mvoc.ui.cli.flags.fields import field_flags, take_fields
from mvoc.ui.cli.flags.options import folder_flag, frames_flag, repeated_flag
from mvoc.ui.cli.progress import ProgressDisplay

_EDGE_HELP = "How many pixels each side of the edge may be soft. Use more for blur. [4 for HD]"
_MODEL_HELP = f"{', '.join(TRACKERS)}, or a folder that holds SAM 2.1. [{DEFAULT_TRACKER}]"


@click.command()
@click.argument("footage")
@folder_flag("-o", "--out", required=True, help="The output folder, whose name the element takes.")
@repeated_flag("--click", metavar="[FRAME:]X,Y", help="A point on the object.")
@repeated_flag("--exclude", metavar="[FRAME:]X,Y", help="A point that is not on the object.")
@repeated_flag("--box", metavar="[FRAME:]X,Y,X,Y", help="Two corners of a box round the object.")
@click.option("--edge", type=click.IntRange(1, MAX_EDGE), metavar="N", help=_EDGE_HELP)
@frames_flag(help="Track only these frames.")
@field_flags(ReadOptions, ["colour_space", "channel"])
@field_flags(Settings, ["ocio", "view", "device"])
@click.option("--model", default=DEFAULT_TRACKER, metavar="NAME|DIR", help=_MODEL_HELP)
def matte(footage: str, out: Path, **flags: Any) -> None:
    """Track one object through FOOTAGE, and write its soft matte and the cut-out element.

    X and Y are the footage's pixels from its bottom left, y up, as in Nuke. FRAME is a file's
    number, or counts from 1001 in a movie; it defaults to the first frame.

    Tracking runs forwards and backwards from the first --click or --box. To correct a frame, run
    the same command with one more --click, --exclude or --box at the end.
    """
    # The first prompt typed stays first, as the click library orders `flags` by their first use.
    typed = {kind: flags.pop(kind) for kind in list(flags) if kind in get_args(PromptKind)}
    prompts = [Prompt.parse(cast(PromptKind, kind), text) for kind in typed for text in typed[kind]]
    source = mvoc.FootageSpec(footage, **take_fields(flags, ReadOptions))
    with ProgressDisplay() as display:
        result = mvoc.track_matte(source, out, prompts, on_progress=display.show, **flags)
    ocio = with_studio_config(take_fields(flags, Settings))["ocio"]
    click.echo(_summary(result, absolute(out), ocio))


def _summary(result: mvoc.MatteResult, out: Path, ocio: str | None) -> str:
    kept = f" ({result.reused} kept from before)" if result.reused else ""
    element = result.element.path if isinstance(result.element, Still) else result.element.folder
    words = ["--element", str(element)]
    # With a studio's colour config, name the space in the suggested command. The files' own
    # colour tag may be missing, or be overruled by one of the config's file rules.
    if ocio:
        words += ["--colour-space", result.colour_space, "--ocio", ocio]
    return (
        f"Tracked {describe_frames(result.frames.numbers)} into {out}{kept}\n"
        f"Check {result.review.path}. To correct a frame, run this again with one more "
        "--click FRAME:X,Y or --exclude FRAME:X,Y.\n"
        f"Next: mvoc new shot.otio --plate PLATE {shlex.join(words)}"
    )
