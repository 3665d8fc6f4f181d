"""`mvoc new`: makes a shot from footage, and saves it as a timeline."""

import shlex
from pathlib import Path
from typing import Any

import click

import mvoc
from mvoc.bridge.base.errors import Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.probe import probe_shot
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import ReadOptions
from mvoc.bridge.shot.treatment import Treatment
from mvoc.ui.cli.describe import shot_text
from mvoc.ui.cli.flags import options
from mvoc.ui.cli.flags.fields import field_flags
from mvoc.ui.cli.flags.layers import spec_from_flags
from mvoc.ui.cli.flags.options import repeated_flag
from mvoc.ui.cli.progress import ProgressDisplay

_FPS_HELP = "The shot's frame rate. [the footage's, or 24]"


class _OrderedLayersCommand(options.SettingsCommand):
    """A command that gets its layers' flags as one list, `layers`, in the order they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        unparsed = super().parse_args(ctx, args)
        names = [p.name for p in self.params if p.multiple and p.name not in Settings.model_fields]
        values = {name: iter(ctx.params.pop(name)) for name in names}
        ctx.params["layers"] = [(p.name, next(values[p.name])) for p in typed if p.name in values]
        return unparsed


@click.command(cls=_OrderedLayersCommand)
@click.argument("path", metavar="SHOT", type=click.Path(dir_okay=False, path_type=Path))
@repeated_flag("--plate", required=True, metavar="FOOTAGE", help="The background.")
@repeated_flag("--element", required=True, metavar="FOOTAGE", help="Footage to put over the plate.")
@repeated_flag("--matte", metavar="FOOTAGE", help="The element's matte.")
@repeated_flag("--move", metavar="[FRAME:]X,Y", help="Move the element, in pixels with y up.")
@repeated_flag("--scale", metavar="[FRAME:]N", help="Scale the element; 1 is its own size.")
@repeated_flag("--rotate", metavar="[FRAME:]N", help="Turn the element, in degrees anticlockwise.")
@repeated_flag("--pivot", metavar="X,Y", help="The element's pivot. [its centre]")
@repeated_flag("--pin", type=int, metavar="FRAME", help="Keep it on the ground it has on FRAME.")
@repeated_flag("--shutter", metavar="N", help="The shutter for motion blur; 0.5 is 180 degrees.")
@field_flags(Treatment, repeated=True)
@repeated_flag("--holdout", metavar="FOOTAGE", help="A matte of what stays in front.")
@repeated_flag("--hides", metavar="ELEMENT", help="The holdout hides only this element. [all]")
@repeated_flag("--depth", metavar="FOOTAGE", help="The plate's depth pass: Z or inverse depth.")
@repeated_flag("--key", metavar="FILE", help="A painted frame that looks right.")
@repeated_flag("--key-frame", type=int, metavar="N", help="The frame of the --key before it.")
@field_flags(ReadOptions, repeated=True)
@options.frames_flag(help="Use only these frames of the plate.")
@click.option("--fps", type=click.FloatRange(1, 1000), metavar="N", help=_FPS_HELP)
@click.option("--force", is_flag=True, help="Replace SHOT if it exists.")
@options.settings_flags
def new(path: Path, layers: list[tuple[str, Any]], **flags: Any) -> None:
    """Make a shot and save it as SHOT, an OpenTimelineIO file. Give elements from back to front.

    FOOTAGE is a movie, a still, a folder, or a sequence spelled with ####, %04d or [1001-1100].
    --colour-space, --alpha, --channel and --offset describe the footage just before them. The
    flags from --matte to --slip describe the --element before them.
    """
    spec, settings = spec_from_flags(layers), options.take_settings(flags)
    flags |= {"keys": spec.keys, "holdouts": spec.holdouts, "depth": spec.depth} | settings
    with ProgressDisplay() as display:
        shot = mvoc.new_shot(path, spec.plate, spec.elements, on_progress=display.show, **flags)
    click.echo(shot_text(shot, _first_headers(shot)))
    click.echo(f"Wrote {path}. Next: mvoc render {shlex.quote(str(path))} -o out")


def _first_headers(shot: mvoc.Shot) -> dict[str, Header]:
    """Read the header of each layer's first frame. `new_shot` has checked the other frames."""
    trimmed = shot.with_clips(
        lambda x: x.clip.replace(frames=FrameRange.starting(x.clip.frames.first, 1))
    )
    return probe_shot(trimmed, Colours(with_studio_config(shot.settings)["ocio"]), Problems())
