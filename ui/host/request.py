"""Turns the selection that a plugin sends into a shot."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field

from mvoc.bridge.api.pinning import with_pins
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.base.timecode import exact_rate
from mvoc.bridge.base.validation import validating
from mvoc.bridge.base.value import Value
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.controls import PIN_CONTROL, overrides_from_controls
from mvoc.bridge.shot.footage import Sequence, Still, find_footage
from mvoc.bridge.shot.notes import shifted
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.shot import (
    Align,
    Alpha,
    Clip,
    DepthClip,
    Element,
    HoldoutClip,
    ReadOptions,
    Role,
    Shot,
    unique_name,
)
from mvoc.plugin.host import PLATE_LINEAR
from mvoc.ui.host.messages import errors_in_host_frames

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

    def clip(self, shift: int, space: str | None = None, align: Align | None = None) -> Clip:
        footage = find_footage(self.path).footage
        is_coverage = self.role in ("matte", "holdout")
        read_options = ReadOptions(
            # Ignore the host's colour space for coverage and for depth, which are not colours.
            colour_space=None if is_coverage or self.role == "depth" else space,
            alpha=self.alpha,
            channel=self.channel,
            align=align if is_coverage else None,
        )
        return Clip(
            footage=footage,
            frames=self.frames.shifted(shift),
            source_start=0 if isinstance(footage, Still) else self.start,
            read_options=read_options,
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
    centred: bool = False
    full_frame: bool = False
    working_space: str = "scene_linear"

    @property
    def shift(self) -> int:
        """Return the offset from the host's frame numbers to the shot's."""
        plate = self.layers[0]
        numbered = isinstance(plate.clip(0).footage, Sequence)
        return (plate.start if numbered else DEFAULT_FIRST_FRAME) - plate.frames.first

    def shot(self) -> Shot:
        shift, clips = self.shift, self._clips()
        depths = [DepthClip.of(clip) for layer, clip in clips if layer.role == "depth"]
        if len(depths) > 1:
            raise InputError("a shot has one depth pass. Leave out the others.")
        values = {name: x for name, x in self.settings.items() if name != PIN_CONTROL["name"]}
        chosen = overrides_from_controls(values)
        if "adjust" in chosen:
            chosen["adjust"] = shifted(chosen["adjust"], shift)
        chosen |= {"split": self.split, "ocio": self.colour_config}
        # A host that rebuilds the comp works in float, so no integer format may clip the passes.
        chosen |= {"format": "exr"} if self.split else {}
        chosen |= {"full_frame": True} if self.full_frame else {}
        return Shot(
            name=self.name,
            rate=exact_rate(self.rate),
            plate=clips[0][1],
            elements=self._elements(clips),
            holdouts=tuple(HoldoutClip.of(x) for layer, x in clips if layer.role == "holdout"),
            depth=next(iter(depths), None),
            keys=tuple(clip for layer, clip in clips if layer.role == "key"),
            settings=settings.validated(with_absolute_paths(chosen, self.folder)),
        )

    @property
    def _align(self) -> Align | None:
        return None if self.fitted else "centre" if self.centred else "corner"

    def _clips(self) -> list[tuple[HostLayer, Clip]]:
        colours, plate = Colours(self.colour_config), self.layers[0].colour_space

        def space_of(named: str | None) -> str | None:
            if named == PLATE_LINEAR:
                return plate and colours.working_space(colours.named(plate))
            # A host does not convert footage in a data space, and so takes it as already linear.
            return self.working_space if named and colours.is_data(named) else named

        shift = self.shift
        return [(x, x.clip(shift, space_of(x.colour_space), self._align)) for x in self.layers]

    def _placement(self, element: Clip, plate: Clip) -> Placement:
        """Place an element of another size than the plate as the host shows it."""
        if self._align == "corner":
            return Placement()
        wanted, own = (read_header(x.footage, x.source_start, None).size for x in (plate, element))
        frame, scale = plate.frames.first, wanted[0] / own[0]
        if self.fitted:
            return Placement() if scale == 1 else Placement(scale={frame: scale})
        x, y = ReadOptions(align="centre").origin(own, wanted)
        return Placement(x={frame: x}, y={frame: y}) if x or y else Placement()

    def _elements(self, clips: list[tuple[HostLayer, Clip]]) -> tuple[Element, ...]:
        elements: list[Element] = []
        for layer, clip in clips:
            if layer.role == "element":
                name = unique_name(layer.name, [element.name for element in elements])
                placement = self._placement(clip, clips[0][1])
                elements.append(Element(name=name, clip=clip, placement=placement))
            elif layer.role == "matte":
                if not elements or elements[-1].matte:
                    raise InputError(f"matte '{layer.name}' needs an element of its own below it.")
                elements[-1] = elements[-1].replace(matte=clip)
        return tuple(elements)


@contextmanager
def read_request(fields: Fields, listen: Listener) -> Iterator[tuple[HostRequest, Shot]]:
    """Yield the request and its shot, pinned if asked. Errors then name the host's frames."""
    with validating("the plugin's request"):
        request = HostRequest.model_validate(fields)
        shot = request.shot()
    with errors_in_host_frames(shot.frames, request.shift):
        if request.settings.get(PIN_CONTROL["name"]):
            # The artist painted the key where the host shows the elements, so they must stay there.
            frame = min(shot.key_frames, default=shot.frames.first)
            shot = with_pins(shot, dict.fromkeys(shot.element_names, frame), on_progress=listen)
        yield request, shot
