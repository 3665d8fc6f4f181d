"""Nuke's "Key this frame" button: records the frame, and builds a paste to paint the key on."""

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
    """Build the paste from Nuke nodes, and return a RotoPaint node on top for the artist."""
    # This paste must equal mvoc's own, since mvoc learns any difference as part of the look.
    comp, elements = inputs.plate(node), inputs.elements(node)
    x, y = node.xpos() + 4 * _STEP_X, node.ypos() - (2 * len(elements) + 1) * _STEP_Y
    for each in elements:
        picture = each.picture
        for row, (matte, factor, label) in enumerate(_masks(each, node.input(inputs.HOLDOUT))):
            picture = _multiplied(picture, matte, factor, label)
            picture.setXYpos(x - (2 - row) * _STEP_X, y + _STEP_Y)
        comp = script.make("Merge2", comp, picture, operation="over", output="rgb", bbox="B")
        comp.setXYpos(x, y + _STEP_Y)
        y += 2 * _STEP_Y
    paint = script.make("RotoPaint", comp, label="mvoc key")
    paint.setXYpos(x, y)
    return paint


def _masks(element: inputs.ElementInput, holdout: Any) -> list[tuple[Any, str, str]]:
    """Return the element's matte and the holdout, each as (node, factor, label).

    The factor is the text of an expression by which to multiply the element. In that text, `Aa` is
    the mask's alpha and `Ba` is the element's.
    """
    masks = []
    if element.matte is not None:
        cover = _coverage(element.matte)
        # Scale the element so that its alpha becomes min(matte, alpha). Multiplying by the matte
        # would thin the soft edges when the matte is a copy of the alpha.
        lower = f"(Ba > 0 ? min({cover}, Ba) / Ba : {cover})"
        factor = lower if script.has_alpha(element.picture) else cover
        masks.append((element.matte, factor, "matte"))
    if holdout is not None:
        masks.append((holdout, f"(1 - {_coverage(holdout)})", "holdout"))
    return masks


def _coverage(matte: Any) -> str:
    return "clamp(Aa)" if script.has_alpha(matte) else "clamp(max(Ar, Ag, Ab))"


def _multiplied(picture: Any, matte: Any, factor: str, label: str) -> Any:
    channels = ("Br", "Bg", "Bb", "Ba" if script.has_alpha(picture) else "1")
    products = {f"expr{index}": f"{each} * {factor}" for index, each in enumerate(channels)}
    return script.make("MergeExpression", picture, matte, label=label, **products)
