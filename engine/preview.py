"""Renders one frame at preview size for the viewer, and caches it for the next small change."""

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Colours, Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.look import Look, Lookbook
from mvoc.bridge.work.preview import ElementGuide, FrameFile, Preview, PreviewRequest, ShowFrame
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import read_image, to_stored
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.methods.choose import choose_method
from mvoc.engine.methods.method import Workspace
from mvoc.engine.pixels.body import body_of
from mvoc.engine.pixels.boxes import Size
from mvoc.engine.pixels.layers import Layers, resized, size_of
from mvoc.engine.pixels.memo import Memo
from mvoc.engine.pixels.parallel.threads import disable_ipp
from mvoc.engine.pixels.passes import Passes


class _OpenFootage:
    """A shot's open files and decoded frames, kept while the artist adjusts the shot."""

    def __init__(self, job: Job) -> None:
        self.colours, self.decoder = job.colours, Decoder(job, lambda *_: None)
        self.current_memo, self.read_ahead_memo = Memo(), Memo()


_cache: dict[object, _OpenFootage] = {}


def preview(work: ShowFrame, _reporter: Reporter) -> Done:
    disable_ipp()
    request = work.request
    job, footage = request.job, _open_footage(request)
    size = _preview_size(job, request.side)
    if isinstance(request.show, FrameFile):
        return _whole_frame(resized(_read_file(request.show, job, footage.colours), size))
    # Frames that are read ahead use their own memo, so they do not evict the current frame.
    memo = footage.current_memo if request.is_current else footage.read_ahead_memo
    reader = ShotReader(job, lambda *_: None, size, footage.decoder, memo)
    if request.show == "plate":
        return _whole_frame(reader.plate(request.frame))
    inputs = request.frame, job.shot.elements
    layers = memo.get(size, inputs, lambda: reader.layers(request.frame))
    if request.show == "key":
        return _whole_frame(reader.raw_key(layers))
    passes, book = Passes.pasted(layers), None
    if request.show != "paste":
        method, results = choose_method(Workspace(job, reader, DiskCache())), Analyses(job).result
        passes, book = method.passes(layers, results), method.look(results)
    looks = _looks(layers, book)
    guides = _guides(layers, looks, job.plate_header.width / size[0])
    if request.show in ("paste", "comp"):
        shown = Preview(size=size_of(layers.plate), box=passes.bounds, channels=3)
        pixels = passes.changed_part(layers.plate)
    else:
        pixels = _named_pass(request.show, passes)
        shown = Preview.of(pixels)
    return _answer(shown.replace(guides=guides, looks=looks), pixels)


def _open_footage(request: PreviewRequest) -> _OpenFootage:
    job = request.job
    clips = tuple(layer.clip for layer in job.shot.layers())
    key = clips, job.settings.ocio, request.revision
    if key not in _cache:
        while _cache:
            _cache.popitem()[1].decoder.close()
        _cache[key] = _OpenFootage(job)
    return _cache[key]


def _preview_size(job: Job, side: int) -> Size:
    width, height = job.plate_header.size
    zoom = min(side / max(width, height), 1)
    return max(round(width * zoom), 1), max(round(height * zoom), 1)


def _read_file(file: FrameFile, job: Job, colours: Colours) -> Pixels:
    values = np.nan_to_num(read_image(file.path).displayed(), posinf=0, neginf=0)
    if values.shape[2] < 3:
        return np.repeat(values[..., :1], 3, axis=2)
    values[..., :3] = colours.convert(values[..., :3], file.colour_space, job.working_space)
    return values


def _looks(layers: Layers, book: Lookbook | None) -> dict[str, Look]:
    names = layers.elements
    return {x: look for x in names if book and (look := book.nearest(x, layers.frame))}


def _guides(layers: Layers, looks: dict[str, Look], zoom: float) -> dict[str, ElementGuide]:
    guides = {}
    for name in layers.elements:
        if body := body_of(layers, name):
            guides[name] = ElementGuide(
                box=np.multiply(body.tight, zoom).tolist(),
                foot=(zoom * body.foot[0], zoom * body.foot[1]),
                look=looks.get(name),
            )
    return guides


def _named_pass(name: str, passes: Passes) -> Pixels:
    if name == "effect":
        return np.repeat(passes.effect[..., None].astype(np.float32), 3, axis=2)
    named = {f"element/{element}": rgba for element, rgba in passes.elements.items()}
    named |= {"shadow": passes.shadow, "light": passes.light}
    if name not in named:
        raise InputError(f"there is no pass '{name}'. Choose one of {', '.join(named)}.")
    return named[name]


def _whole_frame(pixels: Pixels) -> Done:
    return _answer(Preview.of(pixels), pixels)


def _answer(shown: Preview, pixels: Pixels) -> Done:
    half_floats = to_stored(pixels, np.dtype(np.float16)).astype("<f2", copy=False)
    return Done.with_answer(shown).replace(payload=half_floats.tobytes())
