"""Signs of how the rows were sampled: an id that repeats, a column like a weight, a count that acts as one.

Names decide which columns are looked at, and only a sample of their values is read.
"""

import math
import re

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.schema.leaks import CLASS_WEIGHT, RECODING
from errdash.schema.measures import is_whole, sample_rows
from errdash.schema.names import split_words, suggests
from errdash.schema.side_columns import FEWEST_IDS

SAMPLE = 20_000
FEWEST_MATES = 0.1  # other rows with a row's id, on average; below that they are stray duplicates
FEWEST_UNITS = 5  # values, below which a bare "patient" or "user" is a flag or a kind
FEW_VALUES = 12

_PEOPLE = "patient|participant|person|respondent|user|customer|client|student|speaker|author|donor"
# Without "id" or digits, these are as often a topic or a kind: a subject may be algebra.
_THINGS = "subject|subj|document|doc|account|household|family|conversation|dialog(?:ue)?|video|recording|slide|animal"
_SUFFIX = "id|uid|uuid|guid|no|nr|num|number|key|code|hash|idx|index"
_UNIT = re.compile(rf"(?:(?:anon\w*|hashed|unique) )?(?P<unit>{_PEOPLE}|{_THINGS}) ?(?P<suffix>{_SUFFIX})?")
_UNIT_CODE = re.compile(r"mrn|pid|ptid|pat ?id|usubjid|user ?name")
_CATEGORY = re.compile(
    r"\b(model|seed|fold|run|trial|repeat|epoch|step|batch|split|config|experiment|version|class|label|target|category"
    r"|type|kind|topic|intent|tag|token|region|country|state|city|zip|language|lang|channel|segment|department|brand)\b"
)
_WEIGHT_WORD = "weights?|wt|wgt|wght"
_WEIGHT = re.compile(
    r"(samp|sample|sampling|survey|design|case|row|obs|observation|instance|example|importance|class|final|eval"
    rf"|population|pop|ip|ipw|inv\w* prob\w*|propensity|post ?strat\w*|p) ?({_WEIGHT_WORD})"
    r"|(.* )?(ipw|iptw|ipcw|fnlwgt|perwt)"
)
_BARE_WEIGHT = re.compile(f"{_WEIGHT_WORD}|w")
_BODY = {"height", "bmi", "length", "width", "waist", "h", "ht"}


def _to_phrase(name: str) -> str:
    return " ".join(split_words(name))


def _sample_column(rows: Dataset, name: str, total: int = 0) -> pd.Series:
    """Return enough rows to hold some 200 pairs of rows with one id, if every id has two rows."""
    return rows.table[name].iloc[sample_rows(len(rows), max(SAMPLE, 20 * math.isqrt(total or len(rows))))]


@cached
def find_repeating_id(dataset: Dataset, total: int = 0) -> str | None:
    """Return the column whose values are people or things with several rows each: of nested ones, the outermost.

    `total` is the length of the table, where the model holds only a sample of it.
    """
    candidates = []
    for name in dataset.table.columns:
        is_row_id = dataset.ids is not None and dataset.ids.name == name
        phrase = _to_phrase(name)
        is_unit = bool(_UNIT.fullmatch(phrase) or _UNIT_CODE.fullmatch(phrase))
        is_id = (suggests("id", name) or phrase == "group") and not _CATEGORY.search(phrase)
        is_free = dataset.column_roles.get(name, "id") in ("id", "group") and dataset.leaks.get(name) != RECODING
        if not (is_free and (is_row_id or is_unit or is_id)):
            continue
        sample = _sample_column(dataset, name, total)
        sizes = sample.value_counts()
        sizes = sizes[sizes > 0]
        if sample.dtype.kind in "bM" or (sample.dtype.kind == "f" and not is_whole(sample.to_numpy())):
            continue
        # The commonest value is left out, since it may only stand for "unknown".
        others = sizes.to_numpy(float)[1:]
        mates = (others * (others - 1)).sum() / len(sample) * ((total or len(dataset)) - 1) / max(len(sample) - 1, 1)
        if mates >= FEWEST_MATES and len(sizes) >= (2 if is_row_id else _count_needed_values(phrase, sizes.index)):
            candidates.append((not is_unit, len(sizes), name))
    return min(candidates)[-1] if candidates else None


def _count_needed_values(phrase: str, values: pd.Index) -> float:
    """The less a name says, the more values it takes to tell an id from a category."""
    unit = _UNIT.fullmatch(phrase)
    if _UNIT_CODE.fullmatch(phrase) or (unit and unit["suffix"]):
        return 2
    if unit is None and phrase != "group":
        return FEWEST_IDS
    if any(not re.search(r"\d", str(value)) for value in values[:20]):
        return 2 * FEWEST_UNITS if unit and re.fullmatch(_PEOPLE, unit["unit"]) else math.inf
    return FEWEST_UNITS if unit else FEWEST_IDS


@cached
def find_likely_weight(dataset: Dataset) -> str | None:
    """Return a column that seems to say how many cases each row stands for, unless it is constant."""
    for name in dataset.table.columns:
        is_named, is_bare = _WEIGHT.fullmatch(_to_phrase(name)), _BARE_WEIGHT.fullmatch(_to_phrase(name))
        if not (is_named or is_bare) or name in dataset.column_roles or dataset.table[name].dtype.kind not in "iuf":
            continue
        column = dataset.table[name]
        if column.min() < column.max() and (is_named or _has_sampling_values(dataset, name)):
            return name
    return None


def _has_sampling_values(rows: Dataset, name: str) -> bool:
    """One for each stratum, scaled to a mean or sum of 1, or inverse chances, which start at 1."""
    if rows.leaks.get(name) == CLASS_WEIGHT:
        return True
    values = _sample_column(rows, name).dropna().to_numpy(float)
    if not len(values) or values.min() < 0 or any(_BODY & set(split_words(other)) for other in rows.table.columns):
        return False
    is_scaled = any(abs(values.mean() * factor - 1) < 0.05 for factor in (1, len(rows)))
    return bool(len(np.unique(values)) <= min(FEW_VALUES, len(values) / 5) or is_scaled or 1 <= values.min() < 1.2)


@cached
def find_weighting_count(dataset: Dataset) -> str | None:
    """Return the count column, if it is named as a weight or follows from the class. Tallies vary from row to row."""
    name = next((name for name, role in dataset.column_roles.items() if role == "count"), None)
    if name is None or dataset.counts is None or dataset.counts.min() == dataset.counts.max():
        return None
    if _WEIGHT.fullmatch(_to_phrase(name)):
        return name
    index = sample_rows(len(dataset), SAMPLE)
    by_class = pd.Series(dataset.counts[index]).groupby(dataset.truth[index]).nunique()
    return name if len(index) >= 10 * len(by_class) and (by_class == 1).all() else None
