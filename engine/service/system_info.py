"""What this engine has to work with."""

import shutil
from contextlib import suppress

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.job.snapshot import fingerprint_model
from mvoc.bridge.models.locate import MODEL_NAMES, locate_among
from mvoc.bridge.work.kinds import FoundModel, SystemInfo
from mvoc.engine.service.policy import WorkerPolicy


def find_model(name: str, policy: WorkerPolicy) -> FoundModel:
    model = locate_among(name, policy.models)
    return FoundModel(model=model, fingerprints=fingerprint_model(model, {}))


def system_info(policy: WorkerPolicy) -> SystemInfo:
    # torch takes seconds to load.
    import torch

    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    gpus = [f"{card.name} ({card.total_memory / 2**30:.0f} GB)" for card in cards]
    present = []
    for name in (*MODEL_NAMES, *(folder.name for folder in policy.models)):
        with suppress(InputError):
            present.append(locate_among(name, policy.models).name)
    return SystemInfo(
        torch=torch.__version__,
        gpus=gpus + ["Apple's MPS"] * torch.backends.mps.is_available(),
        idle_driver=not gpus and shutil.which("nvidia-smi") is not None,
        models=present,
    )
