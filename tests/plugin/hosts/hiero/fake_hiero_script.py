"""`hiero.core.nuke` and `FnNukeHelpersV2`, which turn track items into Nuke scripts.

Like the real ones they escape nothing, and write names and tags where Nuke evaluates them.
"""

import time
from pathlib import Path


class Node:
    def __init__(self, nodeType, **keywords):
        self._type, self._knobs = nodeType, keywords

    def type(self):
        return self._type

    def setKnob(self, knobName, knobValue):
        self._knobs[knobName] = knobValue

    def _text(self):
        def written(value):
            if isinstance(value, str):
                return value if value.startswith(("{", '"')) else f'"{value}"'
            return "{{{} {}}}".format(*value) if isinstance(value, list) else float(value)

        knobs = "".join(f" {name} {written(value)}\n" for name, value in self._knobs.items())
        return f"{self._type} {{\n{knobs}}}\n"


class RootNode(Node):
    def __init__(self, first_frame, last_frame, fps=None):
        super().__init__("Root", first_frame=first_frame, last_frame=last_frame, fps=fps)

    def addProjectSettings(self, projectSettings):
        self.setKnob("config", projectSettings["ocioConfigPath"] or projectSettings["_bundled"])
        self.setKnob("workingSpaceLUT", projectSettings["lutSettingWorkingSpace"])
        self.setKnob("floatLut", projectSettings["lutSettingFloat"])


class ReformatNode(Node):
    kCompReformatToSequence = "To Sequence Resolution"
    kResizeDistort = "distort"

    def __init__(self, resize="width", center=True, format=None):
        super().__init__("Reformat", resize=resize, center=center, format=format)


class TimeClipNode(Node):
    def __init__(self, ifirst, ilast, origFirst, origLast, startTime):
        assert startTime == ifirst, "a shift in time is not modelled"
        super().__init__("TimeClip", first=ifirst, last=ilast)


class ScriptWriter:
    def __init__(self):
        self._nodes = []

    def __repr__(self):
        return "".join(node._text() for node in self._nodes)

    def addNode(self, node):
        self._nodes.append(node)

    def getNodes(self):
        return self._nodes

    def writeToDisk(self, scriptFilename):
        Path(scriptFilename).write_text(str(self), encoding="utf-8")


class ScriptWriteParameters:
    def __init__(self, *, includeEffects=True, retimeMethod=None, reformatMethod=None):
        self._effects, self._retimes = includeEffects, retimeMethod is not None
        self._reformats = reformatMethod == {"to_type": ReformatNode.kCompReformatToSequence}


class TrackItemScriptWriter:
    def __init__(self, trackItem, params):
        self._item, self._params = trackItem, params

    """The writer of Hiero 15.0, which leaves an item's fades to its track's writer."""

    def writeToScript(self, script, *, addTimeClip=True, projectSettings=None):
        item, clip = self._item, self._item.source()
        read = Node(
            "Read",
            # Hiero treats backslashes as Windows separators, which breaks any escape.
            file=clip._knob.replace("\\", "/"),
            first=clip.sourceIn(),
            last=clip.sourceOut(),
            frame=item.timelineIn() - item.sourceIn(),
            colorspace=clip.sourceMediaColourTransform(),
            raw=clip.readNode()["raw"].value(),
        )
        script.addNode(read)
        script.addNode(Node("ModifyMetaData", shot=item.name(), track=item.parentTrack().name()))
        if self._params._retimes and item.playbackSpeed() != 1:
            timing = {"from": item.timelineIn(), "speed": item.playbackSpeed()}
            script.addNode(Node("OFlow2", **timing))
        if self._params._reformats:
            state, frame = item.reformatState(), item.parentSequence().format()
            fit = ("none", True)
            if state.type() != "disabled":
                fit = state.resizeType(), state.resizeCenter()
            script.addNode(ReformatNode(*fit, format=f"{frame.width()} {frame.height()}"))
        for effect in item.linkedItems() if self._params._effects else ():
            effect.addToNukeScript(script, addLifetime=False)
        if addTimeClip:
            first = item.timelineIn()
            script.addNode(TimeClipNode(first, item.timelineOut(), 0, 0, first))


class FadingScriptWriter(TrackItemScriptWriter):
    """The writer of later releases, which adds an item's fades in nodes named by the clock."""

    def writeToScript(self, script, *, addTransitions=True, **options):
        super().writeToScript(script, **options)
        item, fades = self._item, {}
        for knob, fade in (("fadeIn", item.inTransition()), ("fadeOut", item.outTransition())):
            fades |= {knob: fade.timelineOut() - fade.timelineIn()} if fade else {}
        if addTransitions and fades:
            span = {"first": item.timelineIn(), "last": item.timelineOut()}
            script.addNode(Node("TimeClip", name=f"N{time.monotonic_ns()}", **span, **fades))
