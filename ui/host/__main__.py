"""The process that a plugin starts. It answers one request; `docs/protocol.md` lists them."""

import json
import os
import traceback
from collections.abc import Callable
from typing import Any

from mvoc.bridge.atomic import discard_unfinished
from mvoc.bridge.errors import explain
from mvoc.bridge.process import Parent
from mvoc.bridge.protocol import Progress


def _leave() -> None:
    """The engine's own lifeline closes with us, and so it stops too."""
    try:
        discard_unfinished()
    finally:
        os._exit(0)


def _answer(request: dict[str, Any], progress: Callable[[Progress], None]) -> dict[str, Any]:
    # Imported once the lifeline is watched, so that a cancel is prompt.
    from mvoc.ui.host import compose, self_test

    kind = request.pop("type")
    if kind == "compose":
        return compose.compose(request, progress)
    return self_test.known_shot(**request) if kind == "known_shot" else self_test.verdict(**request)


def main() -> None:
    host = Parent(on_leave=_leave)

    def tell(news: dict[str, Any]) -> None:
        host.tell(json.dumps(news).encode())

    try:
        answer = _answer(json.loads(host.hear()), lambda progress: tell(progress.model_dump()))
        tell({"type": "answer", **answer})
    except Exception as error:
        traceback.print_exc()
        tell({"type": "failed", "message": str(explain(error))})


if __name__ == "__main__":
    main()
