"""Makes a picture to start a key from: the paste, a render of it, or a model's inpainting of it."""

from contextlib import closing

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import pass_files
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.inpaint import InpaintRequest
from mvoc.bridge.work.kinds import Render
from mvoc.engine.files.images import read_image
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.key.export import export_key
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes
from mvoc.engine.render.run import render


def inpaint(request: InpaintRequest, reporter: Reporter) -> Done:
    job = request.job
    with closing(ShotReader(job, reporter.notice)) as reader:
        layers = reader.layers(job.frames.first)
    export_key(job, request.path, _passes(request, layers, reporter).comp(layers.plate))
    return Done(rendered=1)


def _passes(request: InpaintRequest, layers: Layers, reporter: Reporter) -> Passes:
    job = request.job
    if request.inpainter is None and job.settings.method == "paste":
        return Passes.pasted(layers)
    if not any(np.any(rgba[..., 3] > 0.5) for rgba in layers.elements.values()):
        raise InputError(f"no element shows on frame {layers.frame}. Choose another --frame.")
    if request.inpainter is None:
        return _rendered(job, reporter)
    # torch takes seconds to load.
    from mvoc.engine.key.inpaint_model import InpaintingModel
    from mvoc.engine.key.inpaint_surround import inpaint_surround

    with reporter.stage("loading the model"):
        model = InpaintingModel(request.inpainter)
    with reporter.stage("inpainting") as on_progress:
        aspect = job.header(job.shot.plate).pixel_aspect
        return inpaint_surround(layers, job.display, aspect, model, on_progress)


def _rendered(job: Job, reporter: Reporter) -> Passes:
    """The passes and not the comp, whose file would round the untouched plate."""
    render(Render(job=job), reporter)
    files = pass_files(job)

    def read(name: str) -> Pixels:
        return read_image(files[name].file(job.frames.first)).displayed()

    elements = {name: read(f"element/{name}") for name in job.shot.element_names}
    return Passes(read("shadow"), read("light"), elements)
