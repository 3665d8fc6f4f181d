"""The viewer's state: the frame, the two sources to compare (A and B), display and playback."""

from dataclasses import replace
from typing import Any

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.shot.look import Look
from mvoc.bridge.work.compare import CompareMode
from mvoc.bridge.work.preview import ElementGuide
from mvoc.ui.panel.model.editing.edits import all_key_frames
from mvoc.ui.panel.model.preview.content import (
    COMP,
    KEY,
    PASTE,
    PLATE,
    RESULT,
    ViewerContent,
    ViewerSource,
)
from mvoc.ui.panel.model.preview.display import Display
from mvoc.ui.panel.model.preview.loader import Picture, PreviewLoader, ViewRequest
from mvoc.ui.panel.model.runner import Callback


class ViewerState:
    def __init__(self, post: Post, changed: Callback) -> None:
        self.loader = PreviewLoader(post, changed)
        self.content: ViewerContent | None = None
        self.frame = 0
        # A wipe shows source `a` on the left and source `b` on the right.
        self.a, self.b = RESULT, PASTE
        self.comparison: CompareMode | None = None
        self._memo: tuple[tuple[Picture, Picture], Picture] | None = None
        # `solo` names the pass that is shown alone. It is COMP when the whole comp is shown.
        self.solo, self.display = COMP, Display()
        # `playing` is 1 forwards, -1 backwards, and 0 when stopped.
        self.playing = 0

    @property
    def frames(self) -> FrameRange | None:
        return self.content.job.shot.frames if self.content else None

    @property
    def sources(self) -> list[str]:
        return [RESULT, PASTE, KEY, PLATE, *(self.content.versions if self.content else ())]

    @property
    def passes(self) -> list[str]:
        elements = self.content.job.shot.element_names if self.content else []
        return [COMP, "shadow", "light", "effect", *(f"element/{name}" for name in elements)]

    @property
    def pictures(self) -> list[Picture | None]:
        """Return what to draw: A, or A and B for a wipe, or their difference."""
        pictures = [self.loader.shown.get(source) for source in self._shown_sources()]
        return [self._difference(*pictures)] if self.comparison == "difference" else pictures

    @property
    def is_wiping(self) -> bool:
        return self.comparison == "wipe"

    @property
    def guides(self) -> dict[str, ElementGuide]:
        """Return each element's position and look in the result, whichever source is shown."""
        picture = self.loader.shown.get(self._result_source)
        return picture.guides if picture else {}

    @property
    def looks(self) -> dict[str, Look]:
        """Return the look of every element in the result, whether or not the element shows."""
        picture = self.loader.shown.get(self._result_source)
        return picture.looks if picture else {}

    @property
    def shows_result(self) -> bool:
        return self._result_source in self._shown_sources()

    @property
    def _result_source(self) -> ViewerSource:
        return ViewerSource(RESULT, self.solo)

    @property
    def is_up_to_date(self) -> bool:
        """Return whether the pictures on screen match the current shot and frame."""
        loader = self.loader
        return loader.is_ready(self.frame) and loader.shown == loader.current_pictures()

    def set_content(self, content: ViewerContent | None) -> None:
        self.content = content
        self.a = self.a if self.a in self.sources else RESULT
        self.b = self.b if self.b in self.sources else PASTE
        self.solo = self.solo if self.solo in self.passes else COMP
        if content and self.display.view not in (None, *content.job.colours.views()):
            self.display = self.display._replace(view=None)
        self.go_to(self.frame)

    def go_to(self, frame: int) -> None:
        frames = self.frames
        self.frame = min(max(frame, frames.first), frames.last) if frames else frame
        self._request_pictures()

    def show(self, a: str | None = None, b: str | None = None, solo: str | None = None) -> None:
        self.a, self.b, self.solo = a or self.a, b or self.b, solo or self.solo
        self.comparison = self.comparison or ("wipe" if b else None)
        self._request_pictures()

    def toggle_comparison(self, mode: CompareMode) -> None:
        self.comparison = None if self.comparison == mode else mode
        self._request_pictures()

    def set_display(self, **display: Any) -> None:
        self.display = self.display._replace(**display)
        self._request_pictures()

    def play(self, direction: int) -> None:
        self.playing = direction
        self._request_pictures()

    def toggle_play(self, direction: int) -> None:
        self.play(0 if self.playing == direction else direction)

    def step(self, by: int) -> None:
        self.playing = 0
        self.go_to(self.frame + by)

    def step_to_key(self, way: int) -> None:
        keyed = all_key_frames(self.content.job.shot) if self.content else []
        beyond = (frame - self.frame for frame in keyed[::way] if (frame - self.frame) * way > 0)
        self.step(next(beyond, 0))

    def step_to_end(self, way: int) -> None:
        self.step(way * MAX_FRAMES)

    def step_source(self, by: int) -> None:
        self.show(a=self.sources[(self.sources.index(self.a) + by) % len(self.sources)])

    def placeholder_text(self, source: str) -> str:
        if self.loader.error or not self.loader.is_ready(self.frame):
            return str(self.loader.error or "")
        return "There is no key yet." if source == KEY else f"{source} has no frame {self.frame}."

    def advance(self) -> None:
        """Step playback by one frame. Do nothing until the current frame has been fetched."""
        if (frames := self.frames) and self.playing and self.loader.is_ready(self.frame):
            self.go_to(frames.first + (self.frame + self.playing - frames.first) % frames.count)

    def _difference(self, one: Picture | None, other: Picture | None) -> Picture | None:
        # During a drag one of them may still be at another size.
        if not (self.content and one and other) or one.codes.shape != other.codes.shape:
            return None
        if self._memo is None or self._memo[0] != (one, other):
            linear = abs(one.linear[..., :3] - other.linear[..., :3])
            codes = self.display.codes(linear, self.content.job)
            self._memo = (one, other), replace(one, linear=linear, codes=codes)
        return self._memo[1]

    def _shown_sources(self) -> tuple[ViewerSource, ...]:
        names = (self.a, self.b) if self.comparison else (self.a,)
        passes = {PASTE: COMP, KEY: COMP, PLATE: COMP}
        return tuple(ViewerSource(name, passes.get(name, self.solo)) for name in names)

    def _request_pictures(self) -> None:
        # The handles and sliders need the result even while another source is shown.
        hidden = () if self.shows_result or self.playing else (self._result_source,)
        view = self.frame, self._shown_sources(), self.display, self.playing or 1, hidden
        self.loader.set_request(ViewRequest(self.content, *view) if self.content else None)
