"""The user's costs, each a number or a column, laid on the rows of a question."""

from typing import Literal

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.columns import as_categories, as_numbers, kind_of
from errdash.data.dataset import Dataset
from errdash.data.questions import ClassQuestion, ErrorQuestion, Question
from errdash.metrics.arrays import Array
from errdash.metrics.sweep import Tally
from errdash.metrics.thresholds import Charges, CostCurve
from errdash.options import DECISION_COSTS, OPTIONS, Options
from errdash.policy.decision import DecisionRule
from errdash.problems import Unavailable
from errdash.wording import count, listed, quoted

Cost = float | str
# Which of a question's rows can incur each cost, and what they are called.
PAYERS: dict[str, tuple[Literal["events", "others", "all"], str]] = {
    "fn_cost": ("events", " with the positive label"),
    "fp_cost": ("others", " without the positive label"),
    "error_cost": ("events", " where the decision is wrong"),
    "review_cost": ("all", ""),
}


def list_cost_columns(dataset: Dataset) -> list[str]:
    """Those that are worth offering as costs."""
    return [
        name
        for name, column in dataset.table.items()
        if name not in dataset.column_roles and kind_of(column) == "number"
    ]


def flagging_curve(question: ClassQuestion, options: Options) -> CostCurve:
    return CostCurve(_charges(question, "fn_cost", options.fn_cost), _charges(question, "fp_cost", options.fp_cost))


def reviewing_curve(question: ErrorQuestion, options: Options) -> CostCurve:
    return CostCurve(
        _charges(question, "error_cost", options.error_cost), _charges(question, "review_cost", options.review_cost)
    )


def price_each_row(question: ClassQuestion, rule: DecisionRule | None, options: Options) -> Array:
    if rule is None or not options.has(*DECISION_COSTS):
        raise Unavailable("This needs costs and a decision threshold.")
    scores, paid = question.ranked(), np.zeros(len(question.dataset))
    for name, pays in zip(DECISION_COSTS, (rule.flags(scores), rule.passes(scores)), strict=True):
        index, cost = _find_payers(question, name), getattr(options, name)
        paid[index] = pays[index] * (
            _read_amounts(question.dataset, name, cost, index) if isinstance(cost, str) else cost
        )
    return paid


def _charges(question: Question, name: str, cost: Cost) -> Charges:
    if isinstance(cost, str):
        return Charges(_tally(question, name, cost))
    payers, _ = PAYERS[name]
    return Charges(_tally(question, name, None) if payers == "others" else getattr(question.sweep(), payers), cost)


def _find_payers(question: Question, name: str) -> Array:
    event, (payers, _) = question.event(), PAYERS[name]
    return np.arange(len(event)) if payers == "all" else np.flatnonzero(event == (payers == "events"))


@cached
def _tally(question: Question, name: str, column: str | None) -> Tally:
    index, sampling = _find_payers(question, name), question.dataset.sampling
    scores = question.ranked()[index]
    if column is None:
        return Tally.of(scores, sampling.take(index))
    amounts = _read_amounts(question.dataset, name, column, index) * (
        1 if sampling.mass is None else sampling.mass[index]
    )
    return Tally.of_amounts(scores, amounts)


def charge_rows(dataset: Dataset, name: str, cost: Cost, can_pay: Array) -> Array:
    """Return this cost for each row that can incur it, weighted, and 0 for the others."""
    index, amounts = np.flatnonzero(can_pay), np.zeros(len(dataset))
    amounts[index] = _read_amounts(dataset, name, cost, index) if isinstance(cost, str) else cost
    return amounts if dataset.sampling.mass is None else amounts * dataset.sampling.mass


def _read_amounts(dataset: Dataset, name: str, column: str, index: Array) -> Array:
    """The column on these rows. What it holds on the others does not matter."""
    what = OPTIONS[name].label.lower()
    if column not in dataset.table:
        known = listed([quoted(name_offered) for name_offered in list_cost_columns(dataset)])
        remedy = f"Give a number, or choose from {known}." if known else "Give a number."
        raise Unavailable(f"{quoted(dataset.name)} has no column {quoted(column)} for the {what}. {remedy}", name)
    cells = dataset.table[column]
    if kind_of(cells) == "number":
        amounts = as_numbers(cells)[index]
    else:
        codes, texts = as_categories(cells)
        amounts = np.append(pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(float), np.nan)[codes[index]]
    bad = index[~(np.isfinite(amounts) & (amounts >= 0))]
    if len(bad):
        cell = cells.iloc[bad[0]]
        raise Unavailable(
            f"The {what} must be a number of 0 or more, and {quoted(column)} has none in "
            f"{count(len(bad), 'row')}{PAYERS[name][1]}: row {dataset.numbers()[bad[0]]:,} "
            f"{'is empty' if pd.isna(cell) else f'holds {quoted(str(cell))}'}. "
            "Mend those rows, filter them out, or give a number.",
            name,
        )
    return amounts
