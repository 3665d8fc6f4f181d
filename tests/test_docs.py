"""The manual must not drift from the code."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import pytest

from mvoc.bridge.protocol import messages
from mvoc.bridge.work.kinds import Work
from scripts.docs.make_settings_page import page

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# The changelog may name files that earlier releases had.
MANUAL = [path for path in PAGES if path.name != "CHANGELOG.md"]

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`]+`")
# A path that starts at one of the repository's folders, and not in the middle of a longer path.
REPOSITORY_PATH = re.compile(
    r"(?<![\w./-])(?:bridge|docs|engine|plugin|scripts|tests|ui|\.ci|\.dev)/[\w./*-]*"
)
SCRIPT_MODULE = re.compile(r"-m\s+(scripts[\w.]*)")


def code_in(path):
    """Return the text of a page's code blocks and code spans."""
    text = path.read_text(encoding="utf-8")
    return "\n".join(CODE_BLOCK.findall(text) + CODE_SPAN.findall(CODE_BLOCK.sub("", text)))


def anchors_in(path):
    """Return the anchors that GitHub gives to a page's headings."""
    text = CODE_BLOCK.sub("", path.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_settings_page_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == page() + "\n"


def test_the_protocol_page_has_every_message_and_field():
    text = (ROOT / "docs/protocol.md").read_text(encoding="utf-8")
    events = (messages.Progress, messages.Notice)
    outcomes = (messages.Done, messages.Failed, messages.Cancelled)
    for message in (*get_args(messages.Request | messages.Reply | Work), *events, *outcomes):
        fields = message.model_fields
        (row,) = re.findall(rf"^\| `{fields['type'].default}` \|.*", text, re.MULTILINE)
        keys = {field.alias or name for name, field in fields.items()} - {"id", "type", "payload"}
        assert [key for key in keys if f"`{key}`" not in row] == [], row


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_anchors_in_links_exist(path):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", path.read_text(encoding="utf-8"))
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links
        if anchor not in anchors_in(path.parent / target if target else path)
    ]
    assert broken == []


@pytest.mark.parametrize("path", MANUAL, ids=lambda path: path.name)
def test_named_paths_and_scripts_exist(path):
    code = code_in(path)
    paths = [name.rstrip("./") for name in REPOSITORY_PATH.findall(code)]
    assert [name for name in paths if not any(ROOT.glob(name))] == []
    assert [module for module in SCRIPT_MODULE.findall(code) if not find_spec(module)] == []
