"""Files to and from an engine's store, a checked chunk at a time."""

from pathlib import Path

from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.job.snapshot import FileFingerprint
from mvoc.bridge.protocol.connection import Connection
from mvoc.bridge.protocol.messages import (
    CHUNK_BYTES,
    MOST_NAMES,
    Chunk,
    FileList,
    FindMissingFiles,
    Get,
    ListFiles,
    Put,
    PutReply,
)
from mvoc.bridge.protocol.progress import OnProgress


class Transfer:
    def __init__(self, connection: Connection) -> None:
        self._ask = connection.ask

    def lacking(self, names: list[str]) -> list[str]:
        batches = (names[start : start + MOST_NAMES] for start in range(0, len(names), MOST_NAMES))
        return [
            name
            for batch in batches
            for name in self._ask(FindMissingFiles(names=batch), FileList).names
        ]

    def files(self, folder: str) -> list[str]:
        return self._ask(ListFiles(folder=folder), FileList).names

    def send(self, path: Path, stamp: FileFingerprint, name: str, moved: OnProgress) -> None:
        """The engine says where to go on, so a file that was broken off is not begun again."""
        offset = 0
        with path.open("rb") as file:
            while True:
                file.seek(offset)
                chunk = file.read(min(CHUNK_BYTES, stamp.size - offset))
                if stamp.size and not chunk:
                    raise MvocError(f"{path}: changed while it was being sent. Try again.")
                put = Put(
                    name=name,
                    size=stamp.size,
                    digest=stamp.digest,
                    offset=offset,
                    checksum=checksum(chunk),
                    payload=chunk,
                )
                offset = self._ask(put, PutReply).size
                if offset >= stamp.size:
                    return
                moved(offset / stamp.size)

    def fetch(self, name: str, draft: Path, moved: OnProgress) -> None:
        with draft.open("wb") as file:
            chunk = first = self._chunk(name, 0)
            file.write(chunk.payload)
            while file.tell() < first.size:
                moved(file.tell() / first.size)
                chunk = self._chunk(name, file.tell())
                if chunk.modified_ns != first.modified_ns or not chunk.payload:
                    raise MvocError(f"{name}: changed on the engine as it was fetched. Try again.")
                file.write(chunk.payload)

    def _chunk(self, name: str, offset: int) -> Chunk:
        chunk = self._ask(Get(name=name, offset=offset), Chunk)
        if checksum(chunk.payload) != chunk.checksum:
            raise MvocError(f"{name}: was damaged on its way. Run the same command again.")
        return chunk
