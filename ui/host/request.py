"""Turns the selection that a plugin sends into a shot."""

from pathlib import Path
from typing import Any

from pydantic import Field

from mvoc.bridge.api.pinning import with_pins
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.base.timecode import exact_rate
from mvoc.bridge.base.validation import validating
from mvoc.bridge.base.value import Value
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.controls import PIN_CONTROL, overrides_from_controls
from mvoc.bridge.shot.footage import Sequence, Still, find_footage
from mvoc.bridge.shot.notes import shifted
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.shot import (
    Alpha,
    Clip,
    Element,
    HoldoutClip,
    ReadOptions,
    Role,
    Shot,
    unique_name,
)

# `Fields` is the JSON object of a plugin's request, or of the answer to it.
Fields = dict[str, Any]


class HostLayer(Value):
    role: Role
    name: str
    frames: FrameRange
    path: str
    start: int
    colour_space: str | None
    alpha: Alpha | None
    channel: str | None

    def clip(self, shift: int) -> Clip:
        footage = find_footage(self.path).footage
        # Ignore the host's colour space for a matte, whose values are coverage and not colour.
        space = None if self.role in ("matte", "holdout") else self.colour_space
        return Clip(
            footage=footage,
            frames=self.frames.shifted(shift),
            source_start=0 if isinstance(footage, Still) else self.start,
            read_options=ReadOptions(colour_space=space, alpha=self.alpha, channel=self.channel),
        )


class HostRequest(Value):
    """A selection in the host's frame numbers. See `plugin/host.py` and `plugin/compose.py`."""

    name: str
    folder: Path
    rate: float
    layers: list[HostLayer] = Field(min_length=1)
    settings: dict[str, Any]
    colour_config: str | None
    fitted: bool
    split: bool
    # If `preview` is set, only that frame is rendered.
    preview: int | None

    @property
    def shift(self) -> int:
        """Return the offset from the host's frame numbers to the shot's."""
        plate = self.layers[0]
        numbered = isinstance(plate.clip(0).footage, Sequence)
        return (plate.start if numbered else DEFAULT_FIRST_FRAME) - plate.frames.first

    def shot(self) -> Shot:
        shift = self.shift
        clips = [(layer, layer.clip(shift)) for layer in self.layers]
        values = {name: x for name, x in self.settings.items() if name != PIN_CONTROL["name"]}
        chosen = overrides_from_controls(values)
        if "adjust" in chosen:
            chosen["adjust"] = shifted(chosen["adjust"], shift)
        chosen |= {"split": self.split, "ocio": self.colour_config}
        return Shot(
            name=self.name,
            rate=exact_rate(self.rate),
            plate=clips[0][1],
            elements=self._elements(clips),
            holdouts=tuple(HoldoutClip.of(x) for layer, x in clips if layer.role == "holdout"),
            keys=tuple(clip for layer, clip in clips if layer.role == "key"),
            settings=settings.validated(with_absolute_paths(chosen, self.folder)),
        )

    def _elements(self, clips: list[tuple[HostLayer, Clip]]) -> tuple[Element, ...]:
        elements: list[Element] = []
        for layer, clip in clips:
            if layer.role == "element":
                name = unique_name(layer.name, [element.name for element in elements])
                placement = _fit_to_width(clip, clips[0][1]) if self.fitted else Placement()
                elements.append(Element(name=name, clip=clip, placement=placement))
            elif layer.role == "matte":
                if not elements or elements[-1].matte:
                    raise InputError(f"matte '{layer.name}' needs an element of its own below it.")
                elements[-1] = elements[-1].replace(matte=clip)
        return tuple(elements)


def read_request(fields: Fields, listen: Listener) -> tuple[HostRequest, Shot]:
    """Return the request and its shot, whose elements are pinned if the request asks for that."""
    with validating("the plugin's request"):
        request = HostRequest.model_validate(fields)
        shot = request.shot()
    if request.settings.get(PIN_CONTROL["name"]):
        # The artist painted the key where the host shows the elements, so they must stay there.
        frame = min(shot.key_frames, default=shot.frames.first)
        shot = with_pins(shot, dict.fromkeys(shot.element_names, frame), on_progress=listen)
    return request, shot


def _fit_to_width(element: Clip, plate: Clip) -> Placement:
    wanted, actual = (read_header(x.footage, x.source_start, None).width for x in (plate, element))
    scale = wanted / actual
    return Placement() if scale == 1 else Placement(scale={plate.frames.first: scale})
