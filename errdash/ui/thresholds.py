"""The ways to choose a decision threshold and a reject threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from errdash.content.rejection import suggested_target
from errdash.evaluation.rejection import DEFAULT_BUDGET
from errdash.evaluation.settings import View
from errdash.ui import choices, session, show


@dataclass(frozen=True)
class _Field:
    key: str
    label: str
    default: float
    lowest: float = 1e-9
    highest: float | None = None  # set for shares, which are typed as percentages
    help: str | None = None


@dataclass(frozen=True)
class _Way:
    label: str
    marker: str | None  # the choice whose presence means that this way is in use
    fields: Sequence[_Field] = ()


def decision_rule(view: View) -> None:
    ways = [
        _Way("Model's own", None),
        _Way("Best F1", "best_f1"),
        _Way(
            "Costs",
            "fp_cost",
            [_Field("fp_cost", "Cost of a false positive", 1), _Field("fn_cost", "Cost of a false negative", 5)],
        ),
        _Way("Precision", "min_precision", [_Field("min_precision", "Precision at least, %", 0.9, 0.001, 1)]),
        _Way("Recall", "min_recall", [_Field("min_recall", "Recall at least, %", 0.9, 0.001, 1)]),
    ]
    _chooser("classification", ways[view.model.predictions.predicted is None :], "threshold", choices.CLASS_KEYS)


def reject_rule(view: View) -> None:
    target = _Field(
        "max_error",
        "Errors at most, %",
        suggested_target(view),
        1e-6,
        0.9999,
        "Among the accepted rows. It starts at about half the model's own error rate.",
    )
    ways = [
        _Way("Review budget", "review_budget", [_Field("review_budget", "Review at most, %", DEFAULT_BUDGET, 0, 1)]),
        _Way(
            "Costs",
            "error_cost",
            [_Field("error_cost", "Cost of an error", 10), _Field("review_cost", "Cost of a review", 1)],
        ),
        _Way("Guarantee", "max_error", [target, _Field("certainty", "With certainty, %", 0.95, 0.5, 0.99999)]),
    ]
    _chooser("rejection", ways, "reject_threshold", choices.REJECT_KEYS)


def _chooser(topic: str, ways: Sequence[_Way], by_hand: str, keys: Sequence[str]) -> None:
    by_label = {way.label: way for way in ways}
    in_use = next((way for way in ways if way.marker and choices.get(way.marker)), ways[0])
    active = None if choices.get(by_hand) else in_use

    def choose(label: str | None) -> None:
        way = by_label.get(label or "", ways[0])
        defaults: Mapping[str, Any] = {field.key: field.default for field in way.fields}
        choices.update(keys, **(defaults or ({way.marker: 1} if way.marker else {})))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.segmented_control(
            "Choose the threshold by", list(by_label), **choices.bind(f"{topic}-way", active and active.label, choose)
        )
        for field in active.fields if active else ():
            _input(field)
    if problem := session.current().problems.get(topic):
        show.notice(problem, "warning")


def _input(field: _Field) -> None:
    factor, stored = 1 if field.highest is None else 100, choices.number(field.key)
    value = field.default if stored is None or not field.lowest <= stored <= (field.highest or 1e15) else stored

    def store(typed: float) -> None:
        choices.update((), **{field.key: f"{typed / factor:.12g}"})

    st.number_input(
        field.label,
        round(float(field.lowest * factor), 12),
        (field.highest or 1e15) * float(factor),
        step=1.0,
        format="%g",
        width=180,
        help=field.help,
        **choices.bind(field.key, float(f"{value * factor:.12g}"), store),
    )
