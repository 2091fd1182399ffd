from functools import partial

import streamlit as st

from errdash.content import comparison
from errdash.evaluation.comparison import compare
from errdash.ui import choices, loading, rows, session, show
from errdash.wording import quoted

evaluation = session.evaluation()
views = {view.model.name: view for view in evaluation.views}
show.title("Compare", "Is one model really better than another?")

if left_out := [quoted(model.name) for model in evaluation.study.models if model.name not in views]:
    show.notice(f"Left out, since the filter finds no rows in them: {', '.join(left_out)}.", "warning")
if len(views) < 2:
    show.lead(
        "A comparison needs a second model.",
        "Files that cover the same rows are paired, which makes the tests sharper.",
    )
    loading.drop_zone("Add another model's predictions", then_open="compare")
    st.stop()

with st.container(horizontal=True):
    baseline = views.pop(choices.select("baseline", "Baseline", {name: name for name in views}, width=260))
    names = {name: name for name in views}
    detailed = choices.select("against", "In detail", names, width=260) if len(views) > 1 else next(iter(views))

with show.section("Comparing…"):
    comparisons = compare(baseline, list(views.values()))
    one = comparisons[list(views).index(detailed)]
    others = [comparison.sentence(other) for other in comparisons if other is not one]
    show.lead(comparison.sentence(one), comparison.other_metrics_sentence(one), *others)
    show.notice(one.pairing.how, "info" if one.pairing.paired else "warning")
    show.table(comparison.models_table(evaluation.views), "models")
    show.charts(comparison.charts(evaluation.views), "overlay")
    show.table(comparison.contrast_table(one), "differences")

    if one.has_changes:
        st.subheader("Rows that changed", anchor=False)
        show.tiles(comparison.change_tiles(one))
        with st.container(horizontal=True, vertical_alignment="center"):
            fixed = choices.segments("changed", "Rows", {"fixed": "Fixed rows", "broken": "Broken rows"}) == "fixed"
            which = (one.baseline.model, one.model.model, one.model.chosen, fixed)
            show.download(
                "Download rows", "changed-csv", "changed rows", partial(comparison.changed_frame, *which, None)
            )
        show.rows(comparison.first_changed(*which, rows.most_rows(one.model)), "changed-rows")
