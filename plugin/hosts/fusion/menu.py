"""Handles the entries under Scripts > mvoc Fusion. The installed scripts call `choose`."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...compose import ACTIONS, HostTask, key_frame
from ...host import ComposeError
from ...self_test import self_test
from ..blackmagic import windows
from ..blackmagic.script import Script, log, program_folder
from . import settings, staging
from .host import FusionHost


def choose(entry: str, script_globals: dict[str, Any]) -> None:
    script = Script(script_globals, "Scripts > mvoc Fusion > Cancel")
    script.choose(entry, lambda: _run(entry, script, script_globals.get("comp")))


def _run(entry: str, script: Script, comp: Any) -> None:
    if comp is None:
        raise ComposeError("open a comp first. In Resolve, go to the Fusion page.")
    if entry == "self_test":
        stage = partial(staging.stage, comp, script.resolve)
        script.run(HostTask(self_test("fusion", program_folder(), stage)))
    elif entry == "settings":
        _edit_settings(script, comp)
    else:
        host = FusionHost(comp, settings.parse(comp, settings.read(comp)), script.resolve)
        is_keying = entry == "key_this_frame"
        script.run(
            HostTask(key_frame(host, int(comp.CurrentTime)) if is_keying else ACTIONS[entry](host))
        )


def _edit_settings(script: Script, comp: Any) -> None:
    texts, save = settings.read(comp), partial(settings.write, comp)
    if script.ui:
        windows.ask_settings(script.ui, script.bmd, settings.controls(), texts, save)
        return
    if comp.FindTool(settings.NOTE) is None:
        save(texts)
    log(f"edit the note {settings.NOTE} in the comp.")
