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


def _matches(dataset: Dataset, variant: Variant | None, query: RowQuery) -> Array:
    keep = np.ones(len(dataset), dtype=bool)
    if query.outcome in ("wrong", "right"):
        keep &= error_mask(dataset) == (query.outcome == "wrong")
    elif query.outcome != "all":
        keep &= (scores.require_predicted(dataset.output) == query.positive) == (query.outcome in ("tp", "fp"))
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
        keep[keep] = _mentions(dataset, np.flatnonzero(keep), query.search.strip().casefold())
    return keep


def _mentions(dataset: Dataset, index: Array, text: str) -> Array:
    """Text and dates match on any part; numbers match when equal."""
    named = np.array([text in label.casefold() and not dataset.is_graded for label in dataset.classes])
    found = named[dataset.truth[index]] | (
        False if dataset.output.predicted is None else named[dataset.output.predicted[index]]
    )
    for _, whole in dataset.table.items():
        column = whole.iloc[index]
        if kind_of(column) == "number":
            found |= (column == pd.to_numeric(text, errors="coerce")).to_numpy(dtype=bool, na_value=False)
        else:
            codes, names = as_categories(column)
            found |= np.array([text in name.casefold() for name in names] + [False])[codes]
    return found


def ordered(dataset: Dataset, variant: Variant | None, keep: Array, most: int | None) -> Array:
    """The first `most` kept rows: mistakes before right answers, and within each the least wrong-looking first."""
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


def frame(dataset: Dataset, variant: Variant | None, index: Array) -> pd.DataFrame:
    """These rows as errdash understood them, followed by the user's other columns."""
    labels = np.array(dataset.classes, dtype=object)
    read = {
        "Row": index + 1 if dataset.row_numbers is None else dataset.row_numbers[index],
        "Grade" if dataset.is_graded else "Truth": labels[dataset.truth[index]],
    }
    if dataset.output.predicted is not None and not dataset.is_graded:
        read["Predicted"] = labels[dataset.output.predicted[index]]
    if variant is not None:
        score = ErrorQuestion(dataset, variant).score()
        read[score.scale.name[:1].upper() + score.scale.name[1:]] = score.scale.show(score.values[index])
    # Where a row has several labels, the file's own columns tell of the others.
    repeated = ("truth", "prediction") if dataset.labels is None else ()
    own = [name for name in dataset.table.columns if dataset.column_roles.get(name) not in repeated]
    places = {"id": 0, "group": 0, "truth": 2, "prediction": 2, "score": 2}
    own.sort(key=lambda name: places.get(dataset.column_roles.get(name, ""), 1))
    if dataset.output.confidence is not None and any(dataset.column_roles.get(name) == "score" for name in own):
        read.pop("Confidence", None)  # the file's own column says the same
    read = {f"{name} (errdash)" if name in own else name: values for name, values in read.items()}
    return pd.DataFrame(read | {name: dataset.table[name].array[index] for name in own})


@cached
def find(dataset: Dataset, variant: Variant | None, query: RowQuery, most: int) -> Found:
    keep = _matches(dataset, variant, query)
    first = frame(dataset, variant, ordered(dataset, variant, keep, most))
    sampling = dataset.sampling
    return Found(count_true(keep, sampling.counts), sampling.total(keep), int(np.count_nonzero(keep)), first)


def every(dataset: Dataset, variant: Variant | None, query: RowQuery) -> pd.DataFrame:
    return frame(dataset, variant, ordered(dataset, variant, _matches(dataset, variant, query), None))


def changed(
    baseline: Dataset, dataset: Dataset, variant: Variant | None, fixed: bool, most: int | None
) -> pd.DataFrame:
    """Of paired models: the rows that `model` fixes or breaks, with the baseline's answer beside its own."""
    before, after = error_mask(baseline), error_mask(dataset)
    index = ordered(dataset, variant, before & ~after if fixed else after & ~before, most)
    table = frame(dataset, variant, index)
    if dataset.is_graded:
        return table
    labels = pd.Categorical.from_codes(scores.require_predicted(baseline.output)[index], baseline.classes)
    table.insert(2, "Baseline predicted" + " (errdash)" * ("Baseline predicted" in table), labels)
    return table


first_changed = cached(changed)


def reviewed(model: ModelEvaluation) -> pd.DataFrame:
    """The rows within a band, the likeliest positives first."""
    rule, values = model.policy.band, model.class_question.ranked()
    index = np.flatnonzero(rule is not None and ~rule.flags(values) & ~rule.passes(values))
    unlabelled = replace(model.test_rows, output=replace(model.test_rows.output, predicted=None))
    return frame(unlabelled, None, index[np.argsort(-values[index], kind="stable")])
