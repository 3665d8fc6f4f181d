"""Times the features that the panel has, from the artist's action until the window is at rest."""

from collections.abc import Callable, Iterator
from pathlib import Path

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.client.saved import parse_address
from mvoc.ui.panel.model import matte_tool
from mvoc.ui.panel.model.pinning import pin_selected
from mvoc.ui.panel.model.rendering import HERE, Target
from scripts.benchmarks.speed.panel import PanelWindow, wait
from scripts.benchmarks.speed.rendering import seconds


def panel_seconds(
    window: PanelWindow, folder: Path, click: tuple[int, int], address: str
) -> Iterator[tuple[str, float]]:
    session, outputs = window.session, window.session.outputs

    def timed(act: Callable[[], object], is_done: Callable[[], object] = lambda: True) -> float:
        def has_ended() -> object:
            return session.message_is_error or (session.is_idle and is_done())

        session.notify("")
        taken = seconds(lambda: (act(), wait(window, has_ended)))
        assert not session.message_is_error, session.message
        return taken

    def render_on(target: Target) -> float:
        outputs.set_target(target)
        return timed(outputs.render, lambda: "Rendered" in session.message)

    yield "preview", timed(lambda: session.open(folder / "c.otio"), lambda: session.look)
    yield "key", timed(lambda: session.make_key(False))
    yield "remote", render_on(Target(address, parse_address(address)))
    yield "carry", render_on(HERE)
    yield "export", timed(lambda: outputs.export(folder / "w_dpx", "dpx"), lambda: session.message)
    session.new_shot()
    yield "new", timed(lambda: session.drop([folder / "plate", folder / "a"]), lambda: session.look)
    timed(lambda: session.document.save(folder / "w.otio"))
    yield "pin", timed(lambda: pin_selected(session), lambda: session.message)
    timed(lambda: session.drop([folder / "screen"], "element"), lambda: session.screen_offer)
    session.select(LayerId("element", "screen"))
    key = timed(
        lambda: matte_tool.start_matting(session, "screen"), lambda: "keyed" in session.message
    )
    yield "keyer", key
    yield (
        "matte",
        timed(lambda: matte_tool.click(session, *click), lambda: "Esc" in session.message),
    )
    session.stop_matting()
