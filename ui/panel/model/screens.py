"""Finds the elements that are on a green or blue screen, so that the panel can offer a key."""

from functools import partial
from typing import NamedTuple

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.bridge.work.matte import FindScreen, FoundScreen
from mvoc.ui.panel.model.matting import footage_job
from mvoc.ui.panel.model.problems import LayerProblems
from mvoc.ui.panel.model.runner import BackgroundTask, Runner


class ScreenOffer(NamedTuple):
    element: str
    colour: str


class ScreenFinder:
    def __init__(self, tools: Runner) -> None:
        self._tools, self._colours = tools, dict[Clip, str | None]()

    def offer(self, shot: Shot | None, problems: LayerProblems) -> ScreenOffer | None:
        """Return the first element with no alpha that is on a screen. Start to check new ones."""
        for element in shot.elements if shot else ():
            own = problems.get(LayerId("element", element.name), [])
            is_opaque = any(problem.code == "no_alpha" for problem in own)
            if shot and is_opaque and (colour := self._colour_of(shot, element.clip)):
                return ScreenOffer(element.name, colour)
        return None

    def _colour_of(self, shot: Shot, clip: Clip) -> str | None:
        def find(task: BackgroundTask) -> str | None:
            work = FindScreen(source=footage_job(shot, clip).probed)
            return task.engine().run(work).answer_as(FoundScreen).colour

        if clip not in self._colours:
            self._colours[clip] = None
            self._tools.run("looking for a screen", find, partial(self._colours.__setitem__, clip))
        return self._colours[clip]
