"""Every candidate for a model's scores: vectors, groups of one column a class, and single columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from errdash.metrics.arrays import Array
from errdash.schema.class_names import ClassFinder, Template, fits, tokens
from errdash.schema.columns import Columns
from errdash.schema.evidence import ONE_A_CLASS, SCORE_NAMES, UNNAMED_SCORE, Scores, name_points
from errdash.schema.measures import in_unit_range, is_distribution, is_whole, is_zero_or_one, softmax
from errdash.schema.names import parse_name, suggests, words

MOST_UNNAMED = 200  # past this, columns that no name points to are features
_SIDES = ("pos", "positive", "neg", "negative")


@dataclass(frozen=True, eq=False)
class ScoreFinder:
    table: Columns
    truth: tuple[str, ...]
    classes: Sequence[str]

    @cached_property
    def _class_finder(self) -> ClassFinder:
        return ClassFinder(self.classes)

    def candidates(self, free: Sequence[str]) -> list[Scores]:
        free = [c for c in free if not suggests("runner-up", c) and not suggests("variant", c)]
        numeric = [column for column in free if self.table.is_number(column)]
        matrices = [*self._vectors(free), *self._groups(numeric)]
        used = {column for one in matrices for column in one.columns}
        singles = (self.single(column) for column in free if column not in used and not self.table.is_block(column))
        found = matrices + [one for one in singles if self._is_possible(one, len(free) == 1, len(numeric))]
        return [replace(one, points=one.points + 1) if _are_logits_of(one, found) else one for one in found]

    def matrix(self, columns: Sequence[str], title: str) -> Scores:
        values, name, tag = self.table.numbers(*columns), parse_name(title), self.table.tag(title, self.truth)
        sums_to_one = is_distribution(values)
        # Probabilities that are out of range should be reported as such, but log-probabilities are logits.
        claimed = "probability" in name.kinds and not (values < -0.5).any()
        are_shares = sums_to_one or claimed or (in_unit_range(values) and "logit" not in name.kinds)
        points = (
            max(name_points(SCORE_NAMES, name, bool(tag), 0), 3 * sums_to_one) + ONE_A_CLASS - 0.5 * (not are_shares)
        )
        return Scores(self.table, "probabilities" if are_shares else "logits", tuple(columns), name, tag, points)

    def single(self, column: str) -> Scores:
        name = self.table.name(column)
        label = self._class_finder.single_class(column) if name.kinds or name.rest else None
        if label is not None and not name.is_output and (tokens(column) != tokens(label) or label.isdecimal()):
            label = None
        tag = tuple(word for word in self.table.tag(column, self.truth) if word not in (*words(label or ""), *_SIDES))
        points = name_points(SCORE_NAMES, name, bool(tag), UNNAMED_SCORE if label is None else 2)
        return Scores(self.table, "single", (column,), name, tag, points, label)

    def _is_possible(self, scores: Scores, is_alone: bool, numeric: int) -> bool:
        (column,), table = scores.columns, self.table
        if scores.label is None and (suggests("outcome", column) or suggests("bound", column)):
            return False
        if not table.is_number(column):  # text under a plain name is reported, not passed over
            is_plain = not scores.tag and scores.name.kinds & {"probability", "logit"}
            return bool(is_plain and table.labels(column).names)
        if scores.name.is_output and not scores.tag:
            return scores.name.is_score or not table.is_label(column) or len(table.labels(column).names) > 5
        if not table.is_fractional(column):
            return scores.name.is_score and not table.is_flag(column)
        return scores.points > 0 or is_alone or (table.is_share(column) and numeric <= MOST_UNNAMED)

    def _vectors(self, free: Sequence[str]) -> Iterator[Scores]:
        sheet = self.table.values.sheet
        for column in filter(self.table.is_block, free):
            values, name = self.table.numbers(column), self.table.name(column)
            holds_labels = is_whole(values) and not is_zero_or_one(values) and not name.is_score
            if name.is_output and not holds_labels and not suggests("ranking", column):
                yield self.matrix([column], column)
            elif sheet.blocks[column].labels and not sheet.class_list and not is_whole(values):
                yield replace(self.matrix([column], column), tag=())
            elif not is_whole(values) and (
                is_distribution(values) or (len(free) == 1 and not suggests("input", column))
            ):
                yield self.matrix([column], column if len(free) > 1 else "")

    def _groups(self, numeric: list[str]) -> Iterator[Scores]:
        """Columns whose names differ only in a class, in a number, or in what follows a word for a score."""
        named = [column for column in numeric if column not in self.table.values.sheet.unnamed]
        numbers = {token for column in named for token in tokens(column) if token.isdecimal()}
        alike: dict[Template, dict[str, None]] = {}
        finders = (self._class_finder, ClassFinder(numbers))
        for column in named:
            for template in {*finders[0].templates(column), *finders[1].templates(column), *_around_score_word(column)}:
                alike.setdefault(template, {})[column] = None
        groups = [
            (template, group)
            for template, columns in alike.items()
            if len(columns) > 1 or len(alike) < 50  # one column can start a group, since the rows may lack a class
            for group in self._completed(template, list(columns), named, finders[0])
            if len(group) > 1 and self._are_class_scores(template, group, finders[0])
        ]
        groups.sort(key=lambda one: (is_distribution(self.table.numbers(*one[1])), len(one[1]), one[0]), reverse=True)
        taken: set[str] = set()
        for template, group in groups:
            if taken.isdisjoint(group):
                taken.update(group)
                found = self.matrix(group, " ".join(template[0] + template[1]))
                yield replace(found, points=max(found.points, 3 + ONE_A_CLASS)) if not any(template) else found
        for group in self._under_one_heading([column for column in numeric if column not in taken]):
            taken.update(group)
            yield self.matrix(group, group[0])
        if not taken:
            yield from self._whatever_their_names(numeric)

    def _completed(
        self, template: Template, columns: list[str], named: list[str], finder: ClassFinder
    ) -> list[list[str]]:
        """The group as it is, with the columns of classes that no row has, and with those of known classes alone."""
        own = set(columns)
        if not any(template):
            whole = self._summing_to_one([c for c in named if c in own or not self.table.name(c).is_plain_role])
            return [columns, whole] if own < set(whole) else [columns]
        whole = [c for c in named if c in own or (fits(template, c) and self.table.name(c).rest)]
        known = [column for column in columns if template in finder.templates(column)]
        if len(known) > 1 and len(known) == len(self.classes) and not is_distribution(self.table.numbers(*whole)):
            return [known]
        groups = (columns, whole, known, self._summing_to_one(whole))
        return [list(group) for group in dict.fromkeys(map(tuple, groups))]

    def _are_class_scores(self, template: Template, columns: list[str], finder: ClassFinder) -> bool:
        """As against numbered features, or one score each from several models."""
        title = " ".join(template[0] + template[1])
        name, matrix, classes = parse_name(title), self.table.numbers(*columns), len(self.classes)
        labels = [label for column in columns if (label := finder.templates(column).get(template)) is not None]
        if is_distribution(matrix):
            return name.is_output or (not is_whole(matrix) and (len(labels) > 1 or len(columns) == classes))
        if is_whole(matrix) and not name.is_score:
            return name.is_output and is_zero_or_one(matrix) and len(labels) == classes > 2
        in_words = len(labels) > 1 and not all(label.isdecimal() for label in labels)
        if not name.is_role:
            return len(labels) == classes == len(columns) and (in_words or not title)
        is_ranking = not in_words and (np.diff(matrix, axis=1) <= 0).all()
        if is_ranking or {"top", "model", "fold", "seed", "run"} & set(words(title)):
            return False
        if classes <= 2 and not in_words:  # two classes' scores move against each other; two models' move together
            return len(columns) == 2 and (_are_opposed(matrix) or ("logit" in name.kinds and len(labels) == 2))
        return len(labels) > 1 or (len(columns) >= classes and (name.kinds != {"score"} or len(columns) == classes))

    def _under_one_heading(self, numeric: list[str]) -> Iterator[list[str]]:
        """A score's name, followed by columns without one."""
        sheet = self.table.values.sheet
        following, nameless = dict(pairwise(sheet.columns)), sheet.unnamed.intersection(numeric)
        for column in (column for column in numeric if self.table.name(column).is_score):
            group = [column]
            while following.get(group[-1]) in nameless:
                group.append(following[group[-1]])
            if len(group) > 1 and is_distribution(self.table.numbers(*group)):
                yield group

    def _whatever_their_names(self, numeric: list[str]) -> Iterator[Scores]:
        fractional = [column for column in numeric if self.table.is_fractional(column)]
        if len(shares := self._summing_to_one(numeric)) >= max(len(self.classes), 2):
            yield self.matrix(shares, "")
        elif len(fractional) == len(self.classes) > 2 and self.table.values.sheet.unnamed.issuperset(fractional):
            yield self.matrix(fractional, "")

    def _summing_to_one(self, numeric: list[str]) -> list[str]:
        """The columns whose sum is 1 get a weight of 1 in the least-squares fit of a constant, and the others 0."""
        shares = [c for c in numeric if self.table.is_share(c) and np.nanmin(self.table.numbers(c)) < 1]
        if len(shares) < 2:
            return []
        matrix = self.table.numbers(*shares)
        matrix = matrix[np.isfinite(matrix).all(axis=1)]
        chosen = np.ones(len(shares), bool)
        if len(matrix) and not is_distribution(matrix) and len(shares) <= MOST_UNNAMED:
            chosen = np.linalg.lstsq(matrix, np.ones(len(matrix)))[0] > 0.5
        is_found = chosen.sum() > 1 and is_distribution(matrix[:, chosen]) and not is_whole(matrix[:, chosen])
        return [column for column, kept in zip(shares, chosen, strict=True) if kept and is_found]


def _around_score_word(column: str) -> list[Template]:
    """prob_setosa beside prob_virginica, where the labels are numbers and so match no name."""
    parts = tokens(column)
    at = next((at for at, word in enumerate(parts) if parse_name(word).is_output), None)
    if at is None or not parse_name(column).rest:
        return []
    return [(parts[: at + 1], ())] if at + 1 < len(parts) else [((), parts[at:])]


def _are_opposed(matrix: Array) -> bool:
    pair = matrix[np.isfinite(matrix).all(axis=1)]
    return len(pair) > 1 and bool(np.ptp(pair, axis=0).all() and np.corrcoef(pair.T)[0, 1] < -0.5)


def _are_logits_of(scores: Scores, others: list[Scores]) -> bool:
    """Logits say more than the probabilities beside them, if those are theirs."""
    if scores.form == "probabilities" or (scores.form == "single" and "logit" not in scores.name.kinds):
        return False
    shares = softmax(scores.values) if scores.form == "logits" else (1 + np.tanh(scores.values / 2)) / 2
    alike = (other.values for other in others if other is not scores and other.values.shape == shares.shape)
    return any(np.allclose(shares, values, atol=0.006, equal_nan=True) for values in alike)
