"""mvoc's Python API, which docs/api.md describes. This file is installed as `mvoc/__init__.py`.

The API is imported on first use, because every process of the engine imports this package too.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mvoc.bridge.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        api = import_module("mvoc.bridge.api")
        if name not in ("__all__", *api.__all__):
            raise AttributeError(f"module 'mvoc' has no attribute '{name}'")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
