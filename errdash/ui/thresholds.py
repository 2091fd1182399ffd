"""The ways to choose a decision threshold and a reject threshold. What was typed for one way outlasts the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from errdash.analyses.rejection.compute import suggest_error_target
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import COSTS, DECISION_OPTIONS, OPTIONS, REJECT_COSTS, REJECT_OPTIONS, TARGETS
from errdash.policy import costs
from errdash.policy.rejection import DEFAULT_BUDGET
from errdash.problems import InputError
from errdash.ui import choices, session, show, url_options
from errdash.ui.url_options import KEPT
from errdash.wording import capital, plain_percent


@dataclass(frozen=True)
class _Way:
    label: str
    defaults: Mapping[str, Any] = field(default_factory=dict)  # its options, and where they start


PREDICTIONS, BAND = _Way("Predictions"), _Way("Band", {"min_recall": 0.9, "min_precision": 0.8})
FLAGGING_COSTS = _Way("Costs", {"fp_cost": 1, "fn_cost": 5})
REVIEWING_COSTS = _Way("Costs", {"error_cost": 10, "review_cost": 1})
MATCHING = _Way("Match the better")
OF_ONE_TAKER = ("max_error", *REJECT_COSTS)  # they mean one thing for a person, and another for a cascade


def choose_decision_rule(model: ModelEvaluation) -> None:
    ways = [
        *([PREDICTIONS] if model.test_rows.output.predicted is not None else []),
        _Way("Best F1", {"best_f1": True}),
        FLAGGING_COSTS,
        _Way("Precision", {"min_precision": 0.9}),
        _Way("Recall", {"min_recall": 0.9}),
        BAND,
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        active = _draw_ways(model, "decision", "Choose the threshold by", ways, DECISION_OPTIONS)
        if active is BAND:
            number_input("min_recall", model.options.min_recall, "Miss at most", complement=True)
            number_input("min_precision", model.options.min_precision, "Flags right, at least")
        else:
            _draw_inputs(model, active)
        if model.options.has(*TARGETS):
            meaning = "Choose the threshold so that the target holds on new rows too, not only on these."
            store = lambda is_on: choices.update(guaranteed=url_options.write_option("guaranteed", is_on))  # noqa: E731
            st.toggle("Guaranteed", help=meaning, **choices.bind("guaranteed", model.options.guaranteed, store))
        if model.options.guaranteed:
            number_input("certainty", model.options.certainty)
        if model.options.has(*DECISION_OPTIONS):
            _offer_pricing(model, active, FLAGGING_COSTS)
    _tell_of_kept(model, "threshold", "band")


def ask_for_label(model: ModelEvaluation) -> None:
    """In place of the decision rule's controls, where no class was chosen."""
    labels = model.test_rows.known_classes
    names = dict(zip(labels, model.words.each(labels), strict=True))
    bound = choices.bind("label-for-threshold", None, lambda label: choices.update(positive=label), names)
    with st.container(horizontal=True, vertical_alignment="center"):
        look: dict[str, Any] = {"placeholder": "Look at one class", "label_visibility": "collapsed", "width": 260}
        st.selectbox("Look at one class", labels, None, names.__getitem__, **look, **bound)
        show.aside("To set a threshold for it.")


def choose_reject_rule(model: ModelEvaluation) -> None:
    """Without a reject option no way is marked, since the page then shows only an example.

    A cascade has a rule all the same: the one that matches the better model.
    """
    defers = model.policy.cascade is not None
    ways = [
        *([MATCHING] if defers and not model.policy.band else []),
        _Way("Budget" if defers else "Review budget", {"review_budget": DEFAULT_BUDGET}),
        REVIEWING_COSTS,
        _Way("Guarantee", {"max_error": suggest_error_target(model)}),
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        active = _draw_ways(
            model, "reject", f"Choose what to {'defer' if defers else 'review'} by", ways, REJECT_OPTIONS
        )
        _draw_inputs(model, active)
        if model.options.has("max_error"):
            number_input("certainty", model.options.certainty, key="reject-certainty")
        if model.options.has(*REJECT_OPTIONS):
            _offer_pricing(model, active, REVIEWING_COSTS)
        elif not defers:
            number_input("review_budget", None)
    _tell_of_kept(model, "reject_threshold")


def switch_off(model: ModelEvaluation, names: Sequence[str]) -> Callable[[], None]:
    """Return a callback that ends the rule which these options choose, and keeps what was typed for it."""
    return partial(_choose, _hand_keys(model, names), names, {})


def put_decision_aside() -> None:
    """End the decision rule. What was typed for it, or set by hand, is kept."""
    put_aside(DECISION_OPTIONS)


def put_aside(names: Sequence[str]) -> None:
    _choose((), names, {})


def offer_example_review() -> None:
    label = f"Put the {plain_percent(DEFAULT_BUDGET)} review in force"
    st.button(label, "adopt-review", on_click=choices.update, kwargs={"review_budget": DEFAULT_BUDGET}, type="primary")


def offer_band(model: ModelEvaluation) -> None:
    def to_band() -> None:
        _choose(keys, DECISION_OPTIONS, BAND.defaults)
        _choose(reject_keys, REJECT_OPTIONS, {})

    keys, reject_keys = _hand_keys(model, DECISION_OPTIONS), _hand_keys(model, REJECT_OPTIONS)
    with st.container(horizontal=True, vertical_alignment="center"):
        show.notice(
            f"{capital(model.words.positive)} is rare, so few errors can still mean many misses. "
            f"A band limits the misses."
        )
        st.button("Choose a band", on_click=to_band)


def bind_explorers(model: ModelEvaluation) -> dict[str, Any]:
    """For each explorer, how to draw it so that a released handle is kept for this score."""
    keys = {"decision": "threshold", "band": "band", "reject": "reject_threshold"}

    def draw(name: str, block: Any) -> None:
        key, others = (
            url_options.name_hand_parameter(name, model),
            _hand_keys(model, REJECT_OPTIONS if name in REJECT_OPTIONS else DECISION_OPTIONS),
        )
        show.panel(block, threshold=lambda value: choices.update(others, **{key: value}))

    return {explorer: partial(draw, name) for explorer, name in keys.items()}


def _hand_keys(model: ModelEvaluation, names: Sequence[str]) -> list[str]:
    return [url_options.name_hand_parameter(name, model) for name in url_options.BY_HAND if name in names]


def _draw_ways(model: ModelEvaluation, key: str, label: str, ways: Sequence[_Way], names: Sequence[str]) -> _Way | None:
    """Return the way in force. None stands for a threshold set by hand, or for no rule."""
    by_label, given = {way.label: way for way in ways}, set(model.options.given(*names)) - {"guaranteed"}
    choosing = given - set(COSTS) or given
    active = next((way for way in ways if set(way.defaults) == choosing), None)
    hand_keys = _hand_keys(model, names)

    def choose(picked: str | None) -> None:
        if picked is not None:
            defaults = by_label[picked].defaults
            prices = model.options.given(*given - choosing) if defaults else {}
            _choose(hand_keys, names, {**prices, **defaults})

    bound = choices.bind(f"{key}-way", active and active.label, choose, list(by_label))
    st.segmented_control(label, list(by_label), required=True, wrap=True, **bound)
    return active


def _choose(hand_keys: Sequence[str], names: Sequence[str], defaults: Mapping[str, Any]) -> None:
    """The options of other ways are put aside, and those of this one taken up again."""
    choices.update(
        (), **{_name_kept(name): text for name in names if (text := choices.get(name)) and name != "best_f1"}
    )
    wanted = dict(defaults) | ({"guaranteed": False} if set(defaults) & set(TARGETS) else {})
    resumed = {
        name: choices.get(_name_kept(name)) or url_options.write_option(name, default)
        for name, default in wanted.items()
    }
    choices.update([*hand_keys, *names, *map(_name_kept, wanted)], **resumed)


def _name_kept(name: str) -> str:
    return f"{KEPT}{name}.cascade" if name in OF_ONE_TAKER and choices.get("defer_to") else KEPT + name


def _name_field(model: ModelEvaluation, name: str) -> str:
    of_cascade = {"review_budget": "Defer at most", "review_cost": "Cost of deferring"}
    return of_cascade.get(name, OPTIONS[name].label) if model.policy.cascade else OPTIONS[name].label


def _tell_of_kept(model: ModelEvaluation, *names: str) -> None:
    if not model.options.has(*names) and any(key.rpartition(".")[2] in names for key in choices.as_dict()):
        show.aside(
            "The threshold that you set by hand belongs to another model, label or score. It is kept for that one."
        )


def _draw_inputs(model: ModelEvaluation, way: _Way | None) -> None:
    for name, default in way.defaults.items() if way else ():
        if name in COSTS:
            _cost_input(model, name, default)
        elif OPTIONS[name].label:
            number_input(name, model.options.given(name).get(name, default), _name_field(model, name))


def _offer_pricing(model: ModelEvaluation, active: _Way | None, by_cost: _Way) -> None:
    """Costs for a threshold that is chosen in another way."""
    if active is by_cost:
        return
    names = list(by_cost.defaults)

    def store(is_on: bool) -> None:
        _choose((), names, by_cost.defaults if is_on else {})

    is_priced = model.options.has(*names)
    meaning = "Show what this threshold costs, without moving it."
    st.toggle(
        "Show its cost" if model.policy.cascade else "Price it",
        help=meaning,
        **choices.bind(f"priced-{names[0]}", is_priced, store),
    )
    if is_priced:
        with st.container(horizontal=True, vertical_alignment="bottom", width="content"):
            _draw_inputs(model, by_cost)


def _cost_input(model: ModelEvaluation, name: str, default: float) -> None:
    """A number, or one of the file's columns if it has any that could be costs."""
    cost, kept = getattr(model.options, name), f"{KEPT}{name}.number"
    column = cost if isinstance(cost, str) else ""
    columns = list(dict.fromkeys(["", *costs.list_cost_columns(model.all_rows), column]))

    def store(picked: str) -> None:
        if picked:
            choices.update((), **{name: picked, kept: choices.get(kept) if column else choices.get(name)})
        else:
            choices.update([kept], **{name: choices.get(kept) or default})

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xxsmall", width="content"):
        if columns[1:]:
            bound = choices.bind(f"{name}-column", column, store, columns)
            st.selectbox(
                _name_field(model, name), columns, format_func=lambda name: name or "a number", width=130, **bound
            )
        if not column:
            number_input(name, cost, _name_field(model, name), is_labelled=not columns[1:])


def number_input(
    name: str, value: Any, label: str = "", *, complement: bool = False, key: str = "", is_labelled: bool = True
) -> None:
    """The field of an option. A share is typed as a percentage, or with `complement` as what it leaves of 100."""
    option = OPTIONS[name]
    label, factor = label or option.label, 100 if option.kind.is_share else 1
    shown = None if value is None else float(f"{(1 - value if complement else value) * factor:.12g}")

    def write(number: float | None) -> str:
        return "empty" if number is None else f"{number:g}{'%' * option.kind.is_share}"

    def store(typed: float | None) -> None:
        try:
            if typed is None:
                raise InputError("cannot be empty")
            text = f"{1 - typed / factor if complement else typed / factor:.12g}"
            choices.update((), **{name: url_options.write_option(name, option.parsed([text]))})
        except InputError:
            kept = "" if shown is None else f", so it stays at {write(shown)}"
            session.tell(f"“{label}” cannot be {write(typed)}{kept}.", "warning")

    bound = choices.bind(key or name + "-left" * complement, shown, store, label)
    bound |= {"width": 135} if is_labelled else {"width": 95, "label_visibility": "collapsed"}
    st.number_input(
        label + ", %" * option.kind.is_share, value=None, step=1.0, format="%g", placeholder="Not set", **bound
    )
