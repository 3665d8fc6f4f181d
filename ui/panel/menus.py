"""The menu bar, which is also where every key is listed. The viewer's keys are Nuke's."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

from mvoc.ui.panel.model.preview.display import CHANNELS
from mvoc.ui.panel.widgets.controls import finish_typing

if TYPE_CHECKING:
    from mvoc.ui.panel.window import PanelWindow

# Its text, its keys with spaces between, and what it does. None is a rule.
Entry = tuple[str, str, Callable[[], object]] | None


def add_menus(window: "PanelWindow") -> dict[str, QAction]:
    """Returns the actions by their text."""
    menus = {"&File": _file, "&Edit": _edit, "&View": _view, "&Play": _play, "&Render": _render}
    actions = {}
    for title, entries in menus.items():
        menu = window.menuBar().addMenu(title)
        for entry in entries(window):
            if entry is None:
                menu.addSeparator()
                continue
            text, keys, act = entry
            actions[text] = menu.addAction(text)
            actions[text].setShortcuts([QKeySequence(each) for each in keys.split()])
            actions[text].triggered.connect(finish_typing)
            actions[text].triggered.connect(lambda _=False, act=act: act())
    return actions


def _file(window: "PanelWindow") -> list[Entry]:
    dialogs, session = window.dialogs, window.session
    return [
        ("New", "Ctrl+N", lambda: dialogs.once_let_go(session.start_afresh)),
        ("Open…", "Ctrl+O", dialogs.open),
        ("Save", "Ctrl+S", dialogs.save),
        ("Save As…", "Ctrl+Shift+S", dialogs.save_as),
        None,
        ("Add Footage…", "Ctrl+I", dialogs.add_footage),
        ("Reload Footage", "U", session.reload),
        None,
        ("Close", "Ctrl+W Ctrl+Q", window.close),
    ]


def _edit(window: "PanelWindow") -> list[Entry]:
    session = window.session
    return [
        ("Undo", "Ctrl+Z", session.undo),
        ("Redo", "Ctrl+Shift+Z Ctrl+Y", session.redo),
        None,
        ("Remove Layer", "Del Backspace", session.remove),
        ("Bring Forward", "Ctrl+Up", partial(session.restack, 1)),
        ("Send Backward", "Ctrl+Down", partial(session.restack, -1)),
        ("Select Nothing", "Esc", session.escape),
        None,
        ("Matte an Object", "M", window.layers.toggle_matting),
        ("Propose a Key", "", window.look.propose.click),
        ("Paint This Frame…", "P", window.look.paint.click),
    ]


def _view(window: "PanelWindow") -> list[Entry]:
    viewing, viewer = window.session.viewing, window.viewer_pane.viewer

    def expose(stops: float) -> None:
        viewing.see_as(exposure=viewing.display.exposure + stops)

    def single_out(channel: str) -> None:
        viewing.see_as(channel=None if viewing.display.channel == channel else channel)

    def toggle_handles() -> None:
        viewer.shows_handles = not viewer.shows_handles
        viewer.update()

    sources, names = enumerate(viewing.sources, 1), ("Red", "Green", "Blue", "Alpha")
    return [
        *((name.capitalize(), str(key), partial(viewing.show, a=name)) for key, name in sources),
        ("Next Source", "Up", partial(viewing.step_source, 1)),
        ("Previous Source", "Down", partial(viewing.step_source, -1)),
        ("Wipe", "W", lambda: viewing.wipe(not viewing.is_wiping)),
        ("Handles", "Q O", toggle_handles),
        None,
        *((name, key, partial(single_out, key)) for name, key in zip(names, CHANNELS, strict=True)),
        ("Brighter", ".", partial(expose, 0.5)),
        ("Darker", ",", partial(expose, -0.5)),
        None,
        ("Fit", "F H", viewer.fit),
        ("Actual Size", "Ctrl+1", lambda: viewer.zoom_to(1 / viewer.devicePixelRatioF())),
        ("Zoom In", "+ =", lambda: viewer.zoom_to(viewer.zoom * 2)),
        ("Zoom Out", "-", lambda: viewer.zoom_to(viewer.zoom / 2)),
    ]


def _play(window: "PanelWindow") -> list[Entry]:
    viewing = window.session.viewing
    return [
        ("Play", "L", partial(viewing.play, 1)),
        ("Play Backwards", "J", partial(viewing.play, -1)),
        ("Stop", "K", partial(viewing.play, 0)),
        ("Play or Stop", "Space", lambda: viewing.play(int(not viewing.playing))),
        None,
        ("Next Frame", "Right", partial(viewing.step, 1)),
        ("Previous Frame", "Left", partial(viewing.step, -1)),
        ("Ten Frames On", "Shift+Right", partial(viewing.step, 10)),
        ("Ten Frames Back", "Shift+Left", partial(viewing.step, -10)),
        ("Next Key", "Alt+Right", partial(viewing.step_to_key, 1)),
        ("Previous Key", "Alt+Left", partial(viewing.step_to_key, -1)),
        ("First Frame", "Home", partial(viewing.step_to_end, -1)),
        ("Last Frame", "End", partial(viewing.step_to_end, 1)),
    ]


def _render(window: "PanelWindow") -> list[Entry]:
    pane = window.render_pane
    return [
        ("Render", "F7 F5", pane.start.click),
        ("Wedge This Frame", "", pane.wedge.click),
        ("Cancel", "", window.session.cancel),
        ("Send to Host", "", pane.send.click),
    ]
