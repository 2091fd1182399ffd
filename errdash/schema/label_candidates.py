"""Every candidate for the true labels (one column, one-hot columns, a grade, several a row) and the predicted ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from errdash.schema import evidence
from errdash.schema.assignment import Roles
from errdash.schema.columns import FEW_ROWS, MAX_UNNAMED_COLUMNS, Columns, Tag
from errdash.schema.evidence import measure_label_skill, rate_name
from errdash.schema.labels import (
    Labels,
    align_codes,
    find_joined_labels,
    find_list_labels,
    format_label,
    normalize_label,
    parse_grades,
    share_within,
)
from errdash.schema.measures import is_zero_or_one
from errdash.schema.names import find_grade_tag, split_words, suggests
from errdash.schema.score_classes import find_column_classes
from errdash.schema.unknown_labels import NO_UNKNOWN, is_unknown_word

_MAX_UNNAMED_TRUTHS = 12
_ONE_HOT, _MULTI_LABEL = 8, 18  # the latter's points stand for the scores too, since each label has found its own
_MEASUREMENT = -3  # reading such a truth then explains why regression is refused


@dataclass(frozen=True, eq=False)
class Truth:
    roles: Roles
    points: float
    labels: Labels | None = None  # on the sampled rows

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.roles.correct,) if self.roles.correct else self.roles.truth_columns


@dataclass(frozen=True)
class Prediction:
    column: str
    tag: Tag
    name_points: float
    match_points: float  # for how its classes match the truth's
    skill: float


def find_truths(table: Columns, given: Roles, free: Sequence[str]) -> list[Truth]:
    """Return the given truth, or else every candidate among the `free` columns and then one that stands for none."""
    outputs = [column for column in free if column not in table.from_truth_file]
    if given.correct:
        return [Truth(Roles(correct=given.correct), 0)]
    if given.truth_columns:
        return [_read_truth(table, given, given.truth_columns, outputs, 0)]
    eligible = [column for column in free if column in table.from_truth_file or not table.from_truth_file]
    outputs += [*filter(None, [given.pred]), *given.score_columns]
    groups = list(_find_flag_groups(table, given, eligible, outputs))
    # A label among several, each with its own score, is no rival to the whole.
    grouped = {column for group in groups if group.roles.multi_label for column in group.columns}
    ungrouped = [column for column in eligible if column not in grouped]
    truths = [*_find_single_columns(table, given, ungrouped, outputs), *groups]
    if not (given.pred or given.probabilities or given.logits or given.score):
        truths += _find_grades(table, eligible)
    if given.multi_label:
        truths = [truth for truth in truths if truth.roles.multi_label]
    elif not (given.pred or given.score_columns):
        truths = [truth for truth in truths if not _is_stray_list(truth)]
    return [*truths, Truth(Roles(), evidence.NO_TRUTH)]


def _is_stray_list(truth: Truth) -> bool:
    """Return whether these lists have neither a truth's name nor an output, like the choices of a question."""
    return truth.roles.multi_label and truth.points <= 0 and not (truth.roles.pred or truth.roles.score_columns)


def find_predictions(table: Columns, given: Roles, truth: Truth, free: Sequence[str]) -> Iterator[Prediction]:
    """Yield the given prediction column, or else every `free` column that could predict this truth."""
    truth_names = [split_words(table.original_name(column)) for column in truth.columns]
    for column in [given.pred] if given.pred else filter(table.is_label, free):
        name, tag = table.name(column), table.tag(column, truth.columns)
        points = rate_name(evidence.PREDICTION_NAMES, name, is_tagged=bool(tag), default=evidence.UNNAMED_PREDICTION)
        if split_words(column) == ("y",):
            points = evidence.UNNAMED_PREDICTION
        elif not name.is_role and suggests("learner", column):
            points = evidence.LEARNER
        is_only = len(free) == 1 and "truth" not in name.kinds
        if table.from_truth_file and (is_only or split_words(column) in truth_names):
            points, tag = max(points, 5), ()  # a submission calls its answers what the solution calls the truth
        has_other_role = name.is_score or suggests("outcome", column) or suggests("runner-up", column)
        has_other_role = has_other_role or table.has_sampling_role(column)
        if not given.pred and (has_other_role or (points < 0 and len(free) > MAX_UNNAMED_COLUMNS)):
            continue
        labels = table.labels(column)
        # Unnamed numbers that share only their 1 with the classes are likelier weights, as 1 and 50 are.
        shares_only_one = truth.labels and labels.keys & truth.labels.keys == {"1"} != labels.keys
        if not given.pred and points < 0 and shares_only_one:
            continue
        match = evidence.rate_class_match(truth.labels, labels) if truth.labels else 0
        if given.pred or match > 0 or (points >= 5 and not tag) or (match == 0 and points > 0):
            skill = measure_label_skill(truth.labels, labels) if truth.labels else 0
            yield Prediction(column, tag, points, match, skill)


def _rate_truth_name(table: Columns, column: str, subjects: set[Tag]) -> float:
    name = table.name(column)
    if name.rest and name.rest in subjects:
        return rate_name(evidence.TRUTH_NAMES, name, is_tagged=False, default=evidence.SUBJECT)
    default = -evidence.LEARNER if suggests("learner", column) else 0
    return rate_name(evidence.TRUTH_NAMES, name, is_tagged=bool(name.rest), default=default)


def _is_model_output(table: Columns, column: str) -> bool:
    if column in table.from_truth_file:
        return False
    name = table.name(column)
    if "truth" in name.kinds and "prediction" not in name.kinds and name.rest and table.is_flag(column):
        return False  # the p of site_p1_true is part of a label's name
    # Words are no score, whatever their column is called: "confidence" may be what the model is to predict.
    return "prediction" in name.kinds or (name.is_score and (table.is_number(column) or not table.is_label(column)))


def _find_single_columns(table: Columns, given: Roles, eligible: list[str], outputs: list[str]) -> Iterator[Truth]:
    subjects = {table.name(column).rest for column in outputs if table.name(column).is_output or table.from_truth_file}
    subjects |= {words[:-1] for words in subjects if words[-1:] in (("0",), ("1",))}  # bad, for p_bad_1
    is_only = len(eligible) == 1 and table.from_truth_file
    points = {
        column: evidence.SUBJECT if is_only else _rate_truth_name(table, column, subjects)
        for column in eligible
        if not _is_model_output(table, column) or suggests("true output", column)
    }
    points = {c: points[c] for c in points if points[c] >= evidence.SUBJECT or not table.has_sampling_role(c)}
    with_labels = {c: None for c in points if table.is_label(c) and not (suggests("outcome", c) and table.is_grade(c))}
    named = [column for column in with_labels if points[column] > 0]
    unnamed = [column for column in with_labels if points[column] <= 0 and len(table.labels(column).names) > 1]
    for column in (*named, *_shortlist_columns(table, unnamed, outputs)):
        # Spark's indexedLabel is as true as its label; which of the two the predictions speak of, the values tell.
        twin_points = [points[c] - 0.25 for c in named if table.rows >= FEW_ROWS and table.are_recodings(c, column)]
        yield _read_truth(table, given, (column,), outputs, max([points[column], *twin_points]))
    for column in (column for column in points if column not in with_labels):
        if table.is_block(column) and table.numbers(column).ndim == 2 and is_zero_or_one(table.numbers(column)):
            yield _read_truth(table, given, (column,), outputs, points[column] - 0.5)
        elif points[column] >= evidence.SUBJECT and table.is_fractional(column):
            yield Truth(Roles(truth=column), points[column] + _MEASUREMENT)


def _shortlist_columns(table: Columns, columns: list[str], outputs: list[str]) -> list[str]:
    """Of many columns, return those that agree best with the predictions, or else have the fewest classes."""
    preds = [table.labels(c) for c in outputs if "prediction" in table.name(c).kinds and table.is_label(c)][:3]

    def rank_column(column: str) -> tuple[float, int, str]:
        labels = table.labels(column)
        agreements = []
        for pred in preds:
            overlap = min(share_within(labels, pred), share_within(pred, labels))
            agreements.append(overlap + measure_label_skill(labels, pred))
        return -max(agreements, default=0), len(labels.names), column.casefold()

    return columns if len(columns) <= _MAX_UNNAMED_TRUTHS else sorted(columns, key=rank_column)[:_MAX_UNNAMED_TRUTHS]


def _read_truth(table: Columns, given: Roles, columns: tuple[str, ...], outputs: list[str], points: float) -> Truth:
    """Return the candidate that these columns make: one label a row, or several with their scores."""
    roles = Roles(truth=columns[0]) if len(columns) == 1 else Roles(one_hot=columns)
    block = table.sheet.blocks.get(columns[0])
    if len(columns) == 1 and not block:
        labels = table.labels(columns[0])
        if not (given.multi_label or find_list_labels(labels) or find_joined_labels(labels)):
            return Truth(roles, points, _drop_unknown_labels(table, labels, given, outputs))
    else:
        is_set = table.numbers(*columns) == 1 if block else np.column_stack([_find_ones(table, c) for c in columns])
        labels_per_row = is_set.sum(axis=1)
        if not (given.multi_label or np.mean(labels_per_row > 1) > 0.02 or np.mean(labels_per_row == 0) > 0.2):
            names = (block.labels or map(str, range(is_set.shape[1]))) if block else find_column_classes(columns, [])
            codes = np.where(labels_per_row > 0, is_set.argmax(axis=1), -1)
            return Truth(roles, points, Labels(codes, tuple(names)))
    roles = replace(roles, multi_label=True)
    if not (given.pred or given.score_columns):
        roles = _add_label_scores(table, roles, outputs)
    return Truth(roles, points + _MULTI_LABEL / 2 if points else 0)


def _drop_unknown_labels(table: Columns, labels: Labels, given: Roles, outputs: list[str]) -> Labels:
    """Return the labels without those that no output speaks of, and that say so. They may be most of the rows."""
    wanted = given.unknown and normalize_label(format_label(given.unknown))
    unknown = {key for key in labels.keys if key == wanted or is_unknown_word(key)}
    if not unknown or given.unknown == NO_UNKNOWN:
        return labels
    for column in outputs:
        unknown -= {" ".join(split_words(column)[-1:])}
        if "prediction" in table.name(column).kinds and table.is_label(column):
            unknown -= table.labels(column).keys
    if len(labels.keys - unknown) < 2 or "-2" in labels.keys:
        return labels
    return labels.renamed([None if normalize_label(name) in unknown else name for name in labels.names])


def _find_ones(table: Columns, column: str) -> np.ndarray:
    labels = table.labels(column)
    return labels.spread([key == "1" for key in labels.key_per_name], False, bool)


def _get_subject(table: Columns, column: str) -> Tag:
    """Return the words for the label that a column is about: cat for true_cat."""
    return table.name(column).rest or split_words(table.original_name(column))


def _find_flag_outputs(table: Columns, flags: Sequence[str], outputs: list[str]) -> dict[str, str]:
    """Return the output for each of these 0/1 columns that has one. Scores win over hard predictions."""
    by_subject, taken = {}, set(flags)
    numeric = [c for c in outputs if c not in taken and (table.is_number(c) or table.is_flag(c))]
    for column in sorted(numeric, key=lambda c: (table.is_fractional(c), table.is_share(c), c.casefold())):
        if table.name(column).is_output or table.from_truth_file or table.is_fractional(column):
            by_subject[_get_subject(table, column)] = column
    return {flag: by_subject[subject] for flag in flags if (subject := _get_subject(table, flag)) in by_subject}


def _add_label_scores(table: Columns, roles: Roles, outputs: list[str]) -> Roles:
    """Return a multi-label truth's roles with its scores, or failing those its predicted labels."""
    taken = set(roles.truth_columns)
    named = [column for column in outputs if column not in taken and table.name(column).is_output]
    vectors = [column for column in named or outputs if table.is_block(column) and column != roles.truth]
    vectors.sort(key=lambda column: (not table.is_fractional(column), column.casefold()))
    numeric = [column for column in named if table.is_number(column) and table.name(column).rest]
    scores = tuple(_find_flag_outputs(table, roles.one_hot, outputs).values() or vectors[:1] or numeric)
    if not scores:
        return replace(roles, pred=next(filter(table.is_label, named), None))
    subject = table.name(roles.truth_columns[0]).rest  # tags, for true_tags
    lists = (column for column in named if column not in scores and _holds_label_sets(table, column, subject))
    roles = replace(roles, pred=next(lists, None))
    are_logits = any(table.values.sample(c) is not None and (abs(table.numbers(c) - 0.5) > 0.501).any() for c in scores)
    return replace(roles, logits=scores) if are_logits else replace(roles, probabilities=scores)


def _holds_label_sets(table: Columns, column: str, subject: Tag) -> bool:
    """Return whether a column is named as the prediction, and holds several labels a row."""
    name = table.name(column)
    if name.is_score or name.rest not in ((), subject):
        return False
    if table.is_block(column):
        return not table.is_fractional(column)
    return bool(find_list_labels(table.labels(column)) or find_joined_labels(table.labels(column)))


def _find_flag_groups(table: Columns, given: Roles, eligible: list[str], outputs: list[str]) -> Iterator[Truth]:
    """Yield groups of 0/1 columns such as true_cat and true_dog, or named for the same classes as the scores."""
    flags = [column for column in eligible if table.is_flag(column) and not _is_model_output(table, column)]
    if len(flags) < 2:
        return
    groups: dict[frozenset[str], list[str]] = {}
    scored_flags = _find_flag_outputs(table, flags, outputs)
    for column in flags:
        kinds = table.name(column).kinds & {"truth", "label"}
        if kinds or table.from_truth_file or column in scored_flags:
            groups.setdefault(frozenset() if table.from_truth_file else kinds, []).append(column)
    for group in (tuple(group) for group in groups.values() if len(group) > 1):
        truth = _read_truth(table, given, group, outputs, _ONE_HOT)
        scores = truth.roles.score_columns or given.score_columns
        if not truth.roles.multi_label:
            # A plain "label" names no class, so beside indexedLabel it is another coding.
            if table.from_truth_file or all(table.name(column).rest for column in group):
                yield truth
        elif len(scores) > 1 or any(map(table.is_block, scores)):  # without a score each, they are rival truths
            yield replace(truth, points=_MULTI_LABEL)


def _find_grades(table: Columns, eligible: list[str]) -> Iterator[Truth]:
    for column in filter(table.is_grade, eligible):
        if suggests("grade", column) or any(suggests("verdict", name) for name in table.labels(column).names):
            yield Truth(Roles(correct=column), evidence.GRADE + (0 if find_grade_tag(column) else evidence.MARGIN))
        elif suggests("mark", column):
            yield Truth(Roles(correct=column), evidence.GRADE / 2)
        elif column in table.sheet.unnamed and _marks_agreement(table, column, eligible):
            yield Truth(Roles(correct=column), evidence.GRADE + evidence.MARGIN)


def _marks_agreement(table: Columns, column: str, eligible: list[str]) -> bool:
    """Return whether a yes-or-no column says yes just where two others hold the same label."""
    is_right = np.asarray(parse_grades(table.labels(column))) == 1
    if table.rows < FEW_ROWS / 2 or is_right.all() or not is_right.any():
        return False
    # Of three yes-or-no columns, each would be the agreement of the other two.
    answers = [table.labels(other) for other in eligible if table.is_label(other) and not table.is_grade(other)]
    for first, second in combinations(answers[:_MAX_UNNAMED_TRUTHS], 2):
        agrees = (first.codes >= 0) & (align_codes(first, first) == align_codes(first, second))
        if np.array_equal(agrees, is_right):
            return True
    return False
