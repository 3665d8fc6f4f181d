"""`mvoc task`: what a farm's worker runs."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from mvoc.bridge.base.errors import MvocError, explain
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.farm.farm import FARMS, Farm
from mvoc.bridge.farm.log import STATUS_INTERVAL_S, SubmissionLog, TaskStatus
from mvoc.bridge.farm.manifest import load_manifest
from mvoc.bridge.farm.openjd import read_rules
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.messages import Notice, Progress


@click.command()
@click.argument("manifest_file", metavar="MANIFEST", type=Path)
@click.argument("step")
@click.argument("index", type=int, default=0)
@click.option("--path-rules", type=Path, metavar="FILE", help="An OpenJD session's path mapping.")
def task(manifest_file: Path, step: str, index: int, path_rules: Path | None) -> None:
    """Run one task of a submitted shot. It is safe to run again, or twice at once."""
    # A farm stops a task with SIGTERM, which then takes the path of Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    manifest = load_manifest(manifest_file)
    job = manifest.job_here(read_rules(path_rules) if path_rules else ())
    # With neither there, this is not the storage, and nothing must be written to it.
    if not job.at(job.out).is_dir():
        _check_mount(job)
    ledger = SubmissionLog(job.at(job.out), manifest.record)
    with RenderFolder(job).claimed(manifest.snapshot.identity(job)):
        ledger.open()
    log = _TaskLog(FARMS[manifest.record.farm], ledger, f"{step} {index}")
    with log.kept(), private_engine() as engine:
        _check_mount(job)
        request = manifest.request(job, step, index)
        engine.run(request, log.show)
        if manifest.combined and request.task and request.task.kind == "finish":
            manifest.combined.write(job)


def _check_mount(job: Job) -> None:
    if not (plate := job.at(job.shot.plate.footage.path)).parent.is_dir():
        raise MvocError(
            f"{plate}: this worker does not see it. Mount the storage, or submit with --path-map."
        )


class _TaskLog:
    """Tells the farm, in its own format, and the ledger how a task is getting on."""

    def __init__(self, farm: Farm, ledger: SubmissionLog, name: str) -> None:
        self._farm, self._ledger, self._name = farm, ledger, name
        self._doing, self._printed = "starting", ""

    def show(self, news: Progress | Notice) -> None:
        if isinstance(news, Notice):
            click.echo(f"Note: {_one_line(news.text)}")
        # Every task checks its inputs first, and a farm has only one bar for it.
        elif news.stage != "checking inputs" or self._name.startswith("check "):
            self._doing, lines = f"{news.stage} {news.done:.0%}", self._farm.progress(news)
            if lines != self._printed:
                click.echo(lines)
            self._printed = lines

    @contextmanager
    def kept(self) -> Iterator[None]:
        try:
            with self._marked_as_running():
                yield
        except (Exception, KeyboardInterrupt) as error:
            failure = explain(error) if isinstance(error, Exception) else MvocError("was stopped.")
            message = _one_line(str(failure))
            self._ledger.set_status(self._name, TaskStatus(state="failed", detail=message))
            if line := self._farm.failure(message):
                click.echo(line)
            raise type(failure)(message) from error
        self._ledger.set_status(self._name, TaskStatus(state="done"))

    @contextmanager
    def _marked_as_running(self) -> Iterator[None]:
        ended = threading.Event()

        def mark() -> None:
            while not ended.is_set():
                with suppress(OSError):
                    self._ledger.set_status(
                        self._name, TaskStatus(state="running", detail=self._doing)
                    )
                ended.wait(STATUS_INTERVAL_S)

        marking = threading.Thread(target=mark)
        marking.start()
        try:
            yield
        finally:
            ended.set()
            marking.join()


def _one_line(text: str) -> str:
    """A farm takes a line that starts with one of its words for a command."""
    return " ".join(text.split())
