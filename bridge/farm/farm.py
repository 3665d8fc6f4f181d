"""The interface that every farm implements, and the batch of jobs that a farm is given."""

import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.registry import Registry
from mvoc.bridge.farm.manifest import MANIFEST, Manifest, SubmissionRecord
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.job.plan import PlanStep
from mvoc.bridge.protocol.messages import Progress

FARM_TIMEOUT_S = 120


class Batch(NamedTuple):
    manifest: Manifest
    options: FarmOptions
    folder: Path

    @property
    def label(self) -> str:
        """Return a name for the jobs, without characters that a farm could read as code."""
        job = self.manifest.job
        return re.sub(r"[^\w.-]+", "_", f"mvoc_{job.shot.name[:40]}_{job.out.name[:40]}")

    @property
    def command(self) -> list[str]:
        """Return the command that starts a task. The manifest, step and index must follow it."""
        default = [self.on_workers(Path(sys.executable)), "-P", "-m", "mvoc.ui"]
        return [*(self.options.command or default), "task"]

    @property
    def manifest_on_workers(self) -> str:
        return self.on_workers(self.folder / MANIFEST)

    def on_workers(self, path: Path) -> str:
        return self.manifest.job.at(path).as_posix()

    def gpus(self, step: PlanStep) -> int:
        on_gpu = step.uses_model and self.manifest.job.settings.device != "cpu"
        return self.options.gpus if on_gpu else 0


class Farm(ABC):
    @abstractmethod
    def program(self) -> str:
        """Return the path of the farm's submission program, or raise if it is missing."""

    @abstractmethod
    def files(self, batch: Batch) -> dict[str, bytes]:
        """Return the contents of the job files, by file name."""

    @abstractmethod
    def submit(self, batch: Batch) -> list[str] | None:
        """Submit the job files in the batch's folder. Any ids that this returns are recorded."""

    def is_alive(self, record: SubmissionRecord) -> bool | None:
        """Return whether the submission's jobs can still finish, or None if that is unknown."""
        return None

    def cancel(self, record: SubmissionRecord) -> None:
        raise MvocError(f"cancel {record.id} with {record.farm}'s own tools. Frames are kept.")

    def progress(self, event: Progress) -> str:
        """Return the text that a task prints so that the farm shows its progress."""
        return f"{event.stage}: {event.done:.0%}"

    def failure(self, message: str) -> str | None:
        """Return a line that a failed task prints for the farm, besides the error itself."""
        return None


FARMS: Registry[Farm] = Registry("farm")


def find_program(name: str, remedy: str, folder: str | None = None) -> str:
    if found := shutil.which(name, path=folder) or shutil.which(name):
        return found
    raise MvocError(f"{name} is not on this machine's PATH. {remedy}; or use --dry-run DIR.")


def run_farm_command(*command: str) -> str:
    """Run one of the farm's programs and return its output. Raise if it fails or hangs."""
    run = partial(subprocess.run, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    try:
        process = run(command, timeout=FARM_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise MvocError(f"the farm did not answer in {FARM_TIMEOUT_S} s. Try again.") from None
    if process.returncode:
        reason = " ".join((process.stderr or process.stdout).split())[-500:]
        raise MvocError(f"the farm refused ({reason}). Check the pool and the farm's options.")
    return process.stdout
