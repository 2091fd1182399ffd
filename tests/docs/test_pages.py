"""The manual is short, and nothing in it or to it leads nowhere."""

import re
from pathlib import Path

import pytest

from tests.support.manual import MANUAL, PAGES, ROOT, list_anchors, list_links, name_page

MAX_WORDS = 18_000
SOURCE_FOLDERS = ("errdash", "pages", "scripts", "benchmarks", "tests", ".streamlit")
SOURCE_SUFFIXES = (".py", ".js", ".html", ".toml")


def resolves(link: str, page: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


def read_sources(*folders: str) -> str:
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in SOURCE_SUFFIXES]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def test_the_manual_is_short():
    words = {name_page(page): len(page.read_text(encoding="utf-8").split()) for page in MANUAL}
    assert sum(words.values()) <= MAX_WORDS, words


@pytest.mark.parametrize("page", PAGES, ids=name_page)
def test_links_resolve(page):
    local = [link for link in list_links(page) if "://" not in link]
    assert [link for link in local if not resolves(link, page)] == []


def test_the_source_names_only_pages_and_anchors_that_exist():
    links = set(re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", read_sources(*SOURCE_FOLDERS)))
    assert links
    assert [link for link in links if not resolves(link, ROOT / "README.md")] == []


def test_the_readme_lists_every_page():
    readme, *others = MANUAL
    assert {name_page(page) for page in others} <= set(list_links(readme))


def test_the_pictures_that_are_taken_are_those_that_are_shown():
    shown = {Path(link).stem for page in MANUAL for link in list_links(page) if link.endswith(".png")}
    kept = {path.stem for path in (ROOT / "docs" / "images").iterdir()}
    script = (ROOT / "scripts" / "screenshots.py").read_text(encoding="utf-8")
    assert shown == kept == set(re.findall(r'shoot\("([\w-]+)"', script))


@pytest.mark.parametrize("name", ["start.md", "dashboard.md", "projects.md"])
def test_the_controls_that_a_page_names_exist(name):
    """On these pages, bold type inside a sentence is the label of a control."""
    text = " ".join((ROOT / "docs" / name).read_text(encoding="utf-8").split())
    labels = [label for label in re.findall(r"\*\*(.+?)\*\*", text) if not label.endswith(".")]
    source = read_sources("errdash", "pages")
    assert labels
    assert [label for label in labels if f'"{label}' not in source] == []
