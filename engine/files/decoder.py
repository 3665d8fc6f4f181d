"""Decodes a shot's clips: pictures to linear light, mattes to coverage, and depth as stored."""

import threading
from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from mvoc.bridge.base.errors import InputError, about_layer
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.movie_index import MovieIndex, read_movie_index
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.media.survey import FootageSurvey
from mvoc.bridge.protocol.progress import OnNotice
from mvoc.bridge.shot.footage import Movie, Still
from mvoc.bridge.shot.shot import Clip
from mvoc.engine.files.images import Image, read_image, to_float
from mvoc.engine.files.inputs import InputGuard
from mvoc.engine.files.movies import MovieReader
from mvoc.engine.files.spool import Spool
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.layers import rgb_of, three_channels, with_alpha


class Decoder:
    """Reads frames of clips. A `window` is a box to read, relative to the display window."""

    def __init__(self, job: ProbedShot, notice: OnNotice, guard: InputGuard | None = None) -> None:
        self._job, self._notice, self._guard = job, notice, guard
        self._movies: dict[Hashable, MovieReader] = {}
        self._indices: dict[Path, MovieIndex] = {}
        self._alpha_mattes: dict[Clip, bool] = {}
        self._still_depths: dict[Clip, Pixels] = {}
        self._reading_depth = threading.Lock()
        self._spool: Spool | None = None
        self._local, self._opening = threading.local(), threading.Lock()

    def close(self) -> None:
        self._local = threading.local()
        if self._spool:
            self._spool.close()
        for movie in self._movies.values():
            movie.close()

    def start_spool(self) -> None:
        """Keep the frames decoded from now on in a temporary file, as they will be read again."""
        self._spool = self._spool or Spool(recycles=True)

    def reading(self, path: Path) -> AbstractContextManager[Path]:
        """Yield the place of an input on this machine, for the block to read."""
        return self._guard.reading(path) if self._guard else nullcontext(self._job.at(path))

    def survey(self) -> FootageSurvey:
        """Find all that needs a pass over whole clips. Otherwise each is found when first used."""
        mattes, movies = {}, dict[Path, tuple[int, MovieIndex]]()
        for number, layer in enumerate(self._job.shot.layers()):
            with about_layer(layer.id):
                if isinstance(footage := layer.clip.footage, Movie):
                    movies.setdefault(footage.path, (number, self._index(footage)))
                if layer.is_coverage:
                    mattes[number] = self._matte_is_alpha(layer.clip)
        return FootageSurvey(alpha_mattes=mattes, movies=dict(movies.values()))

    def use_survey(self, survey: FootageSurvey) -> None:
        clips = [layer.clip for layer in self._job.shot.layers()]
        self._alpha_mattes |= {clips[n]: is_alpha for n, is_alpha in survey.alpha_mattes.items()}
        self._indices |= {clips[n].footage.path: index for n, index in survey.movies.items()}

    def image(self, clip: Clip, frame: int) -> Image:
        if not hasattr(self._local, "images"):
            # Each thread caches an image per clip, so that stills and shared clips decode once.
            clips = len({layer.clip for layer in self._job.shot.layers() if layer.role != "key"})
            self._local.images = lru_cache(clips)(self._load)
        image: Image = self._local.images(clip, clip.source_frame(frame))
        return image

    def window(self, clip: Clip, frame: int) -> Box:
        """Return the display window together with any overscan."""
        image = self.image(clip, frame)
        return image.whole_window.relative_to(image.display_window)

    def values(self, clip: Clip, frame: int, window: Box | None = None) -> Pixels:
        """Return the file's values as floats: RGB, then alpha unless it is absent or ignored."""
        image = self.image(clip, frame)
        values = _floats(image, 3 if self._job.header(clip).alpha == "none" else 4, window)
        # A sum is finite only if all of its values are, and is much quicker than testing each.
        is_suspect = image.pixels.dtype.kind == "f" and not np.isfinite(cv2.sumElems(values)).all()
        if is_suspect and (bad := values.size - np.count_nonzero(np.isfinite(values))):
            path = clip.footage.file(clip.source_frame(frame))
            text = f"{path}: {bad} values are NaN or infinite, and were read as 0."
            self._notice(text, self._job.shot.layer_of(clip))
            np.nan_to_num(values, copy=False, posinf=0, neginf=0)
        return values

    def rgb(self, clip: Clip, frame: int) -> Pixels:
        """Return linear RGB, ignoring any alpha."""
        values = self.values(clip, frame)
        return self._linear(clip, rgb_of(values) if values.shape[2] == 4 else values)

    def rgba(self, clip: Clip, frame: int, window: Box | None = None) -> Pixels:
        """Return linear, premultiplied RGBA."""
        header, values = self._job.header(clip), self.values(clip, frame, window)
        if header.alpha == "none":
            return with_alpha(self._linear(clip, values), np.ones_like(values[..., 0]))
        alpha = values[..., 3].clip(0, 1)
        if header.alpha == "straight":
            return with_alpha(self._linear(clip, rgb_of(values)) * three_channels(alpha), alpha)
        if header.space == self._job.working_space:
            values[..., 3] = alpha
            return values
        # Unpremultiply for the colour transform. Where alpha is 0, divide by 1 to keep glows.
        cover = three_channels(np.where(alpha > 0, alpha, np.float32(1)))
        return with_alpha(self._linear(clip, rgb_of(values) / cover) * cover, alpha)

    def matte(self, clip: Clip, frame: int, window: Box | None = None) -> Pixels:
        """Return one channel of coverage, taken from the code values with no colour transform."""
        values = self.values(clip, frame, window)
        if self._matte_is_alpha(clip):
            return values[..., 3:].clip(0, 1)
        brightest = np.maximum(np.maximum(values[..., :1], values[..., 1:2]), values[..., 2:3])
        return np.asarray(brightest.clip(0, 1))

    def depth(self, clip: Clip, frame: int) -> Pixels:
        """Return one channel of the file's values. All frames and threads share a still's."""
        if not isinstance(clip.footage, Still):
            return _depth_values(self.image(clip, frame))
        with self._reading_depth:
            if clip not in self._still_depths:
                self._still_depths[clip] = _depth_values(self._load(clip, 0))
            return self._still_depths[clip]

    def _linear(self, clip: Clip, rgb: Pixels) -> Pixels:
        return self._job.colours.convert(rgb, self._job.header(clip).space, self._job.working_space)

    def _matte_is_alpha(self, clip: Clip) -> bool:
        if clip not in self._alpha_mattes:
            self._alpha_mattes[clip] = self._is_alpha_matte(clip)
        return self._alpha_mattes[clip]

    def _is_alpha_matte(self, clip: Clip) -> bool:
        """Return whether a matte is in the alpha channel, and not in RGB as a grey picture."""
        if self._job.header(clip).alpha == "none":
            return False
        frames = {clip.source_frame(frame): frame for frame in clip.frames.numbers}.values()
        has_picture, is_solid = False, True
        # A uniform alpha proves nothing, so look for the first frame whose alpha varies.
        for frame in frames:
            rgba = _floats(self.image(clip, frame), 4, self.window(clip, frame))
            np.nan_to_num(rgba, copy=False, posinf=0, neginf=0)
            if rgba[..., 3].min() < rgba[..., 3].max():
                return not _is_baked_grey_matte(rgba)
            has_picture = has_picture or bool((rgba != rgba[0, 0]).any())
            is_solid = is_solid and rgba[0, 0, 3] == 1
        # One flat colour under a straight alpha is a fill, and the alpha says when it shows.
        return self._job.header(clip).alpha == "straight" and not has_picture and not is_solid

    def _load(self, clip: Clip, source_frame: int) -> Image:
        if image := self._spool and self._spool.get((clip, source_frame)):
            return image
        path = clip.footage.file(source_frame)
        with about_layer(self._job.shot.layer_of(clip)), self.reading(path):
            image = self._decode(clip, source_frame)
        if self._job.header(clip).alpha != "none":
            # Programs that optimise files leave the alpha out of the frames where it is solid.
            image = image.with_alpha()
            # Crop clips with alpha, which are mostly empty, but not the plate: the comp needs it.
            image = image if clip == self._job.shot.plate else image.tight()
        if self._spool:
            self._spool.put((clip, source_frame), image)
        return image

    def _decode(self, clip: Clip, source_frame: int) -> Image:
        footage, channel = clip.footage, clip.read_options.channel
        if not isinstance(footage, Movie):
            return read_image(self._job.at(footage.file(source_frame)), clip.channel)
        image = self._movie(footage, clip).read(source_frame)
        if image.display_window.size != self._job.header(clip).size:
            cause = f"{footage.path}: frame {source_frame} is not the size of its first frame."
            raise InputError(cause, "Export the movie again at one size.")
        if channel == "A":
            image = image.with_alpha()
        return image.with_channels(["RGBA".index(channel)] * 3) if channel else image

    def _movie(self, footage: Movie, clip: Clip) -> MovieReader:
        """Return a clip's reader. Clips share one only if they show the same frames together."""
        first = clip.frames.first
        timing = footage.path, clip.source_frame(first) - first, clip.retime
        with self._opening:
            if timing not in self._movies:
                self._movies[timing] = MovieReader(self._job.at(footage.path), self._index(footage))
            return self._movies[timing]

    def _index(self, footage: Movie) -> MovieIndex:
        if footage.path not in self._indices:
            with self.reading(footage.path) as file:
                index = read_movie_index(file)
            self._indices[footage.path] = index
        return self._indices[footage.path]


def _floats(image: Image, channels: int, window: Box | None) -> Pixels:
    stored = image.data_window.relative_to(image.display_window)
    window = window or Box(0, 0, *image.display_window.size)
    return to_float(reframed(image.pixels[..., :channels], stored, window))


def _depth_values(image: Image) -> Pixels:
    # Renderers give the sky an infinite or NaN depth, so such values need no notice.
    return np.nan_to_num(_floats(image, 1, None), copy=False, posinf=0, neginf=0)


def _is_baked_grey_matte(rgba: Pixels) -> bool:
    # If a host moves a grey matte and bakes it, the alpha varies but is not the matte. Detect this
    # from the opaque pixels: they are all grey, and include both black and white.
    solid = rgba[rgba[..., 3] == 1, :3]
    is_grey = len(solid) > 0 and np.ptp(solid, axis=1).max() < 0.01
    return bool(is_grey and solid.min() < 0.001 and solid.max() > 0.999)
