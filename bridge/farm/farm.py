"""What every farm is, and what each is given."""

import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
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
    """One shot's jobs, and the folder of their files."""

    manifest: Manifest
    options: FarmOptions
    folder: Path

    @property
    def label(self) -> str:
        """With nothing that any farm would read as a token or as code."""
        job = self.manifest.job
        return re.sub(r"[^\w.-]+", "_", f"mvoc_{job.shot.name[:40]}_{job.out.name[:40]}")

    @property
    def command(self) -> list[str]:
        """Starts a task, given the manifest, a step and an index."""
        own = [self.on_workers(Path(sys.executable)), "-P", "-m", "mvoc.ui"]
        return [*(self.options.command or own), "task"]

    @property
    def manifest_on_workers(self) -> str:
        return self.on_workers(self.folder / MANIFEST)

    def on_workers(self, path: Path) -> str:
        return self.manifest.job.at(path).as_posix()

    def gpus(self, step: PlanStep) -> int:
        on_gpu = step.uses_model and self.manifest.job.settings.device != "cpu"
        return self.options.gpus * on_gpu


class Farm(ABC):
    @abstractmethod
    def program(self) -> str:
        """The path of the one that takes submissions."""

    @abstractmethod
    def files(self, batch: Batch) -> dict[str, bytes]:
        """The job files, by name."""

    @abstractmethod
    def submit(self, batch: Batch) -> None:
        """Hand in the files, which are in the batch's folder by now."""

    def is_alive(self, record: SubmissionRecord) -> bool | None:
        """Whether its jobs can still reach their end. None if the farm does not say."""
        return None

    def cancel(self, record: SubmissionRecord) -> None:
        raise MvocError(f"cancel {record.id} with {record.farm}'s own tools. Frames are kept.")

    def progress(self, news: Progress) -> str:
        """What a task prints, for the farm to show."""
        return f"{news.stage}: {news.done:.0%}"

    def failure(self, message: str) -> str | None:
        """What a task prints besides its error."""
        return None


FARMS: Registry[Farm] = Registry("farm")


def find_program(name: str, remedy: str, folder: str | None = None) -> str:
    if found := shutil.which(name, path=folder) or shutil.which(name):
        return found
    raise MvocError(f"{name} is not on this machine's PATH. {remedy}; or use --dry-run DIR.")


def ask_farm(*command: str) -> str:
    try:
        ended = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=FARM_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise MvocError(f"the farm did not answer in {FARM_TIMEOUT_S} s. Try again.") from None
    if ended.returncode:
        said = " ".join((ended.stderr or ended.stdout).split())[-500:]
        raise MvocError(f"the farm refused ({said}). Check the pool and the farm's options.")
    return ended.stdout
