"""Measures flicker as the MVOC paper does: warps a later frame onto each frame, and compares."""

from collections import deque
from contextlib import closing
from statistics import fmean

import cv2
import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.score import SCORE_NAMES_BY_GAP, Score
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.pixels.parallel.threads import disable_ipp

# Following the optical flow to the later frame and back should return a pixel to its start. If the
# squared miss exceeds _MOTION_SLACK × squared motion + _PIXEL_SLACK, the pixel counts as occluded.
_MOTION_SLACK = 0.01
_PIXEL_SLACK = 0.5
# The optical flow's pyramid needs pictures of at least this many pixels a side.
_SMALLEST_SIDE = 64


def score(work: Score, reporter: Reporter) -> Done:
    """Return a clip's mean warping errors. The clip arrives as the plate of a one-layer shot."""
    disable_ipp()
    source, clip = work.source, work.source.shot.plate
    earlier: deque[Pixels] = deque(maxlen=max(SCORE_NAMES_BY_GAP))
    errors: dict[int, list[float]] = {gap: [] for gap in SCORE_NAMES_BY_GAP}
    decoder = Decoder(source, reporter.notice)
    with reporter.stage("following motion") as on_progress, closing(decoder):
        for count, frame in enumerate(source.shot.frames.numbers, 1):
            shown = source.display.encode(decoder.rgb(clip, frame))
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
    return Done(answer={name: fmean(errors[gap]) for gap, name in SCORE_NAMES_BY_GAP.items()})


def warping_error(frame: Pixels, later: Pixels) -> float | None:
    """Return the mean squared difference over pixels visible in both frames, or None if none is."""
    height, width = frame.shape[:2]
    forward = _flow(frame, later)
    positions = forward + np.indices((width, height), np.float32).T
    backward = _sampled(_flow(later, frame), positions)
    slack = _MOTION_SLACK * (_squared(forward) + _squared(backward)) + _PIXEL_SLACK
    in_frame = ((positions > -0.5) & (positions < (width - 0.5, height - 0.5))).all(axis=2)
    visible = in_frame & (_squared(forward + backward) <= slack)
    if not visible.any():
        return None
    # Sum the channels instead of averaging them, to match the scale of the paper's figures.
    squares = np.square(frame - _sampled(later, positions))[visible]
    return float(squares.sum(dtype=np.float64) / len(squares))


def _flow(start: Pixels, end: Pixels) -> Pixels:
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(_grey(start), _grey(end), np.empty((0, 0), np.float32))
    return np.asarray(flow[: start.shape[0], : start.shape[1]], np.float32)


def _grey(shown: Pixels) -> np.ndarray:
    codes = np.rint(cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY) * 255).astype(np.uint8)
    return np.pad(codes, [(0, max(_SMALLEST_SIDE - side, 0)) for side in codes.shape], "edge")


def _sampled(pixels: Pixels, positions: Pixels) -> Pixels:
    x, y = positions[..., 0], positions[..., 1]
    taken = cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(taken, np.float32)


def _squared(vectors: Pixels) -> Pixels:
    return np.square(vectors[..., 0]) + np.square(vectors[..., 1])
