"""The rows themselves: filtered, searched and ordered with the most confident mistakes first."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.columns import as_categories, kind_of
from errdash.data.conditions import Where, matching
from errdash.data.dataset import Dataset, error_mask
from errdash.data.questions import ErrorQuestion
from errdash.data.variants import Variant
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array, count_true
from errdash.policy.rejection import RejectRule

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
class Found:
    rows: int  # all that match, counts expanded
    cases: float  # what they stand for, by their weights
    entries: int  # all that match, as lines of the table
    frame: pd.DataFrame  # the first of them


def _matches(model: Dataset, variant: Variant | None, query: RowQuery) -> Array:
    rows = model
    keep = np.ones(len(rows), dtype=bool)
    if query.outcome in ("wrong", "right"):
        keep &= error_mask(model) == (query.outcome == "wrong")
    elif query.outcome != "all":
        keep &= (scores.predicted(rows.output) == query.positive) == (query.outcome in ("tp", "fp"))
        keep &= (rows.truth == query.positive) == (query.outcome in ("tp", "fn"))
    if query.truth is not None:
        keep &= rows.truth == query.truth
    if query.predicted is not None:
        keep &= scores.predicted(rows.output) == query.predicted
    if query.rule is not None and variant is not None:
        keep &= query.rule.accepts(ErrorQuestion(model, variant).ranked()) == query.accepted
    if query.where:
        keep &= matching(rows.table, query.where)
    if query.search.strip():
        keep[keep] = _mentions(model, np.flatnonzero(keep), query.search.strip().casefold())
    return keep


def _mentions(model: Dataset, index: Array, text: str) -> Array:
    """Text and dates match on any part; numbers match when equal."""
    rows = model
    named = np.array([text in label.casefold() and not rows.is_graded for label in rows.classes])
    found = named[rows.truth[index]] | (False if rows.output.predicted is None else named[rows.output.predicted[index]])
    for _, whole in rows.table.items():
        column = whole.iloc[index]
        if kind_of(column) == "number":
            found |= (column == pd.to_numeric(text, errors="coerce")).to_numpy(dtype=bool, na_value=False)
        else:
            codes, names = as_categories(column)
            found |= np.array([text in name.casefold() for name in names] + [False])[codes]
    return found


def ordered(model: Dataset, variant: Variant | None, keep: Array, most: int | None) -> Array:
    """The first `most` kept rows: mistakes before right answers, and within each the least wrong-looking first."""
    if model.output.predicted is None:
        return np.flatnonzero(keep)[:most]
    parts = []
    for part in (np.flatnonzero(keep & error_mask(model)), np.flatnonzero(keep & ~error_mask(model))):
        if variant is not None and len(part):
            values = ErrorQuestion(model, variant).ranked()[part]
            if most is not None and len(part) > most:
                near = values <= np.partition(values, most)[most]
                part, values = part[near], values[near]
            part = part[np.argsort(values, kind="stable")]
        parts.append(part[:most])
    return np.concatenate(parts)[:most]


def frame(model: Dataset, variant: Variant | None, index: Array) -> pd.DataFrame:
    """These rows as errdash understood them, followed by the user's other columns."""
    rows = model
    labels = np.array(rows.classes, dtype=object)
    read = {
        "Row": index + 1 if rows.row_numbers is None else rows.row_numbers[index],
        "Grade" if rows.is_graded else "Truth": labels[rows.truth[index]],
    }
    if rows.output.predicted is not None and not rows.is_graded:
        read["Predicted"] = labels[rows.output.predicted[index]]
    if variant is not None:
        score = ErrorQuestion(model, variant).score()
        read[score.scale.name[:1].upper() + score.scale.name[1:]] = score.scale.show(score.values[index])
    # Where a row has several labels, the file's own columns tell of the others.
    repeated = ("truth", "prediction") if rows.labels is None else ()
    own = [name for name in rows.table.columns if rows.column_roles.get(name) not in repeated]
    places = {"id": 0, "group": 0, "truth": 2, "prediction": 2, "score": 2}
    own.sort(key=lambda name: places.get(rows.column_roles.get(name, ""), 1))
    if rows.output.confidence is not None and any(rows.column_roles.get(name) == "score" for name in own):
        read.pop("Confidence", None)  # the file's own column says the same
    read = {f"{name} (errdash)" if name in own else name: values for name, values in read.items()}
    return pd.DataFrame(read | {name: rows.table[name].array[index] for name in own})


@cached
def find(model: Dataset, variant: Variant | None, query: RowQuery, most: int) -> Found:
    keep = _matches(model, variant, query)
    first = frame(model, variant, ordered(model, variant, keep, most))
    sampling = model.sampling
    return Found(count_true(keep, sampling.counts), sampling.total(keep), int(np.count_nonzero(keep)), first)


def every(model: Dataset, variant: Variant | None, query: RowQuery) -> pd.DataFrame:
    return frame(model, variant, ordered(model, variant, _matches(model, variant, query), None))


def changed(baseline: Dataset, model: Dataset, variant: Variant | None, fixed: bool, most: int | None) -> pd.DataFrame:
    """Of paired models: the rows that `model` fixes or breaks, with the baseline's answer beside its own."""
    before, after = error_mask(baseline), error_mask(model)
    index = ordered(model, variant, before & ~after if fixed else after & ~before, most)
    table = frame(model, variant, index)
    if model.is_graded:
        return table
    labels = pd.Categorical.from_codes(scores.predicted(baseline.output)[index], baseline.classes)
    table.insert(2, "Baseline predicted" + " (errdash)" * ("Baseline predicted" in table), labels)
    return table


first_changed = cached(changed)


def reviewed(view: ModelEvaluation) -> pd.DataFrame:
    """The rows within a band, the likeliest positives first."""
    rule, values = view.policy.band, view.class_question.ranked()
    index = np.flatnonzero(rule is not None and ~rule.flags(values) & ~rule.passes(values))
    unlabelled = replace(view.test_rows, output=replace(view.test_rows.output, predicted=None))
    return frame(unlabelled, None, index[np.argsort(-values[index], kind="stable")])
