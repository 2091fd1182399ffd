"""Finds the scores: vectors, groups of one column a class, and lone columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from errdash.reading.checks import listed, quoted
from errdash.reading.class_names import ClassFinder, Template, fits, tokens
from errdash.reading.detection.search import Search, Tag
from errdash.reading.measures import in_unit_range, is_distribution, is_whole, is_zero_or_one, sum_tolerance
from errdash.reading.names import (
    parse_name,
    suggests_outcome,
    suggests_runner_up,
    suggests_sureness,
    suggests_wrongness,
    words,
)
from errdash.reading.roles import CHOOSE_SCORES

_SIDES = ("pos", "positive", "neg", "negative")


@dataclass(frozen=True)
class Source:
    role: Literal["probabilities", "logits", "lone"]
    columns: tuple[str, ...]
    tag: Tag


def find_sources(search: Search, classes: list[str], predictions: list[str]) -> list[Source]:
    free = [column for column in search.free_outputs() if column not in predictions]
    numeric = [column for column in free if search.is_number(column)]
    sources = list(_named_vectors(search, free))
    for finder in (ClassFinder(classes), ClassFinder(_numbers_in(numeric))):
        sources += _groups_by_class(search, _unused(numeric, sources), finder, classes, predictions)
    sources += _groups_by_prefix(search, _unused(numeric, sources), len(classes))
    if not sources:
        sources += _unnamed_vectors(search, free, len(classes), predictions)
    sources += _named_lone(search, _unused(free, sources), ClassFinder(classes))
    if not any(source.role != "lone" for source in sources):
        run = _run_summing_to_one(search, numeric, len(classes))
        if run and (not sources or any(source.columns[0] in run for source in sources)):
            if not set(run[1:]) <= search.values.sheet.unnamed:
                search.say(
                    "warning",
                    f"Took {listed(run)} for class probabilities: they sum to 1.",
                    f"If not: {CHOOSE_SCORES}.",
                )
            return [Source("probabilities", run, ())]
    return sources


def _unused(columns: list[str], sources: list[Source]) -> list[str]:
    used = {column for source in sources for column in source.columns}
    return [column for column in columns if column not in used]


def _numbers_in(columns: list[str]) -> set[str]:
    return {token for column in columns for token in tokens(column) if token.isdecimal()}


def _matrix_source(search: Search, columns: tuple[str, ...], text: str) -> Source:
    matrix, kinds = search.values.sample_matrix(columns), parse_name(text).kinds
    shares = is_distribution(matrix) or (in_unit_range(matrix) and "logit" not in kinds)
    # Probabilities that are out of range should be reported as such, but log-probabilities are logits.
    claimed = "probability" in kinds and not (matrix < -0.5).any()
    return Source("probabilities" if shares or claimed else "logits", columns, search.tag(text))


def _named_vectors(search: Search, free: list[str]) -> Iterator[Source]:
    for column in filter(search.is_block, free):
        matrix = search.values.sample_matrix([column])
        top_labels = is_whole(matrix) and not is_zero_or_one(matrix) and not search.name(column).is_score
        if (search.name(column).is_output and not top_labels) or search.values.sheet.blocks[column].labels:
            yield _matrix_source(search, (column,), column)


def _unnamed_vectors(search: Search, free: list[str], classes: int, predictions: list[str]) -> Iterator[Source]:
    for column in filter(search.is_block, free):
        matrix = search.values.sample_matrix([column])
        alone = len(free) == 1 and not predictions and not re.search("feat|embed|input|^x$", column, re.IGNORECASE)
        if alone or (is_distribution(matrix) and not is_whole(matrix) and matrix.shape[-1] >= classes):
            yield _matrix_source(search, (column,), column if len(free) > 1 else "")


def _groups_by_class(
    search: Search, numeric: list[str], finder: ClassFinder, classes: list[str], predictions: list[str]
) -> Iterator[Source]:
    """Columns whose names differ only in a class, or in a number that may stand for one."""
    groups: dict[Template, dict[str, str]] = {}
    for column in numeric:
        if column not in search.values.sheet.unnamed:
            for template, label in finder.templates(column).items():
                groups.setdefault(template, {})[column] = label
    taken: set[str] = set()
    known = ClassFinder(classes)
    scored = [(template, found, _completed(search, template, list(found), numeric)) for template, found in groups.items()
              if len(found) > 1 or len(groups) < 50]  # fmt: skip
    scored.sort(key=lambda group: (not is_distribution(search.values.sample_matrix(group[2])), -len(group[2])))
    for template, found, columns in scored:
        if len(columns) < 2 or taken.intersection(columns):
            continue
        text = " ".join(template[0] + template[1])
        name, matrix = parse_name(text), search.values.sample_matrix(columns)
        by_class = sum(template in known.templates(column) for column in found)
        if is_distribution(matrix):
            holds = name.is_output or (not is_whole(matrix) and (by_class > 1 or len(columns) == len(classes)))
        elif is_whole(matrix) and not name.is_score:
            holds = is_zero_or_one(matrix) and by_class == len(classes) > 2 and name.is_output
        elif name.is_output or name.is_plain_role:
            holds = by_class > 1 or "logit" in name.kinds or len(columns) >= len(classes) > 2
            holds = holds and not suggests_wrongness(text) and (by_class > 1 or not {"top", "model"} & set(words(text)))
        else:
            holds = not text and by_class == len(classes) == len(columns) and _decides(search, found, predictions)
        if holds:
            taken.update(columns)
            yield _matrix_source(search, tuple(columns), text)


def _completed(search: Search, template: Template, columns: list[str], numeric: list[str]) -> list[str]:
    """With the columns of classes that no row has."""
    if is_distribution(search.values.sample_matrix(columns)) and not any(template):
        return columns
    alike = [column for column in numeric if column in columns or fits(template, column)]
    if not any(template):
        alike = [column for column in alike if column in columns or not search.name(column).is_plain_role]
        run = _run_summing_to_one(search, alike, len(columns))
        return list(run) if set(columns) <= set(run) else columns
    if len(alike) == len(columns) or is_distribution(search.values.sample_matrix(alike)):
        return alike
    if len(columns) < 2 or is_distribution(search.values.sample_matrix(columns)):
        return columns
    shape = {len(tokens(column)) for column in columns}
    return [
        column
        for column in alike
        if column in columns or (len(tokens(column)) in shape and search.name(column).rest and not _is_variant(column))
    ]


def _decides(search: Search, classes: dict[str, str], predictions: list[str]) -> bool:
    """Whether the largest of these columns is the predicted label, if there is one to ask."""
    if not predictions:
        return True
    best = np.array(list(classes.values()), object)[search.values.sample_matrix(list(classes)).argmax(axis=1)]
    labels = search.values.sample_labels(predictions[0])
    return bool(np.mean(best == labels.spread(labels.names, "", object)) > 0.9)


def _groups_by_prefix(search: Search, numeric: list[str], classes: int) -> Iterator[Source]:
    """prob_setosa, prob_virginica and so on, where the labels are indices and so match no name."""
    groups: dict[str, list[str]] = {}
    for column in numeric:
        parts = words(column)
        anchor = next((at for at, word in enumerate(parts) if parse_name(word).is_output), None)
        if anchor is not None and search.name(column).rest and not _is_variant(column):
            groups.setdefault(" ".join(parts[: anchor + 1] if anchor + 1 < len(parts) else parts[anchor:]), []).append(
                column
            )
    for text, columns in groups.items():
        if len(columns) > 1:
            logits = "logit" in parse_name(text).kinds and len(columns) >= classes > 2
            matrix = search.values.sample_matrix(columns)
            opposed = "logit" in parse_name(text).kinds and len(columns) == 2 and _are_opposed(matrix)
            if logits or opposed or is_distribution(matrix):
                yield _matrix_source(search, tuple(columns), text)


def _are_opposed(matrix: np.ndarray) -> bool:
    """Two classes' logits move against each other; two models' logits move together."""
    matrix = matrix[np.isfinite(matrix).all(axis=1)]
    return len(matrix) > 1 and bool(np.prod(matrix - matrix.mean(axis=0), axis=1).sum() < 0)


def _run_summing_to_one(search: Search, numeric: list[str], at_least: int) -> tuple[str, ...]:
    shares = [column for column in numeric if in_unit_range(search.values.sample_matrix([column]))]
    if len(shares) < max(at_least, 2):
        return ()
    matrix = search.values.sample_matrix(shares)
    complete = matrix[np.isfinite(matrix).all(axis=1)]
    if not len(complete):
        return ()
    totals = np.concatenate([[0], complete.mean(axis=0).cumsum()])
    for start in range(len(shares)):
        slack = sum_tolerance(at_least) / 2
        first, last = np.searchsorted(totals, [totals[start] + 1 - slack, totals[start] + 1 + slack])
        for end in range(last - 1, max(first, start + max(at_least, 2)) - 1, -1):
            if is_distribution(matrix[:, start:end]) and not is_whole(matrix[:, start:end]):
                return tuple(shares[start:end])
    return ()


def _is_variant(column: str) -> bool:
    return suggests_wrongness(column) or (suggests_sureness(column) and "confidence" not in parse_name(column).kinds)


def _named_lone(search: Search, free: list[str], finder: ClassFinder) -> Iterator[Source]:
    for column in free:
        if search.is_block(column) or _is_variant(column) or column in search.values.sheet.unnamed:
            continue
        name, label = search.name(column), finder.lone_class(column)
        is_bare_class = label is not None and tokens(column) == tokens(label) and not label.isdecimal()
        if not (name.is_output or is_bare_class) or (not label and suggests_outcome(column)):
            continue
        if suggests_runner_up(column):
            continue
        tag = tuple(word for word in search.tag(column) if word not in (*words(label or ""), *_SIDES))
        if not search.is_number(column):
            if tag or not name.is_score:
                continue
            if not search.values.sample_labels(column).names:
                search.say("warning", f"{quoted(column)} is empty, so it is not used.", "Export the scores again.")
            elif name.kinds & {"probability", "logit"}:  # so that its text is reported, not the scores lost
                yield Source("lone", (column,), tag)
        elif name.is_output and not tag:
            yield Source("lone", (column,), tag)
        elif search.is_fractional(column):
            if name.kinds & {"logit", "decision"} or in_unit_range(search.values.sample_matrix([column])):
                yield Source("lone", (column,), tag)
