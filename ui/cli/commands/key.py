"""`mvoc key`: exports a frame to paint on, proposes a key, or adds a key to a shot."""

import shlex
from pathlib import Path
from typing import Any

import click

import mvoc
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.validation import flag, flags_for, validating
from mvoc.ui.cli.flags.fields import field_flags, take_fields
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags
from mvoc.ui.cli.flags.options import shot_flag
from mvoc.ui.cli.progress import ProgressDisplay

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("timeline", metavar="SHOT", type=Path)
@click.option("--export", type=_FILE, help="Save the current result to paint on: EXR, PNG or TIFF.")
@click.option("--paste", is_flag=True, help="Export the bare paste, even if the shot has a key.")
@click.option("--propose", type=_FILE, help="Save a first try at a key: EXR, PNG or TIFF.")
@click.option("--add", type=_FILE, help="Put a finished frame into SHOT as a key.")
@click.option("--frame", type=int, metavar="N", help="The frame to export or key. [the first]")
@click.option("--force", is_flag=True, help="Overwrite FILE, or with --add, the frame's key.")
@field_flags(mvoc.Inpainter, metavars={"model": "NAME|DIR"})
@shot_flag
@timeline_flags
def key(timeline: Path, frame: int | None, force: bool, paste: bool, **flags: Any) -> None:
    """Export a frame of SHOT to paint on, propose a key, or add one to it.

    Without --model, --propose works from the plate's own light.
    With --add, flags such as --colour-space key=NAME describe the new file, and are saved in SHOT.
    """
    actions = [(name, path) for name in ("export", "propose", "add") if (path := flags.pop(name))]
    if len(actions) != 1:
        raise InputError("give one of --export FILE, --propose FILE and --add FILE.")
    action, path = actions[0]
    if paste and action != "export":
        raise InputError("--paste is only for --export.")
    inpainter = _take_inpainter(flags, action)
    shot_words, shot = [str(timeline), *_flags_to_repeat(flags)], flags["shot"]
    options = take_timeline_options(flags)
    image = mvoc.KeySpec(path, **options.read_options.pop("key", {}))
    common: Any = {"frame": frame, "shot": shot, "force": force}
    if action == "add":
        frame = mvoc.add_key(timeline, image, options=options, **common)
        command = shlex.join(["mvoc", "render", *shot_words, "-o", "out"])
        added = f"{path} is now the key on frame {frame}. Next: {command}"
        click.echo(
            f"{path} has no paint on it, so the shot is unchanged." if frame is None else added
        )
        return
    parsed, propose = mvoc.read_timeline(timeline, options), inpainter or action == "propose"
    with ProgressDisplay() as display:
        frame = mvoc.export_key(
            parsed, path, propose=propose, paste=paste, on_progress=display.show, **common
        )
    replacing = ["--force"] if frame in parsed.cut(shot).shot.key_frames else []
    advice = "Paint on it and save it flattened" if action == "export" else "Check it"
    adding = ["mvoc", "key", *shot_words, "--frame", str(frame), "--add", str(path), *replacing]
    click.echo(f"Wrote frame {frame} to {path}. {advice}. Next: {shlex.join(adding)}")


def _take_inpainter(flags: dict[str, Any], action: str) -> mvoc.Inpainter | None:
    if not (given := take_fields(flags, mvoc.Inpainter)):
        return None
    if action != "propose" or "model" not in given:
        listed = ", ".join(map(flag, given))
        raise InputError(f"{listed}: only for a model, which needs --propose and --model.")
    with validating(flags=flags_for(given)):
        return mvoc.Inpainter(**given)


def _flags_to_repeat(flags: dict[str, Any]) -> list[str]:
    """Spell out the flags that say how to read the timeline, for the suggested next command."""
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, tuple) else [given]:
            if value and not str(value).startswith("key="):
                words += [flag(name), str(value)]
    return words
