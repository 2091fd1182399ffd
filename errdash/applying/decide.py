"""A rule's decision for every row of a file, with or without labels."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from errdash.applying.new_rows import NewRows, make_sampling, read_rows
from errdash.applying.rule import SavedRule, explain_damage
from errdash.applying.sample_file import DRAW_TYPE
from errdash.data.dataset import Dataset
from errdash.engines.table import require_in_memory
from errdash.metrics.arrays import Array, count_codes, count_true
from errdash.metrics.sampling import Sampling
from errdash.policy.policy import ACTIONS, REVIEW
from errdash.problems import Check, InputError
from errdash.schema.labels import choose_code_type
from errdash.tables.upload import Sheet, Upload
from errdash.wording import quote_list


@dataclass(frozen=True, eq=False)
class Decided:
    """Every array has an entry for each row of the file, in its order."""

    table: pd.DataFrame  # the file's columns as read, but for those of vectors
    classes: tuple[str, ...]  # as judged: one thresholded score among many classes leaves two
    positive: int | None
    decisions: Array  # codes into ACTIONS
    has_score: Array
    predicted: Array  # under the rule; -1 without a score
    class_score: Array | None = None  # as ranked; NaN without a score
    wrongness: Array | None = None  # as ranked, where the rule has a variant; NaN without a score or inside a band
    truth: Array | None = None  # -1 where no label has arrived
    checks: tuple[Check, ...] = ()
    counts: Array | None = None  # of a table of counts, how many rows each row stands for
    recalibrated: Mapping[str, Array] = field(default_factory=dict)
    weights: Array | None = None  # some may be 0
    group_ids: pd.Series | None = None
    is_outside: Array | None = None  # the rule's filter; None if no row is
    is_open: Array | None = None  # rows that the rule gives no label: inside its band, or outside its filter
    cells: pd.DataFrame | None = None  # the file's columns as they came
    totals: dict[str, int] | None = None  # where these rows are a sample: the whole table's tally
    total_outside: int | None = None  # likewise
    stated_truth: Array | None = None  # `truth` among all the rule's classes
    draws: Array | None = None  # of `sample_file.DRAW_TYPE`, where a drawn sample is among the labels
    row_numbers: Array | None = None  # within each row's own file, where there are several

    @cached_property
    def sampling(self) -> Sampling:
        """Fit for rates once `drop_unjudged_rows` has taken out any weight of 0."""
        return make_sampling(self.counts, self.weights, self.group_ids)

    def tally(self) -> dict[str, int]:
        """Return how many rows get each decision."""
        rows = count_codes(self.decisions, self.counts, len(ACTIONS)).tolist()
        return self.totals or dict(zip(ACTIONS, rows, strict=True))

    def count_outside(self) -> int:
        """Return how many rows go to review because they lie outside the rule's filter."""
        if self.total_outside is not None:
            return self.total_outside
        return 0 if self.is_outside is None else count_true(self.is_outside, self.counts)

    def mark_judged(self) -> Array:
        """Return the rows that rates are of: those inside the rule's filter, and with a weight above 0."""
        is_judged = np.ones(len(self.decisions), bool) if self.is_outside is None else ~self.is_outside
        if self.weights is not None:
            is_judged &= self.weights > 0
        return is_judged

    def drop_unjudged_rows(self) -> "Decided":
        is_judged = self.mark_judged()
        if is_judged.all():
            return self
        arrays = {name: values[is_judged] for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        group_ids = None if self.group_ids is None else self.group_ids[is_judged]
        table = self.table[is_judged].reset_index(drop=True)
        return replace(self, **arrays, table=table, group_ids=group_ids, cells=None, recalibrated={})  # type: ignore[arg-type]

    def columns(self) -> pd.DataFrame:
        """Return the file's columns as they came."""
        return self.table if self.cells is None else self.cells

    def rows(self) -> pd.DataFrame:
        """Return the file's rows with their decisions."""
        added = {"decision": pd.Categorical.from_codes(self.decisions, ACTIONS, validate=False)}
        if self.positive is not None:
            labels = self.predicted if self.is_open is None else np.where(self.is_open, -1, self.predicted)
            added["predicted_label"] = pd.Categorical.from_codes(labels, self.classes, validate=False)
        return _add_columns(self.columns(), {**added, **self.recalibrated})


def decide(rule: SavedRule, upload: Upload, truth_files: Sequence[Upload] = (), *, same_units: bool = False) -> Decided:
    """The upload's cells come back unchanged if it was read within `keep_cells`."""
    require_in_memory(upload, "Give it alone, or its parts as one folder, with any labels in it.")
    for truth_file in truth_files:
        require_in_memory(truth_file, "Join the labels to the rows in DuckDB.", "truth_file")
    try:
        return _decide(rule, read_rows(rule, upload, truth_files, same_units=same_units))
    except InputError as problem:
        raise InputError(f"{upload.name}: {problem.message}", problem.option) from None


def concatenate_files(parts: Sequence[Decided], names: Sequence[str]) -> Decided:
    """Return several files' rows, one after the other, with a column that names each row's file."""
    if len(parts) == 1:
        return parts[0]
    if len({part.weights is None for part in parts}) > 1:
        unweighted = [name for name, part in zip(names, parts, strict=True) if part.weights is None]
        raise InputError(f"The weights are missing from {quote_list(unweighted)}. Give them in every file, or in none.")

    def concatenate(pick: Callable[[Decided], Array | None], otherwise: float | np.integer | Array) -> Array | None:
        if all(pick(part) is None for part in parts):
            return None
        each = ((pick(part), len(part.decisions)) for part in parts)
        return np.concatenate([np.full(rows, otherwise) if values is None else values for values, rows in each])

    files = pd.Categorical(names)[np.repeat(np.arange(len(parts)), [len(part.decisions) for part in parts])]
    named = ((name, check) for name, part in zip(names, parts, strict=True) for check in part.checks)
    recalibrated = dict.fromkeys(name for part in parts for name in part.recalibrated)
    group_ids = None
    if any(part.group_ids is not None for part in parts):
        each_ids = (pd.Series(index=part.table.index) if part.group_ids is None else part.group_ids for part in parts)
        group_ids = pd.concat(each_ids, ignore_index=True)
    return Decided(
        pd.concat([part.table for part in parts], ignore_index=True),
        parts[0].classes,
        parts[0].positive,
        np.concatenate([part.decisions for part in parts]),
        np.concatenate([part.has_score for part in parts]),
        np.concatenate([part.predicted for part in parts]),
        class_score=concatenate(lambda part: part.class_score, np.nan),
        wrongness=concatenate(lambda part: part.wrongness, np.nan),
        truth=concatenate(lambda part: part.truth, np.int8(-1)),
        checks=tuple(replace(check, finding=f"In {name}: {check.finding}") for name, check in named),
        counts=concatenate(lambda part: part.counts, 1),
        recalibrated={name: np.concatenate([_get_recalibrated(part, name) for part in parts]) for name in recalibrated},
        weights=concatenate(lambda part: part.weights, 1),
        group_ids=group_ids,
        is_outside=concatenate(lambda part: part.is_outside, False),
        is_open=concatenate(lambda part: part.is_open, False),
        cells=_add_columns(_stack_cells([part.columns() for part in parts]), {"file": files}),
        stated_truth=concatenate(lambda part: part.stated_truth, np.int8(-1)),
        draws=concatenate(lambda part: part.draws, np.zeros((), DRAW_TYPE)),
        row_numbers=np.concatenate([np.arange(1, len(part.decisions) + 1, dtype=np.int32) for part in parts]),
    )


def _stack_cells(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Columns are matched by name, and by order where a name repeats."""
    keyed = []
    for table in tables:
        names = pd.Series(list(table.columns))
        keys = zip(names, names.groupby(names, sort=False).cumcount(), strict=True)
        keyed.append({key: table.iloc[:, place] for place, key in enumerate(keys)})
    stacked = {}
    for key in dict.fromkeys(key for columns in keyed for key in columns):
        each = zip(keyed, tables, strict=True)
        pieces = [columns.get(key, pd.Series(None, table.index, object)) for columns, table in each]
        if any(piece.dtype != pieces[0].dtype for piece in pieces):  # a common type would round long ids
            pieces = [piece.astype(object) for piece in pieces]
        stacked[key] = pd.concat(pieces, ignore_index=True)
    return pd.concat(stacked.values(), axis=1).set_axis([name for name, _ in stacked], axis=1)


def _get_recalibrated(part: Decided, name: str) -> Array:
    return part.recalibrated.get(name, np.full(len(part.decisions), np.nan))


def _add_columns(table: pd.DataFrame, added: Mapping[str, object]) -> pd.DataFrame:
    """A column of the user's that has one of these names is kept, under another."""
    for name, column in added.items():
        table = table.rename(columns={name: find_free_name(name, table.columns)})
        table[name] = column
    return table


def find_free_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += " (earlier)"
    return name


def _decide(rule: SavedRule, new: NewRows) -> Decided:
    classes, truth = rule.judged_classes, new.truth
    positive = None if rule.label is None else classes.index(rule.label)
    if truth is not None and classes != rule.classes:
        truth = np.where(truth < 0, truth, truth == rule.classes.index(rule.policy.label)).astype(np.int8)

    def spread(values: Array, otherwise: float | np.integer) -> Array:
        if len(values) == len(new.has_score):
            return values
        whole = np.full(len(new.has_score), otherwise, values.dtype)
        whole[new.has_score] = values
        return whole

    nothing = np.empty(0, choose_code_type(len(classes)))
    decided = Decided(new.sheet.frame, classes, positive, nothing, new.has_score, nothing, truth=truth)
    decided = replace(
        decided,
        checks=new.checks,
        counts=new.counts,
        weights=new.weights,
        group_ids=new.group_ids,
        is_outside=new.is_outside,
        cells=_get_cells(new.sheet),
        stated_truth=new.truth,
        draws=new.draws,
    )
    if new.outputs is None:
        return replace(decided, decisions=spread(nothing.astype(np.int8), REVIEW), predicted=spread(nothing, -1))
    predicted, decisions, class_score, wrongness = _apply_policy(rule, new.outputs)
    recalibrated = rule.recalibration.columns_for(new.outputs) if rule.recalibration else {}
    decisions, band = spread(decisions, REVIEW), rule.policy.band
    is_open = None if band is None or class_score is None else spread(band.sends_to_review(class_score), False)
    if new.is_outside is not None:
        decisions = np.where(new.is_outside, REVIEW, decisions)
        is_open = new.is_outside if is_open is None else is_open | new.is_outside
    return replace(
        decided,
        decisions=decisions,
        is_open=is_open,
        predicted=spread(predicted, -1),
        class_score=None if class_score is None else spread(class_score, np.nan),
        wrongness=None if wrongness is None else spread(wrongness, np.nan),
        recalibrated={name: spread(values, np.nan) for name, values in recalibrated.items()},
    )


def _get_cells(sheet: Sheet) -> pd.DataFrame:
    if sheet.cells is not None:
        return sheet.cells
    return _add_columns(sheet.frame, {name: block.values.tolist() for name, block in sheet.blocks.items()})


def _apply_policy(rule: SavedRule, dataset: Dataset) -> tuple[Array, Array, Array | None, Array | None]:
    """Return each row's predicted label, action, class score and error score."""
    decisions = rule.policy.apply(dataset)
    predicted = decisions.relabelled_rows.output.predicted
    if predicted is None:
        raise explain_damage("it needs a threshold or a column of predicted labels")
    question = decisions.class_question
    class_score = question.ranked() if rule.label is not None and question.has_score else None
    wrongness = None if rule.policy.error_score is None else decisions.error_scores()
    return predicted, decisions.actions(), class_score, wrongness
