"""The readable summary for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from errdash.analyses.catalog import ANALYSES, DEFAULT_SECTIONS
from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.gates import present as gates
from errdash.analyses.gates.compute import outcomes
from errdash.analyses.overview import runs
from errdash.analyses.overview.present import build_label_tables
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.render.blocks import Aside, Block, Explorer, Heading, Lead, Notice, Table, Tile, Tiles, flattened
from errdash.report import summary as opening
from errdash.wording import MISSING, printable, shortened

WIDTH = 100
MOST_ROWS = 30


def summary(evaluation: Evaluation) -> str:
    parts = [part for model in evaluation.models for part in _model(evaluation.about(model))]
    if found := outcomes(evaluation):
        parts[:0] = [
            _heading(gates.headline(found)),
            *(_paragraph("", gates.sentence(evaluation, one)) for one in found),
        ]
    if compared := list(_blocks(comparison.blocks(evaluation), set())):
        parts += [_heading(comparison.ANALYSIS.asked), *compared]
    return printable("\n\n".join(filter(None, parts))) + "\n"


def of_blocks(blocks: Iterable[Block]) -> str:
    """One topic alone, as `errdash apply` prints New data."""
    return printable("\n\n".join(filter(None, _blocks(blocks, set())))) + "\n"


def _heading(text: str) -> str:
    return f"{textwrap.fill(text, WIDTH)}\n{'=' * min(len(text), WIDTH)}"


def _paragraph(title: str, *sentences: str) -> str:
    lines = [textwrap.fill(text, WIDTH, initial_indent="  ", subsequent_indent="  ") for text in sentences if text]
    return "\n".join(filter(None, [title, *lines]))


def _model(evaluation: Evaluation) -> Iterator[str]:
    yield _heading(evaluation.focus.name)
    yield from (textwrap.fill(f"Doubt: {doubt.text}", WIDTH) for doubt in notes.doubts(evaluation.focus))
    yield textwrap.fill(f"{describe_policy(evaluation.focus).text} {opening.describe_filter(evaluation)}", WIDTH)
    answers = opening.collect_answers(evaluation, leave_out=comparison.ANALYSIS)
    yield from (_paragraph(question, *sentences) for question, sentences in answers.items())
    yield from map(_table, [*runs.build_run_tables(evaluation.focus), *build_label_tables(evaluation.focus)])
    told = {sentence for sentences in answers.values() for sentence in sentences}
    for topic in (ANALYSES[key] for key in DEFAULT_SECTIONS if key != comparison.ANALYSIS.key):
        blocks = topic.blocks(evaluation) if topic.applies(evaluation.focus) else ()
        if parts := list(filter(None, _blocks(blocks, told))):
            yield f"{topic.title}\n{'-' * len(topic.title)}\n" + "\n\n".join(parts)


def _blocks(blocks: Iterable[Block], told: set[str]) -> Iterator[str]:
    """Without charts, and without the sentences that were already `told`."""

    def fresh(*sentences: str) -> str:
        new = [sentence for sentence in sentences if sentence not in told]
        told.update(new)
        return _paragraph("", *new)

    for block in flattened(blocks):
        match block:
            case Lead(first, rest):
                yield fresh(first, *rest)
            case Aside(text):
                yield fresh(text)
            case Notice(text, _, remedy):
                yield fresh(f"{text} {remedy}".strip())
            case Heading(text):
                yield _paragraph("", text)
            case Tiles(items):
                yield _tiles(items)
            case Table():
                yield _table(block)
            case Explorer():
                sentence, tiles = block.now()
                yield from (fresh(sentence), _tiles(tiles))


def _grid(rows: list[list[str]], right: list[bool]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(cell.rjust(w) if side else cell.ljust(w) for cell, w, side in zip(row, widths, right, strict=True))
        for row in rows
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _folds(rows: list[list[str]]) -> list[list[int]]:
    """The columns in groups that fit the width, each led by the first column."""
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    parts = [[0]]
    for at in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[one] for one in [*parts[-1], at]) > WIDTH:
            parts.append([0])
        parts[-1].append(at)
    return parts


def _tiles(tiles: Sequence[Tile]) -> str:
    rows = [[tile.label, tile.value, tile.detail, tile.reference] for tile in tiles if tile.value != MISSING]
    return _grid(rows, [False, True, False, False]) if rows else ""


def _table(table: Table) -> str:
    rows = [[shortened(column.name if column.heading is None else column.heading) for column in table.columns]]
    for row in range(min(len(table), MOST_ROWS)):
        values, intervals = zip(*(column.cell(row) for column in table.columns), strict=True)
        rows += [[shortened(value, 70) for value in values]] + ([list(intervals)] if any(intervals) else [])
    more = f"\n  … and {len(table) - MOST_ROWS:,} more; --json has them all." if len(table) > MOST_ROWS else ""
    right = [column.show is not None for column in table.columns]
    grid = "\n\n".join(
        _grid([[row[at] for at in part] for row in rows if any(row[at] for at in part)], [right[at] for at in part])
        for part in _folds(rows)
    )
    return f"{_paragraph('', table.title + '. ' + table.caption)}\n{grid}{more}"
