"""Command-line flags, made from the declaration of the settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from pydantic.fields import FieldInfo

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.shot.controls import choices_of
from mvoc.bridge.shot.settings import EVERYDAY, SettingOverrides, Settings, flag

F = TypeVar("F", bound=Callable[..., Any])


class _Setting(click.Option):
    """Marks the flags that come from the settings."""


class SettingsCommand(click.Command):
    """Lists the settings that few shots need under a heading of their own."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            "Options": [],
            "Advanced diffusion settings": [],
        }
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                advanced = isinstance(param, _Setting) and param.name not in EVERYDAY
                sections["Advanced diffusion settings" if advanced else "Options"].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def settings_options(command: F) -> F:
    for name, field in reversed(Settings.model_fields.items()):
        switch = field.annotation is bool
        spelling = f"{flag(name)}/{flag(f'no_{name}')}" if switch else flag(name)
        default = (
            "" if field.default in (None, "") or field.default_factory else f" [{field.default}]"
        )
        command = click.option(
            spelling,
            cls=_Setting,
            default=None,
            multiple=field.default_factory is dict,
            metavar=None if switch else metavar(field),
            help=f"{field.description}{default}",
        )(command)
    return command


def metavar(field: FieldInfo) -> str:
    if field.default_factory is dict:
        return "NAME=N"
    is_text = str in (field.annotation, *get_args(field.annotation))
    return "|".join(choices_of(field)) or ("TEXT" if is_text else "N")


def chosen_settings(flags: dict[str, Any]) -> SettingOverrides:
    """The settings that were given, still as text."""
    chosen = {name: value for name, value in flags.items() if value not in (None, ())}
    for name, value in chosen.items():
        if isinstance(value, tuple):
            chosen[name] = dict(_per_layer(name, text) for text in value)
    return with_absolute_paths(chosen, Path())


def _per_layer(setting: str, text: str) -> tuple[str, str]:
    layer, equals, value = text.rpartition("=")
    if not equals:
        raise InputError(
            f"{flag(setting)} {text}: say what it is for, as in {flag(setting)} robot={text}."
        )
    return layer, value


engine_option = click.option(
    "--engine",
    metavar="ADDRESS",
    help="A shared engine, or `local`; else the one that `mvoc connect` saved.",
)


def frames_option(description: str) -> Callable[[F], F]:
    def parse(
        _context: click.Context, _option: click.Parameter, text: str | None
    ) -> FrameRange | None:
        return None if text is None else FrameRange.parse(text)

    return click.option("--frames", metavar="A-B", callback=parse, help=description)
