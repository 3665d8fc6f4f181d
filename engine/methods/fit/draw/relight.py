"""Fits and applies an element's new colour: a grade, times a light that follows its shape."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Grade, Light
from mvoc.engine.methods.fit import priors
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.filters import soft, visibility_of_error
from mvoc.engine.pixels.layers import Matrix, resized, rgb_of, with_alpha

_MOST_SAMPLES = 20_000
_ROUNDS = 6
_HUE_BINS = 48
_WARM, _GREY = (1, 0, -1), (1, 1, 1)
_TINTS = np.array([_WARM if name.endswith("warmth") else _GREY for name in Light.model_fields])


def relit(rgba: Pixels, shapes: Pixels | None, grade: Grade, light: Light) -> Pixels:
    """Apply a grade and a light. `shapes` is from `light_shapes`, or None to skip the light."""
    if grade == Grade() and light == Light():
        return rgba
    # Clamp the grade's result at 0, except where the input was negative already.
    floor = np.where(rgb_of(rgba) < 0, np.float32(-np.inf), np.float32(0)) if rgba.min() < 0 else 0
    rgb = np.maximum(cv2.transform(rgba, _matrix(grade)), floor)
    if shapes is not None and light != Light():
        stops = (np.array([value for _, value in light])[:, None] * _TINTS).astype(np.float32)
        rgb *= np.exp2((shapes @ stops).clip(-priors.MOST_LIGHT, priors.MOST_LIGHT))
    return with_alpha(rgb, rgba[..., 3])


def with_gain(rgba: Pixels, gain: Pixels | None) -> Pixels:
    return rgba if gain is None else with_alpha(rgb_of(rgba) * gain, rgba[..., 3])


def light_shapes(rgba: Pixels, body: Body) -> Pixels:
    """Return one map over the body's box per field of `Light`, showing where that field acts."""
    cell = body.box.size[0] / body.thickness.shape[1]
    down, right = _gradients(soft(body.thickness, 0.6) / cell)
    facing = 1 / np.sqrt(1 + down**2 + right**2)
    side, top, rim = (
        resized(each, body.box.size) for each in (-right * facing, down * facing, 1 - facing)
    )
    near, far = (soft(body.matte, width * body.size) for width in (0.04, 0.12))
    inward = [each * 0.1 * body.size for each in _gradients(near)]
    shapes = {"side": side, "top": top, "rim": rim, "side_warmth": side, "top_warmth": top}
    shapes |= {"edge_side": -inward[1], "edge_top": inward[0], "edge": 2 * (1 - near)}
    shapes |= {"underside": _gradients(far)[0] * -0.3 * body.size, "gradient": _height(body)}
    shapes["contrast"], shapes["shading"] = _tones(rgba)
    planes = (np.broadcast_to(shapes[name], side.shape) for name in Light.model_fields)
    return np.asarray(cv2.merge([np.ascontiguousarray(x, np.float32) for x in planes]))


def fit_light(
    rgba: Pixels, shapes: Pixels, unhidden: Pixels, miss: Pixels, key: Pixels
) -> tuple[Grade, Light]:
    """Fit a grade and a light to `miss`, the key minus the comp with this element unchanged."""
    cover = (rgba[..., 3:] * unhidden)[..., 0]
    chosen = np.flatnonzero(cover > 0.25 * cover.max())
    chosen = chosen[:: len(chosen) // _MOST_SAMPLES + 1]
    seen, sampled, missed, level = (
        each.reshape(cover.size, -1)[chosen].astype(np.float64)
        for each in (rgba * unhidden, shapes, miss, key)
    )
    if not missed.any():
        return Grade(), Light()
    fit = _Fit(seen, seen[:, :3] + missed, level)
    matrix, stops = fit.solve(sampled)
    # Prefer a plain grade, unless the light explains the key clearly better.
    plain, none = fit.solve(sampled * 0)
    is_faint = abs(stops).max() < priors.FAINTEST_LIGHT
    if is_faint or fit.error(plain, none, sampled) < priors.LIGHT_MARGIN * fit.error(
        matrix, stops, sampled
    ):
        matrix, stops = plain, none
    light = dict(zip(Light.model_fields, stops.clip(-8, 8).round(4).tolist(), strict=True))
    return _grade(matrix.round(5)), Light(**light)


class _Fit:
    """A Gauss-Newton fit of a grade and a light, with errors weighted as a display shows them."""

    def __init__(self, rgba: Matrix, wanted: Matrix, key: Matrix) -> None:
        self._rgba, self._wanted, self._key = rgba, wanted, key

    def error(self, matrix: Matrix, stops: Matrix, shapes: Matrix) -> float:
        miss = self._wanted - (self._rgba @ matrix.T) * _gain(shapes, stops)
        return float(np.mean(abs(miss * self._weight(miss))))

    def solve(self, shapes: Matrix) -> tuple[Matrix, Matrix]:
        matrix, stops = np.eye(3, 4), np.zeros(shapes.shape[1])
        for done in range(_ROUNDS):
            gain = _gain(shapes, stops)
            result = (self._rgba @ matrix.T) * gain
            miss = self._wanted - result
            weight = self._weight(miss)
            errors = abs(miss * weight)
            if done:
                excess = errors / (priors.COLOUR_OUTLIER * np.median(errors) + 1e-4)
                weight = weight / np.sqrt(np.maximum(excess, 1))
            gram, push = self._normal(gain * weight, result * weight, shapes, miss * weight)
            restraint = self._restraint(weight, errors) * len(miss)
            pull = restraint * np.concatenate([(matrix - np.eye(3, 4)).ravel(), stops])
            step = np.linalg.solve(gram + np.diag(restraint), push - pull)
            matrix, stops = matrix + step[:12].reshape(3, 4), stops + step[12:].clip(-1, 1)
        return matrix, stops

    def _normal(
        self, gain: Matrix, result: Matrix, shapes: Matrix, miss: Matrix
    ) -> tuple[Matrix, Matrix]:
        """Return the Jacobian's product with itself, and with `miss`."""
        count, has_light = 12 + len(_TINTS), shapes.any()
        gram, push = np.zeros((count, count)), np.zeros(count)
        for c in range(3):
            # A channel depends only on its own row of the grade, and on the light.
            own, slopes = np.arange(4 * c, 4 * c + 4), self._rgba * gain[:, c, None]
            if has_light:
                light = shapes * (result[:, c, None] * np.log(2)) * _TINTS[:, c]
                own, slopes = np.r_[own, 12:count], np.hstack([slopes, light])
            gram[np.ix_(own, own)] += slopes.T @ slopes
            push[own] += miss[:, c] @ slopes
        return gram, push

    def _weight(self, miss: Matrix) -> Matrix:
        return np.asarray(self._rgba[:, 3:] * visibility_of_error(self._key - miss / 2))

    def _restraint(self, weight: Matrix, errors: Matrix) -> Matrix:
        given = np.mean((self._rgba[:, :3].mean(axis=1, keepdims=True) * weight) ** 2)
        wanted = np.mean((self._wanted * weight) ** 2)
        # Relax the crosstalk penalty when a grade explains the key almost exactly.
        doubt = min(np.mean(errors**2) / (0.002 * wanted + 1e-12) + 0.01, 1)
        crosstalk = (
            (1 - 0.999 * np.eye(3, 4)) * [1, 1, 1, 0.1] * given * priors.CROSSTALK_RESTRAINT * doubt
        )
        light = np.full(len(_TINTS), 3 * np.log(2) ** 2 * wanted * priors.LIGHT_RESTRAINT)
        return np.asarray(np.concatenate([crosstalk.ravel(), light]) + 1e-9)


def _gain(shapes: Matrix, stops: Matrix) -> Matrix:
    return np.asarray(
        np.exp2((shapes @ (stops[:, None] * _TINTS)).clip(-priors.MOST_LIGHT, priors.MOST_LIGHT))
    )


def _matrix(grade: Grade) -> Matrix:
    """Return the 3×4 matrix that maps premultiplied RGBA to graded RGB."""
    mixes = np.roll(np.diag(grade.from_next), 1, 1) + np.roll(np.diag(grade.from_previous), -1, 1)
    return np.column_stack([np.diag(grade.gain) + mixes, grade.offset]).astype(np.float64)


def _grade(matrix: Matrix) -> Grade:
    gain, later, earlier = (np.diag(np.roll(matrix[:, :3], by, 1)).tolist() for by in (0, -1, 1))
    return Grade(gain=gain, offset=matrix[:, 3].tolist(), from_next=later, from_previous=earlier)


def _gradients(plane: Pixels) -> tuple[Pixels, Pixels]:
    down, right = (cv2.Sobel(plane, cv2.CV_32F, dx, 1 - dx, ksize=1, scale=0.5) for dx in (0, 1))
    return np.asarray(down, np.float32), np.asarray(right, np.float32)


def _height(body: Body) -> Pixels:
    rows, weights = np.arange(len(body.matte)), body.matte.sum(axis=1)
    above = np.average(rows, weights=weights) - rows
    spread = np.sqrt(np.average(above**2, weights=weights)) + 0.5
    return np.asarray((above / (2 * spread)).clip(-1.5, 1.5)[:, None], np.float32)


def _tones(rgba: Pixels) -> tuple[Pixels, Pixels]:
    """Return two maps of log brightness: relative to the element's mean, and to similar hues."""
    alpha = rgba[..., 3].clip(0, 1)
    rgb = np.maximum(rgba[..., :3], 0) / np.maximum(alpha, 1e-3)[..., None] + np.float32(0.01)
    level = np.log(np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]) + np.float32(0.01))
    level -= np.sum(level * alpha) / max(alpha.sum(), 1e-6)
    red, blue = (np.sqrt(rgb[..., c] / rgb.sum(axis=2)) * (_HUE_BINS - 1) for c in (0, 2))
    bins = (np.rint(blue) * _HUE_BINS + np.rint(red)).astype(int).ravel()
    total, count = (
        soft(
            np.bincount(bins, each.ravel(), _HUE_BINS**2).astype(np.float32).reshape(-1, _HUE_BINS),
            1.2,
        )
        for each in (level * alpha**2, alpha**2)
    )
    usual = cv2.remap(
        total / (count + 1e-3), red, blue, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return level.clip(-2, 2), (level - usual).clip(-1, 1)
