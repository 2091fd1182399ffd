"""The selections behind the marks, in the columns of evaluation/selection.py."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context
from itertools import pairwise

from errdash.data.conditions import Condition, Where
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review
from errdash.metrics.calibration import Bins

RIGHT, WRONG = Condition("@outcome", "=", "right"), Condition("@outcome", "=", "wrong")
OUTSIDE_BAND = Condition("@outcome", "is not missing")
FLOAT_DIGITS = 17


def split_by_label(model: ModelEvaluation) -> tuple[Condition, Condition]:
    """Return the conditions for the rows with the positive label, and for the others."""
    return Condition("@truth", "=", model.label), Condition("@truth", "≠", model.label)


def select_confusion(model: ModelEvaluation, truth: int, predicted: int) -> Where:
    """Return a cell of the confusion matrix. A prediction that is no class's code stands for no answer."""
    classes = model.decisions.classes
    of_class = Condition("@truth", "=", classes[truth])
    if predicted in range(len(classes)):
        return of_class, Condition("@prediction", "=", classes[predicted])
    unanswered = of_class, Condition("@prediction", "is missing")
    return (*unanswered, OUTSIDE_BAND) if model.policy.band else unanswered


def select_zone(model: ModelEvaluation, zone: str) -> Condition:
    """Return the rows that the decision rule, or else the model's predictions, send to "pass", "review" or "flag"."""
    if model.policy.decision is None:
        return Condition("@cell", "in", ("tp", "fp") if zone == "flag" else ("fn", "tn"))
    return Condition("@zone", "=", zone)


def select_reject_sides(model: ModelEvaluation) -> tuple[Where, Where] | None:
    """Return the accepted and the reviewed rows outside any band: by the reject rule, or else by its example.

    None for an example of a learned score, since no column has that score on the rows that trained it.
    """
    if model.policy.rejection is not None:
        accepted = Condition("@decision", "in", ("pass", "flag") if model.policy.decision else ("accept",))
        reviewed = Condition("@decision", "=", "review")
        return (accepted,), (reviewed, OUTSIDE_BAND) if model.policy.band else (reviewed,)
    example = with_example_review(model).decisions.reject_rule
    if model.has_training_rows or example.threshold is None:
        return None
    accepted = Condition("@error_score", "≥" if example.scale.reversed else "≤", example.threshold)
    reviewed = Condition("@error_score", "<" if example.scale.reversed else ">", example.threshold)
    return (accepted,), (reviewed,)


def select_ranges(column: str, edges: Sequence[float], *, is_closed_above: bool) -> list[Where]:
    """Return the ranges that these inner edges cut a column into. The first and the last have an open end."""
    if not edges:
        return [(Condition(column, "is not missing"),)]
    above = [Condition(column, ">" if is_closed_above else "≥", edge) for edge in edges]
    below = [Condition(column, "≤" if is_closed_above else "<", edge) for edge in edges]
    return [(below[0],), *zip(above[:-1], below[1:], strict=True), (above[-1],)]


def select_bins(bins: Bins, *, for_positive: bool) -> list[Where]:
    """Return the rows of each bin of a reliability diagram."""
    ends = zip(bins.lowest.tolist(), bins.highest.tolist(), strict=True)
    edges = [_round_up_within(highest, lowest) for (_, highest), (lowest, _) in pairwise(ends)]
    return select_ranges("@probability" if for_positive else "@top_probability", edges, is_closed_above=True)


def _round_up_within(low: float, high: float) -> float:
    """Return a number of few digits from `low` to below `high`, since people read it."""
    for digits in range(1, FLOAT_DIGITS):
        rounded = float(Context(digits, ROUND_CEILING).create_decimal(repr(low)))
        if rounded < high:
            return rounded
    return low


def select_subgroups(column: str, wheres: Sequence[Where | None]) -> list[Where]:
    """Return each subgroup's rows. The group of all rarer values, which has no conditions, is what the others leave."""
    named = [part for where in wheres for part in where or () if part.relation == "="]
    rarer = Condition(column, "not in", tuple(text for part in named for text in part.texts))
    return [(rarer,) if where is None else where for where in wheres]
