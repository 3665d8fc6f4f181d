"""`hiero.core`'s projects, with their bins, clips and tags, their undo stack and their files."""

import pickle
import re
from pathlib import Path

import av
import fake_hiero_nuke
from fake_hiero_edit import Format, Sequence, SequenceBase, TimeBase, _Owned, edit, getter, setter
from support import read

WORKING_SPACE = "scene_linear (Linear Rec.709 (sRGB))"
OTHER_SPACE = "ACES2065-1"


class MediaFileInfo:
    def __init__(self, name, start):
        self._name, self._start = name, start

    filename, startFrame = getter("_name"), getter("_start")


class MediaSource:
    def __init__(self, info):
        self._info = info

    def fileinfos(self):
        return (self._info,)


class Clip(SequenceBase):
    def __init__(self, knob):
        self._knob, self._path = knob, fake_hiero_nuke.file_name(knob)
        super().__init__(Path(self._path).name.partition(".")[0])
        self._space, self._read = OTHER_SPACE, fake_hiero_nuke.Node("Read")
        self._effects, self._views = [], 1
        if not (numbers := self._numbers()):
            raise RuntimeError(f"{self._path}: no media")
        self._first, self._last = numbers[0], numbers[-1]
        if self._path.endswith(".mov"):
            with av.open(self._path) as movie:
                stream = movie.streams.video[0]
                self._last, self._rate = stream.frames - 1, TimeBase(stream.average_rate)
                height, width = stream.height, stream.width
        else:
            height, width, _ = read(fake_hiero_nuke.file_name(knob, self._first)).shape
        self._format = Format(width, height, 1.0, "")

    sourceIn, sourceOut, readNode = getter("_first"), getter("_last"), getter("_read")
    sourceMediaColourTransform, setSourceMediaColourTransform = getter("_space"), setter("_space")

    def duration(self):
        return self._last - self._first + 1

    def hasMultipleViews(self):
        return self._views > 1

    def subTrackItems(self):
        """Return the effects, grouped by track and then by sub-track."""
        return ((tuple(self._effects),),)

    def mediaSource(self):
        listed = f" ({self._first}-{self._last})" if self._pattern() else ""
        return MediaSource(MediaFileInfo(self._path + listed, min(self._numbers(), default=0)))

    def _pattern(self):
        return re.fullmatch(r"(.*?)(?:%0\dd|#+)(\.\w+)", Path(self._path).name)

    def _numbers(self):
        """Return the numbers of the files on disk."""
        if not (pattern := self._pattern()):
            return [0] if Path(self._path).is_file() else []
        names = (path.name for path in Path(self._path).parent.glob(f"{pattern[1]}*{pattern[2]}"))
        return sorted(int(name[len(pattern[1]) : -len(pattern[2])]) for name in names)


class DataCollection:
    def __init__(self):
        self._values = {}

    def hasKey(self, key):
        return key in self._values

    def value(self, key):
        return self._values[key]

    def setValue(self, key, value):
        if not key.startswith("tag.") or not isinstance(value, str):
            raise RuntimeError("a tag holds text, under keys that start with 'tag.'")
        self._values[key] = value


class Tag(_Owned):
    def __init__(self, name):
        self._name, self._metadata = name, DataCollection()

    name, metadata = getter("_name"), getter("_metadata")


class BinItem(_Owned):
    def __init__(self, item):
        self._item, item._parent = item, self

    activeItem = getter("_item")


class Bin(_Owned):
    def __init__(self, name):
        self._name, self._children = name, []

    name = getter("_name")

    def items(self):
        return tuple(self._children)

    def bins(self):
        return tuple(each for each in self._children if isinstance(each, Bin))

    @edit
    def addItem(self, item):
        return self._adopt(item, self._children)

    def createClip(self, path):
        """The path goes into a Read's knob, and so may hold expressions."""
        return self.addItem(BinItem(Clip(path))).activeItem()


class _UndoGroup:
    def __init__(self, project):
        self._project = project

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._project.endUndo()


class Project:
    def __init__(self, application):
        self._application, self._path, self._config, self._modified = application, "", "", False
        self._steps, self._in_group = [], False
        self._own(Bin("clips"), Bin("tags"))

    path, clipsBin, tagsBin = getter("_path"), getter("_clips"), getter("_tags")

    def sequences(self):
        found = (each.activeItem() for each in self._clips.items() if isinstance(each, BinItem))
        return [each for each in found if isinstance(each, Sequence)]

    def lutSettingWorkingSpace(self):
        return WORKING_SPACE

    def setOcioConfigPath(self, path):
        self._config = path

    def extractSettings(self):
        return {
            "ocioConfigPath": self._config,
            "ocioConfigName": "" if self._config else "nuke-default",
            "useOCIOEnvironmentOverride": self._application.ocio_from_environment,
            "lutSettingWorkingSpace": WORKING_SPACE,
            "lutSettingFloat": OTHER_SPACE,
            "_bundled": str(self._application.bundled_config),
        }

    def beginUndo(self, name):
        self._note_edit()
        self._in_group = True
        return _UndoGroup(self)

    def endUndo(self):
        assert self._in_group
        self._in_group = False

    def cancelUndo(self):
        self.endUndo()
        self.undo()

    def undo(self):
        assert not self._in_group
        for part, fields in self._steps.pop():
            vars(part).clear()
            vars(part).update(fields)

    def setModified(self):
        self._modified = True

    def save(self):
        self.saveAs(self._path)

    def saveAs(self, filename):
        self._path, self._modified = filename, False
        self._clips._parent = self._tags._parent = None
        Path(filename).write_bytes(pickle.dumps((self._clips, self._tags, self._config)))
        self._own(self._clips, self._tags)

    def close(self):
        self._application.projects.remove(self)
        self._clips._parent = self._tags._parent = None

    def _load(self, path):
        clips, tags, self._config = pickle.loads(Path(path).read_bytes())
        self._path = path
        self._own(clips, tags)

    def _own(self, clips, tags):
        self._clips, self._tags = clips, tags
        clips._parent = tags._parent = self

    def _project(self):
        return self

    def _note_edit(self):
        if not self._in_group:
            self._steps.append([(part, _fields(part)) for part in _parts(self)])

    def _contents(self):
        """Return the project's contents as text, and the depth of its undo stack."""
        parts = _parts(self)

        def plain(value):
            if isinstance(value, _Owned):
                return parts.index(value)
            if isinstance(value, list):
                return [plain(each) for each in value]
            return pickle.dumps(value).hex() if type(value).__module__ != "builtins" else value

        fields = [{k: plain(v) for k, v in vars(p).items() if k != "_parent"} for p in parts]
        return repr((fields, len(self._steps), self._in_group))


def _fields(part):
    return {name: v.copy() if isinstance(v, list) else v for name, v in vars(part).items()}


def _parts(project):
    parts = [project._clips, project._tags]
    for part in parts:
        for value in (value for name, value in vars(part).items() if name != "_parent"):
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, _Owned) and each not in parts:
                    parts.append(each)
    return parts
