"""Which of the user's columns may explain or predict errors, and why the others may not."""

import re

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.columns import as_categories, as_numbers, kind_of
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.schema.leaks import CLASS_WEIGHT, RECODING
from errdash.schema.measures import rank_correlation, sample_rows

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
def exclusions(dataset: Dataset) -> dict[str, str]:
    """The columns that are no fair side information, each with the reason."""
    sampled = dataset.take(sample_rows(len(dataset), min(SAMPLE, max(1000, _SAMPLE_CELLS // len(dataset.classes)))))
    sample, outputs = sampled.table, _outputs(sampled)
    reasons = {}
    for name in dataset.table.columns:
        if name in dataset.leaks:
            how = dataset.leaks[name]
            reasons[name] = f"it {how}" if how in (RECODING, CLASS_WEIGHT) else f"it {how}, which gives away the answer"
        elif name in dataset.column_roles:
            reasons[name] = _ROLE_REASONS[dataset.column_roles[name]]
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
    """Whole numbers that keep step with the file's rows, or that leave hardly a gap in any order."""
    if column.dtype.kind not in "iu" or len(column) < max(len(sampled), FEWEST_IDS) or not column.is_unique:
        return False
    keeps_step = np.ptp(column.to_numpy(np.int64) - sampled.numbers()) == 0
    return bool(keeps_step or int(column.max()) - int(column.min()) < 1.2 * rows)


def _outputs(sampled: Dataset) -> list[Array]:
    found = (
        [scores.confidence(sampled.output)]
        if scores.has_confidence(sampled.output) and sampled.output.predicted is not None
        else []
    )
    codes = range(len(sampled.classes)) if len(sampled.classes) <= 10 else ()
    return found + [
        scores.class_score(sampled.output, code).values
        for code in codes
        if scores.has_class_score(sampled.output, code)
    ]


def _repeats_output(column: pd.Series, predicted: Array | None, outputs: list[Array]) -> bool:
    """A score on another scale, or the prediction under other names."""
    if len(column) < FEWEST_IDS:
        return False
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if predicted is not None and len(values) == len(np.unique(predicted)):
        return len(np.unique(codes * (int(predicted.max()) + 1) + predicted)) == len(values)
    if kind_of(column) != "number":
        return False
    step = max(len(column) // 500, 1)
    return any(abs(rank_correlation(as_numbers(column)[::step], output[::step])) > 0.99 for output in outputs)


def usable(dataset: Dataset) -> list[str]:
    return [name for name in dataset.table.columns if name not in exclusions(dataset)]
