"""The process that a plugin starts. It answers one request; `docs/protocol.md` lists them."""

import _thread
import json
import os
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mvoc.bridge.base.atomic import discard_unfinished
from mvoc.bridge.base.errors import explain
from mvoc.bridge.base.process import ParentPipe
from mvoc.bridge.protocol.messages import Notice, Progress
from mvoc.bridge.protocol.progress import Listener

_CANCEL_TIMEOUT_S = 10


def _cancel_and_exit() -> None:
    """Cancel the job as Ctrl-C does, then exit. A job on a shared engine would otherwise go on."""
    try:
        _thread.interrupt_main()
        time.sleep(_CANCEL_TIMEOUT_S)
        discard_unfinished()
    finally:
        os._exit(0)


def _answer(request: dict[str, Any], listen: Listener) -> dict[str, Any]:
    # These slow imports wait until the host's pipe is being watched, so that a cancel is prompt.
    from mvoc.ui.host import compose, panel, self_test, tickets

    handlers: dict[str, Callable[[], dict[str, Any]]] = {
        "compose": lambda: compose.compose(request, listen),
        "submit": lambda: compose.submit(request, listen),
        "key": lambda: compose.export_key(request, listen),
        "load": lambda: tickets.load(**request),
        "panel": lambda: panel.open_panel(request, listen),
        "known_shot": lambda: self_test.known_shot(**request),
        "verdict": lambda: self_test.verdict(**request),
    }
    return handlers[request.pop("type")]()


def main() -> None:
    # Cancelling needs SIGINT, which this process ignores if its host was started in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    host = ParentPipe(on_leave=_cancel_and_exit)

    def send(message: dict[str, Any]) -> None:
        host.send(json.dumps(message).encode())

    def listen(event: Progress | Notice) -> None:
        # A plugin gets the notices later, with the answer.
        if isinstance(event, Progress):
            send(event.model_dump())

    try:
        send({"type": "answer", **_answer(json.loads(host.receive()), listen)})
    except Exception as error:
        traceback.print_exc()
        send({"type": "failed", "message": str(explain(error))})


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
    os._exit(0)
