"""The selected element's handles, and what dragging each does. Points are plate pixels, y down."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

from mvoc.bridge.shot.look import Look
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.work.preview import ElementGuide
from mvoc.ui.panel.model.editing import edits, sliders
from mvoc.ui.panel.model.session import Session

Point = tuple[float, float]
Grip = Literal["move", "scale", "rotate", "shadow"]


class Handles:
    """As they are at one moment. A drag keeps those that it began with."""

    def __init__(self, session: Session, shot: Shot, name: str, guide: ElementGuide) -> None:
        assert session.preview.job
        self._session, self._shot, self._name, self.guide = session, shot, name, guide
        plate = session.preview.job.plate_header
        self._aspect, self._plate_height = plate.pixel_aspect, plate.height
        self._placement = edits.element(shot, name).placement
        self._pose = self._placement.at(session.viewing.frame)

    @classmethod
    def of(cls, session: Session) -> "Handles | None":
        name, shot = session.element, session.shot
        guide = session.viewing.guides.get(name or "")
        is_there = (
            shot and name in shot.element_names and session.preview.job and not session.matting
        )
        return cls(session, shot, name, guide) if is_there and shot and name and guide else None

    @property
    def corners(self) -> list[Point]:
        left, top, right, bottom = self.guide.box
        return [(left, top), (right, top), (right, bottom), (left, bottom)]

    @property
    def centre(self) -> Point:
        """What it scales and turns about: its middle, until either has fixed a pivot."""
        left, top, right, bottom = self.guide.box
        if edits.is_upright(self._placement):
            return (left + right) / 2, (top + bottom) / 2
        x, y = self._placement.pivot
        return x + self._pose.x, self._plate_height - y - self._pose.y

    @property
    def about(self) -> Point:
        """The same point in the element's own pixels, with y up."""
        x, y = self.centre
        return round(x - self._pose.x), round(self._plate_height - y - self._pose.y)

    @property
    def shadow_tip(self) -> Point | None:
        if self.guide.look is None:
            return None
        (x, y), (right, down) = self.guide.foot, sliders.shadow_tip(self.guide.look, self._height)
        return x + right / self._aspect, y + down

    def drag(self, grip: Grip, start: Point) -> Callable[[Point], None]:
        """Returns what to call as the pointer moves. The whole drag is one undo step."""
        gesture = object()
        if grip == "shadow":
            return lambda point: self._session.dial(partial(self._shadow, point), gesture)
        label = f"{grip.capitalize()} {self._name}"
        return lambda to: self._session.edit(label, partial(self._placed, grip, start, to), gesture)

    @property
    def _height(self) -> float:
        return max(self.guide.box[3] - self.guide.box[1], 1)

    def _shadow(self, point: Point, look: Look) -> dict[str, float]:
        right, down = self._from(self.guide.foot, point)
        return sliders.shadow_towards(look, self._height, right, down)

    def _placed(self, grip: Grip, start: Point, to: Point, shot: Shot) -> Shot:
        then, now = (complex(*self._from(self.centre, point)) for point in (start, to))
        turn = now / then if then else 1 + 0j
        if grip == "move":
            # By whole pixels, which need no resampling.
            moved = edits.placed(
                self._shot, self._name, (round(to[0] - start[0]), round(start[1] - to[1]))
            )
        elif grip == "scale":
            moved = edits.placed(
                self._shot, self._name, scale=max(abs(turn), 0.01), about=self.about
            )
        else:
            degrees = -math.degrees(math.atan2(turn.imag, turn.real))
            moved = edits.placed(self._shot, self._name, rotate=round(degrees, 1), about=self.about)
        placement = edits.element(moved, self._name).placement
        return edits.with_element(shot, self._name, placement=placement)

    def _from(self, origin: Point, point: Point) -> Point:
        """As the eye sees it, with anamorphic pixels unsqueezed."""
        return (point[0] - origin[0]) * self._aspect, point[1] - origin[1]
