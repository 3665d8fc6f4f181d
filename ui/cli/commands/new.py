"""`mvoc new`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.timecode import exact_rate
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import check_footage, check_layer_names, with_studio_config
from mvoc.bridge.media.lineup import ShotSpec, line_up
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.timeline.write import shot_timeline
from mvoc.ui.cli.describe import shot_text
from mvoc.ui.cli.flags.layers import gather, reading_options
from mvoc.ui.cli.flags.options import (
    SettingsCommand,
    chosen_settings,
    frames_option,
    settings_options,
)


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
@click.argument("shot", type=click.Path(dir_okay=False, path_type=Path))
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
@reading_options("")
@frames_option("Use only these frames of the plate.")
@click.option("--fps", type=click.FloatRange(1, 1000), metavar="N", help="[the footage's, or 24]")
@click.option("--force", is_flag=True, help="Replace SHOT if it exists.")
@settings_options
def new(
    shot: Path,
    layers: list[tuple[str, Any]],
    frames: FrameRange | None,
    fps: float | None,
    force: bool,
    **flags: Any,
) -> None:
    """Line footage up into SHOT, an OpenTimelineIO file.

    FOOTAGE is a movie, a still, a folder, or a sequence spelled with ####, %04d or [1001-1100].
    --colour-space, --alpha, --channel and --offset describe the footage just before them.
    """
    if shot.suffix.lower() != ".otio":
        raise InputError(f"{shot}: a shot's name ends in .otio.")
    if shot.exists() and not force:
        raise InputError(
            f"{shot}: exists already. Choose another name, or replace it with --force."
        )
    chosen = settings.typed(settings.override({}, chosen_settings(flags)))
    rate = exact_rate(fps) if fps else None
    click.echo(
        save_shot(
            replace(gather(shot.stem, layers), frames=frames, rate=rate, settings=chosen), shot
        )
    )
    click.echo(f"Wrote {shot}. Next: mvoc render {shlex.quote(str(shot))} -o out")


def save_shot(spec: ShotSpec, path: Path) -> str:
    """Line a shot up, check it and write it. Returns how it was lined up."""
    shot, problems = line_up(spec), Problems()
    chosen = settings.resolve(with_studio_config(shot.settings))
    headers = check_footage(shot, Colours(chosen.ocio), problems)
    check_layer_names(shot, chosen, problems)
    problems.refuse()
    atomic.write_text(path, shot_timeline(shot, absolute(path).parent))
    return shot_text(shot, headers)
