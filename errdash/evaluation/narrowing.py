"""A selection as the filter. It comes after the fit, so it narrows the test rows and leaves the policy alone."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from errdash.data.cache import Keyed
from errdash.data.conditions import Condition, Where, describe_filter
from errdash.data.dataset import Dataset
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows
from errdash.evaluation.pairing import find_paired_positions
from errdash.evaluation.selection import is_own_column, match_selection, name_rivals, word_conditions
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.problems import Unavailable
from errdash.study.study import Study
from errdash.wording import quoted

if TYPE_CHECKING:
    from errdash.evaluation.evaluation import Evaluation

NOT_IN_AN_ENGINE = (
    "An engine counts this table, so only its own columns can filter it. Use those, or load a sample of its rows."
)


class SelectionRefused(Unavailable):
    """The filter's conditions on errdash's own columns cannot hold. Everything else that was asked for can."""


class _Mask(Keyed):
    """Keyed by its content, so that the same rows keep their results when a threshold moves."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.key = hashlib.sha256(np.packbits(values).tobytes()).digest()


def separate_selection(study: Study, options: Options) -> tuple[Options, Where]:
    """Return the options that a policy is fitted under, and the filter's conditions on errdash's own columns."""
    conditions = {text: Condition.parse(text) for text in options.where or ()}
    own = {text: condition for text, condition in conditions.items() if is_own_column(condition.column, *study.models)}
    if not own:
        return options, ()
    return replace(options, where=[text for text in conditions if text not in own] or None), tuple(own.values())


def narrow_evaluation(evaluation: "Evaluation", selection: Where) -> "Evaluation":
    """Return the same policies, judged on the focus model's selected rows.

    A model whose rows cannot be paired with those meets the conditions by itself.
    """
    try:
        if any(model.test_rows.sample is not None for model in evaluation.models):
            raise Unavailable(NOT_IN_AN_ENGINE)
        selection = word_conditions(evaluation, name_rivals(evaluation, selection))
        mask = _select(evaluation, selection)
    except Unavailable as gap:
        raise SelectionRefused(gap.message, gap.option or "where") from None
    models, left_out = {}, dict(evaluation.left_out)
    for model in evaluation.models:
        try:
            narrowed = _narrow_model(evaluation, model, selection, mask)
        except Unavailable as gap:
            left_out[model.name] = gap
        else:
            models[model.name] = replace(narrowed, policy=model.policy.without_promises())
    return replace(
        evaluation,
        where=(*evaluation.where, *selection),
        models=list(models.values()),
        focus=models[evaluation.focus.name],
        baseline=models.get(evaluation.baseline.name, next(iter(models.values()))),
        left_out=left_out,
        unselected=evaluation,
    )


def narrow_focus(evaluation: "Evaluation", where: Where) -> ModelEvaluation:
    """Return the focus model's policy, judged on those of its single rows that meet any kind of conditions."""
    return narrow_test_rows(evaluation.focus.single_rows, _find_selected, _select(evaluation, where))


def _select(evaluation: "Evaluation", selection: Where) -> _Mask:
    is_selected = match_selection(evaluation, selection)
    if not is_selected.any():
        raise Unavailable(f"{quoted(evaluation.focus.name)} has no row where {describe_filter(selection)}.")
    return _Mask(is_selected)


def _narrow_model(evaluation: "Evaluation", model: ModelEvaluation, selection: Where, mask: _Mask) -> ModelEvaluation:
    focus = evaluation.focus
    if model is not focus and find_paired_positions(focus.test_rows, model.test_rows) is not None:
        narrowed = narrow_test_rows(model, _find_selected_partners, focus.test_rows, model.test_rows, mask)
        return replace(narrowed, selection=selection, selected_by=focus.name)
    own_mask = mask if model is focus else _select(evaluation.about(model), selection)
    return replace(narrow_test_rows(model, _find_selected, own_mask), selection=selection, selected_by=model.name)


def _find_selected(mask: _Mask) -> Array:
    return np.flatnonzero(mask.values)


def _find_selected_partners(focus_rows: Dataset, rows: Dataset, mask: _Mask) -> Array:
    """They keep the focus model's order, so that even a few rows are still known to be paired."""
    partners = find_paired_positions(focus_rows, rows)
    assert partners is not None
    index = partners[mask.values & (partners >= 0)]
    if not len(index):
        raise Unavailable(f"{quoted(rows.name)} has none of the rows that the filter keeps.")
    return index
