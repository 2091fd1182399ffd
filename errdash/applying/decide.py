"""A rule's decision for every row of a file, with or without labels."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from errdash.applying import set_rows
from errdash.applying.fallback_file import ABSENT
from errdash.applying.new_rows import NewRows, make_sampling, read_rows
from errdash.applying.reference import RIGHT, UNLABELLED, WRONG
from errdash.applying.rule import UNKNOWN, SavedRule, explain_damage
from errdash.data.dataset import Dataset
from errdash.data.output import GRADES
from errdash.engines.upload import require_in_memory
from errdash.metrics.arrays import Array, count_codes, count_true
from errdash.metrics.sampling import Sampling
from errdash.policy.policy import ACTIONS, DEFER, REVIEW
from errdash.problems import Check, InputError
from errdash.schema.labels import choose_code_type, find_label
from errdash.tables.checks import name_rows
from errdash.tables.upload import Sheet, Upload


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
    truth: Array | None = None  # -1 where no label has arrived; one past the classes for an unknown class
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
    stated_truth: Array | None = None  # `truth` among the rule's `true_classes`
    draws: Array | None = None  # of `sample_file.DRAW_TYPE`, where a drawn sample is among the labels
    row_numbers: Array | None = None  # within each row's own file, where there are several
    sets: Array | None = None  # label sets, as `set_rows` packs them
    fallback_classes: tuple[str, ...] = ()  # of a cascade's second model
    fallback_answers: Array | None = None  # codes into those, NO_ANSWER or ABSENT; None where none were given
    final_outcomes: Array | None = None  # with labels, of the cascade's answer or the set: RIGHT, WRONG or UNLABELLED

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
        added: dict[str, object] = {"decision": pd.Categorical.from_codes(self.decisions, ACTIONS, validate=False)}
        if self.positive is not None:
            labels = self.predicted if self.is_open is None else np.where(self.is_open, -1, self.predicted)
            added["predicted_label"] = pd.Categorical.from_codes(labels, self.classes, validate=False)
        if self.sets is not None:
            has_set = self.has_score if self.is_open is None else self.has_score & ~self.is_open
            added["label_set"] = set_rows.spell_sets(self.sets, self.classes, has_set)
            added["set_size"] = pd.arrays.IntegerArray(set_rows.count_labels(self.sets), ~has_set)
        if self.fallback_answers is not None:
            added["final_grade" if self.positive is None else "final_label"] = self._list_final_answers(
                self.fallback_answers
            )
        return add_columns(self.columns(), {**added, **self.recalibrated})

    def _list_final_answers(self, fallback_answers: Array) -> pd.Categorical:
        """Graded rows have no answer to show, so they get the grade of the model that answered."""
        own = self.predicted
        if self.positive is None:
            own = np.full(len(own), -1) if self.truth is None else self.truth
        labels = pd.Index(list(dict.fromkeys([*self.classes, *self.fallback_classes])))
        others = np.append(labels.get_indexer(pd.Index(self.fallback_classes)), -1)[fallback_answers.clip(-1)]
        codes = np.select([self.decisions == DEFER, self.decisions == REVIEW], [others, -1], own)
        return pd.Categorical.from_codes(codes, labels)


def decide(
    rule: SavedRule,
    upload: Upload,
    truth_files: Sequence[Upload] = (),
    *,
    fallback_file: Upload | None = None,
    same_units: bool = False,
) -> Decided:
    """The upload's cells come back unchanged if it was read within `keep_cells`.

    A rule on neighbours must have been through `attach_neighbours`.
    """
    require_in_memory(upload, "Give it alone, or its parts as one folder, with any labels in it.")
    for truth_file in truth_files:
        require_in_memory(truth_file, "Join the labels to the rows in DuckDB.", "truth_file")
    try:
        new = read_rows(rule, upload, truth_files, fallback_file=fallback_file, same_units=same_units)
        return _judge_final_answers(rule, _decide(rule, new))
    except InputError as problem:
        raise InputError(f"{upload.name}: {problem.message}", problem.option) from None


def add_columns(table: pd.DataFrame, added: Mapping[str, object]) -> pd.DataFrame:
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
        sides = [2 if label in (*rule.roles.unknown, UNKNOWN) else label == rule.label for label in rule.true_classes]
        truth = np.array([*sides, -1], np.int8)[truth]

    def spread(values: Array, otherwise: float | np.integer) -> Array:
        if len(values) == len(new.has_score):
            return values
        whole = np.full((len(new.has_score), *values.shape[1:]), otherwise, values.dtype)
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
        sets=None if rule.policy.label_sets is None else spread(_list_sets(rule, new.outputs), 0),
        fallback_classes=() if rule.fallback is None else rule.fallback.classes,
        fallback_answers=new.fallback_answers,
    )
    predicted, decisions, class_score, wrongness, recalibrated = nothing, nothing.astype(np.int8), None, None, {}
    if new.outputs is not None:
        predicted, decisions, class_score, wrongness = _apply_policy(rule, new.outputs)
        recalibrated = rule.recalibration.columns_for(new.outputs) if rule.recalibration else {}
    decisions, band = spread(decisions, rule.policy.doubtful_code), rule.policy.band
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


def _list_sets(rule: SavedRule, outputs: Dataset | None) -> Array:
    assert rule.policy.label_sets is not None
    if outputs is None:
        return np.packbits(np.zeros((0, len(rule.classes)), bool), axis=1)
    return set_rows.pack_sets(rule.policy.label_sets, outputs)


def _judge_final_answers(rule: SavedRule, decided: Decided) -> Decided:
    """A deferred row is never taken to be right: without the other model's answer, it has no outcome."""
    truth, answers, is_deferred = decided.stated_truth, decided.fallback_answers, decided.decisions == DEFER
    if answers is not None and (is_absent := is_deferred & (answers == ABSENT)).any():
        finding = f"The other model's file lacks the deferred {name_rows(is_absent)}, which so have no final answer."
        decided = replace(decided, checks=(*decided.checks, Check("warning", finding, "Run it on those too.")))
    if truth is None or rule.reference.final_rate is None:
        return decided
    is_known = truth >= 0
    if decided.sets is not None:
        is_right = set_rows.mark_covered(decided.sets, truth)
    else:
        answers = np.full(len(truth), ABSENT) if answers is None else answers
        is_known &= ~is_deferred | (answers != ABSENT)
        is_right = np.where(is_deferred, _grade_answers(rule, decided, answers), decided.predicted == decided.truth)
    outcomes = np.select([~is_known, is_right], [UNLABELLED, RIGHT], WRONG)
    return replace(decided, final_outcomes=outcomes.astype(np.int8))


def _grade_answers(rule: SavedRule, decided: Decided, answers: Array) -> Array:
    """Return where the other model is right."""
    if rule.roles.is_graded:
        return np.asarray(answers == GRADES.index("right"))
    codes = [find_label(rule.classes, label) for label in decided.fallback_classes]
    as_ours = np.array([ABSENT if code is None else code for code in (*codes, None)])
    return np.asarray(as_ours[answers.clip(-1)] == decided.stated_truth)


def _get_cells(sheet: Sheet) -> pd.DataFrame:
    if sheet.cells is not None:
        return sheet.cells
    return add_columns(sheet.frame, {name: block.values.tolist() for name, block in sheet.blocks.items()})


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
