"""`hiero.core`'s sequences, tracks, items, effects and transitions."""

import copy
import uuid
from functools import wraps

import fake_hiero_nuke
import fake_hiero_script


def edit(method):
    """Record an undo step, unless an undo group is open. Refuse an edit to a locked track."""

    @wraps(method)
    def undoable(self, *arguments, **keywords):
        if getattr(self._parent, "_locked", False):
            raise RuntimeError("the track is locked")
        if project := self._project():
            project._note_edit()
        return method(self, *arguments, **keywords)

    return undoable


def getter(field):
    return lambda self: getattr(self, field)


def setter(field):
    return edit(lambda self, value: setattr(self, field, value))


class _Owned:
    _parent = None

    def __setattr__(self, name, value):
        if not name.startswith("_"):
            raise AttributeError(name)
        super().__setattr__(name, value)

    def _project(self):
        return self._parent and self._parent._project()

    def _adopt(self, child, children):
        assert child._parent is None, "it belongs to something already"
        child._parent = self
        children.append(child)
        return child


class TimeBase:
    def __init__(self, rate):
        self._rate = float(rate)

    def __eq__(self, other):
        return self._rate == other._rate

    toFloat = getter("_rate")


class Format:
    def __init__(self, width, height, pixel_aspect, name):
        self._width, self._height, self._aspect = width, height, pixel_aspect

    width, height, pixelAspect = getter("_width"), getter("_height"), getter("_aspect")


class SequenceBase(_Owned):
    def __init__(self, name):
        self._name, self._guid = name, str(uuid.uuid4())
        # The project's defaults, which are not those of the tests' sequences.
        self._format, self._rate = Format(1920, 1080, 1.0, "HD"), TimeBase(25)

    name, setName = getter("_name"), setter("_name")
    format, setFormat = getter("_format"), setter("_format")
    framerate, setFramerate = getter("_rate"), setter("_rate")

    def project(self):
        return self._project()


class Sequence(SequenceBase):
    def __init__(self, name):
        super().__init__(name)
        self._tracks = []

    guid = getter("_guid")

    def videoTracks(self):
        return tuple(self._tracks)

    @edit
    def addTrack(self, track):
        """Add the track on top, which is the only place that Hiero allows."""
        self._adopt(track, self._tracks)

    @edit
    def removeTrack(self, track):
        self._tracks.remove(track)
        track._parent = None

    def editFinished(self):
        """The viewer and the timeline are not modelled, so there is nothing to redraw."""


class TrackBase(_Owned):
    def __init__(self, name):
        self._name, self._enabled, self._locked, self._transitions = name, True, False, []

    name, setName = getter("_name"), setter("_name")
    isEnabled, setEnabled = getter("_enabled"), setter("_enabled")
    isLocked, setLocked = getter("_locked"), setter("_locked")

    @edit
    def addTransition(self, transition):
        return self._adopt(transition, self._transitions)


class VideoTrack(TrackBase):
    def __init__(self, name):
        super().__init__(name)
        self._items, self._effects = [], []
        self._blends, self._mode, self._masks = False, "over", False

    isBlendEnabled, setBlendEnabled = getter("_blends"), setter("_blends")
    blendMode, setBlendMode = getter("_mode"), setter("_mode")
    isBlendMaskEnabled, setBlendMaskEnabled = getter("_masks"), setter("_masks")

    def trackIndex(self):
        return self._parent._tracks.index(self)

    def items(self):
        return tuple(self._items)

    def subTrackItems(self):
        rows = sorted({effect._row for effect in self._effects})
        return tuple(tuple(each for each in self._effects if each._row == row) for row in rows)

    @edit
    def addTrackItem(self, clip, position):
        if self._parent is None:
            raise RuntimeError("the track is in no sequence")
        return self._adopt(TrackItem(clip, position), self._items)

    @edit
    def createEffect(
        self,
        effectType=None,
        *,
        copyFrom=None,
        trackItem=None,
        timelineIn=None,
        timelineOut=None,
        subTrackIndex=None,
    ):
        node = copy.deepcopy(copyFrom.node()) if copyFrom else fake_hiero_nuke.Node(effectType)
        span = (trackItem._in, trackItem._out) if trackItem else (timelineIn, timelineOut)
        row = len(self.subTrackItems()) if subTrackIndex is None else subTrackIndex
        if any(e._row == row and e._in <= span[1] and span[0] <= e._out for e in self._effects):
            raise RuntimeError("the sub-track is taken")
        return self._adopt(EffectTrackItem(node, span, row, trackItem), self._effects)


class TrackItemBase(_Owned):
    def __init__(self, first, last):
        self._in, self._out, self._enabled, self._guid = first, last, True, str(uuid.uuid4())

    timelineIn, timelineOut, guid = getter("_in"), getter("_out"), getter("_guid")
    isEnabled, setEnabled = getter("_enabled"), setter("_enabled")
    parentTrack = getter("_parent")

    def duration(self):
        return self._out - self._in + 1

    def parentSequence(self):
        return self._parent._parent

    def project(self):
        return self._project()


class ReformatState(_Owned):
    def __init__(self, item):
        self._parent, self._type, self._resize, self._centre = item, "to format", "width", True

    type, setType = getter("_type"), setter("_type")
    resizeType, setResizeType = getter("_resize"), setter("_resize")
    resizeCenter, setResizeCenter = getter("_centre"), setter("_centre")


class TrackItem(TrackItemBase):
    """A track item. Its source frames count from its clip's start, not by file number."""

    def __init__(self, clip, position):
        super().__init__(position, position + clip.duration() - 1)
        self._clip, self._name, self._reformat = clip, clip.name(), ReformatState(self)
        # This is a frame rate conversion, applied on top of the speed. Only tests change it.
        self._source_in, self._speed, self._pulldown = 0.0, 1.0, 1.0

    name, setName = getter("_name"), setter("_name")
    sourceIn, setSourceIn = getter("_source_in"), setter("_source_in")
    playbackSpeed, setPlaybackSpeed = getter("_speed"), setter("_speed")
    source, reformatState = getter("_clip"), getter("_reformat")

    def sourceMediaColourTransform(self):
        return self._clip.sourceMediaColourTransform()

    def isMediaPresent(self):
        return bool(self._clip._numbers())

    def mapTimelineToSource(self, time):
        return self._source_in + (time - self._in) * self._speed * self._pulldown

    def linkedItems(self):
        return tuple(effect for effect in self._parent._effects if effect._item is self)

    def inTransition(self):
        return next((each for each in self._parent._transitions if each._after is self), None)

    def outTransition(self):
        return next((each for each in self._parent._transitions if each._before is self), None)

    @edit
    def trimIn(self, t):
        self._in, self._source_in = self._in + t, self._source_in + t * self._speed

    @edit
    def trimOut(self, t):
        self._out -= t

    @edit
    def move(self, frames):
        self._in, self._out = self._in + frames, self._out + frames


class EffectTrackItem(TrackItemBase):
    def __init__(self, node, span, row, item):
        super().__init__(*span)
        self._node, self._row, self._item = node, row, item

    node = getter("_node")

    def name(self):
        return f"{self._node.Class()}1"

    def linkedItems(self):
        return (self._item,) if self._item else ()

    def addToNukeScript(self, script, *, addLifetime=True):
        knobs = {name: knob.value() for name, knob in self._node.knobs().items()}
        if addLifetime:
            knobs |= {"lifetimeStart": self._in, "lifetimeEnd": self._out}
        script.addNode(fake_hiero_script.Node(self._node.Class(), **knobs))


class Transition(TrackItemBase):
    kFadeIn, kDissolve, kFadeOut = range(3)

    def __init__(self, alignment, first, last, before=None, after=None):
        super().__init__(first, last)
        self._alignment, self._before, self._after = alignment, before, after

    alignment = getter("_alignment")

    @classmethod
    def createFadeInTransition(cls, item, length):
        return cls(cls.kFadeIn, item._in, item._in + length - 1, after=item)

    @classmethod
    def createFadeOutTransition(cls, item, length):
        return cls(cls.kFadeOut, item._out - length + 1, item._out, before=item)

    @classmethod
    def createDissolveTransition(cls, before, after, lead, tail):
        return cls(cls.kDissolve, after._in - lead, before._out + tail, before, after)
