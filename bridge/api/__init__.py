"""The public API, which `import mvoc` gives. The command line, hosts and panel use it too."""

from mvoc.bridge.api.differences import Difference
from mvoc.bridge.api.footage import MatteResult, key_screen, score, track_matte
from mvoc.bridge.api.rendering import render, render_all, render_wedge
from mvoc.bridge.api.result import RenderResult
from mvoc.bridge.api.shots import add_key, export_key, new_shot
from mvoc.bridge.api.submitting import submit, submit_all
from mvoc.bridge.api.versions import compare, export
from mvoc.bridge.base.errors import InputError, MvocError, Problem
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.client.client import Client
from mvoc.bridge.client.remote import connect
from mvoc.bridge.farm.farm import Farm
from mvoc.bridge.farm.log import Submission
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, HoldoutSpec, KeySpec
from mvoc.bridge.protocol.messages import Notice, Progress
from mvoc.bridge.shot.methods import MethodSpec
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import Timeline, read_timeline
from mvoc.bridge.work.inpaint import Inpainter
from mvoc.bridge.work.matte import Prompt

__all__ = [
    "Client", "Difference", "ElementSpec", "Farm", "FarmOptions", "FootageSpec", "FrameRange",
    "HoldoutSpec", "Inpainter", "InputError", "KeySpec", "MatteResult", "MethodSpec", "MvocError",
    "Notice", "Problem", "Progress", "Prompt", "RenderResult", "Shot", "Submission", "Timeline",
    "TimelineOptions", "add_key", "compare", "connect", "export", "export_key", "key_screen",
    "new_shot", "read_timeline", "render", "render_all", "render_wedge", "score", "submit",
    "submit_all", "track_matte",
]  # fmt: skip
