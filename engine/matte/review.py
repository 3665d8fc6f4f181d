"""Draws the picture that the artist uses to judge a matte and to see where to correct it."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.work.matte import MatteRequest, Prompt
from mvoc.engine.files.images import to_stored
from mvoc.engine.files.thumbnails import labelled
from mvoc.engine.pixels.boxes import PixelPatch, reframed
from mvoc.engine.pixels.layers import frame_of, over, three_channels

_TINT = np.array([0.1, 0.25, 0.7], np.float32)
_GREY = np.full((1, 1, 3), 0.18, np.float32)
_MARKS = {"click": (60, 255, 60), "exclude": (255, 50, 50), "box": (255, 220, 0)}


def review_picture(
    request: MatteRequest, frame: int, linear: Pixels, cut: PixelPatch
) -> np.ndarray:
    """Return the frame at full size, tinted outside the matte, with the artist's clicks drawn.

    A keyed subject is shown over grey instead, so that any spill or dirt can be seen.
    """
    display, (box, rgba), codes = request.source.quick_display(), cut, np.dtype(np.uint8)
    if request.screen:
        picture = np.full(linear.shape, to_stored(display(_GREY), codes)[0, 0, 0])
        picture[box.slices] = to_stored(display(over({"": rgba}, _GREY)), codes)
    else:
        matte = reframed(rgba[..., 3], box, frame_of(linear))
        shown, veil = display(linear), three_channels(0.6 * (1 - matte))
        picture = to_stored(shown + veil * (_TINT - shown), codes)
    for prompt in request.prompts_on(frame):
        _draw_prompt(picture, prompt)
    return labelled(picture, f"{frame} | {request.source.shot.name}")


def _draw_prompt(picture: np.ndarray, prompt: Prompt) -> None:
    height, width = picture.shape[:2]
    pen, colour = max(width // 640, 1), _MARKS[prompt.kind]
    flipped = ((np.clip(x, 0, width), np.clip(height - y, 0, height)) for x, y in prompt.points)
    points = [(round(x), round(y)) for x, y in flipped]
    if prompt.kind == "box":
        cv2.rectangle(picture, points[0], points[1], colour, pen)
    else:
        cv2.circle(picture, points[0], 3 * pen, colour, cv2.FILLED, cv2.LINE_AA)
