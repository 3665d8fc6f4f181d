"""Makes a picture to start a key from: the paste, a render of it, or a model's inpainting of it."""

from contextlib import closing

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter, part_of
from mvoc.bridge.work.inpaint import Inpaint, InpaintRequest
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.comp import clip_to_format
from mvoc.engine.files.images import to_float, to_stored
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.writer import pass_depth
from mvoc.engine.key.export import export_key
from mvoc.engine.methods.method import Analysis, Workspace, choose_method
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes
from mvoc.engine.pixels.threads import disable_ipp


def make_key_picture(work: Inpaint, reporter: Reporter) -> Done:
    disable_ipp()
    request, job = work.request, work.request.job
    with closing(ShotReader(job, reporter.notice)) as reader:
        layers = reader.layers(job.frames.first)
        export_key(job, request.path, _passes(request, reader, layers, reporter).comp(layers.plate))
    return Done(rendered=1)


def _passes(
    request: InpaintRequest, reader: ShotReader, layers: Layers, reporter: Reporter
) -> Passes:
    job = request.job
    if request.inpainter is None and job.settings.method == "paste":
        return Passes.pasted(layers)
    if not any(np.any(rgba[..., 3] > 0.5) for rgba in layers.elements.values()):
        raise InputError(f"no element shows on frame {layers.frame}. Choose another --frame.")
    if request.inpainter is None:
        return _rendered(job, reader, layers, reporter)
    # torch takes seconds to load.
    from mvoc.engine.key.inpaint_model import InpaintingModel
    from mvoc.engine.key.inpaint_surround import inpaint_surround

    with reporter.stage("loading the model"):
        model = InpaintingModel(request.inpainter)
    with reporter.stage("inpainting") as on_progress:
        aspect = job.plate_header.pixel_aspect
        return inpaint_surround(layers, job.display, aspect, model, on_progress)


def _rendered(job: Job, reader: ShotReader, layers: Layers, reporter: Reporter) -> Passes:
    """Run the job's method in memory, and return the passes that a render would store."""
    method, results = choose_method(Workspace(job, reader, DiskCache())), dict[str, Analysis]()
    with reporter.stage("analysing") as on_progress:
        for count, task in enumerate(tasks := method.tasks()):
            share = part_of(on_progress, count, len(tasks))
            results[task.name] = task.run(results.__getitem__, share)
    passes = method.apply(layers, results.__getitem__).behind(layers.holdout)
    passes, depth = (
        clip_to_format(job, passes, layers.plate),
        pass_depth(reader.plate_image(layers.frame)),
    )

    def rounded(pixels: Pixels) -> Pixels:
        return to_float(to_stored(pixels, depth))

    elements = {name: rounded(rgba) for name, rgba in passes.elements.items()}
    return Passes(rounded(passes.shadow), rounded(passes.light), elements)
