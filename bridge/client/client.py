"""The client's side of a job: hand it in, follow it, cancel it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from mvoc.bridge.base.errors import interrupted
from mvoc.bridge.models.locate import Model, locate_model
from mvoc.bridge.protocol.connection import Connection, Endpoint, UnknownJobError
from mvoc.bridge.protocol.keys import new_secret, public_key
from mvoc.bridge.protocol.launch import EngineSetup, launch_engine
from mvoc.bridge.protocol.messages import (
    Cancel,
    Done,
    Failed,
    Follow,
    JobList,
    JobSummary,
    JobUpdate,
    ListJobs,
    Notice,
    Progress,
    Submit,
    job_id,
)
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.work.kinds import Work

WAITING = "waiting its turn"


class Client:
    """For an engine that sees the same files as we do."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        # Called a few times a second while a job runs. It may raise KeyboardInterrupt to cancel.
        self.check_cancelled: Callable[[], None] = lambda: None

    def locate(self, name: str) -> Model:
        return locate_model(name)

    def run(self, work: Work, listen: Listener | None = None) -> Done:
        """Follow work to its end. Ctrl-C cancels it, and is raised again once it has stopped."""
        request = _order(work)
        try:
            news = self._follow(
                self.connection.ask(request, JobUpdate), listen or _ignore, self.check_cancelled
            )
        except KeyboardInterrupt:
            with suppress(UnknownJobError):
                self.cancel(job_id(self.connection.own_key, request.payload))
            raise
        if isinstance(news.outcome, Done):
            return news.outcome.replace(payload=news.payload)
        if isinstance(news.outcome, Failed):
            raise news.outcome.replace(payload=news.payload).error()
        raise interrupted(f"job {news.job} was cancelled on the engine.")

    def start(self, work: Work, listen: Listener | None = None) -> str:
        """Leave work with the engine, and return the job's id."""
        return self.connection.ask(_order(work), JobUpdate).job

    def cancel(self, job: str) -> JobUpdate:
        """Returns once it has stopped."""
        return self._follow(self.connection.ask(Cancel(job=job), JobUpdate), _ignore, lambda: None)

    def jobs(self) -> list[JobSummary]:
        return self.connection.ask(ListJobs(), JobList).lines

    def _follow(
        self, news: JobUpdate, listen: Listener, check_cancelled: Callable[[], None]
    ) -> JobUpdate:
        first_ahead = news.ahead
        while True:
            if news.ahead:
                done = max(1 - news.ahead / (first_ahead + 1), 0)
                listen(Progress(stage=WAITING, done=done, seconds_left=None))
            for event in news.events:
                listen(event)
            if news.outcome:
                return news
            check_cancelled()
            try:
                news = self.connection.ask(Follow(job=news.job, after=news.serial), JobUpdate)
            except UnknownJobError:
                raise interrupted(
                    f"the engine at {self.connection.endpoint.name} was restarted, and has "
                    f"forgotten job {news.job}."
                ) from None


def _ignore(_event: Progress | Notice) -> None:
    pass


def _order(work: Work) -> Submit:
    payload = work.model_dump_json().encode()
    return Submit(title=work.title[:300], quick=work.is_quick, payload=payload)


@contextmanager
def private_engine() -> Iterator[Client]:
    """Start an engine that admits only us, and stop it afterwards. No key touches the disk."""
    ours, theirs = new_secret(), new_secret()
    with launch_engine(EngineSetup(secret_key=theirs, operator=public_key(ours))) as engine:
        endpoint = Endpoint(engine.address, public_key(theirs))
        with closing(Connection(endpoint, ours, lambda: engine.process.status)) as connection:
            yield Client(connection)
