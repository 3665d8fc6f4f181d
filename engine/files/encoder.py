"""Encodes a render's finished frames as movies: the review, and a ProRes comp."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.colour.code_points import (
    MATRIX_601,
    MATRIX_709,
    MATRIX_2020,
    CodePoints,
    code_points_of,
)
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import result_clips
from mvoc.bridge.media.movie_tags import MATRICES, OWN_ENCODER
from mvoc.bridge.media.signature import signature
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.files.images import Image, read_image, to_stored
from mvoc.engine.files.movies import LIMITED_WHITE
from mvoc.engine.files.thumbnails import labelled
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.pixels.parallel.threads import map_ahead

_RANGE = ColorRange.MPEG
# ProRes defines only these matrices.
_PRORES_MATRICES = (MATRIX_709, MATRIX_601, MATRIX_2020)
_Read = Callable[[int], av.VideoFrame]


class _Codec(NamedTuple):
    name: str
    layout: str
    options: dict[str, str]
    tags: CodePoints
    pixel_aspect: float = 1
    # This names the colour space if the tags cannot.
    signed_space: str | None = None


def write_review(job: Job, writer: PassWriter, on_progress: OnProgress) -> None:
    """Encode `review.mp4`, with the paste on the left and the comp on the right."""
    frames = [frame for run in writer.finished for frame in run.numbers]
    method = job.settings.method + (f" {Path(job.model.name).name}" if job.model else "")

    def picture(frame: int) -> av.VideoFrame:
        paste, comp = np.split(read_image(job.at(writer.review.file(frame))).pixels, 2, axis=1)
        left = labelled(paste, f"{job.shot.name} | pasted")
        right = labelled(comp, f"{frame} | {method} | {job.out.name}")
        return av.VideoFrame.from_ndarray(np.hstack([left, right]), "rgb24")

    # Always use four threads, because x264's output depends on it.
    options = {"crf": "17", "preset": "veryfast", "threads": "4"}
    shown = job.colours.display_space(job.plate_header.space, job.settings.view)
    codec = _Codec("libx264", "yuv420p", options, code_points_of(shown))
    with writer.folder.atomic_path(job.out / "review.mp4") as draft:
        _encode(draft, job, codec, frames, picture, on_progress)


def write_prores(job: Job, writer: PassWriter, on_progress: OnProgress) -> None:
    def comp(frame: int) -> Image:
        return read_image(job.at(writer.comp.file(frame)))

    (clip,) = result_clips(job, writer.finished)["comp"]
    with writer.folder.atomic_path(clip.footage.path) as draft:
        encode_prores(draft, job, clip.frames, comp, on_progress)


def encode_prores(
    path: Path, job: Job, frames: FrameRange, comp: Callable[[int], Image], on_progress: OnProgress
) -> None:
    def picture(frame: int) -> av.VideoFrame:
        values = comp(frame).displayed()[..., :3]
        # FFmpeg treats LIMITED_WHITE as white when it converts 16-bit RGB to YUV.
        codes = to_stored(values * np.float32(LIMITED_WHITE / 65535), np.dtype(np.uint16))
        return av.VideoFrame.from_ndarray(codes, "rgb48le")

    space, tags = job.output_format.colour_space, _comp_tags(job)
    signed = None if tags.space == job.colours.describe(space) else space
    aspect = job.plate_header.pixel_aspect
    codec = _Codec("prores_ks", "yuv444p10le", {"profile": "4444"}, tags, aspect, signed)
    _encode(path, job, codec, [*frames.numbers], picture, on_progress)


def _comp_tags(job: Job) -> CodePoints:
    """Return the plate's tags if they suit the comp, so that editors show the two alike."""
    colours, space, plate = job.colours, job.output_format.colour_space, job.plate_header
    known, kept = colours.describe(space), plate.code_points
    new = code_points_of(known)
    if not kept or not kept.space or space != plate.space:
        return new
    # A studio's own video space has no description, but it is what the plate's tags stand for.
    if kept.space != known and (known or not colours.is_video(space)):
        return new
    return kept if kept.matrix in _PRORES_MATRICES else kept._replace(matrix=new.matrix)


def _encode(
    path: Path, job: Job, codec: _Codec, frames: list[int], read: _Read, on_progress: OnProgress
) -> None:
    with av.open(str(path), "w") as movie:
        stream = movie.add_stream(codec.name, job.shot.rate, codec.options)
        assert isinstance(stream, av.VideoStream)
        if timecode := job.timecode(frames[0]):
            stream.metadata["timecode"] = timecode
        if codec.signed_space:
            stream.metadata["encoder"] = OWN_ENCODER
            movie.metadata["comment"] = signature(codec.signed_space)
        matrix = MATRICES[codec.tags.matrix]
        for count, rgb in enumerate(map_ahead(read, frames, job.plate_header.size), 1):
            if count == 1:
                _configure(stream, codec, rgb)
            yuv = rgb.reformat(format=codec.layout, dst_colorspace=matrix, dst_color_range=_RANGE)
            yuv.color_primaries, yuv.color_trc, yuv.colorspace = codec.tags
            movie.mux(stream.encode(yuv))
            on_progress(count / len(frames))
        movie.mux(stream.encode())


def _configure(stream: av.VideoStream, codec: _Codec, first: av.VideoFrame) -> None:
    stream.width, stream.height, stream.pix_fmt = first.width, first.height, codec.layout
    context = stream.codec_context
    context.sample_aspect_ratio = Fraction(codec.pixel_aspect).limit_denominator(1000)
    context.color_primaries, context.color_trc, context.colorspace = codec.tags
    context.color_range = _RANGE
