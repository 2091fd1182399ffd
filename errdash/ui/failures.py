"""The Failures page's own controls: a card for each weak spot, and the clicks that lead to rows."""

from dataclasses import replace

import streamlit as st

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.failures import present as failures
from errdash.analyses.failures.compute import choose_default_kind, choose_mistakes, list_weak_spots
from errdash.analyses.subgroups import compute as subgroups
from errdash.analyses.subgroups import present as subgroup_topic
from errdash.data.conditions import describe_filter
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import Unavailable
from errdash.render.blocks import Charts, Table
from errdash.schema import side_columns
from errdash.ui import asking, choices, rows, show


def weak_spots(model: ModelEvaluation) -> None:
    if model.has_classes and side_columns.list_usable(model.single_rows.test_rows):
        kinds = {"errors": "All errors", "misses": "Misses", "false-alarms": "False alarms"}
        choices.select("weak_spots_in", "Look in", kinds, choose_default_kind(model), width=200)
    outcome = {"errors": "all", "misses": "fn", "false-alarms": "fp"}[choose_mistakes(model).kind]

    def cards(table: Table) -> None:
        for place, spot in enumerate(list_weak_spots(model)):
            with st.container(border=True, key=f"spot-{place}", gap="xsmall"):
                with st.container(horizontal=True, vertical_alignment="center"):
                    show.heading(describe_filter(spot.where))
                    st.button(
                        "Show rows", key=f"spot-rows-{place}", on_click=rows.open_slice, args=(spot.where, outcome)
                    )
                    rows.filter_button(spot.where, f"spot-filter-{place}")
                show.pairs({column.name: column.written(place) for column in table.columns[1:]})
        with st.container(horizontal=True, vertical_alignment="center"):
            show.aside(f"{table.caption} Ranges are 95% intervals.")
            show.copy_control(table)

    def left_out(_: object) -> None:
        if len(table := failures.left_out_table(model)):
            with st.expander("Columns that were not searched", type="compact"):
                show.table(table)

    show.blocks(stamp_blocks(model, failures.weak_spot_blocks(model)), {"spots": cards, "left-out": left_out})


def by_column(model: ModelEvaluation) -> None:
    own = model.single_rows.test_rows
    names = list(dict.fromkeys([*side_columns.list_usable(own), *own.table.columns]))
    if not names:
        raise Unavailable("A breakdown needs columns that describe the rows, such as site, device or age.")
    chosen = list(subgroups.list_columns(model))
    names = list(dict.fromkeys(names + chosen))  # one that was chosen for another model can still be taken off

    def store(columns: list[str]) -> None:
        choices.update(by=asking.written("by", columns))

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
    weakest = None if chosen else _weakest_column(model)
    for place, column in enumerate(chosen or [choices.one_of("column", names, weakest)]):
        _subgroups(model, column, f"breakdown-{place}", place == 0)


def _weakest_column(model: ModelEvaluation) -> str | None:
    try:
        return next((spot.columns[0] for spot in list_weak_spots(model)), None)
    except Unavailable:
        return None


def _subgroups(model: ModelEvaluation, column: str, key: str, is_first: bool) -> None:
    def clickable(charts: Charts) -> None:
        wheres = [one.where for one in subgroups.compare_subgroups(model, column)]
        show.panel(charts, picked=lambda at: rows.open_slice(wheres[at] or ()))
        show.aside("Click a subgroup to see its rows." if is_first else "")

    show.blocks(stamp_blocks(model, subgroup_topic.blocks(model, column, key)), {key: clickable})
    if model.decisions.has_labels and column in model.test_rows.table:
        with st.expander("Where the errors are", type="compact"):
            show.table(replace(failures.breakdown_table(model, column), key=f"{key}-errors"))


def by_class(model: ModelEvaluation) -> None:
    def clickable(charts: Charts) -> None:
        show.panel(charts, picked=rows.cell_opener(model))
        show.aside("Click a bar to see its rows.")

    show.blocks(stamp_blocks(model, failures.class_blocks(model)), {"classes": clickable})
