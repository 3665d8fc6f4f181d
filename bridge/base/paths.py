"""The ways in which editors spell a path, and relinking."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from platformdirs import user_config_path

StrPath = str | os.PathLike[str]
# Pairs of the start of a path as the timeline has it, and as it is here.
PathMap = tuple[tuple[str, str], ...]

_WINDOWS = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_OTHER_SCHEME = re.compile(r"(?!file:)[A-Za-z][\w+.-]+://", re.IGNORECASE)


def absolute(path: StrPath, base: Path = Path()) -> Path:
    """Links are kept: a studio's `latest` link or mount point is part of the path's meaning."""
    full = (base / os.path.expanduser(path)).absolute()  # noqa: PTH111
    # `..` after a link climbs from where the link leads, so only the system can take it out.
    climbs = [parent for parent in (full, *full.parents) if parent.name == ".."]
    return climbs[0].resolve() / full.relative_to(climbs[0]) if climbs else full


def config_folder() -> Path:
    return Path(os.environ.get("MVOC_CONFIG") or user_config_path("mvoc")).absolute()


def url_to_path(url: str) -> Path:
    """Editors write bare paths or file URLs. Only a URL is percent-encoded."""
    if url.lower().startswith("file:"):
        _, host, path, _, _ = urlsplit(url.replace("?", "%3F"), allow_fragments=False)
        # Avid writes `file:////Users`, and some programs put the drive where the host belongs.
        local = host.lower() in ("", "localhost")
        url = unquote(re.sub("^//(?=Users/|Volumes/)", "/", path) if local else f"//{host}{path}")
        url = re.sub(r"^/+(?=[A-Za-z]:)", "", url)
    return Path(url.replace("\\", "/") if _WINDOWS.match(url) else url)


def absolute_url(url: str, folder: Path) -> str:
    """A relative path made absolute, so that the timeline can be saved elsewhere."""
    path = url_to_path(url)
    if _OTHER_SCHEME.match(url) or _WINDOWS.match(path.as_posix()) or path.anchor:
        return url
    return absolute(str(path).replace("\\", "/"), folder).as_posix()


def relinked(path: Path, path_map: PathMap) -> Path | None:
    found = mapped(path, path_map)
    return found and absolute(found)


def mapped(path: Path, path_map: PathMap) -> Path | None:
    """By the longest start that matches, whatever its case or slashes."""
    own = _comparable(path)
    starts = {_comparable(url_to_path(old)): new for old, new in path_map}
    for start in sorted(starts, key=len, reverse=True):
        if f"{own}/"[: len(start) + 1].lower() == f"{start}/".lower():
            return Path(starts[start]) / own[len(start) + 1 :]
    return None


def _comparable(path: Path) -> str:
    return re.sub(r"^/(?=[A-Za-z]:)", "", str(path).replace("\\", "/")).rstrip("/")
