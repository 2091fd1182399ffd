"""Signs of how the rows were sampled: an id that repeats, a column like a weight, a count that acts as one.

The less a name says, the more is asked of the values. Only a sample of them is read.
"""

import math
import re

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.schema.leaks import RECODING
from errdash.schema.measures import is_whole, sample_rows
from errdash.schema.names import parse_name, split_words, suggests
from errdash.schema.side_columns import FEWEST_IDS

SAMPLE = 20_000
FEWEST_MATES = 0.1  # other rows with a row's id, on average; below that they are stray duplicates
FEWEST_UNITS = 5  # values, below which a bare "patient" or "user" is a flag or a kind
MANY_SETS = 20
SMALL_SET = 50  # rows
FIRST_ROWS = 2000  # which show how values are written, and whether equal ones follow each other
LOWEST_SERIAL = 10_000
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
# These may have many values that repeat, and are still what a user compares subgroups by.
_PLACE_OR_TIME = re.compile(
    r"\b(site|cent(er|re)|hospital|clinic|ward|school|store|shop|branch|office|county|district|location|area|station"
    r"|zip ?code|post(al|code)?|plz|date|day|week|month|quarter|year|hour|minute|time(stamp)?|ts|period|at)s?\b"
)
_MEASURE_OR_KIND = re.compile(
    r"\b(age|count|n|num|total|amount|price|cost|fee|salary|income|balance|revenue|population|size|length|len|width"
    r"|height|weight|duration|distance|words|tokens|bytes|rank|position|pos|level|grade|rating|feature|feat|x|v|f"
    r"|code|icd|diagnosis|dx|sku|product|plan|error|status|port|checkpoint|ckpt)s?\b"
)
_CODE = re.compile(r"(?=.*\d)([^\W\d][\w.:/@#-]*|[\w.:/@#-]{8,})")
_DATE_OR_VERSION = re.compile(r"(19|20)\d\d([-/.]?[01]\d[-/.]?[0-3]\d(\D.*)?|[-/]\w{2,3})|v?\d+([-/.:]\d+){1,2}")
_OPAQUE = re.compile(r"(?=(.*?\d){4})\S{16,64}|\d{6,}")  # as UIDs, hashes and serial numbers are
_WEIGHT_WORD = "weights?|wts?|wgt|wght"
_WEIGHT = re.compile(
    r"(samp|sample|sampling|survey|design|case|row|obs|observation|instance|example|importance|eval"
    rf"|population|pop|ip|ipw|inv\w* prob\w*|propensity|post ?strat\w*|p) ?({_WEIGHT_WORD})"
    r"|(.* )?(ipw|iptw|ipcw|fnlwgt|perwt)"
)
_BARE_WEIGHT = re.compile(f"(final |class )?({_WEIGHT_WORD})|w")
_DESIGN = re.compile(r"strat(um|a)( id)?|(inclusion|sampling|sample|selection) (prob\w*|rate|fraction)")
_BODY = {"height", "bmi", "length", "width", "waist", "h", "ht"}


def _to_phrase(name: str) -> str:
    return " ".join(split_words(name))


@cached
def find_repeating_id(dataset: Dataset, total: int = 0) -> str | None:
    """Return the column whose values are people or things with several rows each: of nested ones, the outermost.

    `total` is the length of the table, where the model holds only a sample of it.
    """
    total = total or len(dataset)
    # Enough rows to hold some 200 pairs of rows with one id, if every id has two rows.
    index = sample_rows(len(dataset), max(SAMPLE, 20 * math.isqrt(total)))
    candidates = []
    for name, column in dataset.table.items():
        name = str(name)
        is_free = dataset.column_roles.get(name, "id") in ("id", "group") and dataset.leaks.get(name) != RECODING
        if not is_free or column.dtype.kind in "bMm":
            continue
        is_row_id = dataset.ids is not None and dataset.ids.name == name
        phrase = _to_phrase(name)
        is_unit = bool(_UNIT.fullmatch(phrase) or _UNIT_CODE.fullmatch(phrase))
        is_id = (suggests("id", name) or phrase == "group") and not _CATEGORY.search(phrase)
        is_named = is_row_id or is_unit or is_id
        if not (is_named or _may_hold_ids(name, column.iloc[:FIRST_ROWS].dropna())):
            continue
        sample = column.iloc[index]
        if sample.dtype.kind == "f" and not is_whole(sample.to_numpy()):
            continue
        sizes = sample.value_counts()
        sizes = sizes[sizes > 0]
        # The commonest value is left out, since it may only stand for "unknown".
        others = sizes.to_numpy(float)[1:]
        mates = (others * (others - 1)).sum() / len(sample) * (total - 1) / max(len(sample) - 1, 1)
        if mates < FEWEST_MATES:
            continue
        has_enough_values = is_named and len(sizes) >= (2 if is_row_id else _count_needed_values(phrase, sizes.index))
        if has_enough_values or _has_id_values(name, column, sizes, mates):
            candidates.append((not is_unit, not is_named, len(sizes), name))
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


def _are_mostly(pattern: re.Pattern[str], values: pd.Series | pd.Index) -> bool:
    texts = [str(value).removesuffix(".0")[:200] for value in values.to_numpy()[:50]]
    return sum(bool(pattern.fullmatch(text)) for text in texts) > 0.8 * len(texts)


def _may_hold_ids(name: str, first_values: pd.Series) -> bool:
    """Rule out most columns by their first rows, so that few are sampled."""
    phrase = _to_phrase(name)
    if _CATEGORY.search(phrase) or _MEASURE_OR_KIND.search(phrase) or parse_name(name).is_role or first_values.empty:
        return False
    if first_values.dtype.kind not in "iuf":
        return _are_mostly(_CODE, first_values.iloc[:50])
    numbers = first_values.to_numpy(float)
    return is_whole(numbers) and (numbers.min() >= LOWEST_SERIAL or _numbers_blocks(numbers))


def _has_id_values(name: str, column: pd.Series, sizes: pd.Series, mates: float) -> bool:
    """Return whether codes repeat in many small sets. A category has few; a measurement repeats by chance."""
    if _PLACE_OR_TIME.search(_to_phrase(name)) or _are_mostly(_DATE_OR_VERSION, sizes.index[:50]):
        return False
    is_number, is_id = column.dtype.kind in "iuf", suggests("id", name)
    if (is_id or not is_number) and _are_mostly(_OPAQUE, sizes.index[:50]):
        return len(sizes) >= MANY_SETS / 2
    if len(sizes) < MANY_SETS or mates > SMALL_SET:
        return False
    if is_id:
        return True
    if not 0.5 <= mates <= len(sizes):
        return False
    if not is_number:
        is_skewed = sizes.iloc[1] > 10 * max(sizes.median(), 2)  # as the codes of diseases or products are
        return not is_skewed and _are_mostly(_CODE, sizes.index[:50])
    return _numbers_blocks(column.iloc[:FIRST_ROWS].dropna().to_numpy(float)) or _are_serial_numbers(sizes)


def _numbers_blocks(numbers: Array) -> bool:
    """Return whether each number has one block of rows, and not just because the file is sorted by a measurement."""
    starts = np.flatnonzero(np.diff(numbers, prepend=np.nan) != 0)
    if not MANY_SETS <= len(starts) < len(numbers) or len(np.unique(numbers[starts])) < len(starts):
        return False
    steps, lengths = np.diff(numbers[starts]), np.diff(starts)
    is_sorted = (steps > 0).all() or (steps < 0).all()
    counts_up = numbers[0] in (0, 1) and (steps == 1).all()
    return bool(not is_sorted or counts_up or lengths.var() < lengths.mean() / 4)


def _are_serial_numbers(sizes: pd.Series) -> bool:
    """A measurement takes the next number about as often as the same one again, unless it is rounded."""
    values, rows = sizes.index.to_numpy(float), sizes.to_numpy(float)
    if values.min() < LOWEST_SERIAL or np.unique(values % 10, return_counts=True)[1].max() > 0.4 * len(values):
        return False
    next_rows = pd.Series(rows, values).reindex(values + 1, fill_value=0).to_numpy()
    return bool(rows[1:] @ (rows[1:] - 1) > 4 * (rows @ next_rows) or rows.var() < (rows.mean() - 1) / 4)


def is_named_weight(name: str) -> bool:
    return bool(_WEIGHT.fullmatch(_to_phrase(name)) or _BARE_WEIGHT.fullmatch(_to_phrase(name)))


def _list_varying_numbers(dataset: Dataset, pattern: re.Pattern[str]) -> list[str]:
    """Return the side columns of numbers with such a name, unless they are constant."""
    table = dataset.table
    named = [name for name in table if pattern.fullmatch(_to_phrase(name)) and name not in dataset.column_roles]
    return [name for name in named if table[name].dtype.kind in "iuf" and table[name].min() < table[name].max()]


def _find_spoiled_weight(dataset: Dataset) -> str | None:
    """Return a named weight that a few stray words have turned into text. It is refused by name, not passed over."""
    for name, column in dataset.table.items():
        if not _WEIGHT.fullmatch(_to_phrase(str(name))) or name in dataset.column_roles:
            continue
        if column.dtype.kind in "biufMm":
            continue
        texts = column.iloc[sample_rows(len(dataset), SAMPLE)].dropna().astype(TEXT)
        if pd.to_numeric(texts, errors="coerce").notna().mean() > 0.5:
            return str(name)
    return None


@cached
def find_weight(dataset: Dataset) -> str | None:
    """Return the column that says how many cases each row stands for."""
    if dataset.is_log:
        return None
    if named := _list_varying_numbers(dataset, _WEIGHT):
        return named[0]
    bare = (name for name in _list_varying_numbers(dataset, _BARE_WEIGHT) if _has_sampling_values(dataset, name))
    return next(bare, None) or _find_weighting_count(dataset) or _find_spoiled_weight(dataset)


@cached
def find_possible_weight(dataset: Dataset) -> str | None:
    """Return a bare "weight" that could hold inverse chances, which start at 1, though nothing shows that it does."""
    names = [] if _has_body_measures(dataset) else _list_varying_numbers(dataset, _BARE_WEIGHT)
    return next((name for name in names if 1 <= dataset.table[name].min() < 1.2), None)


def _has_body_measures(rows: Dataset) -> bool:
    return any(_BODY & set(split_words(name)) for name in rows.table.columns)


def _has_sampling_values(rows: Dataset, name: str) -> bool:
    """Return whether the values follow from how rows are drawn, as no parcel's weight does, or are normalised."""
    column = rows.table[name]
    if not 0 < column.min() < column.max() < math.inf:
        return False
    sample = rows.take(sample_rows(len(rows), SAMPLE))
    values = sample.table[name].to_numpy(float, na_value=np.nan)
    if _is_set_by(values, sample.truth):
        # Weights that make the classes equal are those of a training loss, and describe no population.
        totals = np.bincount(rows.truth, column.to_numpy(float, na_value=0))
        return bool(totals[totals > 0].min() < 0.99 * totals.max())
    designs = (sample.table[other] for other in rows.table if _DESIGN.fullmatch(_to_phrase(other)))
    if any(_is_set_by(values, pd.factorize(design)[0]) or _is_inverse(values, design) for design in designs):
        return True
    is_normalised = any(abs(total - 1) < 1e-4 for total in (column.mean(), column.sum())) and len(rows) >= MANY_SETS
    return (is_normalised and not _has_body_measures(rows)) or (column.min() == 1 and _follows_output(sample, values))


def _is_set_by(values: Array, strata: Array, fewest_rows: int = 2) -> bool:
    """Return whether each stratum has one value, with enough rows in each, on average, for that to be no accident."""
    by_stratum = pd.Series(values).groupby(strata).nunique()
    return len(values) >= fewest_rows * len(by_stratum) and bool((by_stratum == 1).all())


def _is_inverse(values: Array, chances: pd.Series) -> bool:
    return chances.dtype.kind == "f" and np.allclose(values * chances.to_numpy(float, na_value=np.nan), 1, atol=0.05)


def _follows_output(rows: Dataset, values: Array) -> bool:
    """Return whether the values change in a few steps along the class, prediction and score, as when flags are kept."""
    output, keys = rows.output, [np.random.default_rng(0).permutation(len(rows))]  # the file's order shows nothing
    if len(rows.classes) == 2 and scores.has_class_score(output, 1):
        keys.append(scores.class_score(output, 1).values)
    elif output.predicted is not None:
        keys += [scores.confidence(output)] if scores.has_confidence(output) else []
        keys.append(output.predicted == rows.truth)
    steps = np.count_nonzero(np.diff(values[np.lexsort([*keys, rows.truth])]))
    steps_by_chance = np.count_nonzero(np.diff(values[keys[0]]))
    return bool(steps <= min(FEW_VALUES * len(rows.classes), steps_by_chance / 5))


def _find_weighting_count(dataset: Dataset) -> str | None:
    """Return a count that is named as a weight or follows from the class. Tallies vary from row to row."""
    table = dataset.table
    for name in table:
        role = dataset.column_roles.get(name)
        is_count = role == "count" or (role is None and suggests("count", name) and table[name].dtype.kind in "iu")
        if not is_count or not 0 < table[name].min() < table[name].max():
            continue
        index = sample_rows(len(dataset), SAMPLE)
        values = table[name].iloc[index].to_numpy(float, na_value=np.nan)
        if _WEIGHT.fullmatch(_to_phrase(name)) or _is_set_by(values, dataset.truth[index], 10):
            return name
    return None
