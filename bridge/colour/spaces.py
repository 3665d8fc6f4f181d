"""Looks up colour spaces and views in an OpenColorIO config, and converts pixels between them."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.config import BUILT_IN, OCIO_ERRORS, error_text, open_config
from mvoc.bridge.colour.lut import bake_lut, is_slow, tabulate_curve

Pixels = NDArray[np.float32]
Transform = Callable[[Pixels], Pixels]

# Names in the built-in config.
SRGB = "sRGB Encoded Rec.709 (sRGB)"
LINEAR_REC709 = "Linear Rec.709 (sRGB)"
LOG = "ACEScct"

# When no view is used, light above this level is rolled off for display, except on video plates.
_SHOULDER = 0.75
# Clip display values to this before inverting a view, as its flat highlights would magnify errors.
_MAX_DECODED = 0.92


class Encoding(NamedTuple):
    """A pair of conversions: from linear light in the working space to code values, and back."""

    encode: Transform
    decode: Transform


class Colours:
    """Colour conversions by a studio's config, with the built-in ACES config as the fallback."""

    def __init__(
        self, config: str | None = None, relink: Callable[[Any], None] = lambda _config: None
    ) -> None:
        """Open a config. `relink` may change the config's LUT paths before any LUT is read."""
        ocio.ClearAllCaches()
        self._builtin = ocio.Config.CreateFromFile("ocio://studio-config-latest")
        self._config = open_config(config) if config else self._builtin
        self._text = self._config.serialize() if config else ""
        relink(self._config)
        # Ignore a built-in config's file rules, which would treat every EXR as ACES2065-1.
        self._has_rules = config is not None and not config.startswith(BUILT_IN)
        self._converter = cache(lambda *spaces: _pixel_transform(partial(self._processor, *spaces)))
        # A much faster approximation of `display(...).encode`, for previews only.
        self.quick_display = cache(self._make_quick_display)

    def find(self, name: str) -> str | None:
        """Return the canonical name of the space with this name, alias or role, or None."""
        space = self._space(name)
        return str(space.getName()) if space else None

    def named(self, name: str) -> str:
        return self.find(name) or _refuse_unknown("colour space", name, self.names())

    def by_rule(self, path: Path) -> str | None:
        """Return the space that a studio's file rules give `path`."""
        # The result is None if only the default rule matches, or if the rule gives a data space.
        # A version 1 config looks for a space's name anywhere in the path, and would find `raw`
        # in `drawings/`. So give it only the file name.
        text = path.name if self._config.getMajorVersion() == 1 else str(path)
        if not self._has_rules or self._config.filepathOnlyMatchesDefaultRule(text):
            return None
        space = self._space(self._config.getColorSpaceFromFilepath(text)[0])
        return str(space.getName()) if space and not space.isData() else None

    def standard(self, name: str, role: str) -> str:
        """Return the built-in space `name`, or a version 1 config's space for `role` if any."""
        # A version 1 config cannot convert to the built-in spaces, so its own space stands in.
        substitute = self._config.getMajorVersion() == 1 and self._config.getColorSpace(role)
        return str(substitute.getName()) if substitute else self.named(name)

    def interop_id(self, space: str) -> str:
        builtin = self._builtin.getColorSpace(space)
        return str(self._space(space).getInteropID() or (builtin.getInteropID() if builtin else ""))

    def is_video(self, space: str) -> bool:
        """Return whether a space is SDR video, which is already prepared for a display."""
        return bool(self._space(space).getEncoding() == "sdr-video")

    def working_space(self, plate: str) -> str:
        """Return the linear space with the plate's primaries, or ACEScg if there is none."""
        linear = filter(self._is_linear, [plate, *self.names()])
        matching = (name for name in linear if self._same_primaries(plate, name))
        return next(matching, self.named("ACEScg"))

    def convert(self, rgb: Pixels, source: str, target: str) -> Pixels:
        return rgb if source == target else self._converter(source, target)(rgb)

    def encoding(self, working: str, space: str) -> Encoding:
        encode = partial(self.convert, source=working, target=space)
        return Encoding(encode, decode=partial(self.convert, source=space, target=working))

    def views(self) -> list[str]:
        return list(self._config.getViews(self._config.getDefaultDisplay()))

    def view(self, working: str, name: str) -> Encoding:
        transform = self._view_transform(working, name)
        inward = self.encoding(working, transform.getSrc())
        forward, inverse = (
            cache(partial(_pixel_transform, partial(self._config.getProcessor, transform, way)))
            for way in (ocio.TRANSFORM_DIR_FORWARD, ocio.TRANSFORM_DIR_INVERSE)
        )
        return Encoding(
            lambda linear: forward()(inward.encode(linear)),
            lambda display: inward.decode(inverse()(display)),
        )

    def check_view(self, name: str | None) -> None:
        if name:
            self.view(self.named(LINEAR_REC709), name)

    def shown_view(self, plate: str, name: str | None) -> str | None:
        """Return `name`, or else the default view of a studio config unless the plate is video."""
        if name or self._config is self._builtin or self.is_video(plate):
            return name
        return str(self._config.getDefaultView(self._config.getDefaultDisplay()))

    def display(self, plate: str, working: str, name: str | None) -> Encoding:
        """Return the conversions to and from display values (0 to 1), for reviews and models."""
        if name := self.shown_view(plate, name):
            view = self.view(working, name)
            return Encoding(
                lambda linear: view.encode(linear).clip(0, 1),
                lambda shown: view.decode(shown.clip(0, _MAX_DECODED)),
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
            slow = is_slow(self._view_processor(working, view))
            return _pixel_transform(partial(bake_lut, exact)) if slow else exact
        rec709 = self.named(LINEAR_REC709)
        curve = tabulate_curve(self.display(plate, rec709, name).encode)
        return lambda linear: curve(self.convert(linear, working, rec709))

    def fingerprint(self, spaces: list[str], working: str, view: str | None = None) -> list[str]:
        """Return values that change when the config or a LUT is edited, but not when one moves."""
        luts = [self._processor(space, working).getCacheID() for space in spaces]
        if view:
            luts.append(self._view_processor(working, view).getCacheID())
        return [self._text or self._builtin.serialize(), *luts]

    def _view_processor(self, working: str, view: str) -> Any:
        return _build(partial(self._config.getProcessor, self._view_transform(working, view)))

    def _view_transform(self, working: str, name: str) -> Any:
        if name not in self.views():
            _refuse_unknown("view", name, self.views())
        start = working if self._config.getColorSpace(working) else self.named("scene_linear")
        return ocio.DisplayViewTransform(start, self._config.getDefaultDisplay(), name)

    def _space(self, name: str) -> Any:
        return self._config.getColorSpace(name) or self._builtin.getColorSpace(name)

    def names(self) -> list[str]:
        names = [*self._config.getColorSpaceNames(), *self._builtin.getColorSpaceNames()]
        return list(dict.fromkeys(names))

    def _is_linear(self, name: str) -> bool:
        space = self._space(name)
        if space.getEncoding():
            return bool(space.getEncoding() == "scene-linear")
        return bool(self._config.isColorSpaceLinear(name, ocio.REFERENCE_SPACE_SCENE))

    def _same_primaries(self, one: str, other: str) -> bool:
        """Return whether converting between two spaces keeps each channel out of the others."""
        samples = np.eye(4, 3, k=-1, dtype=np.float32) * np.float32(0.2) + np.float32(0.4)
        grey, *tinted = self.convert(samples, one, other)
        leaks = (np.array(tinted) - grey)[~np.eye(3, dtype=bool)]
        return bool(abs(leaks).max() < 2e-4 * grey.max())

    def _processor(self, source: str, target: str) -> Any:
        config = self._config
        try:
            if config.getColorSpace(source) and config.getColorSpace(target):
                return config.getProcessor(source, target)
            if config.getColorSpace(source):
                return ocio.Config.GetProcessorToBuiltinColorSpace(config, source, target)
            if config.getColorSpace(target):
                return ocio.Config.GetProcessorFromBuiltinColorSpace(source, config, target)
            return self._builtin.getProcessor(source, target)
        except OCIO_ERRORS as error:
            raise InputError(
                f"the colour config cannot convert {source} to {target} ({error_text(error)}). "
                "Declare each layer's --colour-space by a name from that config, and keep the "
                "plate's format."
            ) from None


def _build(build: Callable[[], Any]) -> Any:
    try:
        return build()
    except OCIO_ERRORS as error:
        message = f"the colour config failed: {error_text(error)}. Try another --view."
        raise InputError(message) from None


def _pixel_transform(build: Callable[[], Any]) -> Transform:
    # OpenColorIO's default optimisation approximates pow(), and errs by a few 16-bit code values.
    processor = _build(lambda: build().getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS))

    def apply(rgb: Pixels) -> Pixels:
        converted = np.array(rgb, dtype=np.float32, order="C")
        if converted.size:
            processor.applyRGB(converted)
        return converted

    return apply


def _rolled_off(light: Pixels) -> Pixels:
    excess, room = np.maximum(light - _SHOULDER, 0), 1 - _SHOULDER
    return np.asarray(np.minimum(light, _SHOULDER) + room * excess / (room + excess))


def _refuse_unknown(kind: str, name: str, known: list[str]) -> str:
    by_lower = {each.lower(): each for each in known}
    near = [each for each in by_lower if name.lower() in each]
    near += get_close_matches(name.lower(), by_lower, n=4, cutoff=0.3)
    choices = "; ".join(by_lower[each] for each in list(dict.fromkeys(near or by_lower))[:6])
    raise InputError(f"unknown {kind} '{name}'. The nearest are: {choices}.")
