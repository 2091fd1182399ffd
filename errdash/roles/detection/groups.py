"""Finds groups of columns that hold one score for each class."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array
from errdash.roles.class_names import ClassFinder, Template, fits, tokens
from errdash.roles.detection.search import Search
from errdash.roles.measures import in_unit_range, is_distribution, is_whole, is_zero_or_one, sum_tolerance
from errdash.roles.names import parse_name, suggests_variant, suggests_wrongness, words


@dataclass(frozen=True)
class Group:
    columns: tuple[str, ...]
    title: str  # the words that the columns' names share


def find_groups(search: Search, numeric: list[str], classes: list[str], predictions: list[str]) -> list[Group]:
    named = [column for column in numeric if column not in search.values.sheet.unnamed]
    numbers = {token for column in named for token in tokens(column) if token.isdecimal()}
    groups: list[Group] = []

    def unused() -> list[str]:
        used = {column for group in groups for column in group.columns}
        return [column for column in named if column not in used]

    for varying in (classes, numbers):
        groups += _by_template(search, unused(), ClassFinder(varying), classes, predictions)
    return groups + list(_by_score_word(search, unused(), len(classes)))


def _by_template(
    search: Search, numeric: list[str], varying: ClassFinder, classes: list[str], predictions: list[str]
) -> Iterator[Group]:
    """Columns whose names differ only in a class, or in a number that may stand for one."""
    alike: dict[Template, list[str]] = {}
    for column in numeric:
        for template in varying.templates(column):
            alike.setdefault(template, []).append(column)
    # One column can start a group, since the rows may hold one class only; but not each of a thousand features.
    completed = {
        template: _completed(search, template, columns, numeric)
        for template, columns in alike.items()
        if len(columns) > 1 or len(alike) < 50
    }

    def merit(template: Template) -> tuple[bool, int]:
        return is_distribution(search.values.sample_matrix(completed[template])), len(completed[template])

    taken: set[str] = set()
    for template in sorted(completed, key=merit, reverse=True):
        columns = completed[template]
        if len(columns) < 2 or taken.intersection(columns):
            continue
        if _are_class_scores(search, template, columns, classes, predictions):
            taken.update(columns)
            yield Group(tuple(columns), " ".join(template[0] + template[1]))


def _completed(search: Search, template: Template, columns: list[str], numeric: list[str]) -> list[str]:
    """With the columns of classes that no row has."""

    def sum_to_one(names: list[str]) -> bool:
        return is_distribution(search.values.sample_matrix(names))

    found = set(columns)
    if not any(template):
        others = [column for column in numeric if column in found or not search.name(column).is_plain_role]
        run = () if sum_to_one(columns) else run_summing_to_one(search, others, len(columns))
        return list(run) if found <= set(run) else columns
    alike = [column for column in numeric if column in found or fits(template, column)]
    if len(alike) == len(columns) or sum_to_one(alike):
        return alike
    if len(columns) < 2 or sum_to_one(columns):
        return columns
    lengths = {len(tokens(column)) for column in columns}
    return [
        column
        for column in alike
        if column in found
        or (len(tokens(column)) in lengths and search.name(column).rest and not suggests_variant(column))
    ]


def _are_class_scores(
    search: Search, template: Template, columns: list[str], classes: list[str], predictions: list[str]
) -> bool:
    """As against numbered features, or one score each from several models."""
    title = " ".join(template[0] + template[1])
    name, matrix, finder = parse_name(title), search.values.sample_matrix(columns), ClassFinder(classes)
    labels = [label for column in columns if (label := finder.templates(column).get(template)) is not None]
    if is_distribution(matrix):
        return name.is_output or (not is_whole(matrix) and (len(labels) > 1 or len(columns) == len(classes)))
    if is_whole(matrix) and not name.is_score:
        return name.is_output and is_zero_or_one(matrix) and len(labels) == len(classes) > 2
    if not name.is_output and not name.is_plain_role:
        is_bare = not title and len(labels) == len(classes) == len(columns)
        return is_bare and all(_decides(search, labels, matrix, column) for column in predictions[:1])
    if suggests_wrongness(title) or {"top", "model", "fold", "seed", "run"} & set(words(title)):
        return False
    if len(classes) <= 2 and all(label.isdecimal() for label in labels) and not _are_opposed(matrix):
        return len(columns) == 2 and "logit" in name.kinds and len(labels) == 2
    return len(labels) > 1 or "logit" in name.kinds or len(columns) >= len(classes) > 2


def _decides(search: Search, labels: list[str], matrix: Array, prediction: str) -> bool:
    said = search.values.sample_labels(prediction)
    return bool(np.mean(np.array(labels, object)[matrix.argmax(axis=1)] == said.spread(said.names, "", object)) > 0.9)


def _are_opposed(matrix: Array) -> bool:
    """Two classes' scores move against each other; two models' scores move together."""
    pair = matrix[np.isfinite(matrix).all(axis=1), :2]
    return len(pair) > 1 and bool(np.prod(pair - pair.mean(axis=0), axis=1).sum() < 0)


def _by_score_word(search: Search, numeric: list[str], classes: int) -> Iterator[Group]:
    """prob_setosa, prob_virginica and so on, where the labels are indices and so match no name."""
    alike: dict[str, list[str]] = {}
    for column in numeric:
        parts = words(column)
        anchor = next((at for at, word in enumerate(parts) if parse_name(word).is_output), None)
        if anchor is not None and search.name(column).rest and not suggests_variant(column):
            shared = parts[: anchor + 1] if anchor + 1 < len(parts) else parts[anchor:]
            alike.setdefault(" ".join(shared), []).append(column)
    for title, columns in alike.items():
        if len(columns) < 2:
            continue
        matrix = search.values.sample_matrix(columns)
        one_a_class = len(columns) >= classes > 2 or (len(columns) == 2 and _are_opposed(matrix))
        if is_distribution(matrix) or (one_a_class and parse_name(title).kinds & {"logit", "probability"}):
            yield Group(tuple(columns), title)


def run_summing_to_one(search: Search, numeric: list[str], at_least: int) -> tuple[str, ...]:
    """Neighbouring columns that sum to 1, whatever their names. Their means must do so too, which is quick to see."""
    at_least = max(at_least, 2)
    shares = [column for column in numeric if in_unit_range(search.values.sample_matrix([column]))]
    if len(shares) < at_least:
        return ()
    matrix = search.values.sample_matrix(shares)
    matrix = matrix[np.isfinite(matrix).all(axis=1)]
    if not len(matrix):
        return ()
    totals, slack = np.concatenate([[0], matrix.mean(axis=0).cumsum()]), sum_tolerance(at_least) / 2
    for start in range(len(shares)):
        first, last = np.searchsorted(totals, [totals[start] + 1 - slack, totals[start] + 1 + slack])
        for end in range(last - 1, max(first, start + at_least, last - 5) - 1, -1):
            if is_distribution(matrix[:, start:end]) and not is_whole(matrix[:, start:end]):
                return tuple(shares[start:end])
    return ()
