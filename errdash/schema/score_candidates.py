"""Every candidate for a model's scores: vectors, groups of one column a class, and single columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from errdash.metrics.arrays import Array
from errdash.schema.columns import MAX_UNNAMED_COLUMNS, Columns
from errdash.schema.evidence import ONE_PER_CLASS, SCORE_NAMES, UNNAMED_SCORE, Scores, rate_name
from errdash.schema.measures import in_unit_range, is_distribution, is_whole, is_zero_or_one, softmax
from errdash.schema.names import parse_name, split_words, suggests
from errdash.schema.score_classes import ClassFinder, Template, fits_template, split_tokens

_SIDES = ("pos", "positive", "neg", "negative")


class ScoreFinder:
    def __init__(self, table: Columns, truth_columns: tuple[str, ...], classes: Sequence[str]) -> None:
        self.table, self.truth_columns, self.n_classes = table, truth_columns, len(classes)
        self.class_finder = ClassFinder(classes)

    def find_candidates(self, free: Sequence[str]) -> list[Scores]:
        free = [column for column in free if not suggests("runner-up", column) and not suggests("variant", column)]
        free = [c for c in free if not self.table.has_sampling_role(c) or self.class_finder.find_single_class(c)]
        numeric = list(filter(self.table.is_number, free))
        candidates = [*self._find_vectors(free), *self._find_groups(numeric)]
        used = {column for scores in candidates for column in scores.columns}.union(self.table.sheet.blocks)
        singles = [self.read_single(column) for column in free if column not in used]
        candidates += [scores for scores in singles if self._could_be_score(scores, len(free), len(numeric))]
        # Logits say more than the probabilities that were computed from them.
        return [replace(scores, points=scores.points + _are_logits_of(scores, candidates)) for scores in candidates]

    def read_given(self, columns: Sequence[str]) -> Scores:
        is_matrix = len(columns) > 1 or self.table.is_block(columns[0])
        are_numbers = all(self.table.values.sample(column) is not None for column in columns)
        return self._read_matrix(columns, "") if is_matrix and are_numbers else self.read_single(columns[0])

    def read_single(self, column: str) -> Scores:
        name = self.table.name(column)
        label = self.class_finder.find_single_class(column) if name.kinds or name.rest else None
        is_named_for_class = label and not label.isdecimal() and split_tokens(column) == split_tokens(label)
        if not (name.is_output or is_named_for_class):
            label = None
        class_words = (*split_words(label or ""), *_SIDES)
        tag = tuple(word for word in self.table.tag(column, self.truth_columns) if word not in class_words)
        points = rate_name(SCORE_NAMES, name, is_tagged=bool(tag), default=UNNAMED_SCORE if label is None else 2)
        return Scores(self.table, "score", (column,), name, tag, points, label)

    def _read_matrix(self, columns: Sequence[str], title: str) -> Scores:
        values, name, tag = self.table.numbers(*columns), parse_name(title), self.table.tag(title, self.truth_columns)
        sums_to_one = is_distribution(values)
        name_points = rate_name(SCORE_NAMES, name, is_tagged=bool(tag), default=0)
        points = max(name_points, 3 if sums_to_one else 0) + ONE_PER_CLASS
        # Probabilities that are out of range should be reported as such, but log-probabilities are logits.
        claims_probabilities = "probability" in name.kinds and not (values < -0.5).any()
        if sums_to_one or claims_probabilities or (in_unit_range(values) and "logit" not in name.kinds):
            return Scores(self.table, "probabilities", tuple(columns), name, tag, points)
        return Scores(self.table, "logits", tuple(columns), name, tag, points - 0.5)

    def _could_be_score(self, scores: Scores, n_free: int, n_numeric: int) -> bool:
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
        return scores.points > 0 or n_free == 1 or (table.is_share(column) and n_numeric <= MAX_UNNAMED_COLUMNS)

    def _find_vectors(self, free: Sequence[str]) -> Iterator[Scores]:
        sheet = self.table.sheet
        for column in filter(self.table.is_block, free):
            values, name = self.table.numbers(column), self.table.name(column)
            holds_labels = is_whole(values) and not is_zero_or_one(values) and not name.is_score
            if name.is_output and not holds_labels and not suggests("ranking", column):
                yield self._read_matrix([column], column)
            elif is_whole(values):
                continue
            elif sheet.blocks[column].labels and not sheet.class_list:
                yield replace(self._read_matrix([column], column), tag=())
            elif is_distribution(values) or (len(free) == 1 and not suggests("input", column)):
                yield self._read_matrix([column], column if len(free) > 1 else "")

    def _find_groups(self, numeric: list[str]) -> Iterator[Scores]:
        """Yield disjoint groups of one column a class: by their names, under one heading, or else by their values."""
        taken: set[str] = set()
        for template, group in self._group_by_name(numeric):
            if taken.isdisjoint(group):
                taken.update(group)
                scores = self._read_matrix(group, _join_template(template))
                yield scores if any(template) else replace(scores, points=max(scores.points, 3 + ONE_PER_CLASS))
        for group in self._group_by_heading([column for column in numeric if column not in taken]):
            taken.update(group)
            yield self._read_matrix(group, group[0])
        if taken:
            return
        fractional = list(filter(self.table.is_fractional, numeric))
        if len(shares := self._find_summing_to_one(numeric)) >= max(self.n_classes, 2):
            yield self._read_matrix(shares, "")
        elif len(fractional) == self.n_classes > 2 and self.table.sheet.unnamed.issuperset(fractional):
            yield self._read_matrix(fractional, "")

    def _group_by_name(self, numeric: list[str]) -> list[tuple[Template, list[str]]]:
        """Return groups whose names differ only in a class, a number or what follows a word for a score, best first."""
        named = [column for column in numeric if column not in self.table.sheet.unnamed]
        number_finder = ClassFinder({token for column in named for token in split_tokens(column) if token.isdecimal()})
        by_template: dict[Template, list[str]] = {}
        for column in named:
            templates = {*self.class_finder.find_templates(column), *number_finder.find_templates(column)}
            for template in templates.union(_find_score_word_template(column)):
                by_template.setdefault(template, []).append(column)
        groups = [
            (template, list(group))
            for template, columns in by_template.items()
            if len(columns) > 1 or len(by_template) < 50  # one column can start a group: the rows may lack a class
            for group in self._vary_group(template, columns, named)
            if len(group) > 1 and self._are_class_scores(template, group)
        ]
        return sorted(groups, key=lambda group: self._rank_group(*group), reverse=True)

    def _rank_group(self, template: Template, columns: list[str]) -> tuple[bool, int, Template]:
        return is_distribution(self.table.numbers(*columns)), len(columns), template

    def _vary_group(self, template: Template, columns: list[str], named: list[str]) -> Iterable[Sequence[str]]:
        """Return the group as it is, with the columns of classes that no row has, and with known classes alone."""
        members, table = set(columns), self.table
        if not any(template):
            extended = self._find_summing_to_one([c for c in named if c in members or not table.name(c).is_plain_role])
            return [columns, extended] if members < set(extended) else [columns]
        extended = [c for c in named if c in members or (fits_template(template, c) and table.name(c).rest)]
        known = [column for column in columns if template in self.class_finder.find_templates(column)]
        if len(known) == self.n_classes > 1 and not is_distribution(table.numbers(*extended)):
            return [known]
        return dict.fromkeys(map(tuple, (columns, extended, known, self._find_summing_to_one(extended))))

    def _are_class_scores(self, template: Template, columns: Sequence[str]) -> bool:
        """Return whether these are one model's scores, as against numbered features or several models' scores."""
        title, n_classes = _join_template(template), self.n_classes
        name, matrix = parse_name(title), self.table.numbers(*columns)
        labels = [known[template] for known in map(self.class_finder.find_templates, columns) if template in known]
        if is_distribution(matrix):
            return name.is_output or (not is_whole(matrix) and (len(labels) > 1 or len(columns) == n_classes))
        if is_whole(matrix) and not name.is_score:
            return name.is_output and is_zero_or_one(matrix) and len(labels) == n_classes > 2
        are_words = len(labels) > 1 and not all(label.isdecimal() for label in labels)
        if not name.is_role:
            return len(labels) == n_classes == len(columns) and (are_words or not title)
        is_ranking = not are_words and (np.diff(matrix, axis=1) <= 0).all()
        if is_ranking or {"top", "model", "fold", "seed", "run"} & set(split_words(title)):
            return False
        if n_classes <= 2 and not are_words:  # two classes' scores move against each other; two models' move together
            return len(columns) == 2 and (_are_opposed(matrix) or ("logit" in name.kinds and len(labels) == 2))
        return len(labels) > 1 or len(columns) == n_classes or (len(columns) > n_classes and name.kinds != {"score"})

    def _group_by_heading(self, numeric: list[str]) -> Iterator[list[str]]:
        """Yield each column named like a score with the nameless ones that follow it, where they sum to 1."""
        sheet = self.table.sheet
        next_column, nameless = dict(pairwise(sheet.columns)), sheet.unnamed.intersection(numeric)
        for group in ([column] for column in numeric if self.table.name(column).is_score):
            while next_column.get(group[-1]) in nameless:
                group.append(next_column[group[-1]])
            if len(group) > 1 and is_distribution(self.table.numbers(*group)):
                yield group

    def _find_summing_to_one(self, numeric: list[str]) -> list[str]:
        shares = [c for c in numeric if self.table.is_share(c) and np.nanmin(self.table.numbers(c)) < 1]
        if len(shares) < 2:
            return []
        matrix = self.table.numbers(*shares)
        matrix = matrix[np.isfinite(matrix).all(axis=1)]
        chosen = np.ones(len(shares), bool)
        if len(matrix) and not is_distribution(matrix) and len(shares) <= MAX_UNNAMED_COLUMNS:
            # In the least-squares fit of a constant, the columns whose sum is 1 get a weight of 1, and the others 0.
            chosen = np.linalg.lstsq(matrix, np.ones(len(matrix)))[0] > 0.5
        if chosen.sum() < 2 or not is_distribution(matrix[:, chosen]) or is_whole(matrix[:, chosen]):
            return []
        return [shares[position] for position in np.flatnonzero(chosen)]


def _join_template(template: Template) -> str:
    return " ".join(template[0] + template[1])


def _find_score_word_template(column: str) -> list[Template]:
    """Return prob_* for prob_setosa, which groups columns even where the labels are numbers and match no name."""
    tokens = split_tokens(column)
    position = next((position for position, word in enumerate(tokens) if parse_name(word).is_output), None)
    if position is None or not parse_name(column).rest:
        return []
    return [(tokens[: position + 1], ())] if position + 1 < len(tokens) else [((), tokens[position:])]


def _are_opposed(matrix: Array) -> bool:
    pair = matrix[np.isfinite(matrix).all(axis=1)]
    return len(pair) > 1 and bool(np.ptp(pair, axis=0).all() and np.corrcoef(pair.T)[0, 1] < -0.5)


def _are_logits_of(scores: Scores, others: list[Scores]) -> bool:
    if scores.form == "probabilities" or (scores.is_single and "logit" not in scores.name.kinds):
        return False
    shares = (1 + np.tanh(scores.values / 2)) / 2 if scores.is_single else softmax(scores.values)
    same_shape = (other.values for other in others if other is not scores and other.values.shape == shares.shape)
    return any(np.allclose(shares, values, atol=0.006, equal_nan=True) for values in same_shape)
