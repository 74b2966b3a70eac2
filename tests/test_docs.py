"""The manual's links lead somewhere, and the two READMEs say the same."""

import re

import pytest
from support import ROOT

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    without_code = re.sub(r"`[^`\n]*`", "", prose(page))
    return re.findall(r"\]\(([^)\s]+)\)", without_code)


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
    assert pages <= set(links(ROOT / "README.md"))


def commands(page):
    lines = "\n".join(CODE_BLOCK.findall(page.read_text("utf-8"))).splitlines()
    return [line.partition("#")[0].rstrip() for line in lines]


def numbers(page):
    return sorted(re.findall(r"\d+(?:[.,]\d+)*", prose(page)))


def manual_links(page):
    return [link for link in links(page) if not link.startswith("README")]


@pytest.mark.parametrize("content", [commands, numbers, manual_links])
def test_the_chinese_readme_has_the_same(content):
    english = content(ROOT / "README.md")
    assert english
    assert content(ROOT / "README.zh.md") == english
