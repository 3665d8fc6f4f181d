"""Handles the entries under Workspace > Scripts > mvoc. The installed scripts call `choose`."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...compose import ACTIONS, HostTask
from ...self_test import self_test
from ..blackmagic import windows
from ..blackmagic.script import Script, log, program_folder
from . import results, settings, staging
from .edit import TimelineRef
from .host import ResolveHost


def choose(entry: str, script_globals: dict[str, Any]) -> None:
    script = Script(script_globals, "Workspace > Scripts > mvoc > Cancel")
    script.choose(entry, lambda: _run(entry, script))


def _run(entry: str, script: Script) -> None:
    if entry == "self_test":
        stage = partial(staging.stage, script.resolve)
        script.run(HostTask(self_test("resolve", program_folder(), stage)))
        return
    ref = TimelineRef.shown(script.resolve)
    if entry == "settings":
        _edit_settings(script, ref)
    elif entry == "take_off":
        log(results.take_off(ref))
    else:
        script.run(HostTask(ACTIONS[entry](ResolveHost(ref, settings.parse(settings.read(ref))))))


def _edit_settings(script: Script, ref: TimelineRef) -> None:
    def save(texts: dict[str, str]) -> None:
        settings.parse(texts)  # Raise before saving if a value is invalid.
        settings.write(ref, texts)

    if script.ui:
        windows.ask_settings(script.ui, script.bmd, settings.controls(), settings.read(ref), save)
        return
    if not settings.has_marker(ref):
        save(settings.read(ref))
    names = ", ".join(control.name for control in settings.controls())
    log(f"double-click the marker '{settings.MARKER}' and edit its notes. Settings: {names}.")
