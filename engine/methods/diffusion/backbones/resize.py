"""Resizes a model's input, either in floats or in 8 bits as the MVOC paper's code does."""

from collections.abc import Callable

import numpy as np
from PIL import Image
from PIL.Image import Resampling

from mvoc.bridge.colour.spaces import Pixels

Resize = Callable[[Pixels, tuple[int, int], Resampling], Pixels]


def in_floats(picture: Pixels, size: tuple[int, int], kernel: Resampling) -> Pixels:
    planes = np.moveaxis(np.atleast_3d(picture), 2, 0)
    images = [Image.fromarray(np.ascontiguousarray(plane)) for plane in planes]
    resized = np.dstack([np.asarray(image.resize(size, kernel)) for image in images])
    return resized.reshape(size[::-1] + picture.shape[2:]).clip(0, 1)


def in_eight_bits(picture: Pixels, size: tuple[int, int], kernel: Resampling) -> Pixels:
    image = Image.fromarray(np.rint(picture.clip(0, 1) * 255).astype(np.uint8))
    # Resize the width first, like the paper's Pillow 9.2. Newer Pillows choose the order by shape.
    resized = image.resize((size[0], image.height), kernel).resize(size, kernel)
    return np.asarray(resized, dtype=np.float32) / np.float32(255)
