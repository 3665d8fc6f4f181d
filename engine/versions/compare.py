"""Draws the difference between two renders, or a wipe from one to the other."""

import numpy as np

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Colours, Pixels
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.compare import ComparedComp, DrawComparison
from mvoc.engine.files.images import Image, read_image, to_stored, write_image
from mvoc.engine.files.thumbnails import labelled
from mvoc.engine.pixels.layers import size_of
from mvoc.engine.pixels.parallel.threads import map_ahead


def draw_comparison(work: DrawComparison, reporter: Reporter) -> Done:
    colours, spaces = Colours(work.ocio), work.comps[0].spaces
    shown = colours.quick_display(spaces.comp, spaces.working, work.view)

    def linear(comp: ComparedComp, frame: int) -> Pixels:
        values = read_image(comp.files.file(frame)).displayed()[..., :3]
        finite = np.nan_to_num(values, posinf=0, neginf=0)
        return colours.convert(finite, comp.spaces.comp, spaces.working)

    def draw(frame: int) -> None:
        first, second = (linear(comp, frame) for comp in work.comps)
        if first.shape != second.shape:
            raise InputError("the two versions differ in size, so only their settings compare.")
        middle = first.shape[1] // 2
        wiped = np.hstack([first[:, :middle], second[:, middle:]])
        codes = to_stored(
            shown(wiped if work.show == "wipe" else abs(first - second)), np.dtype("u1")
        )
        label = f"{frame} | {work.show} | {' | '.join(comp.name for comp in work.comps)}"
        write_image(work.target.file(frame), Image.plain(labelled(codes, label)))

    size = size_of(linear(work.comps[0], work.frames.first))
    with reporter.stage("comparing") as on_progress:
        for count, _ in enumerate(map_ahead(draw, work.frames.numbers, size), 1):
            on_progress(count / work.frames.count)
    return Done(rendered=work.frames.count)
