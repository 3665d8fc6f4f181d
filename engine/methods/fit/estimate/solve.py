"""Least squares for shadows and reflections: searches for shapes, and solves for their amounts."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear, nnls

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Rgb
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.priors import Effort, Prior
from mvoc.engine.pixels.layers import Matrix
from mvoc.engine.pixels.parallel.processes import SharedFunction

SHADOWS, SECOND = ("sun", "sky", "touch"), "second"
REFLECTION = "hidden", "sheen", "glare", "mirror"
# Each effect has to explain this share of the remaining error in its area.
_LEAST_SHARES = dict.fromkeys([("sun",), (SECOND,)], priors.LEAST_SUN_SHARE) | dict.fromkeys(
    [("sky",), ("touch",), REFLECTION], priors.LEAST_SHARE
)
_LAYERS = ("sun", SECOND), ("sky", "touch"), ("hidden", "sheen", "glare")
_TINT_STIFFNESS = dict.fromkeys(["sun", SECOND], priors.SUN_GREYNESS) | dict.fromkeys(
    ["sheen", "glare"], priors.SHEEN_GREYNESS
)
# One round of a search moves by at most this many steps.
_LONGEST_MOVE = 8


def _gram(rows: np.ndarray) -> Matrix:
    # For a few long rows, this is several times faster than one product of matrices.
    return np.array([rows @ each for each in rows], np.float64)


def _amounts(columns: np.ndarray, wanted: np.ndarray) -> Matrix:
    """Return the densities that bring the columns' sum closest to `wanted`."""
    gram = _gram(columns)
    root = np.linalg.cholesky(gram + np.eye(len(gram)) * (1e-4 * gram.max() + 1e-12)).T
    target = np.linalg.solve(root.T, columns @ wanted)
    amounts = nnls(root, target)[0]
    if amounts.max() > priors.MOST_DENSITY:
        amounts = lsq_linear(root, target, (0, priors.MOST_DENSITY), method="bvls").x
    return np.asarray(amounts)


def amounts_of(terms: list[Pixels], wanted: Pixels) -> Matrix:
    return _amounts(np.array(terms).reshape(len(terms), -1), wanted.ravel())


def left_over(terms: list[Pixels], wanted: Pixels) -> Pixels:
    """Return the flattened error that remains after fitting a sum of the terms to `wanted`."""
    if not terms:
        return wanted.ravel()
    columns, wanted = np.array(terms).reshape(len(terms), -1), wanted.ravel()
    return np.asarray(wanted - _amounts(columns, wanted).astype(np.float32) @ columns)


def energy(error: np.ndarray) -> float:
    return float(np.sum(np.square(error, dtype=np.float64)))


def beats(richer: float, plainer: float, without: float, margin: float) -> bool:
    """Compare two fits' errors. `without` is the error if nothing is drawn."""
    return plainer - richer > margin * (without - richer)


class Search(NamedTuple):
    """A search for the values that are in `known`. `without` is the error if nothing is drawn."""

    known: dict[str, Prior]
    without: float
    effort: Effort

    def best(
        self,
        misfit: Callable[[dict[str, float]], Pixels],
        starts: list[dict[str, float]],
    ) -> dict[str, float]:
        """Refine the most promising of `starts`.

        `misfit` gives the error per pixel. It is sent to other processes, so it must hold no large
        pictures.
        """
        (usual, spread, step), effort = np.transpose([*self.known.values()]), self.effort

        def named(vector: Matrix) -> dict[str, float]:
            return dict(zip(self.known, vector.tolist(), strict=True))

        def residuals(vector: Matrix) -> Matrix:
            miss = misfit(named(vector))
            return np.concatenate([miss, self._penalties((vector - usual) / spread, energy(miss))])

        vectors = [np.array([x.get(n, p.usual) for n, p in self.known.items()]) for x in starts]
        if len(vectors) > effort.kept:
            costs = SharedFunction[Matrix, float](lambda x: energy(residuals(x))).map(vectors)
            vectors = [vectors[index] for index in np.argsort(costs, kind="stable")]
        shared = SharedFunction(residuals)
        found = (_descended(shared, x, step, effort) for x in vectors[: effort.kept])
        return named(min(found, key=lambda pair: pair[1])[0])

    def _penalties(self, deviations: Matrix, left: float) -> Matrix:
        # Weaken the prior when the fit is close, or when the effect explains little of the error.
        doubt = min(left, self.effort.caution * max(self.without - left, 0) + 1e-3 * left)
        # Painted shadows can be far from physical, so the penalty levels off.
        tail = self.effort.tail**2
        strangeness = np.sign(deviations) * np.sqrt(tail * np.log1p(deviations**2 / tail))
        return np.asarray(math.sqrt(self.effort.cost * doubt) * strangeness, np.float32)


def _descended(
    residuals: SharedFunction[Matrix, Matrix], vector: Matrix, step: Matrix, effort: Effort
) -> tuple[Matrix, float]:
    """Run Levenberg-Marquardt, in units of `step`. Return the best vector and its cost."""
    here, damping = residuals.call(vector), 0.003
    for done in range(effort.rounds):
        if effort.is_exact:
            ends = residuals.map([*(vector + np.diag(step / 2)), *(vector - np.diag(step / 2))])
            slopes = np.subtract(ends[: len(step)], ends[len(step) :])
        else:
            # The steps are wide, so measure to each side in turn, or the result would lean one way.
            side = -1 if done % 2 else 1
            slopes = (residuals.map([*(vector + side * np.diag(step))]) - here) * side
        gram, pull, before = _gram(slopes), slopes @ here, energy(here)
        for _ in range(4):
            move = -np.linalg.solve(gram + np.eye(len(gram)) * (damping * before + 1e-12), pull)
            move *= min(_LONGEST_MOVE / (np.linalg.norm(move) + 1e-9), 1)
            if energy(trial := residuals.call(vector + move * step)) < before:
                vector, here, damping = vector + move * step, trial, damping / 4
                break
            damping *= 6
        if energy(here) > before * (1 - effort.settled) and done:
            break
    return vector, energy(here)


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
        return float((without @ without - miss @ miss) / there * (strength.max() > priors.FAINTEST))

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
    stiffness = [_TINT_STIFFNESS.get(name, priors.GREYNESS) for name in terms]
    tints = []
    for channel in range(3):
        own = columns[..., channel]
        gram, miss = own @ own.T, wanted[..., channel].ravel() - grey @ own
        tints.append(np.linalg.solve(gram + np.diag(np.diag(gram) * stiffness + 1e-9), own @ miss))
    stops = np.array(
        [priors.MOST_SUN_TINT if name in _LAYERS[0] else priors.MOST_TINT for name in terms]
    )
    room = (1 - grey) * (1 - np.exp2([stops, -stops]))
    amounts = (grey + np.clip(tints, *room)).clip(0, priors.MOST_DENSITY)
    return dict(zip(terms, amounts.T, strict=True))
