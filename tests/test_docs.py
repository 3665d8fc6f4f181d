"""The manual must not drift from the code."""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from mvoc.bridge import protocol
from mvoc.bridge.work import Work

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def test_the_settings_page_is_up_to_date():
    script = ROOT / "scripts/make_settings_page.py"
    made = subprocess.check_output([sys.executable, "-X", "utf8", script], encoding="utf-8")
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == made


def test_the_protocol_page_has_every_message_and_field():
    page = (ROOT / "docs/protocol.md").read_text(encoding="utf-8")
    news = (protocol.Progress, protocol.Notice, protocol.Done, protocol.Failed, protocol.Cancelled)
    for message in (*get_args(protocol.Request | protocol.Reply | Work), *news):
        (row,) = re.findall(
            rf"^\| `{message.model_fields['type'].default}` \|.*", page, re.MULTILINE
        )
        assert all(
            f"`{name}`" in row for name in set(message.model_fields) - {"id", "type", "payload"}
        ), row


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
