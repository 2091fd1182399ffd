"""Finds every candidate for a model's scores: vectors, groups of one column a class, and lone columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from errdash.roles.assignment import THE_SCORES
from errdash.roles.class_names import ClassFinder, tokens
from errdash.roles.detection.groups import find_groups, run_summing_to_one
from errdash.roles.detection.search import Search, Tag
from errdash.roles.measures import in_unit_range, is_distribution, is_whole, is_zero_or_one
from errdash.roles.names import (
    parse_name,
    suggests_bound,
    suggests_outcome,
    suggests_runner_up,
    suggests_variant,
    words,
)
from errdash.tables.checks import quoted_list
from errdash.wording import quoted

_SIDES = ("pos", "positive", "neg", "negative")


@dataclass(frozen=True)
class Source:
    role: Literal["probabilities", "logits", "lone"]
    columns: tuple[str, ...]
    tag: Tag


def find_sources(search: Search, classes: list[str], predictions: list[str]) -> list[Source]:
    free = [column for column in search.free_outputs() if column not in predictions and not suggests_runner_up(column)]
    free = [column for column in free if not _is_recoded_prediction(search, column, predictions)]
    numeric = [column for column in free if search.is_number(column)]
    vectors = _named_vectors(search, free)
    matrices = [_matrix(search, (column,), column) for column in vectors]
    matrices += [_matrix(search, own.columns, own.title) for own in find_groups(search, numeric, classes, predictions)]
    matrices = matrices or list(_unnamed_vectors(search, free, len(classes), predictions))
    used = {column for source in matrices for column in source.columns}
    lone = list(_named_lone(search, [column for column in free if column not in used], ClassFinder(classes)))
    run = () if matrices else run_summing_to_one(search, numeric, len(classes))
    if not run or (lone and not any(source.columns[0] in run for source in lone)):
        return matrices + lone
    if not search.values.sheet.unnamed.issuperset(run[1:]):
        finding = f"Took {quoted_list(run)} for class probabilities: they sum to 1."
        search.say("warning", finding, f"If not, choose {THE_SCORES}.")
    return [Source("probabilities", run, ())]


def _is_recoded_prediction(search: Search, column: str, predictions: list[str]) -> bool:
    """pred_index beside pred_name is no score."""
    name = search.name(column)
    if "prediction" not in name.kinds or name.is_score or not search.is_label(column):
        return False
    return any(search.are_recodings([column, prediction]) for prediction in predictions)


def _matrix(search: Search, columns: tuple[str, ...], title: str) -> Source:
    matrix, kinds = search.values.sample_matrix(columns), parse_name(title).kinds
    shares = is_distribution(matrix) or (in_unit_range(matrix) and "logit" not in kinds)
    # Probabilities that are out of range should be reported as such, but log-probabilities are logits.
    claimed = "probability" in kinds and not (matrix < -0.5).any()
    return Source("probabilities" if shares or claimed else "logits", columns, search.tag(title))


def _named_vectors(search: Search, free: list[str]) -> Iterator[str]:
    for column in filter(search.is_block, free):
        matrix, name = search.values.sample_matrix([column]), search.name(column)
        holds_labels = is_whole(matrix) and not is_zero_or_one(matrix) and not name.is_score
        is_top_k = re.search(r"\btop( k| \d+)?\b", " ".join(words(column)))
        has_classes = search.values.sheet.blocks[column].labels and not search.values.sheet.class_list
        if has_classes or (name.is_output and not holds_labels and not is_top_k and not suggests_variant(column)):
            yield column


def _unnamed_vectors(search: Search, free: list[str], classes: int, predictions: list[str]) -> Iterator[Source]:
    for column in filter(search.is_block, free):
        matrix = search.values.sample_matrix([column])
        alone = len(free) == 1 and not predictions and not re.search("feat|embed|input|^x$", column, re.IGNORECASE)
        if alone or (is_distribution(matrix) and not is_whole(matrix) and matrix.shape[-1] >= classes):
            yield _matrix(search, (column,), column if len(free) > 1 else "")


def _named_lone(search: Search, free: list[str], finder: ClassFinder) -> Iterator[Source]:
    for column in free:
        if search.is_block(column) or suggests_variant(column) or column in search.values.sheet.unnamed:
            continue
        name, label = search.name(column), finder.lone_class(column)
        is_bare_class = label is not None and tokens(column) == tokens(label) and not label.isdecimal()
        if not (name.is_output or is_bare_class) or (
            not label and (suggests_outcome(column) or suggests_bound(column))
        ):
            continue
        tag = tuple(word for word in search.tag(column) if word not in (*words(label or ""), *_SIDES))
        is_plain = name.is_output and not tag
        if search.is_number(column):
            any_scale = name.kinds & {"logit", "decision"}
            in_scale = any_scale or in_unit_range(search.values.sample_matrix([column]))
            if is_plain or (search.is_fractional(column) and in_scale):
                yield Source("lone", (column,), tag)
        elif is_plain and name.is_score and not search.values.sample_labels(column).names:
            search.say("warning", f"{quoted(column)} is empty, so it is not used.", "Export the scores again.")
        elif is_plain and name.kinds & {"probability", "logit"}:
            yield Source("lone", (column,), tag)  # so that its text is reported, not the scores lost
        elif is_plain and name.kinds & {"score", "confidence"}:
            search.say("warning", f"{quoted(column)} holds text, so it is not used.", "Write it as numbers to use it.")
