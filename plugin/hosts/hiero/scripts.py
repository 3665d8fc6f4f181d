"""Builds the Nuke script that bakes one Hiero track item, without changing the project."""

from __future__ import annotations

from inspect import signature
from typing import Any

from hiero import core
from hiero.core import FnNukeHelpersV2 as writers
from hiero.core import nuke as nk

from ...host import Size
from . import effects, paths


def _picture_nodes(item: Any) -> list[Any]:
    """Return the nodes that show the item ungraded, on its frames and in the sequence's format."""
    script = nk.ScriptWriter()
    parameters = writers.ScriptWriteParameters(
        includeEffects=False,
        # Retime to whole frames, as the timeline's viewer does.
        retimeMethod="Frame",
        reformatMethod={"to_type": nk.ReformatNode.kCompReformatToSequence},
    )
    write = writers.TrackItemScriptWriter(item, parameters).writeToScript
    # Later releases add the fades too, in nodes that are named by the clock. `_time_clip` has them.
    fades = {"addTransitions": False} if "addTransitions" in signature(write).parameters else {}
    write(script, addTimeClip=False, projectSettings=item.project().extractSettings(), **fades)
    for effect in effects.non_grade(item):
        effect.addToNukeScript(script, addLifetime=not effect.linkedItems())
    script.addNode(_time_clip(item))
    # Drop metadata nodes: they hold names and tags, whose brackets Nuke would run as TCL.
    nodes = [node for node in script.getNodes() if node.type() != "ModifyMetaData"]
    if nodes[0].type() == "Read" and not is_nuke_script(item):
        nodes[0].setKnob("file", paths.for_script(paths.path_of(item.source())))
    return nodes


def is_nuke_script(item: Any) -> bool:
    return paths.path_of(item.source()).lower().endswith((".nk", ".nknc", ".nkind"))


def script_suffix() -> str:
    """Return the only kind of script that this edition of Nuke renders."""
    return ".nknc" if core.isNC() else ".nkind" if core.isIndie() else ".nk"


def script_of(item: Any, frames: range, outputs: list[Any]) -> Any:
    root = nk.RootNode(frames[0], frames[-1], fps=item.parentSequence().framerate().toFloat())
    root.addProjectSettings(item.project().extractSettings())
    script = nk.ScriptWriter()
    for node in [root, *_picture_nodes(item), *outputs]:
        script.addNode(node)
    return script


def output_nodes(path: str, size: Size, pixel_aspect: float) -> list[Any]:
    shape = f"{size[0]} {size[1]} 0 0 {size[0]} {size[1]} {pixel_aspect:g}"
    write = nk.Node(
        "Write",
        file=paths.for_script(path),
        file_type="exr",
        channels="rgba",
        datatype="16 bit half",
        # Leave the pixels in the working space, whatever the project's default for float files is.
        raw="true",
    )
    # Nuke merges this Reformat with the earlier one, so a large plate keeps its detail.
    return [nk.ReformatNode(resize=nk.ReformatNode.kResizeDistort, format=shape), write]


def _time_clip(item: Any) -> Any:
    first, source = item.timelineIn(), item.source()
    node = nk.TimeClipNode(first, item.timelineOut(), source.sourceIn(), source.sourceOut(), first)
    for fade in effects.transitions(item):
        knob = "fadeIn" if fade.alignment() == core.Transition.kFadeIn else "fadeOut"
        node.setKnob(knob, fade.timelineOut() - fade.timelineIn())
        node.setKnob(f"{knob}Type", "linear")
    return node
