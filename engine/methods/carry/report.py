"""Builds the carry's report from the results of its tasks."""

from collections.abc import Callable

import numpy as np

from mvoc.bridge.job.carry_report import CarryReport, KeyReport
from mvoc.bridge.shot.placement import blend_weights
from mvoc.engine.methods.carry.span import KeySpan
from mvoc.engine.methods.carry.track.path import FRAME_TRUST
from mvoc.engine.methods.method import Results

# A key is suggested only on a frame whose trust is below _DOUBTFUL, and which has lost more than
# the share _NOTABLE of its keys' change.
_DOUBTFUL, _NOTABLE = 0.7, 0.03


def carry_report(
    spans: dict[int, KeySpan], keys: list[int], results: Results, is_done: Callable[[str], bool]
) -> CarryReport:
    """Report on the keys whose `spans` were analysed, as far as they were tracked.

    `keys` lists every key's frame.
    """
    reports = {key: KeyReport(**results(span.parts_task).facts) for key, span in spans.items()}
    tracked = {
        (key, frame): value
        for key, span in spans.items()
        for task, frames in span.paths.items()
        if is_done(task)
        for frame, value in zip(frames, results(task).arrays[FRAME_TRUST], strict=True)
    }
    trust, lost = {}, {}
    for frame in sorted({frame for _, frame in tracked}):
        shares = blend_weights(keys, frame)
        if all((key, frame) in tracked for key in shares):
            own = np.array([tracked[key, frame] for key in shares])
            carried = [max(reports[key].reproduced - reports[key].by_method, 0) for key in shares]
            trust[frame] = round(float(np.dot([*shares.values()], own)), 3)
            lost[frame] = float(np.dot([*shares.values()], (1 - own) * carried))
    doubtful = {x: each for x, each in lost.items() if each > _NOTABLE and trust[x] < _DOUBTFUL}
    return CarryReport(keys=reports, trust=trust, next_key=_middle_of_worst(doubtful, keys))


def _middle_of_worst(lost: dict[int, float], keys: list[int]) -> int | None:
    """Return the frame that halves the loss, in the stretch between keys that has lost the most."""
    if not lost:
        return None
    frames, losses = np.array([*lost]), np.array([*lost.values()])
    stretch = np.searchsorted(keys, frames)
    total = np.cumsum(losses * (stretch == np.bincount(stretch, losses).argmax()))
    return int(frames[np.searchsorted(total, total[-1] / 2)])
