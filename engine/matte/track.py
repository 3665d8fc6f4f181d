"""Tracks an object from the artist's clicks and boxes, forwards and backwards."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.matte import MatteRequest
from mvoc.engine.devices import choose_hardware
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.matte.mask_tracker import MaskTracker, TrackedMask
from mvoc.engine.matte.points import to_points, unmet_clicks
from mvoc.engine.matte.sam import load_sam


class TrackedFrame(NamedTuple):
    frame: int
    linear: Pixels
    mask: TrackedMask


def track_object(
    request: MatteRequest, decoder: Decoder, reporter: Reporter
) -> Iterator[TrackedFrame]:
    """Track forwards, then backwards, from the first frame that has a click or a box."""
    source, start = request.source, request.start
    clip, frames = source.shot.plate, source.shot.frames
    assert request.model
    with reporter.stage("loading model"):
        sam = load_sam(request.model, choose_hardware(source.settings.device).device)

    def one_way(numbers: range) -> Iterator[TrackedFrame]:
        tracker = MaskTracker(sam, DiskCache())
        for frame in numbers:
            linear = decoder.rgb(clip, frame)
            points = to_points(request.prompts_on(frame), source.plate_header.size)
            yield TrackedFrame(
                frame, linear, tracker.advance(source.display.encode(linear), points)
            )

    # The backward run must also begin on `start`, but that frame comes from the forward one.
    backwards = range(start, frames.first - 1, -1) if start > frames.first else range(0)
    return chain(one_way(range(start, frames.last + 1)), islice(one_way(backwards), 1, None))


def check_prompts(request: MatteRequest, frame: int, matte: Pixels, reporter: Reporter) -> None:
    if frame == request.start and not matte.any():
        raise InputError(
            f"{request.prompts[0]}: no object was found there. Try a --box round it; y counts up "
            "from the bottom."
        )
    for prompt in request.prompts_on(frame):
        if unmet_clicks(to_points([prompt], request.source.plate_header.size), matte - 0.5):
            reporter.notice(f"{prompt} was not followed. Add more clicks or a --box on that frame.")
