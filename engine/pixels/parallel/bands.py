"""Runs arithmetic on a large picture in bands of rows, which fit in the processor's cache."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from mvoc.engine.pixels.parallel.threads import map_at_once

Function = TypeVar("Function", bound=Callable[..., Any])

_BAND_PIXELS = 60_000
# A picture of fewer bands than this is taken whole. A band is at least this many margins high.
_LEAST_BANDS, _LEAST_MARGINS = 6, 12


def in_bands(margin: int = 0) -> Callable[[Function], Function]:
    """Decorate a function whose pixels depend only on those within `margin` rows of them.

    It returns a picture or a tuple of them. Its first argument is a picture, and each other
    picture of that height is divided too. The bands do not depend on the number of cores.
    """

    def decorate(function: Function) -> Function:
        @wraps(function)
        def banded(*arguments: Any) -> Any:
            height, width = (*np.shape(arguments[0]), 0, 0)[:2]
            rows = max(_BAND_PIXELS // max(width, 1), _LEAST_MARGINS * margin, 1)
            if height < _LEAST_BANDS * rows or not width:
                return function(*arguments)
            return _joined(function, arguments, rows, margin)

        return cast(Function, banded)

    return decorate


def _joined(
    function: Callable[..., Any], arguments: tuple[Any, ...], rows: int, margin: int
) -> Any:
    height = len(arguments[0])

    def band(top: int) -> list[np.ndarray]:
        seen = slice(max(top - margin, 0), top + rows + margin)
        found = function(
            *(x[seen] if np.ndim(x) > 1 and len(x) == height else x for x in arguments)
        )
        pictures = found if isinstance(found, tuple) else (found,)
        return [each[top - seen.start :][:rows] for each in pictures]

    def store(top: int, parts: list[np.ndarray]) -> None:
        for result, part in zip(results, parts, strict=True):
            result[top : top + rows] = part

    first = band(0)
    results = [np.empty((height, *each.shape[1:]), each.dtype) for each in first]
    store(0, first)
    map_at_once(lambda top: store(top, band(top)), range(rows, height, rows))
    return tuple(results) if len(results) > 1 else results[0]
