"""Reuses the frames of the earlier render that `--patch` starts from."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import comp_files, frame_files, pass_files
from mvoc.bridge.job.patch import PLATE_RECORD, PlateRecord
from mvoc.bridge.job.snapshot import InputSnapshot
from mvoc.engine.files.images import Image, read_image, write_image
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.stored_passes import read_passes, rebuilds
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.pixels.passes import Passes


class PatchSource:
    """The earlier render, whose frames are copied, written in another format, or blended in."""

    def __init__(
        self, job: Job, inputs: InputSnapshot, reader: ShotReader, writer: PassWriter
    ) -> None:
        self._job, self._earlier, self._inputs = job, job.earlier, inputs
        self._reader, self._writer = reader, writer
        self._is_same_format = job.output_format == job.earlier.output_format
        self._old_plate = PlateRecord()
        if (path := self._earlier.out / PLATE_RECORD) in inputs.footage:
            with reader.decoder.reading(path) as file, suppress(ValidationError):
                self._old_plate = PlateRecord.model_validate_json(file.read_bytes())

    def check(self, frame: int) -> None:
        """Refuse a frame that is damaged, or that was made on another plate."""
        is_same = self._old_plate.frames.get(frame) == self._inputs.plate_digest(self._job, frame)
        if is_same and self._is_same_format:
            # An artist may have retouched the frame, so it only has to be readable.
            for path in frame_files(self._earlier, frame):
                self._read(path)
        elif not self._rebuilds(frame):
            path = comp_files(self._earlier).file(frame)
            if is_same:
                cause = f"{path}: was retouched, and another --format would lose that."
                raise InputError(cause, "Keep the format of the version to patch.")
            cause = f"{path}: was not made on this shot's plate, or was retouched since."
            raise InputError(cause, "Check --patch, add the frame to --frames, or render it all.")

    def copy(self, frame: int) -> None:
        """Copy a frame's files. Do not link them, or editing one render would alter both."""
        files = dict(zip(*(frame_files(x, frame) for x in (self._job, self._earlier)), strict=True))
        images = {}
        if not self._is_same_format:
            layers, plate = self._reader.layers(frame), self._reader.plate_image(frame)
            images = dict(self._writer.images(layers, self._passes(frame), plate, with_split=False))
        for new, old in files.items():
            if new in images:
                write_image(new, images[new], self._writer.folder.atomic_path)
                continue
            with (
                self._writer.folder.atomic_path(new) as draft,
                self._reader.decoder.reading(old) as file,
            ):
                shutil.copyfile(file, draft)

    def blended(self, frame: int, new: Passes, share: float) -> Passes:
        def mixed(before: Pixels, after: Pixels) -> Pixels:
            return np.asarray(before + (after - before) * np.float32(share))

        old = self._passes(frame)
        elements = {name: mixed(old.elements[name], rgba) for name, rgba in new.elements.items()}
        shadow, light = mixed(old.shadow, new.shadow), mixed(old.light, new.light)
        return Passes(shadow, light, elements, weights=new.weights)

    def _rebuilds(self, frame: int) -> bool:
        """Return whether a frame's old passes, over this shot's plate, give its old comp."""
        job, plate = self._earlier, self._reader.plate(frame)
        comp = self._read(comp_files(job).file(frame))
        return rebuilds(job, self._passes(frame), plate, comp, job.output_format.colour_space)

    def _passes(self, frame: int) -> Passes:
        return read_passes(pass_files(self._earlier), frame, self._read)

    def _read(self, path: Path) -> Image:
        with self._reader.decoder.reading(path) as file:
            return read_image(file)
