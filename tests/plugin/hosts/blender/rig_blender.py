"""Real Blender, as the `bpy` module in the Python that $MVOC_TEST_BLENDER or …BLENDER5 names."""

import json
import subprocess
from functools import partial
from pathlib import Path

from support import provided


class RemoteRig:
    """Each call goes to the function of that name in `in_blender.py`, or in the editor's file."""

    has_undo = reuses_bakes = True

    def __init__(self, python, editor, log):
        self._log = log
        with log.open("w") as output:
            self._blender = subprocess.Popen(
                [python, Path(__file__).with_name(f"in_{editor}.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                text=True,
            )

    def __getattr__(self, name):
        return partial(self._call, name)

    def _call(self, name, *arguments):
        print(json.dumps([name, *arguments]), file=self._blender.stdin, flush=True)
        answer = self._blender.stdout.readline()
        assert answer, self._log.read_text()[-3000:]
        return json.loads(answer)

    def close(self):
        self._blender.kill()
        self._blender.communicate()


def start(home, editor="sequencer", variable="MVOC_TEST_BLENDER"):
    return RemoteRig(provided(variable, "a Python with bpy"), editor, home / "blender.log")
