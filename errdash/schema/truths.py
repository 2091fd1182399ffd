"""Every candidate for the truth: a column of labels, one-hot columns, a grade, or several labels a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.schema import evidence
from errdash.schema.assignment import Roles
from errdash.schema.class_names import classes_of_columns
from errdash.schema.columns import FEW_ROWS, Columns, holds_lists, in_terms_of, overlap
from errdash.schema.labels import Labels, grades
from errdash.schema.measures import is_zero_or_one
from errdash.schema.names import grade_tag, suggests, words

MOST_UNNAMED = 12
ONE_HOT, SEVERAL_LABELS = 8, 18  # the latter stands for the scores too, since each label has found its own
MEASURED = -3  # reading such a truth then explains why regression is refused


@dataclass(frozen=True, eq=False)
class Truth:
    roles: Roles
    points: float
    labels: Labels | None = None  # on the sampled rows

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.roles.correct,) if self.roles.correct else self.roles.truth_columns

    @property
    def is_complete(self) -> bool:
        """Whether it needs no model's output to be found for it."""
        return self.roles.multi_label or self.roles.correct is not None


def truths(table: Columns, given: Roles, free: Sequence[str]) -> list[Truth]:
    outputs = [column for column in free if column not in table.from_truth_file]
    if given.correct:
        return [Truth(Roles(correct=given.correct), 0)]
    if given.truth_columns:
        return [_from_columns(table, given, given.truth_columns, outputs, 0)]
    own = [column for column in free if column in table.from_truth_file or not table.from_truth_file]
    said = [*outputs, *filter(None, [given.pred]), *given.score_columns]
    groups = list(_flag_groups(table, given, own, said))
    # A label among several, each with its own score, is no rival to the whole.
    parts = {column for group in groups if group.roles.multi_label for column in group.columns}
    found = [*_single_columns(table, given, [column for column in own if column not in parts], said), *groups]
    if not (given.pred or given.probabilities or given.logits or given.score):
        found += _grades(table, own)
    return [truth for truth in found if truth.roles.multi_label or not given.multi_label] + [
        Truth(Roles(), evidence.NO_TRUTH)
    ]


def _name_points(table: Columns, column: str, subjects: set[tuple[str, ...]]) -> float:
    name = table.name(column)
    if name.rest and name.rest in subjects:
        return evidence.name_points(evidence.TRUTH_NAMES, name, False, evidence.SUBJECT)
    return evidence.name_points(
        evidence.TRUTH_NAMES, name, bool(name.rest), -evidence.LEARNER * suggests("learner", column)
    )


def _is_output(table: Columns, column: str) -> bool:
    """Words are no score, whatever their column is called: "confidence" may be what the model is to predict."""
    name = table.name(column)
    if "truth" in name.kinds and "prediction" not in name.kinds and name.rest and table.is_flag(column):
        return False  # the p of site_p1_true is part of a label's name
    return "prediction" in name.kinds or (name.is_score and (table.is_number(column) or not table.is_label(column)))


def _single_columns(table: Columns, given: Roles, own: Sequence[str], said: Sequence[str]) -> Iterator[Truth]:
    subjects = {table.name(column).rest for column in said if table.name(column).is_output or table.from_truth_file}
    subjects |= {rest[:-1] for rest in subjects if rest[-1:] in (("0",), ("1",))}  # bad, for p_bad_1
    points = {
        column: 6 if len(own) == 1 and table.from_truth_file else _name_points(table, column, subjects)
        for column in own
        if not _is_output(table, column) or suggests("true output", column) or column in table.from_truth_file
    }
    labels = [c for c in points if table.is_label(c) and not (suggests("outcome", c) and _is_graded(table, c))]
    named = [column for column in labels if points[column] > 0]
    varied = [column for column in labels if points[column] <= 0 and len(table.labels(column).names) > 1]
    for column in (*named, *_likeliest(table, varied, said)):
        # Spark's indexedLabel is as true as its label; which of the two the predictions speak of, the values tell.
        twins = (points[c] - 0.25 for c in named if table.rows >= FEW_ROWS and table.are_recodings(c, column))
        yield _from_columns(table, given, (column,), said, max([points[column], *twins]))
    read = set(labels)
    for column in (column for column in points if column not in read):
        if table.is_block(column) and table.numbers(column).ndim == 2 and is_zero_or_one(table.numbers(column)):
            yield _from_columns(table, given, (column,), said, points[column] - 0.5)
        elif points[column] >= evidence.SUBJECT and table.is_fractional(column):
            yield Truth(Roles(truth=column), points[column] + MEASURED)


def _likeliest(table: Columns, columns: list[str], said: Sequence[str]) -> list[str]:
    """Of many columns that no name points to, those that agree best with the predictions, or have fewest classes."""
    preds = [table.labels(c) for c in said if "prediction" in table.name(c).kinds and table.is_label(c)][:3]

    def promise(column: str) -> tuple[float, int, str]:
        labels = table.labels(column)
        agreement = max((overlap(labels, pred) + evidence.label_skill(labels, pred) for pred in preds), default=0)
        return -agreement, len(labels.names), column.casefold()

    return columns if len(columns) <= MOST_UNNAMED else sorted(columns, key=promise)[:MOST_UNNAMED]


def _from_columns(table: Columns, given: Roles, columns: tuple[str, ...], said: Sequence[str], points: float) -> Truth:
    roles = Roles(truth=columns[0]) if len(columns) == 1 else Roles(one_hot=columns)
    if len(columns) == 1 and not table.is_block(columns[0]):
        labels = table.labels(columns[0])
        if given.multi_label or holds_lists(labels):
            return Truth(_with_label_scores(table, roles, given, said), points + SEVERAL_LABELS / 2 * bool(points))
        return Truth(roles, points, labels)
    block = table.values.sheet.blocks.get(columns[0])
    hot = table.numbers(*columns) == 1 if block else np.column_stack([_is_set(table, column) for column in columns])
    if given.multi_label or np.mean(hot.sum(axis=1) > 1) > 0.02 or np.mean(hot.sum(axis=1) == 0) > 0.2:
        return Truth(_with_label_scores(table, roles, given, said), points + SEVERAL_LABELS / 2 * bool(points))
    names = (block.labels or map(str, range(hot.shape[1]))) if block else classes_of_columns(columns, [])
    return Truth(roles, points, Labels(np.where(hot.any(axis=1), hot.argmax(axis=1), -1), tuple(names)))


def _is_set(table: Columns, column: str) -> np.ndarray:
    return in_terms_of(Labels(np.zeros(0, int), ("1",)), table.labels(column)) == 0


def _subject(table: Columns, column: str) -> tuple[str, ...]:
    """The label that a column is about."""
    return table.name(column).rest or words(table.as_in_file(column))


def _label_scores(table: Columns, flags: Sequence[str], said: Sequence[str]) -> list[str]:
    """One output for each of these 0/1 columns that has one: scores before hard predictions."""
    outputs = _outputs_by_subject(table, flags, said)
    return [outputs[_subject(table, flag)] for flag in flags if _subject(table, flag) in outputs]


def _outputs_by_subject(table: Columns, flags: Sequence[str], said: Sequence[str]) -> dict[tuple[str, ...], str]:
    outputs, taken = {}, set(flags)
    numeric = [c for c in said if c not in taken and (table.is_number(c) or table.is_flag(c))]
    for column in sorted(numeric, key=lambda c: (table.is_fractional(c), table.is_share(c), c.casefold())):
        if table.name(column).is_output or table.from_truth_file or table.is_fractional(column):
            outputs[_subject(table, column)] = column
    return outputs


def _with_label_scores(table: Columns, roles: Roles, given: Roles, said: Sequence[str]) -> Roles:
    roles = replace(roles, multi_label=True)
    if given.pred or given.score_columns:
        return roles
    taken = set(roles.truth_columns)
    named = [column for column in said if column not in taken and table.name(column).is_output]
    vectors = sorted(filter(table.is_block, named or said), key=lambda c: (not table.is_fractional(c), c.casefold()))
    numeric = [column for column in named if table.is_number(column) and table.name(column).rest]
    scores = _label_scores(table, roles.one_hot, said) or [c for c in vectors if c != roles.truth][:1] or numeric
    if not scores:
        return replace(roles, pred=next(filter(table.is_label, named), None))
    are_shares = all(table.values.sample(c) is None or not (abs(table.numbers(c) - 0.5) > 0.501).any() for c in scores)
    return replace(roles, probabilities=tuple(scores)) if are_shares else replace(roles, logits=tuple(scores))


def _flag_groups(table: Columns, given: Roles, own: Sequence[str], said: Sequence[str]) -> Iterator[Truth]:
    """0/1 columns such as true_cat and true_dog, or named for the same classes as the scores."""
    flags = [c for c in own if table.is_flag(c) and (not _is_output(table, c) or c in table.from_truth_file)]
    if len(flags) < 2:
        return
    groups: dict[frozenset[str], list[str]] = {}
    scored = _outputs_by_subject(table, flags, said)
    for column in flags:
        kinds = table.name(column).kinds & {"truth", "label"}
        if kinds or table.from_truth_file or _subject(table, column) in scored:
            groups.setdefault(frozenset() if table.from_truth_file else kinds, []).append(column)
    for group in (tuple(group) for group in groups.values() if len(group) > 1):
        truth = _from_columns(table, given, group, said, ONE_HOT)
        if not truth.roles.multi_label:
            yield truth
        elif len(found := truth.roles.score_columns or given.score_columns) > 1 or any(map(table.is_block, found)):
            yield replace(truth, points=SEVERAL_LABELS)  # without a score each, they are rival truths


def _is_graded(table: Columns, column: str) -> bool:
    return grades(table.labels(column)) is not None


def _grades(table: Columns, own: Sequence[str]) -> Iterator[Truth]:
    for column in (column for column in own if table.is_label(column) and _is_graded(table, column)):
        says_so = any(suggests("verdict", name) for name in table.labels(column).names)
        if suggests("grade", column) or says_so:
            yield Truth(Roles(correct=column), evidence.GRADE + evidence.MARGIN * (not grade_tag(column)))
        elif suggests("mark", column):
            yield Truth(Roles(correct=column), evidence.GRADE / 2)
