"""Least squares for shadows and reflections: searches for shapes, and solves for their amounts."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, lsq_linear, nnls

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Rgb
from mvoc.engine.pixels.layers import Matrix

_MOST_DENSITY = 0.95
# An effect is left out if it changes no display value by more than FAINTEST, or if it explains less
# than its entry in _LEAST_SHARES of the remaining error in its area.
FAINTEST = 0.008
SHADOWS = "sun", "sky", "touch"
REFLECTION = "hidden", "sheen", "glare", "mirror"
_LEAST_SHARES = {("sun",): 0.2, ("sky",): 0.02, ("touch",): 0.02, REFLECTION: 0.02}
_LAYERS = ("sun",), ("sky", "touch"), ("hidden", "sheen", "glare")
_TINT_STIFFNESS = {"sun": 0.03, "sheen": 50, "glare": 50}
_MOST_TINT_STOPS = 0.7
# Many shapes fit one key equally well, so this penalty favours shapes that a real light would cast.
_STRANGENESS_COST = 0.02


class Guess(NamedTuple):
    """The prior for a search vector: each value's expectation, likely deviation and step size."""

    usual: Sequence[float]
    spread: Sequence[float]
    step: Sequence[float]
    # A higher caution penalises unlikely shapes more when the key is noisy.
    caution: float = 1


def _amounts(columns: np.ndarray, wanted: np.ndarray) -> Matrix:
    """Return weights from 0 to _MOST_DENSITY that bring the columns' sum closest to `wanted`."""
    gram = (columns @ columns.T).astype(np.float64)
    root = np.linalg.cholesky(gram + np.eye(len(gram)) * (1e-4 * gram.max() + 1e-12)).T
    target = np.linalg.solve(root.T, columns @ wanted)
    amounts = nnls(root, target)[0]
    if amounts.max() > _MOST_DENSITY:
        amounts = lsq_linear(root, target, (0, _MOST_DENSITY), method="bvls").x
    return np.asarray(amounts)


def amounts_of(terms: list[Pixels], wanted: Pixels) -> Matrix:
    return _amounts(np.array(terms).reshape(len(terms), -1), wanted.ravel())


def left_over(terms: list[Pixels], wanted: Pixels) -> Pixels:
    """Return the flattened error that remains after fitting a sum of the terms to `wanted`."""
    columns, wanted = np.array(terms).reshape(len(terms), -1), wanted.ravel()
    return np.asarray(wanted - _amounts(columns, wanted).astype(np.float32) @ columns)


def best_shape(
    misfit: Callable[[Matrix], Pixels],
    guess: Guess,
    starts: list[Matrix],
    without: Pixels,
    kept: int,
    rounds: int,
) -> Matrix:
    """Refine the `kept` most promising of `starts`, and return the vector that fits best.

    `misfit` gives a vector's error per pixel. `without` is that error if the effect is not drawn.
    """

    def residuals(values: Matrix) -> Matrix:
        miss, off = misfit(values), (values - guess.usual) / guess.spread
        # Weaken the prior when the fit is close, or when the effect explains little of the error.
        left = float(miss @ miss)
        doubt = min(left, guess.caution * max(float(without @ without) - left, 0) + 1e-3 * left)
        # Painted shadows can be far from physical, so the penalty levels off.
        strangeness = np.sign(off) * np.sqrt(4 * np.log1p(off**2 / 4))
        return np.concatenate([miss, math.sqrt(_STRANGENESS_COST * doubt) * strangeness])

    def cost(values: Matrix) -> float:
        return float(np.sum(residuals(values) ** 2))

    def refined(values: Matrix) -> Matrix:
        def slopes(trial: Matrix) -> Matrix:
            here = residuals(trial)
            return np.transpose(
                [(residuals(trial + d) - here) / d.sum() for d in np.diag(guess.step)]
            )

        # SciPy sizes its first step by the start values. Start from zero, so that the first step is
        # eight times `guess.step` whatever `values` are.
        found = least_squares(
            lambda move: residuals(values + move * 8),
            np.zeros(len(values)),
            jac=lambda move: slopes(values + move * 8) * 8,
            x_scale=np.array(guess.step),
            max_nfev=rounds + 2,
            ftol=3e-3,
        )
        return np.asarray(values + found.x * 8)

    ranked = sorted(starts, key=cost) if len(starts) > kept else starts
    return min(map(refined, ranked[:kept]), key=cost)


def supported(terms: dict[str, Pixels], wanted: Pixels) -> dict[str, Pixels]:
    """Drop the effects that the key gives too little evidence for, weakest first."""
    kept = {name: term.ravel() for name, term in terms.items()}

    def fitted(names: list[str]) -> tuple[Matrix, np.ndarray]:
        columns = np.array([kept[name] for name in names]).reshape(len(names), wanted.size)
        amounts = _amounts(columns, wanted.ravel()) if names else np.zeros(0)
        return amounts, wanted.ravel() - amounts @ columns

    def support(effect: tuple[str, ...]) -> float:
        amounts, miss = fitted(list(kept))
        own = [
            kept[name] * amount
            for name, amount in zip(kept, amounts, strict=True)
            if name in effect
        ]
        strength = abs(np.sum(own, axis=0))
        without = fitted([n for n in kept if n not in effect])[1]
        there = np.sum(without[strength > 0.15 * strength.max()] ** 2) + 1e-12
        return float((without @ without - miss @ miss) / there * (strength.max() > FAINTEST))

    while effects := [effect for effect in _LEAST_SHARES if set(effect) <= set(kept)]:
        # An effect that is the only one left must meet the strictest threshold.
        needed = (
            _LEAST_SHARES if len(kept) > 1 else dict.fromkeys(effects, max(_LEAST_SHARES.values()))
        )
        margins = {effect: support(effect) / needed[effect] for effect in effects}
        if ("sun",) in margins and REFLECTION in margins:
            # A shadow can mimic a reflection's darkening, so require twice the evidence for it.
            margins["sun",] /= 2
        weakest = min(margins, key=margins.__getitem__)
        if margins[weakest] >= 1:
            break
        for name in weakest:
            del kept[name]
    return {name: terms[name] for name in kept}


def coloured(terms: dict[str, Pixels], wanted: Pixels, darkening: Pixels) -> dict[str, Rgb]:
    """Solve for each term's RGB amount. A term is the change that an effect makes at full strength.

    `darkening` is the term of a fully black shadow. The effects in different groups of `_LAYERS`
    multiply each other instead of adding up, so the solution takes several rounds.
    """
    amounts = {name: np.zeros(3) for name in terms}
    scale = np.divide(1, darkening, out=np.zeros_like(darkening), where=darkening != 0)
    for _ in range(4 if terms else 0):
        parts = {name: term * amounts[name] for name, term in terms.items()}
        clear = {
            layer: np.maximum(1 - scale * sum(parts.get(name, 0) for name in layer), 0.02)
            for layer in _LAYERS
        }
        through = np.prod(list(clear.values()), axis=0)
        slopes = {
            name: term * next((through / clear[each] for each in _LAYERS if name in each), 1)
            for name, term in terms.items()
        }
        miss = wanted - darkening * (1 - through) - parts.get("mirror", 0)
        amounts = _tinted(slopes, miss + sum(slopes[name] * amounts[name] for name in terms))
    rounded = {name: amount.round(4).tolist() for name, amount in amounts.items()}
    return {name: (red, green, blue) for name, (red, green, blue) in rounded.items()}


def _tinted(terms: dict[str, Pixels], wanted: np.ndarray) -> dict[str, Matrix]:
    """Solve for RGB amounts, which stay near grey where the terms are hard to tell apart."""
    columns = np.array([term.reshape(-1, 3) for term in terms.values()])
    grey = _amounts(columns.reshape(len(terms), -1), wanted.ravel())
    stiffness = [_TINT_STIFFNESS.get(name, 0.5) for name in terms]
    tints = []
    for channel in range(3):
        own = columns[..., channel]
        gram, miss = own @ own.T, wanted[..., channel].ravel() - grey @ own
        tints.append(np.linalg.solve(gram + np.diag(np.diag(gram) * stiffness + 1e-9), own @ miss))
    # Limit the tint of the light in a shadow to what a low sun would cause.
    room = (1 - grey) * np.array([[1 - 2**_MOST_TINT_STOPS], [1 - 2**-_MOST_TINT_STOPS]])
    amounts = (grey + np.clip(tints, *room)).clip(0, _MOST_DENSITY)
    return dict(zip(terms, amounts.T, strict=True))
