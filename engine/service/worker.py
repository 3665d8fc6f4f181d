"""The process that computes. Work arrives from the broker, and news goes back, as JSON lines."""

import os
import threading
import time
import traceback
from binascii import b2a_base64
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mvoc.bridge.base.atomic import discard_unfinished
from mvoc.bridge.base.errors import MvocError, explain, validating
from mvoc.bridge.base.process import ParentPipe
from mvoc.bridge.protocol.messages import Cancelled, Done, Event, Failed, Outcome
from mvoc.bridge.protocol.progress import Reporter
from mvoc.engine.service.policy import ALIVE, PAYLOAD, SPENT, STOP, WorkerPolicy

if TYPE_CHECKING:
    from mvoc.bridge.work.kinds import Work

_LEAST_WORK_S = 0.0005
# The function that does each type of work. It is imported on first use, as that takes seconds.
_HANDLERS = {
    "render": "mvoc.engine.render.run:render",
    "plan": "mvoc.engine.render.run:make_plan",
    "contact_sheet": "mvoc.engine.files.contact_sheet:write_contact_sheet",
    "preview": "mvoc.engine.preview:preview",
    "matte": "mvoc.engine.matte.track:track_matte",
    "inpaint": "mvoc.engine.key.make:make_key_picture",
    "score": "mvoc.engine.score:score",
}


class _Stopped(BaseException):
    """Not an error, so nothing on the way out takes it for one."""


def _leave() -> None:
    """Files appear whole or not at all, so there is nothing to wait for."""
    try:
        discard_unfinished()
    finally:
        os._exit(0)


def _work(work: "Work", policy: WorkerPolicy, reporter: Reporter) -> Done:
    from mvoc.engine.service.system_info import find_model, system_info

    if work.type == "find_model":
        return Done.with_answer(find_model(work.name, policy))
    if work.type == "survey":
        return Done.with_answer(system_info(policy))
    handler: Callable[[Work, Reporter], Done] = resolve_name(_HANDLERS[work.type])
    return handler(work, reporter)


def _outcome(broker: ParentPipe, policy: WorkerPolicy, text: bytes) -> Outcome:
    def send(event: Event) -> None:
        # While there is work, the broker has only one thing to say.
        if broker.has_message():
            raise _Stopped
        broker.send(event.model_dump_json().encode())

    try:
        from mvoc.bridge.work.kinds import WORK
        from mvoc.engine.service.confine import confined

        with validating("malformed work"):
            work = WORK.validate_json(text)
        return _work(confined(work, policy), policy, Reporter(send))
    except _Stopped:
        return Cancelled()
    except Exception as error:
        traceback.print_exc()
        # After a fault on the GPU, say, every later call would fail too.
        if not isinstance(error, MvocError | OSError):
            broker.send(SPENT)
        return Failed.of(explain(error))


def _show_life(broker: ParentPipe) -> None:
    """Only while the work uses the processor: a read from a dead file server never returns."""
    spent = 0.0
    while True:
        before, spent = spent, time.process_time() - time.thread_time()
        if spent - before > _LEAST_WORK_S:
            broker.send(ALIVE)
        time.sleep(1)


def main() -> None:
    broker = ParentPipe(on_leave=_leave)
    threading.Thread(target=_show_life, args=(broker,), daemon=True).start()
    os.environ["HF_HUB_OFFLINE"] = "1"
    # When Linux runs out of memory it then ends a worker, and not the broker or someone's host.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    while True:
        if (line := broker.receive()) != STOP:
            outcome = _outcome(broker, WorkerPolicy.model_validate_json(line), broker.receive())
            if outcome.payload:
                broker.send(PAYLOAD + b2a_base64(outcome.payload, newline=False))
            broker.send(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
