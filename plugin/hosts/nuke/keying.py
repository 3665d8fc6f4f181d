"""Makes a frame a key, and gives the artist something to paint it on."""

from __future__ import annotations

from typing import Any

from . import inputs, panel, script

_STEP_X, _STEP_Y = 130, 70


def key_frame(node: Any, frame: int) -> None:
    frames = sorted({*panel.key_frames(node), frame})
    paint = None
    with script.undo_step("mvoc: key this frame"):
        if node.input(inputs.KEY) is None:
            with node.parent():
                paint = _paint_on_paste(node)
            node.setInput(inputs.KEY, paint)
        node["key_frames"].setValue(" ".join(map(str, frames)))
    source = node.input(inputs.KEY).name()
    panel.show(node, f"Frame {frame} is a key. View {source} and make it look right.")
    if paint is not None:
        paint.showControlPanel()


def _paint_on_paste(node: Any) -> Any:
    """The same paste as mvoc's own, so that all it learns is what the artist then changes."""
    comp, elements = inputs.plate(node), inputs.elements(node)
    x, y = node.xpos() + 4 * _STEP_X, node.ypos() - (2 * len(elements) + 1) * _STEP_Y
    for each in elements:
        picture = each.picture
        for row, (matte, share, label) in enumerate(_cuts(each, node.input(inputs.HOLDOUT))):
            picture = _scaled(picture, matte, share, label)
            picture.setXYpos(x - (2 - row) * _STEP_X, y + _STEP_Y)
        comp = script.make("Merge2", comp, picture, operation="over", output="rgb", bbox="B")
        comp.setXYpos(x, y + _STEP_Y)
        y += 2 * _STEP_Y
    paint = script.make("RotoPaint", comp, label="mvoc key")
    paint.setXYpos(x, y)
    return paint


def _cuts(element: inputs.Element, holdout: Any) -> list[tuple[Any, str, str]]:
    """Each matte, with the share of the element (B) that it (A) leaves."""
    cuts = []
    if element.matte is not None:
        cover = _coverage(element.matte)
        # The lower of matte and alpha, not their product: a matte is often a copy of the alpha.
        lower = f"(Ba > 0 ? min({cover}, Ba) / Ba : {cover})"
        cuts.append((element.matte, lower if script.has_alpha(element.picture) else cover, "matte"))
    if holdout is not None:
        cuts.append((holdout, f"(1 - {_coverage(holdout)})", "holdout"))
    return cuts


def _coverage(matte: Any) -> str:
    return "clamp(Aa)" if script.has_alpha(matte) else "clamp(max(Ar, Ag, Ab))"


def _scaled(picture: Any, matte: Any, share: str, label: str) -> Any:
    channels = ("Br", "Bg", "Bb", "Ba" if script.has_alpha(picture) else "1")
    products = {f"expr{index}": f"{each} * {share}" for index, each in enumerate(channels)}
    return script.make("MergeExpression", picture, matte, label=label, **products)
