"""A test driver for the panel's model, which needs no widgets."""

import queue
import time

from mvoc.ui.panel.model.session import Session


class Desk:
    """A session with a stand-in for the window's event loop."""

    def __init__(self, path=None):
        self._calls = queue.SimpleQueue()
        self.session = Session(self._calls.put)
        self.session.open(path)
        self.until(lambda: not self.session.io.tasks)

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.session.message
            try:
                self._calls.get(timeout=0.05)()
            except queue.Empty:
                self.session.outputs.tick()

    def settle(self):
        self.until(lambda: self.session.is_idle)
