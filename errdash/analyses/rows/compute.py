"""The rows of a selection: searched, ordered with the most confident mistakes first, and as a table.

An `index` holds positions among a model's test rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.columns import as_categories, kind_of
from errdash.data.conditions import Where
from errdash.data.dataset import Dataset, error_mask
from errdash.data.output import NO_ANSWER
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.pairing import find_partners
from errdash.evaluation.selection import match_selection
from errdash.metrics.arrays import Array
from errdash.policy.policy import ACTIONS
from errdash.wording import capital

ColumnReader = Callable[[Array], Array]  # from an index to the column's values there

_SPREAD = (0.5, 0.25, 0.75, 0.375, 0.625, 0.125, 0.875)  # places within a confusion, from the most confident
_FIRST_COLUMNS = 3  # the row, its truth and its prediction
_PLACE_OF_ROLE = {"id": 1, "group": 1, "truth": 3, "prediction": 3, "score": 4}  # texts come first, and others second


@dataclass(frozen=True)
class Sorting:
    column: str
    is_descending: bool = False


def match_and_search(evaluation: Evaluation, selection: Where, search: str = "") -> Array:
    """Return which of the focus model's single test rows are selected, and hold the searched text."""
    is_selected = match_selection(evaluation, selection)
    if text := search.strip():
        return is_selected & _search_text(evaluation.focus.single_rows.decisions.relabelled_rows, text)
    return is_selected


@cached
def _search_text(dataset: Dataset, text: str) -> Array:
    """Return which rows hold the text. Text and dates match on any part, and numbers when equal."""
    folded = text.casefold()
    is_label_match = np.array([folded in label.casefold() and not dataset.is_graded for label in dataset.classes])
    is_label_match = np.append(is_label_match, False)  # for no answer
    is_match = is_label_match[dataset.truth]
    if dataset.output.predicted is not None:
        is_match |= is_label_match[dataset.output.predicted]
    for name, column in dataset.table.items():
        if isinstance(column.dtype, pd.StringDtype):
            is_match |= column.str.contains(text, case=False, regex=False).to_numpy(dtype=bool, na_value=False)
        elif kind_of(column) != "number":
            codes, names = as_categories(column)
            is_match |= np.array([folded in name.casefold() for name in names] + [False])[codes]
        elif name not in dataset.media:
            is_match |= (column == pd.to_numeric(text, errors="coerce")).to_numpy(dtype=bool, na_value=False)
    return is_match


def find_mistakes(model: ModelEvaluation) -> Array:
    """Return which test rows are wrong. One inside a band is neither right nor wrong."""
    return error_mask(model.decisions.relabelled_rows) & ~model.decisions.in_band()


def order_rows(
    model: ModelEvaluation, is_kept: Array, most: int | None = None, sorting: Sorting | None = None
) -> Array:
    """Return the index of the first `most` kept rows.

    Mistakes come first and right answers last, the most confident of each first. Between them come the rows inside a
    band, the likeliest positives first.
    """
    if sorting is not None:
        index = np.flatnonzero(is_kept)
        values = pd.Series(list_columns(model)[sorting.column](index))
        return index[values.sort_values(ascending=not sorting.is_descending, kind="stable").index[:most]]
    decisions = model.decisions
    if not decisions.has_labels:
        return _take_lowest(is_kept, -model.class_question.ranked(), most)
    doubt = None if model.policy.error_score is None else decisions.error_scores()
    is_wrong, in_band = find_mistakes(model), decisions.in_band()
    parts = [_take_lowest(is_kept & is_wrong, doubt, most)]
    if model.policy.band:
        parts.append(_take_lowest(is_kept & in_band, -model.class_question.ranked(), most))
    parts.append(_take_lowest(is_kept & ~is_wrong & ~in_band, doubt, most))
    return np.concatenate(parts)[:most]


def _take_lowest(is_kept: Array, values: Array | None, most: int | None) -> Array:
    """Return the index of the `most` kept rows with the lowest values, in their order. Only those are sorted."""
    index = np.flatnonzero(is_kept)
    if values is None:
        return index[:most]
    values = values[index]
    if most is not None and len(index) > most:
        is_near = values <= np.partition(values, most)[most]
        index, values = index[is_near], values[is_near]
    return index[np.argsort(values, kind="stable")[:most]]


def read_predictions(model: ModelEvaluation, index: Array) -> Array:
    """Return codes among the decision's classes. A row inside a band has no answer."""
    predicted = model.decisions.relabelled_rows.output.predicted
    if predicted is None:
        return np.full(len(index), NO_ANSWER)
    return np.where(model.decisions.in_band()[index], NO_ANSWER, predicted[index])


def _read_error_scores(model: ModelEvaluation, index: Array) -> Array:
    """In the units shown, with NaN inside a band."""
    ranked = model.decisions.error_scores()[index]
    return _blank_unscored(model, model.decisions.error_question.scale().show(ranked), index)


def _read_class_scores(model: ModelEvaluation, index: Array) -> Array:
    question = model.class_question
    return _blank_unscored(model, question.scale().show(question.ranked()[index]), index)


def _blank_unscored(model: ModelEvaluation, values: Array, index: Array) -> Array:
    unscored = model.test_rows.output.unscored
    return values if unscored is None else np.where(unscored[index], np.nan, values)


def list_file_columns(rows: Dataset) -> list[str]:
    """Return the file's columns, the telling ones first and the scores last."""

    def find_place(name: str) -> int:
        return 0 if name in rows.texts else _PLACE_OF_ROLE.get(rows.column_roles.get(name, ""), 2)

    return sorted(rows.table.columns, key=find_place)


def list_columns(model: ModelEvaluation) -> dict[str, ColumnReader]:
    """Return the rows as errdash understood them, followed by the file's other columns."""
    decisions, rows = model.decisions, model.decisions.relabelled_rows
    labels = np.array([*rows.classes, None], dtype=object)
    own: dict[str, ColumnReader] = {
        "Row": lambda index: rows.numbers()[index],
        "Grade" if rows.is_graded else "Truth": lambda index: labels[rows.truth[index]],
    }
    if decisions.has_labels and not rows.is_graded:
        own["Predicted"] = lambda index: labels[read_predictions(model, index)]
    if model.policy.band or model.policy.rejection:
        own["Decision"] = lambda index: np.array(ACTIONS, dtype=object)[decisions.actions()[index]]
    if model.policy.band:  # what put a row inside it, where it has no error score
        own[model.class_question.scale().name] = partial(_read_class_scores, model)
    if model.policy.error_score is not None:
        own[capital(decisions.error_question.scale().name)] = partial(_read_error_scores, model)
    # Where a row has several labels, the file's own columns tell of the others.
    repeated = ("truth", "prediction") if rows.labels is None else ()
    names = [name for name in list_file_columns(rows) if rows.column_roles.get(name) not in repeated]
    if rows.output.confidence is not None and "score" in rows.column_roles.values():
        own.pop("Confidence", None)  # the file's own column says the same
    own = {f"{name} (errdash)" if name in names else name: read for name, read in own.items()}
    return own | {name: rows.table[name].array.take for name in names}


def tabulate_rows(
    model: ModelEvaluation, index: Array, most_columns: int | None = None, other: ModelEvaluation | None = None
) -> pd.DataFrame:
    """The predictions of an `other` model follow the model's own."""
    readers = list(list_columns(model).items())[:most_columns]
    columns = [(name, read(index)) for name, read in readers]
    columns[_FIRST_COLUMNS:_FIRST_COLUMNS] = read_other_answers(model, other, index).items()
    return pd.DataFrame(dict(columns))


def read_other_answers(model: ModelEvaluation, other: ModelEvaluation | None, index: Array) -> dict[str, Array]:
    """Return the column of what a paired model predicted for these rows, or no column."""
    partners = None if other is None else find_partners(model, other.single_rows)
    if other is None or partners is None or model.test_rows.is_graded:
        return {}
    twins = partners[index]
    codes = np.where(twins < 0, NO_ANSWER, read_predictions(other.single_rows, twins))
    labels = np.array([*other.single_rows.decisions.classes, None], dtype=object)
    return {f"Predicted by {other.name}": labels[codes]}


@cached
def choose_typical_mistakes(model: ModelEvaluation, most: int) -> Array:
    """Return the index of a few mistakes that differ: one of each confusion, the commonest first, and then again.

    Within a confusion they are evenly spaced in confidence, since the most confident ones tend to be alike.
    """
    rows = model.decisions.relabelled_rows
    index = np.flatnonzero(find_mistakes(model))
    pairs = rows.truth[index].astype(np.int64) * (len(rows.classes) + 1) + read_predictions(model, index) + 1
    codes, confusions = pd.factorize(pairs, sort=True)
    totals = rows.sampling.take(index).totals(codes, len(confusions))
    queues = []
    for code in np.argsort(-totals, kind="stable")[:most]:
        is_kept = np.zeros(len(rows), bool)
        is_kept[index[codes == code]] = True
        ordered = order_rows(model, is_kept)
        queues.append([ordered[int(share * len(ordered))] for share in _SPREAD])
    by_turns = pd.unique(np.array(queues, dtype=np.int64).T.ravel())
    return _drop_copies(rows, by_turns)[:most]


def _drop_copies(rows: Dataset, index: Array) -> Array:
    """Keep the first of the rows that show the same, apart from case, figures and punctuation."""
    shown = rows.table.iloc[index][[*rows.texts, *rows.media]].astype(str)
    for name in rows.texts:
        shown[name] = ["".join(filter(str.isalpha, str(text).casefold())) for text in shown[name]]
    return index[~shown.duplicated().to_numpy()] if len(shown.columns) else index
