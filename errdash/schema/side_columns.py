"""Which of the user's columns may explain or predict errors, and why the others may not."""

import re

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.columns import as_categories, as_numbers, kind_of
from errdash.data.dataset import Dataset
from errdash.data.derived_columns import list_picture_columns
from errdash.metrics.arrays import Array
from errdash.schema.leaks import CLASS_WEIGHT, RECODING
from errdash.schema.measures import rank_correlation, sample_rows
from errdash.schema.names import split_words

SAMPLE = 20_000
_SAMPLE_CELLS = 2_000_000
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid|idx|index))$|[a-z]I[dD]$")
FEWEST_IDS = 50  # with fewer values, a column like site_id names groups worth looking at

_ROLE_REASONS = {
    "truth": "it is the truth",
    "prediction": "it is the model's own output",
    "score": "it is the model's own output",
    "id": "it is an id",
    "count": "it is the count",
    "weight": "it is the weight",
    "group": "it names the groups",
    "run": "it names the runs",
}


@cached
def find_exclusions(dataset: Dataset) -> dict[str, str]:
    """Return the columns that are no fair side information, each with the reason."""
    sampled = dataset.take(sample_rows(len(dataset), min(SAMPLE, max(1000, _SAMPLE_CELLS // len(dataset.classes)))))
    sample, outputs = sampled.table, _list_output_scores(sampled)
    reasons = {}
    for name in dataset.table.columns:
        if name in dataset.leaks:
            how = dataset.leaks[name]
            reasons[name] = f"it {how}" if how in (RECODING, CLASS_WEIGHT) else f"it {how}, which gives away the answer"
        elif name in dataset.column_roles:
            reasons[name] = _ROLE_REASONS[dataset.column_roles[name]]
        elif name in dataset.media:
            reasons[name] = f"it holds {dataset.media[name].kind}s"
        elif name in dataset.texts:
            reasons[name] = "it is free text"
        elif (column := sample[name].dropna()).nunique() + (len(column) < len(sample)) < 2:
            reasons[name] = "it has only one value"
        elif _ID_NAME.search(name) and column.nunique() >= FEWEST_IDS:
            reasons[name] = _ROLE_REASONS["id"]
        elif kind_of(column) == "text" and len(np.unique(as_categories(column)[0])) > max(len(column) / 2, 20):
            reasons[name] = "it is free text or an id"
        elif _counts_rows(column, sampled, len(dataset)):
            reasons[name] = "it only counts the rows"
        elif _repeats_output(sample[name], sampled.output.predicted, outputs):
            reasons[name] = "it repeats the model's own output"
    return reasons


def _counts_rows(column: pd.Series, sampled: Dataset, rows: int) -> bool:
    """Return whether it holds whole numbers that keep step with the rows, or leave hardly a gap in any order."""
    if column.dtype.kind not in "iu" or len(column) < max(len(sampled), FEWEST_IDS) or not column.is_unique:
        return False
    keeps_step = np.ptp(column.to_numpy(np.int64) - sampled.numbers()) == 0
    return bool(keeps_step or int(column.max()) - int(column.min()) < 1.2 * rows)


def _list_output_scores(dataset: Dataset) -> list[Array]:
    output = dataset.output
    codes = range(len(output.classes)) if len(output.classes) <= 10 else ()
    columns = [scores.class_score(output, code).values for code in codes if scores.has_class_score(output, code)]
    if scores.has_confidence(output) and output.predicted is not None:
        columns.append(scores.confidence(output))
    return columns


def _repeats_output(column: pd.Series, predicted: Array | None, outputs: list[Array]) -> bool:
    """Return whether it is a score on another scale, or the prediction under other names."""
    if len(column) < FEWEST_IDS:
        return False
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if predicted is not None and len(values) == len(np.unique(predicted)):
        return len(np.unique(codes * (int(predicted.max()) + 1) + predicted)) == len(values)
    if kind_of(column) != "number":
        return False
    step = max(len(column) // 500, 1)
    return any(abs(rank_correlation(as_numbers(column)[::step], output[::step])) > 0.99 for output in outputs)


def list_usable(dataset: Dataset) -> list[str]:
    return [name for name in dataset.table.columns if name not in find_exclusions(dataset)]


def list_contents(dataset: Dataset) -> list[str]:
    """Return the columns of texts and pictures in which weak spots are sought. They are no ordinary side columns."""
    names = dict.fromkeys([*dataset.texts, *list_picture_columns(dataset)])
    roles = dataset.column_roles  # a question's text may be its id or its group too
    return [name for name in names if name not in dataset.leaks and roles.get(name) in (None, "id", "group")]


def list_searched(dataset: Dataset) -> list[str]:
    """Return all columns in which weak spots are sought."""
    embedding = [] if dataset.embedding is None else [dataset.embedding.name]
    return list_contents(dataset) + list_usable(dataset) + embedding


def find_own_variants(model: str, models: list[str], variants: tuple[str, ...]) -> tuple[str, ...]:
    """Return a model's scoring variants: svm_entropy is for svm alone, and one that names no model is for all."""

    def list_owners(variant: str) -> list[str]:
        return [name for name in models if set(split_words(name)) <= set(split_words(variant))] or models

    return tuple(variant for variant in dict.fromkeys(variants) if model in list_owners(variant))
