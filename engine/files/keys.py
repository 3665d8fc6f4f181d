"""Reads a key back: which view it was painted through, and which of its pixels are an edit."""

import numpy as np

from mvoc.bridge.base.errors import InputError, about_layer
from mvoc.bridge.colour.spaces import Encoding, Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnNotice
from mvoc.bridge.shot.shot import Clip
from mvoc.engine.pixels.layers import resized, size_of

_HALF_PRECISION = 2**-10
_SMALLEST_HALF = 2**-14
# An export must explain a key this many times better than its file's own colour space does.
_CLEARLY_BETTER = 3
_SAMPLES_A_SIDE = 96


class Key:
    """`values` are the file's code values, which may be at proxy size."""

    def __init__(
        self, job: Job, clip: Clip, values: Pixels, paste: Pixels, notice: OnNotice
    ) -> None:
        with about_layer(layer := job.shot.layer_of(clip)):
            _refuse_paint_layer(clip, values)
        self._header, self._codes, self._paste = job.header(clip), values[..., :3], paste
        # Compared at the key's own size, so that a proxy's softness is not taken for an edit.
        self._before = resized(paste, size_of(values))
        self._encoding = job.colours.encoding(job.working_space, self._header.space)
        if clip.read_options.view:
            self._encoding = job.colours.view(job.working_space, clip.read_options.view)
        elif self._header.code_value and self._header.colour_from != "declared":
            exports = _exports(job)
            if name := self._best_export(exports):
                self._encoding = exports[name]
                notice(f"{clip.footage.path}: matches {name}, and was read back through it.", layer)

    def painted(self) -> Pixels:
        return resized(self._encoding.decode(self._codes), size_of(self._paste))

    def cleaned(self) -> Pixels:
        """Equal to the paste wherever the two differ only by the file's rounding or clipping."""
        before, painted = self._before, self._encoding.decode(self._codes)
        same = abs(painted - before) <= np.maximum(abs(before), _SMALLEST_HALF) * _HALF_PRECISION
        edit = painted - before
        if step := self._header.code_value:
            exported = self._encoding.encode(before).clip(0, 1)
            same |= abs(self._codes - exported) <= step + 2e-6
            # One channel of a highlight may clip while another is painted on.
            edit[np.minimum(self._codes, exported) >= 1 - step] = 0
        edit[same.all(axis=2)] = 0
        return self._paste + resized(edit, size_of(self._paste))

    def _best_export(self, exports: dict[str, Encoding]) -> str | None:
        """Most of a key is unedited, so the way in which it was exported shows in it."""
        stride = max(max(size_of(self._codes)) // _SAMPLES_A_SIDE, 1)
        before, codes = self._before[::stride, ::stride], self._codes[::stride, ::stride]

        def misfit(encoding: Encoding) -> float:
            errors = abs(encoding.encode(before).clip(0, 1) - codes).max(axis=2)
            return max(float(np.median(errors)), 0.5 / 255)

        close_enough = min(2 / 255, misfit(self._encoding) / _CLEARLY_BETTER)
        best = min(exports, key=lambda name: misfit(exports[name]))
        return best if misfit(exports[best]) < close_enough else None


def _exports(job: Job) -> dict[str, Encoding]:
    """The ways in which a frame of the comp may have become an integer file."""
    colours, plate = job.colours, job.plate_header.space
    views = [] if colours.is_video(plate) else colours.views()
    return {f"the plate's colour space, {plate}": colours.encoding(job.working_space, plate)} | {
        f"the view '{name}'": colours.view(job.working_space, name) for name in views
    }


def _refuse_paint_layer(clip: Clip, values: Pixels) -> None:
    """Compositors often save a whole comp with its elements' alpha, so alpha alone says nothing."""
    clear = values[values[..., 3] == 0] if values.shape[2] == 4 else values[:0, 0]
    if 2 * len(clear) > values[..., 0].size and (clear == clear[0]).all():
        raise InputError(
            f"{clip.footage.path}: is mostly transparent, like a paint layer. "
            "A key is the whole finished frame; flatten it over the comp."
        )
