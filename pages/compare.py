from functools import partial

import streamlit as st

from errdash.analyses.comparison import present as comparison
from errdash.analyses.comparison.pairing import align_models
from errdash.analyses.rows import compute as found
from errdash.ui import choices, loading, rows, session, show

evaluation = session.evaluation()
show.title(comparison.ANALYSIS.title, comparison.ANALYSIS.question)
rivals = {model.name: model for model in evaluation.rivals}
detailed = choices.one_of("against", rivals) if rivals else None


def pickers(_: object) -> None:
    with st.container(horizontal=True):
        names = {model.name: model.name for model in evaluation.models}
        choices.select("baseline", "Baseline", names, evaluation.baseline.name, width=260)
        if len(rivals) > 1:
            choices.select("against", "In detail", {name: name for name in rivals}, width=260)


def changed_rows(_: object) -> None:
    baseline, rival = align_models(evaluation.baseline, rivals[detailed or ""])
    fixed = choices.segments("changed", "Rows", {"fixed": "Fixed rows", "broken": "Broken rows"}) == "fixed"
    which = (baseline.decisions.decided_rows, rival.decisions.decided_rows, rival.chosen_variant, fixed)
    show.rows(found.find_changed_rows(*which, rows.most_rows(rival)), "changed-rows")
    show.download("Download rows", "changed-csv", "changed rows", partial(found.export_changed_rows, *which, None))


show.blocks(comparison.blocks(evaluation, detailed), {"baseline": pickers, "changed-rows": changed_rows}, "Comparing…")
if not rivals:
    show.lead("A comparison needs a second model.", "Files that cover the same rows are paired, for sharper tests.")
    loading.drop_zone("Add another model's predictions", then_open="compare")
