"""All colour, through OpenColorIO: spaces by name, conversions between them, and views."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.config import BUILT_IN, OCIO_ERRORS, open_config, reason
from mvoc.bridge.colour.lut import baked, is_slow, tabled

Pixels = NDArray[np.float32]
Transform = Callable[[Pixels], Pixels]

# Names in the built-in config.
SRGB = "sRGB Encoded Rec.709 (sRGB)"
LINEAR_REC709 = "Linear Rec.709 (sRGB)"
LOG = "ACEScct"
_WIDE = "ACEScg"

# With no config or view named, light is shown unchanged up to here and rolls off above.
_SHOULDER = 0.75
# A tone curve is nearly flat above this, where undoing it would turn a small error into a huge one.
_SAFELY_INVERTED = 0.92


class Encoding(NamedTuple):
    """From linear light in the working space to code values, and back."""

    encode: Transform
    decode: Transform


class Colours:
    """A studio's config, if there is one, backed by the built-in ACES config for names it lacks."""

    def __init__(
        self, config: str | None = None, relink: Callable[[Any], None] = lambda _config: None
    ) -> None:
        """`relink` may point the config's LUTs elsewhere, before any is read."""
        ocio.ClearAllCaches()
        self._builtin = ocio.Config.CreateFromFile("ocio://studio-config-latest")
        self._own = open_config(config) if config else self._builtin
        self._text = self._own.serialize() if config else ""
        relink(self._own)
        # The built-in configs' rules would take every EXR for ACES2065-1.
        self._has_rules = config is not None and not config.startswith(BUILT_IN)
        self._converter = cache(self._make_converter)
        # As `display` encodes, for the eye alone: through a LUT, which is many times quicker.
        self.quick_display = cache(self._make_quick_display)

    def find(self, name: str) -> str | None:
        """The space with this name, alias or role."""
        space = self._space(name)
        return str(space.getName()) if space else None

    def named(self, name: str) -> str:
        return self.find(name) or _refuse("colour space", name, self.names())

    def by_rule(self, path: Path) -> str | None:
        """Only a studio's own rules count; not its catch-all, which would overrule every tag."""
        # An old config looks for a space's name anywhere, and would find `raw` in `drawings/`.
        text = path.name if self._own.getMajorVersion() == 1 else str(path)
        if not self._has_rules or self._own.filepathOnlyMatchesDefaultRule(text):
            return None
        space = self._space(self._own.getColorSpaceFromFilepath(text)[0])
        return str(space.getName()) if space and not space.isData() else None

    def standard(self, name: str, role: str) -> str:
        """A built-in space, or what plays that role in an old config that cannot reach it."""
        stand_in = self._own.getMajorVersion() == 1 and self._own.getColorSpace(role)
        return str(stand_in.getName()) if stand_in else self.named(name)

    def interop_id(self, space: str) -> str:
        twin = self._builtin.getColorSpace(space)
        return str(self._space(space).getInteropID() or (twin.getInteropID() if twin else ""))

    def is_video(self, space: str) -> bool:
        """Whether it was made for a display already."""
        return bool(self._space(space).getEncoding() == "sdr-video")

    def working_space(self, plate: str) -> str:
        """The linear space with the plate's primaries, or ACEScg if there is none."""
        candidates = [plate, *self.names()] if self._is_linear(plate) else self.names()
        linear = (name for name in candidates if self._is_linear(name))
        return next(
            (name for name in linear if self._same_primaries(plate, name)), self.named(_WIDE)
        )

    def convert(self, rgb: Pixels, source: str, target: str) -> Pixels:
        return rgb if source == target else self._converter(source, target)(rgb)

    def encoding(self, working: str, space: str) -> Encoding:
        return Encoding(
            partial(self.convert, source=working, target=space),
            partial(self.convert, source=space, target=working),
        )

    def views(self) -> list[str]:
        """Those of the config's default display."""
        return list(self._own.getViews(self._own.getDefaultDisplay()))

    def view(self, working: str, name: str) -> Encoding:
        transform = self._view_transform(working, name)
        inward = self.encoding(working, transform.getSrc())
        forward, inverse = (
            cache(partial(_applier, partial(self._own.getProcessor, transform, direction)))
            for direction in (ocio.TRANSFORM_DIR_FORWARD, ocio.TRANSFORM_DIR_INVERSE)
        )
        return Encoding(
            lambda linear: forward()(inward.encode(linear)),
            lambda display: inward.decode(inverse()(display)),
        )

    def check_view(self, name: str | None) -> None:
        """Refuse a view that the config lacks."""
        if name:
            self.view(self.named(LINEAR_REC709), name)

    def shown_view(self, plate: str, name: str | None) -> str | None:
        """The named one; else a studio's default, unless the plate was made for a display."""
        if name or self._own is self._builtin or self.is_video(plate):
            return name
        return str(self._own.getDefaultView(self._own.getDefaultDisplay()))

    def display(self, plate: str, working: str, name: str | None) -> Encoding:
        """What reviewers and models see, from 0 to 1. Decoding never magnifies a highlight."""
        if name := self.shown_view(plate, name):
            view = self.view(working, name)
            return Encoding(
                lambda linear: view.encode(linear).clip(0, 1),
                lambda shown: view.decode(shown.clip(0, _SAFELY_INVERTED)),
            )
        rec709, srgb = self.named(LINEAR_REC709), self.named(SRGB)

        def encode(linear: Pixels) -> Pixels:
            light = self.convert(linear, working, rec709)
            light = light if self.is_video(plate) else _rolled_off(light)
            return self.convert(light.clip(0, 1), rec709, srgb)

        return Encoding(encode, self.encoding(working, srgb).decode)

    def _make_quick_display(self, plate: str, working: str, name: str | None) -> Transform:
        if view := self.shown_view(plate, name):
            exact = self.display(plate, working, view).encode
            return _applier(partial(baked, exact)) if is_slow(self._shown(working, view)) else exact
        rec709 = self.named(LINEAR_REC709)
        curve = tabled(self.display(plate, rec709, name).encode)
        return lambda linear: curve(self.convert(linear, working, rec709))

    def fingerprint(self, spaces: list[str], working: str, view: str | None = None) -> list[str]:
        """Changes when the config or one of its LUTs does, but not when they are moved."""
        luts = [self._processor(space, working).getCacheID() for space in spaces]
        if view:
            luts.append(self._shown(working, view).getCacheID())
        return [self._text or self._builtin.serialize(), *luts]

    def _shown(self, working: str, view: str) -> Any:
        return _built(partial(self._own.getProcessor, self._view_transform(working, view)))

    def _view_transform(self, working: str, name: str) -> Any:
        if name not in self.views():
            _refuse("view", name, self.views())
        start = working if self._own.getColorSpace(working) else self.named("scene_linear")
        return ocio.DisplayViewTransform(start, self._own.getDefaultDisplay(), name)

    def _space(self, name: str) -> Any:
        return self._own.getColorSpace(name) or self._builtin.getColorSpace(name)

    def names(self) -> list[str]:
        return list(
            dict.fromkeys([*self._own.getColorSpaceNames(), *self._builtin.getColorSpaceNames()])
        )

    def _is_linear(self, name: str) -> bool:
        space = self._space(name)
        if space.getEncoding():
            return bool(space.getEncoding() == "scene-linear")
        return bool(self._own.isColorSpaceLinear(name, ocio.REFERENCE_SPACE_SCENE))

    def _same_primaries(self, one: str, other: str) -> bool:
        """Then no channel leaks into another."""
        grey, *tinted = self.convert(
            np.eye(4, 3, k=-1, dtype=np.float32) * np.float32(0.2) + np.float32(0.4), one, other
        )
        leaks = (np.array(tinted) - grey)[~np.eye(3, dtype=bool)]
        return bool(abs(leaks).max() < 2e-4 * grey.max())

    def _processor(self, source: str, target: str) -> Any:
        own = self._own
        try:
            if own.getColorSpace(source) and own.getColorSpace(target):
                return own.getProcessor(source, target)
            if own.getColorSpace(source):
                return ocio.Config.GetProcessorToBuiltinColorSpace(own, source, target)
            if own.getColorSpace(target):
                return ocio.Config.GetProcessorFromBuiltinColorSpace(source, own, target)
            return self._builtin.getProcessor(source, target)
        except OCIO_ERRORS as error:
            raise InputError(
                f"the colour config cannot convert {source} to {target} ({reason(error)}). "
                "Declare each layer's --colour-space by a name from that config, and keep the "
                "plate's format."
            ) from None

    def _make_converter(self, source: str, target: str) -> Transform:
        return _applier(partial(self._processor, source, target))


def _built(build: Callable[[], Any]) -> Any:
    try:
        return build()
    except OCIO_ERRORS as error:
        raise InputError(
            f"the colour config failed: {reason(error)}. Try another --view."
        ) from None


def _applier(build: Callable[[], Any]) -> Transform:
    # The default optimisation approximates pow(), which errs by a few 16-bit code values.
    processor = _built(lambda: build().getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS))

    def apply(rgb: Pixels) -> Pixels:
        converted = np.array(rgb, dtype=np.float32, order="C")
        if converted.size:
            processor.applyRGB(converted)
        return converted

    return apply


def _rolled_off(light: Pixels) -> Pixels:
    excess, room = np.maximum(light - _SHOULDER, 0), 1 - _SHOULDER
    return np.asarray(np.minimum(light, _SHOULDER) + room * excess / (room + excess))


def _refuse(kind: str, name: str, known: list[str]) -> str:
    by_lower = {each.lower(): each for each in known}
    near = [each for each in by_lower if name.lower() in each]
    near += get_close_matches(name.lower(), by_lower, n=4, cutoff=0.3)
    choices = "; ".join(by_lower[each] for each in list(dict.fromkeys(near or by_lower))[:6])
    raise InputError(f"unknown {kind} '{name}'. The nearest are: {choices}.")
