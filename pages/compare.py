from dataclasses import replace
from functools import partial

import streamlit as st

from errdash.analyses.comparison import dots
from errdash.analyses.comparison import present as comparison
from errdash.analyses.history import present as history
from errdash.analyses.history.compute import follow_versions
from errdash.ui import choices, loading, questions, session, show, versions

evaluation = session.evaluation()
rivals = {model.name: model for model in evaluation.rivals}
# The model in focus is set against the baseline. Only where it is the baseline itself is another one chosen.
is_baseline = evaluation.focus is evaluation.baseline
rival = rivals.get(choices.get("against") or "", evaluation.rival) if is_baseline else evaluation.rival
metrics = {metric.key: metric for metric in dots.list_metrics(evaluation)}
metric = metrics[choices.pick("plotted", metrics)]
history_places = []


def pick_metric(_: object) -> None:
    labels = {key: offered.label for key, offered in metrics.items()}
    choices.segments("plotted", "Metric", labels)


def store_rival(name: str) -> None:
    choices.update(**{"against" if is_baseline and name in rivals else "model": name})


def pick_models(_: object) -> None:
    names = versions.list_choices(evaluation.study, [model.name for model in evaluation.models])
    others = [name for name in names if name != evaluation.baseline.name]
    with st.container(horizontal=True):
        choices.select("baseline", "Baseline", names, evaluation.baseline.name, width=260)
        if rival is not None and len(others) > 1:
            st.selectbox(
                "Compared with it", others, width=260, **choices.bind("rival", rival.name, store_rival, others)
            )


def draw_history() -> None:
    bar = st.empty()
    follow_versions(
        evaluation, lambda done, total: bar.progress(done / total, f"Judging version {done + 1} of {total}…")
    )
    bar.empty()
    over_time = replace(history.ANALYSIS, blocks=partial(history.blocks, metric=metric))
    show.analysis(over_time, {"metric": pick_metric})


controls = {"baseline": pick_models, "metric": pick_metric, "history": lambda _: history_places.append(st.container())}
analysis = replace(comparison.ANALYSIS, blocks=partial(comparison.blocks, rival=rival, metric=metric))
show.analysis(analysis, controls, "Comparing…")
questions.offer_truths(evaluation)
if not rivals:
    show.lead("A comparison needs a second model.", "Files that cover the same rows are paired, for sharper tests.")
    loading.draw_drop_zone("Add another model's predictions", then_open="compare")
if history_places and history.is_worth_plotting(evaluation):
    with history_places[0]:  # filled last, so that the pair does not wait for the other versions
        draw_history()
