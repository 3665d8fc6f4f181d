"""`mvoc key`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from mvoc.bridge.base.errors import InputError, validating
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.job.add_key import add_key, key_clip, key_frame
from mvoc.bridge.shot.settings import flag
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.read import Timeline, read_timeline
from mvoc.bridge.work.inpaint import Inpainter, locate_inpainter, prepare_picture
from mvoc.bridge.work.kinds import Inpaint
from mvoc.ui.cli.flags.layers import take_timeline_options, timeline_flags
from mvoc.ui.cli.flags.options import F, metavar
from mvoc.ui.cli.progress import follow

_FILE = click.Path(dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class _Target:
    """The frame that is being keyed, and the file that holds its picture."""

    edit: Timeline
    cut: Cut
    frame: int
    path: Path

    @property
    def is_keyed(self) -> bool:
        return self.frame in self.cut.shot.key_frames


def _model_options(command: F) -> F:
    for name, field in reversed(Inpainter.model_fields.items()):
        value = "DIR|HUB_NAME" if name == "model" else metavar(field)
        default = "" if field.is_required() or field.default == "" else f" [{field.default}]"
        option = click.option(flag(name), metavar=value, help=f"{field.description}{default}")
        command = option(command)
    return command


@click.command()
@click.argument("timeline", metavar="SHOT", type=click.Path(path_type=Path))
@click.option("--export", type=_FILE, help="Save the pasted frame to paint on: EXR, PNG or TIFF.")
@click.option("--propose", type=_FILE, help="Save a first try at a key, likewise.")
@click.option("--add", type=_FILE, help="Put a finished frame into SHOT as a key.")
@click.option("--frame", type=int, metavar="N", help="[the first]")
@click.option("--force", is_flag=True, help="Replace FILE; with --add, the key on that frame.")
@_model_options
@click.option("--shot", metavar="NAME", help="Which shot, if the timeline holds several.")
@timeline_flags
def key(timeline: Path, frame: int | None, force: bool, **flags: Any) -> None:
    """Export a frame of SHOT to paint on, propose a key, or add one to it.

    With --add, the layer `key` is the new file: --colour-space key=NAME is stored with it.
    """
    action, path = _take_action(flags)
    inpainter = _take_inpainter(flags, action)
    again = [str(timeline), *_repeated(flags)]
    options = take_timeline_options(flags)
    declared = options.read_options.pop("key", {})
    edit = read_timeline(timeline, options)
    cut = _cut(edit, flags["shot"])
    target = _Target(edit, cut, key_frame(cut, path, frame), path)
    if action == "add":
        if target.is_keyed and not force:
            raise InputError(f"frame {target.frame} has a key already. Replace it with --force.")
        add_key(edit, cut, key_clip(path, target.frame, declared), options)
        command = shlex.join(["mvoc", "render", *again, "-o", "out"])
        click.echo(f"{path} is now the key on frame {target.frame}. Next: {command}")
        return
    if path.exists() and not force:
        raise InputError(
            f"{path}: exists already. Choose another name, or replace it with --force."
        )
    _save_picture(target, inpainter, auto_key=action == "propose" and not inpainter)
    adding = ["--frame", str(target.frame), "--add", str(path), *["--force"] * target.is_keyed]
    advice = "Paint on it and save it flattened" if action == "export" else "Check it"
    command = shlex.join(["mvoc", "key", *again, *adding])
    click.echo(f"Wrote frame {target.frame} to {path}. {advice}. Next: {command}")


def _take_action(flags: dict[str, Any]) -> tuple[str, Path]:
    given = [(name, path) for name in ("export", "propose", "add") if (path := flags.pop(name))]
    if len(given) != 1:
        raise InputError("give one of --export FILE, --propose FILE and --add FILE.")
    return given[0]


def _take_inpainter(flags: dict[str, Any], action: str) -> Inpainter | None:
    taken = {name: flags.pop(name) for name in Inpainter.model_fields}
    chosen = {name: value for name, value in taken.items() if value is not None}
    if not chosen:
        return None
    if action != "propose" or "model" not in chosen:
        listed = ", ".join(map(flag, chosen))
        raise InputError(f"{listed}: only for inpainting, which needs --propose and --model.")
    with validating("inpainting"):
        return Inpainter.model_validate(chosen | {"model": locate_inpainter(chosen["model"])})


def _repeated(flags: dict[str, Any]) -> list[str]:
    """The flags that say how to read the timeline, which the next command needs as well."""
    words = []
    for name, given in flags.items():
        for value in given if isinstance(given, tuple) else [given]:
            if value and not str(value).startswith("key="):
                words += [flag(name), str(value)]
    return words


def _cut(edit: Timeline, name: str | None) -> Cut:
    if name in (names := [cut.shot.name for cut in edit.cuts]) or (not name and len(names) == 1):
        return edit.cut(name)
    raise InputError(f"{edit.path}: give --shot and one of the names that `mvoc inspect` lists.")


def _save_picture(target: _Target, inpainter: Inpainter | None, auto_key: bool) -> None:
    with TemporaryDirectory(prefix="mvoc-key-") as scratch:
        request = prepare_picture(
            target.edit, target.cut, target.frame, target.path, Path(scratch), auto_key
        )
        with private_engine() as engine:
            follow(engine, Inpaint(request=request.replace(inpainter=inpainter)))
