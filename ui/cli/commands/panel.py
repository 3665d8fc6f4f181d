"""`mvoc panel`: opens the panel, which is mvoc's own window."""

import os
import sys
from importlib import import_module
from pathlib import Path

import click

from mvoc.bridge.base.errors import MvocError
from mvoc.ui.cli.flags.options import shot_flag


@click.command()
@click.argument("timeline", metavar="[SHOT]", required=False, type=Path)
@shot_flag
def panel(timeline: Path | None, shot: str | None) -> None:
    """Open SHOT in the panel. With no SHOT, open an empty panel that you can drag footage onto."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise MvocError("there is no display for a window. Run it on a desktop, or use `ssh -X`.")
    # Load the panel's pydantic code before Qt, whose import hook fails on pydantic's lazy modules.
    import_module("mvoc.ui.panel.model.session")
    try:
        from mvoc.ui.panel.application import run_panel
    except ImportError as error:
        raise MvocError(f"Qt does not load ({error}). Install that library.") from None
    run_panel(timeline, shot)
