"""The jobs that an engine knows of: their news, and whose turn it is."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.limits import MAX_WAITING_BYTES, MAX_WAITING_JOBS
from mvoc.bridge.protocol.messages import (
    Done,
    Event,
    Failed,
    JobState,
    JobSummary,
    JobUpdate,
    Outcome,
    Progress,
    Submit,
    job_id,
)

_MOST_EVENTS = 500
# For each artist, so that one's many previews do not push out another's outcome.
_REMEMBERED_JOBS = 100


@dataclass(eq=False)
class QueuedJob:
    job: str
    key: str
    artist: str
    title: str
    quick: bool
    # Let go of when a worker has it.
    work: bytes
    state: JobState = "waiting"
    events: dict[int, Event] = field(default_factory=dict)
    outcome: Outcome | None = None

    @property
    def detail(self) -> str:
        if isinstance(self.outcome, Failed):
            return self.outcome.message
        shares = [each for each in self.events.values() if isinstance(each, Progress)]
        return str(shares[-1]) if shares and not self.outcome else ""


class JobQueue:
    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._by_job: dict[str, QueuedJob] = {}
        self._serials = count(1)
        # When each artist last had a turn, among renders and among quick work.
        self._served: dict[tuple[str, bool], int] = {}

    def get(self, job: str) -> QueuedJob | None:
        return self._by_job.get(job)

    def unfinished(self) -> list[QueuedJob]:
        return [order for order in self._by_job.values() if not order.outcome]

    def take(self, request: Submit, key: str, artist: str) -> QueuedJob:
        """Work that is here already is picked up, not done twice."""
        job = job_id(key, request.payload)
        if (same := self.get(job)) and not same.outcome and same.key == key:
            return same
        sizes = [len(order.work) for order in self.unfinished() if order.artist == artist]
        if len(sizes) >= MAX_WAITING_JOBS or sum(sizes) > MAX_WAITING_BYTES:
            raise MvocError(f"you have {len(sizes)} jobs waiting. Let some end, or cancel them.")
        if same and same.key != key:
            raise MvocError(f"job {job} is someone else's. Render into another folder.")
        self._by_job.pop(job, None)
        self._by_job[job] = QueuedJob(
            job, key, artist, request.title, request.quick, request.payload
        )
        return self._by_job[job]

    def waiting(self, quick: bool) -> list[QueuedJob]:
        """Next first: a job of each artist in turn, and the one who has waited longest leads."""
        earlier: Counter[str] = Counter()
        turns = {}
        for order in self._by_job.values():
            if order.state == "waiting" and order.quick == quick:
                turns[order] = earlier[order.artist], self._served.get((order.artist, quick), 0)
                earlier[order.artist] += 1
        return sorted(turns, key=turns.__getitem__)

    def start(self, order: QueuedJob) -> None:
        order.state, order.work = "running", b""
        self._served[order.artist, order.quick] = next(self._serials)
        self._log(f"{order.job} of {order.artist} started: {order.title}")

    def report(self, order: QueuedJob, event: Event) -> None:
        """Progress within a stage replaces its like, so a long render's news stays small."""
        last = next(reversed(order.events.values()), None)
        is_midway = isinstance(last, Progress) and 0 < last.done < 1
        if isinstance(event, Progress) and is_midway:
            order.events.popitem()
        order.events[next(self._serials)] = event
        if len(order.events) > _MOST_EVENTS:
            del order.events[next(iter(order.events))]

    def end(self, order: QueuedJob, outcome: Outcome) -> None:
        # Only the latest preview keeps its pixels, since a viewer asks for one at a time.
        for other in self._by_job.values() if isinstance(outcome, Done) and outcome.payload else ():
            if isinstance(other.outcome, Done) and other.outcome.payload:
                other.outcome = other.outcome.replace(payload=b"")
        order.state, order.outcome, order.work = outcome.type, outcome, b""
        self._log(f"{order.job} of {order.artist} {order.state}. {order.detail}".strip())
        # Last in, so that a long render is not the first to be forgotten.
        self._by_job[order.job] = self._by_job.pop(order.job)
        own = [each for each in self._by_job.values() if each.outcome and each.key == order.key]
        for old in own[:-_REMEMBERED_JOBS]:
            del self._by_job[old.job]

    def news(self, order: QueuedJob, after: int) -> JobUpdate:
        return JobUpdate(
            job=order.job,
            ahead=self._ahead(order),
            events=[event for serial, event in order.events.items() if serial > after],
            serial=max(order.events, default=0),
            outcome=order.outcome,
            payload=order.outcome.payload if order.outcome else b"",
        )

    def lines(self, is_own: Callable[[QueuedJob], bool]) -> list[JobSummary]:
        """What other artists work on is theirs to tell, so only its place in the queue shows."""
        begun = [order for order in self._by_job.values() if order.state != "waiting"]
        ranked = sorted(begun, key=lambda order: not order.outcome)
        return [
            JobSummary(
                job=order.job,
                owner=order.artist,
                title=order.title * is_own(order),
                state=order.state,
                detail=order.detail,
            )
            for order in (*ranked, *self.waiting(quick=True), *self.waiting(quick=False))
            if not order.outcome or (is_own(order) and not order.quick)
        ]

    def _ahead(self, order: QueuedJob) -> int:
        if order.state != "waiting":
            return 0
        running = (each for each in self._by_job.values() if each.state == "running")
        busy = sum(each.quick == order.quick for each in running)
        return busy + self.waiting(order.quick).index(order)
