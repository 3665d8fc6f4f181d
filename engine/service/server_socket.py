"""The engine's encrypted socket, which admits only clients with known public keys."""

import errno
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import zmq
from zmq.auth.thread import ThreadAuthenticator

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_MESSAGE_BYTES
from mvoc.bridge.protocol.keys import OPERATOR, AdmittedArtists, for_zmq, from_zmq
from mvoc.bridge.protocol.launch import EngineSetup
from mvoc.bridge.protocol.messages import Reply, encode

# A client has one request open at a time, so this many replies pile up only if it stops reading.
_MAX_QUEUED_MESSAGES = 32


class Caller(NamedTuple):
    route: bytes
    key: str
    # The name is None if the caller's key has been revoked.
    name: str | None


class ServerSocket:
    def __init__(self, setup: EngineSetup, log: Callable[[str], None]) -> None:
        self._setup, self._log = setup, log
        self._artists: dict[str, str] = {}
        self._context = zmq.Context()
        # Without an authenticator, ZeroMQ admits anyone who knows the engine's public key.
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)
        self.socket = self._context.socket(zmq.ROUTER)
        self.socket.curve_secretkey = for_zmq(setup.secret_key)
        self.socket.curve_server = True
        self.socket.maxmsgsize = MAX_MESSAGE_BYTES
        self.socket.hwm = _MAX_QUEUED_MESSAGES
        self.socket.tcp_keepalive = 1
        self.socket.ipv6 = "[" in setup.listen
        self._bind(setup.listen)
        self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def close(self) -> None:
        self.socket.close(linger=0)
        self._authenticator.stop()
        self._context.term()

    def admitted(self) -> dict[str, str]:
        """Return artists' names by key, read afresh so that revoking a key works at once."""
        # If the list cannot be read, keep the last one rather than revoke everyone.
        with suppress(OSError):
            if self._setup.sharing:
                self._artists = AdmittedArtists(self._setup.sharing.config).by_key()
        return self._artists | {self._setup.operator: OPERATOR}

    def callback(self, _domain: str, key: bytes) -> bool:
        """Return whether a key is admitted. ZeroMQ calls this for each new connection."""
        known = from_zmq(key) in self.admitted()
        if not known:
            self._log(f"refused the unknown key {from_zmq(key)}")
        return known

    def receive(self) -> tuple[Caller, list[bytes]]:
        route, *frames = self.socket.recv_multipart(copy=False)
        key = from_zmq(str(frames[0].get("User-Id")))
        return Caller(route.bytes, key, self.admitted().get(key)), [each.bytes for each in frames]

    def send(self, caller: Caller, reply: Reply) -> None:
        """Send a reply. If the client has gone, the reply is lost, and the client asks again."""
        self.socket.send_multipart([caller.route, *encode(reply)])

    def _bind(self, address: str) -> None:
        try:
            self.socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            remedy = (
                "Stop the engine that runs there, or choose another port."
                if error.errno == errno.EADDRINUSE
                else "Give --listen one of this machine's addresses, or 0.0.0.0 for all."
            )
            place, reason = address.removeprefix("tcp://"), zmq.strerror(error.errno or 0)
            raise InputError(f"cannot listen at {place}: {reason}. {remedy}") from None
