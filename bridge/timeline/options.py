"""Says by flag what an editor's timeline does not: roles, readings, and where files are now."""

from dataclasses import dataclass, field
from typing import Any

from mvoc.bridge.base.errors import InputError, validating
from mvoc.bridge.base.paths import PathMap
from mvoc.bridge.shot.shot import Clip, Layer, ReadOptions, Shot


@dataclass(frozen=True)
class TimelineOptions:
    # By layer, fields of its `Reading`.
    read_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    path_map: PathMap = ()
    # By track.
    roles: dict[str, str] = field(default_factory=dict)
    # An EDL's rate.
    fps: float | None = None
    handles: int = 0


def apply_read_options(shots: list[Shot], options: TimelineOptions) -> list[Shot]:
    layers = (layer for shot in shots for layer in shot.layers())
    known = {address: None for layer in layers for address in layer.addresses}
    for stranger in set(options.read_options) - set(known):
        raise InputError(f"there is no layer '{stranger}'. Choose one of {', '.join(known)}.")

    def declared(layer: Layer) -> Clip:
        fields = layer.clip.read_options.model_dump()
        for address in layer.addresses:
            fields |= options.read_options.get(address, {})
        with validating(layer.addresses[-1]):
            return layer.clip.replace(read_options=ReadOptions.model_validate(fields))

    return [shot.with_clips(declared) for shot in shots]
