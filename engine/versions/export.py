"""Writes a finished render's comp in any format, from its passes and the plate."""

from contextlib import closing
from pathlib import Path

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.output_folder import OutputFolder
from mvoc.bridge.job.snapshot import take_snapshot
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import OnProgress, Reporter
from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.work.export import ExportComp
from mvoc.engine.files.comp import comp_image
from mvoc.engine.files.encoder import encode_prores
from mvoc.engine.files.images import Image, read_image, write_image
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.stored_passes import read_passes, rebuilds
from mvoc.engine.pixels.layers import size_of
from mvoc.engine.pixels.parallel.threads import disable_ipp, map_ahead


def export_comp(work: ExportComp, reporter: Reporter) -> Done:
    disable_ipp()
    job, target = work.job, work.target
    with closing(ShotReader(job, reporter.notice)) as reader:
        exporter = _Exporter(work, reader, reporter)
        with reporter.stage("exporting") as on_progress:
            if isinstance(target, Sequence):
                exporter.write_frames(target, on_progress)
            else:
                with atomic.atomic_path(target.path) as draft:
                    encode_prores(draft, job, job.frames, exporter.comp, on_progress)
    return Done(rendered=job.frames.count)


class _Exporter:
    def __init__(self, work: ExportComp, reader: ShotReader, reporter: Reporter) -> None:
        self._work, self._job, self._reader = work, work.job, reader
        with reporter.stage("checking inputs") as on_progress:
            self._inputs = take_snapshot(work.job, on_progress)

    def write_frames(self, target: Sequence, on_progress: OnProgress) -> None:
        """Write the frames into a hidden folder first, so that no delivery lacks some."""
        frames = self._job.frames
        with atomic.scratch_folder(".mvoc-export-", target.folder) as drafts:

            def write(frame: int) -> Path:
                write_image(draft := drafts / target.file(frame).name, self.comp(frame))
                return draft

            written = []
            for draft in map_ahead(write, frames.numbers, self._reader.size):
                written.append(draft)
                on_progress(len(written) / frames.count)
            for draft in written:
                draft.rename(target.folder / draft.name)

    def comp(self, frame: int) -> Image:
        job, work = self._job, self._work
        plate, passes = self._reader.plate(frame), read_passes(work.passes, frame)
        if size_of(plate) != size_of(passes.shadow):
            raise self._other_plate(frame)
        old, folder = work.passes["comp"].file(frame), OutputFolder(job.out)
        is_same = work.plate_digests.get(frame) == self._inputs.plate_digest(job, frame)
        is_retouched = old.exists() and not folder.is_intact(old)
        if (is_retouched or not is_same) and not (
            old.exists() and rebuilds(job, passes, plate, read_image(old), work.comp_space)
        ):
            remedy = "Deliver that file, or move it away to export the frame without the change."
            retouched = InputError(f"{old}: was retouched, and its passes lack that.", remedy)
            raise retouched if is_same else self._other_plate(frame)
        return comp_image(
            job, frame, self._reader.plate_image(frame), passes.changed_part(plate), passes
        )

    def _other_plate(self, frame: int) -> InputError:
        cause = f"frame {frame} was not made on this plate, or was retouched since."
        remedy = "Put the plate back, point to it with --map, or render the shot again."
        return InputError(f"{self._job.shot.plate.footage.path}: {cause}", remedy)
