"""Who takes the doubtful rows: a person, another model, or a short list of labels."""

from functools import partial

import streamlit as st

from errdash.analyses.cascade.compute import find_thriftier_variant
from errdash.evaluation import deferring
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import REJECT_OPTIONS, TAKER_OPTIONS
from errdash.problems import InputError
from errdash.ui import choices, label_sets, session, thresholds, url_options
from errdash.ui.url_options import KEPT

PERSON, MODEL, LABELS = "A person", "Another model", "A short list of labels"
DEFAULT_PRICES = (1.0, 10.0)


def choose_taker(evaluation: Evaluation) -> None:
    """Draw the question and the controls of its answer, unless only a person can take the rows."""
    model, others = evaluation.focus, deferring.list_fallbacks(evaluation.focus, evaluation.models)
    if model.options.defer_to is not None:
        others = list(dict.fromkeys([*others, model.options.defer_to]))
    active = MODEL if model.options.has("defer_to") else LABELS if model.options.has("set_coverage") else PERSON
    is_offered = {PERSON: True, MODEL: bool(others), LABELS: url_options.allows_sets(model)}
    takers = [taker for taker, offered in is_offered.items() if offered]
    if takers == [PERSON]:
        return

    def store(taker: str | None) -> None:
        if taker == MODEL:
            kept = choices.get(KEPT + "defer_to")
            _switch({"defer_to": kept if kept in others else others[0], "price": None})
        elif taker == LABELS:
            coverage = choices.get(KEPT + "set_coverage") or str(label_sets.DEFAULT_COVERAGE)
            _switch({"set_coverage": coverage, "pool_classes": None})
        elif taker == PERSON:
            switch_off()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        bound = choices.bind("taker", active, store, takers)
        st.segmented_control("Who takes the doubtful rows?", takers, required=True, wrap=True, **bound)
        if active == MODEL:
            choices.select("defer_to", "Defer to", {name: name for name in others}, model.options.defer_to, width=240)
            _draw_prices(model)
        elif active == LABELS:
            label_sets.draw_controls(model)


def offer_thriftier_variant(model: ModelEvaluation) -> None:
    """A threshold set by hand is on the old variant's scale, so the rule goes back to matching the better model."""
    if (found := find_thriftier_variant(model)) is None:
        return
    variant, _ = found

    def adopt() -> None:
        thresholds.put_aside(REJECT_OPTIONS)
        choices.update(variant=variant.key)

    st.button("Use that variant", "thriftier-variant", on_click=adopt, type="primary")


def switch_off() -> None:
    """Give the doubtful rows to a person again. What was chosen for the other taker is kept."""
    _switch({})


def _switch(wanted: dict[str, str | None]) -> None:
    """`wanted` has the new taker's options. One that is None takes up the value that was kept for it."""
    # A budget, or a threshold set by hand, means the same to a person and to a model. Guarantees and costs do not.
    thresholds.put_aside(REJECT_OPTIONS if "set_coverage" in wanted else thresholds.OF_ONE_TAKER)
    choices.update((), **{KEPT + name: text for name in TAKER_OPTIONS if (text := choices.get(name))})
    resumed = {name: text or choices.get(KEPT + name) for name, text in wanted.items()}
    choices.update([*TAKER_OPTIONS, *(KEPT + name for name in wanted)], **resumed)


def _draw_prices(model: ModelEvaluation) -> None:
    """Prices are kept by the models' names, so that each has its own whichever is in focus."""
    if (cascade := model.policy.cascade) is None:
        return
    names = model.name, cascade.to

    def switch(is_on: bool) -> None:
        prices = _read_prices(KEPT + "price") | _read_prices("price")
        if is_on:
            _write_prices(dict(zip(names, DEFAULT_PRICES, strict=True)) | prices)
        else:
            choices.update(["price"], **{KEPT + "price": url_options.write_option("price", tuple(prices.items()))})

    def store(name: str, typed: float | None) -> None:
        if typed is None or typed < 0:
            session.tell("A price must be 0 or more, so it stays as it was.", "warning")
        else:
            _write_prices(_read_prices("price") | {name: typed})

    meaning = "What one answer of each model costs. The first is paid for every row."
    st.toggle("Prices", help=meaning, **choices.bind("has-prices", cascade.prices is not None, switch))
    for label, name, price in zip(
        ("This model's price", "The other's price"), names, cascade.prices or (), strict=False
    ):
        bound = choices.bind(f"price-{names.index(name)}", price, partial(store, name), name)
        st.number_input(label, value=None, step=1.0, format="%g", width=135, **bound)


def _read_prices(key: str) -> dict[str, float]:
    try:
        return dict(url_options.parse_option("price", choices.get(key) or "[]"))
    except InputError:  # a link that was edited
        return {}


def _write_prices(prices: dict[str, float]) -> None:
    choices.update([KEPT + "price"], price=url_options.write_option("price", tuple(prices.items())))
