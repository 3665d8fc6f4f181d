"""Forward hooks ("taps") for reading and overwriting a model's attention queries and keys."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import torch
from torch import Tensor

from mvoc.engine.methods.diffusion.backbones.backbone import InjectionSite

_numbers = count()
_edits: dict[int, Callable[[Tensor], None]] = {}


def tap(sites: Sequence[InjectionSite]) -> None:
    for site in sites:
        # Use a tensor: an int would be compiled in as a constant, so blocks could not share code.
        site.module.tap_number = torch.tensor(next(_numbers), device="cpu")
        site.module.register_forward_hook(_hook)


@contextmanager
def edited(
    sites: Sequence[InjectionSite], edit: Callable[[InjectionSite, Tensor], None]
) -> Iterator[None]:
    """Within this context, pass each site's output to `edit`, which may change it in place."""
    _edits.update({int(site.module.tap_number): partial(edit, site) for site in sites})
    try:
        yield
    finally:
        _edits.clear()


def _edit(features: Tensor, number: Tensor) -> None:
    if edit := _edits.get(int(number)):
        edit(features)


# torch.compile does not look inside a custom op, so the hook does not split the compiled graph.
# Edited and unedited passes thus round alike, so the errors cancel when the sampler subtracts them.
_opaque_edit = torch.library.custom_op("mvoc::edit", _edit, mutates_args=("features",))


def _hook(module: Any, _inputs: object, output: Tensor) -> None:
    (_opaque_edit if torch.compiler.is_compiling() else _edit)(output, module.tap_number)
