"""What the mvoc node's buttons do."""

from __future__ import annotations

from typing import Any

import nuke

from ...compose import compose, load, open_panel, submit
from ...host import ComposeError
from ...self_test import self_test
from . import inputs, keying, panel, script, staging
from .host import NukeHost
from .running import Run
from .text import as_html


def press(button: str, node: Any) -> None:
    try:
        _press(button, node)
    except ComposeError as error:
        panel.show(node, str(error))
        nuke.message(as_html(str(error)))


def _press(button: str, node: Any) -> None:
    if button == "cancel":
        if Run.current is not None:
            Run.current.cancelled = True
    elif button == "self_test":
        Run.start(node, self_test("nuke", script.home(), staging.stage))
    elif button == "key_this_frame":
        inputs.connect_selected(node)
        keying.key_frame(node, nuke.frame())
    elif button == "load_results":
        Run.start(node, load(NukeHost(node, needs_key=False)))
    elif button == "open_panel":
        inputs.connect_selected(node)
        Run.start(node, open_panel(NukeHost(node, needs_key=False)))
    elif button == "submit_to_farm":
        inputs.connect_selected(node)
        Run.start(node, submit(NukeHost(node)))
    else:
        inputs.connect_selected(node)
        preview = nuke.frame() if button == "preview_this_frame" else None
        Run.start(node, compose(NukeHost(node), preview))
