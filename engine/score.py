"""The paper's warping error: how far a frame is from a later one that is warped back onto it."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing
from statistics import fmean

import cv2
import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.score import WARPING_ERRORS, Score
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.pixels.threads import disable_ipp

# The usual test for occlusion: a pixel that the flow takes there and back must return to within
# this share of the squared motion, plus this many squared pixels.
_MOTION_SLACK = 0.01
_PIXEL_SLACK = 0.5
# The flow's pyramid needs pictures of this many pixels a side.
_SMALLEST_SIDE = 64


def score(work: Score, reporter: Reporter) -> Done:
    disable_ipp()
    clip = work.source.shot.plate
    earlier: deque[Pixels] = deque(maxlen=max(WARPING_ERRORS))
    errors: dict[int, list[float]] = {gap: [] for gap in WARPING_ERRORS}
    with reporter.stage("following motion") as on_progress:
        for count, shown in enumerate(_shown(work.source, reporter), 1):
            for gap in (gap for gap in errors if gap <= len(earlier)):
                if (error := warping_error(earlier[-gap], shown)) is not None:
                    errors[gap].append(error)
            earlier.append(shown)
            on_progress(count / clip.frames.count)
    if not all(errors.values()):
        raise InputError(
            f"{clip.footage.path}: nothing in it can be followed from frame to frame. "
            "Give --frames within one shot."
        )
    return Done(answer={name: fmean(errors[gap]) for gap, name in WARPING_ERRORS.items()})


def warping_error(frame: Pixels, later: Pixels) -> float | None:
    """The mean squared difference over the pixels that show in both. None if there are none."""
    height, width = frame.shape[:2]
    forward, backward = _flow(frame, later), _flow(later, frame)
    places = forward + np.indices((width, height), np.float32).T
    back = _sampled(backward, places)
    slack = _MOTION_SLACK * (_squared(forward) + _squared(back)) + _PIXEL_SLACK
    in_frame = ((places > -0.5) & (places < (width - 0.5, height - 0.5))).all(axis=2)
    shows = in_frame & (_squared(forward + back) <= slack)
    if not shows.any():
        return None
    # The channels add up, which is the scale of the paper's figures.
    squares = np.square(frame - _sampled(later, places))[shows]
    return float(squares.sum(dtype=np.float64) / len(squares))


def _flow(start: Pixels, end: Pixels) -> Pixels:
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(_grey(start), _grey(end), np.empty((0, 0), np.float32))
    return np.asarray(flow[: start.shape[0], : start.shape[1]], np.float32)


def _grey(shown: Pixels) -> np.ndarray:
    codes = np.rint(cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY) * 255).astype(np.uint8)
    return np.pad(codes, [(0, max(_SMALLEST_SIDE - side, 0)) for side in codes.shape], "edge")


def _sampled(pixels: Pixels, places: Pixels) -> Pixels:
    x, y = places[..., 0], places[..., 1]
    taken = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(taken, np.float32)


def _squared(vectors: Pixels) -> Pixels:
    return np.square(vectors[..., 0]) + np.square(vectors[..., 1])


def _shown(source: ProbedShot, reporter: Reporter) -> Iterator[Pixels]:
    """Yield each frame as a review movie shows it, with values from 0 to 1."""
    with closing(Decoder(source, reporter.notice)) as decoder:
        for frame in source.shot.frames.numbers:
            yield source.display.encode(decoder.rgb(source.shot.plate, frame))
