"""The flags for a shot's settings, and the flags that choose an engine, a shot and its frames."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.validation import flag
from mvoc.bridge.shot.notes import by_frames
from mvoc.bridge.shot.settings import EVERYDAY, SettingOverrides, Settings
from mvoc.ui.cli.flags.fields import field_flags, flag_group, take_fields

# Each of these makes a flag when it is called like `click.option`.
folder_flag = partial(click.option, type=Path, metavar="FOLDER")
frames_flag = partial(click.option, "--frames", metavar="A-B")
repeated_flag = partial(click.option, multiple=True)

settings_flags = field_flags(Settings)
out_flag = folder_flag("-o", "--out", required=True, help="The folder for the results.")
shot_flag = click.option("--shot", metavar="NAME", help="The shot, if the timeline holds several.")
engine_flag = click.option(
    "--engine", metavar="ADDRESS", help="The engine to use, or `local`. [set by `mvoc connect`]"
)
selection_flags = flag_group(
    frames_flag(help="Render only these frames."),
    folder_flag("--patch", help="Copy this earlier render, and render only --frames anew."),
    shot_flag,
    click.option("--all", "every", is_flag=True, help="Render every shot, each in a subfolder."),
)


class SettingsCommand(click.Command):
    """A command whose help lists the rarely used settings under a heading of their own."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        advanced = Settings.model_fields.keys() - set(EVERYDAY)
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        for title, is_advanced in (("Options", False), ("Advanced diffusion settings", True)):
            listed = (each for each in options if (each.name in advanced) == is_advanced)
            with formatter.section(title):
                formatter.write_dl([row for each in listed if (row := each.get_help_record(ctx))])


def take_settings(flags: dict[str, Any]) -> SettingOverrides:
    """Remove the settings from `flags`, and return those that were given, still as text."""
    given = take_fields(flags, Settings)
    for name, value in given.items():
        if isinstance(value, tuple):
            given[name] = by_frames(_per_layer(name, text) for text in value)
    return given


def _per_layer(setting: str, text: str) -> tuple[str, str]:
    layer, equals, value = text.rpartition("=")
    if not equals:
        example = f"{flag(setting)} robot={text}"
        raise InputError(f"{flag(setting)} {text}: say what it is for, as in {example}.")
    return layer, value
