"""The base class of all work that an engine takes."""

from mvoc.bridge.base.value import Value


class BaseWork(Value):
    type: str

    @property
    def title(self) -> str:
        """The name that `mvoc jobs` shows."""
        return self.type.replace("_", " ")

    @property
    def is_quick(self) -> bool:
        """Whether it goes to the engine's second worker, and so never waits for a render."""
        return self.type in ("preview", "find_model", "survey")
