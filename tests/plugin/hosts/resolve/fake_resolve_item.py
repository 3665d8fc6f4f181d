"""The items on the fake Resolve's tracks, and their grades."""

import copy
from dataclasses import dataclass

from fake_resolve_base import Remote

INSPECTOR = {"Pan": 0.0, "CropLeft": 0.0, "Opacity": 100.0, "CompositeMode": 0, "Scaling": 0}


@dataclass
class Grade:
    gain: float = 1
    tools: tuple = ()


class Graph(Remote):
    def __init__(self, app, grade):
        super().__init__(app)
        self._grade = grade

    def GetNumNodes(self):
        return 1

    def GetToolsInNode(self, _node):
        return list(self._grade.tools) or None

    def ResetAllGrades(self):
        self._grade.gain, self._grade.tools = 1, ()
        return True


class ColorGroup(Remote):
    def __init__(self, app, gain):
        super().__init__(app)
        self._gain = gain


class Transition(Remote):
    """A transition, which Resolve lists among a track's clips."""

    def __init__(self, app, start, length):
        super().__init__(app)
        self._start, self._length = start, length

    def GetStart(self):
        return self._start

    def GetDuration(self):
        return self._length

    def GetMediaPoolItem(self):
        return None

    def GetProperty(self):
        return {}


class TimelineItem(Remote):
    def __init__(self, timeline, media, start, length, offset):
        super().__init__(timeline._app)
        self._media, self._start, self._length, self._offset = media, start, length, offset
        self._is_on, self._inspector = True, dict(INSPECTOR)
        self._frame_width = int(timeline._effective()["timelineResolutionWidth"])
        self._grade, self._version, self._group = Grade(), "Version 1", None
        # Only the export shows these. A transition is its frame counts before and after the cut.
        self._speed, self._pan_keys, self._fade_in, self._transition = 1, {}, 0, None
        self._is_compound = False
        # Neither the API nor the export shows what a Fusion comp does.
        self._fusion_gain = None

    def GetName(self):
        return self._media._properties["Clip Name"]

    def GetUniqueId(self):
        return self._id

    def GetMediaPoolItem(self):
        return self._media

    def GetStart(self):
        return self._start

    def GetDuration(self):
        return self._length

    def GetLeftOffset(self):
        return int(self._offset / self._speed)

    def GetSourceStartFrame(self):
        return max(self._offset - 1, 0)

    def GetSourceEndFrame(self):
        return self._offset + int(self._length * self._speed)

    def GetClipEnabled(self):
        return self._is_on

    def SetClipEnabled(self, is_on):
        self._is_on = is_on
        return True

    def GetProperty(self, name=None):
        return self._inspector.get(name) if name else dict(self._inspector)

    def SetProperty(self, name, value):
        if name not in INSPECTOR:
            return False
        self._inspector[name] = value
        return True

    def GetFusionCompCount(self):
        return int(self._fusion_gain is not None)

    def GetNodeGraph(self, layer=1):
        return Graph(self._app, self._grade) if layer == 1 else None

    def AddVersion(self, name, is_remote):
        assert not is_remote
        self._grade, self._version = copy.copy(self._grade), name
        return True

    def LoadVersionByName(self, name, _is_remote):
        return name == self._version

    def GetCurrentVersion(self):
        is_remote = self._grade is self._media._remote_grade
        return {"versionName": self._version, "versionType": int(is_remote)}

    def CopyGrades(self, items):
        for item in items:
            item._grade = copy.copy(self._grade)
        return True

    def GetColorGroup(self):
        return self._group

    def AssignToColorGroup(self, group):
        self._group = group
        return True

    def RemoveFromColorGroup(self):
        self._group = None
        return True

    def _frames(self):
        return range(self._start, self._start + self._length)

    def _twin(self):
        twin = copy.copy(self)
        Remote.__init__(twin, self._app)
        twin._inspector = dict(self._inspector)
        if self._grade is not self._media._remote_grade:
            twin._grade = copy.copy(self._grade)
        return twin
