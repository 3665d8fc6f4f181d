"""Makes a picture to start a key from: the paste, a render of it, or a model's repainting of it."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import LINEAR_REC709, SRGB, Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.snapshot import take_snapshot
from mvoc.bridge.media.image_tags import set_colour_tags
from mvoc.bridge.media.probe import is_same_format
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter, part_of
from mvoc.bridge.work.inpaint import Inpaint, InpaintRequest
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.comp import clip_to_format, new_spec
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import Image, to_float, to_stored, write_image
from mvoc.engine.files.inputs import InputGuard
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.writer import pass_depth
from mvoc.engine.key.exported import remember_export
from mvoc.engine.methods.choose import choose_method
from mvoc.engine.methods.method import Analysis, Workspace
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.parallel.threads import disable_ipp
from mvoc.engine.pixels.passes import Passes
from mvoc.engine.render.planning import needed_tasks
from mvoc.engine.render.task_cache import TaskCache


def make_key_picture(work: Inpaint, reporter: Reporter) -> Done:
    disable_ipp()
    request, job = work.request, work.request.job
    with closing(ShotReader(job, reporter.notice)) as reader:
        layers = reader.layers(job.frames.first)
        comp = _passes(request, layers, reporter).comp(layers.plate)
        _export_key(job, request.path, comp, reader.plate_image(layers.frame).spec)
    if request.export_id:
        remember_export(request.export_id, comp)
    return Done(rendered=1)


def _passes(request: InpaintRequest, layers: Layers, reporter: Reporter) -> Passes:
    job = request.job
    if request.inpainter is None and job.settings.method == "paste":
        return Passes.pasted(layers)
    shows = any(np.any(rgba[..., 3] > 0.5) for rgba in layers.elements.values())
    if not (shows or request.export_id):
        raise InputError(f"no element shows on frame {layers.frame}. Choose another --frame.")
    if request.inpainter is None:
        return _rendered(job, layers.frame, reporter)
    # Import these late, because torch takes seconds to load.
    from mvoc.engine.key.picture_models import load_picture_model
    from mvoc.engine.key.repaint import repainted

    with reporter.stage("loading the model"):
        model = load_picture_model(request.inpainter)
    with reporter.stage("painting") as on_progress:
        return repainted(job, layers, model, on_progress)


def _rendered(job: Job, frame: int, reporter: Reporter) -> Passes:
    """Run the job's method in memory, and return the passes that a render would store."""
    with reporter.stage("checking inputs") as on_progress:
        inputs = take_snapshot(job, on_progress)
    decoder = Decoder(job, reporter.notice, InputGuard(job, inputs))
    with closing(ShotReader(job, reporter.notice, decoder=decoder)) as reader:
        workspace = Workspace(job, reader, DiskCache(), inputs.model_digest, job.threads)
        method, cache = choose_method(workspace), TaskCache(job, inputs)
        tasks, results = needed_tasks(job, method, [frame]), dict[str, Analysis]()
        for text in method.forecast([task.name for task in tasks]):
            reporter.notice(text)
        with reporter.stage("analysing") as on_progress:
            for count, task in enumerate(tasks):
                share = part_of(on_progress, count, len(tasks))
                results[task.name] = cache.result(task, results.__getitem__, share)
        layers, depth = reader.layers(frame), pass_depth(reader.plate_image(frame))
        passes = clip_to_format(job, method.passes(layers, results.__getitem__), layers.plate)

    def rounded(pixels: Pixels) -> Pixels:
        return to_float(to_stored(pixels, depth))

    elements = {name: rounded(rgba) for name, rgba in passes.elements.items()}
    return Passes(rounded(passes.shadow), rounded(passes.light), elements)


def _export_key(job: Job, path: Path, picture: Pixels, plate_spec: Any) -> None:
    """Save a picture so that it is read back unchanged when it is added as a key."""
    # Do not bake in a view: after heavy painting, mvoc might not detect which view to undo.
    plate, space = job.plate_header, _key_space(job, path)
    is_exr = path.suffix.lower() == ".exr"
    holds_floats = is_exr or (_is_like_plate(job, path) and not plate.code_value)
    values = job.colours.convert(picture, job.working_space, space)
    pixels = to_stored(values, np.dtype(np.float32 if holds_floats else np.uint16))
    spec = new_spec(job, Image.plain(pixels), None)
    has_plates_tags = _is_like_plate(job, path) and space == plate.space and not plate.is_overruled
    kept = plate_spec if has_plates_tags else None
    set_colour_tags(spec, path.suffix.lower(), job.colours, space, kept)
    write_image(path, Image(pixels, spec))


def _key_space(job: Job, path: Path) -> str:
    """Return the colour space that a key at this path is read in, once it has been painted."""
    colours, is_exr = job.colours, path.suffix.lower() == ".exr"
    if ruled := colours.by_rule(path):
        return ruled
    if is_exr and colours.interop_id(job.working_space):
        return job.working_space
    if _is_like_plate(job, path):
        return job.plate_header.space
    return colours.standard(LINEAR_REC709 if is_exr else SRGB)


def _is_like_plate(job: Job, path: Path) -> bool:
    return is_same_format(path, job.shot.plate.footage.path)
