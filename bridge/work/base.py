"""The base class of all work that an engine takes."""

from mvoc.bridge.base.value import Value


class BaseWork(Value):
    type: str

    @property
    def title(self) -> str:
        """Return the name that `mvoc jobs` shows."""
        return self.type.replace("_", " ")

    @property
    def is_quick(self) -> bool:
        """Return whether the engine runs this on its second worker, without waiting for renders."""
        return self.type in ("preview", "find_model", "survey")
