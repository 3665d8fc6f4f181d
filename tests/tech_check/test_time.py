"""Frame numbers, lengths, rates and timecode."""

from fractions import Fraction

import av
import numpy as np
import OpenImageIO as oiio
import opentimelineio as otio
import pytest
from support import WHITE, Stage, cli, exhaustive, read, read_pass, report, write, write_movie

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange


def numbers(folder):
    return sorted(int(path.name.split(".")[1]) for path in folder.iterdir())


def test_a_range_or_a_single_frame_equals_the_same_frames_of_a_full_render(
    tmp_path, render, method
):
    shot = Stage(tmp_path, frames=55, size=(48, 32)).shot()
    whole = render(shot, "whole", **method)
    for frames in (FrameRange(first=1011, last=1045), FrameRange.starting(1004, 1)):
        part = render(shot, str(frames), frames, **method)
        assert numbers(part / "comp") == list(frames.numbers)
        for path in part.rglob("*.exr"):
            assert read(path).tobytes() == read(whole / path.relative_to(part)).tobytes()


def counted(tmp_path, pattern, frames):
    """Write a plate whose pixel values encode each frame's index in the sequence."""
    for index, frame in enumerate(frames):
        write(tmp_path / "p" / pattern.format(frame), WHITE[:16, :16] * index / 128)
    element = np.zeros((16, 16, 4))
    element[6:10, 6:10] = 1
    return "--plate", tmp_path / "p", "--element", write(tmp_path / "e.exr", element)


def assert_in_order(out, frames):
    paths = sorted((out / "comp").iterdir(), key=lambda path: int(path.name.split(".")[1]))
    assert numbers(out / "comp") == list(frames)
    assert [read(path)[0, 0, 0] * 128 for path in paths] == list(range(len(frames)))


@pytest.mark.parametrize(
    ("pattern", "frames"),
    [("p.{}.EXR", range(9999, 10002)), ("p.{:04d}.exr", range(-1, 2)), ("p{}.exr", range(9, 12))],
)
def test_numbers_are_kept_and_strays_ignored(pattern, frames, tmp_path, compose):
    layers = counted(tmp_path, pattern, frames)
    for stray in ("Thumbs.db", ".DS_Store", f"._{pattern.format(frames[0])}"):
        (tmp_path / "p" / stray).write_text("x")
    out = compose(*layers)
    assert_in_order(out, frames)
    timeline = otio.adapters.read_from_file(str(out / "shot.otio"))
    urls = [timeline.tracks[-1][0].media_reference.target_url_for_image_number(i) for i in range(3)]
    assert set(urls) == {str(path) for path in (out / "comp").iterdir()}


@pytest.mark.parametrize("length", [1, 2, 16, 17, *exhaustive(81, 82)])
def test_count_and_order_are_kept_at_any_length(length, tmp_path, render, method):
    frames = range(1001, 1001 + length)
    layers = counted(tmp_path, "p.{}.exr", frames)
    cli(
        "new",
        tmp_path / "s.otio",
        *layers,
        "--key",
        write(tmp_path / "k.exr", read(layers[3])[..., :3]),
    )
    assert_in_order(render(tmp_path / "s.otio", **method, window=16), frames)


def test_all_that_headers_show_is_refused_at_once_before_rendering(tmp_path, render):
    stage = Stage(tmp_path, frames=6, elements=2)
    shot = stage.shot()
    (tmp_path / "plate/plate.1002.exr").unlink()
    (tmp_path / "plate/plate.1004.exr").write_bytes(b"")
    (tmp_path / "plate/plate.1005.exr").write_bytes(
        (tmp_path / "plate/plate.1001.exr").read_bytes()[:90]
    )
    write(tmp_path / "box1/box1.1003.exr", np.zeros((8, 8, 4)))
    write(tmp_path / "shot_key_1001.exr", WHITE[:, :8])
    with pytest.raises(InputError) as refusal:
        render(shot, model="sora")
    for fault in (
        "frame 1002 missing",
        "1004.exr: is damaged",
        "frame 1005 too",
        "of frame 1003",
        "shape",
        "sora",
    ):
        assert fault in str(refusal.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("rate", "start", "third"),
    [
        (Fraction(24000, 1001), "01:00:00:23", "01:00:01:01"),
        (Fraction(30000, 1001), "01:00:59;29", "01:01:00;03"),
    ],
)
def test_rates_and_timecode_reach_every_format(rate, start, third, tmp_path, compose):
    plate = write_movie(tmp_path / "p.mov", [WHITE * 0.5] * 4, rate=rate, timecode=start)
    layers = "--plate", plate, "--element", write(tmp_path / "e.exr", np.zeros((32, 48, 4)))
    out = compose(*layers, format="dpx")
    assert oiio.ImageBuf(str(out / "comp/comp.1003.dpx")).spec()["dpx:TimeCode"] == third
    timeline = otio.adapters.read_from_file(str(out / "shot.otio"))
    assert timeline.tracks[-1].duration().rate == float(rate)
    out = compose(*layers, "--frames", "1003-1004", format="prores")
    for name in ("review.mp4", "comp/comp.mov"):
        with av.open(str(out / name)) as movie:
            stream = movie.streams.video[0]
            assert (stream.guessed_rate, stream.metadata["timecode"], stream.frames) == (
                rate,
                third,
                2,
            )


def test_a_variable_rate_phone_movie_stays_paired_with_its_mattes(tmp_path, compose):
    levels = np.linspace(0.2, 0.9, 6)
    movie = write_movie(tmp_path / "p.mp4", [WHITE * x for x in levels], times=[0, 1, 4, 5, 6, 11])
    for index in range(6):
        write(tmp_path / f"m/{index}.png", WHITE * (np.arange(48) // 8 == index)[:, None])
    out = compose("--plate", movie, "--element", movie, "--matte", tmp_path / "m")
    assert report(out)["frames"] == [[1001, 1006]]
    for index, level in enumerate(levels):
        assert read_pass(out, "element/m", 1001 + index)[0, index * 8 + 4] == pytest.approx(
            [level**2.2] * 3 + [1], abs=0.015
        )
