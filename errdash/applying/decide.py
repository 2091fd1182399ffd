"""A rule's decision for every row of a file, with or without labels."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from errdash.applying.new_rows import read_rows
from errdash.applying.rule import SavedRule, explain_damage
from errdash.data.dataset import Dataset
from errdash.engines.table import require_in_memory
from errdash.metrics.arrays import Array, count_codes
from errdash.metrics.sampling import Sampling
from errdash.policy.policy import ACTIONS, REVIEW
from errdash.problems import Check, InputError
from errdash.schema.labels import choose_code_type
from errdash.tables.upload import Block, Upload


@dataclass(frozen=True, eq=False)
class Decided:
    """Every array has an entry for each row of the file, in its order."""

    table: pd.DataFrame  # the file's columns, but for those of vectors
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
    vectors: Mapping[str, Block] = field(default_factory=dict)
    totals: dict[str, int] | None = None  # where these rows are a sample: the whole table's tally
    weights: Array | None = None
    group_ids: pd.Series | None = None

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.counts, self.weights, None if self.group_ids is None else pd.factorize(self.group_ids)[0])

    def tally(self) -> dict[str, int]:
        """Return how many rows get each decision."""
        rows = count_codes(self.decisions, self.counts, len(ACTIONS)).tolist()
        return self.totals or dict(zip(ACTIONS, rows, strict=True))

    def columns(self) -> pd.DataFrame:
        """Return the file's columns, with those of vectors."""
        return _add_columns(self.table, {name: block.values.tolist() for name, block in self.vectors.items()})

    def rows(self) -> pd.DataFrame:
        """Return the file's rows with their decisions."""
        added = {"decision": pd.Categorical.from_codes(self.decisions, ACTIONS, validate=False)}
        if self.positive is not None:
            added["predicted_label"] = pd.Categorical.from_codes(self.predicted, self.classes, validate=False)
        return _add_columns(self.columns(), {**added, **self.recalibrated})


def decide(rule: SavedRule, upload: Upload, truth_files: Sequence[Upload] = ()) -> Decided:
    require_in_memory(upload, "Give it alone, or its parts as one folder or pattern, with any labels in it.")
    for truth_file in truth_files:
        require_in_memory(truth_file, "Join the labels to the rows in DuckDB.", "truth_file")
    try:
        return _decide(rule, upload, truth_files)
    except InputError as problem:
        raise InputError(f"{upload.name}: {problem.message}", problem.option) from None


def concatenate_files(parts: Sequence[Decided], names: Sequence[str]) -> Decided:
    """Return several files' rows, one after the other, with a column that names each row's file."""
    if len(parts) == 1:
        return parts[0]

    def concatenate(pick: Callable[[Decided], Array | None], otherwise: float | np.integer) -> Array | None:
        if all(pick(part) is None for part in parts):
            return None
        each = ((pick(part), len(part.decisions)) for part in parts)
        return np.concatenate([np.full(rows, otherwise) if values is None else values for values, rows in each])

    table = pd.concat([part.columns() for part in parts], ignore_index=True)
    files = pd.Categorical(names)[np.repeat(np.arange(len(parts)), [len(part.decisions) for part in parts])]
    named = ((name, check) for name, part in zip(names, parts, strict=True) for check in part.checks)
    recalibrated = dict.fromkeys(name for part in parts for name in part.recalibrated)
    return Decided(
        _add_columns(table, {"file": files}),
        parts[0].classes,
        parts[0].positive,
        np.concatenate([part.decisions for part in parts]),
        np.concatenate([part.has_score for part in parts]),
        np.concatenate([part.predicted for part in parts]),
        concatenate(lambda part: part.class_score, np.nan),
        concatenate(lambda part: part.wrongness, np.nan),
        concatenate(lambda part: part.truth, np.int8(-1)),
        tuple(replace(check, finding=f"In {name}: {check.finding}") for name, check in named),
        concatenate(lambda part: part.counts, 1),
        {name: np.concatenate([_get_recalibrated(part, name) for part in parts]) for name in recalibrated},
    )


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


def _decide(rule: SavedRule, upload: Upload, truth_files: Sequence[Upload]) -> Decided:
    new = read_rows(rule, upload, truth_files)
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
    decided = replace(decided, checks=new.checks, counts=new.counts, vectors=new.sheet.blocks)
    if new.outputs is None:
        return replace(decided, decisions=spread(nothing.astype(np.int8), REVIEW), predicted=spread(nothing, -1))
    predicted, decisions, class_score, wrongness = _apply_policy(rule, new.outputs)
    recalibrated = rule.recalibration.columns_for(new.outputs) if rule.recalibration else {}
    return replace(
        decided,
        decisions=spread(decisions, REVIEW),
        predicted=spread(predicted, -1),
        class_score=None if class_score is None else spread(class_score, np.nan),
        wrongness=None if wrongness is None else spread(wrongness, np.nan),
        recalibrated={name: spread(values, np.nan) for name, values in recalibrated.items()},
    )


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
