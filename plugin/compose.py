"""From the selection to the placed result, in steps that never hold the host up."""

from __future__ import annotations

import traceback
from collections.abc import Generator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from . import link
from .bakes import bake
from .host import Baker, ComposeError, Files, Host, Layer, Result, Selection, Status, safe_name

T = TypeVar("T")

POLL_INTERVAL_S = 0.1


class Composed(NamedTuple):
    result: Result
    # The host's own render of it.
    placed: Baker

    def __str__(self) -> str:
        done = "Previewed" if self.result.is_preview else f"Composed {self.result.version}"
        return "\n".join([f"{done}: {self.result.folder}", *self.result.notices])


class Task(Generic[T]):
    """Work that the host's main thread moves on by calling `poll`, from a timer or a loop."""

    def __init__(self, steps: Generator[Status, None, T]) -> None:
        self._steps = steps
        self.status = Status("starting", 0)
        self.running = True
        # When it has ended, one of these is set; or neither, if it was cancelled.
        self.outcome: T | None = None
        self.error: str | None = None

    def poll(self) -> bool:
        """Whether it is still running."""
        if self.running:
            try:
                self.status = next(self._steps)
            except StopIteration as end:
                self.running, self.outcome = False, end.value
            except (ComposeError, OSError) as error:
                self.running, self.error = False, str(error)
            # A host's timer would swallow it, and leave the progress bar standing.
            except Exception as error:
                traceback.print_exc()
                self.running, self.error = False, f"{error!r}. This is a fault in mvoc's plugin."
        return self.running

    def cancel(self) -> None:
        self.running = False
        self._steps.close()

    def __str__(self) -> str:
        return str(self.status if self.running else self.error or self.outcome or "Cancelled.")


def compose(host: Host, preview: int | None = None) -> Generator[Status, None, Composed]:
    """Make the next version of the selected shot; or with `preview`, just that frame."""
    selection = host.selection()
    order = yield from _order(selection, preview)
    answer = yield from link.ask({"type": "compose", **order}, host.home)
    frames = selection.plate.frames if preview is None else range(preview, preview + 1)
    result = replace(_result(answer, frames), is_preview=preview is not None)
    return Composed(result, host.place(result, selection))


def submit(host: Host) -> Generator[Status, None, str]:
    """Send the next version of the selected shot to the farm. The project stays as it is."""
    selection = host.selection()
    order = yield from _order(selection, None)
    request = {"type": "submit", "outline": _outline(selection), **order}
    answer = yield from link.ask(request, host.home)
    return f"{answer['message']}\nWhen it is done, choose Load results."


def open_panel(host: Host) -> Generator[Status, None, str]:
    """The panel then runs by itself, and the host is free."""
    selection = host.selection()
    order = yield from _order(selection, None)
    request = {"type": "panel", "outline": _outline(selection), **order}
    answer = yield from link.ask(request, host.home)
    return f"{answer['message']}\nAfter Send to Host there, choose Load results here."


def load(host: Host) -> Generator[Status, None, Composed]:
    """Place the version of the selected shot that was last submitted, or sent from the panel."""
    selection = host.selection()
    request = {"type": "load", "folder": str(_folder(selection)), "outline": _outline(selection)}
    result = _result((yield from link.ask(request, host.home)), selection.plate.frames)
    return Composed(result, host.place(result, selection))


def _order(selection: Selection, preview: int | None) -> Generator[Status, None, dict[str, Any]]:
    """Bakes what cannot go by path."""
    frames = selection.plate.frames if preview is None else _preview_span(selection, preview)
    folder, layers = _folder(selection), []
    for layer in _within(selection.layers, frames):
        footage = layer.footage or (
            yield from bake(layer.baker, layer.name, layer.frames, folder / "bakes", selection.size)
        )
        where = {"first": layer.frames[0], "last": layer.frames[-1]}
        layers.append({"role": layer.role, "name": layer.name, "frames": where, **asdict(footage)})
    return {
        "name": selection.name,
        "folder": str(folder if preview is None else folder / "previews"),
        "rate": selection.rate,
        "layers": layers,
        "settings": selection.settings,
        "colour_config": selection.colour_config,
        "fitted": selection.size is not None,
        "split": selection.split,
        "preview": preview,
    }


def _folder(selection: Selection) -> Path:
    return selection.folder / safe_name(selection.name)


def _outline(selection: Selection) -> list[Any]:
    """What decides where a result belongs: the plate's frames, and the order of the elements."""
    plate = selection.plate
    elements = [layer.name for layer in selection.layers if layer.role == "element"]
    return [plate.frames[0], plate.frames[-1], plate.footage and plate.footage.start, elements]


def _preview_span(selection: Selection, frame: int) -> range:
    """Only the frame and the keys have a bearing on it, so little more need be baked."""
    plate = selection.plate.frames
    if frame not in plate:
        raise ComposeError(f"frame {frame} is outside the plate, {plate[0]}-{plate[-1]}.")
    # Each layer's nearest frame, so that the shot still has them all.
    spans = (layer.frames for layer in selection.layers if layer.frames)
    frames = [frame, *(min(max(frame, span[0]), span[-1]) for span in spans)]
    return range(max(min(frames), plate.start), min(max(frames) + 1, plate.stop))


def _within(layers: list[Layer], frames: range) -> Generator[Layer, None, None]:
    for layer in layers:
        kept = range(max(layer.frames.start, frames.start), min(layer.frames.stop, frames.stop))
        if not kept:
            raise ComposeError(
                f"{layer.role} {layer.name} lies outside frames {frames[0]}-{frames[-1]}. "
                "Move it, or leave it out."
            )
        skipped = kept.start - layer.frames.start
        footage = layer.footage and replace(layer.footage, start=layer.footage.start + skipped)
        yield replace(layer, frames=kept, footage=footage)


def _result(answer: dict[str, Any], frames: range) -> Result:
    passes = {name: Files(**fields) for name, fields in answer["passes"].items()}
    return Result(
        version=answer["version"],
        folder=answer["folder"],
        frames=frames,
        numbers=range(answer["first_number"], answer["first_number"] + len(frames)),
        comp=passes.pop("comp"),
        passes=passes,
        working_space=answer["working_space"],
        elements=answer["elements"],
        notices=answer["notices"],
    )
