"""An engine. Its parent sends the setup, and is told where it listens, then what it does."""

import os
import threading
from contextlib import closing

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.process import ParentPipe
from mvoc.bridge.protocol.launch import EngineSetup, Listening
from mvoc.bridge.protocol.messages import Failed
from mvoc.engine.service.broker import Broker


def main() -> None:
    serving, abandoned = threading.Event(), threading.Event()

    def leave() -> None:
        abandoned.set()
        if not serving.is_set():
            os._exit(0)

    parent = ParentPipe(on_leave=leave)

    def log(text: str) -> None:
        # Titles are the artists' own text, and must not steer the operator's terminal.
        parent.send("".join(filter(str.isprintable, text)).encode())

    try:
        broker = Broker(EngineSetup.model_validate_json(parent.receive()), log)
    except MvocError as error:
        parent.send(Failed.of(error).model_dump_json().encode())
        return
    with closing(broker):
        serving.set()
        parent.send(Listening(address=broker.address).model_dump_json().encode())
        broker.serve(until=abandoned)


if __name__ == "__main__":
    main()
