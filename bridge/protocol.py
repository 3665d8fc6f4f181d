"""The messages between a client and an engine. `docs/protocol.md` specifies them."""

import uuid
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import Field, TypeAdapter

from mvoc.bridge.errors import InputError, MvocError, validating
from mvoc.bridge.inpainting import InpaintOrder
from mvoc.bridge.job import Job
from mvoc.bridge.matting import MatteOrder
from mvoc.bridge.scoring import ScoreOrder
from mvoc.bridge.value import Value

# Versioned apart from the package. It is sent as a part of its own, so any release can read it.
PROTOCOL = b"mvoc/1"


class Message(Value):
    """A request, or a reply to the request with the same id."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex, max_length=64)


class Render(Message):
    type: Literal["render"] = "render"
    job: Job


class ContactSheet(Message):
    """One picture of several finished renders, a row for each label."""

    type: Literal["contact_sheet"] = "contact_sheet"
    rows: dict[str, Job] = Field(min_length=1)
    path: Path


class TrackMatte(Message):
    type: Literal["matte"] = "matte"
    order: MatteOrder


class Inpaint(Message):
    type: Literal["inpaint"] = "inpaint"
    order: InpaintOrder


class Score(Message):
    type: Literal["score"] = "score"
    order: ScoreOrder


class Cancel(Message):
    type: Literal["cancel"] = "cancel"


class Ping(Message):
    type: Literal["ping"] = "ping"


class Pong(Message):
    type: Literal["pong"] = "pong"


class Progress(Message):
    type: Literal["progress"] = "progress"
    stage: str
    done: float = Field(ge=0, le=1)
    seconds_left: float | None


class Notice(Message):
    """Something that the artist should know, though the render goes on."""

    type: Literal["notice"] = "notice"
    text: str


class Done(Message):
    type: Literal["done"] = "done"
    rendered: int = 0
    reused: int = 0
    figures: dict[str, float] = Field(default_factory=dict)


class Cancelled(Message):
    type: Literal["cancelled"] = "cancelled"


class Failed(Message):
    type: Literal["failed"] = "failed"
    message: str
    bad_input: bool = False

    @classmethod
    def of(cls, request_id: str, error: MvocError) -> "Failed":
        return cls(id=request_id, message=str(error), bad_input=isinstance(error, InputError))

    def error(self) -> MvocError:
        return (InputError if self.bad_input else MvocError)(self.message)


Work = Render | ContactSheet | TrackMatte | Inpaint | Score
Request = Work | Cancel | Ping
Outcome = Done | Cancelled | Failed
Reply = Pong | Progress | Notice | Outcome

REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])
REPLIES: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="type")])

M = TypeVar("M")


def encode(message: Message) -> list[bytes]:
    return [PROTOCOL, message.model_dump_json().encode()]


def decode(parts: list[bytes], kinds: TypeAdapter[M]) -> M:
    if parts[0] != PROTOCOL:
        raise MvocError(
            f"protocol {parts[0][:20].decode(errors='replace')!r} met {PROTOCOL.decode()!r}. "
            "Install the same release of mvoc at both ends."
        )
    with validating("malformed message"):
        return kinds.validate_json(b"".join(parts[1:2]))


class Endpoint(Value):
    """Where an engine listens, and its public CURVE key."""

    address: str
    public_key: str
