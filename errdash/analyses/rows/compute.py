"""The rows themselves: filtered, searched and ordered with the most confident mistakes first."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.columns import as_categories, kind_of
from errdash.data.conditions import Where, match_rows
from errdash.data.dataset import Dataset, error_mask
from errdash.data.questions import ClassQuestion, ErrorQuestion
from errdash.data.variants import Variant
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array, count_true
from errdash.policy.rejection import RejectRule
from errdash.wording import capital

Outcome = Literal["all", "wrong", "right", "tp", "fp", "fn", "tn"]


@dataclass(frozen=True)
class RowQuery:
    outcome: Outcome = "wrong"
    positive: int = 0  # what the four confusion cells refer to
    truth: int | None = None
    predicted: int | None = None
    accepted: bool | None = None
    rule: RejectRule | None = None  # what `accepted` refers to
    where: Where = ()
    search: str = ""


@dataclass(frozen=True, eq=False)
class MatchingRows:
    rows: int  # all that match, counts expanded
    cases: float  # what they stand for, by their weights
    entries: int  # all that match, as lines of the table
    frame: pd.DataFrame  # the first of them


def _match_query(dataset: Dataset, variant: Variant | None, query: RowQuery) -> Array:
    keep = np.ones(len(dataset), dtype=bool)
    if query.outcome in ("wrong", "right"):
        keep &= error_mask(dataset) == (query.outcome == "wrong")
    elif query.outcome != "all":
        keep &= ClassQuestion(dataset, query.positive).flagged_by_model() == (query.outcome in ("tp", "fp"))
        keep &= (dataset.truth == query.positive) == (query.outcome in ("tp", "fn"))
    if query.truth is not None:
        keep &= dataset.truth == query.truth
    if query.predicted is not None:
        keep &= scores.require_predicted(dataset.output) == query.predicted
    if query.rule is not None and variant is not None:
        keep &= query.rule.accepts(ErrorQuestion(dataset, variant).ranked()) == query.accepted
    if query.where:
        keep &= match_rows(dataset.table, query.where)
    if query.search.strip():
        keep[keep] = _search_text(dataset, np.flatnonzero(keep), query.search.strip().casefold())
    return keep


def _search_text(dataset: Dataset, index: Array, text: str) -> Array:
    """Return which rows at `index` hold the text. Text and dates match on any part, and numbers when equal."""
    is_label_match = np.array([text in label.casefold() and not dataset.is_graded for label in dataset.classes])
    is_label_match = np.append(is_label_match, False)  # for no answer
    is_match = is_label_match[dataset.truth[index]]
    if dataset.output.predicted is not None:
        is_match |= is_label_match[dataset.output.predicted[index]]
    for _, all_values in dataset.table.items():
        column = all_values.iloc[index]
        if kind_of(column) == "number":
            is_match |= (column == pd.to_numeric(text, errors="coerce")).to_numpy(dtype=bool, na_value=False)
        else:
            codes, names = as_categories(column)
            is_match |= np.array([text in name.casefold() for name in names] + [False])[codes]
    return is_match


def _order_rows(dataset: Dataset, variant: Variant | None, keep: Array, most: int | None) -> Array:
    """Return the first `most` kept rows: mistakes before right answers, and within each the most confident first."""
    if dataset.output.predicted is None:
        return np.flatnonzero(keep)[:most]
    parts = []
    for part in (np.flatnonzero(keep & error_mask(dataset)), np.flatnonzero(keep & ~error_mask(dataset))):
        if variant is not None and len(part):
            values = ErrorQuestion(dataset, variant).ranked()[part]
            if most is not None and len(part) > most:
                near = values <= np.partition(values, most)[most]
                part, values = part[near], values[near]
            part = part[np.argsort(values, kind="stable")]
        parts.append(part[:most])
    return np.concatenate(parts)[:most]


def _tabulate_rows(dataset: Dataset, variant: Variant | None, index: Array) -> pd.DataFrame:
    """Return these rows as errdash understood them, followed by the user's other columns."""
    labels = np.array([*dataset.classes, None], dtype=object)
    columns = {
        "Row": index + 1 if dataset.row_numbers is None else dataset.row_numbers[index],
        "Grade" if dataset.is_graded else "Truth": labels[dataset.truth[index]],
    }
    if dataset.output.predicted is not None and not dataset.is_graded:
        columns["Predicted"] = labels[dataset.output.predicted[index]]
    if variant is not None:
        score = ErrorQuestion(dataset, variant).score()
        columns[capital(score.scale.name)] = score.scale.show(score.values[index])
        if dataset.output.unscored is not None:
            columns[capital(score.scale.name)][dataset.output.unscored[index]] = np.nan
    # Where a row has several labels, the file's own columns tell of the others.
    repeated = ("truth", "prediction") if dataset.labels is None else ()
    roles = {name: dataset.column_roles.get(name, "") for name in dataset.table.columns}
    places = {"id": 0, "group": 0, "truth": 2, "prediction": 2, "score": 2}
    file_columns = [name for name, role in roles.items() if role not in repeated]
    file_columns.sort(key=lambda name: places.get(roles[name], 1))
    if dataset.output.confidence is not None and "score" in roles.values():
        columns.pop("Confidence", None)  # the file's own column says the same
    columns = {f"{name} (errdash)" if name in file_columns else name: values for name, values in columns.items()}
    return pd.DataFrame(columns | {name: dataset.table[name].array[index] for name in file_columns})


@cached
def find_rows(dataset: Dataset, variant: Variant | None, query: RowQuery, most: int) -> MatchingRows:
    """Return how many rows match, and the first `most` of them."""
    keep = _match_query(dataset, variant, query)
    first_rows = _tabulate_rows(dataset, variant, _order_rows(dataset, variant, keep, most))
    row_count = count_true(keep, dataset.sampling.counts)
    return MatchingRows(row_count, dataset.sampling.total(keep), int(np.count_nonzero(keep)), first_rows)


def export_rows(dataset: Dataset, variant: Variant | None, query: RowQuery) -> pd.DataFrame:
    """Return all rows that match."""
    keep = _match_query(dataset, variant, query)
    return _tabulate_rows(dataset, variant, _order_rows(dataset, variant, keep, None))


def export_changed_rows(
    baseline: Dataset, dataset: Dataset, variant: Variant | None, fixed: bool, most: int | None
) -> pd.DataFrame:
    """Return the rows that a model fixes, or else breaks, with the paired baseline's answer beside its own."""
    before, after = error_mask(baseline), error_mask(dataset)
    index = _order_rows(dataset, variant, before & ~after if fixed else after & ~before, most)
    table = _tabulate_rows(dataset, variant, index)
    if dataset.is_graded:
        return table
    labels = pd.Categorical.from_codes(scores.require_predicted(baseline.output)[index], baseline.classes)
    name = "Baseline predicted"
    table.insert(2, f"{name} (errdash)" if name in table else name, labels)
    return table


find_changed_rows = cached(export_changed_rows)


def export_band_rows(model: ModelEvaluation) -> pd.DataFrame:
    """Return the rows within a band, the likeliest positives first."""
    values = model.class_question.ranked()
    index = np.flatnonzero(model.decisions.in_band())
    unlabelled = replace(model.test_rows, output=replace(model.test_rows.output, predicted=None))
    return _tabulate_rows(unlabelled, None, index[np.argsort(-values[index], kind="stable")])
