"""The manual must not drift from the code."""

import re
from pathlib import Path
from typing import get_args

import pytest

from mvoc.bridge.protocol import messages
from mvoc.bridge.work.kinds import Work
from scripts.docs.make_settings_page import page

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def test_the_settings_page_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == page() + "\n"


def test_the_protocol_page_has_every_message_and_field():
    text = (ROOT / "docs/protocol.md").read_text(encoding="utf-8")
    news = (messages.Progress, messages.Notice, messages.Done, messages.Failed, messages.Cancelled)
    for message in (*get_args(messages.Request | messages.Reply | Work), *news):
        (row,) = re.findall(
            rf"^\| `{message.model_fields['type'].default}` \|.*", text, re.MULTILINE
        )
        assert all(
            f"`{name}`" in row for name in set(message.model_fields) - {"id", "type", "payload"}
        ), row


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
