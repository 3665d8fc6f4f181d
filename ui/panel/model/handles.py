"""The viewer's handles, which move, scale and rotate an element and aim its shadow."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

from mvoc.bridge.shot.look import Look
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.work.preview import ElementGuide
from mvoc.ui.panel.model.editing import edits, sliders
from mvoc.ui.panel.model.session import Session

# A point is in plate pixels with y down, unless stated otherwise.
Point = tuple[float, float]
Grip = Literal["move", "scale", "rotate", "shadow"]


class Handles:
    """A snapshot of the selected element's handles. A drag is measured from this snapshot."""

    def __init__(self, session: Session, shot: Shot, name: str, guide: ElementGuide) -> None:
        assert session.preview.job
        self._session, self._shot, self._name, self.guide = session, shot, name, guide
        plate = session.preview.job.plate_header
        self._aspect, self._plate_height = plate.pixel_aspect, plate.height
        self._placement = edits.element(shot, name).placement
        self._pose = self._placement.at(session.viewer.frame)
        self._height = max(guide.box[3] - guide.box[1], 1)

    @classmethod
    def of(cls, session: Session) -> "Handles | None":
        name, shot = session.element, session.shot
        if not (name and shot and name in shot.element_names and session.preview.job):
            return None
        guide = session.viewer.guides.get(name)
        return cls(session, shot, name, guide) if guide and not session.matting else None

    @property
    def corners(self) -> list[Point]:
        left, top, right, bottom = self.guide.box
        return [(left, top), (right, top), (right, bottom), (left, bottom)]

    @property
    def centre(self) -> Point:
        """Return the point to scale and rotate about: the pivot if in use, or the box's middle."""
        left, top, right, bottom = self.guide.box
        if edits.is_only_moved(self._placement):
            return (left + right) / 2, (top + bottom) / 2
        x, y = self._placement.pivot
        return x + self._pose.x, self._plate_height - y - self._pose.y

    @property
    def element_pivot(self) -> Point:
        """Return `centre` in the element's own pixels, with y up."""
        x, y = self.centre
        return round(x - self._pose.x), round(self._plate_height - y - self._pose.y)

    @property
    def shadow_tip(self) -> Point | None:
        if self.guide.look is None:
            return None
        (x, y), (right, down) = self.guide.foot, sliders.shadow_tip(self.guide.look, self._height)
        return x + right / self._aspect, y + down

    def drag(self, grip: Grip, start: Point) -> Callable[[Point], None]:
        """Start a drag, and return the function to call with each new pointer position."""
        gesture = object()
        if grip == "shadow":
            return lambda to: self._session.set_look(partial(self._aim_shadow, to), gesture)
        label = f"{grip.capitalize()} {self._name}"
        return lambda to: self._session.edit(label, partial(self._apply, grip, start, to), gesture)

    def _aim_shadow(self, point: Point, look: Look) -> dict[str, float]:
        right, down = self._offset(self.guide.foot, point)
        return sliders.shadow_towards(look, self._height, right, down)

    def _apply(self, grip: Grip, start: Point, to: Point, shot: Shot) -> Shot:
        # The ratio of the offsets, as complex numbers, gives the scale (length) and turn (angle).
        before, after = (complex(*self._offset(self.centre, point)) for point in (start, to))
        ratio = after / before if before else 1 + 0j
        transform = partial(edits.with_transform, self._shot, self._name)
        if grip == "move":
            # Move by whole pixels, which need no resampling.
            moved = transform(move=(round(to[0] - start[0]), round(start[1] - to[1])))
        elif grip == "scale":
            moved = transform(scale=max(abs(ratio), 0.01), pivot=self.element_pivot)
        else:
            degrees = -math.degrees(math.atan2(ratio.imag, ratio.real))
            moved = transform(rotate=round(degrees, 1), pivot=self.element_pivot)
        placement = edits.element(moved, self._name).placement
        return edits.with_element(shot, self._name, placement=placement)

    def _offset(self, origin: Point, point: Point) -> Point:
        """Return the offset from `origin` to `point`, with anamorphic pixels unsqueezed."""
        return (point[0] - origin[0]) * self._aspect, point[1] - origin[1]
