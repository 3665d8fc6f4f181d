"""Keeps the settings in the project, on a tag in its tags bin.

The tag is put on nothing, as Hiero writes a sequence's tags into every script that it exports.
"""

from __future__ import annotations

import json
from typing import Any

from hiero import core

from ... import installation
from ...host import ComposeError

_TAG = "mvoc settings"
# Hiero refuses a key without this prefix.
_KEY = "tag.mvoc"


def defaults() -> dict[str, Any]:
    return {control.name: control.default for control in installation.controls()}


def load(project: Any) -> dict[str, Any]:
    """A value for each control. Those of another version of mvoc are passed over."""
    tag = _tag_of(project)
    text = tag.metadata().value(_KEY) if tag and tag.metadata().hasKey(_KEY) else "{}"
    try:
        stored = dict(json.loads(text))
    except (ValueError, TypeError):
        raise ComposeError(f"the tag '{_TAG}' is damaged. Delete it from the tags bin.") from None
    return {name: stored.get(name, default) for name, default in defaults().items()}


def save(project: Any, values: dict[str, Any]) -> None:
    usual = defaults()
    chosen = {name: value for name, value in values.items() if value != usual[name]}
    with project.beginUndo(_TAG):
        tag = _tag_of(project) or project.tagsBin().addItem(core.Tag(_TAG))
        tag.metadata().setValue(_KEY, json.dumps(chosen))
    project.setModified()


def _tag_of(project: Any) -> Any:
    tags = (each for each in project.tagsBin().items() if isinstance(each, core.Tag))
    return next((tag for tag in tags if tag.name() == _TAG), None)
