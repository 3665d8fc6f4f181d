"""The two libraries that read and write EXR agree on every pixel and window."""

import numpy as np
import OpenImageIO as oiio
import pytest

from mvoc.bridge.base.errors import InputError
from mvoc.engine.files import exr
from mvoc.engine.files.images import Image, read_image, write_image


def picture(channels, dtype, size=(37, 41)):
    pixels = np.random.default_rng(1).normal(0, 9, (*size, channels)).astype(dtype)
    spec = oiio.ImageSpec(oiio.ROI(-3, 50, 2, 30), "half")
    spec.x, spec.y = -7, 5
    spec.attribute("PixelAspectRatio", 2.0)
    spec.attribute("colorInteropID", "lin_ap1_scene")
    spec.attribute("chromaticities", "float[8]", (0.7, 0.3, 0.2, 0.8, 0.1, 0.0, 0.3, 0.3))
    return Image(pixels, spec)


def described(path):
    image = read_image(path)
    tags = {each.name: (each.type, each.value) for each in image.spec.extra_attribs}
    return image.pixels.tobytes(), image.data_window, image.display_window, tags


@pytest.mark.parametrize("size", [(37, 41), (1, 1)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_both_libraries_write_and_read_the_same(channels, dtype, size, tmp_path, monkeypatch):
    image, one, other = picture(channels, dtype, size), tmp_path / "é.exr", tmp_path / "b.exr"
    with monkeypatch.context() as patch:
        patch.delattr(oiio, "ImageOutput")
        write_image(one, image)
    wanted = described(one)
    monkeypatch.setattr(exr, "encode_plain", lambda *_: None)
    monkeypatch.setattr(exr, "read_plain", lambda *_: None)
    write_image(other, image)
    assert described(one) == described(other) == wanted


@pytest.mark.parametrize("compression", ["zip", "piz", "dwaa", "b44", "none"])
@pytest.mark.parametrize("tile", [0, 16])
def test_any_plain_file_is_read_by_openexr_as_by_openimageio(compression, tile, tmp_path):
    buffer, path = oiio.ImageBuf(picture(4, np.float16).pixels), tmp_path / "a.exr"
    buffer.specmod().attribute("compression", compression)
    buffer.set_write_tiles(tile, tile)
    buffer.write(str(path))
    file = oiio.ImageInput.open(str(path))
    np.testing.assert_array_equal(exr.read_plain(path, file), file.read_image("half"))


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    write_image(path := tmp_path / "a.exr", picture(3, np.float16))
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match="is damaged"):
        read_image(path)
