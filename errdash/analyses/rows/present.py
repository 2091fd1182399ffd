"""The most confident mistakes, for a report that may hold rows of the data."""

from collections.abc import Iterator

from errdash.analyses.analysis import Analysis
from errdash.analyses.decision.policy_line import describe_band_scope
from errdash.analyses.rows import compute as rows
from errdash.evaluation.evaluation import Evaluation
from errdash.render.blocks import Block, Column, Table
from errdash.wording import shortened

MOST_ROWS = 30
MOST_COLUMNS = 10


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    mistakes = rows.find_rows(model.decisions.decided_rows, model.chosen_variant, rows.RowQuery(), MOST_ROWS)
    shown = mistakes.frame.iloc[:, :MOST_COLUMNS]
    columns = [Column(name, [_format_cell(value) for value in shown[name].tolist()]) for name in shown]
    total = f"{mistakes.entries:,}{describe_band_scope(model)}"
    yield Table("Mistakes", columns, f"{len(shown):,} of {total}, the most confident first.")


def _format_cell(value: object) -> str | None:
    if value is None or value != value:
        return None
    return f"{value:.6g}" if isinstance(value, float) else shortened(str(value), 120)


ANALYSIS = Analysis(
    "rows", "The most confident mistakes", "Which rows went wrong?", blocks, needs_single_rows=True, is_default=False
)
