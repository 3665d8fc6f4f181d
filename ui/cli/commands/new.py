"""`mvoc new`."""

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
from mvoc.ui.cli.describe import shot_text
from mvoc.ui.cli.flags.fields import field_flags
from mvoc.ui.cli.flags.layers import gather
from mvoc.ui.cli.flags.options import SettingsCommand, frames_flag, settings_flags, take_settings


class _Ordered(SettingsCommand):
    """Replaces the layers' flags by one list, `layers`, in the order in which they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        names = [p.name for p in self.params if p.multiple and p.name not in Settings.model_fields]
        values = {name: iter(ctx.params.pop(name)) for name in names}
        ctx.params["layers"] = [(p.name, next(values[p.name])) for p in typed if p.name in values]
        return rest


@click.command(cls=_Ordered)
@click.argument("path", metavar="SHOT", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--plate", required=True, multiple=True, metavar="FOOTAGE", help="The background.")
@click.option("--element", required=True, multiple=True, metavar="FOOTAGE", help="Back to front.")
@click.option("--matte", multiple=True, metavar="FOOTAGE", help="For the element before it.")
@click.option("--move", multiple=True, metavar="[FRAME:]X,Y", help="Likewise; pixels, y up.")
@click.option("--scale", multiple=True, metavar="[FRAME:]N", help="Likewise; 1 is its own size.")
@click.option(
    "--rotate", multiple=True, metavar="[FRAME:]N", help="Likewise; degrees anticlockwise."
)
@click.option("--pivot", multiple=True, metavar="X,Y", help="Likewise; its centre if not given.")
@click.option("--shutter", multiple=True, metavar="N", help="Likewise; 0.5 blurs as 180 degrees.")
@click.option("--holdout", multiple=True, metavar="FOOTAGE", help="What stays in front.")
@click.option("--key", multiple=True, metavar="FILE", help="A finished frame.")
@click.option("--key-frame", multiple=True, type=int, metavar="N", help="For the key before it.")
@field_flags(ReadOptions, repeated=True)
@frames_flag("Use only these frames of the plate.")
@click.option("--fps", type=click.FloatRange(1, 1000), metavar="N", help="[the footage's, or 24]")
@click.option("--force", is_flag=True, help="Replace SHOT if it exists.")
@settings_flags
def new(path: Path, layers: list[tuple[str, Any]], **flags: Any) -> None:
    """Line footage up into SHOT, an OpenTimelineIO file.

    FOOTAGE is a movie, a still, a folder, or a sequence spelled with ####, %04d or [1001-1100].
    --colour-space, --alpha, --channel and --offset describe the footage just before them.
    """
    spec, settings = gather(layers), take_settings(flags)
    others = {"keys": spec.keys, "holdouts": spec.holdouts, **flags, **settings}
    shot = mvoc.new_shot(path, spec.plate, spec.elements, **others)
    click.echo(shot_text(shot, _first_headers(shot)))
    click.echo(f"Wrote {path}. Next: mvoc render {shlex.quote(str(path))} -o out")


def _first_headers(shot: mvoc.Shot) -> dict[str, Header]:
    """Read the header of each layer's first frame. `new_shot` has checked the other frames."""
    trimmed = shot.with_clips(
        lambda x: x.clip.replace(frames=FrameRange.starting(x.clip.frames.first, 1))
    )
    return probe_shot(trimmed, Colours(with_studio_config(shot.settings)["ocio"]), Problems())
