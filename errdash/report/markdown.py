"""The short summary for a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.decision.present import describe_decision_confirmation, describe_rejection_confirmation
from errdash.analyses.gates import present as gates
from errdash.analyses.overview import present as overview
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.options import REJECT_OPTIONS
from errdash.render.blocks import Aside, Block, Heading, Lead, Notice, Table, Tiles, flattened, said
from errdash.render.copies import as_markdown, escaped, grid
from errdash.report import summary as opening
from errdash.wording import IN_ASCII, MISSING

MOST_ROWS = 30


def summary(evaluation: Evaluation) -> str:
    model, is_alone = evaluation.focus, len(evaluation.models) == 1
    blocks: list[Block] = [*gates.blocks(evaluation), Aside(opening.describe_filter(evaluation))]
    blocks += [Notice(check.text, "doubt") for check in notes.doubts(model)]
    blocks += [Notice(note, "warning") for note in notes.about_rules(model)]
    if is_alone:
        blocks += [Aside(describe_policy(model).text)]
        blocks += [one for one in flattened(overview.blocks(evaluation)) if isinstance(one, Lead | Tiles)]
        blocks += map(Aside, said(model, describe_decision_confirmation))
        blocks += map(Aside, said(model, describe_rejection_confirmation) if model.options.has(*REJECT_OPTIONS) else ())
    blocks += flattened(comparison.blocks(evaluation))
    title = model.name if is_alone else f"{len(evaluation.models)} models"
    return "\n\n".join([f"### errdash: {escaped(title)}", *filter(None, _blocks(blocks))]) + "\n"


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
                yield from (grid(rows, [True] * len(shown)) if shown else "", escaped(caption))
            case Table(key="gates"):
                yield as_markdown(block, len(block))
            case Table(key="models"):
                yield from (as_markdown(block, MOST_ROWS), escaped(block.caption))
            case Table():
                yield "<details><summary>The figures</summary>"
                yield from (escaped(f"{block.title}. {block.caption}"), as_markdown(block, MOST_ROWS), "</details>")
