from dataclasses import replace
from functools import partial

import streamlit as st

from errdash.analyses.comparison import present as comparison
from errdash.ui import choices, loading, questions, session, show

evaluation = session.evaluation()
rivals = {model.name: model for model in evaluation.rivals}
detailed = choices.pick("against", rivals) if rivals else None


def pick_models(_: object) -> None:
    with st.container(horizontal=True):
        names = {model.name: model.name for model in evaluation.models}
        choices.select("baseline", "Baseline", names, evaluation.baseline.name, width=260)
        if len(rivals) > 1:
            choices.select("against", "In detail", {name: name for name in rivals}, width=260)


analysis = replace(comparison.ANALYSIS, blocks=partial(comparison.blocks, detailed=detailed))
show.analysis(analysis, {"baseline": pick_models}, "Comparing…")
questions.offer_truths(evaluation)
if not rivals:
    show.lead("A comparison needs a second model.", "Files that cover the same rows are paired, for sharper tests.")
    loading.draw_drop_zone("Add another model's predictions", then_open="compare")
