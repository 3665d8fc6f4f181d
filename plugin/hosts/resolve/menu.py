"""Handles the entries under Workspace > Scripts > mvoc. The installed scripts call `choose`."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...compose import ACTIONS, HostTask
from ...host import ComposeError
from ...self_test import self_test
from . import results, settings, staging, windows
from .edit import TimelineRef
from .host import ResolveHost, program_folder
from .script import Script, log


def choose(entry: str, script_globals: dict[str, Any]) -> None:
    script = Script(script_globals)
    try:
        if entry == "cancel":
            log("cancelling." if script.cancel_other() else "nothing is running.")
        else:
            _run(entry, script)
    except (ComposeError, OSError) as error:
        script.show_message(str(error))


def _run(entry: str, script: Script) -> None:
    # Refuse even Settings while busy: during a bake, the current timeline is a temporary copy.
    script.refuse_if_busy()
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
        windows.ask_settings(script.ui, script.bmd, settings.read(ref), save)
        return
    if not settings.has_marker(ref):
        save(settings.read(ref))
    names = ", ".join(control.name for control in settings.controls())
    log(f"double-click the marker '{settings.MARKER}' and edit its notes. Settings: {names}.")
