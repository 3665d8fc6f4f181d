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

from mvoc.bridge.errors import MvocError
from mvoc.bridge.launch import Setup
from mvoc.bridge.limits import MAX_REQUEST_BYTES
from mvoc.bridge.places import Fence
from mvoc.bridge.protocol import (
    REQUESTS,
    VERSION,
    Cancel,
    Cancelled,
    Follow,
    Hello,
    Jobs,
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
from mvoc.bridge.remote.keys import OPERATOR
from mvoc.engine.service.clerks import Clerks
from mvoc.engine.service.gate import Caller, Gate
from mvoc.engine.service.lane import Lane
from mvoc.engine.service.orders import Order, Orders
from mvoc.engine.service.terms import Terms

# A `follow` is held no longer than this, so its reply doubles as a sign of life.
TICK_S = 0.25
_POLL_INTERVAL_MS = 50
_SWEEP_INTERVAL_S = 3600


class _Follower(NamedTuple):
    caller: Caller
    request: Follow
    order: Order


class Broker:
    def __init__(self, setup: Setup, log: Callable[[str], None]) -> None:
        self._sharing, self._gate = setup.sharing, Gate(setup, log)
        self.address = self._gate.address
        # Other threads leave calls here, and ring.
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._bell, self._rope = socket.socketpair()
        self._rope.setblocking(False)
        # Nobody reads the log of a private engine.
        self._orders = Orders(log if self._sharing else lambda _text: None)
        self._lanes = {quick: Lane(self._orders, self._post) for quick in (False, True)}
        self._clerks = Clerks(self._sharing.store if self._sharing else None, self._post)
        self._followers: dict[bytes, _Follower] = {}
        self._next_tick = self._next_sweep = time.monotonic()

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()
        self._clerks.close()
        self._gate.close()
        self._bell.close()
        self._rope.close()

    def serve(self, until: threading.Event) -> None:
        poller = zmq.Poller()
        poller.register(self._gate.socket, zmq.POLLIN)
        poller.register(self._bell.fileno(), zmq.POLLIN)
        while not until.is_set():
            ready = dict(poller.poll(_POLL_INTERVAL_MS))
            if self._bell.fileno() in ready:
                self._bell.recv(4096)
            while not self._calls.empty():
                self._calls.get()()
            if self._gate.socket in ready:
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
            self._rope.send(b"!")

    def _receive(self) -> None:
        caller, parts = self._gate.receive()
        request_id = ""

        def answer(reply: Reply) -> None:
            self._gate.send(caller, reply.model_copy(update={"id": request_id}))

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
        def is_own(order: Order) -> bool:
            return name in (order.artist, OPERATOR)

        match request:
            case Ping():
                answer(Pong())
            case Hello():
                roots, store = self._sharing.roots if self._sharing else (), self._clerks.folder
                answer(Welcome(version=VERSION, artist=name, roots=roots, store=store(caller.key)))
            case Submit():
                answer(self._orders.news(self._orders.take(request, caller.key, name), 0))
            case ListJobs():
                answer(Jobs(lines=self._orders.lines(is_own)))
            case Follow() | Cancel():
                order = self._orders.get(request.job)
                if order is None or not is_own(order):
                    message = f"you have no job {request.job} there. `mvoc jobs` lists them."
                    answer(Refused(message=message, unknown_job=True))
                elif isinstance(request, Follow):
                    self._followers[caller.route] = _Follower(caller, request, order)
                else:
                    self._cancel(order)
                    answer(self._orders.news(order, 0))
            case _:
                self._clerks.serve(caller.key, request, answer)

    def _cancel(self, order: Order) -> None:
        if order.state == "waiting":
            self._orders.end(order, Cancelled())
        elif order.state == "running":
            self._lanes[order.quick].cancel()

    def _tick(self) -> None:
        self._next_tick = time.monotonic() + TICK_S
        for lane in self._lanes.values():
            lane.tick(TICK_S)
        unfinished = self._orders.unfinished()
        admitted = self._gate.admitted() if unfinished else {}
        for order in (each for each in unfinished if each.key not in admitted):
            self._cancel(order)
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_INTERVAL_S
            self._clerks.sweep(busy={order.key for order in unfinished})

    def _start_work(self) -> None:
        for quick, lane in self._lanes.items():
            if lane.order is None and (waiting := self._orders.waiting(quick)):
                lane.start(waiting[0], self._terms(waiting[0]))

    def _terms(self, order: Order) -> Terms:
        if (sharing := self._sharing) is None:
            return Terms(quick=order.quick)
        # These stay closed even if they lie under a root.
        ours = (sharing.config, sharing.store, *sharing.models)
        fence = Fence(
            open=tuple(filter(None, (*sharing.roots, self._clerks.folder(order.key)))),
            closed=tuple(path.resolve() for path in ours if path),
        )
        return Terms(quick=order.quick, fence=fence, models=sharing.models)

    def _tell_followers(self, everyone: bool) -> None:
        for caller, request, order in list(self._followers.values()):
            if everyone or order.outcome or max(order.events, default=0) > request.after:
                del self._followers[caller.route]
                news = self._orders.news(order, request.after)
                self._gate.send(caller, news.model_copy(update={"id": request.id}))
