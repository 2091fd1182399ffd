"""The short summary for a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.options import REJECT_OPTIONS
from errdash.report import summary as opening
from errdash.topics import comparison, confirmation, decision, gates, overview
from errdash.topics.blocks import Aside, Block, Heading, Lead, Notice, Table, Tiles, flattened, said
from errdash.wording import IN_ASCII, MISSING, printable

MOST_ROWS = 30
# An underscore inside a word, < before a space and the sign of a number are plain text already.
_MARKUP = re.compile(r"[\\`*\[\]|~&$#]|<(?!=? )|(?<![^\W_])_|_(?![^\W_])|^>|^[-+=](?!\d)")
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)]( |$))")
# GitHub finds mentions, issues, emoji and addresses after it has read the escapes. An invisible joiner parts them.
_LINKED = re.compile(r"@|#(?=\d)|:(?=\S)|www(?=\.)|\bgh-(?=\d)", re.IGNORECASE)


def summary(evaluation: Evaluation) -> str:
    view, is_alone = evaluation.focus, len(evaluation.views) == 1
    blocks: list[Block] = [*gates.blocks(evaluation), Aside(opening.narrowing(evaluation))]
    blocks += [Notice(check.text, "doubt") for check in notes.doubts(view)]
    blocks += [Notice(note, "warning") for note in notes.about_rules(view)]
    if is_alone:
        blocks += [Aside(decision.in_force(view))]
        blocks += [one for one in flattened(overview.blocks(evaluation)) if isinstance(one, Lead | Tiles)]
        blocks += map(Aside, said(view, confirmation.decision_sentence))
        blocks += map(Aside, said(view, confirmation.rejection_sentence) if view.options.has(*REJECT_OPTIONS) else ())
    blocks += flattened(comparison.blocks(evaluation))
    title = view.name if is_alone else f"{len(evaluation.views)} models"
    return "\n\n".join([f"### errdash: {escaped(title)}", *filter(None, _blocks(blocks))]) + "\n"


def escaped(text: str) -> str:
    """On one line, and so that nothing in it is read as markup."""
    line = _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
    return _LINKED.sub(r"\g<0>&#8288;", _LIST_NUMBER.sub(r"\1\\", line))


def in_ascii(markdown: str) -> str:
    """The same document, for a stream whose bytes GitHub would misread as UTF-8."""
    spellings = {ord(symbol): escaped(spelling) for symbol, spelling in IN_ASCII.items()}
    spelled = re.sub(r"−(?=\d)", "-", markdown).translate(spellings)
    return spelled.encode("ascii", "xmlcharrefreplace").decode()


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Lead(first, rest):
                yield " ".join(filter(None, [first and f"**{escaped(first)}**", *map(escaped, rest)]))
            case Aside(text):
                yield escaped(text)
            case Notice(text, level, remedy):
                yield f"> {'**Doubt:** ' * (level == 'doubt')}{escaped(f'{text} {remedy}')}"
            case Heading(text):
                yield f"#### {escaped(text)}"
            case Tiles(items, caption):
                shown = [tile for tile in items if tile.value != MISSING]
                rows = [[tile.label for tile in shown], [tile.value for tile in shown], [tile.detail for tile in shown]]
                yield from (_grid(rows, [True] * len(shown)) if shown else "", escaped(caption))
            case Table(key="gates"):
                yield _table(block, len(block))
            case Table(key="models"):
                yield from (_table(block, MOST_ROWS), escaped(block.caption))
            case Table():
                yield "<details><summary>The figures</summary>"
                yield from (escaped(f"{block.title}. {block.caption}"), _table(block, MOST_ROWS), "</details>")


def _table(table: Table, most: int) -> str:
    rows = [[column.name if column.heading is None else column.heading for column in table.columns]]
    rows += [[column.written(row) for column in table.columns] for row in range(min(len(table), most))]
    more = f"\n\n… and {len(table) - most:,} more." if len(table) > most else ""
    return _grid(rows, [column.show is not None for column in table.columns]) + more


def _grid(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    head, *body = ([escaped(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["--:" if side else "---" for side in right], *body))
