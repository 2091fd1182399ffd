"""The parts of the Failures page: weak spots, the breakdown by a column, and the classes."""

from dataclasses import replace

import streamlit as st

from errdash.content import classification, failures
from errdash.evaluation import breakdown, side_columns, slices
from errdash.evaluation.conditions import describe
from errdash.evaluation.settings import View
from errdash.problems import Unavailable
from errdash.ui import choices, rows, show


def weak_spots(view: View) -> None:
    show.lead(failures.weak_spot_sentence(view))
    spots = slices.weak_spots(view.model)
    table = failures.weak_spot_table(view)
    for place, spot in enumerate(spots):
        with st.container(border=True, key=f"spot-{place}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                show.heading(describe(spot.where))
                st.button("Show rows", key=f"spot-rows-{place}", on_click=rows.open_slice, args=(spot.where,))
                rows.filter_button(spot.where, f"spot-filter-{place}")
            show.pairs({column.name: column.written(place) for column in table.columns[1:]})
    if spots:
        with st.container(horizontal=True, vertical_alignment="center"):
            show.aside(f"{table.caption} Ranges are 95% intervals.")
            show.download("CSV", "spots-csv", table.title, table.frame, type="tertiary")
        show.charts([failures.breakdown_chart(view, column) for column in spots[0].columns], "spot-columns")
    if len(left_out := failures.left_out_table(view)):
        show.table(left_out, "left-out")


def by_column(view: View) -> None:
    usable = side_columns.usable(view.model)
    names = list(dict.fromkeys([*usable, *view.model.predictions.table.columns]))
    if not names:
        raise Unavailable("A breakdown needs columns that describe the rows, such as site, device or age.")
    column = choices.select("column", "Break down by", dict(zip(names, names, strict=True)), width=320)
    show.lead(failures.breakdown_sentence(view, column), "Click a bar to see its rows.")
    if column not in usable:
        show.notice(f"Read this with care: {side_columns.exclusions(view.model)[column]}.", "warning")
    wheres = [group.where for group in breakdown.groups(view.model, column)]
    show.charts(
        [failures.breakdown_chart(view, column)], "breakdown", on_pick=lambda at: rows.open_slice(wheres[at] or ())
    )
    show.table(failures.breakdown_table(view, column), "groups")


def by_class(view: View) -> None:
    show.lead(classification.commonest_mistake(view), "Click a bar to see its rows.")
    pairs = classification.confused_pairs_chart(view)
    pairs = pairs if pairs.figure is None else replace(pairs, caption="")
    charts = [pairs, failures.worst_classes_chart(view)]
    show.charts(charts, "classes", on_pick=rows.cell_opener(view))
