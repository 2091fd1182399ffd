"""The Failures page's views, and the clicks that lead from a weak spot, a subgroup or a cell to its rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import streamlit as st

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.failures import present as failures
from errdash.analyses.failures.compute import choose_default_kind, choose_mistakes, list_weak_spots
from errdash.analyses.rows import compute as rows
from errdash.analyses.subgroups import compute as subgroups
from errdash.analyses.subgroups import present as subgroup_topic
from errdash.data.conditions import Where, describe_filter
from errdash.evaluation.model_evaluation import ModelEvaluation, with_example_review
from errdash.problems import Unavailable
from errdash.render.blocks import Charts, Table
from errdash.schema import side_columns
from errdash.ui import choices, navigation, show, url_options
from errdash.wording import count, whole

MOST_CELLS = 12_000  # what one page sends; the download has every row


def draw_weak_spots(model: ModelEvaluation) -> None:
    if model.has_positive and side_columns.list_usable(model.single_rows.test_rows):
        kinds = {"errors": "All errors", "misses": "Misses", "false-alarms": "False alarms"}
        choices.select("weak_spots_in", "Look in", kinds, choose_default_kind(model), width=200)
    outcome = {"errors": "all", "misses": "fn", "false-alarms": "fp"}[choose_mistakes(model).kind]

    def draw_cards(table: Table) -> None:
        for place, spot in enumerate(list_weak_spots(model)):
            with st.container(border=True, key=f"spot-{place}", gap="xsmall"):
                with st.container(horizontal=True, vertical_alignment="center"):
                    show.heading(describe_filter(spot.where))
                    st.button("Show rows", key=f"spot-rows-{place}", on_click=_open_slice, args=(spot.where, outcome))
                    _offer_filter(spot.where, f"spot-filter-{place}")
                show.pairs({column.name: column.written(place) for column in table.columns[1:]})
        with st.container(horizontal=True, vertical_alignment="center"):
            show.aside(f"{table.caption} Ranges are 95% intervals.")
            show.copy_control(table)

    def draw_left_out(_: object) -> None:
        if len(table := failures.left_out_table(model)):
            with st.expander("Columns that were not searched", type="compact"):
                show.blocks(stamp_blocks(model, [table]))

    show.blocks(stamp_blocks(model, failures.weak_spot_blocks(model)), {"spots": draw_cards, "left-out": draw_left_out})


def draw_by_column(model: ModelEvaluation) -> None:
    test_rows = model.single_rows.test_rows
    names = list(dict.fromkeys([*side_columns.list_usable(test_rows), *test_rows.table.columns]))
    if not names:
        raise Unavailable("A breakdown needs columns that describe the rows, such as site, device or age.")
    chosen = list(subgroups.list_columns(model))
    names = list(dict.fromkeys(names + chosen))  # one that was chosen for another model can still be taken off

    def store(columns: list[str]) -> None:
        choices.update(by=url_options.write_option("by", columns))

    st.multiselect(
        "Break down by",
        names,
        placeholder="Choose columns, for the report too",
        width=420,
        **choices.bind("by-columns", chosen, store, names),
    )
    if model.sample is not None and not chosen:
        show.aside("This preview is from a sample. Pick the column in the list above to count all rows.")
        model = model.single_rows
    weakest = None if chosen else _find_weakest_column(model)
    for place, column in enumerate(chosen or [choices.pick("column", names, weakest)]):
        _draw_subgroups(model, column, f"breakdown-{place}", is_first=place == 0)


def _find_weakest_column(model: ModelEvaluation) -> str | None:
    try:
        return next((spot.columns[0] for spot in list_weak_spots(model)), None)
    except Unavailable:
        return None


def _draw_subgroups(model: ModelEvaluation, column: str, key: str, *, is_first: bool) -> None:
    def draw_clickable(charts: Charts) -> None:
        wheres = [subgroup.where for subgroup in subgroups.compare_subgroups(model, column)]
        show.panel(charts, picked=lambda at: _open_slice(wheres[at] or ()))
        show.aside("Click a subgroup to see its rows." if is_first else "")

    show.blocks(stamp_blocks(model, subgroup_topic.blocks(model, column, key)), {key: draw_clickable})
    if model.decisions.has_labels and column in model.test_rows.table:
        with st.expander("Where the errors are", type="compact"):
            table = replace(failures.breakdown_table(model, column), key=f"{key}-errors")
            show.blocks(stamp_blocks(model, [table]))


def draw_by_class(model: ModelEvaluation) -> None:
    def draw_clickable(charts: Charts) -> None:
        show.panel(charts, picked=make_cell_opener(model))
        show.aside("Click a bar to see its rows.")

    show.blocks(stamp_blocks(model, failures.class_blocks(model)), {"classes": draw_clickable})


def _open_slice(where: Where, outcome: str = "all") -> None:
    choices.update(choices.ROW_KEYS, tab="rows", outcome=outcome, slice=choices.write_where(where))


def make_cell_opener(model: ModelEvaluation) -> Callable[[Any], None]:
    """For a click on [truth, prediction]; without a prediction, on all the mistakes of a class."""
    labels = model.decisions.classes

    def open_cell(target: Any) -> None:
        truth, predicted = (labels[code] if code in range(len(labels)) else None for code in target)
        outcome = "wrong" if predicted is None else "all"
        choices.update(choices.ROW_KEYS, tab="rows", outcome=outcome, truth=truth, predicted=predicted)
        navigation.open_next("failures")

    return open_cell


def _offer_filter(where: Where, key: str) -> None:
    def apply() -> None:
        choices.narrow_filter(where)
        choices.update(slice=None)
        navigation.open_next("overview")

    st.button("Filter every page", key=key, icon=":material/filter_alt:", on_click=apply)


def _ask_for_query(model: ModelEvaluation) -> rows.RowQuery:
    labels, label = model.decisions.classes, model.words.positive
    cells = {"tp": "True positives", "fp": "False positives", "fn": "False negatives", "tn": "True negatives"}
    outcomes = {"wrong": "Mistakes", "all": f"All {model.words.rows}", "right": "Right answers"}
    outcomes |= {key: f"{name} of {label}" for key, name in cells.items() if model.has_positive}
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
        whose = "The rule" if model.policy.rejection else "An example of a rule, which is not in force"
        show.aside(f"{whose}: {rule.text}.")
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


def draw_rows(model: ModelEvaluation) -> None:
    if model.sample is not None:
        show.aside(f"These are from a uniform sample of {count(model.sample.test_rows.row_count, 'row')}.")
        model = model.sample
    query = _ask_for_query(model)
    decided_rows, variant = model.decisions.decided_rows, model.policy.error_score
    if model.policy.band:
        label = "Download the rows that the band sends to review"
        show.download(label, "review-csv", "to review", lambda: rows.export_band_rows(model))
    if query.where:
        with st.container(horizontal=True, vertical_alignment="center"):
            show.notice(f"Rows where {describe_filter(query.where)}")
            _offer_filter(query.where, "filter-rows")
            st.button("Clear", on_click=choices.update, kwargs={"slice": None}, key="clear-slice")
    matches = rows.find_rows(decided_rows, variant, query, most_rows(model))
    if not matches.entries:
        show.lead("No row matches. Widen the filters above.")
        return
    total = model.words.count(matches.rows)
    if matches.cases != matches.rows:
        total = f"{count(matches.rows, 'row')} ({whole(matches.cases)} when weighted)"
    order = "the most confident mistakes first" if variant else "mistakes first"
    shown = len(matches.frame)
    more = f"The first {shown:,} are shown; the download has all." if matches.entries > shown else ""
    show.lead(f"{total}, {order}.", more)
    show.rows(matches.frame, "found-rows")

    show.download("Download rows", "rows-csv", "rows", lambda: rows.export_rows(decided_rows, variant, query))
