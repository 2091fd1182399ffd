"""The readable summary for a terminal."""

import textwrap
from collections.abc import Iterator

from errdash.content import calibration, classification, comparison, detection, failures, overview, rejection
from errdash.content import learning as learning_content
from errdash.content.blocks import Table, Tile
from errdash.content.overview import if_available
from errdash.evaluation import slices
from errdash.evaluation.settings import CLASS_RULES, REJECT_RULES, View
from errdash.evaluation.study import Evaluation
from errdash.problems import Unavailable
from errdash.report import summary as opening
from errdash.wording import MISSING, printable, quoted, shortened

WIDTH = 100
MOST_ROWS = 30


def summary(evaluation: Evaluation, recalibrate: bool) -> str:
    parts = [part for view in evaluation.views for part in _model(evaluation, view, recalibrate)]
    for one in opening.comparisons(evaluation):
        parts += [_heading(comparison.sentence(one)), _table(comparison.contrast_table(one))]
    return printable("\n\n".join(filter(None, parts))) + "\n"


def _heading(text: str) -> str:
    return f"{textwrap.fill(text, WIDTH)}\n{'=' * min(len(text), WIDTH)}"


def _paragraph(title: str, *sentences: str) -> str:
    lines = [textwrap.fill(text, WIDTH, initial_indent="  ", subsequent_indent="  ") for text in sentences if text]
    return "\n".join([title, *lines])


def _model(evaluation: Evaluation, view: View, recalibrate: bool) -> Iterator[str]:
    yield _heading(view.model.name)
    yield textwrap.fill(opening.narrowing(evaluation), WIDTH)
    yield from (_paragraph(answer.question, *answer.sentences) for answer in opening.answers(view))
    tiles = [*overview.tiles(view)[1:], *classification.summary_tiles(view), *calibration.tiles(view)]
    yield _tiles(f"Figures, with {quoted(view.label)} as the positive label and 95% intervals", tiles)
    if view.settings.has(*CLASS_RULES):
        yield _paragraph("Decision threshold", classification.choice_sentence(view))
    if view.chosen is not None:
        yield _table(detection.leaderboard(view), if_available(detection.verdict_sentence, view))
    if view.settings.has(*REJECT_RULES):
        yield _table(rejection.class_table(view), rejection.rule_sentence(view))
    if learned := evaluation.learned_for(view):
        yield _table(learning_content.gain_table(view, learned, view.model.variants[0]))
    if recalibrate:
        yield _table(calibration.repair_table(view), " ".join(calibration.repair_sentences(view)))
    try:
        yield _table(failures.weak_spot_table(view)) if slices.weak_spots(view.model) else ""
    except Unavailable:
        return  # the notes say why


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


def _tiles(title: str, tiles: list[Tile]) -> str:
    distinct = {tile.label: tile for tile in tiles if tile.value != MISSING}
    rows = [[tile.label, tile.value, tile.detail, tile.reference] for tile in distinct.values()]
    return f"{title}\n{_grid(rows, [False, True, False, False])}" if rows else ""


def _table(table: Table, sentence: str = "") -> str:
    rows = [[shortened(column.name if column.heading is None else column.heading) for column in table.columns]]
    for row in range(min(len(table), MOST_ROWS)):
        values, intervals = zip(*(column.cell(row) for column in table.columns), strict=True)
        rows += [[shortened(value, 70) for value in values]] + ([list(intervals)] if any(intervals) else [])
    more = f"\n  … and {len(table) - MOST_ROWS:,} more; --json has them all." if len(table) > MOST_ROWS else ""
    right = [column.show is not None for column in table.columns]
    grid = "\n\n".join(
        _grid([[row[at] for at in part] for row in rows], [right[at] for at in part]) for part in _folds(rows)
    )
    return f"{_paragraph(table.title, sentence, table.caption)}\n{grid}{more}"
