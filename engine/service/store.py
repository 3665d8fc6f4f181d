"""Where an artist who shares no storage with the engine keeps footage and results on it."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from mvoc.bridge.base.digests import checksum, file_digest
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.protocol.messages import (
    CHUNK_BYTES,
    Chunk,
    FileList,
    FileRequest,
    FindMissingFiles,
    Get,
    ListFiles,
    Put,
    PutReply,
    Reply,
)

KEPT_DAYS = 7
# Sent files never take the last of the disk, which results need.
_SPARE_BYTES = 2**30


class Store:
    """One artist's part. Its calls must come one at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def answer(self, request: FileRequest) -> Reply:
        match request:
            case FindMissingFiles():
                return FileList(names=[name for name in request.names if not self._renew(name)])
            case ListFiles():
                return FileList(names=self._files(request.folder))
            case Put():
                return PutReply(size=self._put(request))
            case Get():
                return self._get(request)

    def sweep(self) -> None:
        """Forget the footage, renders and broken-off files that have gone unused."""
        for path in self._folder.glob("*/*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - KEPT_DAYS * 24 * 3600:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _renew(self, name: str) -> bool:
        """Whether it is here. If so, its days are counted again."""
        try:
            os.utime(self._folder / name)
        except FileNotFoundError:
            return False
        return True

    def _files(self, name: str) -> list[str]:
        folder = self._folder / name
        paths = folder.rglob("*") if self._renew(name) else ()
        return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file())

    def _put(self, request: Put) -> int:
        path, chunk = self._folder / request.name, request.payload
        if len(chunk) > min(CHUNK_BYTES, request.size - request.offset):
            raise MvocError(f"a chunk passes its file's end, or the limit of {CHUNK_BYTES} bytes.")
        if checksum(chunk) != request.checksum:
            raise MvocError("a chunk was damaged on its way. Run the same command again.")
        if path.exists():
            return request.size
        draft = self._draft(request)
        with draft.open("ab") as file:
            if file.tell() == request.offset:
                file.write(chunk)
            held = file.tell()
        if held >= request.size:
            _adopt(draft, path, request.digest)
        return held

    def _draft(self, request: Put) -> Path:
        """Named by its digest, so that a file which was broken off goes on where it stopped."""
        draft = self._folder / "drafts" / request.digest
        if not draft.exists():
            draft.parent.mkdir(parents=True, exist_ok=True)
        if request.size - request.offset + _SPARE_BYTES > shutil.disk_usage(draft.parent).free:
            raise MvocError("its store is full. Ask its operator to free some disk space.")
        return draft

    def _get(self, request: Get) -> Chunk:
        with (self._folder / request.name).open("rb") as file:
            file.seek(request.offset)
            chunk, status = file.read(CHUNK_BYTES), os.fstat(file.fileno())
        return Chunk(
            payload=chunk,
            size=status.st_size,
            modified_ns=status.st_mtime_ns,
            checksum=checksum(chunk),
        )


def _adopt(draft: Path, path: Path, digest: str) -> None:
    if file_digest(draft) != digest:
        draft.unlink()
        raise MvocError("a file changed while it was being sent. Run the same command again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(path)
