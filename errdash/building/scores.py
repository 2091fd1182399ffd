"""Scores and a ModelOutput, read by a Layout. Labelled files and new ones both come this way.

Nothing is guessed from the values, so one row reads like many.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from errdash.data.layout import Layout, ScoreColumns
from errdash.data.output import GRADES, ModelOutput, SingleScore, UserVariant
from errdash.metrics.arrays import PROBABILITY_SLACK, Array, complement
from errdash.problems import InputError
from errdash.schema.columns import Values
from errdash.schema.labels import choose_code_type
from errdash.schema.measures import softmax
from errdash.tables import limits
from errdash.tables.checks import name_rows
from errdash.wording import quote_list, quoted

FARTHEST = 1e38  # just inside the range of 32-bit floats


def read_scores(values: Values, layout: Layout, classes: tuple[str, ...]) -> tuple[Array, Array]:
    """Return the scores of a file that must fit a settled layout, in plain units, and the rows that have none."""
    stated = layout.scores
    assert stated is not None
    if (len(stated.classes) > 1 and not stated.is_split_single) or layout.is_multi_label:
        scores = restore_infinities(_read_stated_matrix(values, stated))
        if layout.is_multi_label:
            scores = scores[:, stated.classes.index(classes[1])].astype(float)
        elif stated.kind not in ("probabilities", "logits"):  # one margin and its negative
            scores = np.where(np.isnan(scores[:, 0]), np.nan, scores[:, -1].astype(float))
    else:
        scores = read_column(values, stated.columns[0])
    scores = convert_units(scores, stated)
    if stated.is_split_single:
        scores = split_single_score(scores, stated)
    gaps = find_gaps(scores, stated)
    if stated.kind in ("logits", "logit", "raw"):
        return scores, gaps
    if (is_far := find_rows_out_of_range(scores) & ~gaps).any():
        raise explain_out_of_range(stated, name_rows(is_far))
    return scores, gaps


def _read_stated_matrix(values: Values, stated: ScoreColumns) -> Array:
    matrix, width = read_matrix(values, stated.columns, stated.keys), len(stated.classes)
    if stated.columns[0] not in values.sheet.blocks and np.isnan(matrix).all():  # it had no vector to be read by
        return np.full((len(matrix), *(1,) * stated.has_members, width), np.nan)
    matrix = put_classes_last(matrix, stated)
    if matrix.shape[-1] != width or matrix.ndim != 2 + stated.has_members:
        raise InputError(
            f"The rule needs a score for each of {quote_list(stated.classes)}{', by member' * stated.has_members}, "
            f"but a row of {quote_list(stated.columns, 3)} has {' x '.join(map(str, matrix.shape[1:]))}. "
            "Give the outputs of the model that the rule was made for."
        )
    return matrix


def explain_out_of_range(stated: ScoreColumns, rows: str) -> InputError:
    scale = {"plain": "probabilities from 0 to 1", "percent": "percentages", "logarithm": "log-probabilities"}
    remedies = {
        "plain": "Divide percentages by 100, and turn logits into probabilities",
        "percent": "Turn logits into probabilities, and multiply those by 100",
        "logarithm": "Take the logarithm of probabilities",
    }
    return InputError(
        f"The rule reads {quote_list(stated.columns, 3)} as {scale[stated.unit]}, which leaves {rows} out of range. "
        f"{remedies[stated.unit]}, or choose the rule again on scores like these."
    )


def read_column(values: Values, column: str) -> Array:
    """Return one column of scores as float64, with NaN where it is empty."""
    return restore_infinities(values.numbers(column).astype(np.float64, copy=False))


def restore_infinities(scores: Array) -> Array:
    """The ends of a float's range stand for infinity, and would overflow any sum."""
    is_far = (scores < -FARTHEST) | (scores > FARTHEST)
    return np.where(is_far, np.copysign(np.inf, scores), scores) if is_far.any() else scores


def read_matrix(values: Values, columns: tuple[str, ...], keys: tuple[str, ...] = ()) -> Array:
    """Return a score a class as floats, in the file's shape. Vectors that name their positions follow `keys`."""
    vectors = [_read_vectors(values, column, keys) for column in columns if column in values.sheet.blocks]
    if not vectors:
        matrix = np.column_stack([values.numbers(column) for column in columns])
    elif len(vectors) == len(columns) and all(member.shape == vectors[0].shape[:2] for member in vectors[1:]):
        # Several columns of vectors are the members of an ensemble.
        matrix = vectors[0] if len(vectors) == 1 else np.stack(vectors, axis=1)
    else:
        raise InputError(
            f"{quote_list(columns)} do not fit together. Choose one column of vectors, or one column a class."
        )
    if matrix.dtype in (np.float32, np.float64):
        return matrix
    return matrix.astype(np.float32 if matrix.dtype == np.float16 else np.float64)


def _read_vectors(values: Values, column: str, keys: tuple[str, ...]) -> Array:
    block = values.sheet.blocks[column]
    if not keys or block.labels is None or block.labels == keys:
        return block.values
    if set(block.labels) != set(keys):
        raise InputError(
            f"{quoted(column)} scores the classes {quote_list(block.labels)}, but the rule needs just "
            f"{quote_list(keys)}. Give the outputs of the model that the rule was made for."
        )
    return block.values[..., [block.labels.index(key) for key in keys]]


def put_classes_last(matrix: Array, stated: ScoreColumns) -> Array:
    """Return (rows, classes), or an ensemble's (rows, members, classes)."""
    if stated.has_members and matrix.ndim == 2 and len(stated.classes) <= 2:
        return np.stack([1 - matrix, matrix], axis=-1)  # each is a draw of the second class's probability
    return matrix.swapaxes(1, 2) if matrix.ndim == 3 and stated.classes_first else matrix


def split_single_score(scores: Array, stated: ScoreColumns) -> Array:
    """Return the scores of two classes, from the second one's probability or log-odds."""
    if stated.kind == "logits":
        halves = scores.clip(-FARTHEST, FARTHEST) / 2
        return np.column_stack([-halves, halves])
    return np.column_stack([complement(scores), scores])


def convert_units(scores: Array, stated: ScoreColumns) -> Array:
    """Return plain probabilities, logits or raw scores. An ensemble's logits become probabilities, to be averaged."""
    if stated.kind == "logits" and stated.has_members:
        return softmax(scores)
    with np.errstate(over="ignore"):
        return scores / 100 if stated.unit == "percent" else np.exp(scores) if stated.unit == "logarithm" else scores


def find_gaps(scores: Array, stated: ScoreColumns) -> Array:
    """Return the rows that lack a score. A logit of minus infinity is a score, unless all of a row's are."""
    if stated.kind in ("logit", "raw"):
        return np.asarray(np.isnan(scores))
    if scores.ndim == 1:
        return np.asarray(~np.isfinite(scores))
    is_usable = np.isfinite(scores.max(axis=-1))
    if stated.kind != "logits":
        is_usable &= np.isfinite(scores.min(axis=-1))
    return np.asarray(~is_usable if is_usable.ndim == 1 else ~is_usable.all(axis=1))


def find_rows_out_of_range(probabilities: Array, slack: float = PROBABILITY_SLACK) -> Array:
    flat = probabilities.reshape(len(probabilities), -1)
    return np.asarray(((flat < -slack) | (flat > 1 + slack)).any(axis=1))


def build_output(
    layout: Layout,
    classes: tuple[str, ...],
    predicted: Array | None,
    scores: Array | None,
    variants: Mapping[str, UserVariant],
) -> ModelOutput:
    """Return the output for rows without a gap. `scores` are in plain units, and in the layout's order of classes."""
    stated = layout.scores
    output = ModelOutput(classes, predicted, user_variants=variants, is_graded=layout.is_graded)
    if stated is None or scores is None:
        return output
    output = replace(output, in_percent=stated.unit == "percent")
    if stated.kind == "confidence":
        return replace(output, confidence=scores)
    if stated.kind == "probabilities" or stated.kind == "logits":
        return _add_class_scores(output, stated, scores)
    column, code = stated.columns[-1], 1
    if layout.is_multi_label:
        column = f"logit({classes[1]})" if stated.kind == "logit" else classes[1]
    else:
        code = classes.index(stated.classes[-1])
    if predicted is None and stated.cut is not None and len(classes) == 2:
        predicted = np.where(scores >= stated.cut, np.int8(code), np.int8(1 - code))
    return replace(output, predicted=predicted, single_score=SingleScore(column, scores, code, stated.kind, stated.cut))


def predict_all_right(rows: int) -> Array:
    """Return the predictions for graded rows: a model claims that each of its answers is right."""
    return np.full(rows, GRADES.index("right"), np.int8)


def _add_class_scores(output: ModelOutput, stated: ScoreColumns, scores: Array) -> ModelOutput:
    are_logits = stated.kind == "logits" and not stated.has_members
    if stated.classes != output.classes:
        limits.check_shape(len(scores), scores[0].size // len(stated.classes) * len(output.classes))
        places = {name: place for place, name in enumerate(stated.classes)}
        sources = np.array([places.get(name, -1) for name in output.classes])
        scores = scores.take(sources, axis=-1)
        scores[..., sources < 0] = -np.inf if are_logits else 0
    if stated.has_members:
        output, scores = replace(output, members=scores), scores.mean(axis=1)
    if output.predicted is None:
        output = replace(output, predicted=scores.argmax(axis=1).astype(choose_code_type(len(output.classes))))
    return replace(output, logits=scores) if are_logits else replace(output, probabilities=scores)
