"""`mvoc matte`."""

import shlex
from pathlib import Path
from typing import cast

import click

from mvoc.bridge.base.frames import FrameRange, name_frames
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.media.lineup import FootageSpec
from mvoc.bridge.models.catalogue import TRACKERS
from mvoc.bridge.models.locate import DEFAULT_TRACKER
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.shot.controls import choices_of
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.work.kinds import TrackMatte
from mvoc.bridge.work.matte import WIDEST_EDGE, MatteRequest, Prompt, PromptKind, prepare_matte
from mvoc.ui.cli.flags.options import frames_option
from mvoc.ui.cli.progress import follow

_SETTINGS = Settings.model_fields


@click.command()
@click.argument("footage")
@click.option("-o", "--out", required=True, type=Path, metavar="FOLDER", help="Names the element.")
@click.option("--click", multiple=True, metavar="[FRAME:]X,Y", help="A point on the object.")
@click.option("--exclude", multiple=True, metavar="[FRAME:]X,Y", help="A point that is not on it.")
@click.option("--box", multiple=True, metavar="[FRAME:]X,Y,X,Y", help="Two corners round it.")
@click.option(
    "--edge",
    type=click.IntRange(1, WIDEST_EDGE),
    metavar="N",
    help="Pixels each side of the outline that may be soft. Raise it for blur. [4 for HD]",
)
@frames_option("Track only these frames.")
@click.option(
    "--colour-space",
    "--colorspace",
    "--color-space",
    metavar="TEXT",
    help="The footage's, by a name from the colour config.",
)
@click.option("--channel", metavar="TEXT", help="The layer or part of an EXR to read.")
@click.option("--ocio", metavar="TEXT", help=_SETTINGS["ocio"].description)
@click.option("--view", metavar="TEXT", help=_SETTINGS["view"].description)
@click.option(
    "--model",
    default=DEFAULT_TRACKER,
    metavar="NAME|DIR",
    help=f"{', '.join(TRACKERS)}, or a folder that holds SAM 2.1. [{DEFAULT_TRACKER}]",
)
@click.option(
    "--device",
    type=click.Choice(choices_of(_SETTINGS["device"])),
    default="auto",
    help=_SETTINGS["device"].description,
)
def matte(
    footage: str,
    out: Path,
    edge: int | None,
    frames: FrameRange | None,
    colour_space: str | None,
    channel: str | None,
    ocio: str | None,
    view: str | None,
    model: str,
    device: str,
    **marks: tuple[str, ...],
) -> None:
    """Track one object through FOOTAGE, and write its soft matte and the cut-out element.

    X and Y are the footage's pixels from its bottom left, y up, as in Nuke. FRAME is a file's
    number, or counts from 1001 in a movie; it defaults to the first frame.

    Tracking runs forwards and backwards from the first --click or --box. To correct a frame, run
    the same command with one more --click, --exclude or --box at the end.
    """
    # click hands the flags over in the order in which each was first typed.
    prompts = [Prompt.parse(cast(PromptKind, kind), text) for kind in marks for text in marks[kind]]
    chosen = {"ocio": ocio, "view": view, "device": device}
    settings = Settings(**with_studio_config({name: each for name, each in chosen.items() if each}))
    source = FootageSpec(footage, {"colour_space": colour_space, "channel": channel})
    request = prepare_matte(source, frames, prompts, out, model, settings, edge)
    with private_engine() as engine:
        done = follow(engine, TrackMatte(request=request))
    click.echo(_summary(request, done))


def _summary(request: MatteRequest, done: Done) -> str:
    kept = f" ({done.reused} kept from before)" if done.reused else ""
    element = request.element.path if isinstance(request.element, Still) else request.element.folder
    words = ["--element", str(element)]
    # A studio's config may have no tag for the space, or a file rule that would overrule it.
    if request.ocio:
        words += ["--colour-space", request.working_space, "--ocio", request.ocio]
    return (
        f"Tracked {name_frames(request.shot.frames.numbers)} into {request.out}{kept}\n"
        f"Check {request.review.path}. To correct a frame, run this again with one more "
        "--click FRAME:X,Y or --exclude FRAME:X,Y.\n"
        f"Next: mvoc new shot.otio --plate PLATE {shlex.join(words)}"
    )
