"""The movies that a render makes from its finished frames: the review, and a ProRes comp."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.files.images import read_image, to_stored
from mvoc.engine.files.movies import LIMITED_WHITE
from mvoc.engine.files.thumbnails import labelled
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.pixels.threads import map_ahead

# Code points of ITU-T H.273.
_REC709, _UNSPECIFIED, _SRGB_CURVE = 1, 2, 13


class _Codec(NamedTuple):
    name: str
    layout: str
    options: dict[str, str]
    is_srgb: bool = True
    pixel_aspect: float = 1


def write_review(job: Job, writer: PassWriter, on_progress: OnProgress) -> None:
    """The paste on the left and the comp on the right. The version is the folder's name."""
    frames = [frame for run in writer.folder.finished() for frame in run.numbers]
    method = (
        f"{job.settings.method} {Path(job.model.name).name}" if job.model else job.settings.method
    )

    def picture(frame: int) -> av.VideoFrame:
        both = read_image(job.at(writer.review.file(frame))).pixels
        before, after = np.split(both, 2, axis=1)
        halves = (
            labelled(before, f"{job.shot.name} | pasted"),
            labelled(after, f"{frame} | {method} | {job.out.name}"),
        )
        return av.VideoFrame.from_ndarray(np.hstack(halves), "rgb24")

    # Its bits depend on the number of threads, which would otherwise follow the machine.
    codec = _Codec("libx264", "yuv420p", {"crf": "17", "preset": "veryfast", "threads": "4"})
    with writer.folder.atomic_path(job.out / "review.mp4") as draft:
        _encode(draft, job, codec, frames[0], _counted(job, frames, picture, on_progress))


def write_prores(job: Job, writer: PassWriter, on_progress: OnProgress) -> None:
    def picture(frame: int) -> av.VideoFrame:
        values = read_image(job.at(writer.comp.file(frame))).displayed()[..., :3]
        # FFmpeg takes this for white when it narrows 16 bits to YUV.
        codes = to_stored(values * np.float32(LIMITED_WHITE / 65535), np.dtype(np.uint16))
        return av.VideoFrame.from_ndarray(codes, "rgb48le")

    clip = writer.comp_movie()
    is_srgb = job.colours.interop_id(job.output_format.colour_space).startswith("srgb_rec709")
    aspect = job.plate_header.pixel_aspect
    codec = _Codec("prores_ks", "yuv444p10le", {"profile": "4444"}, is_srgb, aspect)
    with writer.folder.atomic_path(clip.footage.path) as draft:
        _encode(
            draft,
            job,
            codec,
            clip.frames.first,
            _counted(job, [*clip.frames.numbers], picture, on_progress),
        )


def _counted(
    job: Job,
    frames: list[int],
    picture: Callable[[int], av.VideoFrame],
    on_progress: OnProgress,
) -> Iterator[av.VideoFrame]:
    size = job.plate_header.size
    for count, each in enumerate(map_ahead(picture, frames, size), 1):
        yield each
        on_progress(count / len(frames))


def _encode(
    path: Path, job: Job, codec: _Codec, first: int, pictures: Iterable[av.VideoFrame]
) -> None:
    with av.open(str(path), "w") as movie:
        stream = movie.add_stream(codec.name, job.shot.rate, codec.options)
        assert isinstance(stream, av.VideoStream)
        if stamp := job.timecode(first):
            stream.metadata["timecode"] = stamp
        for count, rgb in enumerate(pictures):
            if count == 0:
                _describe(stream, codec, rgb)
            yuv = rgb.reformat(
                format=codec.layout,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            yuv.color_primaries, yuv.color_trc = (
                stream.codec_context.color_primaries,
                stream.codec_context.color_trc,
            )
            movie.mux(stream.encode(yuv))
        movie.mux(stream.encode())


def _describe(stream: av.VideoStream, codec: _Codec, first: av.VideoFrame) -> None:
    stream.width, stream.height, stream.pix_fmt = first.width, first.height, codec.layout
    context = stream.codec_context
    context.sample_aspect_ratio = Fraction(codec.pixel_aspect).limit_denominator(1000)
    context.colorspace, context.color_range = _REC709, ColorRange.MPEG
    context.color_primaries = _REC709 if codec.is_srgb else _UNSPECIFIED
    context.color_trc = _SRGB_CURVE if codec.is_srgb else _UNSPECIFIED
