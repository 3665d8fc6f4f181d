"""Shares many small calls among helper processes, as Python's lock holds threads to one core."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

import cloudpickle

from mvoc.bridge.base.cores import usable_cores
from mvoc.bridge.base.process import BINARY, ChildProcess

T = TypeVar("T")
R = TypeVar("R")

# A search asks for about a dozen results at a time, so more helpers would only take memory.
_MOST_HELPERS = 7


class _Helper:
    """One process, which runs `helper.py`. It ends when this process does."""

    def __init__(self, function: bytes) -> None:
        self._lock, self._answers = threading.Lock(), deque[Future[bytes | None]]()
        self._function, self.has_ended = b"", False
        self._process = ChildProcess(["-m", "mvoc.engine.pixels.parallel.helper"], self._receive)
        # Loading the first function takes a second, as it imports the libraries.
        self.loaded = self.ask(function, [])

    def ask(self, function: bytes, items: Sequence[object]) -> Future[bytes | None]:
        """Ask for the pickled results of a pickled function. They are None if the helper ends."""
        answer = Future[bytes | None]()
        with self._lock:
            if self.has_ended:
                answer.set_result(None)
                return answer
            new, self._function = None if function is self._function else function, function
            self._answers.append(answer)
            self._process.send_binary(pickle.dumps((new, items)))
        return answer

    def _receive(self, message: bytes | None) -> None:
        with self._lock:
            if message is None:
                self.has_ended = True
                while self._answers:
                    self._answers.popleft().set_result(None)
            # A library may print a line while the helper starts, which is no answer.
            elif message.startswith(BINARY):
                self._answers.popleft().set_result(message.removeprefix(BINARY))


_helpers: list[_Helper] = []
_starting = threading.Lock()


class SharedFunction(Generic[T, R]):
    """A function with no side effects. Its results do not depend on which process computes them."""

    def __init__(self, function: Callable[[T], R]) -> None:
        self._pickled: bytes = cloudpickle.dumps(function)
        # Call a copy here too. Pickling can change how arrays lie in memory, and so the rounding.
        self.call: Callable[[T], R] = pickle.loads(self._pickled)
        # With no memory for another process or its threads, the work is done without it.
        with _starting, suppress(OSError, RuntimeError):
            _helpers[:] = [each for each in _helpers if not each.has_ended]
            while len(_helpers) < min(usable_cores() - 1, _MOST_HELPERS):
                _helpers.append(_Helper(self._pickled))

    def map(self, items: Sequence[T]) -> list[R]:
        """Return the results in order. This process does the work of any helper that ends."""
        helpers = [each for each in _helpers if each.loaded.done()][: len(items) - 1]
        count = len(helpers) + 1
        own, *others = (items[start::count] for start in range(count))
        asked = [each.ask(self._pickled, x) for each, x in zip(helpers, others, strict=True)]
        shares = [[*map(self.call, own)]]
        for answer, share in zip(asked, others, strict=True):
            # If the function raised an error in the helper, it now raises that here.
            found = answer.result()
            shares.append(pickle.loads(found) if found else [*map(self.call, share)])
        return [shares[index % count][index // count] for index in range(len(items))]
