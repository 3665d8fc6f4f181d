"""`mvoc task`: runs one task of a submitted shot, on a farm's worker."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from mvoc.bridge.base.errors import MvocError, explain
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.farm.farm import FARMS
from mvoc.bridge.farm.log import STATUS_INTERVAL_S, SubmissionLog
from mvoc.bridge.farm.manifest import NOT_MOUNTED, load_manifest
from mvoc.bridge.farm.openjd import read_rules
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.messages import Notice, Progress
from mvoc.bridge.protocol.progress import Reporter


@click.command()
@click.argument("manifest_file", metavar="MANIFEST", type=Path)
@click.argument("step")
@click.argument("index", type=int, default=0)
@click.option("--path-rules", type=Path, metavar="FILE", help="An OpenJD session's path mapping.")
def task(manifest_file: Path, step: str, index: int, path_rules: Path | None) -> None:
    """Run one task of a submitted shot. It is safe to run again, or twice at once."""
    # A farm stops a task with SIGTERM. Treat that like Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    manifest = load_manifest(manifest_file)
    job = manifest.job_here(read_rules(path_rules) if path_rules else ())
    # If the output's and the plate's folders are both missing, storage is not mounted. Stop now,
    # before the output folder is created on the worker's own disk.
    if not job.at(job.out).is_dir():
        _check_mount(job)
    log = SubmissionLog(job.at(job.out), manifest.record)
    with RenderFolder(job).claimed(manifest.snapshot.identity(job)):
        log.open()
    reporter = _TaskReporter(log, f"{step} {index}")
    with reporter.recording_outcome(), reporter.heartbeat(), private_engine() as engine:
        _check_mount(job)
        request = manifest.request(job, step, index)
        engine.run(request, reporter.show)
        if request.task and request.task.kind == "finish":
            manifest.write_combined(job, Reporter(reporter.show).notice)


def _check_mount(job: Job) -> None:
    if not (plate := job.at(job.shot.plate.footage.path)).parent.is_dir():
        raise MvocError(f"{plate}: {NOT_MOUNTED}")


class _TaskReporter:
    """Prints a task's progress in the farm's format, and writes its status to the log."""

    def __init__(self, log: SubmissionLog, name: str) -> None:
        self._farm, self._log, self._name = FARMS[log.record.farm], log, name
        self._detail, self._printed = "starting", ""

    def show(self, event: Progress | Notice) -> None:
        if isinstance(event, Notice):
            self._print(f"Note: {_one_line(event.text)}")
        # Hide "checking inputs" except in the check step, or the task's one bar would fill twice.
        elif event.stage != "checking inputs" or self._name.startswith("check "):
            self._detail, lines = f"{event.stage} {event.done:.0%}", self._farm.progress(event)
            if lines != self._printed:
                self._print(lines)
            self._printed = lines

    @contextmanager
    def recording_outcome(self) -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            failure = explain(error) if isinstance(error, Exception) else MvocError("was stopped.")
            message = _one_line(str(failure))
            self._log.set_status(self._name, "failed", message)
            self._log.append(self._name, f"Error: {message}")
            if line := self._farm.failure(message):
                click.echo(line)
            raise type(failure)(message) from error
        self._log.set_status(self._name, "done")
        self._log.append(self._name, "Done.")

    def _print(self, text: str) -> None:
        click.echo(text)
        self._log.append(self._name, _one_line(text))

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        ended = threading.Event()

        def write_status() -> None:
            while not ended.is_set():
                with suppress(OSError):
                    self._log.set_status(self._name, "running", self._detail)
                ended.wait(STATUS_INTERVAL_S)

        thread = threading.Thread(target=write_status)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def _one_line(text: str) -> str:
    """Join text into one line, since a farm may read the start of a new line as a command."""
    return " ".join(text.split())
