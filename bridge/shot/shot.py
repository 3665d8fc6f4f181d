"""A shot as plain values: the plate, the layers above it, and its settings."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.limits import MAX_ELEMENTS, MAX_FRAMES, MAX_KEYS
from mvoc.bridge.base.validation import flags_for
from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.shot.footage import Footage, Still
from mvoc.bridge.shot.look import LookKeyframes
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.transform import ClipTransform
from mvoc.bridge.shot.treatment import Treatment

Role = Literal["plate", "element", "matte", "holdout", "depth", "key"]
Alpha = Literal["none", "straight", "premultiplied"]
Align = Literal["corner", "centre"]

# Settings that name a layer use this name for the plate.
PLATE = "plate"
DEPTH = "depth"
_ROLE_NAMES = (PLATE, "holdout", "key")

# An element's name is used in file names, so it must be valid on any system and have no # or %.
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|#%]|^[. ]|[. ]$')
_LONGEST_NAME = 60


def _checked_name(name: str) -> str:
    if not name or len(name) > _LONGEST_NAME or _UNSAFE.search(name):
        raise ValueError(f"'{name}' cannot be a file name; use letters, digits and _")
    return name


def unique_name(wanted: str, taken: list[str], reserved: tuple[str, ...] = _ROLE_NAMES) -> str:
    """Make `wanted` safe as a file name, and distinct from the taken names, ignoring case."""
    stem = _UNSAFE.sub("_", wanted[: _LONGEST_NAME - 4]) or "element"
    used = {name.casefold() for name in [*reserved, *taken]}
    choices = [stem, *(f"{stem}_{number}" for number in range(2, len(used) + 2))]
    return next(name for name in choices if name.casefold() not in used)


class ReadOptions(Value):
    """The user's declarations of how to read a clip. They overrule the file's own metadata."""

    colour_space: str | None = Field(
        default=None, min_length=1, description="The clip's colour space. A key may use view:NAME."
    )
    alpha: Alpha | None = Field(
        default=None, description="Whether RGB is straight or premultiplied; none ignores alpha."
    )
    channel: str | None = Field(
        default=None, min_length=1, description="The channel, EXR layer or EXR part to read."
    )
    offset: int = Field(
        default=0, ge=-MAX_FRAMES, le=MAX_FRAMES, description="Delay the footage by N frames."
    )
    align: Align | None = Field(
        default=None,
        exclude_if=lambda align: align is None,
        description="Lay a matte or holdout of another size pixel for pixel, and do not scale it.",
    )

    def origin(self, size: tuple[int, int], picture: tuple[int, int]) -> tuple[int, int]:
        """Return where aligned footage's bottom left corner lies on a picture, with y up."""
        spare = picture[0] - size[0], picture[1] - size[1]
        return (spare[0] // 2, spare[1] // 2) if self.align == "centre" else (0, 0)

    @property
    def view(self) -> str | None:
        space = self.colour_space or ""
        return space.removeprefix("view:") if space.startswith("view:") else None


READ_FLAGS = flags_for(ReadOptions.model_fields)


class UsualChannel(Enum):
    """A channel that is found by the names that renderers give it."""

    DEPTH = "depth"


# A string names a channel, an EXR layer or an EXR part. None stands for the main picture.
ChannelChoice = str | UsualChannel | None


@lru_cache(1024)
def _source_id(footage: Footage, options: ReadOptions) -> str:
    return f"{footage.path.as_posix()} {options.model_dump_json(exclude={'offset'})}"


class Clip(Value):
    """Footage, and the range of the shot's frames on which it shows."""

    footage: Footage
    frames: FrameRange
    source_start: int = 0
    # The source frame for each of `frames`. It is empty if the clip plays at normal speed.
    retime: tuple[int, ...] = ()
    read_options: Annotated[ReadOptions, stored_as("reading")] = ReadOptions()

    @property
    def source(self) -> str:
        """Return an id that is equal for clips that read the same footage in the same way."""
        return _source_id(self.footage, self.read_options)

    @property
    def channel(self) -> ChannelChoice:
        return self.read_options.channel

    def source_frame(self, frame: int) -> int:
        """Return the file number, or the movie frame counted from 0, shown on a shot's frame."""
        if isinstance(self.footage, Still):
            return 0
        index = frame - self.frames.first - self.read_options.offset
        if self.retime:
            return self.retime[min(max(index, 0), len(self.retime) - 1)]
        return self.source_start + index

    @property
    def source_numbers(self) -> list[int]:
        return sorted({self.source_frame(frame) for frame in self.frames.numbers})

    @property
    def source_frames(self) -> FrameRange:
        ends = self.frames.first, self.frames.last
        shown = self.source_numbers if self.retime else [*map(self.source_frame, ends)]
        return FrameRange(first=shown[0], last=shown[-1])

    def files(self) -> list[Path]:
        return list(dict.fromkeys(map(self.footage.file, self.source_numbers)))

    def trimmed(self, frames: FrameRange) -> "Clip | None":
        kept = self.frames.overlap(frames)
        if kept is None:
            return None
        skipped = kept.first - self.frames.first
        start = 0 if isinstance(self.footage, Still) else self.source_start + skipped
        retime = self.retime[skipped : skipped + kept.count]
        return self.replace(frames=kept, source_start=start, retime=retime)


class DepthClip(Clip):
    """A depth pass. It may be in the plate's own files, so it never equals a picture's clip."""

    @classmethod
    def of(cls, clip: Clip) -> Self:
        return cls(**dict(clip))

    @property
    def source(self) -> str:
        return f"{super().source} {DEPTH}"

    @property
    def channel(self) -> ChannelChoice:
        return self.read_options.channel or UsualChannel.DEPTH


class HoldoutClip(Clip):
    """A matte of the plate's foreground. It hides the elements that it names, or else all."""

    hides: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)

    @classmethod
    def of(cls, clip: Clip, hides: Iterable[str] = ()) -> Self:
        return cls.model_validate(dict(clip) | {"hides": tuple(hides)})

    def is_over(self, element: str) -> bool:
        return not self.hides or element in self.hides


class Element(Value):
    name: Annotated[str, AfterValidator(_checked_name)]
    clip: Clip
    matte: Clip | None = None
    placement: Placement = Placement()
    # An element with no treatment is stored without this key, as in the released formats.
    treatment: Treatment = Field(default=Treatment(), exclude_if=lambda x: x == Treatment())
    # The editor's transforms: the clip's own first, then those of enclosing timelines.
    transforms: Annotated[tuple[ClipTransform, ...], stored_as("framings")] = ()


class Layer(NamedTuple):
    """Any clip of a shot with its name and role, for code that loops over all clips."""

    name: str
    role: Role
    clip: Clip

    @property
    def id(self) -> LayerId:
        return LayerId(self.role, self.name)

    @property
    def title(self) -> str:
        """Return the layer's role, and its name if a shot can have several layers of that role."""
        return self.role if self.role in ("plate", "depth") else f"{self.role} {self.name}"

    @property
    def is_picture(self) -> bool:
        """Return whether the layer has colour. The others hold only coverage or depth."""
        return self.role in ("plate", "element", "key")

    @property
    def is_coverage(self) -> bool:
        return self.role in ("matte", "holdout")

    @property
    def addresses(self) -> tuple[str, ...]:
        """Return the names by which flags can refer to the layer, the most specific last."""
        if self.role in ("holdout", "key"):
            return self.role, f"{self.role}.{self.name}"
        return (f"{self.name}.matte",) if self.role == "matte" else (self.name,)


class Shot(Value):
    name: str
    rate: Fraction = Field(gt=0)
    plate: Clip
    # The editor's transforms on the plate. The plate is rendered untransformed, so elements get the
    # inverse of these transforms, and the result's clip in the timeline gets the transforms back.
    transforms: Annotated[tuple[ClipTransform, ...], stored_as("framings")] = ()
    elements: tuple[Element, ...] = ()
    holdouts: tuple[HoldoutClip, ...] = ()
    # A shot with no depth pass is stored without this key, as in the released formats.
    depth: DepthClip | None = Field(default=None, exclude_if=lambda depth: depth is None)
    keys: tuple[Clip, ...] = ()
    dialled_keys: Annotated[LookKeyframes, stored_as("dials")] = Field(default_factory=dict)
    settings: SettingOverrides = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        for kind, count, most in (
            ("elements", len(self.elements), MAX_ELEMENTS),
            ("holdouts", len(self.holdouts), MAX_ELEMENTS),
            ("keys", max(len(self.keys), len(self.dialled_keys)), MAX_KEYS),
        ):
            if count > most:
                raise ValueError(f"{count:,} {kind} exceed the limit of {most:,}")
        keyed = self.key_frames
        if twice := [frame for frame in keyed if keyed.count(frame) > 1]:
            raise ValueError(f"two keys lie on frame {twice[0]}; give each its own --key-frame")
        return self

    @property
    def frames(self) -> FrameRange:
        return self.plate.frames

    @property
    def key_frames(self) -> list[int]:
        return sorted(key.frames.first for key in self.keys)

    @property
    def keyless(self) -> "Shot":
        return self.replace(keys=(), dialled_keys={})

    @property
    def plate_only(self) -> "Shot":
        return Shot(name=self.name, rate=self.rate, plate=self.plate)

    @property
    def element_names(self) -> list[str]:
        return [element.name for element in self.elements]

    def layers(self) -> Iterator[Layer]:
        """Yield the layers back to front, each matte after its element, and the keys last."""
        yield Layer(PLATE, "plate", self.plate)
        for element in self.elements:
            yield Layer(element.name, "element", element.clip)
            if element.matte:
                yield Layer(element.name, "matte", element.matte)
        for number, holdout in enumerate(self.holdouts, 1):
            yield Layer(str(number), "holdout", holdout)
        if self.depth:
            yield Layer(DEPTH, "depth", self.depth)
        for key in self.keys:
            yield Layer(str(key.frames.first), "key", key)

    def layer_of(self, clip: Clip) -> LayerId | None:
        return next((layer.id for layer in self.layers() if layer.clip == clip), None)

    def with_clips(self, replace: Callable[[Layer], Clip]) -> "Shot":
        clips = map(replace, self.layers())
        plate = next(clips)
        elements = tuple(
            each.replace(clip=next(clips), matte=each.matte and next(clips))
            for each in self.elements
        )
        holdouts = tuple(HoldoutClip.of(next(clips), each.hides) for each in self.holdouts)
        depth = self.depth and DepthClip.of(next(clips))
        return self.replace(
            plate=plate, elements=elements, holdouts=holdouts, depth=depth, keys=tuple(clips)
        )
