"""A new file's scores, read as a rule's own were. Nothing is guessed from the values, so one row reads like many."""

from dataclasses import replace

import numpy as np

from errdash.applying.rule import SavedRule, StandIns, single_score
from errdash.building.build import with_matrix, with_single
from errdash.building.matrices import ScoreMatrix, unmasked
from errdash.data.layout import ScoreColumns
from errdash.data.output import ModelOutput
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.problems import Check, InputError
from errdash.schema.columns import Values
from errdash.schema.measures import softmax
from errdash.tables.checks import name_rows
from errdash.wording import quote_list, quoted

_FARTHEST = 1e38  # stands for infinity, and leaves room for arithmetic
_ENOUGH_TO_DOUBT = 20  # rows


def read_scores(values: Values, rule: SavedRule, checks: list[Check]) -> tuple[Array, Array]:
    """In plain units, and the rows that have none."""
    stated = rule.roles.scores
    assert stated is not None
    if len(stated.classes) > 1 or rule.roles.is_multi_label:
        found = _matrix(values, stated)
        if rule.roles.is_multi_label:
            found = found[:, stated.classes.index(rule.classes[1])].astype(float)
        elif stated.kind not in ("probabilities", "logits"):  # one margin and its negative
            found = np.where(np.isnan(found[:, 0]), np.nan, found[:, -1].astype(float))
    else:
        found = values.numbers(stated.columns[0]).astype(float, copy=False)
    found = unmasked(found)
    if stated.kind == "logits":
        return found, ScoreMatrix(stated.columns, found, None, True).gaps()
    if stated.kind in ("logit", "raw"):
        return ranked(found, rule.stand_ins.get(stated.columns[-1])), np.isnan(found)
    with np.errstate(over="ignore"):
        found = found / 100 if stated.unit == "percent" else np.exp(found) if stated.unit == "logarithm" else found
    flat = found.reshape(len(found), -1)
    gaps = np.asarray(~np.isfinite(flat).all(axis=1))
    _check_range(flat, gaps, stated, checks)
    return found, gaps


def ranked(values: Array, stand_ins: StandIns | None) -> Array:
    if np.isfinite(values).all():
        return values
    known = stand_ins or StandIns()
    empty = np.nan if known.empty is None else known.empty
    return np.nan_to_num(values, nan=empty, posinf=min(known.highest, _FARTHEST), neginf=max(known.lowest, -_FARTHEST))


def with_scores(outputs: ModelOutput, rule: SavedRule, found: Array) -> ModelOutput:
    stated = rule.roles.scores
    assert stated is not None
    if stated.kind == "confidence":
        return replace(outputs, confidence=found)
    if stated.kind not in ("probabilities", "logits"):
        return with_single(outputs, single_score(stated, rule.classes, rule.roles.is_multi_label, found))
    are_logits = stated.kind == "logits"
    if are_logits and stated.has_members:
        found, are_logits = softmax(found), False
    if stated.classes != rule.classes:
        ordered = np.full((*found.shape[:-1], len(rule.classes)), -np.inf if are_logits else 0, found.dtype)
        ordered[..., [rule.classes.index(name) for name in stated.classes]] = found
        found = ordered
    return with_matrix(outputs, found, are_logits)


def _matrix(values: Values, stated: ScoreColumns) -> Array:
    columns, width = stated.columns, len(stated.classes)
    if not any(column in values.sheet.blocks for column in columns):
        found = np.column_stack([values.numbers(column) for column in columns])
        if np.isnan(found).all():  # a column without any vector was not read as vectors
            return np.full((len(found), *(1,) * stated.has_members, width), np.nan)
    else:
        members = [_vectors(values, column, stated) for column in columns]
        if len({member.shape for member in members}) > 1:
            raise InputError(f"The vectors in {quote_list(columns)} differ in length. Give each a score a class.")
        found = members[0] if len(members) == 1 else np.stack(members, axis=1)
    if found.dtype not in (np.float32, np.float64):
        found = found.astype(np.float32 if found.dtype == np.float16 else np.float64)
    if stated.has_members and found.ndim == 2 and width == 2:  # each is a draw of the second class's probability
        found = np.stack([1 - found, found], axis=-1)
    elif found.ndim == 3 and stated.classes_first:
        found = found.swapaxes(1, 2)
    if found.shape[-1] != width or found.ndim != 2 + stated.has_members:
        raise InputError(
            f"The rule needs a score for each of {quote_list(stated.classes)}{', by member' * stated.has_members}, "
            f"but a row of {quote_list(columns, 3)} has {' x '.join(map(str, found.shape[1:]))}. "
            "Give the outputs of the model that the rule was made for."
        )
    return found


def _vectors(values: Values, column: str, stated: ScoreColumns) -> Array:
    block = values.sheet.blocks.get(column)
    if block is None:
        raise InputError(f"{quoted(column)} holds no vectors, unlike the other scores. Give it a score a class.")
    if not stated.keys or block.labels in (None, stated.keys):
        return block.values
    assert block.labels is not None
    if set(block.labels) != set(stated.keys):
        raise InputError(
            f"{quoted(column)} scores the classes {quote_list(block.labels)}, but the rule needs just "
            f"{quote_list(stated.keys)}. Give the outputs of the model that the rule was made for."
        )
    return block.values[..., [block.labels.index(name) for name in stated.keys]]


def _check_range(flat: Array, gaps: Array, stated: ScoreColumns, checks: list[Check]) -> None:
    what = quote_list(stated.columns, 3)
    far = ((flat < -PROBABILITY_SLACK) | (flat > 1 + PROBABILITY_SLACK)).any(axis=1) & ~gaps
    if far.any():
        raise out_of_range(stated, name_rows(far))
    if stated.unit == "percent" and (~gaps).sum() >= _ENOUGH_TO_DOUBT and flat[~gaps].max() <= 0.01:
        finding = f"The rule reads {what} as percentages, but none is above 1."
        checks.append(Check("doubt", finding, "If they now run from 0 to 1, multiply them by 100."))


def out_of_range(stated: ScoreColumns, rows: str) -> InputError:
    scale = {"plain": "probabilities from 0 to 1", "percent": "percentages", "logarithm": "log-probabilities"}
    return InputError(
        f"The rule reads {quote_list(stated.columns, 3)} as {scale[stated.unit]}, which leaves {rows} out of range. "
        "Write the scores as they were when the rule was made."
    )
