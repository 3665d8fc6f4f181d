"""Measures the character of film or sensor grain, and draws new grain like it."""

import zlib
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.filters import soft

# A seed is a frame's number and the name of the layer that gets the grain.
GrainSeed = tuple[int, str]


class Grain(NamedTuple):
    # `amount` is the standard deviation in display values, and `size` is the blur in pixels.
    amount: float = 0
    size: float = 0
    # `colour` is 0 for grey grain, and 1 if the channels are independent.
    colour: float = 1

    @classmethod
    def like(cls, noise: Pixels, where: np.ndarray, deviation: float) -> "Grain":
        """Describe `noise`, which is grain less its blur of 2 pixels, from the pixels `where`."""
        alike = neighbour_correlation(noise, where)
        size = 0.5 / np.sqrt(-np.log(min(alike, 0.8) + 0.1)) if alike > 0.1 else 0
        colour = 1 - max(correlation(noise[where][:, 0], noise[where][:, 1]), 0)
        # Subtracting the blur removed some of the grain, so scale the amount back up.
        return cls(min(deviation * (1.03 + 0.2 * size), 1), size, colour)

    def drawn(self, shape: tuple[int, ...], seed: GrainSeed) -> Pixels:
        """Return RGB grain in display values. The same seed always gives the same grain."""
        random = np.random.default_rng([seed[0] % 2**32, zlib.crc32(seed[1].encode())])
        noise = soft(random.standard_normal((*shape[:2], 4), np.float32), self.size)
        mixed = noise[..., :3] * self.colour**0.5 + noise[..., 3:] * (1 - self.colour) ** 0.5
        return np.asarray(mixed * (self.amount / max(noise.std(), 1e-6)), np.float32)


def spread(values: Pixels) -> float:
    """Estimate the standard deviation from the median, so that a few edges do not affect it."""
    return 1.4826 * float(np.median(abs(values)))


def correlation(one: Pixels, other: Pixels) -> float:
    return float(np.sum(one * other) / (np.sqrt(np.sum(one**2) * np.sum(other**2)) + 1e-12))


def neighbour_correlation(noise: Pixels, where: np.ndarray) -> float:
    """Return how alike neighbouring pixels are, across or down, whichever is higher."""
    return max(correlation(noise[where], np.roll(noise, 1, axis)[where]) for axis in (0, 1))
