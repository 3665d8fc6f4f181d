"""The base of every value that is stored or sent."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, PlainSerializer

# With forward slashes, a path keeps its parts on an engine with another system.
Place = Annotated[Path, PlainSerializer(Path.as_posix, return_type=str, when_used="json")]


class Value(BaseModel):
    """Immutable, and strict about unknown fields so that a misspelt one is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
