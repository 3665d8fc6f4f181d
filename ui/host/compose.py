"""Renders or submits a plugin's selection as the next version of its shot, or exports a key."""

from functools import partial

import mvoc
from mvoc.bridge.base.errors import MvocError, Problems
from mvoc.bridge.client.saved import load_saved
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot.settings import Settings
from mvoc.ui.host.request import Fields, read_request
from mvoc.ui.host.tickets import describe_result, write_ticket
from mvoc.ui.host.versions import as_next_version, unused_path


def compose(fields: Fields, listen: Listener) -> Fields:
    outline = fields.pop("outline", None)
    with read_request(fields, listen) as (request, shot):
        frame = None if request.preview is None else request.preview + request.shift
        render = partial(mvoc.render, shot, frames=frame, on_progress=listen)
        result = as_next_version(shot, request.folder, render)
    if outline and frame is None:
        write_ticket(result.folder, outline)
    return describe_result(result, shot.frames, request.shift)


def submit(fields: Fields, listen: Listener) -> Fields:
    outline = fields.pop("outline")
    if load_saved().farm is None:
        raise MvocError("no farm is saved. In a terminal, run `mvoc connect --farm slurm`, say.")
    with read_request(fields, listen) as (request, shot):
        submit_into = partial(mvoc.submit, shot, on_progress=listen)
        submission = as_next_version(shot, request.folder, submit_into)
    write_ticket(submission.folder, outline)
    return {"message": submission.message}


def export_key(fields: Fields, listen: Listener) -> Fields:
    """Write the frame `preview` as it now looks, for the artist to make a key of."""
    with read_request(fields, listen) as (request, shot):
        frame = request.layers[0].frames.first if request.preview is None else request.preview
        # The name does not end in a number, which Fusion would take for a sequence's.
        path = unused_path(request.folder / "keys", f"frame{frame}_v{{}}_key.exr")
        mvoc.export_key(shot, path, frame=frame + request.shift, on_progress=listen)
        working = resolve_shot(
            shot.plate_only, Settings(ocio=request.colour_config), path, Problems()
        )
    return {"path": path.as_posix(), "colour_space": working.working_space}
