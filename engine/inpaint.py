"""Makes a picture to start a key from: the paste, a render of it, or a model's inpainting of it."""

from contextlib import closing

import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.bridge.errors import InputError
from mvoc.bridge.inpainting import InpaintOrder
from mvoc.bridge.job import Job
from mvoc.bridge.passes import pass_files
from mvoc.bridge.progress import Reporter
from mvoc.bridge.protocol import Done
from mvoc.bridge.work import Render
from mvoc.engine.files.images import read_image
from mvoc.engine.files.key_export import export_key
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.layers import Layers
from mvoc.engine.passes import Passes
from mvoc.engine.render import render


def inpaint(order: InpaintOrder, reporter: Reporter) -> Done:
    job = order.job
    with closing(ShotReader(job, reporter.notice)) as reader:
        layers = reader.layers(job.frames.first)
    export_key(job, order.path, _passes(order, layers, reporter).comp(layers.plate))
    return Done(rendered=1)


def _passes(order: InpaintOrder, layers: Layers, reporter: Reporter) -> Passes:
    job = order.job
    if order.inpainter is None and job.settings.method == "paste":
        return Passes.pasted(layers)
    if not any(np.any(rgba[..., 3] > 0.5) for rgba in layers.elements.values()):
        raise InputError(f"no element shows on frame {layers.frame}. Choose another --frame.")
    if order.inpainter is None:
        return _rendered(job, reporter)
    # torch takes seconds to load.
    from mvoc.engine.inpaint_model import InpaintingModel
    from mvoc.engine.inpaint_surround import inpaint_surround

    with reporter.stage("loading the model"):
        model = InpaintingModel(order.inpainter)
    with reporter.stage("inpainting") as reached:
        aspect = job.header(job.shot.plate).pixel_aspect
        return inpaint_surround(layers, job.display, aspect, model, reached)


def _rendered(job: Job, reporter: Reporter) -> Passes:
    """The passes and not the comp, whose file would round the untouched plate."""
    render(Render(job=job), reporter)
    files = pass_files(job)

    def read(name: str) -> Pixels:
        return read_image(files[name].file(job.frames.first)).displayed()

    elements = {name: read(f"element/{name}") for name in job.shot.element_names}
    return Passes(read("shadow"), read("light"), elements)
