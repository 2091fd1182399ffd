from dataclasses import replace
from functools import partial

import streamlit as st

from errdash.analyses.comparison import present as comparison
from errdash.analyses.comparison.contrasts import Comparison
from errdash.analyses.rows import compute as rows
from errdash.ui import choices, failures, loading, questions, session, show

evaluation = session.evaluation()
rivals = {model.name: model for model in evaluation.rivals}
detailed = choices.pick("against", rivals) if rivals else None


def pick_models(_: object) -> None:
    with st.container(horizontal=True):
        names = {model.name: model.name for model in evaluation.models}
        choices.select("baseline", "Baseline", names, evaluation.baseline.name, width=260)
        if len(rivals) > 1:
            choices.select("against", "In detail", {name: name for name in rivals}, width=260)


def draw_changed_rows(_: object) -> None:
    pair = Comparison.of(evaluation.baseline, rivals[detailed or ""])
    pair = pair.paired_rows
    baseline, rival = pair.baseline, pair.model
    fixed = choices.segments("changed", "Rows", {"fixed": "Fixed rows", "broken": "Broken rows"}) == "fixed"
    which = (baseline.decisions.decided_rows, rival.decisions.decided_rows, rival.chosen_variant, fixed)
    show.rows(rows.find_changed_rows(*which, failures.most_rows(rival)), "changed-rows")
    show.download("Download rows", "changed-csv", "changed rows", partial(rows.export_changed_rows, *which, None))


analysis = replace(comparison.ANALYSIS, blocks=partial(comparison.blocks, detailed=detailed))
show.analysis(analysis, {"baseline": pick_models, "changed-rows": draw_changed_rows}, "Comparing…")
questions.offer_truths(evaluation)
if not rivals:
    show.lead("A comparison needs a second model.", "Files that cover the same rows are paired, for sharper tests.")
    loading.draw_drop_zone("Add another model's predictions", then_open="compare")
