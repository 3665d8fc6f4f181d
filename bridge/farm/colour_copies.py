"""Copies a job's colour config and LUTs beside its results, where every worker can read them.

A host's default config lies inside the host's own installation, which a worker need not have.
"""

import shutil
from pathlib import Path

from mvoc.bridge.base.atomic import atomic_path
from mvoc.bridge.base.digests import fingerprint_file
from mvoc.bridge.job.job import Job

_FOLDER = ".mvoc-colour"


def copy_colour_files(job: Job, out: Path) -> dict[Path, Path]:
    """Return each file's copy. Copies are named by content, so the shots in `out` share them."""
    copies = {}
    for path in job.colour_files.files() if job.colour_files else ():
        copies[path] = out / _FOLDER / fingerprint_file(path, None).digest[:16] / path.name
        if not copies[path].is_file():
            with atomic_path(copies[path]) as draft:
                shutil.copyfile(path, draft)
    return copies
