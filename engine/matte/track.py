"""Runs an order for a matte: tracks both ways, refines each frame, and writes it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.colour import Pixels
from mvoc.bridge.errors import InputError
from mvoc.bridge.frames import name_frames
from mvoc.bridge.matting import MatteOrder
from mvoc.bridge.progress import Reporter
from mvoc.bridge.protocol import Done
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.comp import tag_colour
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import Image, to_stored, write_image
from mvoc.engine.matte.edge import soft_matte
from mvoc.engine.matte.folder import replacing
from mvoc.engine.matte.fringe import cut_out
from mvoc.engine.matte.points import ignored, to_points
from mvoc.engine.matte.review import review_picture
from mvoc.engine.matte.sam import Sam, Sighting, Track, load_sam
from mvoc.engine.methods.diffusion.hardware import choose_hardware
from mvoc.engine.threads import keep_bits_steady


class _Tracked(NamedTuple):
    frame: int
    source: Image
    linear: Pixels
    shown: Pixels
    sighting: Sighting


def track_matte(order: MatteOrder, reporter: Reporter) -> Done:
    keep_bits_steady()
    total, reused, empty = order.shot.frames.count, 0, []
    with replacing(order) as drafts, closing(Decoder(order, reporter.notice)) as decoder:
        with reporter.stage("loading model"):
            sam = load_sam(order.model, choose_hardware(order.device).device)
        with reporter.stage("tracking") as reached:
            for count, tracked in enumerate(_both_ways(order, sam, decoder), 1):
                matte = soft_matte(tracked.linear, tracked.sighting.logits, order.edge)
                _check_prompts(order, tracked.frame, matte, reporter)
                _write(order.model_copy(update={"out": drafts}), tracked, matte)
                reused += tracked.sighting.was_cached
                empty += [] if matte.any() else [tracked.frame]
                reached(count / total)
    if empty:
        reporter.notice(
            f"the matte is empty on {name_frames(empty)}. If the object shows there, add a --box."
        )
    return Done(rendered=total - reused, reused=reused)


def _both_ways(order: MatteOrder, sam: Sam, decoder: Decoder) -> Iterator[_Tracked]:
    """Each way starts afresh on the first prompt, so a correction on one side spares the other."""
    first, last = order.shot.frames.first, order.shot.frames.last
    yield from _one_way(order, sam, decoder, range(order.start, last + 1))
    if order.start > first:
        backwards = _one_way(order, sam, decoder, range(order.start, first - 1, -1))
        next(backwards)
        yield from backwards


def _one_way(order: MatteOrder, sam: Sam, decoder: Decoder, frames: range) -> Iterator[_Tracked]:
    track, clip = Track(sam, DiskCache()), order.shot.plate
    for frame in frames:
        linear = decoder.rgb(clip, frame)
        shown = order.display.encode(linear)
        points = to_points(order.prompts_on(frame), order.footage_header.size)
        yield _Tracked(frame, decoder.image(clip, frame), linear, shown, track.see(shown, points))


def _check_prompts(order: MatteOrder, frame: int, matte: Pixels, reporter: Reporter) -> None:
    if frame == order.start and not matte.any():
        raise InputError(
            f"{order.prompts[0]}: no object was found there. Try a --box round it; y counts up "
            "from the bottom."
        )
    for prompt in order.prompts_on(frame):
        if ignored(to_points([prompt], order.footage_header.size), matte - 0.5):
            reporter.notice(f"{prompt} was not followed. Add more clicks or a --box on that frame.")


def _write(order: MatteOrder, tracked: _Tracked, matte: Pixels) -> None:
    def save(path: Path, pixels: Pixels, space: str | None) -> None:
        spec = oiio.ImageSpec(tracked.source.spec.roi_full, "half")
        spec.attribute("PixelAspectRatio", order.footage_header.pixel_aspect)
        if space:
            tag_colour(spec, order.colours, space)
        write_image(path, Image(to_stored(pixels, depth), spec))

    frame = tracked.frame
    depth = np.dtype(np.float32 if order.footage_header.depth == "float" else np.float16)
    save(order.element.file(frame), cut_out(tracked.linear, matte), order.working_space)
    save(order.matte.file(frame), matte[..., None], None)
    review = review_picture(order, frame, tracked.shown, matte)
    write_image(order.review.file(frame), Image.plain(review))
