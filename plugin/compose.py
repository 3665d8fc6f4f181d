"""The commands that every host offers: compose, submit to a farm, open the panel, load results.

Each command is a generator that yields its progress, so the host stays responsive between steps.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, Generic, NamedTuple

from . import link
from .bakes import bake
from .host import Baker, ComposeError, Host, Result, Selection, Status, Steps, T, overlap

POLL_INTERVAL_S = 0.1


class Composed(NamedTuple):
    result: Result
    # This baker renders the result as the host shows it, which the self-test checks.
    placed: Baker

    def __str__(self) -> str:
        done = "Previewed" if self.result.is_preview else f"Composed {self.result.version}"
        return "\n".join([f"{done}: {self.result.folder}", *self.result.notices])


class HostTask(Generic[T]):
    """A running command, which the host's main thread advances by calling `poll` repeatedly."""

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self.status = Status("starting", 0)
        self.running = True
        # A finished task has either an outcome or an error. A cancelled task has neither.
        self.outcome: T | None = None
        self.error: str | None = None

    def poll(self) -> bool:
        """Run one step, and return whether the task is still running."""
        if self.running:
            try:
                self.status = next(self._steps)
            except StopIteration as end:
                self.running, self.outcome = False, end.value
            except (ComposeError, OSError) as error:
                self.running, self.error = False, str(error)
            # A host's timer would swallow the exception and leave the progress bar open.
            except Exception as error:
                traceback.print_exc()
                self.running, self.error = False, f"{error!r}. This is a fault in mvoc's plugin."
        return self.running

    def cancel(self) -> None:
        self.running = False
        self._steps.close()

    def __str__(self) -> str:
        return str(self.status if self.running else self.error or self.outcome or "Cancelled.")


def compose(host: Host, preview: int | None = None) -> Steps[Composed]:
    """Render and place the next version of the selected shot, or only the frame `preview`."""
    selection = host.selection()
    shot = yield from _describe_shot(selection, preview)
    answer = yield from link.ask({"type": "compose", **shot}, host.home)
    frames = selection.plate.frames if preview is None else range(preview, preview + 1)
    result = replace(Result.of(answer, frames), is_preview=preview is not None)
    return Composed(result, host.place(result, selection))


def submit(host: Host) -> Steps[str]:
    """Send the next version of the selected shot to the farm, without changing the project."""
    message = yield from _hand_over(host, "submit")
    return f"{message}\nWhen it is done, choose Load results."


def open_panel(host: Host) -> Steps[str]:
    """Open the selected shot in mvoc's panel, which then runs independently of the host."""
    message = yield from _hand_over(host, "panel")
    return f"{message}\nAfter Send to Host there, choose Load results here."


def load(host: Host) -> Steps[Composed]:
    """Place the version of the selected shot that was last submitted, or sent from the panel."""
    selection = host.selection()
    shot = {"folder": str(selection.shot_folder), "outline": _outline(selection)}
    answer = yield from link.ask({"type": "load", **shot}, host.home)
    result = Result.of(answer, selection.plate.frames)
    return Composed(result, host.place(result, selection))


# These commands act on the selection. Each key is the name of a button or a menu entry.
ACTIONS: dict[str, Callable[[Host], Steps[Any]]] = {
    "compose": compose,
    "open_panel": open_panel,
    "submit_to_farm": submit,
    "load_results": load,
}


def label_of(button: str) -> str:
    return "Self-test" if button == "self_test" else button.replace("_", " ").capitalize()


def _hand_over(host: Host, request_type: str) -> Steps[str]:
    """Send the selected shot to the farm or the panel, and return mvoc's message."""
    selection = host.selection()
    shot = yield from _describe_shot(selection, None)
    request = {"type": request_type, "outline": _outline(selection), **shot}
    return str((yield from link.ask(request, host.home))["message"])


def _describe_shot(selection: Selection, preview: int | None) -> Steps[dict[str, Any]]:
    """Bake the layers that need it, and return the fields of `ui.host.request.HostRequest`."""
    frames = selection.plate.frames if preview is None else _preview_span(selection, preview)
    folder, layers = selection.shot_folder, []
    bakes = folder / "bakes"
    for layer in selection.layers:
        used = overlap(layer.frames, frames)
        if not used:
            raise ComposeError(
                f"{layer.role} {layer.name} lies outside frames {frames[0]}-{frames[-1]}. "
                "Move it, or leave it out."
            )
        if layer.footage:
            footage = replace(layer.footage, start=layer.footage.start + used[0] - layer.frames[0])
        else:
            footage = yield from bake(layer.baker, layer.name, used, bakes, selection.size)
        span = {"first": used[0], "last": used[-1]}
        layers.append({"role": layer.role, "name": layer.name, "frames": span, **asdict(footage)})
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


def _outline(selection: Selection) -> list[Any]:
    """Return the plate's frames and the order of the elements, which a loaded result must match."""
    plate = selection.plate
    elements = [layer.name for layer in selection.layers if layer.role == "element"]
    return [plate.frames[0], plate.frames[-1], plate.footage and plate.footage.start, elements]


def _preview_span(selection: Selection, frame: int) -> range:
    """Return the shortest range that a preview needs: `frame`, the keys, and part of each layer."""
    plate = selection.plate.frames
    if frame not in plate:
        raise ComposeError(f"frame {frame} is outside the plate, {plate[0]}-{plate[-1]}.")
    # Include each layer's nearest frame, so that no layer drops out of the shot.
    spans = (layer.frames for layer in selection.layers if layer.frames)
    frames = [frame, *(min(max(frame, span[0]), span[-1]) for span in spans)]
    return range(max(min(frames), plate.start), min(max(frames) + 1, plate.stop))
