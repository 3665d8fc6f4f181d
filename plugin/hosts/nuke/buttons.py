"""Handles the mvoc node's buttons. Saved Nuke scripts call `press` by name."""

from __future__ import annotations

from typing import Any

import nuke

from ...compose import ACTIONS, compose
from ...host import ComposeError
from ...self_test import self_test
from ...tcl import as_html
from . import inputs, keying, panel, script, staging
from .host import NukeHost
from .running import Run

_LIMITED_PYTHON = (
    "Nuke Indie and Non-commercial let Python reach only ten nodes, which is too few for this "
    "node. Render the shot in `mvoc panel` and choose Render > Copy as Nuke Nodes, or run "
    "`mvoc export OUT -o comp.nk`. Then paste the nodes here."
)


def press(button: str, node: Any) -> None:
    try:
        _press(button, node)
    except ComposeError as error:
        panel.show(node, str(error))
        nuke.message(as_html(str(error)))


def _press(button: str, node: Any) -> None:
    if nuke.env.get("indie") or nuke.env.get("nc"):
        raise ComposeError(_LIMITED_PYTHON)
    if button not in ("cancel", "self_test", "load_results"):
        inputs.connect_selected(node)
    if button == "cancel":
        if Run.current is not None:
            Run.current.cancelled = True
    elif button == "self_test":
        Run.start(node, self_test("nuke", script.program_folder(), staging.stage))
    elif button == "key_this_frame":
        keying.key_frame(node, nuke.frame())
    elif button == "preview_this_frame":
        Run.start(node, compose(NukeHost(node), nuke.frame()))
    else:
        needs_key = button in ("compose", "submit_to_farm")
        Run.start(node, ACTIONS[button](NukeHost(node, needs_key)))
