"""Where the model fails: its weak spots, its hardest classes, and its errors by one column.

All of it is about the decided rows, which under a band are those outside it.
"""

from dataclasses import dataclass, replace

import numpy as np

from errdash.analyses.failures.slices import ERRORS, Mistakes, Slice, find_weak_spots, measure_overall_rate
from errdash.analyses.subgroups import compute as subgroups
from errdash.data.cache import cached
from errdash.data.conditions import Condition, Where, describe_filter
from errdash.data.dataset import Dataset, error_mask
from errdash.data.grouping import Grouping, group_column
from errdash.data.questions import ErrorQuestion
from errdash.evaluation.model_evaluation import ModelEvaluation, ask_for_label
from errdash.metrics.arrays import Array, count_codes
from errdash.metrics.estimate import Estimate
from errdash.policy.fit import NO_CLASSES
from errdash.policy.rejection import RejectRule
from errdash.problems import InputError
from errdash.render.plain_data import Json, build_or_null
from errdash.wording import quoted

MOST_CLASSES = 15


@dataclass(frozen=True)
class GroupErrors:
    code: int
    name: str
    where: Where | None
    rows: int  # on which the mistake could be made
    errors: float  # weighted
    error_rate: Estimate
    share_of_errors: float | None


def choose_default_kind(model: ModelEvaluation) -> str:
    """Return the kind of mistake to search. With a rare class, error rates only follow how common it is."""
    return "misses" if model.is_rare else "errors"


def choose_mistakes(model: ModelEvaluation) -> Mistakes:
    kind = model.options.weak_spots_in or choose_default_kind(model)
    return Mistakes(kind, model.decisions.positive) if kind != "errors" and model.has_positive else ERRORS


def list_weak_spots(model: ModelEvaluation) -> list[Slice]:
    """Return the confirmed weak spots, worst first. Of a table that an engine counted, they are in its sample."""
    return find_weak_spots(model.single_rows.decisions.decided_rows, choose_mistakes(model.single_rows))


@cached
def break_down_errors(dataset: Dataset, column: str, mistakes: Mistakes = ERRORS) -> list[GroupErrors]:
    """Return the column's groups, in their own order where they have one, and otherwise worst first."""
    return _measure_groups(dataset, group_column(dataset, column), mistakes)


@cached
def break_down_by_phrase(dataset: Dataset, condition: Condition, mistakes: Mistakes) -> list[GroupErrors]:
    """Return the texts with a weak spot's phrase, and those without it."""
    opposite = replace(condition, relation="not contains")
    codes = np.where(dataset.table[condition.column].isna(), 2, ~condition.holds(dataset.table))
    names = [f"with {quoted(condition.texts[0])}", "without it", "(missing)"]
    wheres: list[Where | None] = [(condition,), (opposite,), (Condition(condition.column, "is missing"),)]
    return _measure_groups(dataset, Grouping(codes, names, wheres, ordered=True), mistakes)


def break_down_spot(dataset: Dataset, spot: Slice, mistakes: Mistakes) -> dict[str, list[GroupErrors]]:
    """Return the groups of each column or measure that a weak spot names; none if that would read more pictures."""
    if spot.sample_rows is not None or spot.is_cluster:
        return {}
    return {
        condition.column: break_down_by_phrase(dataset, condition, mistakes)
        if condition.is_phrase
        else break_down_errors(dataset, condition.column, mistakes)
        for condition in spot.where
    }


def _measure_groups(dataset: Dataset, grouping: Grouping, mistakes: Mistakes) -> list[GroupErrors]:
    is_made, is_possible = mistakes.mark_rows(dataset)
    index = np.flatnonzero(is_possible)
    codes, sampling = grouping.codes[index], dataset.sampling.take(index)
    sizes = count_codes(codes, sampling.counts, len(grouping.names))
    errors = _total_by_group(dataset, grouping, is_made)
    groups = []
    for code, rate in enumerate(sampling.shares(is_made[index], codes, len(grouping.names))):
        if rate.value is not None:
            name, where = grouping.names[code], grouping.wheres[code]
            share = float(errors[code] / errors.sum()) if errors.any() else None
            groups.append(GroupErrors(code, name, where, int(sizes[code]), errors[code].item(), rate, share))
    return (
        groups if grouping.ordered else sorted(groups, key=lambda group: (-(group.error_rate.value or 0), group.name))
    )


@cached
def count_accepted_errors(question: ErrorQuestion, column: str, rule: RejectRule) -> Array:
    """Return, by group code, the errors that a reject rule lets through."""
    rows = question.dataset
    return _total_by_group(rows, group_column(rows, column), error_mask(rows) & rule.accepts(question.ranked()))


def _total_by_group(dataset: Dataset, grouping: Grouping, mask: Array) -> Array:
    index = np.flatnonzero(mask)
    return dataset.sampling.take(index).totals(grouping.codes[index], len(grouping.names))


def measure_class_error_rates(model: ModelEvaluation) -> dict[int, Estimate]:
    """Return 1 - recall for each class that occurs, by its code."""
    matrix, rates = model.decisions.matrix, {}
    for code in np.flatnonzero(matrix.known_support).tolist():
        recall = matrix.each_class[code].recall
        value, low, high = (None if end is None else 1 - end for end in (recall.value, recall.high, recall.low))
        rates[code] = Estimate(value, low, high)
    return rates


def find_hardest_classes(model: ModelEvaluation) -> list[int]:
    """Return class codes by the low end of the error rate's interval, so that a tiny class does not lead by luck."""
    rates = measure_class_error_rates(model)
    return sorted(rates, key=lambda code: -(rates[code].low or 0))[:MOST_CLASSES]


def find_problem(model: ModelEvaluation) -> InputError | None:
    if not model.has_positive and model.options.weak_spots_in not in (None, "errors"):
        if model.has_classes:
            return ask_for_label(model, "A search in misses or false alarms", "all errors")
        return InputError(f"{NO_CLASSES}, so there are no misses or false alarms. Seek errors.", "weak_spots_in")
    return subgroups.check_columns(model, subgroups.list_columns(model))


def to_json(model: ModelEvaluation) -> Json:
    return {"weak_spots": build_or_null(_weak_spots_to_json, model.single_rows), "subgroups": subgroups.to_json(model)}


def _weak_spots_to_json(model: ModelEvaluation) -> Json:
    mistakes = choose_mistakes(model)
    slices = [
        {
            "where": describe_filter(spot.where),
            "columns": spot.columns,
            "rows": spot.rows,
            "error_rate": spot.error_rate.to_dict(),
            "held_out_error_rate": spot.confirmed_rate.to_dict(),
            "p_adjusted": spot.p_adjusted,
        }
        | ({} if spot.sample_rows is None else {"sample_rows": spot.sample_rows})
        | ({} if spot.words is None else {"words": list(spot.words)})
        for spot in list_weak_spots(model)
    ]
    overall_rate = measure_overall_rate(model.decisions.decided_rows, mistakes)
    return {"in": mistakes.kind, "slices": slices, "overall_rate": overall_rate}
