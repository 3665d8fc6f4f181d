"""Lets a pass read and overwrite queries and keys on their way into the model's own attention."""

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
        # A plain number would be compiled in, and no two blocks could share their code.
        site.module.tap_number = torch.tensor(next(_numbers), device="cpu")
        site.module.register_forward_hook(_hook)


@contextmanager
def edited(
    sites: Sequence[InjectionSite], edit: Callable[[InjectionSite, Tensor], None]
) -> Iterator[None]:
    """Meanwhile `edit` gets each site's output, and may change it in place."""
    _edits.update({int(site.module.tap_number): partial(edit, site) for site in sites})
    try:
        yield
    finally:
        _edits.clear()


def _edit(features: Tensor, number: Tensor) -> None:
    if edit := _edits.get(int(number)):
        edit(features)


# To the compiler this is one opaque operation. So there is no break in its graph, and every pass
# runs the same kernels whatever it injects, which lets their rounding cancel.
_opaque_edit = torch.library.custom_op("mvoc::edit", _edit, mutates_args=("features",))


def _hook(module: Any, _inputs: object, output: Tensor) -> None:
    (_opaque_edit if torch.compiler.is_compiling() else _edit)(output, module.tap_number)
