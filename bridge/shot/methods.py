"""Describes the methods to code that cannot import the engine, where they are implemented."""

from typing import NamedTuple

from mvoc.bridge.base.registry import Registry


class MethodSpec(NamedTuple):
    """Describes a method. Each entry point in the group `mvoc.methods` refers to one of these."""

    # The subclass of the engine's `Method`, as "module:Class". Only the engine imports it.
    implementation: str
    needs_key: bool = False
    # If False, every setting that is not in `settings.GENERAL` is reset to its default.
    needs_model: bool = False
    # If False, the method does not analyse the shot first, so the panel can show frames at once.
    has_tasks: bool = True


METHODS: Registry[MethodSpec] = Registry("method")

FIT = MethodSpec("mvoc.engine.methods.fit.method:FitMethod", needs_key=True)
DIFFUSION = MethodSpec(
    "mvoc.engine.methods.diffusion.method:Diffusion", needs_key=True, needs_model=True
)
PASTE = MethodSpec("mvoc.engine.methods.paste:Paste", has_tasks=False)
POISSON = MethodSpec("mvoc.engine.methods.poisson:Poisson", has_tasks=False)
