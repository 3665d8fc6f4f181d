"""What a job's inputs held at one moment, and the identity that this gives its render."""

import json
import stat
from collections.abc import Iterator
from pathlib import Path

from mvoc.bridge.base.cores import ThreadGroup, usable_cores
from mvoc.bridge.base.digests import checksum, file_digest
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.value import PortablePath, Value
from mvoc.bridge.job.job import Job
from mvoc.bridge.models.locate import Model
from mvoc.bridge.protocol.messages import VERSION
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.shot import Clip

# Where things lie and where they run do not change the picture, and nor do further passes.
_NOT_THE_PICTURE = {"model", "device", "ocio", "look", "split"}


class FileFingerprint(Value):
    size: int
    modified_ns: int
    digest: str


# A worker keeps its model between jobs, and would otherwise read gigabytes of it for each.
_model_stamps: dict[Path, FileFingerprint] = {}


class InputSnapshot(Value):
    version: str
    footage: dict[PortablePath, FileFingerprint]
    colour: str
    # By their paths within the model's folder.
    model: dict[str, FileFingerprint]

    @property
    def model_digest(self) -> str:
        return _digest([each.digest for each in self.model.values()] or None)

    def identity(self, job: Job) -> str:
        """The same for two renders if their shot, settings, inputs, model and version are."""
        layers = [
            (name, role, str(clip.frames), clip.source_start, clip.retime, self._digests(clip))
            for name, role, clip in job.shot.layers()
        ]
        framed = (job.shot, *job.shot.elements)
        facts = {
            "version": self.version,
            "rate": str(job.shot.rate),
            "layers": layers,
            "readings": [layer.clip.read_options.model_dump() for layer in job.shot.layers()],
            "colour": self.colour,
            "framings": [each.model_dump(include={"transforms"}) for each in framed],
            "placements": [element.placement.model_dump() for element in job.shot.elements],
            "settings": job.settings.model_dump(exclude=_NOT_THE_PICTURE),
            "dials": job.shot.look_keys,
            "look": job.look and job.look.model_dump(),
            "patch": job.patch and job.patch.model_dump(exclude={"earlier"}),
            "model": job.model and (self.model_digest, job.model.profile.model_dump()),
        }
        return _digest(facts)

    def verify(self, job: Job, on_progress: OnProgress) -> None:
        """That this machine has the same mvoc, footage and colour config."""
        if self.version != (version := _version(job)):
            raise MvocError(
                f"this machine has mvoc {version}, and the job is for {self.version}. "
                "Install the same release on both."
            )
        for path, now in _stamp_footage(job, on_progress, self.footage).items():
            if path not in self.footage or now.digest != self.footage[path].digest:
                raise InputError(
                    f"{path}: has changed since the render was started. "
                    "Put it back, or start again in a new folder."
                )
        if _colour_digest(job) != self.colour:
            raise InputError(
                f"{job.settings.ocio or 'the built-in colour config'}: differs from the one that "
                "the render was started with. Check its LUTs, and the version of OpenColorIO."
            )

    def verify_model(self, model: Model) -> None:
        known = {model.folder / name: each for name, each in self.model.items()}
        now = self.replace(model=fingerprint_model(model, known))
        if now.model_digest != self.model_digest:
            raise InputError(
                f"{model.folder}: is not the model that the render was started with. "
                "Install the same one on both machines."
            )

    def _digests(self, clip: Clip) -> list[str]:
        return [self.footage[path].digest for path in clip.files()]


def take_snapshot(
    job: Job,
    on_progress: OnProgress = lambda _done: None,
    model: dict[str, FileFingerprint] | None = None,
) -> InputSnapshot:
    """`model` stands in for one that is on another machine."""
    return InputSnapshot(
        version=_version(job),
        footage=_stamp_footage(job, on_progress, {}),
        colour=_colour_digest(job),
        model=model or (fingerprint_model(job.model, {}) if job.model else {}),
    )


def fingerprint_file(path: Path, known: FileFingerprint | None = None) -> FileFingerprint:
    """A file whose size and time are those that are known is not read again."""
    status = path.stat()
    # Opening a pipe or a device could take for ever.
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is not a file. Check the path.")
    if known and (known.size, known.modified_ns) == (status.st_size, status.st_mtime_ns):
        return known
    return FileFingerprint(
        size=status.st_size, modified_ns=status.st_mtime_ns, digest=file_digest(path)
    )


def fingerprint_model(
    model: Model, known: dict[Path, FileFingerprint]
) -> dict[str, FileFingerprint]:
    files = model.files()
    found = _stamp_all(files, [_model_stamps.get(path) or known.get(path) for path in files])
    stamps = dict(zip(files, found, strict=True))
    _model_stamps.update(stamps)
    return {path.relative_to(model.folder).as_posix(): each for path, each in stamps.items()}


def _stamp_footage(
    job: Job, on_progress: OnProgress, known: dict[Path, FileFingerprint]
) -> dict[Path, FileFingerprint]:
    files, stamps = job.footage_files(), {}
    found = _stamp_all([job.at(path) for path in files], [known.get(path) for path in files])
    for path, each in zip(files, found, strict=True):
        stamps[path] = each
        on_progress(len(stamps) / len(files))
    return stamps


def _stamp_all(paths: list[Path], known: list[FileFingerprint | None]) -> Iterator[FileFingerprint]:
    with ThreadGroup("hashing", usable_cores()) as threads:
        for future in [
            threads.submit(fingerprint_file, *each) for each in zip(paths, known, strict=True)
        ]:
            yield future.result()


def _version(job: Job) -> str:
    """Return mvoc's version, followed by that of any outside package that adds the job's method."""
    outside = METHODS.outside_versions(job.settings.method).items()
    return " with ".join([VERSION, *(f"{package} {version}" for package, version in outside)])


def _colour_digest(job: Job) -> str:
    spaces = [job.header(layer.clip).space for layer in job.shot.layers() if layer.is_picture]
    view = job.colours.shown_view(spaces[0], job.settings.view)
    return _digest((spaces, job.colours.fingerprint(spaces, job.working_space, view)))


def _digest(facts: object) -> str:
    """A default of 1 is 1.0 once it has crossed the wire, and both ends must agree."""
    plain = json.loads(json.dumps(facts), parse_int=float)
    return checksum(json.dumps(plain, sort_keys=True).encode())
