"""A render's folder: whose it is, how far it has got, and how files enter it."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from mvoc.bridge.base import atomic
from mvoc.bridge.base.frames import FrameRange, frame_runs
from mvoc.bridge.base.value import Value
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.outputs import folder_in_use, user_entries
from mvoc.bridge.job.passes import frame_sequences
from mvoc.bridge.job.report import RenderReport

_STAKE = ".mvoc-claim-"


class Claim(Value):
    format: int = 1
    identity: str
    # Fixed by whoever starts the render, since torch's results depend on it.
    threads: int


class RenderFolder:
    """It takes the artist's paths, and reaches the files wherever the job is running."""

    def __init__(self, job: Job) -> None:
        self._job, self._sequences = job, frame_sequences(job)
        self.state = job.out / ".mvoc"

    def files(self, frame: int) -> list[Path]:
        return [each.file(frame) for each in self._sequences]

    def has(self, frame: int) -> bool:
        return all(self._job.at(path).exists() for path in self.files(frame))

    def missing(self) -> list[int]:
        return [frame for frame in self._job.frames.numbers if not self.has(frame)]

    def finished(self) -> list[FrameRange]:
        return frame_runs(filter(self.has, self._job.shot.frames.numbers))

    def is_complete(self) -> bool:
        """Whether the job's frames are there, with a timeline, review and report that hold them."""
        job = self._job
        report = RenderReport.find(job.at(job.out))
        if report is None or (job.settings.split and not report.settings.get("split")):
            return False
        made = ["shot.otio", "review.mp4", *["comp/comp.mov"] * job.output_format.movie]
        return (
            not self.missing()
            and report.frames == [(run.first, run.last) for run in self.finished()]
            and all(job.at(job.out / name).exists() for name in made)
        )

    @contextmanager
    def atomic_path(self, path: Path) -> Iterator[Path]:
        """Yields a draft to write. Tasks may run twice, and the one that ends first tidies up."""
        target = self._job.at(path)
        try:
            with atomic.atomic_path(target, self._job.at(self.state / "drafts")) as draft:
                yield draft
        except FileNotFoundError:
            if not (target.exists() and self.is_complete()):
                raise

    def write_text(self, name: str, text: str) -> None:
        with self.atomic_path(self._job.out / name) as draft:
            draft.write_text(text, encoding="utf-8")

    def tidy(self) -> None:
        """Remove what killed tasks left, once no task can have anything more to add."""
        if self.finished() == [self._job.shot.frames]:
            for draft in self._job.at(self.state / "drafts").glob(".draft-*"):
                # Windows keeps a file that is open.
                with suppress(OSError):
                    draft.unlink()
            for stake in self._job.at(self._job.out).glob(f"{_STAKE}*"):
                shutil.rmtree(stake, ignore_errors=True)

    def check(self, identity: str) -> Claim | None:
        """This render's claim, if it has one here. Refuses a folder that holds anything else."""
        job, out = self._job, self._job.at(self._job.out)
        names = user_entries(out)
        if not job.at(self.state).exists():
            if names:
                raise folder_in_use(out, f"files that are not a render's, such as {names[0]}")
            return None
        try:
            claim = Claim.model_validate_json(job.at(self.state / "claim.json").read_bytes())
        except (ValidationError, FileNotFoundError):
            raise folder_in_use(
                out, "a render whose record is damaged or from a newer mvoc"
            ) from None
        if claim.identity != identity:
            raise folder_in_use(
                out, "a different render (other footage, settings, model or version)"
            )
        return claim

    @contextmanager
    def claimed(self, identity: str) -> Iterator[Claim]:
        """Start a render here, or go on with the same one."""
        new = Claim(identity=identity, threads=self._job.threads)
        state = self._job.at(self.state)
        started = not self.check(identity) and _stake(state, new)
        claim = self.check(identity) or new
        try:
            yield claim
        except Exception:
            # Mending the cause changes the identity, and an empty render is not worth keeping.
            has_begun = user_entries(state.parent) or {"tasks", "farm"} & set(user_entries(state))
            if started and not has_begun:
                shutil.rmtree(state, ignore_errors=True)
            raise


def _stake(state: Path, claim: Claim) -> bool:
    """Renaming onto a folder that holds a file fails everywhere, so of two racers one wins."""
    draft = state.with_name(f"{_STAKE}{uuid.uuid4().hex}")
    state.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.mkdir()
        (draft / "claim.json").write_text(claim.model_dump_json(), encoding="utf-8")
        draft.rename(state)
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        if not state.exists():
            raise OSError(error.errno, error.strerror, str(state.parent)) from error
        return False
    return True
