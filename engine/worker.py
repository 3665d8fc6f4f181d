"""The process that computes. Work arrives from the broker, and news goes back, as JSON lines."""

import os
import traceback

from mvoc.bridge.atomic import discard_unfinished
from mvoc.bridge.errors import explain
from mvoc.bridge.process import Parent
from mvoc.bridge.protocol import (
    REQUESTS,
    ContactSheet,
    Done,
    Failed,
    Inpaint,
    Render,
    Reply,
    Request,
    Score,
    TrackMatte,
)
from mvoc.engine.progress import Reporter


def _leave() -> None:
    """Files appear whole or not at all, so there is nothing to wait for."""
    try:
        discard_unfinished()
    finally:
        os._exit(0)


def _work(request: Request, reporter: Reporter) -> Done:
    """Each is imported once the lifeline is watched, and only if used, as they take seconds."""
    match request:
        case ContactSheet():
            from mvoc.engine.files.contact_sheet import write_contact_sheet

            write_contact_sheet(request.rows, request.path)
            return Done()
        case TrackMatte():
            from mvoc.engine.matte.track import track_matte

            return track_matte(request.order, reporter)
        case Inpaint():
            from mvoc.engine.inpaint import inpaint

            return inpaint(request.order, reporter)
        case Score():
            from mvoc.engine.score import score

            return score(request.order, reporter)
    from mvoc.engine.render import render

    assert isinstance(request, Render)
    return render(request.job, reporter)


def main() -> None:
    parent = Parent(on_leave=_leave)

    def tell(reply: Reply) -> None:
        parent.tell(reply.model_dump_json().encode())

    while True:
        request = REQUESTS.validate_json(parent.hear())
        try:
            tell(_work(request, Reporter(tell)))
        except Exception as error:
            traceback.print_exc()
            tell(Failed.of(request.id, explain(error)))


if __name__ == "__main__":
    main()
