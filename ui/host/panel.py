"""Opens the panel on a host's selection, in a process that outlasts the host."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.process import debugging
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.read import read_timeline
from mvoc.bridge.timeline.write import shot_as_otio
from mvoc.ui.host.request import Fields, read_request
from mvoc.ui.host.tickets import HostLink, link_file

# One that cannot open a window has ended by then.
_START_TIMEOUT_S = 2


def open_panel(fields: Fields) -> Fields:
    path = panel_shot(fields)
    process = subprocess.Popen(
        [sys.executable, "-I", "-m", "mvoc.ui", "panel", str(path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=None if debugging() else subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    with suppress(subprocess.TimeoutExpired):
        if process.wait(_START_TIMEOUT_S):
            raise MvocError("the panel did not open. Run `mvoc panel` in a terminal to see why.")
    return {"message": f"The panel has {path}"}


def panel_shot(fields: Fields) -> Path:
    """The same selection finds its file again, with all that was done to it in the panel."""
    outline = fields.pop("outline")
    request, shot = read_request(fields)
    path = request.folder / f"panel_{checksum(shot.model_dump_json().encode())[:8]}.otio"
    if not path.exists():
        atomic.write_text(
            path, shot_as_otio(_with_last_dials(shot, request.folder), request.folder)
        )
    atomic.write_text(link_file(path), HostLink.of(shot, outline).model_dump_json())
    return path


def _with_last_dials(shot: Shot, folder: Path) -> Shot:
    """New animation from the host keeps the look that was dialled for the old."""
    for path in sorted(folder.glob("panel_*.otio"), key=lambda each: -each.stat().st_mtime)[:1]:
        with suppress(InputError):
            last = read_timeline(path).cut(None).shot
            if set(last.element_names) <= set(shot.element_names):
                look_keys = {
                    frame: each for frame, each in last.look_keys.items() if frame in shot.frames
                }
                return shot.replace(look_keys=look_keys)
    return shot
