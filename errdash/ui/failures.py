"""The Failures page's views."""

from dataclasses import replace

import streamlit as st

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.failures import present as failures
from errdash.analyses.failures.compute import choose_default_kind, choose_mistakes, list_weak_spots
from errdash.analyses.selections import OUTSIDE_BAND, RIGHT
from errdash.analyses.subgroups import compute as subgroups
from errdash.analyses.subgroups import present as subgroup_topic
from errdash.analyses.worse import subgroup_table
from errdash.data.conditions import Condition, Where
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import Unavailable
from errdash.render.blocks import Section, Table
from errdash.schema import side_columns
from errdash.ui import choices, navigation, session, show, url_options, viewer
from errdash.wording import capital, quoted

CELLS = {"tp": "True positives", "fp": "False positives", "fn": "False negatives", "tn": "True negatives"}


def _select_decided(model: ModelEvaluation) -> Where:
    """This page is about the rows outside any band, whereas @cell counts those inside it as not flagged."""
    return (OUTSIDE_BAND,) if model.policy.band else ()


def draw_weak_spots(model: ModelEvaluation) -> None:
    if model.has_positive and side_columns.list_searched(model.single_rows.test_rows):
        kinds = {"errors": "All errors", "misses": "Misses", "false-alarms": "False alarms"}
        choices.select("weak_spots_in", "Look in", kinds, choose_default_kind(model), width=200)
    cell = {"misses": "fn", "false-alarms": "fp"}.get(choose_mistakes(model).kind)
    mistakes = (Condition("@cell", "=", cell),) if cell else ()

    def draw_cards(table: Table) -> None:
        for place, spot in enumerate(list_weak_spots(model)):
            selection = (*spot.where, *mistakes, *_select_decided(model))
            with st.container(border=True, key=f"spot-{place}", gap="xsmall"):
                with st.container(horizontal=True, vertical_alignment="center"):
                    show.heading(capital(spot.name) if spot.is_cluster else spot.name)
                    st.button("Show rows", key=f"spot-rows-{place}", on_click=choices.open_rows, args=(selection,))
                    _offer_filter(spot.where, f"spot-filter-{place}")
                show.pairs({column.name: column.written(place) for column in table.columns[1:] if not column.is_expert})
                if spot.is_cluster and not spot.words:
                    viewer.draw_examples(session.evaluation(), selection, f"spot-examples-{place}")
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
        _draw_changes(model, column, f"changes-{place}")
        _draw_subgroups(model, column, f"breakdown-{place}")


def _find_weakest_column(model: ModelEvaluation) -> str | None:
    try:
        spots = [spot for spot in list_weak_spots(model) if spot.sample_rows is None and not spot.is_cluster]
    except Unavailable:
        return None
    return spots[0].columns[0] if spots else None


def _draw_changes(model: ModelEvaluation, column: str, key: str) -> None:
    """Draw the model in focus against the baseline, if that is another."""
    evaluation = session.evaluation()
    if evaluation.focus is not evaluation.baseline:
        baseline = evaluation.baseline if model is evaluation.focus else evaluation.baseline.single_rows
        changes = Section(subgroup_table.blocks(baseline, model, column, key))
        show.blocks(stamp_blocks(model, [changes], names_model=False))
        show.heading(f"{quoted(model.name)} alone")


def _draw_subgroups(model: ModelEvaluation, column: str, key: str) -> None:
    show.blocks(stamp_blocks(model, subgroup_topic.blocks(model, column, key)))
    if model.decisions.has_labels and column in model.test_rows.table:
        with st.expander("Where the errors are", type="compact"):
            table = replace(failures.breakdown_table(model, column), key=f"{key}-errors")
            show.blocks(stamp_blocks(model, [table]))


def draw_by_class(model: ModelEvaluation) -> None:
    show.blocks(stamp_blocks(model, failures.class_blocks(model)))


def _offer_filter(where: Where, key: str) -> None:
    def apply() -> None:
        choices.narrow_filter(where)
        navigation.open_next("overview")

    st.button("Filter every page", key=key, icon=":material/filter_alt:", on_click=apply)


def _list_outcomes(model: ModelEvaluation) -> dict[str, tuple[str, Where]]:
    """Return what the Rows tab can show, each with its name and selection."""
    everything = {"all": (f"All {model.words.rows}", ())}
    if not model.decisions.has_labels:
        return dict(everything)
    outcomes = {
        "wrong": ("Mistakes", viewer.MISTAKES),
        **everything,
        "right": ("Right answers", (RIGHT,)),
    }
    if model.has_positive:
        for cell, name in CELLS.items():
            outcomes[cell] = (
                f"{name} of {model.words.positive}",
                (Condition("@cell", "=", cell), *_select_decided(model)),
            )
    if model.policy.cascade is not None:
        outcomes["review"] = "Deferred", (Condition("@decision", "=", "defer"),)
        outcomes["unreviewed"] = (
            "Mistakes that are not deferred",
            (*viewer.MISTAKES, Condition("@decision", "≠", "defer")),
        )
    elif model.policy.band or model.policy.rejection or model.policy.label_sets:
        is_automated = Condition("@decision", "≠", "review")
        outcomes["review"] = "Sent to review", (Condition("@decision", "=", "review"),)
        outcomes["unreviewed"] = "Mistakes that get no review", (*viewer.MISTAKES, is_automated)
    return outcomes


def _ask_for_selection(model: ModelEvaluation) -> Where:
    def ask(key: str, label: str, options: dict[str, str]) -> str:
        return choices.select(
            key, label, options, store=lambda value: choices.update(["row", "rows_page"], **{key: value})
        )

    outcomes, labels = _list_outcomes(model), model.decisions.classes
    any_label = {"": "(any)"} | dict(zip(labels, model.words.each(labels), strict=True))
    with st.container(horizontal=True, gap="xsmall"):
        _, selection = outcomes[ask("outcome", "Show", {key: name for key, (name, _) in outcomes.items()})]
        if model.has_classes and (truth := ask("truth", "Truth", any_label)):
            selection += (Condition("@truth", "=", truth),)
        if model.has_classes and model.decisions.has_labels and (predicted := ask("predicted", "Predicted", any_label)):
            selection += (Condition("@prediction", "=", predicted),)
    return selection


def draw_rows(model: ModelEvaluation) -> None:
    if choices.get("rows") is None:  # there is one viewer, and else the dialog has it
        viewer.draw_rows(session.evaluation(), _ask_for_selection(model))
