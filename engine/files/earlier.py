"""The version that a patch starts from: its frames are copied, or blended with the new ones."""

import shutil
from pathlib import Path

import numpy as np

from mvoc.bridge.atomic import whole
from mvoc.bridge.colour import Pixels
from mvoc.bridge.job import Job
from mvoc.engine.files.images import read_image
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.passes import Passes


class Earlier:
    def __init__(self, job: Job, folder: Path, writer: PassWriter, scratch: Path) -> None:
        self._job, self._folder, self._writer, self._scratch = job, folder, writer, scratch

    def copy(self, frame: int) -> None:
        """Not as links, through which a change to one version would reach the other."""
        for path in self._writer.files(frame):
            with whole(path, self._scratch) as draft:
                shutil.copyfile(self._folder / path.relative_to(self._job.out), draft)

    def blended(self, frame: int, new: Passes, share: float) -> Passes:
        def mixed(name: str, values: Pixels) -> Pixels:
            path = self._writer.passes[name].file(frame).relative_to(self._job.out)
            old = read_image(self._folder / path).displayed()
            return np.asarray(old + (values - old) * np.float32(share))

        elements = {name: mixed(f"element/{name}", rgba) for name, rgba in new.elements.items()}
        shadow, light = mixed("shadow", new.shadow), mixed("light", new.light)
        return Passes(shadow, light, elements, new.shadow_claims, new.light_claims)
