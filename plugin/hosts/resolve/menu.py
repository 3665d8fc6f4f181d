"""What each entry under Workspace > Scripts > mvoc does."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from ...compose import Task, compose, load, open_panel, submit
from ...host import ComposeError, Host, Status
from ...self_test import self_test
from . import results, settings, staging, windows
from .edit import Edit
from .host import ResolveHost, home
from .script import Script, say


def choose(entry: str, given: dict[str, Any]) -> None:
    script = Script(given)
    try:
        _ENTRIES[entry](script)
    except (ComposeError, OSError) as error:
        script.tell(str(error))


def _on_selection(steps: Callable[[Host], Generator[Status, None, Any]], script: Script) -> None:
    script.refuse_if_busy()
    edit = Edit.shown(script.resolve)
    script.follow(Task(steps(ResolveHost(edit, settings.understood(settings.read(edit))))))


def _self_test(script: Script) -> None:
    script.refuse_if_busy()
    script.follow(Task(self_test("resolve", home(), partial(staging.stage, script.resolve))))


def _take_off(script: Script) -> None:
    script.refuse_if_busy()
    say(results.take_off(Edit.shown(script.resolve)))


def _cancel(script: Script) -> None:
    say("cancelling." if script.cancel_other() else "nothing is running.")


def _settings(script: Script) -> None:
    # During a bake, the timeline that is shown is a copy.
    script.refuse_if_busy()
    edit = Edit.shown(script.resolve)

    def save(texts: dict[str, str]) -> None:
        settings.understood(texts)
        settings.write(edit, texts)

    if script.ui:
        windows.ask_settings(script.ui, script.bmd, settings.read(edit), save)
        return
    if not settings.has_marker(edit):
        save(settings.read(edit))
    names = ", ".join(control.name for control in settings.controls())
    say(f"double-click the marker '{settings.MARKER}' and edit its notes. It may name: {names}.")


_ENTRIES: dict[str, Callable[[Script], None]] = {
    "compose": partial(_on_selection, compose),
    "open_panel": partial(_on_selection, open_panel),
    "submit_to_farm": partial(_on_selection, submit),
    "load_results": partial(_on_selection, load),
    "cancel": _cancel,
    "settings": _settings,
    "self_test": _self_test,
    "take_off": _take_off,
}
