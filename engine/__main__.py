"""Starts an engine. It reads its setup from its parent, and sends back its address and its log."""

import os
import threading
from contextlib import closing

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.process import ParentPipe
from mvoc.bridge.protocol.launch import EngineSetup, Listening
from mvoc.bridge.protocol.messages import Failed
from mvoc.engine.service.broker import Broker


def main() -> None:
    serving, parent_gone = threading.Event(), threading.Event()

    def on_parent_gone() -> None:
        parent_gone.set()
        if not serving.is_set():
            os._exit(0)

    parent = ParentPipe(on_leave=on_parent_gone)

    def log(text: str) -> None:
        # Job titles come from clients, so strip control characters for the operator's terminal.
        parent.send("".join(filter(str.isprintable, text)).encode())

    try:
        broker = Broker(EngineSetup.model_validate_json(parent.receive()), log)
    except MvocError as error:
        parent.send(Failed.of(error).model_dump_json().encode())
        return
    with closing(broker):
        serving.set()
        parent.send(Listening(address=broker.address).model_dump_json().encode())
        broker.serve(until=parent_gone)


if __name__ == "__main__":
    main()
