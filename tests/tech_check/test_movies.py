"""Movies: codecs, tags and seeking."""

import av
import numpy as np
import OpenImageIO as oiio
import pytest
from support import (
    DISC,
    NOTHING,
    WHITE,
    encode,
    read_pass,
    write,
    write_movie,
)

from mvoc.bridge.base.errors import InputError
from mvoc.engine.files.movies import MovieReader


@pytest.mark.parametrize(
    ("name", "codec", "layout", "tags"),
    [
        ("p.mp4", "libx264", "yuv420p", ("ITU709", "MPEG")),
        ("p.mp4", "libx264", "yuv420p", ("ITU601", "JPEG")),
        ("p.mp4", "libx265", "yuv420p10le", ("ITU709", "MPEG")),
        ("p.mov", "dnxhd", "yuv422p", ("ITU709", "MPEG")),
        ("p.mkv", "libx264", "yuv420p", None),
        ("p.mov", "prores_ks", "yuv422p10le", ("ITU709", "MPEG")),
    ],
)
def test_movies_decode_by_their_tags(name, codec, layout, tags, tmp_path, paste, capsys):
    colours = [np.full((128, 256, 3), each) for each in ([0.8, 0.3, 0.1], [0.1, 0.7, 0.4], 1.0)]
    out = paste(
        write_movie(tmp_path / name, colours, codec, layout, tags=tags),
        write(tmp_path / "e.exr", NOTHING),
    )
    assert str(oiio.ImageBuf(str(out / "comp/comp.1001.png")).spec().format) == "uint16"
    assert ("Rec.601 matrix (assumed)" in capsys.readouterr().out) == (tags is None)
    for frame, colour in enumerate(colours, 1001):
        np.testing.assert_allclose(encode(read_pass(out, "comp", frame)), colour, atol=2.5 / 255)


@pytest.mark.parametrize(("levels", "codes"), [(1, (64, 502, 940)), (2, (0, 512, 1023))])
def test_ten_bit_black_grey_and_white_are_exact(levels, codes, tmp_path):
    with av.open(str(tmp_path / "m.mkv"), "w") as movie:
        stream = movie.add_stream("ffv1", 24, width=32, height=16, pix_fmt="yuv444p10le")
        stream.codec_context.color_range = levels
        for code in codes:
            frame = av.VideoFrame(32, 16, "yuv444p10le")
            frame.color_range = levels
            for plane, value in zip(frame.planes, (code, 512, 512), strict=True):
                plane.update(np.full(plane.buffer_size // 2, value, np.uint16))
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())
    reader = MovieReader(tmp_path / "m.mkv")
    black, grey, white = (reader.read(index).displayed().mean() for index in range(3))
    assert (black, grey, white) == (0, pytest.approx(0.5, abs=1e-3), 1)
    reader.close()


def test_movies_that_would_be_misread_are_refused(tmp_path, paste):
    element = write(tmp_path / "e.exr", NOTHING)
    frames = [np.roll(WHITE * DISC, shift, axis=1) for shift in range(12)]
    with pytest.raises(InputError, match="B-frames"):
        paste(write_movie(tmp_path / "m.avi", frames), element)
    with pytest.raises(InputError, match="mirrored"):
        paste(write_movie(tmp_path / "m.mov", frames, turn=(0, True)), element)


def test_a_movie_with_a_rotation_tag_is_upright_and_lines_up_with_its_matte(tmp_path, compose):
    picture = WHITE.copy()
    picture[:16, :24] = 0
    movie = write_movie(tmp_path / "m.mov", [picture], turn=(90, False))
    matte = write(tmp_path / "m.png", np.rot90(picture))
    out = compose("--plate", movie, "--element", movie, "--matte", matte)
    np.testing.assert_allclose(
        read_pass(out, "element/m", 1001)[..., :3], np.rot90(picture), atol=0.03
    )


def test_prores_alpha_is_the_elements_matte(tmp_path, paste):
    movie = write_movie(tmp_path / "e.mov", [np.dstack([WHITE, DISC])], "prores_ks", "yuva444p10le")
    out = paste(write(tmp_path / "p.exr", WHITE * 0), movie)
    np.testing.assert_allclose(read_pass(out, "comp", 1001), WHITE * DISC, atol=0.015)


@pytest.mark.parametrize("name", ["m.mp4", "m.mkv"])
def test_a_variable_rate_movie_is_read_exactly_in_any_order(name, tmp_path):
    rng = np.random.default_rng(1)
    times = np.cumsum(rng.integers(1, 4, 60)).tolist()
    reader = MovieReader(
        write_movie(tmp_path / name, [WHITE * i / 60 for i in range(60)], times=times)
    )
    for index in rng.permutation(60):
        assert round(reader.read(index).displayed().mean() * 60) == index
    reader.close()
