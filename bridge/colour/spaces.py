"""Looks up colour spaces and views in an OpenColorIO config, and converts pixels between them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour import described, studio
from mvoc.bridge.colour.built_in import ACESCG, LINEAR_REC709, LOG, SRGB
from mvoc.bridge.colour.catalogue import Catalogue
from mvoc.bridge.colour.config import BUILT_IN, OCIO_ERRORS, config_error
from mvoc.bridge.colour.described import BUILT_IN_SPACES, PLAIN_SRGB, DescribedSpace
from mvoc.bridge.colour.lut import bake_lut, is_slow, tabulate_curve

__all__ = ["LINEAR_REC709", "LOG", "SRGB", "Colours", "Encoding", "Pixels", "Transform"]

Pixels = NDArray[np.float32]
Transform = Callable[[Pixels], Pixels]

# When no view is used, light above this level is rolled off for display, except on video plates.
_SHOULDER = 0.75
# Clip display values to this before inverting a view, as its flat highlights would magnify errors.
_MAX_DECODED = 0.92
# Two spaces count as one if they agree on these code values.
_TEST_CODES = np.array(list(product((0.03, 0.3, 0.6, 0.95), repeat=3)), np.float32)
_WAYS = (ocio.TRANSFORM_DIR_FORWARD, ocio.TRANSFORM_DIR_INVERSE)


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
        self._catalogue = Catalogue(config, relink)
        self._config = self._catalogue.config
        self._is_file = config is not None and not config.startswith(BUILT_IN)
        self._converter = cache(lambda *spaces: _applied(self._catalogue.processor(*spaces)))
        self.standard, self.describe = cache(self._standard), cache(self._describe)
        # A much faster approximation of `display(...).encode`, for previews only.
        self.quick_display = cache(self._make_quick_display)

    def find(self, name: str) -> str | None:
        """Return the canonical name of the space with this name, alias or role, or None."""
        space = self._catalogue.space(name)
        return str(space.getName()) if space else None

    def named(self, name: str) -> str:
        return self.find(name) or _refuse_unknown("colour space", name, self.names())

    def names(self) -> list[str]:
        configs = self._config, self._catalogue.built_in
        return list(dict.fromkeys(name for each in configs for name in each.getColorSpaceNames()))

    def by_tag(self, tag: str) -> str | None:
        """Return the space that a file's tag means, or None if no config has it."""
        name, link = self.find(tag), self._catalogue.interchange
        # A config whose sRGB space has other primaries than its linear one is not in Rec.709.
        is_standard = name == SRGB or (name == LINEAR_REC709 and link and link.built_in != SRGB)
        return self.standard(name) if is_standard and not self._catalogue.owns(tag) else name

    def by_rule(self, path: Path) -> str | None:
        """Return the space that a studio's file rules give `path`."""
        # The result is None if only the default rule matches, or if the rule gives a data space.
        # A version 1 config looks for a space's name anywhere in the path, and would find `raw`
        # in `drawings/`. So give it only the file name.
        text = path.name if self._config.getMajorVersion() == 1 else str(path)
        # Ignore a built-in config's file rules, which would treat every EXR as ACES2065-1.
        if not self._is_file or self._config.filepathOnlyMatchesDefaultRule(text):
            return None
        return studio.own_name(self._config, self._config.getColorSpaceFromFilepath(text)[0])

    def _standard(self, name: str) -> str:
        """Return the space to use for `SRGB`, `LINEAR_REC709` or `LOG`."""
        is_version_1 = self._config.getMajorVersion() == 1
        if self._catalogue.has_known_primaries and not is_version_1:
            return self.named(name)
        own = self._catalogue.linear
        if name == LOG:
            return studio.own_name(self._config, "compositing_log") or self.named(name)
        if name == SRGB:
            own = own and studio.srgb_space(self._config, own)
        # The config's own space stands in, unless it is known to be a different one.
        if own and (not self._catalogue.has_known_primaries or self._are_alike(own, name)):
            return own
        return self.named(name)

    def interop_id(self, space: str) -> str:
        return self._catalogue.interop_id(space)

    def _describe(self, space: str) -> DescribedSpace | None:
        """Return the curve and gamut whose tags are read back as the same light as `space`."""
        catalogue = self._catalogue
        stated = catalogue.stated_encoding(space)
        if not (catalogue.has_studio_config and catalogue.owns(space)):
            return stated
        if space == self.standard(SRGB):
            return PLAIN_SRGB
        # A data space is never converted, so it would seem to equal any other.
        if not catalogue.has_known_primaries or catalogue.space(space).isData():
            return None
        known = [stated] if stated else BUILT_IN_SPACES
        return next((each for each in known if self._are_alike(space, each.name)), None)

    def _are_alike(self, one: str, other: str) -> bool:
        with suppress(InputError):
            light = [self.convert(_TEST_CODES, self.named(x), ACESCG) for x in (one, other)]
            return bool(np.allclose(light[0], light[1], rtol=1e-3, atol=2e-4))
        return False

    def is_video(self, space: str) -> bool:
        """Return whether a space is SDR video, which is already prepared for a display."""
        return bool(self._catalogue.space(space).getEncoding() == "sdr-video")

    def is_data(self, name: str) -> bool:
        """Return whether this names a space such as `Raw`, whose values are never converted."""
        space = self._catalogue.space(name)
        return bool(space and space.isData())

    def is_log(self, space: str) -> bool:
        return self._catalogue.space(space).getEncoding() == "log" or space == self.standard(LOG)

    def is_linear(self, space: str) -> bool:
        return space == self._catalogue.linear or self._catalogue.is_linear(space)

    def working_space(self, plate: str) -> str:
        """Return the linear space with the plate's primaries, or else the config's linear space."""
        catalogue, spelt = self._catalogue, described.parse(plate)
        is_listed = catalogue.owns(plate) or catalogue.built_in.getColorSpace(plate)
        if not is_listed and spelt and spelt.is_near_rec709:
            return self.working_space(self.standard(SRGB))
        # A host has to convert the passes, and knows only the names in its own config.
        names = self._config.getColorSpaceNames() if catalogue.owns(plate) else self.names()
        for name in filter(self.is_linear, [plate, *names] if is_listed else names):
            with suppress(InputError):
                if studio.keeps_primaries(self.encoding(name, plate).decode):
                    return name
        link = catalogue.interchange
        is_reachable = catalogue.owns(plate) or (link and not link.is_rec709_only)
        return (is_reachable and catalogue.linear) or self.named(ACESCG)

    def convert(self, rgb: Pixels, source: str, target: str) -> Pixels:
        return rgb if source == target else self._converter(source, target)(rgb)

    def encoding(self, working: str, space: str) -> Encoding:
        encode = partial(self.convert, source=working, target=space)
        return Encoding(encode, decode=partial(self.convert, source=space, target=working))

    def views(self) -> list[str]:
        return list(self._config.getViews(self._config.getDefaultDisplay()))

    def view(self, working: str, name: str) -> Encoding:
        inward = self.encoding(working, self._view_source(working, name))
        build = cache(lambda way: _applied(self._view_processor(working, name, way)))
        return Encoding(
            lambda linear: build(ocio.TRANSFORM_DIR_FORWARD)(inward.encode(linear)),
            lambda display: inward.decode(build(ocio.TRANSFORM_DIR_INVERSE)(display)),
        )

    def check_view(self, name: str | None) -> None:
        if name and name not in self.views():
            _refuse_unknown("view", name, self.views())

    def shown_view(self, plate: str, name: str | None) -> str | None:
        """Return `name`, or else the default view of a studio config unless the plate is video."""
        if name or not self._catalogue.has_studio_config or self.is_video(plate):
            return name
        return str(self._config.getDefaultView(self._config.getDefaultDisplay()))

    def display_space(self, plate: str, name: str | None) -> DescribedSpace:
        """Return the curve and gamut of `display`'s values, or sRGB if the config does not say."""
        if not (view := self.shown_view(plate, name)):
            return PLAIN_SRGB
        display = self._config.getDefaultDisplay()
        space = self._config.getDisplayViewColorSpaceName(display, view)
        found = self.find(display if space == "<USE_DISPLAY_NAME>" else space)
        return (found and self._catalogue.stated_encoding(found)) or PLAIN_SRGB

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
            return _applied(bake_lut(exact)) if slow else exact
        rec709 = self.named(LINEAR_REC709)
        curve = tabulate_curve(self.display(plate, rec709, name).encode)
        return lambda linear: curve(self.convert(linear, working, rec709))

    def fingerprint(self, spaces: list[str], working: str, view: str | None = None) -> list[str]:
        """Return values that change when the config or a LUT is edited, but not when one moves."""
        luts = [self._catalogue.processor(space, working).getCacheID() for space in spaces]
        if view:
            self._catalogue.processor(working, self._view_source(working, view))
            luts.append(self._view_processor(working, view).getCacheID())
        return [self._catalogue.text, *luts]

    def lut_fingerprint(
        self, spaces: Iterable[str], working: str, views: Iterable[str]
    ) -> list[str]:
        """Return values for these spaces and views both ways, if the config can have LUT files."""
        ids = []
        for build in self._processors(spaces, working, views) if self._is_file else []:
            # A transform that fails cannot affect a picture, and adds its value once it works.
            with suppress(InputError):
                ids.append(str(build().getCacheID()))
        return ids

    def _processors(
        self, spaces: Iterable[str], working: str, views: Iterable[str]
    ) -> Iterator[Callable[[], Any]]:
        # Light enters a view through the config's linear space, if the config lacks `working`.
        for space in [*spaces, self._catalogue.linear or working]:
            yield partial(self._catalogue.processor, space, working)
            yield partial(self._catalogue.processor, working, space)
        for view, way in product(views, _WAYS):
            yield partial(self._view_processor, working, view, way)

    def _view_processor(self, working: str, view: str, way: Any = _WAYS[0]) -> Any:
        source, display = self._view_source(working, view), self._config.getDefaultDisplay()
        try:
            return self._config.getProcessor(ocio.DisplayViewTransform(source, display, view), way)
        except OCIO_ERRORS as error:
            purpose, remedy = f"apply the view '{view}'", "name another view with --view"
            raise config_error(self._catalogue.name, error, purpose, remedy) from None

    def _view_source(self, working: str, view: str) -> str:
        """Return the space of the config in which light enters a view."""
        self.check_view(view)
        if self._catalogue.owns(working):
            return working
        link = self._catalogue.interchange
        return self._catalogue.linear or (link.own if link else working)


def _applied(processor: Any) -> Transform:
    # OpenColorIO's default optimisation approximates pow(), and errs by a few 16-bit code values.
    on_cpu = processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS)

    def apply(rgb: Pixels) -> Pixels:
        converted = np.array(rgb, dtype=np.float32, order="C")
        if converted.size:
            on_cpu.applyRGB(converted)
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
