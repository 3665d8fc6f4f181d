"""`mvoc matte`: keys a screen or tracks an object, and writes its matte and a cut-out element."""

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
_CORRECTING = (
    "To correct a frame, run this again with one more --click FRAME:X,Y or --exclude FRAME:X,Y."
)
_CLEARING = "To clear rigs and stands, run this again with a --box round the subject."
_MODEL_HELP = f"{', '.join(TRACKERS)}, or a folder that holds SAM 2.1. [{DEFAULT_TRACKER}]"


@click.command()
@click.argument("footage")
@folder_flag("-o", "--out", required=True, help="The output folder, whose name the element takes.")
@click.option("--screen", is_flag=True, help="Key a green or blue screen, and remove its spill.")
@repeated_flag("--click", metavar="[FRAME:]X,Y", help="A point on the object.")
@repeated_flag("--exclude", metavar="[FRAME:]X,Y", help="A point that is not on the object.")
@repeated_flag("--box", metavar="[FRAME:]X,Y,X,Y", help="Two corners of a box round the object.")
@click.option("--edge", type=click.IntRange(1, MAX_EDGE), metavar="N", help=_EDGE_HELP)
@frames_flag(help="Track only these frames.")
@field_flags(ReadOptions, ["colour_space", "channel"])
@field_flags(Settings, ["ocio", "view", "device"])
@click.option("--model", default=DEFAULT_TRACKER, metavar="NAME|DIR", help=_MODEL_HELP)
def matte(footage: str, out: Path, **flags: Any) -> None:
    """Key FOOTAGE or track one object through it, and write a soft matte and the cut-out element.

    --screen needs no model and no clicks. With a --box or clicks too, rigs and stands are cleared.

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
    click.echo(_summary(result, absolute(out), ocio, is_tracked=bool(prompts)))


def _summary(result: mvoc.MatteResult, out: Path, ocio: str | None, is_tracked: bool) -> str:
    kept = f" ({result.reused} kept from before)" if result.reused else ""
    element = result.element.path if isinstance(result.element, Still) else result.element.folder
    words = ["--element", str(element)]
    # With a studio's colour config, name the space in the suggested command. The files' own
    # colour tag may be missing, or be overruled by one of the config's file rules.
    if ocio:
        words += ["--colour-space", result.colour_space, "--ocio", ocio]
    verb, advice = ("Tracked", _CORRECTING) if is_tracked else ("Keyed", _CLEARING)
    return (
        f"{verb} {describe_frames(result.frames.numbers)} into {out}{kept}\n"
        f"Check {result.review.path}. {advice}\n"
        f"Next: mvoc new shot.otio --plate PLATE {shlex.join(words)}"
    )
