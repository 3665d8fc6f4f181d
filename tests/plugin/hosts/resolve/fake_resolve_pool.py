"""The fake Resolve's media pool."""

from pathlib import Path

import OpenImageIO as oiio
from fake_resolve_base import Remote
from fake_resolve_item import Grade, TimelineItem
from fake_resolve_timeline import Timeline

_STILL_FRAMES = 120


class Folder(Remote):
    def __init__(self, app, name):
        super().__init__(app)
        self._name, self._clips, self._folders = name, [], []

    def GetName(self):
        return self._name

    def GetClipList(self):
        return list(self._clips)

    def GetSubFolderList(self):
        return list(self._folders)


class MediaPoolItem(Remote):
    def __init__(self, project, pattern, numbers):
        super().__init__(project._app)
        self._project, self._pattern, self._numbers = project, pattern, numbers
        self._files = [pattern % n for n in numbers] if numbers else [pattern]
        # The grade that is shared by every use of this clip.
        self._remote_grade = Grade()
        spec = oiio.ImageBuf(self._files[0]).spec()
        span = f"[{numbers[0]}-{numbers[-1]}]" if numbers else ""
        self._start = numbers[0] if numbers and self._app._counts_by_file_number else 0
        self._properties = {
            "Clip Name": Path(pattern.replace("%04d", span)).name,
            "File Path": pattern.replace("%04d", span),
            "Resolution": f"{spec.width}x{spec.height}",
            "FPS": float(project._settings["timelineFrameRate"]),
            "Start": str(numbers[0] if numbers else 0),
            "Alpha mode": "Premultiplied" if spec.nchannels == 4 else "None",
            "Input Color Space": "Project",
            "IDT": "Project",
            "Input LUT": "",
            "H-FLIP": "Off",
            "PAR": "Square",
        }

    def GetName(self):
        return self._properties["Clip Name"]

    def GetUniqueId(self):
        return self._id

    def GetClipProperty(self, name=None):
        items = (item for timeline in self._project._timelines for item in timeline._items())
        found = {**self._properties, "Usage": str(sum(item._media is self for item in items))}
        return found.get(name) if name else found

    def SetClipProperty(self, name, value):
        is_split = self._project._settings["separateColorSpaceAndGamma"] == "1"
        if name not in self._properties or (is_split and name.startswith("Input")):
            return False
        self._properties[name] = float(value) if name == "FPS" else value
        return True


class MediaPool(Remote):
    def __init__(self, project):
        super().__init__(project._app)
        self._project = project
        self._root = self._open = Folder(self._app, "Master")

    def GetRootFolder(self):
        return self._root

    def GetCurrentFolder(self):
        return self._open

    def SetCurrentFolder(self, folder):
        self._open = folder
        return True

    def AddSubFolder(self, parent, name):
        parent._folders.append(Folder(self._app, name))
        return parent._folders[-1]

    def DeleteFolders(self, folders):
        for folder in folders:
            self.DeleteClips(list(folder._clips))
            self._root._folders.remove(folder)
        return True

    def ImportMedia(self, entries):
        (entry,) = entries
        if isinstance(entry, str):
            pattern, numbers = entry, None
        else:
            pattern, numbers = entry["FilePath"], range(entry["StartIndex"], entry["EndIndex"] + 1)
        first = pattern % numbers[0] if numbers else pattern
        if self._app._page == "deliver" or not Path(first).is_file():
            return []
        self._open._clips.append(MediaPoolItem(self._project, pattern, numbers))
        return self._open._clips[-1:]

    def DeleteClips(self, clips):
        """Delete clips from the pool, which also removes them from every timeline."""
        for folder in self._folders():
            folder._clips = [clip for clip in folder._clips if clip not in clips]
        for timeline in self._project._timelines:
            timeline._remove([item for item in timeline._items() if item._media in clips])
        return True

    def CreateEmptyTimeline(self, name):
        return self._add(Timeline(self._project, name))

    def DeleteTimelines(self, timelines):
        project = self._project
        assert not project._rendering, "Resolve hangs"
        for timeline in timelines:
            project._timelines.remove(timeline)
            self.DeleteClips([timeline])
        if project._shown in timelines:
            project._shown = None
        return True

    def AppendToTimeline(self, entries):
        """Append clips. Like Resolve, return an item even for a clip that was dropped."""
        (entry,) = entries
        timeline, media = self._project._shown, entry["mediaPoolItem"]
        offset, length = entry["startFrame"] - media._start, entry["endFrame"] - entry["startFrame"]
        length += self._app._end_is_inclusive
        if not media._numbers:
            offset, length = 0, _STILL_FRAMES
        elif offset < 0 or offset + length > len(media._files):
            return [None]
        else:
            rate = float(timeline._effective()["timelineFrameRate"])
            length = int(length * rate / media._properties["FPS"])
        item = TimelineItem(timeline, media, entry["recordFrame"], length, offset)
        track = timeline._tracks[entry["trackIndex"] - 1]
        if not any(set(item._frames()) & set(other._frames()) for other in track.items):
            track.items.append(item)
        return [item]

    def _add(self, timeline):
        """A new timeline lands in the open bin, and is shown."""
        if any(each._name == timeline._name for each in self._project._timelines):
            return None
        self._project._timelines.append(timeline)
        self._open._clips.append(timeline)
        self._project._shown = timeline
        return timeline

    def _folders(self):
        return [self._root, *self._root._folders]
