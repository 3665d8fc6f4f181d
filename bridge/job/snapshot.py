"""Fingerprints a job's input files, to detect later changes and to derive the render's identity."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from mvoc.bridge.base.digests import FileFingerprint, checksum, fingerprint_file, hash_in_parallel
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.output_folder import STATE, OutputFolder
from mvoc.bridge.base.value import PortablePath, Value
from mvoc.bridge.colour.spaces import SRGB
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import reused_files
from mvoc.bridge.job.patch import PLATE_RECORD
from mvoc.bridge.models.fingerprints import ModelFingerprints, fingerprint_model
from mvoc.bridge.models.locate import Model
from mvoc.bridge.protocol.messages import VERSION
from mvoc.bridge.protocol.progress import OnProgress, part_of
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.settings import Settings

# The identity leaves these settings out. The model, config and look count by their contents and
# not by their paths, `split` only adds passes, and a render may resume on another device.
_NOT_IN_IDENTITY = {"model", "device", "ocio", "look", "split"}
# These settings count only if they are not at their defaults, so stored jobs keep their identity.
_ADDED_SINCE_FORMAT_1 = {"carry", "full_frame"}


SNAPSHOT_FILE = f"{STATE}/inputs.json"


class InputSnapshot(Value):
    version: str
    # The footage includes the files that a patch reuses.
    footage: dict[PortablePath, FileFingerprint]
    colour: str
    model: ModelFingerprints

    @property
    def model_digest(self) -> str:
        return model_digest(self.model)

    def identity(self, job: Job) -> str:
        """Return a digest of the job's shot, settings, inputs and model, and of mvoc's version."""
        layers = []
        for name, role, clip in job.shot.layers():
            digests = [self.footage[path].digest for path in clip.files()]
            layers.append((name, role, str(clip.frames), clip.source_start, clip.retime, digests))
        framed = (job.shot, *job.shot.elements)
        facts = {
            "version": self.version,
            "rate": str(job.shot.rate),
            "layers": layers,
            "readings": [layer.clip.read_options.model_dump() for layer in job.shot.layers()],
            "colour": self.colour,
            "framings": [each.model_dump(include={"transforms"}) for each in framed],
            "placements": [element.placement.model_dump() for element in job.shot.elements],
            "settings": job.settings.model_dump(exclude=_NOT_IN_IDENTITY | _unused_additions(job)),
            "dials": job.shot.dialled_keys,
            "look": job.look and job.look.model_dump(),
            "patch": job.patch
            and (str(job.patch.frames), [self.footage[x].digest for x in reused_files(job)]),
            "model": job.model and (self.model_digest, job.model.profile.model_dump()),
        }
        # These count only if they are used, so that stored jobs keep their identity.
        treated = {x.name: x.model_dump(include={"treatment"}) for x in job.shot.elements}
        additions = {
            "treatments": {name: each for name, each in treated.items() if each},
            "hides": {n: each.hides for n, each in enumerate(job.shot.holdouts) if each.hides},
        }
        return _digest(facts | {name: each for name, each in additions.items() if each})

    def footage_identity(self, job: Job, with_keys: bool) -> str:
        """Return a digest of what a method reads of the shot, whatever the method and its look."""
        shot = job.shot.replace(dialled_keys={}) if with_keys else job.shot.keyless
        colour = Settings(ocio=job.settings.ocio, view=job.settings.view)
        bare = job.replace(shot=shot, settings=colour, look=None, patch=None, model=None)
        return self.replace(colour=_colour_digest(bare)).identity(bare)

    def plate_digest(self, job: Job, frame: int) -> str:
        """Return a digest of the plate's picture on one frame, whatever its file is called."""
        clip, number = job.shot.plate, job.shot.plate.source_frame(frame)
        file, within = clip.footage.file(number), number if job.plate_header.movie_frames else 0
        reading = job.plate_header.space, clip.read_options.channel
        return _digest((self.footage[file].digest, within, reading))[:32]

    def verify_footage(self, job: Job, on_progress: OnProgress) -> None:
        hash_in_parallel([partial(self.verify_file, job, x) for x in self.footage], on_progress)

    def verify_file(self, job: Job, path: Path) -> FileFingerprint:
        """Return a file's fingerprint on this machine. Refuse a file that has changed."""
        known = self.footage.get(path)
        with suppress(FileNotFoundError):
            if known and (now := fingerprint_file(job.at(path), known)).digest == known.digest:
                return now
        remedy = "Put it back, or start again in a new folder."
        raise InputError(f"{path}: has changed since the render was started.", remedy)

    def verify_setup(self, job: Job) -> None:
        """Refuse to go on if this machine's mvoc or colour config differs."""
        if self.version != (version := _version(job)):
            cause = f"this machine has mvoc {version}, and the job is for {self.version}."
            raise MvocError(cause, "Install the same release on both.")
        if _colour_digest(job) != self.colour:
            config = job.settings.ocio or "the built-in colour config"
            cause = f"{config}: differs from the one that the render was started with."
            raise InputError(cause, "Check its LUTs, and the version of OpenColorIO.")

    def verify_model(self, model: Model) -> None:
        current = self.replace(model=fingerprint_model(model, self.model))
        if current.model_digest != self.model_digest:
            cause = f"{model.folder}: is not the model that the render was started with."
            raise InputError(cause, "Install the same one on both machines.")


def model_digest(model: ModelFingerprints) -> str:
    return _digest([each.digest for each in model.values()] or None)


def input_files(job: Job) -> list[Path]:
    """Return the job's footage, and the files that it reads from a version that it patches."""
    records = [job.patch.earlier / PLATE_RECORD] if job.patch else []
    return [*job.footage_files(), *reused_files(job), *(x for x in records if job.at(x).is_file())]


def take_snapshot(
    job: Job, on_progress: OnProgress, model: ModelFingerprints | None = None
) -> InputSnapshot:
    """Fingerprint a job's inputs. Pass `model` only if the model is on another machine."""
    paths, known = input_files(job), _last_snapshot(job)
    calls = [partial(fingerprint_file, job.at(path), known.footage.get(path)) for path in paths]
    parts = 2 if job.model and not model else 1
    footage = hash_in_parallel(calls, part_of(on_progress, 0, parts))
    if job.model and not model:
        model = fingerprint_model(job.model, known.model, part_of(on_progress, 1, parts))
    return InputSnapshot(
        version=_version(job),
        footage=dict(zip(paths, footage, strict=True)),
        colour=_colour_digest(job),
        model=model or {},
    )


def _last_snapshot(job: Job) -> InputSnapshot:
    """Return the snapshot that is saved in the job's folder, which spares hashing files again."""
    path = job.out / SNAPSHOT_FILE
    with suppress(OSError, ValidationError):
        # A damaged snapshot may still be valid, and would then give a file the wrong digest.
        if OutputFolder(job.out, at=job.at).is_intact(path):
            return InputSnapshot.model_validate_json(job.at(path).read_bytes())
    return InputSnapshot(version="", footage={}, colour="", model={})


def _unused_additions(job: Job) -> set[str]:
    changed = job.settings.model_dump(include=_ADDED_SINCE_FORMAT_1, exclude_defaults=True)
    return _ADDED_SINCE_FORMAT_1 - changed.keys()


def _version(job: Job) -> str:
    """Return mvoc's version, and the version of any other package that provides the method."""
    outside = METHODS.outside_versions(job.settings.method).items()
    return " with ".join([VERSION, *(f"{package} {version}" for package, version in outside)])


def _colour_digest(job: Job) -> str:
    spaces = [job.header(layer.clip).space for layer in job.shot.layers() if layer.is_picture]
    view = job.colours.shown_view(spaces[0], job.settings.view)
    facts = job.colours.fingerprint(spaces, job.working_space, view)
    views = [view]
    for key in job.shot.keys:
        views += job.key_views(key) or [key.read_options.view]
    used = [*spaces, job.output_format.colour_space, job.colours.standard(SRGB)]
    facts += job.colours.lut_fingerprint(used, job.working_space, filter(None, views))
    return _digest((spaces, facts))


def _digest(facts: object) -> str:
    """Hash JSON data. 1 and 1.0 hash alike, since a default of 1 reaches the engine as 1.0."""
    plain = json.loads(json.dumps(facts), parse_int=float)
    return checksum(json.dumps(plain, sort_keys=True).encode())
