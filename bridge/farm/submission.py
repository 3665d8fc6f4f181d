"""A shot that was submitted to a farm, as the API returns it."""

from dataclasses import dataclass
from pathlib import Path

from mvoc.bridge.farm.farm import FARMS
from mvoc.bridge.farm.log import SubmissionLog, SubmissionStatus
from mvoc.bridge.farm.manifest import SubmissionRecord


@dataclass(frozen=True)
class Submission:
    folder: Path
    # One sentence that says what was submitted, or why nothing was.
    message: str
    # None if the render was complete already.
    record: SubmissionRecord | None = None

    def status(self) -> SubmissionStatus:
        if self.record is None:
            return SubmissionStatus("done", "")
        return SubmissionLog(self.folder, self.record).status()

    def cancel(self) -> None:
        """Take the shot off the farm. Its finished frames are kept."""
        if self.record:
            FARMS[self.record.farm].cancel(self.record)
