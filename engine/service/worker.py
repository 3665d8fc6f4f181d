"""The process that computes. Work arrives from the broker, and news goes back, as JSON lines."""

import os
import threading
import time
import traceback
from binascii import b2a_base64
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mvoc.bridge.base.atomic import discard_unfinished
from mvoc.bridge.base.errors import MvocError, explain, validating
from mvoc.bridge.base.process import Parent
from mvoc.bridge.protocol.messages import Cancelled, Done, Event, Failed, Outcome
from mvoc.bridge.protocol.progress import Reporter
from mvoc.engine.service.policy import ALIVE, PAYLOAD, SPENT, STOP, WorkerPolicy

if TYPE_CHECKING:
    from mvoc.bridge.work.kinds import Work

_LEAST_WORK_S = 0.0005


class _Stopped(BaseException):
    """Not an error, so nothing on the way out takes it for one."""


def _leave() -> None:
    """Files appear whole or not at all, so there is nothing to wait for."""
    try:
        discard_unfinished()
    finally:
        os._exit(0)


def _work(work: "Work", policy: WorkerPolicy, reporter: Reporter) -> Done:
    """Each is imported once the lifeline is watched, and only if used, as they take seconds."""
    match work.type:
        case "render":
            from mvoc.engine.render.run import render

            return render(work, reporter)
        case "plan":
            from mvoc.engine.render.run import make_plan

            return make_plan(work, reporter)
        case "contact_sheet":
            from mvoc.engine.files.contact_sheet import write_contact_sheet

            write_contact_sheet(work.rows, work.path)
            return Done()
        case "preview":
            from mvoc.engine.preview import preview

            return preview(work.request)
        case "find_model":
            from mvoc.engine.service.system_info import find_model

            return Done.giving(find_model(work.name, policy))
        case "survey":
            from mvoc.engine.service.system_info import system_info

            return Done.giving(system_info(policy))
        case "matte":
            from mvoc.engine.matte.track import track_matte

            return track_matte(work.request, reporter)
        case "inpaint":
            from mvoc.engine.key.make import inpaint

            return inpaint(work.request, reporter)
        case "score":
            from mvoc.engine.score import score

            return score(work.request, reporter)


def _outcome(broker: Parent, policy: WorkerPolicy, text: bytes) -> Outcome:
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


def _show_life(broker: Parent) -> None:
    """Only while the work uses the processor: a read from a dead file server never returns."""
    spent = 0.0
    while True:
        before, spent = spent, time.process_time() - time.thread_time()
        if spent - before > _LEAST_WORK_S:
            broker.send(ALIVE)
        time.sleep(1)


def main() -> None:
    broker = Parent(on_leave=_leave)
    threading.Thread(target=_show_life, args=(broker,), daemon=True).start()
    os.environ["HF_HUB_OFFLINE"] = "1"
    # When Linux runs out of memory it then ends a worker, and not the broker or someone's host.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    while True:
        if (line := broker.receive()) != STOP:
            outcome = _outcome(broker, WorkerPolicy.model_validate_json(line), broker.receive())
            if isinstance(outcome, Done) and outcome.payload:
                broker.send(PAYLOAD + b2a_base64(outcome.payload, newline=False))
            broker.send(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
