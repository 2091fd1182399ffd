"""The manual's pages, parsed as GitHub would."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "benchmarks" / "README.md"]


def name_page(page: Path) -> str:
    return page.relative_to(ROOT).as_posix()


def parse(page: Path) -> list[Token]:
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def list_links(page: Path) -> list[str]:
    """Return the addresses of the links and pictures."""
    inline = [child for token in parse(page) for child in token.children or []]
    return [str(token.attrs[key]) for token in inline for key in ("href", "src") if key in token.attrs]


def list_anchors(page: Path) -> list[str]:
    tokens = parse(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
