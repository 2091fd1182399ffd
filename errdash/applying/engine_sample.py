"""How a rule fares on an engine's table: the decisions are counted on all rows, and the estimates on a sample."""

from dataclasses import replace

import narwhals as nw

from errdash.applying.decide import Decided, decide
from errdash.applying.in_engine import EngineDecisions, collected, without_row_numbers
from errdash.applying.monitoring import Monitoring, monitor
from errdash.applying.new_rows import spellings
from errdash.applying.periods import GLANCE, date_columns
from errdash.applying.rule import SavedRule
from errdash.engines.table import draw_sample
from errdash.metrics.estimate import proportion
from errdash.problems import Check
from errdash.schema.assignment import find_column, match_column
from errdash.tables.load import load_frame
from errdash.wording import count

SAMPLE_ROWS = 500_000
SAMPLE_CELLS = 10_000_000


def monitor_sample(rule: SavedRule, whole: EngineDecisions, date: str | None) -> tuple[Decided, Monitoring]:
    frame = whole.source.select(_columns(rule, whole, date))
    width = len(rule.roles.scores.classes) if rule.roles.scores else 0
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(width, 1))
    is_sampled = whole.table_rows > size
    if is_sampled:
        is_eager = isinstance(frame, nw.DataFrame)
        frame = draw_sample(
            frame.lazy("duckdb" if frame.implementation.is_pyarrow() else None) if is_eager else frame,
            size / whole.table_rows,
        )
    with without_row_numbers():
        decided = decide(rule, load_frame(collected(frame).to_pandas(), "table"))
    found = monitor(rule, decided, date)
    if not is_sampled:
        return decided, found
    rows, effect = sum(whole.tally.values()), rule.reference.reviewed.design_effect
    finding = (
        f"The decisions are counted on all {count(rows, 'row')}. Expected and observed figures, the shift and the "
        f"periods are of a uniform sample of {count(found.rows, 'row')}."
    )
    checks = [Check("info", finding, "Their intervals are those of the sample.")]
    if whole.unscored:
        lost = f"Sent {count(whole.unscored, 'row')} with no score to review."
        checks.append(Check("warning", lost, "Fill it in to decide."))
    checks += [check for check in decided.checks if "(data row" not in check.finding]
    review = proportion(whole.tally["review"] / effect, rows / effect)
    return (
        replace(decided, totals=whole.tally, checks=tuple(checks)),
        replace(found, rows=rows, unscored=whole.unscored, review=review),
    )


def _columns(rule: SavedRule, whole: EngineDecisions, date: str | None) -> list[str]:
    roles, names = rule.roles, whole.source.collect_schema().names()
    optional = [*(roles.truth.columns if roles.truth else ()), roles.count, roles.model and roles.model[0]]
    found = [*spellings(rule, names, "table").values(), *(match_column(one, names) for one in optional if one)]
    if date is not None:
        found.append(find_column(date, names))
    elif others := [name for name in names if name not in found]:
        glance = collected(whole.source.select(others).head(GLANCE)).to_pandas()
        found += date_columns(load_frame(glance).table().frame)[:1]
    return [name for name in names if name in found]
