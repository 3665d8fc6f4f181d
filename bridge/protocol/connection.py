"""A client's encrypted connection to an engine. It sends a request and waits for the reply."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import zmq
from zmq.utils.monitor import recv_monitor_message

from mvoc.bridge.base.errors import InputError, MvocError, interrupted
from mvoc.bridge.base.limits import MAX_MESSAGE_BYTES
from mvoc.bridge.base.process import describe_exit
from mvoc.bridge.protocol import messages
from mvoc.bridge.protocol.keys import for_zmq, public_key
from mvoc.bridge.protocol.messages import Message, Ping, Refused, Reply, Request

PING_INTERVAL_MS = 500
# The timeout is counted in pings, not seconds, so that time that a laptop spends asleep is ignored.
MOST_UNANSWERED_PINGS = 20

_FAILED_HANDSHAKES = (zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL, zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL)
# Keep this above the ping interval. A ping is sent only when a poll times out, and every attempt to
# reconnect ends a poll early, so faster attempts would stop the pings and with them the timeout.
_RECONNECT_INTERVAL_MS = 1500

R = TypeVar("R", bound=Message)


class Endpoint(NamedTuple):
    address: str
    public_key: str

    @property
    def name(self) -> str:
        return self.address.removeprefix("tcp://")


class UnknownJobError(InputError):
    """The engine never had the job, or no longer has a record of it."""


class Connection:
    """A socket to one engine. `engine_status` gives None until a local engine has exited."""

    def __init__(
        self,
        endpoint: Endpoint,
        secret: str,
        engine_status: Callable[[], int | None] = lambda: None,
    ) -> None:
        self.endpoint, self.client_key = endpoint, public_key(secret)
        self._engine_status = engine_status
        self._handshakes, self._is_connected = 0, False
        context: zmq.SyncContext = zmq.Context.instance()
        self._socket = context.socket(zmq.DEALER)
        self._socket.curve_publickey = for_zmq(self.client_key)
        self._socket.curve_secretkey = for_zmq(secret)
        self._socket.curve_serverkey = for_zmq(endpoint.public_key)
        self._socket.ipv6 = "[" in endpoint.address
        self._socket.maxmsgsize = MAX_MESSAGE_BYTES
        self._socket.reconnect_ivl = _RECONNECT_INTERVAL_MS
        self._monitor = self._socket.get_monitor_socket()
        self._poller = zmq.Poller()
        for each in (self._socket, self._monitor):
            self._poller.register(each, zmq.POLLIN)
        self._socket.connect(endpoint.address)

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        self._socket.close(linger=0)

    def ask(self, request: Request, kind: type[R]) -> R:
        if len(request.payload) > MAX_MESSAGE_BYTES:
            raise InputError(
                f"the job exceeds the limit of {MAX_MESSAGE_BYTES >> 20} MB for a message. "
                "Export a timeline that holds only this shot."
            )
        reply = self._reply_to(request)
        if isinstance(reply, Refused):
            error = UnknownJobError if reply.unknown_job else MvocError
            raise error(f"the engine at {self.endpoint.name}: {reply.message}")
        if not isinstance(reply, kind):
            raise MvocError(f"the engine at {self.endpoint.name} answered with {reply.type}.")
        return reply

    def _reply_to(self, request: Request) -> Reply:
        self._send(request)
        unanswered = 0
        while unanswered < MOST_UNANSWERED_PINGS:
            ready = dict(self._poller.poll(PING_INTERVAL_MS))
            if self._socket in ready:
                unanswered = 0
                if (reply := self._receive()).id in (request.id, ""):
                    return reply
            elif (status := self._engine_status()) is not None:
                raise interrupted(f"the engine {describe_exit(status)}.")
            elif not ready:
                unanswered += 1
                self._send(Ping())
            elif self._has_reconnected():
                # Send the request again, as it may have been lost. Every request is safe to repeat.
                self._send(request)
        raise self._no_answer_error()

    def _send(self, request: Request) -> None:
        # Ignore a failure to send: the connection is down, and `_reply_to` will report why.
        with suppress(zmq.Again):
            self._socket.send_multipart(messages.encode(request), zmq.NOBLOCK)

    def _receive(self) -> Reply:
        try:
            return messages.decode(self._socket.recv_multipart(), messages.REPLIES)
        except MvocError as error:
            raise MvocError(f"the engine at {self.endpoint.name}: {error}") from None

    def _has_reconnected(self) -> bool:
        """Read one socket event, and return whether it is a reconnection. Raise if it is fatal."""
        event, name = recv_monitor_message(self._monitor)["event"], self.endpoint.name
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._handshakes, self._is_connected = self._handshakes + 1, True
            return self._handshakes > 1
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            raise MvocError(
                f"the engine at {name} does not admit you. Ask its operator to run: "
                f"mvoc engine admit YOUR_NAME {self.client_key}"
            )
        if event == zmq.EVENT_DISCONNECTED:
            self._is_connected = False
        if not self._handshakes and event == zmq.EVENT_CONNECT_RETRIED:
            raise self._no_answer_error()
        if not self._handshakes and event in _FAILED_HANDSHAKES:
            raise MvocError(
                f"{name} is not an engine with the key that you saved. Get the key from its "
                f"operator, and run: mvoc connect {name} KEY"
            )
        return False

    def _no_answer_error(self) -> MvocError:
        name = self.endpoint.name
        if not self._handshakes:
            return MvocError(
                f"no engine answers at {name}. Check the address, and that `mvoc engine` runs "
                "there; or render on this machine with --engine local."
            )
        state = "stopped answering" if self._is_connected else "has gone away"
        return interrupted(f"the engine at {name} {state}. Check it with `mvoc doctor`.")
