"""Fetches the viewer's pictures from an engine of its own: first this frame's, then those ahead."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.work.preview import ElementGuide, HalfPixels, Preview, ShowFrame
from mvoc.ui.panel.model.preview.display import Codes, Display
from mvoc.ui.panel.model.preview.scene import PLATE, PictureId, Scene, ViewerSource
from mvoc.ui.panel.model.runner import Engines

CACHE_BYTES = 2 * 2**30
# Large pictures and later frames wait this long after an edit, so the next finds the engine free.
_REST_S = 0.5
_BYTES_A_PIXEL = 4 * 2 + 3


class ViewRequest(NamedTuple):
    scene: Scene
    frame: int
    sources: tuple[ViewerSource, ...]
    display: Display
    # 1 or -1: the way to read ahead.
    direction: int = 1
    # Wanted on this frame alone.
    unseen: tuple[ViewerSource, ...] = ()

    def on(self, frame: int) -> tuple[ViewerSource, ...]:
        return self.sources + self.unseen * (frame == self.frame)


@dataclass(frozen=True, eq=False)
class Picture:
    name: PictureId
    linear: HalfPixels
    guides: dict[str, ElementGuide]
    codes: Codes
    # The display and the shot's view that `codes` are for.
    seen_as: tuple[Display, str | None]


class PreviewLoader:
    def __init__(self, post: Post, changed: Callable[[], None]) -> None:
        self._post, self._changed, self._engines = post, changed, Engines()
        self._cache: OrderedDict[PictureId, Picture] = OrderedDict()
        self._errors: dict[PictureId, MvocError] = {}
        self._turn, self._is_closed = threading.Condition(), False
        self._request: ViewRequest | None = None
        self._edited_at = 0.0
        # For each source. Until its new picture is there, it keeps the last one.
        self.shown: dict[ViewerSource, Picture] = {}
        threading.Thread(target=self._serve).start()

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._turn.notify()

    def want(self, request: ViewRequest | None) -> None:
        with self._turn:
            old, self._request = self._request, request
            if not (old and request) or old.scene.bases != request.scene.bases:
                self._forget_stale(request)
            self._turn.notify()
        self._show()

    def is_ready(self, frame: int) -> bool:
        """Whether there is nothing more to wait for on that frame."""
        return self._request is not None and not any(self._lacking(self._request, frame))

    def held(self) -> dict[ViewerSource, Picture]:
        """The current frame's pictures that are in the cache."""
        found = {source: self._cache.get(name) for source, name in self._names().items()}
        return {source: picture for source, picture in found.items() if picture}

    def cached(self) -> set[int]:
        request = self._request
        if request is None or not request.sources:
            return set()
        frames = request.scene.job.shot.frames.numbers
        return {f for f in frames if request.scene.name(request.sources[0], f) in self._cache}

    @property
    def error(self) -> MvocError | None:
        return next(filter(None, map(self._errors.get, self._names().values())), None)

    def _names(self) -> dict[ViewerSource, PictureId]:
        request = self._request
        names = (
            {each: request.scene.name(each, request.frame) for each in request.on(request.frame)}
            if request
            else {}
        )
        return {source: name for source, name in names.items() if name}

    def _forget_stale(self, request: ViewRequest | None) -> None:
        scenes = filter(None, (request.scene, request.scene.proxy) if request else ())
        bases = {basis for scene in scenes for basis in scene.bases.values()}
        self._cache = OrderedDict((n, each) for n, each in self._cache.items() if n.basis in bases)
        self._errors, self._edited_at = {}, time.monotonic()

    def _show(self, arrived: tuple[ViewerSource, Picture] | None = None) -> None:
        """During a drag each picture is out of date as it arrives, and is shown all the same."""
        latest = self.shown | dict([arrived] if arrived else []) | self.held()
        sound = (source for source, name in self._names().items() if name not in self._errors)
        self.shown = {source: latest[source] for source in sound if source in latest}
        self._changed()

    def _serve(self) -> None:
        while found := self._next():
            request, source, name, is_current = found
            try:
                picture = self._picture(request, name, is_current)
            except Exception as error:
                self._errors[name] = self._engines.failed(error)
                self._post(self._show)
            else:
                self._post(partial(self._show, (source, picture) if is_current else None))
        self._engines.close()

    def _next(self) -> tuple[ViewRequest, ViewerSource, PictureId, bool] | None:
        with self._turn:
            while not self._is_closed:
                rest = self._edited_at + _REST_S - time.monotonic()
                if self._request and (found := next(self._to_fetch(self._request, rest > 0), None)):
                    return found
                self._turn.wait(rest if rest > 0 else None)
        return None

    def _to_fetch(
        self, request: ViewRequest, is_editing: bool
    ) -> Iterator[tuple[ViewRequest, ViewerSource, PictureId, bool]]:
        if is_editing and request.scene.proxy:
            request = request._replace(scene=request.scene.proxy)
        for frame in islice(self._frames(request), 1 if is_editing else None):
            for source, name in self._lacking(request, frame):
                yield request, source, name, frame == request.frame

    def _frames(self, request: ViewRequest) -> Iterator[int]:
        """From the playhead on and round again, for as many as the cache holds."""
        numbers = request.scene.job.shot.frames.numbers[:: request.direction]
        start = numbers.index(request.frame) if request.frame in numbers else 0
        # Each source has its picture, and they share the plate's.
        room = CACHE_BYTES // (request.scene.side**2 * _BYTES_A_PIXEL * (len(request.sources) + 1))
        return islice(chain(numbers[start:], numbers[:start]), max(room, 1))

    def _lacking(
        self, request: ViewRequest, frame: int
    ) -> Iterator[tuple[ViewerSource, PictureId]]:
        for source in request.on(frame):
            name = request.scene.name(source, frame)
            if name and name not in self._errors:
                held = self._cache.get(name)
                if held is None or held.seen_as != _seen_as(request):
                    yield source, name

    def _picture(self, request: ViewRequest, name: PictureId, is_current: bool) -> Picture:
        picture = self._cache.get(name) or self._fetch(request, name, is_current)
        if picture.seen_as != _seen_as(request):
            codes = request.display.codes(picture.linear, request.scene.job)
            picture = replace(picture, codes=codes, seen_as=_seen_as(request))
        with self._turn:
            self._cache[name] = picture
            self._cache.move_to_end(name)
            while sum(x.linear.nbytes + x.codes.nbytes for x in self._cache.values()) > CACHE_BYTES:
                self._cache.popitem(last=False)
        return picture

    def _fetch(self, request: ViewRequest, name: PictureId, is_current: bool) -> Picture:
        """Only the part that differs from the plate travels, and goes through the view."""
        preview, linear = self._ask(ShowFrame(request=request.scene.request(name, is_current)))
        codes = request.display.codes(linear, request.scene.job)
        if not preview.is_whole:
            under = request.scene.name(ViewerSource(PLATE), name.frame)
            assert under
            plate, part = self._picture(request, under, is_current), (linear, codes)
            linear, codes = plate.linear.copy(), plate.codes.copy()
            linear[preview.slices], codes[preview.slices] = part
        return Picture(name, linear, preview.guides, codes, _seen_as(request))

    def _ask(self, work: ShowFrame) -> tuple[Preview, HalfPixels]:
        try:
            done = self._engines.own().run(work)
        except InputError:
            raise
        # If the engine has died, a new one may well manage.
        except MvocError:
            self._engines.close()
            done = self._engines.own().run(work)
        preview = done.answer_as(Preview)
        return preview, preview.pixels(done.payload)


def _seen_as(request: ViewRequest) -> tuple[Display, str | None]:
    return request.display, request.scene.job.settings.view
