"""Stores mvoc's settings in a Hiero project, on a tag in the project's tags bin."""

from __future__ import annotations

import json
from typing import Any

from hiero import core

from ... import installation
from ...host import ComposeError

# The tag is not on a sequence, since Hiero writes a sequence's tags into every exported script.
_TAG = "mvoc settings"
# Hiero refuses a metadata key that does not start with `tag.`.
_KEY = "tag.mvoc"


def _defaults() -> dict[str, Any]:
    return {control.name: control.default for control in installation.controls()}


def load(project: Any) -> dict[str, Any]:
    """Return a value for each control, ignoring stored settings that mvoc no longer has."""
    tag = _tag_of(project)
    text = tag.metadata().value(_KEY) if tag and tag.metadata().hasKey(_KEY) else "{}"
    try:
        stored = dict(json.loads(text))
    except (ValueError, TypeError):
        raise ComposeError(f"the tag '{_TAG}' is damaged. Delete it from the tags bin.") from None
    return {name: stored.get(name, default) for name, default in _defaults().items()}


def save(project: Any, values: dict[str, Any]) -> None:
    default_values = _defaults()
    chosen = {name: value for name, value in values.items() if value != default_values[name]}
    with project.beginUndo(_TAG):
        tag = _tag_of(project) or project.tagsBin().addItem(core.Tag(_TAG))
        tag.metadata().setValue(_KEY, json.dumps(chosen))
    project.setModified()


def _tag_of(project: Any) -> Any:
    tags = (each for each in project.tagsBin().items() if isinstance(each, core.Tag))
    return next((tag for tag in tags if tag.name() == _TAG), None)
