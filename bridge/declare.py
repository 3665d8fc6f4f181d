"""Says by flag what an editor's timeline does not: roles, readings, and where files are now."""

from dataclasses import dataclass, field
from typing import Any

from mvoc.bridge.errors import InputError, validating
from mvoc.bridge.shot import Clip, Layer, Reading, Shot
from mvoc.bridge.timeline.urls import PathMap


@dataclass(frozen=True)
class Declarations:
    # By layer, fields of its `Reading`.
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)
    path_map: PathMap = ()
    # By track.
    roles: dict[str, str] = field(default_factory=dict)
    # An EDL's rate.
    fps: float | None = None
    handles: int = 0


def declare(shots: list[Shot], declarations: Declarations) -> list[Shot]:
    layers = (layer for shot in shots for layer in shot.layers())
    known = {address: None for layer in layers for address in layer.addresses}
    for stranger in set(declarations.readings) - set(known):
        raise InputError(f"there is no layer '{stranger}'. Choose one of {', '.join(known)}.")

    def declared(layer: Layer) -> Clip:
        fields = layer.clip.reading.model_dump()
        for address in layer.addresses:
            fields |= declarations.readings.get(address, {})
        with validating(layer.addresses[-1]):
            return layer.clip.model_copy(update={"reading": Reading.model_validate(fields)})

    return [shot.with_clips(declared) for shot in shots]
