"""The Failures page's own controls: a card for each weak spot, and the clicks that lead to rows."""

import streamlit as st

from errdash.evaluation import breakdown, side_columns, slices
from errdash.evaluation.conditions import describe
from errdash.evaluation.view import View
from errdash.problems import Unavailable
from errdash.topics import failures
from errdash.topics.blocks import Charts, Table
from errdash.ui import choices, rows, show


def weak_spots(view: View) -> None:
    def cards(table: Table) -> None:
        for place, spot in enumerate(slices.weak_spots(view.model)):
            with st.container(border=True, key=f"spot-{place}", gap="xsmall"):
                with st.container(horizontal=True, vertical_alignment="center"):
                    show.heading(describe(spot.where))
                    st.button("Show rows", key=f"spot-rows-{place}", on_click=rows.open_slice, args=(spot.where,))
                    rows.filter_button(spot.where, f"spot-filter-{place}")
                show.pairs({column.name: column.written(place) for column in table.columns[1:]})
        with st.container(horizontal=True, vertical_alignment="center"):
            show.aside(f"{table.caption} Ranges are 95% intervals.")
            show.download("CSV", "spots-csv", table.title, table.frame, type="tertiary")

    def left_out(_: object) -> None:
        if len(table := failures.left_out_table(view)):
            show.table(table)

    show.blocks(failures.weak_spots(view), {"spots": cards, "left-out": left_out})


def by_column(view: View) -> None:
    names = list(dict.fromkeys([*side_columns.usable(view.model), *view.model.predictions.table.columns]))
    if not names:
        raise Unavailable("A breakdown needs columns that describe the rows, such as site, device or age.")
    column = choices.select("column", "Break down by", dict(zip(names, names, strict=True)), width=320)

    def clickable(charts: Charts) -> None:
        wheres = [group.where for group in breakdown.groups(view.model, column)]
        show.panel(charts, picked=lambda at: rows.open_slice(wheres[at] or ()))
        show.aside("Click a bar to see its rows.")

    show.blocks(failures.by_column(view, column), {"breakdown": clickable})


def by_class(view: View) -> None:
    def clickable(charts: Charts) -> None:
        show.panel(charts, picked=rows.cell_opener(view))
        show.aside("Click a bar to see its rows.")

    show.blocks(failures.by_class(view), {"classes": clickable})
