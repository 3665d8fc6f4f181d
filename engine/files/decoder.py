"""Decodes a shot's clips: pictures to linear light in the working space, and mattes to coverage."""

import threading
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from mvoc.bridge.base.errors import about_layer
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.protocol.progress import OnNotice
from mvoc.bridge.shot.footage import Movie
from mvoc.bridge.shot.shot import Clip
from mvoc.engine.files.images import Image, read_image, to_float
from mvoc.engine.files.movies import MovieReader
from mvoc.engine.files.spool import Spool
from mvoc.engine.pixels.boxes import Box, reframed


class Decoder:
    """Windows are counted from the corner of the display window, which is the default one."""

    def __init__(self, job: ProbedShot, notice: OnNotice) -> None:
        self._job, self._notice = job, notice
        self._movies: dict[Path, MovieReader] = {}
        self._spool: Spool | None = None
        self._own, self._opening = threading.local(), threading.Lock()
        self._matte_is_alpha = cache(self._alpha_varies)

    def close(self) -> None:
        self._own = threading.local()
        if self._spool:
            self._spool.close()
        for movie in self._movies.values():
            movie.close()

    def start_spool(self) -> None:
        """For when the frames that are read from now on will be read again."""
        self._spool = self._spool or Spool()

    def image(self, clip: Clip, frame: int) -> Image:
        """A thread keeps one frame's worth, for stills and for elements cut from the plate."""
        if not hasattr(self._own, "images"):
            clips = len({layer.clip for layer in self._job.shot.layers() if layer.role != "key"})
            self._own.images = lru_cache(clips)(self._spooled)
        image: Image = self._own.images(clip, clip.source_frame(frame))
        return image

    def window(self, clip: Clip, frame: int) -> Box:
        """The display window and any overscan."""
        image = self.image(clip, frame)
        return image.whole_window.relative_to(image.display_window)

    def values(self, clip: Clip, frame: int, window: Box | None = None) -> Pixels:
        """Code values as floats: RGB, then alpha unless there is none or it is to be ignored."""
        image = self.image(clip, frame)
        own, shown = (
            box.relative_to(image.display_window)
            for box in (image.data_window, image.display_window)
        )
        channels = 3 if self._job.header(clip).alpha == "none" else 4
        values = to_float(reframed(image.pixels[..., :channels], own, window or shown))
        if image.pixels.dtype.kind == "f" and (
            bad := values.size - np.count_nonzero(np.isfinite(values))
        ):
            path = clip.footage.file(clip.source_frame(frame))
            self._notice(
                f"{path}: {bad} values are NaN or infinite, and were read as 0.",
                self._job.shot.layer_of(clip),
            )
            np.nan_to_num(values, copy=False, posinf=0, neginf=0)
        return values

    def rgb(self, clip: Clip, frame: int) -> Pixels:
        """The picture as it is stored, whatever its alpha."""
        return self._linear(clip, np.ascontiguousarray(self.values(clip, frame)[..., :3]))

    def rgba(self, clip: Clip, frame: int, window: Box | None = None) -> Pixels:
        """Premultiplied."""
        header, values = self._job.header(clip), self.values(clip, frame, window)
        rgb = values[..., :3]
        alpha = (
            np.ones_like(values[..., :1]) if header.alpha == "none" else values[..., 3:].clip(0, 1)
        )
        if header.alpha == "premultiplied":
            # A curve acts on the colour itself. Where there is no alpha, it is a glow and is kept.
            cover: Pixels = np.where(alpha > 0, alpha, np.float32(1))
            converts = header.space != self._job.working_space
            return np.dstack([self._linear(clip, rgb / cover) * cover if converts else rgb, alpha])
        return np.dstack([self._linear(clip, rgb) * alpha, alpha])

    def matte(self, clip: Clip, frame: int, window: Box | None = None) -> Pixels:
        """Its code values are coverage, so they go through no colour transform."""
        values = self.values(clip, frame, window)
        if self._matte_is_alpha(clip):
            return values[..., 3:].clip(0, 1)
        return np.asarray(
            np.maximum(np.maximum(values[..., :1], values[..., 1:2]), values[..., 2:3]).clip(0, 1)
        )

    def _linear(self, clip: Clip, rgb: Pixels) -> Pixels:
        return self._job.colours.convert(rgb, self._job.header(clip).space, self._job.working_space)

    def _alpha_varies(self, clip: Clip) -> bool:
        """A grey matte may have a solid or an empty alpha, or that of the card that it is on."""
        if self._job.header(clip).alpha == "none":
            return False
        frames = {clip.source_frame(frame): frame for frame in clip.frames.numbers}.values()
        # One frame alone cannot tell.
        for rgba in (self.values(clip, frame, self.window(clip, frame)) for frame in frames):
            if rgba[..., 3].min() < rgba[..., 3].max():
                return not _is_grey_card(rgba)
        return False

    def _spooled(self, clip: Clip, source_frame: int) -> Image:
        if image := self._spool and self._spool.get((clip, source_frame)):
            return image
        with about_layer(self._job.shot.layer_of(clip)):
            image = self._decode(clip, source_frame)
        # An element is mostly empty. The plate's window is the comp's too.
        if clip != self._job.shot.plate and self._job.header(clip).alpha != "none":
            image = image.tight()
        if self._spool:
            self._spool.put((clip, source_frame), image)
        return image

    def _decode(self, clip: Clip, source_frame: int) -> Image:
        path, channel = self._job.at(clip.footage.file(source_frame)), clip.read_options.channel
        if not isinstance(clip.footage, Movie):
            return read_image(path, channel)
        with self._opening:
            if path not in self._movies:
                self._movies[path] = MovieReader(path)
        image = self._movies[path].read(source_frame)
        return Image.plain(image.pixels[..., ["RGBA".index(channel)] * 3]) if channel else image


def _is_grey_card(rgba: Pixels) -> bool:
    """Solid black and solid white, and no colour: a host's bake of a grey matte that was moved."""
    solid = rgba[rgba[..., 3] == 1, :3]
    is_grey = len(solid) > 0 and np.ptp(solid, axis=1).max() < 0.01
    return bool(is_grey and solid.min() < 0.001 and solid.max() > 0.999)
