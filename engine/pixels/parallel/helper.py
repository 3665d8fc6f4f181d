"""A helper process, which calls the functions that its parent sends. See `processes.py`."""

import os
import pickle
from collections.abc import Callable

import cv2

from mvoc.bridge.base.process import BINARY, ParentPipe
from mvoc.engine.pixels.parallel.threads import disable_ipp


def main() -> None:
    parent = ParentPipe(on_leave=lambda: os._exit(0))
    disable_ipp()
    cv2.setNumThreads(1)
    function: Callable[[object], object] = repr
    while True:
        new, items = pickle.loads(parent.receive().removeprefix(BINARY))
        function = pickle.loads(new) if new else function
        parent.send_binary(pickle.dumps([*map(function, items)]))


if __name__ == "__main__":
    main()
