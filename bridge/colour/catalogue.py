"""Looks up colour spaces by name, and builds the processor between any two.

A name belongs to the studio's config if that has it, or else to the built-in config, or else it
spells out a curve and a gamut.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import PyOpenColorIO as ocio

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour import described, studio
from mvoc.bridge.colour.built_in import built_in_text, ocio_space, open_built_in
from mvoc.bridge.colour.config import OCIO_ERRORS, config_error, open_config
from mvoc.bridge.colour.described import DescribedSpace


class Catalogue:
    def __init__(self, name: str | None, relink: Callable[[Any], None]) -> None:
        self.name, self.built_in = name or "the built-in colour config", open_built_in()
        self.config = open_config(name) if name else self.built_in
        self._studio_text = str(self.config.serialize()) if name else ""
        if name:
            relink(self.config)

    @property
    def has_studio_config(self) -> bool:
        return self.config is not self.built_in

    @property
    def text(self) -> str:
        """Return the config's text, with its LUTs named as on the artist's machine."""
        return self._studio_text or built_in_text()

    @cached_property
    def interchange(self) -> studio.Interchange | None:
        return studio.find_interchange(self.config, self.built_in)

    @property
    def has_known_primaries(self) -> bool:
        return self.interchange is not None and not self.interchange.is_assumed

    @cached_property
    def linear(self) -> str | None:
        """Return the config's own linear space."""
        return studio.linear_space(self.config)

    def owns(self, name: str) -> bool:
        return self.config.getColorSpace(name) is not None

    def space(self, name: str) -> Any:
        """Return OpenColorIO's space for a name, or None."""
        # The built-in config's roles say nothing about a studio's footage.
        if self.owns(name) or self.built_in.hasRole(name):
            return self.config.getColorSpace(name)
        if (spelt := described.parse(name)) is None:
            return self.built_in.getColorSpace(name) or self._with_interop_id(name)
        return self.built_in.getColorSpace(spelt.name) or ocio_space(spelt)

    def _with_interop_id(self, name: str) -> Any:
        spaces = self.config.getColorSpaces(ocio.SEARCH_REFERENCE_SPACE_ALL, ocio.COLORSPACE_ALL)
        return next((each for each in spaces if name and each.getInteropID() == name), None)

    def interop_id(self, name: str) -> str:
        built_in = self.built_in.getColorSpace(name)
        return str(self.space(name).getInteropID() or (built_in.getInteropID() if built_in else ""))

    def stated_encoding(self, name: str) -> DescribedSpace | None:
        """Return the curve and gamut that a space's ID or name states."""
        return described.by_interop_id(self.interop_id(name)) or described.parse(name)

    def is_linear(self, name: str) -> bool:
        return studio.is_linear(self.config if self.owns(name) else self._supplier(name), name)

    def processor(self, source: str, target: str) -> Any:
        try:
            if self.owns(source) and self.owns(target):
                return self.config.getProcessor(source, target)
            if self.owns(source):
                ends = self._ends(source, target)
            elif self.owns(target):
                ends = self._ends(target, source)[::-1]
            else:
                return self._supplier(source, target).getProcessor(source, target)
            return ocio.Config.GetProcessorFromConfigs(*ends[0], *ends[1])
        except OCIO_ERRORS as error:
            purpose, remedy = f"convert {source} to {target}", "declare another --colour-space"
            raise config_error(self.name, error, purpose, remedy) from None

    def _ends(self, own: str, other: str) -> list[tuple[Any, str, str]]:
        """Return the config, the name and the interchange space of each of two spaces."""
        link, stated = self.interchange, self.stated_encoding(other)
        if not link or (link.is_rec709_only and not (stated and stated.is_near_rec709)):
            raise InputError(
                f"{self.name}: cannot convert between {other} and its own {own}, because it does "
                "not say what its primaries are.",
                "Declare each layer's --colour-space by a name from that config, or give the "
                "config an aces_interchange role.",
            )
        return [(self.config, own, link.own), (self._supplier(other), other, link.built_in)]

    def _supplier(self, *names: str) -> Any:
        """Return a built-in config that has these spaces."""
        lacking = (name for name in names if self.built_in.getColorSpace(name) is None)
        extra = frozenset(filter(None, map(described.parse, lacking)))
        return open_built_in(extra) if extra else self.built_in
