"""Opens a colour config, and ties it to the LUTs and variables that it had on the artist's machine.

Left to itself it would look them up again wherever it ran, and could name any file there.
"""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import PyOpenColorIO as ocio
from pydantic import Field

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.path_resolver import PathResolver
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import PortablePath, Value

BUILT_IN = "ocio://"
OCIO_ERRORS = (ocio.Exception, ocio.ExceptionMissingFile)

# How a CTF or CLF file names another, outright or through an entity.
_INCLUDES = re.compile(rb"<(?:[\w.-]+:)?Reference\b|<!DOCTYPE", re.IGNORECASE)
_TO_REFERENCE, _FROM_REFERENCE = (
    ocio.COLORSPACE_DIR_TO_REFERENCE,
    ocio.COLORSPACE_DIR_FROM_REFERENCE,
)


class ConfigFiles(Value):
    path: PortablePath
    # By their names in the config. An archive holds its own.
    luts: dict[str, PortablePath] = Field(default_factory=dict)
    variables: dict[str, str] = Field(default_factory=dict)

    def files(self) -> list[Path]:
        return [self.path, *self.luts.values()]

    def apply_to(self, config: Any, resolver: PathResolver) -> None:
        for name, value in self.variables.items():
            config.addEnvironmentVar(name, value)
        own = resolver.find(self.path)
        if zipfile.is_zipfile(own):
            if resolver.allowlist:
                _check_archive(config, own)
            return
        for transform in _file_transforms(config):
            lut = self.luts.get(transform.getSrc())
            # No file can lie below a file.
            path = resolver.find(lut) if lut else own / "missing"
            if resolver.allowlist:
                _check_lut(path)
            transform.setSrc(str(path))


def open_config(name: str) -> Any:
    try:
        return ocio.Config.CreateFromFile(name)
    except OCIO_ERRORS as error:
        raise InputError(f"{name}: {reason(error)}. Check --ocio or $OCIO.") from None


def find_config_files(name: str | None) -> ConfigFiles | None:
    """None for a built-in config."""
    if name is None or name.startswith(BUILT_IN):
        return None
    config, luts = open_config(name), {}
    context, text = config.getCurrentContext(), config.serialize()
    for transform in [] if zipfile.is_zipfile(name) else _file_transforms(config):
        # A show's config often names LUTs that only some shots have.
        with suppress(*OCIO_ERRORS):
            luts[transform.getSrc()] = absolute(context.resolveFileLocation(transform.getSrc()))
    variables = {
        variable: value
        for variable, value in context.getStringVars()
        if re.search(rf"(\$\{{?|%){re.escape(variable)}\b", text)
    }
    return ConfigFiles(path=Path(name), luts=luts, variables=variables)


def reason(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")


def _file_transforms(config: Any) -> list[Any]:
    return [
        each for top in _transforms(config) for each in _flattened(top) if hasattr(each, "setSrc")
    ]


def _transforms(config: Any) -> Iterator[Any]:
    for space in config.getColorSpaces(ocio.SEARCH_REFERENCE_SPACE_ALL, ocio.COLORSPACE_ALL):
        yield from map(space.getTransform, (_TO_REFERENCE, _FROM_REFERENCE))
    for look in config.getLooks():
        yield from (look.getTransform(), look.getInverseTransform())
    for view in config.getViewTransforms():
        yield from map(view.getTransform, ocio.ViewTransformDirection.__members__.values())
    for named in config.getNamedTransforms(ocio.NAMEDTRANSFORM_ALL):
        yield from map(named.getTransform, ocio.TransformDirection.__members__.values())


def _flattened(transform: Any) -> Iterator[Any]:
    if isinstance(transform, ocio.GroupTransform):
        for child in transform:
            yield from _flattened(child)
    elif isinstance(transform, ocio.FileTransform):
        yield transform


def _check_lut(path: Path) -> None:
    """OpenColorIO expands variables in any path, and a config can give them any value."""
    if re.search(r"\$|%.*%", str(path)) or (path.is_file() and _INCLUDES.search(path.read_bytes())):
        raise _names_others(path)


def _check_archive(config: Any, path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        includes = any(_INCLUDES.search(archive.read(name)) for name in archive.namelist())
    if includes or not config.isArchivable():
        raise _names_others(path)


def _names_others(path: Path) -> InputError:
    return InputError(
        f"{path}: may name other files, which a shared engine does not follow. "
        "Bake it into one LUT with no $ or % in its path, or render with --engine local."
    )
