"""The version that a patch starts from: its frames are copied, or blended with the new ones."""

import shutil
from pathlib import Path

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import in_earlier
from mvoc.engine.files.images import read_image
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.pixels.passes import Passes


class PatchSource:
    def __init__(self, job: Job, writer: PassWriter) -> None:
        self._job, self._writer = job, writer

    def copy(self, frame: int) -> None:
        """Not as links, through which a change to one version would reach the other."""
        for path in self._writer.folder.files(frame):
            with self._writer.folder.atomic_path(path) as draft:
                shutil.copyfile(self._old(path), draft)

    def blended(self, frame: int, new: Passes, share: float) -> Passes:
        def mixed(name: str, values: Pixels) -> Pixels:
            old = read_image(self._old(self._writer.passes[name].file(frame))).displayed()
            return np.asarray(old + (values - old) * np.float32(share))

        elements = {name: mixed(f"element/{name}", rgba) for name, rgba in new.elements.items()}
        shadow, light = mixed("shadow", new.shadow), mixed("light", new.light)
        return Passes(shadow, light, elements, claims=new.claims)

    def _old(self, path: Path) -> Path:
        return self._job.at(in_earlier(self._job, path))
