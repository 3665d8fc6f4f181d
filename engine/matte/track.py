"""Runs an order for a matte: tracks both ways, refines each frame, and writes it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.matte import MatteRequest, TrackMatte
from mvoc.engine.devices import choose_hardware
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.comp import tag_colour
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import Image, to_stored, write_image
from mvoc.engine.matte.edge import soft_matte
from mvoc.engine.matte.folder import replacing
from mvoc.engine.matte.fringe import cut_out
from mvoc.engine.matte.points import ignored, to_points
from mvoc.engine.matte.review import review_picture
from mvoc.engine.matte.sam import Sam, Track, TrackedMask, load_sam
from mvoc.engine.pixels.threads import disable_ipp


class _Tracked(NamedTuple):
    frame: int
    source: Image
    linear: Pixels
    shown: Pixels
    sighting: TrackedMask


def track_matte(work: TrackMatte, reporter: Reporter) -> Done:
    disable_ipp()
    request = work.request
    total, reused, empty = request.source.shot.frames.count, 0, []
    with replacing(request) as drafts, closing(Decoder(request.source, reporter.notice)) as decoder:
        with reporter.stage("loading model"):
            sam = load_sam(request.model, choose_hardware(request.source.settings.device).device)
        with reporter.stage("tracking") as on_progress:
            for count, tracked in enumerate(_both_ways(request, sam, decoder), 1):
                matte = soft_matte(tracked.linear, tracked.sighting.logits, request.edge)
                _check_prompts(request, tracked.frame, matte, reporter)
                _write(request.replace(out=drafts), tracked, matte)
                reused += tracked.sighting.was_cached
                empty += [] if matte.any() else [tracked.frame]
                on_progress(count / total)
    if empty:
        reporter.notice(
            f"the matte is empty on {describe_frames(empty)}. If the object shows, add a --box."
        )
    return Done(rendered=total - reused, reused=reused)


def _both_ways(request: MatteRequest, sam: Sam, decoder: Decoder) -> Iterator[_Tracked]:
    """Each way starts afresh on the first prompt, so a correction on one side spares the other."""
    first, last = request.source.shot.frames.first, request.source.shot.frames.last
    yield from _one_way(request, sam, decoder, range(request.start, last + 1))
    if request.start > first:
        backwards = _one_way(request, sam, decoder, range(request.start, first - 1, -1))
        next(backwards)
        yield from backwards


def _one_way(
    request: MatteRequest, sam: Sam, decoder: Decoder, frames: range
) -> Iterator[_Tracked]:
    track, clip = Track(sam, DiskCache()), request.source.shot.plate
    for frame in frames:
        linear = decoder.rgb(clip, frame)
        shown = request.source.display.encode(linear)
        points = to_points(request.prompts_on(frame), request.source.plate_header.size)
        yield _Tracked(frame, decoder.image(clip, frame), linear, shown, track.see(shown, points))


def _check_prompts(request: MatteRequest, frame: int, matte: Pixels, reporter: Reporter) -> None:
    if frame == request.start and not matte.any():
        raise InputError(
            f"{request.prompts[0]}: no object was found there. Try a --box round it; y counts up "
            "from the bottom."
        )
    for prompt in request.prompts_on(frame):
        if ignored(to_points([prompt], request.source.plate_header.size), matte - 0.5):
            reporter.notice(f"{prompt} was not followed. Add more clicks or a --box on that frame.")


def _write(request: MatteRequest, tracked: _Tracked, matte: Pixels) -> None:
    def save(path: Path, pixels: Pixels, space: str | None) -> None:
        spec = oiio.ImageSpec(tracked.source.spec.roi_full, "half")
        spec.attribute("PixelAspectRatio", request.source.plate_header.pixel_aspect)
        if space:
            tag_colour(spec, request.source.colours, space)
        write_image(path, Image(to_stored(pixels, depth), spec))

    frame = tracked.frame
    depth = np.dtype(np.float32 if request.source.plate_header.depth == "float" else np.float16)
    save(request.element.file(frame), cut_out(tracked.linear, matte), request.source.working_space)
    save(request.matte.file(frame), matte[..., None], None)
    review = review_picture(request, frame, tracked.shown, matte)
    write_image(request.review.file(frame), Image.plain(review))
