"""Finds the methods, farms and hosts that installed packages declare as entry points."""

from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar, cast

from mvoc.bridge.base.errors import InputError, MvocError

T = TypeVar("T")


class Registry(Generic[T]):
    """The entry points of the group `mvoc.<kind>s`. Each is imported when it is first used."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: str) -> T:
        entry = self.entry(name)
        try:
            return cast(T, entry.load())
        except (ImportError, AttributeError) as error:
            cause = f"the {self._kind} '{name}' does not load ({error})."
            raise MvocError(cause, f"Install {_package(entry)} again.") from error

    def outside_versions(self, name: str) -> dict[str, str]:
        """Return {package: version} for the package that adds `name`, or {} if mvoc adds it."""
        dist = self.entry(name).dist
        return {dist.name: dist.version} if dist and dist.name != "mvoc" else {}

    def entry(self, name: str) -> EntryPoint:
        """Return the entry point `name` without importing it. Raise if there is no such name."""
        if name not in self._entries:
            remedy = f"Choose one of {', '.join(self)}; or install the package that adds it."
            raise InputError(f"there is no {self._kind} '{name}'.", remedy)
        return self._entries[name]

    @cached_property
    def _entries(self) -> dict[str, EntryPoint]:
        # mvoc's own entries come first, so that no other package can replace one.
        found = entry_points(group=f"mvoc.{self._kind}s")
        entries: dict[str, EntryPoint] = {}
        for entry in sorted(found, key=lambda each: (_package(each) != "mvoc", each.name)):
            entries.setdefault(entry.name, entry)
        return entries


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module
