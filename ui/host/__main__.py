"""The process that a plugin starts. It answers one request; `docs/protocol.md` lists them."""

import _thread
import json
import os
import signal
import time
import traceback
from contextlib import suppress
from typing import Any

from mvoc.bridge.base.atomic import discard_unfinished
from mvoc.bridge.base.errors import explain
from mvoc.bridge.base.process import ParentPipe
from mvoc.bridge.protocol.messages import Notice, Progress
from mvoc.bridge.protocol.progress import Listener

_CANCEL_TIMEOUT_S = 10


def _cancel_and_exit() -> None:
    """Cancel as Ctrl-C does, since a shared engine keeps running a job whose client just exits."""
    try:
        _thread.interrupt_main()
        time.sleep(_CANCEL_TIMEOUT_S)
        discard_unfinished()
    finally:
        os._exit(0)


def _answer(request: dict[str, Any], listen: Listener) -> dict[str, Any]:
    # These slow imports wait until the host's pipe is being watched, so that a cancel is prompt.
    from mvoc.ui.host import compose, panel, self_test, tickets

    match request.pop("type"):
        case "compose":
            return compose.compose(request, listen)
        case "submit":
            return compose.submit(request, listen)
        case "load":
            return tickets.load(**request)
        case "panel":
            return panel.open_panel(request)
        case "known_shot":
            return self_test.known_shot(**request)
        case _:
            return self_test.verdict(**request)


def main() -> None:
    # Restore Ctrl-C, which is inherited as ignored from a host started in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    host = ParentPipe(on_leave=_cancel_and_exit)

    def send(message: dict[str, Any]) -> None:
        host.send(json.dumps(message).encode())

    def listen(event: Progress | Notice) -> None:
        # A plugin gets the notices later, with the answer.
        if isinstance(event, Progress):
            send(event.model_dump())

    try:
        answer = _answer(json.loads(host.receive()), listen)
        send({"type": "answer", **answer})
    except Exception as error:
        traceback.print_exc()
        send({"type": "failed", "message": str(explain(error))})


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
    os._exit(0)
