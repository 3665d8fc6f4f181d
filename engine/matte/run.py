"""Runs `mvoc matte`: cuts each frame out by its screen, a tracked mask or both, and writes it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.matte import FindScreen, FoundScreen, MatteRequest, TrackMatte
from mvoc.engine.files.comp import new_spec
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import Image, to_stored, write_image
from mvoc.engine.matte.folder import replacing
from mvoc.engine.matte.keyer import keyed
from mvoc.engine.matte.review import review_picture
from mvoc.engine.matte.screen import Screen
from mvoc.engine.pixels.boxes import Box, PixelPatch, blank, reframed
from mvoc.engine.pixels.layers import frame_of, resized
from mvoc.engine.pixels.parallel.threads import disable_ipp, map_ahead, share_cores


class _Written(NamedTuple):
    frame: int
    is_empty: bool
    was_cached: bool = False


def make_matte(work: TrackMatte, reporter: Reporter) -> Done:
    disable_ipp()
    request, done = work.request, list[_Written]()
    total = request.source.shot.frames.count
    with replacing(request) as drafts, closing(Decoder(request.source, reporter.notice)) as decoder:
        cutter = _Cutter(request.replace(out=drafts), decoder)
        frames = cutter.tracked(reporter) if request.prompts else cutter.keyed()
        with reporter.stage("tracking" if request.prompts else "keying") as on_progress:
            for written in frames:
                done.append(written)
                on_progress(len(done) / total)
    if empty := [each.frame for each in done if each.is_empty]:
        advice = " If the object shows, add a --box." if request.prompts else ""
        reporter.notice(f"the matte is empty on {describe_frames(empty)}.{advice}")
    reused = sum(each.was_cached for each in done)
    return Done(rendered=total - reused, reused=reused)


def find_screen(work: FindScreen, reporter: Reporter) -> Done:
    with closing(Decoder(work.source, reporter.notice)) as decoder:
        screen = _screen_in(work.source, decoder)
    return Done.with_answer(
        FoundScreen(colour=screen.name if screen and screen.is_obvious else None)
    )


def _screen_in(source: ProbedShot, decoder: Decoder) -> Screen | None:
    """Look at the first, middle and last frames, as the subject may fill one of them."""
    clip, (first, last) = source.shot.plate, (source.shot.frames.first, source.shot.frames.last)
    found = (Screen.find(decoder.rgb(clip, x)) for x in sorted({first, (first + last) // 2, last}))
    return max(filter(None, found), key=lambda screen: screen.cover, default=None)


class _Cutter:
    def __init__(self, request: MatteRequest, decoder: Decoder) -> None:
        self._request, self._source, self._decoder = request, request.source, decoder
        self._screen = _screen_in(request.source, decoder) if request.screen else None
        if request.screen and self._screen is None:
            raise InputError(
                f"{self._source.shot.plate.footage.path}: shows no green or blue screen.",
                "Check its --colour-space, or leave out --screen and click the object.",
            )

    def keyed(self) -> Iterator[_Written]:
        shot, size = self._source.shot, self._source.plate_header.size

        def key(frame: int) -> _Written:
            linear = self._decoder.rgb(shot.plate, frame)
            return self._write(frame, linear, self._keyed(linear))

        share_cores(size, shot.frames.count)
        return map_ahead(key, shot.frames.numbers, size)

    def tracked(self, reporter: Reporter) -> Iterator[_Written]:
        # Import these late, because torch takes seconds to load and a plain key does not need it.
        from mvoc.engine.matte.edge import soft_matte
        from mvoc.engine.matte.fringe import cut_out
        from mvoc.engine.matte.rigs import without_rigs
        from mvoc.engine.matte.track import TrackedFrame, check_prompts, track_object

        def finish(tracked: TrackedFrame) -> _Written:
            frame, linear, mask = tracked
            (crop, logits), whole = mask.logits, frame_of(linear)
            if self._screen:
                box, part = self._keyed(linear)
                subject = reframed(resized(logits, crop.size) > 0, crop, whole)
                cut = PixelPatch(whole, without_rigs(reframed(part, box, whole), subject))
            else:
                near = linear[crop.slices]
                cut = PixelPatch(crop, cut_out(near, soft_matte(near, logits, self._request.edge)))
            matte = reframed(cut.pixels[..., 3], cut.box, whole)
            check_prompts(self._request, frame, matte, reporter)
            written = self._write(frame, linear, cut)
            return written._replace(was_cached=mask.was_cached)

        return map(finish, track_object(self._request, self._decoder, reporter))

    def _keyed(self, linear: Pixels) -> PixelPatch:
        assert self._screen
        return keyed(linear, self._screen) or PixelPatch(Box(0, 0, 1, 1), blank((1, 1, 4)))

    def _write(self, frame: int, linear: Pixels, cut: PixelPatch) -> _Written:
        request, source, whole = self._request, self._source, frame_of(linear)
        like = self._decoder.image(source.shot.plate, frame)
        depth = np.dtype(np.float32 if source.plate_header.depth == "float" else np.float16)
        # Keep a black border, because Nuke extends a data window's edge pixels outwards.
        box = cut.box.grown(1).within(whole) or whole
        rgba = to_stored(reframed(cut.pixels, cut.box, box), depth)

        def save(path: Path, pixels: np.ndarray, space: str | None) -> None:
            spec = new_spec(source, like, space)
            spec.x, spec.y = spec.x + box.left, spec.y + box.top
            write_image(path, Image(pixels, spec))

        save(request.element.file(frame), rgba, source.working_space)
        save(request.matte.file(frame), rgba[..., 3:], None)
        write_image(
            request.review.file(frame), Image.plain(review_picture(request, frame, linear, cut))
        )
        return _Written(frame, is_empty=not cut.pixels[..., 3].any())
