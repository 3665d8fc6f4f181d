"""Does the slow work that a model needs once on each machine, so that its first render need not."""

from mvoc.bridge.job.snapshot import model_digest
from mvoc.bridge.models.fingerprints import fingerprint_model
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.kinds import PrepareModel
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.methods.diffusion.windows.installed import InstalledModel


def prepare_model(work: PrepareModel, reporter: Reporter) -> Done:
    with reporter.stage("checking the model") as on_progress:
        digest = model_digest(fingerprint_model(work.model, {}, on_progress))
    model = InstalledModel(work.model, digest, work.device, DiskCache())
    # A machine with no GPU may only be downloading for others, and lack the encoder's memory.
    if model.hardware.device != "cpu" or work.device == "cpu":
        with reporter.stage("embedding the empty prompt"):
            model.embedded([""])
    return Done()
