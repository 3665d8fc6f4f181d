"""Reads a painted key: detects its edited pixels, and any OpenColorIO view baked into it."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mvoc.bridge.base.errors import InputError, about_layer
from mvoc.bridge.colour.spaces import SRGB, Encoding, Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnNotice
from mvoc.bridge.shot.shot import Clip
from mvoc.engine.pixels.layers import resized, size_of, three_channels
from mvoc.engine.pixels.parallel.bands import in_bands

_HALF_PRECISION = 2**-10
_SMALLEST_HALF = 2**-14
# A view is chosen only if its error is this many times lower than the file's colour space gives.
_CLEARLY_BETTER = 3
_SAMPLES_A_SIDE = 96
_NEARLY_WHITE = 0.9


class Key:
    """A key and its frame's paste. `values` are the key file's pixels, which may be proxy-sized."""

    def __init__(
        self, job: Job, clip: Clip, values: Pixels, paste: Pixels, notice: OnNotice
    ) -> None:
        with about_layer(layer := job.shot.layer_of(clip)):
            _refuse_paint_layer(clip, values)
        self._header, self._codes, self._paste = job.header(clip), values[..., :3], paste
        # Compare at the key's size, so that a proxy's softness is not mistaken for an edit.
        self._before = resized(paste, size_of(values))
        self._encoding = job.colours.encoding(job.working_space, self._header.space)
        if clip.read_options.view:
            self._encoding = job.colours.view(job.working_space, clip.read_options.view)
        elif (views := job.key_views(clip)) is not None:

            def tell(text: str) -> None:
                notice(f"{clip.footage.path}: {text}", layer)

            exports = _exports(job, views, tell)
            if name := self._best_export(exports):
                self._encoding = exports[name]
                tell(f"matches {name}, and was read back through it.")

    def raw(self) -> Pixels:
        return resized(self._encoding.decode(self._codes), size_of(self._paste))

    def cleaned(self) -> Pixels:
        """Return the key, with the paste's values where only rounding or clipping differs."""
        edit = in_bands()(self._edit)(self._codes, self._before)
        return self._paste + resized(edit, size_of(self._paste))

    def _edit(self, codes: Pixels, before: Pixels) -> Pixels:
        painted = self._encoding.decode(codes)
        same = abs(painted - before) <= np.maximum(abs(before), _SMALLEST_HALF) * _HALF_PRECISION
        edit = painted - before
        if step := self._header.code_value:
            exported = self._encoding.encode(before).clip(0, 1)
            same |= abs(codes - exported) <= step + 2e-6
            # A channel that clips in both pictures is unedited, even if other channels are painted.
            edit[np.minimum(codes, exported) >= 1 - step] = 0
            # Compression pulls a clipped highlight a little below white, which must not flatten it.
            is_dimmed = (exported >= 1) & (codes >= _NEARLY_WHITE) & (codes < 1 - step)
            if is_dimmed.any():
                white = self._encoding.decode(exported)
                edit[is_dimmed] = np.maximum(edit, painted - white)[is_dimmed]
        edit *= three_channels(~(same[..., 0] & same[..., 1] & same[..., 2]) * np.float32(1))
        return edit

    def _best_export(self, exports: dict[str, Encoding]) -> str | None:
        """Name the encoding that best turns the paste into the key, if one is clearly right."""
        stride = max(max(size_of(self._codes)) // _SAMPLES_A_SIDE, 1)
        before, codes = self._before[::stride, ::stride], self._codes[::stride, ::stride]

        def misfit(encoding: Encoding) -> float:
            errors = abs(encoding.encode(before).clip(0, 1) - codes).max(axis=2)
            # The median ignores the painted pixels, as long as most pixels are unedited.
            return max(float(np.median(errors)), 0.5 / 255)

        close_enough = min(2 / 255, misfit(self._encoding) / _CLEARLY_BETTER)
        best = min(exports, key=lambda name: misfit(exports[name]))
        return best if misfit(exports[best]) < close_enough else None


def _exports(job: Job, views: list[str], tell: Callable[[str], None]) -> dict[str, Encoding]:
    """Return the encodings through which the comp may have been saved as an integer file."""
    colours, plate, working = job.colours, job.plate_header.space, job.working_space
    exports = {f"the plate's colour space, {plate}": colours.encoding(working, plate)}
    for name in views:
        try:
            colours.fingerprint([], working, name)
        except InputError as error:
            tell(f"was not compared with the view '{name}'. {error.problems[0].cause}")
        else:
            exports[f"the view '{name}'"] = colours.view(working, name)
    with suppress(InputError):
        colours.fingerprint([srgb := colours.standard(SRGB)], working)
        exports["sRGB"] = colours.encoding(working, srgb)
    return exports


def _refuse_paint_layer(clip: Clip, values: Pixels) -> None:
    # Refuse a key if most pixels are transparent and these all have one colour. Transparency alone
    # is not enough, since compositors often save a whole comp with only its elements' alpha.
    clear = values[values[..., 3] == 0] if values.shape[2] == 4 else values[:0, 0]
    if 2 * len(clear) > values[..., 0].size and (clear == clear[0]).all():
        raise InputError(
            f"{clip.footage.path}: is mostly transparent, like a paint layer. "
            "A key is the whole finished frame; flatten it over the comp."
        )
