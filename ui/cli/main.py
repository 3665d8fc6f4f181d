"""The `mvoc` command. A subcommand is imported only when it is used, so `--help` is quick."""

import io
import signal
import sys
import traceback
from importlib import import_module
from typing import cast

import click

from mvoc.bridge.base.errors import explain
from mvoc.bridge.base.process import debugging

COMMANDS = {
    "demo": "Render the two small shots that come with mvoc.",
    "panel": "Open the panel, mvoc's own window.",
    "new": "Make a shot from a plate, elements and keys.",
    "inspect": "Describe the shots in a timeline.",
    "matte": "Key a green or blue screen, or track an object from clicks.",
    "key": "Export a frame to paint on, add a painted one, or propose one.",
    "render": "Render a shot so that every frame matches its keys.",
    "compare": "List what differs between two renders, or draw it.",
    "export": "Write a render in another format, or as Nuke or Fusion nodes.",
    "submit": "Render on a farm: Slurm, Open Job Description or Deadline.",
    "jobs": "List or cancel jobs on the engine and the farm.",
    "score": "Measure how steady a render is from frame to frame.",
}
SETUP_COMMANDS = {
    "install": "Install the plugin in Nuke, Hiero, Resolve, Fusion or Blender.",
    "models": "List the models, or download one.",
    "doctor": "Check the install, GPU, models, engine and hosts.",
    "connect": "Choose the shared engine or farm to use by default.",
    "engine": "Run an engine that other artists can render on.",
    "task": "Run one task of a submitted shot. A farm's workers do this.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *SETUP_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        folder = "commands" if cmd_name in COMMANDS else "commands.setup"
        module = import_module(f"mvoc.ui.cli.{folder}.{cmd_name}")
        return cast(click.Command, getattr(module, cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in (("Commands", COMMANDS), ("Setting up", SETUP_COMMANDS)):
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mvoc")
def mvoc() -> None:
    """Make one frame of a composite look right, and the whole shot follows."""


def main() -> None:
    # Farms and hosts stop a command with SIGTERM. Unwind, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Error: mvoc was told to stop."))
    # A pipe on Windows has a code page that lacks most characters, and a path may hold any.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        mvoc()
    except Exception as error:
        if debugging():
            traceback.print_exc()
        failure = explain(error)
        click.echo(f"Error: {failure}", err=True)
        sys.exit(failure.exit_status)
