"""Fetches the viewer's pictures from an engine of its own: first this frame's, then those ahead."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from mvoc.bridge.errors import InputError, MvocError
from mvoc.bridge.viewing import Guide, Halves, Preview
from mvoc.bridge.work import ShowFrame
from mvoc.ui.panel.model.display import Codes, Display
from mvoc.ui.panel.model.runner import Engines, Post
from mvoc.ui.panel.model.scene import PLATE, Name, Scene, Source

CACHE_BYTES = 2 * 2**30
# Large pictures and later frames wait this long after an edit, so the next finds the engine free.
_REST_S = 0.5
_BYTES_A_PIXEL = 4 * 2 + 3


class Wish(NamedTuple):
    scene: Scene
    frame: int
    sources: tuple[Source, ...]
    display: Display
    # 1 or -1: the way to read ahead.
    direction: int = 1
    # Wanted on this frame alone.
    unseen: tuple[Source, ...] = ()

    def on(self, frame: int) -> tuple[Source, ...]:
        return self.sources + self.unseen * (frame == self.frame)


@dataclass(frozen=True, eq=False)
class Picture:
    name: Name
    linear: Halves
    guides: dict[str, Guide]
    codes: Codes
    # The display and the shot's view that `codes` are for.
    seen_as: tuple[Display, str | None]


class Feed:
    def __init__(self, post: Post, changed: Callable[[], None]) -> None:
        self._post, self._changed, self._engines = post, changed, Engines()
        self._cache: OrderedDict[Name, Picture] = OrderedDict()
        self._errors: dict[Name, MvocError] = {}
        self._turn, self._is_closed = threading.Condition(), False
        self._wish: Wish | None = None
        self._edited_at = 0.0
        # For each source. Until its new picture is there, it keeps the last one.
        self.shown: dict[Source, Picture] = {}
        threading.Thread(target=self._serve).start()

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._turn.notify()

    def want(self, wish: Wish | None) -> None:
        with self._turn:
            old, self._wish = self._wish, wish
            if not (old and wish) or old.scene.bases != wish.scene.bases:
                self._forget_stale(wish)
            self._turn.notify()
        self._show()

    def is_ready(self, frame: int) -> bool:
        """Whether there is nothing more to wait for on that frame."""
        return self._wish is not None and not any(self._lacking(self._wish, frame))

    def held(self) -> dict[Source, Picture]:
        """The current frame's pictures that are in the cache."""
        found = {source: self._cache.get(name) for source, name in self._names().items()}
        return {source: picture for source, picture in found.items() if picture}

    def cached(self) -> set[int]:
        wish = self._wish
        if wish is None or not wish.sources:
            return set()
        frames = wish.scene.job.shot.frames.numbers
        return {f for f in frames if wish.scene.name(wish.sources[0], f) in self._cache}

    @property
    def error(self) -> MvocError | None:
        return next(filter(None, map(self._errors.get, self._names().values())), None)

    def _names(self) -> dict[Source, Name]:
        wish = self._wish
        names = (
            {each: wish.scene.name(each, wish.frame) for each in wish.on(wish.frame)}
            if wish
            else {}
        )
        return {source: name for source, name in names.items() if name}

    def _forget_stale(self, wish: Wish | None) -> None:
        scenes = filter(None, (wish.scene, wish.scene.proxy) if wish else ())
        bases = {basis for scene in scenes for basis in scene.bases.values()}
        self._cache = OrderedDict((n, each) for n, each in self._cache.items() if n.basis in bases)
        self._errors, self._edited_at = {}, time.monotonic()

    def _show(self, arrived: tuple[Source, Picture] | None = None) -> None:
        """During a drag each picture is out of date as it arrives, and is shown all the same."""
        latest = self.shown | dict([arrived] if arrived else []) | self.held()
        sound = (source for source, name in self._names().items() if name not in self._errors)
        self.shown = {source: latest[source] for source in sound if source in latest}
        self._changed()

    def _serve(self) -> None:
        while found := self._next():
            wish, source, name, is_current = found
            try:
                picture = self._picture(wish, name, is_current)
            except Exception as error:
                self._errors[name] = self._engines.failed(error)
                self._post(self._show)
            else:
                self._post(partial(self._show, (source, picture) if is_current else None))
        self._engines.close()

    def _next(self) -> tuple[Wish, Source, Name, bool] | None:
        with self._turn:
            while not self._is_closed:
                rest = self._edited_at + _REST_S - time.monotonic()
                if self._wish and (found := next(self._to_fetch(self._wish, rest > 0), None)):
                    return found
                self._turn.wait(rest if rest > 0 else None)
        return None

    def _to_fetch(self, wish: Wish, is_editing: bool) -> Iterator[tuple[Wish, Source, Name, bool]]:
        if is_editing and wish.scene.proxy:
            wish = wish._replace(scene=wish.scene.proxy)
        for frame in islice(self._frames(wish), 1 if is_editing else None):
            for source, name in self._lacking(wish, frame):
                yield wish, source, name, frame == wish.frame

    def _frames(self, wish: Wish) -> Iterator[int]:
        """From the playhead on and round again, for as many as the cache holds."""
        numbers = wish.scene.job.shot.frames.numbers[:: wish.direction]
        start = numbers.index(wish.frame) if wish.frame in numbers else 0
        # Each source has its picture, and they share the plate's.
        room = CACHE_BYTES // (wish.scene.side**2 * _BYTES_A_PIXEL * (len(wish.sources) + 1))
        return islice(chain(numbers[start:], numbers[:start]), max(room, 1))

    def _lacking(self, wish: Wish, frame: int) -> Iterator[tuple[Source, Name]]:
        for source in wish.on(frame):
            name = wish.scene.name(source, frame)
            if name and name not in self._errors:
                held = self._cache.get(name)
                if held is None or held.seen_as != _seen_as(wish):
                    yield source, name

    def _picture(self, wish: Wish, name: Name, is_current: bool) -> Picture:
        picture = self._cache.get(name) or self._fetch(wish, name, is_current)
        if picture.seen_as != _seen_as(wish):
            codes = wish.display.codes(picture.linear, wish.scene.job)
            picture = replace(picture, codes=codes, seen_as=_seen_as(wish))
        with self._turn:
            self._cache[name] = picture
            self._cache.move_to_end(name)
            while sum(x.linear.nbytes + x.codes.nbytes for x in self._cache.values()) > CACHE_BYTES:
                self._cache.popitem(last=False)
        return picture

    def _fetch(self, wish: Wish, name: Name, is_current: bool) -> Picture:
        """Only the part that differs from the plate travels, and goes through the view."""
        preview, linear = self._ask(ShowFrame(order=wish.scene.order(name, is_current)))
        codes = wish.display.codes(linear, wish.scene.job)
        if not preview.is_whole:
            under = wish.scene.name(Source(PLATE), name.frame)
            assert under
            plate, part = self._picture(wish, under, is_current), (linear, codes)
            linear, codes = plate.linear.copy(), plate.codes.copy()
            linear[preview.slices], codes[preview.slices] = part
        return Picture(name, linear, preview.guides, codes, _seen_as(wish))

    def _ask(self, work: ShowFrame) -> tuple[Preview, Halves]:
        try:
            done = self._engines.own().run(work)
        except InputError:
            raise
        # If the engine has died, a new one may well manage.
        except MvocError:
            self._engines.close()
            done = self._engines.own().run(work)
        preview = done.given(Preview)
        return preview, preview.pixels(done.payload)


def _seen_as(wish: Wish) -> tuple[Display, str | None]:
    return wish.display, wish.scene.job.settings.view
