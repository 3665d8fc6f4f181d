"""Opens the panel on a host's selection, in a process that keeps running if the host quits."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.process import debugging
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot.settings import override
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.read import read_timeline
from mvoc.bridge.timeline.write import shot_as_otio
from mvoc.ui.host.request import Fields, read_request
from mvoc.ui.host.tickets import HostLink, link_file

# A panel that cannot open its window exits within this time.
_START_TIMEOUT_S = 2


def open_panel(fields: Fields, listen: Listener) -> Fields:
    path = _write_shot_files(fields, listen)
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
    return {"message": f"Opened the panel on {path}"}


def _write_shot_files(fields: Fields, listen: Listener) -> Path:
    """Save the selection as a shot, with a `HostLink` file beside it. Return the shot's path.

    If the same selection was saved before, keep that shot, since the panel may have edited it.
    """
    outline = fields.pop("outline")
    with read_request(fields, listen) as (request, shot):
        path = request.folder / f"panel_{checksum(shot.model_dump_json().encode())[:8]}.otio"
        if not path.exists():
            text = shot_as_otio(_with_latest_dialling(shot, request.folder), request.folder)
            atomic.write_text(path, text)
    atomic.write_text(link_file(path), HostLink.of(shot, outline).model_dump_json())
    return path


def _with_latest_dialling(shot: Shot, folder: Path) -> Shot:
    """Add what was dialled in the newest panel shot, if `shot` has all of that shot's elements."""
    if path := max(folder.glob("panel_*.otio"), key=lambda x: x.stat().st_mtime, default=None):
        with suppress(InputError):
            last = read_timeline(path).cut().shot
            if set(last.element_names) <= set(shot.element_names):
                keys = {n: key for n, key in last.dialled_keys.items() if n in shot.frames}
                dialled = {x: y for x, y in last.settings.items() if x in ("adjust", "auto_key")}
                return shot.replace(dialled_keys=keys, settings=override(dialled, shot.settings))
    return shot
