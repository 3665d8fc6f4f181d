"""The engine's front: answers clients, hands their work to workers, and keeps the news.

It never computes, reads no work and waits for nothing, so it answers at once whatever goes on.
"""

import queue
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import zmq

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.limits import MAX_REQUEST_BYTES
from mvoc.bridge.base.path_resolver import PathAllowlist
from mvoc.bridge.protocol.keys import OPERATOR
from mvoc.bridge.protocol.launch import EngineSetup
from mvoc.bridge.protocol.messages import (
    REQUESTS,
    VERSION,
    Cancel,
    Cancelled,
    Follow,
    Hello,
    JobList,
    ListJobs,
    Ping,
    Pong,
    Refused,
    Reply,
    Request,
    Submit,
    Welcome,
    decode,
)
from mvoc.engine.service.file_service import FileService
from mvoc.engine.service.job_queue import JobQueue, QueuedJob
from mvoc.engine.service.policy import WorkerPolicy
from mvoc.engine.service.server_socket import Caller, ServerSocket
from mvoc.engine.service.worker_slot import WorkerSlot

# A `follow` is held no longer than this, so its reply doubles as a sign of life.
TICK_S = 0.25
_POLL_INTERVAL_MS = 50
_SWEEP_INTERVAL_S = 3600


class _Follower(NamedTuple):
    caller: Caller
    request: Follow
    order: QueuedJob


class Broker:
    def __init__(self, setup: EngineSetup, log: Callable[[str], None]) -> None:
        self._sharing, self._socket = setup.sharing, ServerSocket(setup, log)
        self.address = self._socket.address
        # Other threads leave calls here, and ring.
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_writer.setblocking(False)
        # Nobody reads the log of a private engine.
        self._queue = JobQueue(log if self._sharing else lambda _text: None)
        self._slots = {quick: WorkerSlot(self._queue, self._post) for quick in (False, True)}
        self._files = FileService(self._sharing.store if self._sharing else None, self._post)
        self._followers: dict[bytes, _Follower] = {}
        self._next_tick = self._next_sweep = time.monotonic()

    def close(self) -> None:
        for slot in self._slots.values():
            slot.close()
        self._files.close()
        self._socket.close()
        self._wakeup_reader.close()
        self._wakeup_writer.close()

    def serve(self, until: threading.Event) -> None:
        poller = zmq.Poller()
        poller.register(self._socket.socket, zmq.POLLIN)
        poller.register(self._wakeup_reader.fileno(), zmq.POLLIN)
        while not until.is_set():
            ready = dict(poller.poll(_POLL_INTERVAL_MS))
            if self._wakeup_reader.fileno() in ready:
                self._wakeup_reader.recv(4096)
            while not self._calls.empty():
                self._calls.get()()
            if self._socket.socket in ready:
                self._receive()
            is_due = time.monotonic() >= self._next_tick
            if is_due:
                self._tick()
            self._start_work()
            self._tell_followers(everyone=is_due)

    def _post(self, call: Callable[[], None]) -> None:
        self._calls.put(call)
        # If it is ringing already, or the engine has closed, there is no need.
        with suppress(OSError):
            self._wakeup_writer.send(b"!")

    def _receive(self) -> None:
        caller, parts = self._socket.receive()
        request_id = ""

        def answer(reply: Reply) -> None:
            self._socket.send(caller, reply.replace(id=request_id))

        try:
            if caller.name is None:
                raise MvocError("it no longer admits you. Ask its operator.")
            if sum(map(len, parts[:2])) > MAX_REQUEST_BYTES:
                raise MvocError(f"a request passes the limit of {MAX_REQUEST_BYTES >> 10} kB.")
            request = decode(parts, REQUESTS)
            request_id = request.id
            self._serve(caller, caller.name, request, answer)
        except MvocError as error:
            answer(Refused(message=str(error)[:1000]))

    def _serve(
        self, caller: Caller, name: str, request: Request, answer: Callable[[Reply], None]
    ) -> None:
        def is_own(order: QueuedJob) -> bool:
            return name in (order.artist, OPERATOR)

        match request:
            case Ping():
                answer(Pong())
            case Hello():
                roots, store = self._sharing.roots if self._sharing else (), self._files.folder
                answer(Welcome(version=VERSION, artist=name, roots=roots, store=store(caller.key)))
            case Submit():
                answer(self._queue.news(self._queue.take(request, caller.key, name), 0))
            case ListJobs():
                answer(JobList(lines=self._queue.lines(is_own)))
            case Follow() | Cancel():
                order = self._queue.get(request.job)
                if order is None or not is_own(order):
                    message = f"you have no job {request.job} there. `mvoc jobs` lists them."
                    answer(Refused(message=message, unknown_job=True))
                elif isinstance(request, Follow):
                    self._followers[caller.route] = _Follower(caller, request, order)
                else:
                    self._cancel(order)
                    answer(self._queue.news(order, 0))
            case _:
                self._files.serve(caller.key, request, answer)

    def _cancel(self, order: QueuedJob) -> None:
        if order.state == "waiting":
            self._queue.end(order, Cancelled())
        elif order.state == "running":
            self._slots[order.quick].cancel()

    def _tick(self) -> None:
        self._next_tick = time.monotonic() + TICK_S
        for slot in self._slots.values():
            slot.tick(TICK_S)
        unfinished = self._queue.unfinished()
        admitted = self._socket.admitted() if unfinished else {}
        for order in (each for each in unfinished if each.key not in admitted):
            self._cancel(order)
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_INTERVAL_S
            self._files.sweep(busy={order.key for order in unfinished})

    def _start_work(self) -> None:
        for quick, slot in self._slots.items():
            if slot.order is None and (waiting := self._queue.waiting(quick)):
                slot.start(waiting[0], self._policy(waiting[0]))

    def _policy(self, order: QueuedJob) -> WorkerPolicy:
        if (sharing := self._sharing) is None:
            return WorkerPolicy(quick=order.quick)
        # These stay closed even if they lie under a root.
        ours = (sharing.config, sharing.store, *sharing.models)
        allowlist = PathAllowlist(
            open=tuple(filter(None, (*sharing.roots, self._files.folder(order.key)))),
            closed=tuple(path.resolve() for path in ours if path),
        )
        return WorkerPolicy(quick=order.quick, allowlist=allowlist, models=sharing.models)

    def _tell_followers(self, everyone: bool) -> None:
        for caller, request, order in list(self._followers.values()):
            if everyone or order.outcome or max(order.events, default=0) > request.after:
                del self._followers[caller.route]
                news = self._queue.news(order, request.after)
                self._socket.send(caller, news.replace(id=request.id))
