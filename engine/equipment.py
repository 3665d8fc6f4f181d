"""What this engine has to work with."""

import shutil
from contextlib import suppress

from mvoc.bridge import models
from mvoc.bridge.errors import InputError
from mvoc.bridge.frozen import stamp_model
from mvoc.bridge.work import Equipment, FoundModel
from mvoc.engine.service.terms import Terms


def find_model(name: str, terms: Terms) -> FoundModel:
    model = models.locate_among(name, terms.models)
    return FoundModel(model=model, stamps=stamp_model(model, {}))


def survey(terms: Terms) -> Equipment:
    # torch takes seconds to load.
    import torch

    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    gpus = [f"{card.name} ({card.total_memory / 2**30:.0f} GB)" for card in cards]
    present = []
    for name in (*models.NAMES, *(folder.name for folder in terms.models)):
        with suppress(InputError):
            present.append(models.locate_among(name, terms.models).name)
    return Equipment(
        torch=torch.__version__,
        gpus=gpus + ["Apple's MPS"] * torch.backends.mps.is_available(),
        idle_driver=not gpus and shutil.which("nvidia-smi") is not None,
        models=present,
    )
