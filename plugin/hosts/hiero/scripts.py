"""Writes one track item, alone and ungraded, as a Nuke script. The project is only read."""

from __future__ import annotations

from typing import Any

from hiero import core
from hiero.core import FnNukeHelpersV2 as writers
from hiero.core import nuke as nk

from ...host import Size
from . import effects, paths


def picture(item: Any) -> list[Any]:
    """The nodes that show it on its own frames and in the sequence's format."""
    script = nk.ScriptWriter()
    parameters = writers.ScriptWriteParameters(
        includeEffects=False,
        # Whole frames, as the timeline's viewer shows them.
        retimeMethod="Frame",
        reformatMethod={"to_type": nk.ReformatNode.kCompReformatToSequence},
    )
    writers.TrackItemScriptWriter(item, parameters).writeToScript(
        script, addTimeClip=False, projectSettings=item.project().extractSettings()
    )
    for effect in effects.shaping(item):
        effect.addToNukeScript(script, addLifetime=not effect.linkedItems())
    script.addNode(_cut(item))
    # These hold names and tags, in which Nuke would run whatever stands in brackets.
    nodes = [node for node in script.getNodes() if node.type() != "ModifyMetaData"]
    if nodes[0].type() == "Read" and not is_comp(item):
        nodes[0].setKnob("file", paths.for_script(paths.path_of(item.source())))
    return nodes


def is_comp(item: Any) -> bool:
    """A Nuke script on the timeline, for which Hiero reads the script's render."""
    return paths.path_of(item.source()).lower().endswith((".nk", ".nknc", ".nkind"))


def script_of(item: Any, frames: range, ending: list[Any]) -> Any:
    root = nk.RootNode(frames[0], frames[-1], fps=item.parentSequence().framerate().toFloat())
    root.addProjectSettings(item.project().extractSettings())
    script = nk.ScriptWriter()
    for node in [root, *picture(item), *ending]:
        script.addNode(node)
    return script


def output(path: str, size: Size, pixel_aspect: float) -> list[Any]:
    """Nuke joins this reformat to those before it, so a large plate's detail is not lost."""
    shape = f"{size[0]} {size[1]} 0 0 {size[0]} {size[1]} {pixel_aspect:g}"
    write = nk.Node(
        "Write",
        file=paths.for_script(path),
        file_type="exr",
        channels="rgba",
        datatype="16 bit half",
        # In the working space, whatever the project's default for float files.
        raw="true",
    )
    return [nk.ReformatNode(resize=nk.ReformatNode.kResizeDistort, format=shape), write]


def _cut(item: Any) -> Any:
    """Its range, and its fades."""
    first, source = item.timelineIn(), item.source()
    node = nk.TimeClipNode(first, item.timelineOut(), source.sourceIn(), source.sourceOut(), first)
    for fade in effects.transitions(item):
        knob = "fadeIn" if fade.alignment() == core.Transition.kFadeIn else "fadeOut"
        node.setKnob(knob, fade.timelineOut() - fade.timelineIn())
        node.setKnob(f"{knob}Type", "linear")
    return node
