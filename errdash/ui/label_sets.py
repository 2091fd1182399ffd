"""The controls of label sets, on the Rejection page."""

import streamlit as st

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS
from errdash.ui import choices, thresholds, url_options

DEFAULT_COVERAGE = 0.95


def draw_controls(model: ModelEvaluation) -> None:
    """Draw the coverage, whether it is for each class, and a way out where a threshold stands in the sets' way."""

    def store(is_by_class: bool) -> None:
        choices.update(pool_classes=url_options.write_option("pool_classes", not is_by_class))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        thresholds.number_input("set_coverage", model.options.set_coverage)
        meaning = "A threshold for each class. One for all gives smaller sets, but can leave a class far below."
        st.toggle("In each class", help=meaning, **choices.bind("sets-by-class", not model.options.pool_classes, store))
        for name, options in (("decision", DECISION_OPTIONS), ("reject", REJECT_OPTIONS)):
            if model.options.has(*options):
                put_aside = thresholds.switch_off(model, options)
                st.button(f"Put the {name} threshold aside", f"sets-without-{name}", on_click=put_aside)
