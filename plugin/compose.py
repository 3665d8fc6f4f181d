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
from .host import (
    Baker,
    ComposeError,
    Host,
    HostFootage,
    NodeHost,
    Result,
    Selection,
    Status,
    Steps,
    T,
    overlap,
)

POLL_INTERVAL_S = 0.1
_LOAD_LATER = "To add the result later, select the same layers and choose Load results."


class Composed(NamedTuple):
    result: Result
    # The self-test uses this baker to render the result back out of the host, and check it.
    result_baker: Baker

    def __str__(self) -> str:
        done = "Previewed" if self.result.is_preview else f"Composed {self.result.version}"
        return "\n".join([f"{done}: {self.result.folder}", *self.result.kept, *self.result.notices])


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
            # Catch bugs too, as an error in the host's timer would leave the progress bar showing.
            except Exception as error:
                traceback.print_exc()
                self.running, self.error = False, f"{error!r}. This is a fault in mvoc's plugin."
        return self.running

    def cancel(self) -> None:
        self.running = False
        self._steps.close()

    def __str__(self) -> str:
        return str(self.status if self.running else self.error or self.outcome or "Cancelled.")


def compose(host: Host, preview_frame: int | None = None) -> Steps[Composed]:
    """Render the shot's next version, or only `preview_frame` if given, and add it to the host."""
    selection = host.selection()
    shot = yield from _bake_and_describe(selection, preview_frame)
    request = {"type": "compose", "outline": _shot_signature(selection), **shot}
    answer = yield from link.ask(request, host.program_folder)
    frames = selection.plate.frames
    if preview_frame is not None:
        frames = range(preview_frame, preview_frame + 1)
    result = replace(Result.of(answer, frames), is_preview=preview_frame is not None)
    try:
        return Composed(result, host.place(result, selection))
    except ComposeError as error:
        raise error if result.is_preview else ComposeError(f"{error} {_LOAD_LATER}") from None


def key_frame(host: NodeHost, frame: int) -> Steps[str]:
    """Add the frame as it now looks as a key, for the artist to paint on or to grade."""
    selection = host.selection()
    if any(layer.role == "key" and frame in layer.frames for layer in selection.layers):
        raise ComposeError(f"frame {frame} has a key already. Change it, or delete its node.")
    shot = yield from _bake_and_describe(selection, frame)
    request = shot | {"type": "key", "folder": str(selection.shot_folder)}
    answer = yield from link.ask(request, host.program_folder)
    host.add_key(HostFootage(answer["path"], colour_space=answer["colour_space"]), frame)
    return f"Frame {frame} is a key. Paint on {answer['path']}, or add nodes after it."


def submit(host: Host) -> Steps[str]:
    """Send the next version of the selected shot to the farm, without changing the project."""
    message = yield from _send_shot(host, "submit")
    return f"{message}\nWhen it is done, choose Load results."


def open_panel(host: Host) -> Steps[str]:
    """Open the selected shot in mvoc's panel, which then runs independently of the host."""
    message = yield from _send_shot(host, "panel")
    return f"{message}\nChoose Send to host in the panel, and then Load results here."


def load(host: Host) -> Steps[Composed]:
    """Add to the host the version that was last composed, submitted, or sent from the panel."""
    selection = host.selection()
    shot = {"folder": str(selection.shot_folder), "outline": _shot_signature(selection)}
    answer = yield from link.ask({"type": "load", **shot}, host.program_folder)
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


def _send_shot(host: Host, request_type: str) -> Steps[str]:
    selection = host.selection()
    shot = yield from _bake_and_describe(selection, None)
    request = {"type": request_type, "outline": _shot_signature(selection), **shot}
    return str((yield from link.ask(request, host.program_folder))["message"])


def _bake_and_describe(selection: Selection, preview_frame: int | None) -> Steps[dict[str, Any]]:
    """Bake each layer that mvoc cannot read directly, and return the shot as JSON for mvoc."""
    frames = _frames_to_send(selection, preview_frame)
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
        "folder": str(folder if preview_frame is None else folder / "previews"),
        "rate": selection.rate,
        "layers": layers,
        "settings": selection.settings,
        "colour_config": selection.colour_config,
        # If `fitted` is true, mvoc scales each element to the plate's width.
        "fitted": selection.size is not None and not selection.centred,
        "centred": selection.centred,
        "split": selection.split_passes,
        "full_frame": selection.full_frame,
        "working_space": selection.working_space,
        "preview": preview_frame,
    }


def _shot_signature(selection: Selection) -> list[Any]:
    """Return the plate's timing and the elements' order, which must match for a result to load."""
    plate = selection.plate
    elements = [layer.name for layer in selection.layers if layer.role == "element"]
    return [plate.frames[0], plate.frames[-1], plate.footage and plate.footage.start, elements]


def _frames_to_send(selection: Selection, frame: int | None) -> range:
    """Return all the plate's frames or, to preview `frame`, the shortest range that will do."""
    plate = selection.plate.frames
    if frame is None:
        return plate
    if frame not in plate:
        raise ComposeError(f"frame {frame} is outside the plate, {plate[0]}-{plate[-1]}.")
    # Every layer, even a key, must overlap the range, so include its frame nearest to `frame`.
    spans = (layer.frames for layer in selection.layers if layer.frames)
    frames = [frame, *(min(max(frame, span[0]), span[-1]) for span in spans)]
    # With no key, elements are pinned on the plate's first frame, and tracked from there.
    if selection.settings.get("pin") and all(layer.role != "key" for layer in selection.layers):
        frames.append(plate.start)
    return range(max(min(frames), plate.start), min(max(frames) + 1, plate.stop))
