"""Runs `mvoc matte`: tracks in both directions, refines each frame's edge, and writes it."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.matte import MatteRequest, TrackMatte
from mvoc.engine.devices import choose_hardware
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.comp import new_spec
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import Image, to_stored, write_image
from mvoc.engine.matte.edge import soft_matte
from mvoc.engine.matte.folder import replacing
from mvoc.engine.matte.fringe import cut_out
from mvoc.engine.matte.points import to_points, unmet_clicks
from mvoc.engine.matte.review import review_picture
from mvoc.engine.matte.sam import MaskTracker, Sam, TrackedMask, load_sam
from mvoc.engine.pixels.threads import disable_ipp


class _Tracked(NamedTuple):
    frame: int
    source: Image
    linear: Pixels
    shown: Pixels
    mask: TrackedMask


def track_matte(work: TrackMatte, reporter: Reporter) -> Done:
    disable_ipp()
    request = work.request
    total, reused, empty = request.source.shot.frames.count, 0, []
    with replacing(request) as drafts, closing(Decoder(request.source, reporter.notice)) as decoder:
        with reporter.stage("loading model"):
            sam = load_sam(request.model, choose_hardware(request.source.settings.device).device)
        with reporter.stage("tracking") as on_progress:
            for count, tracked in enumerate(_both_ways(request, sam, decoder), 1):
                matte = soft_matte(tracked.linear, tracked.mask.logits, request.edge)
                _check_prompts(request, tracked.frame, matte, reporter)
                _write(request.replace(out=drafts), tracked, matte)
                reused += tracked.mask.was_cached
                if not matte.any():
                    empty.append(tracked.frame)
                on_progress(count / total)
    if empty:
        frames = describe_frames(empty)
        reporter.notice(f"the matte is empty on {frames}. If the object shows, add a --box.")
    return Done(rendered=total - reused, reused=reused)


def _both_ways(request: MatteRequest, sam: Sam, decoder: Decoder) -> Iterator[_Tracked]:
    """Track forwards, then backwards, from the first frame that has a click or a box."""
    source, start = request.source, request.start
    clip, frames = source.shot.plate, source.shot.frames

    def one_way(numbers: range) -> Iterator[_Tracked]:
        tracker = MaskTracker(sam, DiskCache())
        for frame in numbers:
            linear = decoder.rgb(clip, frame)
            shown = source.display.encode(linear)
            points = to_points(request.prompts_on(frame), source.plate_header.size)
            mask = tracker.advance(shown, points)
            yield _Tracked(frame, decoder.image(clip, frame), linear, shown, mask)

    yield from one_way(range(start, frames.last + 1))
    if start > frames.first:
        # The backward run must also begin on `start`, but that frame has been yielded already.
        yield from islice(one_way(range(start, frames.first - 1, -1)), 1, None)


def _check_prompts(request: MatteRequest, frame: int, matte: Pixels, reporter: Reporter) -> None:
    if frame == request.start and not matte.any():
        raise InputError(
            f"{request.prompts[0]}: no object was found there. Try a --box round it; y counts up "
            "from the bottom."
        )
    for prompt in request.prompts_on(frame):
        if unmet_clicks(to_points([prompt], request.source.plate_header.size), matte - 0.5):
            reporter.notice(f"{prompt} was not followed. Add more clicks or a --box on that frame.")


def _write(request: MatteRequest, tracked: _Tracked, matte: Pixels) -> None:
    def save(path: Path, pixels: Pixels, space: str | None) -> None:
        spec = new_spec(request.source, tracked.source, space)
        write_image(path, Image(to_stored(pixels, depth), spec))

    frame = tracked.frame
    depth = np.dtype(np.float32 if request.source.plate_header.depth == "float" else np.float16)
    save(request.element.file(frame), cut_out(tracked.linear, matte), request.source.working_space)
    save(request.matte.file(frame), matte[..., None], None)
    review = review_picture(request, frame, tracked.shown, matte)
    write_image(request.review.file(frame), Image.plain(review))
