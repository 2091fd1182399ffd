"""The browser of rows, and the ways into it from a confusion cell or a slice."""

from collections.abc import Callable
from typing import Any, cast

import streamlit as st

from errdash.analyses.rows import compute as rows
from errdash.data.conditions import Where, describe_filter
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review
from errdash.ui import choices, filtering, navigation, show
from errdash.wording import count, whole

MOST_CELLS = 12_000  # what one page sends; the download has every row


def open_slice(where: Where, outcome: str = "all") -> None:
    choices.update(choices.ROW_KEYS, tab="rows", outcome=outcome, slice=choices.written(where))


def cell_opener(model: ModelEvaluation) -> Callable[[Any], None]:
    """For a click on [truth, prediction]; without a prediction, on all the mistakes of a class."""
    labels = model.decisions.classes

    def open_cell(target: Any) -> None:
        truth, predicted = (labels[code] if code in range(len(labels)) else None for code in target)
        outcome = "wrong" if predicted is None else "all"
        choices.update(choices.ROW_KEYS, tab="rows", outcome=outcome, truth=truth, predicted=predicted)
        navigation.open_next("failures")

    return open_cell


def filter_button(where: Where, key: str) -> None:
    def apply() -> None:
        filtering.narrow(where)
        choices.update(slice=None)
        navigation.open_next("overview")

    st.button("Filter every page", key=key, icon=":material/filter_alt:", on_click=apply)


def _query(model: ModelEvaluation) -> rows.RowQuery:
    labels, label = model.decisions.classes, model.words.positive
    cells = {"tp": "True positives", "fp": "False positives", "fn": "False negatives", "tn": "True negatives"}
    outcomes = {"wrong": "Mistakes", "all": f"All {model.words.rows}", "right": "Right answers"}
    outcomes |= {key: f"{name} of {label}" for key, name in cells.items() if model.has_classes}
    any_label = {"": "(any)"} | dict(zip(labels, model.words.each(labels), strict=True))
    places = st.columns([1.4, 1, 1, 1.1, 1.4] if model.has_classes else 3)
    with places[0]:
        outcome = choices.select("outcome", "Show", outcomes)
    truth = predicted = ""
    if model.has_classes:
        with places[1]:
            truth = choices.select("truth", "Truth", any_label)
        with places[2]:
            predicted = choices.select("predicted", "Predicted", any_label)
    with places[-2]:
        sides = {"": "(any)", "accepted": "Accepted", "review": "Sent to review"}
        side = choices.select("side", "At the reject threshold", sides, disabled=model.chosen_variant is None)
    with places[-1]:
        search = st.text_input(
            "Search", placeholder="Text, or an exact number", **choices.bind("search", choices.get("search") or "")
        )
    rule = with_example_review(model).policy.rejection if side and model.chosen_variant else None
    if rule:
        show.aside(f"The rule: {rule.text}.")
    return rows.RowQuery(
        cast(rows.Outcome, outcome),
        model.decisions.positive,
        labels.index(truth) if truth else None,
        labels.index(predicted) if predicted else None,
        side == "accepted" if rule else None,
        rule,
        choices.where("slice"),
        search or "",
    )


def most_rows(model: ModelEvaluation) -> int:
    return min(max(MOST_CELLS // (len(model.test_rows.table.columns) + 4), 20), 500)


def browser(evaluated: ModelEvaluation) -> None:
    if evaluated.sample is not None:
        show.aside(f"These are from a uniform sample of {count(evaluated.sample.test_rows.row_count, 'row')}.")
        evaluated = evaluated.single_rows
    query, model, variant = _query(evaluated), evaluated.decisions.decided_rows, evaluated.policy.error_score
    if evaluated.policy.band:
        show.download(
            "Download the rows that the band sends to review",
            "review-csv",
            f"{model.name} to review",
            lambda: rows.export_band_rows(evaluated),
        )
    if query.where:
        with st.container(horizontal=True, vertical_alignment="center"):
            show.notice(f"Rows where {describe_filter(query.where)}")
            filter_button(query.where, "filter-rows")
            st.button("Clear", on_click=choices.update, kwargs={"slice": None}, key="clear-slice")
    found = rows.find_rows(model, variant, query, most_rows(evaluated))
    if not found.entries:
        show.lead("No row matches. Widen the filters above.")
        return
    order = "the most confident mistakes first" if variant else "mistakes first"
    shown = len(found.frame)
    more = f"The first {shown:,} are shown; the download has all." if found.entries > shown else ""
    weighted = "" if found.cases == found.rows else f" ({whole(found.cases)} when weighted)"
    show.lead(
        f"{count(found.rows, 'row') if weighted else evaluated.words.count(found.rows)}{weighted}, {order}.", more
    )
    show.rows(found.frame, "found-rows")
    show.download("Download rows", "rows-csv", f"{model.name} rows", lambda: rows.export_rows(model, variant, query))
