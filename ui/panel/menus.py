"""The menu bar, which also defines every keyboard shortcut. The viewer's shortcuts match Nuke's."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

from mvoc.ui.panel.model.pinning import pin_selected
from mvoc.ui.panel.widgets.controls import finish_typing

if TYPE_CHECKING:
    from mvoc.ui.panel.window import PanelWindow

# An entry is its text, its space-separated shortcuts and its action. None is a separator.
Entry = tuple[str, str, Callable[[], object]] | None
_CHANNEL_NAMES = "Red", "Green", "Blue", "Alpha"


def add_menus(window: "PanelWindow") -> dict[str, QAction]:
    """Fill the window's menu bar, and return the actions by their text."""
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
        ("New", "Ctrl+N", lambda: dialogs.confirm_close(session.new_shot)),
        ("Open…", "Ctrl+O", dialogs.choose_shot),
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
        ("Key the Screen", "", partial(window.layers.start_tool, "screen")),
        ("Track a Holdout", "", partial(window.layers.start_tool, "holdout")),
        ("Pin to Plate", "", partial(pin_selected, session)),
        ("Key This Frame", "S", window.look.key_frame.click),
        ("Propose a Key", "", window.look.propose.click),
        ("Propose a Key from an Instruction…", "", window.dialogs.propose_from_instruction),
        ("Paint This Frame…", "P", window.look.paint.click),
    ]


def _view(window: "PanelWindow") -> list[Entry]:
    viewer, canvas = window.session.viewer, window.viewer_pane.canvas

    def expose(stops: float) -> None:
        viewer.set_display(exposure=viewer.display.exposure + stops)

    def toggle_channel(channel: str) -> None:
        viewer.set_display(channel=None if viewer.display.channel == channel else channel)

    sources = enumerate(viewer.sources, 1)
    return [
        *((name.capitalize(), str(key), partial(viewer.show, a=name)) for key, name in sources),
        ("Next Source", "Up", partial(viewer.step_source, 1)),
        ("Previous Source", "Down", partial(viewer.step_source, -1)),
        ("Wipe", "W", partial(viewer.toggle_comparison, "wipe")),
        ("Difference", "D", partial(viewer.toggle_comparison, "difference")),
        ("Handles", "Q O", canvas.toggle_handles),
        None,
        *((name, name[0], partial(toggle_channel, name[0])) for name in _CHANNEL_NAMES),
        ("Brighter", ".", partial(expose, 0.5)),
        ("Darker", ",", partial(expose, -0.5)),
        None,
        ("Fit", "F H", canvas.fit),
        ("Actual Size", "Ctrl+1", lambda: canvas.zoom_to(1 / canvas.devicePixelRatioF())),
        ("Zoom In", "+ =", lambda: canvas.zoom_to(canvas.zoom * 2)),
        ("Zoom Out", "-", lambda: canvas.zoom_to(canvas.zoom / 2)),
    ]


def _play(window: "PanelWindow") -> list[Entry]:
    viewer = window.session.viewer
    return [
        ("Play", "L", partial(viewer.play, 1)),
        ("Play Backwards", "J", partial(viewer.play, -1)),
        ("Stop", "K", partial(viewer.play, 0)),
        ("Play or Stop", "Space", lambda: viewer.play(int(not viewer.playing))),
        None,
        ("Next Frame", "Right", partial(viewer.step, 1)),
        ("Previous Frame", "Left", partial(viewer.step, -1)),
        ("Ten Frames On", "Shift+Right", partial(viewer.step, 10)),
        ("Ten Frames Back", "Shift+Left", partial(viewer.step, -10)),
        ("Next Key", "Alt+Right", partial(viewer.step_to_key, 1)),
        ("Previous Key", "Alt+Left", partial(viewer.step_to_key, -1)),
        ("First Frame", "Home", partial(viewer.step_to_end, -1)),
        ("Last Frame", "End", partial(viewer.step_to_end, 1)),
    ]


def _render(window: "PanelWindow") -> list[Entry]:
    pane = window.render_pane
    return [
        ("Render", "F7 F5", pane.start.click),
        ("Wedge This Frame", "", pane.wedge.click),
        ("Cancel", "", window.session.cancel),
        ("Export…", "Ctrl+E", pane.export.click),
        ("Copy as Nuke Nodes", "", partial(pane.copy_tree, "nuke")),
        ("Copy as Fusion Tools", "", partial(pane.copy_tree, "fusion")),
        ("Send to host", "", pane.send.click),
    ]
