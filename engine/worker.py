"""The process that computes. Work arrives from the broker, and news goes back, as JSON lines."""

import os
import threading
import time
import traceback
from binascii import b2a_base64
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mvoc.bridge.atomic import discard_unfinished
from mvoc.bridge.errors import MvocError, explain, validating
from mvoc.bridge.process import Parent
from mvoc.bridge.progress import Reporter
from mvoc.bridge.protocol import Cancelled, Done, Event, Failed, Outcome
from mvoc.engine.service.terms import ALIVE, PAYLOAD, SPENT, STOP, Terms

if TYPE_CHECKING:
    from mvoc.bridge.work import Work

_LEAST_WORK_S = 0.0005


class _Stopped(BaseException):
    """Not an error, so nothing on the way out takes it for one."""


def _leave() -> None:
    """Files appear whole or not at all, so there is nothing to wait for."""
    try:
        discard_unfinished()
    finally:
        os._exit(0)


def _work(work: "Work", terms: Terms, reporter: Reporter) -> Done:
    """Each is imported once the lifeline is watched, and only if used, as they take seconds."""
    match work.type:
        case "render":
            from mvoc.engine.render import render

            return render(work, reporter)
        case "plan":
            from mvoc.engine.render import make_plan

            return make_plan(work, reporter)
        case "contact_sheet":
            from mvoc.engine.files.contact_sheet import write_contact_sheet

            write_contact_sheet(work.rows, work.path)
            return Done()
        case "preview":
            from mvoc.engine.preview import preview

            return preview(work.order)
        case "find_model":
            from mvoc.engine.equipment import find_model

            return Done.giving(find_model(work.name, terms))
        case "survey":
            from mvoc.engine.equipment import survey

            return Done.giving(survey(terms))
        case "matte":
            from mvoc.engine.matte.track import track_matte

            return track_matte(work.order, reporter)
        case "inpaint":
            from mvoc.engine.inpaint import inpaint

            return inpaint(work.order, reporter)
        case "score":
            from mvoc.engine.score import score

            return score(work.order, reporter)


def _outcome(broker: Parent, terms: Terms, text: bytes) -> Outcome:
    def tell(event: Event) -> None:
        # While there is work, the broker has only one thing to say.
        if broker.has_spoken():
            raise _Stopped
        broker.tell(event.model_dump_json().encode())

    try:
        from mvoc.bridge.work import WORK
        from mvoc.engine.service.confine import confined

        with validating("malformed work"):
            work = WORK.validate_json(text)
        return _work(confined(work, terms), terms, Reporter(tell))
    except _Stopped:
        return Cancelled()
    except Exception as error:
        traceback.print_exc()
        # After a fault on the GPU, say, every later call would fail too.
        if not isinstance(error, MvocError | OSError):
            broker.tell(SPENT)
        return Failed.of(explain(error))


def _show_life(broker: Parent) -> None:
    """Only while the work uses the processor: a read from a dead file server never returns."""
    spent = 0.0
    while True:
        before, spent = spent, time.process_time() - time.thread_time()
        if spent - before > _LEAST_WORK_S:
            broker.tell(ALIVE)
        time.sleep(1)


def main() -> None:
    broker = Parent(on_leave=_leave)
    threading.Thread(target=_show_life, args=(broker,), daemon=True).start()
    os.environ["HF_HUB_OFFLINE"] = "1"
    # When Linux runs out of memory it then ends a worker, and not the broker or someone's host.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    while True:
        if (line := broker.hear()) != STOP:
            outcome = _outcome(broker, Terms.model_validate_json(line), broker.hear())
            if isinstance(outcome, Done) and outcome.payload:
                broker.tell(PAYLOAD + b2a_base64(outcome.payload, newline=False))
            broker.tell(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
