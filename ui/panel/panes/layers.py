"""The Layers pane: the list, its buttons, and the selected layer's properties."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from mvoc.bridge.shot.placement import Pose
from mvoc.bridge.shot.shot import Role, Shot
from mvoc.ui.panel.dialogs import Dialogs
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.handles import Handles
from mvoc.ui.panel.model.matte_tool import start_matting
from mvoc.ui.panel.model.matting import MatteKind
from mvoc.ui.panel.model.problems import panel_text
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.panes.properties import LayerProperties
from mvoc.ui.panel.widgets.controls import DropDown, Number, button, column, form, label, row
from mvoc.ui.panel.widgets.layer_list import LayerList

_ROLES: tuple[Role, ...] = ("plate", "element", "matte", "holdout", "depth", "key")
_ALPHAS = {"from the file": None} | {each: each for each in ("premultiplied", "straight", "none")}
_ALPHA_TIP = "Whether the footage is premultiplied or straight. Choose none to ignore its alpha."
_SCREEN_TIP = "An element with no alpha is on a screen. Key it, and remove its spill."
_MATTE_TIP = "Click an object to cut it out of the plate, or of the element if one is selected (M)."


class LayersPane(QWidget):
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        super().__init__()
        self._session, self._dialogs = session, dialogs
        self.list, self.problem = LayerList(session), label(kind="error", wraps=True)
        self.add = button("Add", "Add a layer, or drop its files on the window.", lambda: None)
        self.add.setMenu(menu := QMenu(self))
        for role in _ROLES:
            action = menu.addAction(f"{role.capitalize()}…")
            action.triggered.connect(lambda _=False, role=role: dialogs.add_footage(role))
        menu.addSeparator()
        tracking = menu.addAction("Holdout from Clicks")
        tracking.triggered.connect(lambda: self.start_tool("holdout"))
        self.key_screen = button("", _SCREEN_TIP, self._key_offered_screen)
        self.key_screen.setObjectName("main")
        self.matte = button("Matte", _MATTE_TIP, self.toggle_matting, checkable=True)
        self.remove = button("Remove", "Remove the selected layer (Delete).", session.remove)
        set_option = self._set_read_option
        self.space = DropDown("The footage's colour space.", partial(set_option, "colour_space"))
        self.alpha = DropDown(_ALPHA_TIP, partial(set_option, "alpha"))
        self.pose = pose = {
            name: Number(-1e6, 1e6, 3 if name == "scale" else 1, partial(self._set_pose, name))
            for name in Pose._fields
        }
        self.key_frame = Number(-(2**31), 2**31, 0, self._move_key)
        self._form = form(colour=self.space, alpha=self.alpha, frame=self.key_frame)
        self._move_row = row(pose["x"], pose["y"])
        self._form.addRow("move", self._move_row)
        self._form.addRow("scale", pose["scale"])
        self._form.addRow("rotate", pose["rotate"])
        self.properties = LayerProperties(session, self._form)
        heading, buttons = label("Layers", "heading"), row(self.add, self.matte, self.remove)
        self.setLayout(
            column(heading, self.list, self.problem, self.key_screen, buttons, self._form, margin=6)
        )

    def toggle_matting(self) -> None:
        if self._session.matting:
            self._session.stop_matting()
        else:
            self.start_tool("matte")

    def start_tool(self, kind: MatteKind, element: str | None = None) -> None:
        self._dialogs.ensure_saved(partial(start_matting, self._session, kind, element))

    def refresh(self) -> None:
        session = self._session
        shot, layer = session.shot, session.selected
        clip = edits.clip_of(shot, layer) if shot and layer else None
        role = layer.role if layer else ""
        self.list.refresh()
        self.properties.refresh()
        if offer := session.screen_offer:
            self.key_screen.setText(f"Key the {offer.colour} screen")
        self.key_screen.setVisible(offer is not None)
        self.problem.setText(panel_text(session.problems.get(None, [])))
        self.problem.setVisible(None in session.problems)
        self.matte.setChecked(session.matting is not None)
        self.matte.setEnabled(shot is not None)
        self.remove.setEnabled(role not in ("", "plate"))
        has_colour = bool(clip) and role in ("plate", "element", "key")
        self._form.setRowVisible(self.space, has_colour)
        self._form.setRowVisible(self.key_frame, role == "key")
        self._form.setRowVisible(self._move_row, role == "element")
        for field in (self.alpha, self.pose["scale"], self.pose["rotate"]):
            self._form.setRowVisible(field, role == "element")
        if clip:
            space = clip.read_options.colour_space
            names = session.preview.colour_spaces + ([space] if space else [])
            self.space.offer({"from the file": None} | {x: x for x in names}, space)
            self.alpha.offer(_ALPHAS, clip.read_options.alpha)
        if layer and role == "key":
            self.key_frame.display(int(layer.name))
        if shot and layer and role == "element":
            for name, value in self._pose_of(shot, layer.name)._asdict().items():
                self.pose[name].display(value)

    def _key_offered_screen(self) -> None:
        if offer := self._session.screen_offer:
            self.start_tool("screen", offer.element)

    def _pose_of(self, shot: Shot, name: str) -> Pose:
        return edits.element(shot, name).placement.at(self._session.viewer.frame)

    def _set_pose(self, field: str, value: float) -> None:
        """Set x, y, scale or rotate to `value` on this frame, and change other frames in step."""
        name, handles = str(self._session.element), Handles.of(self._session)

        def change(shot: Shot) -> Shot:
            old = self._pose_of(shot, name)
            new = old._replace(**{field: value})
            move, scale = (new.x - old.x, new.y - old.y), new.scale / (old.scale or 1)
            pivot = handles.element_pivot if handles and field in ("scale", "rotate") else None
            return edits.with_transform(shot, name, move, scale, new.rotate - old.rotate, pivot)

        self._session.edit(f"Place {name}", change)

    def _set_read_option(self, name: str, value: str | None) -> None:
        if layer := self._session.selected:
            change = partial(edits.with_read_option, layer=layer, name=name, value=value)
            self._session.edit("Describe footage", change)

    def _move_key(self, frame: float) -> None:
        if layer := self._session.selected:
            change = partial(edits.with_key_moved, old=int(layer.name), new=round(frame))
            self._session.edit("Move key", change)
            # A key's ID is its frame, so a successful move deselects it. Select it by its new ID.
            if self._session.selected is None:
                self._session.select(layer._replace(name=str(round(frame))))
