"""Fetches and caches the viewer's pictures on its own thread and engine, reading ahead."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.shot.look import Look
from mvoc.bridge.work.preview import ElementGuide, HalfPixels, Preview, ShowFrame
from mvoc.ui.panel.model.preview.content import (
    DRAG_SIDE,
    PLATE,
    PROXY_SIDE,
    PictureId,
    ViewerContent,
    ViewerSource,
)
from mvoc.ui.panel.model.preview.display import Codes, Display
from mvoc.ui.panel.model.preview.estimate import Estimator
from mvoc.ui.panel.model.runner import Callback, PrivateEngine

CACHE_BYTES = 2 * 2**30
# For this long after an edit, fetch only the current frame, and at proxy size. That keeps the
# engine free to show the next edit quickly.
_EDIT_PAUSE_S = 0.5
# An edit that comes before the last one's picture is part of a drag, which ends after this pause.
_DRAG_PAUSE_S = 0.15
# A cached pixel is four half floats and three 8-bit codes.
_PIXEL_BYTES = 4 * 2 + 3


class ViewRequest(NamedTuple):
    content: ViewerContent
    frame: int
    sources: tuple[ViewerSource, ...]
    display: Display
    # The loader reads ahead forwards if `direction` is 1, and backwards if it is -1.
    direction: int
    # These sources are not drawn, and are fetched only for the current frame.
    hidden: tuple[ViewerSource, ...]

    @property
    def display_key(self) -> tuple[Display, str | None]:
        return self.display, self.content.job.settings.view

    def ids(self, frame: int) -> dict[ViewerSource, PictureId]:
        sources = self.sources + (self.hidden if frame == self.frame else ())
        return {x: found for x in sources if (found := self.content.picture_id(x, frame))}


@dataclass(frozen=True, eq=False)
class Picture:
    id: PictureId
    linear: HalfPixels
    guides: dict[str, ElementGuide]
    looks: dict[str, Look]
    codes: Codes
    # `codes` depend on this pair: the viewer's display settings, and the shot's OpenColorIO view.
    display_key: tuple[Display, str | None]


class PreviewLoader:
    def __init__(self, post: Post, changed: Callback) -> None:
        self._post, self._changed, self._engine = post, changed, PrivateEngine()
        self._cache: OrderedDict[PictureId, Picture] = OrderedDict()
        self._errors: dict[PictureId, MvocError] = {}
        self._condition, self._is_closed = threading.Condition(), False
        self._request: ViewRequest | None = None
        self._edited_at = self._dragged_at = 0.0
        self._is_fetching_edit, self._estimator = False, Estimator()
        # `shown` has the picture to draw for each source. Until the right one arrives, that is an
        # estimate or a stale one.
        self.shown: dict[ViewerSource, Picture] = {}
        threading.Thread(target=self._fetch_loop).start()

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify()

    def set_request(self, request: ViewRequest | None) -> None:
        with self._condition:
            old, self._request = self._request, request
            if not (old and request) or old.content.hashes != request.content.hashes:
                self._forget_stale(request)
                self._note_edit(old, request)
            self._condition.notify()
        self._update_shown({})

    def is_ready(self, frame: int) -> bool:
        """Return whether each of the frame's pictures has either arrived or failed."""
        return self._request is not None and not any(self._missing(self._request, frame))

    def current_pictures(self) -> dict[ViewerSource, Picture]:
        return {x: found for x, each in self._ids().items() if (found := self._cache.get(each))}

    def cached_frames(self) -> set[int]:
        if self._request is None:
            return set()
        content, source = self._request.content, self._request.sources[0]
        frames = content.job.shot.frames.numbers
        return {f for f in frames if content.picture_id(source, f) in self._cache}

    @property
    def error(self) -> MvocError | None:
        return next(filter(None, map(self._errors.get, self._ids().values())), None)

    def _ids(self) -> dict[ViewerSource, PictureId]:
        return self._request.ids(self._request.frame) if self._request else {}

    def _forget_stale(self, request: ViewRequest | None) -> None:
        contents = (request.content, *request.content.proxies.values()) if request else ()
        valid = {each for content in contents for each in content.hashes.values()}
        self._cache = OrderedDict(x for x in self._cache.items() if x[0].input_hash in valid)
        self._errors = {}

    def _note_edit(self, old: ViewRequest | None, new: ViewRequest | None) -> None:
        self._edited_at = time.monotonic()
        # Estimates keep up with the drag of a proportional value, so it needs no smaller pictures.
        if old and new and new.content.dialled.is_step_from(old.content.dialled):
            return
        if self._is_fetching_edit or self._edited_at < self._dragged_at + _DRAG_PAUSE_S:
            self._dragged_at = self._edited_at

    def _update_shown(self, arrived: dict[ViewerSource, Picture]) -> None:
        # Show a picture even if a later edit has made it stale. During a drag every picture is
        # stale by the time that it arrives, so the viewer would otherwise freeze.
        latest, current = self.shown | arrived, self.current_pictures()
        latest |= {
            x: self._estimated(x, y) for x, y in latest.items() if x not in current
        } | current
        usable = (source for source, each in self._ids().items() if each not in self._errors)
        self.shown = {source: latest[source] for source in usable if source in latest}
        self._changed()

    def _estimated(self, source: ViewerSource, stale: Picture) -> Picture:
        """Return an estimate of a source's picture if one can be made, and otherwise `stale`."""
        request, wanted = self._request, self._ids().get(source)
        if not (request and wanted and (dialled := request.content.dialled_in(wanted))):
            return stale
        is_estimated = (stale.id, stale.display_key) == (wanted, request.display_key)
        if is_estimated or (linear := self._estimator.estimate(dialled)) is None:
            return stale
        codes = request.display.codes(linear, request.content.job)
        return replace(
            stale, id=wanted, linear=linear, codes=codes, display_key=request.display_key
        )

    def _on_arrival(self, content: ViewerContent, arrived: dict[ViewerSource, Picture]) -> None:
        for picture in arrived.values():
            is_proxy = content.side != DRAG_SIDE and max(picture.linear.shape) <= PROXY_SIDE
            if is_proxy and (dialled := content.dialled_in(picture.id)):
                self._estimator.hold(dialled, picture.linear)
        self._update_shown(arrived)

    def _fetch_loop(self) -> None:
        while found := self._wait_for_work():
            request, source, frame = found
            picture_id, is_current = request.ids(frame)[source], frame == request.frame
            try:
                picture = self._picture(request, picture_id, is_current)
                arrived = {source: picture} if is_current else {}
            except Exception as error:
                self._errors[picture_id], arrived = self._engine.handle_error(error), {}
            self._is_fetching_edit = False
            self._post(partial(self._on_arrival, request.content, arrived))
        self._engine.close()

    def _wait_for_work(self) -> tuple[ViewRequest, ViewerSource, int] | None:
        """Wait until a picture is needed, and say which. Return None once the loader is closed."""
        with self._condition:
            while not self._is_closed:
                now = time.monotonic()
                pauses = {
                    DRAG_SIDE: self._dragged_at + _DRAG_PAUSE_S - now,
                    PROXY_SIDE: self._edited_at + _EDIT_PAUSE_S - now,
                }
                side = next((side for side, left in pauses.items() if left > 0), None)
                if request := self._request:
                    content = request.content.proxies.get(side or 0, request.content)
                    request = request._replace(content=content)
                    for frame in islice(self._frames(request), 1 if side else None):
                        if source := next(self._missing(request, frame), None):
                            self._is_fetching_edit = bool(side)
                            return request, source, frame
                self._condition.wait(pauses[side] if side else None)
        return None

    def _frames(self, request: ViewRequest) -> Iterator[int]:
        """Iterate from the playhead, wrapping round, over as many frames as the cache can hold."""
        numbers = request.content.job.shot.frames.numbers[:: request.direction]
        start = numbers.index(request.frame) if request.frame in numbers else 0
        # A frame needs one picture for each source, and one for the plate.
        frame_bytes = request.content.side**2 * _PIXEL_BYTES * (len(request.sources) + 1)
        return islice(chain(numbers[start:], numbers[:start]), max(CACHE_BYTES // frame_bytes, 1))

    def _missing(self, request: ViewRequest, frame: int) -> Iterator[ViewerSource]:
        for source, picture_id in request.ids(frame).items():
            cached = self._cache.get(picture_id)
            is_usable = cached and cached.display_key == request.display_key
            if not is_usable and picture_id not in self._errors:
                yield source

    def _picture(self, request: ViewRequest, picture_id: PictureId, is_current: bool) -> Picture:
        picture = self._cache.get(picture_id) or self._fetch(request, picture_id, is_current)
        if picture.display_key != request.display_key:
            codes = request.display.codes(picture.linear, request.content.job)
            picture = replace(picture, codes=codes, display_key=request.display_key)
        with self._condition:
            self._cache[picture_id] = picture
            self._cache.move_to_end(picture_id)
            while sum(x.linear.nbytes + x.codes.nbytes for x in self._cache.values()) > CACHE_BYTES:
                self._cache.popitem(last=False)
        return picture

    def _fetch(self, request: ViewRequest, picture_id: PictureId, is_current: bool) -> Picture:
        work = ShowFrame(request=request.content.request(picture_id, is_current))
        try:
            done = self._engine.client().run(work)
        except InputError:
            raise
        except MvocError:
            # The engine may have died, so try once more with a new one.
            self._engine.close()
            done = self._engine.client().run(work)
        preview = done.answer_as(Preview)
        linear = preview.pixels(done.payload)
        codes = request.display.codes(linear, request.content.job)
        # The engine may send only the region that differs from the plate. Paste that on the plate.
        if not preview.is_whole:
            plate_id = PictureId(request.content.hashes[PLATE], PLATE, picture_id.frame)
            plate, region = self._picture(request, plate_id, is_current), (linear, codes)
            linear, codes = plate.linear.copy(), plate.codes.copy()
            linear[preview.slices], codes[preview.slices] = region
        return Picture(
            picture_id, linear, preview.guides, preview.looks, codes, request.display_key
        )
