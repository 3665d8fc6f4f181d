"""A working stand-in for DaVinci Resolve's scripting API, with the traps that others have measured.

This file has the application, its projects and the render queue.
"""

import copy
from pathlib import Path

from fake_resolve_base import Remote
from fake_resolve_picture import render_frame
from fake_resolve_pool import MediaPool
from fake_resolve_timeline import FACTORY_SETTINGS
from fake_resolve_ui import Fusion

_PRESETS = {
    "H.264 Master": {"format": "mov", "codec": "H264", "mode": 1, "silent_film": False},
    "Audio Only": {"format": "unknown", "codec": "", "mode": 1, "silent_film": True},
}
_CODECS = {"mov": ("H264", "ProRes422"), "exr": ("RGBHalfZIP",)}
_RENDER_KEYS = {
    *("SelectAllFrames", "MarkIn", "MarkOut", "TargetDir", "CustomName", "ExportVideo"),
    *("ExportAudio", "FormatWidth", "FormatHeight", "ExportAlpha", "AlphaMode"),
}


class Resolve(Remote):
    EXPORT_OTIO, EXPORT_NONE = 15.0, 0.0

    def __init__(self):
        super().__init__(self)
        # These options choose which Resolve version's behaviour is modelled.
        self._studio, self._lacks, self._refuses = True, set(), set()
        self._end_is_inclusive, self._counts_by_file_number = False, False
        self._inserts_tracks = True
        self._dialog, self._page, self._storage = False, "color", []
        self._fusion, self._manager = Fusion(self), ProjectManager(self)

    def GetProductName(self):
        return "DaVinci Resolve" + " Studio" * self._studio

    def Fusion(self):
        return self._fusion

    def GetProjectManager(self):
        return self._manager

    def GetMediaStorage(self):
        return MediaStorage(self)

    def GetCurrentPage(self):
        return None if self._manager._open._rendering else self._page

    def OpenPage(self, page):
        self._page = page
        return True


class MediaStorage(Remote):
    def GetMountedVolumeList(self):
        return list(self._app._storage)


class ProjectManager(Remote):
    def __init__(self, app):
        super().__init__(app)
        self._open, self._saved = Project(app, "Untitled Project"), {}

    def GetCurrentProject(self):
        return self._open

    def CreateProject(self, name):
        self._open = Project(self._app, name)
        return self._open

    def SaveProject(self):
        self._saved[self._open._name] = self._copy(self._open)
        return True

    def LoadProject(self, name):
        """Reload the project. Existing objects become invalid, but their IDs are kept."""
        self._open = self._copy(self._saved[name])
        return self._open

    def _copy(self, project):
        return copy.deepcopy(project, {id(self._app): self._app})


class Project(Remote):
    def __init__(self, app, name):
        super().__init__(app)
        self._name, self._settings = name, dict(FACTORY_SETTINGS)
        self._timelines, self._shown, self._pool = [], None, MediaPool(self)
        self._presets = copy.deepcopy(_PRESETS)
        self._deliver = dict(_PRESETS["H.264 Master"])
        self._jobs, self._rendering, self._stopping = {}, None, False
        self._render_error = None

    def GetName(self):
        return self._name

    def GetUniqueId(self):
        return self._id

    def GetMediaPool(self):
        return self._pool

    def GetSetting(self, name=None):
        return self._settings.get(name, "") if name else dict(self._settings)

    def GetTimelineCount(self):
        return len(self._timelines)

    def GetTimelineByIndex(self, index):
        return self._timelines[index - 1] if 1 <= index <= len(self._timelines) else None

    def GetCurrentTimeline(self):
        return self._shown

    def SetCurrentTimeline(self, timeline):
        if timeline not in self._timelines or self._rendering:
            return False
        self._shown = timeline
        return True

    def SaveAsNewRenderPreset(self, name):
        return self._presets.setdefault(name, saved := dict(self._deliver)) is saved

    def LoadRenderPreset(self, name):
        self._deliver = dict(self._presets.get(name, self._deliver))
        return name in self._presets

    def DeleteRenderPreset(self, name):
        return self._presets.pop(name, None) is not None

    def GetCurrentRenderFormatAndCodec(self):
        return {name: self._deliver[name] for name in ("format", "codec")}

    def SetCurrentRenderFormatAndCodec(self, container, codec):
        return codec in _CODECS.get(container, ()) and self._set(format=container, codec=codec)

    def GetCurrentRenderMode(self):
        self._app._page = "deliver"
        return self._deliver["mode"]

    def SetCurrentRenderMode(self, mode):
        return self._set(mode=mode)

    def SetRenderSettings(self, settings):
        """Change settings on top of the loaded preset. One bad key rejects the whole call."""
        return set(settings) <= _RENDER_KEYS and self._set(**settings)

    def AddRenderJob(self):
        self._app._page = "deliver"
        if "TargetDir" not in self._deliver:
            return ""
        job = Remote(self._app)._id
        self._jobs[job] = {**self._deliver, "timeline": self._shown, "percent": 0}
        return job

    def DeleteRenderJob(self, job):
        return not self._rendering and self._jobs.pop(job, None) is not None

    def StartRendering(self, jobs, _interactive):
        (job,) = jobs
        self._app._page, self._rendering = "deliver", self._work(self._jobs[job])
        return True

    def StopRendering(self):
        self._stopping = bool(self._rendering)

    def IsRenderingInProgress(self):
        return bool(self._rendering)

    def GetRenderJobStatus(self, job):
        found = self._jobs[job]
        error = {"Error": found["error"]} if "error" in found else {}
        word = "Concluso" if found["percent"] == 100 else "In corso"
        return {"JobStatus": word, "CompletionPercentage": found["percent"], **error}

    def _set(self, **settings):
        self._app._page = "deliver"
        self._deliver.update(settings)
        return True

    def _pass_time(self):
        """Render one frame, or complete a pending stop, which is never instant."""
        if self._rendering and (self._stopping or not next(self._rendering, False)):
            self._rendering, self._stopping = None, False

    def _work(self, job):
        timeline = job["timeline"]
        first = max(job["MarkIn"], timeline._start)
        frames = range(first, max(job["MarkOut"], first) + 1)
        for count, frame in enumerate(frames, 1):
            if self._render_error:
                job["error"] = self._render_error
                return
            if job["format"] == "exr" and not job["silent_film"]:
                path = Path(job["TargetDir"], f"{job['CustomName']}{frame:08d}.exr")
                size = job["FormatWidth"], job["FormatHeight"]
                alpha = job.get("AlphaMode", 1) if job.get("ExportAlpha") else None
                render_frame(timeline, frame, path, size, alpha)
            job["percent"] = 100 * count // len(frames)
            yield True
