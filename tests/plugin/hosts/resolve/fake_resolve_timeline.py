"""The fake Resolve's timelines."""

import copy
import json
from dataclasses import dataclass, field
from pathlib import Path

from fake_resolve_base import Remote
from fake_resolve_export import exported
from fake_resolve_item import Grade, Graph, Transition

FACTORY_SETTINGS = {
    "timelineResolutionWidth": "1920",
    "timelineResolutionHeight": "1080",
    "timelineFrameRate": 24.0,
    "timelinePixelAspectRatio": "square",
    "timelineInputResMismatchBehavior": "scaleToFit",
    "colorScienceMode": "davinciYRGB",
    "separateColorSpaceAndGamma": "0",
    "colorSpaceInput": "Rec.709 Gamma 2.4",
    "colorSpaceTimeline": "Rec.709 Gamma 2.4",
    "colorSpaceOutput": "Rec.709 Gamma 2.4",
    "outputDRT": "DaVinci",
    "colorAcesIDT": "No Input Transform",
    "colorAcesODT": "sRGB",
    "nodeStackLayers": "1",
}


@dataclass
class Track:
    name: str = ""
    is_on: bool = True
    items: list = field(default_factory=list)


class Timeline(Remote):
    def __init__(self, project, name):
        super().__init__(project._app)
        self._project, self._name, self._own_settings = project, name, None
        self._tracks, self._markers, self._grade, self._selected = [Track()], {}, Grade(), []
        self._start, self._start_timecode, self._timecode = 86400, "01:00:00:00", "01:00:00:00"

    def GetName(self):
        return self._name

    def GetUniqueId(self):
        return self._id

    def GetSetting(self, name=None):
        found = {**self._effective(), "useCustomSettings": str(int(bool(self._own_settings)))}
        return found.get(name, "") if name else found

    def SetSetting(self, name, value):
        """Change a setting. Custom settings start from the factory's, except the frame rate."""
        if name == "useCustomSettings":
            rate = {"timelineFrameRate": self._effective()["timelineFrameRate"]}
            self._own_settings = self._own_settings or {**FACTORY_SETTINGS, **rate}
            return True
        if not self._own_settings or name not in self._own_settings:
            return False
        self._own_settings[name] = value
        return True

    def GetStartFrame(self):
        return self._start

    def GetStartTimecode(self):
        return self._start_timecode

    def GetCurrentTimecode(self):
        return self._timecode

    def SetCurrentTimecode(self, timecode):
        self._timecode = timecode
        return True

    def GetSelectedClips(self):
        return [item for item in self._items() if item in self._selected]

    def GetNodeGraph(self):
        return Graph(self._app, self._grade)

    def GetTrackCount(self, kind):
        return len(self._tracks) if kind == "video" else 0

    def AddTrack(self, _kind, options=None):
        index = options["index"] if options and self._app._inserts_tracks else len(self._tracks) + 1
        self._tracks.insert(index - 1, Track())
        return True

    def DeleteTrack(self, _kind, index):
        return self._is_editable() and bool(self._tracks.pop(index - 1))

    def GetTrackName(self, _kind, index):
        return self._tracks[index - 1].name or f"Video {index}"

    def SetTrackName(self, _kind, index, name):
        self._tracks[index - 1].name = name
        return True

    def GetIsTrackEnabled(self, _kind, index):
        return self._project._shown is self and self._tracks[index - 1].is_on

    def SetTrackEnable(self, _kind, index, is_on):
        if self._is_editable():
            self._tracks[index - 1].is_on = is_on
        return True

    def SetTrackLock(self, _kind, index, _is_locked):
        return index <= len(self._tracks)

    def GetItemListInTrack(self, _kind, index):
        items = self._tracks[index - 1].items
        transitions = [
            Transition(self._app, item._start - item._transition[0], sum(item._transition))
            for item in items
            if item._transition
        ]
        return sorted(items + transitions, key=lambda item: item._start)

    def DeleteClips(self, items, _ripple):
        if self._is_editable():
            self._remove(items)
        return self._is_editable()

    def GetMarkers(self):
        return copy.deepcopy(self._markers)

    def AddMarker(self, frame, colour, name, note, duration, data):
        marker = {"color": colour, "name": name, "note": note, "duration": duration}
        return self._markers.setdefault(frame, new := {**marker, "customData": data}) is new

    def DeleteMarkerAtFrame(self, frame):
        return self._markers.pop(frame, None) is not None

    def DuplicateTimeline(self, name):
        twin = Timeline(self._project, name)
        twin._own_settings, twin._grade = copy.copy(self._own_settings), copy.copy(self._grade)
        twin._start = self._start
        twin._tracks = [
            Track(track.name, track.is_on, [item._twin() for item in track.items])
            for track in self._tracks
        ]
        return self._project._pool._add(twin)

    def Export(self, path, kind, _subtype):
        if kind != self._app.EXPORT_OTIO:
            return False
        return bool(Path(path).write_text(json.dumps(exported(self))))

    def _effective(self):
        return self._own_settings or self._project._settings

    def _is_editable(self):
        return self._project._shown is self and self._app._page == "edit"

    def _items(self):
        return [item for track in self._tracks for item in track.items]

    def _remove(self, items):
        for track in self._tracks:
            track.items = [item for item in track.items if item not in items]
