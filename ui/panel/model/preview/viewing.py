"""What the viewer is asked to show: the frame, the sources, and how."""

from collections.abc import Callable
from typing import Any

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.work.preview import ElementGuide
from mvoc.ui.panel.model.editing.edits import key_frames
from mvoc.ui.panel.model.preview.display import Display
from mvoc.ui.panel.model.preview.loader import Picture, PreviewLoader, ViewRequest
from mvoc.ui.panel.model.preview.scene import COMP, KEY, PASTE, PLATE, RESULT, Scene, ViewerSource


class Viewing:
    def __init__(self, post: Post, changed: Callable[[], None]) -> None:
        self.loader = PreviewLoader(post, changed)
        self.scene: Scene | None = None
        self.frame = 0
        # `a` is on the left of a wipe.
        self.a, self.b, self.is_wiping = RESULT, PASTE, False
        self.solo, self.display = COMP, Display()
        # 1 or -1 while it plays.
        self.playing = 0

    @property
    def frames(self) -> FrameRange | None:
        return self.scene.job.shot.frames if self.scene else None

    @property
    def sources(self) -> list[str]:
        return [RESULT, PASTE, KEY, PLATE, *(self.scene.versions if self.scene else ())]

    @property
    def passes(self) -> list[str]:
        elements = self.scene.job.shot.element_names if self.scene else []
        return [COMP, "shadow", "light", "effect", *(f"element/{name}" for name in elements)]

    @property
    def pictures(self) -> list[Picture | None]:
        """One, or two for a wipe."""
        return [self.loader.shown.get(source) for source in self._wanted()]

    @property
    def guides(self) -> dict[str, ElementGuide]:
        """Those of the shot as it is now, whatever is shown."""
        picture = self.loader.shown.get(self._live)
        return picture.guides if picture else {}

    @property
    def shows_result(self) -> bool:
        return self._live in self._wanted()

    @property
    def _live(self) -> ViewerSource:
        return ViewerSource(RESULT, self.solo)

    @property
    def is_up_to_date(self) -> bool:
        """Whether the pictures are those that are asked for, and not earlier ones."""
        return self.loader.is_ready(self.frame) and self.loader.shown == self.loader.held()

    def stage(self, scene: Scene | None) -> None:
        self.scene = scene
        self.a = self.a if self.a in self.sources else RESULT
        self.b = self.b if self.b in self.sources else PASTE
        self.solo = self.solo if self.solo in self.passes else COMP
        if scene and self.display.view not in (None, *scene.job.colours.views()):
            self.display = self.display._replace(view=None)
        self.go_to(self.frame)

    def go_to(self, frame: int) -> None:
        frames = self.frames
        self.frame = min(max(frame, frames.first), frames.last) if frames else frame
        self._ask()

    def show(self, a: str | None = None, b: str | None = None, solo: str | None = None) -> None:
        self.a, self.b, self.solo = a or self.a, b or self.b, solo or self.solo
        self.is_wiping |= b is not None
        self._ask()

    def wipe(self, is_on: bool) -> None:
        self.is_wiping = is_on
        self._ask()

    def see_as(self, **display: Any) -> None:
        self.display = self.display._replace(**display)
        self._ask()

    def play(self, direction: int) -> None:
        self.playing = direction
        self._ask()

    def toggle_play(self, direction: int) -> None:
        self.play(0 if self.playing == direction else direction)

    def step(self, by: int) -> None:
        self.playing = 0
        self.go_to(self.frame + by)

    def step_to_key(self, way: int) -> None:
        keyed = key_frames(self.scene.job.shot) if self.scene else []
        beyond = (frame - self.frame for frame in keyed[::way] if (frame - self.frame) * way > 0)
        self.step(next(beyond, 0))

    def step_to_end(self, way: int) -> None:
        self.step(way * MAX_FRAMES)

    def step_source(self, by: int) -> None:
        self.show(a=self.sources[(self.sources.index(self.a) + by) % len(self.sources)])

    def absence(self, source: str) -> str:
        """Why it has no picture."""
        if self.loader.error or not self.loader.is_ready(self.frame):
            return str(self.loader.error or "")
        return "There is no key yet." if source == KEY else f"{source} has no frame {self.frame}."

    def advance(self) -> None:
        """For each beat of the frame rate. It waits for a frame sooner than skip it."""
        if (frames := self.frames) and self.playing and self.loader.is_ready(self.frame):
            self.go_to(frames.first + (self.frame + self.playing - frames.first) % frames.count)

    def _wanted(self) -> tuple[ViewerSource, ...]:
        names = (self.a, self.b) if self.is_wiping else (self.a,)
        return tuple(
            ViewerSource(x, COMP if x in (PASTE, KEY, PLATE) else self.solo) for x in names
        )

    def _ask(self) -> None:
        if self.scene is None:
            self.loader.want(None)
            return
        # The handles and sliders follow the result even while something else is looked at.
        unseen = () if self.shows_result or self.playing else (self._live,)
        self.loader.want(
            ViewRequest(
                self.scene, self.frame, self._wanted(), self.display, self.playing or 1, unseen
            )
        )
