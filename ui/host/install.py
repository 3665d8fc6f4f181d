"""Copies the plugin into a host's user folder (`root`), and removes it.

`installation.json`, inside the copy, lists what was written. No other file is ever changed.
"""

import json
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from string import Template
from typing import Any

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.shot.controls import host_controls
from mvoc.bridge.shot.footage import IMAGE_EXTENSIONS, MOVIE_EXTENSIONS
from mvoc.ui.host.specs import HOSTS, PLUGIN

# A plugin runs this command. `-I` keeps the host's own Python modules from being imported.
COMMAND = [sys.executable, "-I", "-m", "mvoc.ui.host"]

_RECORD = "installation.json"


def install_plugin(host: str, root: Path, notice: Callable[[str], None]) -> None:
    files, previous = _files(host, root), read_record(host, root)
    for name in files:
        if (root / name).exists() and name not in previous.get("files", []):
            raise InputError(f"{root / name}: is not mvoc's. Nothing was changed; move it away.")
    _set_aside_edited(root, previous, notice)
    folders = {parent for name in files for parent in (root / name).parents if not parent.exists()}
    added = {folder.relative_to(root).as_posix() for folder in folders if root in folder.parents}
    created = sorted({*previous.get("folders", []), *added})
    digests = {name: _digest(text) for name, text in files.items()}
    record = _describe(files) | {"command": COMMAND, "folders": created, "digests": digests}
    _remove_files(root, set(previous.get("files", [])) - set(files))
    # Write the record first, so that an interrupted install can be run again.
    atomic.write_text(root / HOSTS[host].package / _RECORD, json.dumps(record, indent=2))
    for name, text in files.items():
        atomic.write_text(root / name, text)


def remove_plugin(host: str, root: Path, notice: Callable[[str], None]) -> bool:
    """Remove the plugin from `root`, and return whether it was installed."""
    record = read_record(host, root)
    if record:
        _set_aside_edited(root, record, notice)
        _remove_files(root, {*record["files"], f"{HOSTS[host].package}/{_RECORD}"})
        for folder in sorted(record["folders"], reverse=True):
            shutil.rmtree(root / folder / "__pycache__", ignore_errors=True)
            # Keep any folder that the artist has put files in.
            with suppress(OSError):
                (root / folder).rmdir()
    return bool(record)


def is_current(host: str, root: Path) -> bool:
    record, files = read_record(host, root), _files(host, root)
    # Compare the interpreters' folders, as one interpreter has several names, such as `python3`.
    same_python = Path(record["command"][0]).parent == Path(sys.executable).parent
    on_disk = {x: (root / x).read_text(encoding="utf-8") for x in files if (root / x).is_file()}
    return same_python and on_disk == files and record == record | _describe(files)


def _set_aside_edited(root: Path, record: dict[str, Any], notice: Callable[[str], None]) -> None:
    """Rename each installed file that was edited, so that it is kept but no longer loaded."""
    for name, digest in record.get("digests", {}).items():
        if (path := root / name).is_file() and _digest(
            path.read_text("utf-8", "replace")
        ) != digest:
            names = (path.with_name(f"{path.name}.edited{number}") for number in count(1))
            kept = path.rename(next(each for each in names if not each.exists()))
            notice(f"{path} was changed since mvoc wrote it. Your file is now {kept}.")


def _digest(text: str) -> str:
    return checksum(text.encode())[:16]


def _describe(files: dict[str, str]) -> dict[str, Any]:
    return {
        "version": version("mvoc"),
        "formats": [*IMAGE_EXTENSIONS, *MOVIE_EXTENSIONS],
        "controls": host_controls(),
        "files": sorted(files),
    }


def _files(host: str, root: Path) -> dict[str, str]:
    """Return the text of every file to install, by its path within `root`."""
    spec = HOSTS[host]
    shared = [*PLUGIN.glob("*.py"), PLUGIN / "hosts/__init__.py"]
    sources = {path.relative_to(PLUGIN).as_posix(): path for path in shared}
    for folder in (spec.source, *spec.shared):
        sources |= {
            f"hosts/{x.relative_to(folder.parent).as_posix()}": x for x in folder.rglob("*.py")
        }
    files = {f"{spec.package}/{name}": x.read_text(encoding="utf-8") for name, x in sources.items()}
    for path in spec.templates.rglob("*.in"):
        template = Template(path.read_text(encoding="utf-8"))
        name = path.relative_to(spec.templates).with_suffix("").as_posix()
        files[name] = template.substitute(package_folder=ascii(str((root / spec.package).parent)))
    return files


def read_record(host: str, root: Path) -> dict[str, Any]:
    path = root / HOSTS[host].package / _RECORD
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError):
        raise InputError(f"{path}: is damaged. Delete its folder and install again.") from None


def _remove_files(root: Path, names: set[str]) -> None:
    for path in (root / name for name in names):
        path.unlink(missing_ok=True)
        for compiled in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            compiled.unlink()
