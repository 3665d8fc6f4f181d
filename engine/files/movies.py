"""Decodes a movie's frames by number."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from mvoc.bridge.base.cores import usable_cores
from mvoc.bridge.media import movie_header
from mvoc.bridge.media.image_header import damaged_file
from mvoc.engine.files.images import Image, to_stored

# Decoding this many frames in passing is cheaper than a seek, which restarts from a keyframe.
_NEAR_FRAMES = 24
LIMITED_WHITE = 255 << 8
_EXACTLY = (
    Interpolation.BICUBIC
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.ACCURATE_RND
    | Interpolation.BITEXACT
)


class MovieReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._times = movie_header.frame_times(path)
        self._open = ExitStack()
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._next: int | None = None
        # Threads ask a little out of order, and to go back would start again from a keyframe.
        self._passed: deque[av.VideoFrame] = deque(maxlen=usable_cores())
        self._turn = threading.Lock()

    def close(self) -> None:
        """After a cancel, a thread that reads ahead may still be here."""
        with self._turn:
            self._open.close()
            self._frames, self._next = iter(()), None

    def read(self, index: int) -> Image:
        try:
            with self._turn:
                passed = (each for each in self._passed if _time(each) == self._times[index])
                frame = next(passed, None) or self._find(index)
        except av.FFmpegError:
            frame = None
        if frame is None or frame.is_corrupt:
            raise damaged_file(self._path, f"frame {index} cannot be decoded")
        return Image.plain(_rgb(frame))

    def _find(self, index: int) -> av.VideoFrame | None:
        if self._next is not None and 0 <= index - self._next <= _NEAR_FRAMES:
            return self._decode_to(index)
        self._restart(index)
        if frame := self._decode_to(index):
            return frame
        # Some containers seek by decoding time, and land after the frame.
        self._restart(0)
        return self._decode_to(index)

    def _restart(self, index: int) -> None:
        self._open.close()
        self._next = None
        movie = self._open.enter_context(movie_header.open_movie(self._path))
        stream = movie.streams.video[0]
        if index:
            movie.seek(self._times[index], stream=stream)
        self._frames = movie.decode(stream)

    def _decode_to(self, index: int) -> av.VideoFrame | None:
        for frame in self._frames:
            if (time := _time(frame)) == self._times[index]:
                self._next = index + 1
                return frame
            if time is not None and time > self._times[index]:
                break
            # Those before a keyframe that was sought may rest on others that were never decoded.
            if self._next is not None:
                self._passed.append(frame)
        self._next = None
        return None


def _time(frame: av.VideoFrame) -> int | None:
    return frame.dts if frame.pts is None else frame.pts


def _rgb(frame: av.VideoFrame) -> np.ndarray:
    deep, alpha = movie_header.is_deep(frame), movie_header.has_alpha(frame)
    layout = ("rgba64le" if alpha else "rgb48le") if deep else ("rgba" if alpha else "rgb24")
    converted = VideoReformatter().reformat(
        frame,
        format=layout,
        src_colorspace=movie_header.assumed_matrix(frame),
        src_color_range=frame.color_range,
        interpolation=_EXACTLY,
    )
    pixels = converted.to_ndarray()
    if deep and not frame.format.is_rgb:
        pixels = _to_full_scale(pixels, frame)
    return np.ascontiguousarray(np.rot90(pixels, movie_header.quarter_turns(frame)))


def _to_full_scale(pixels: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    """FFmpeg widens deep YUV by shifting bits, which leaves white short and a solid matte leaky."""
    top_code = 2**16 - 2 ** (16 - frame.format.components[0].bits)
    white = top_code if frame.color_range == ColorRange.JPEG else LIMITED_WHITE
    tops = np.array([white, white, white, top_code], np.float32)[: pixels.shape[2]]
    return to_stored(pixels / tops, pixels.dtype)
