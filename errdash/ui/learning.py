"""Training learned variants, and showing what they add."""

import streamlit as st

from errdash.content import learning as described
from errdash.evaluation import learning, side_columns
from errdash.evaluation.model import require_single_rows, wrong
from errdash.evaluation.study import Evaluation
from errdash.ui import choices, jobs, show, versions


def form(evaluation: Evaluation) -> None:
    model = evaluation.unfiltered(evaluation.focus)  # every row needs a score
    wrong(model)
    require_single_rows(model, "Learning an error predictor")
    names = list(model.predictions.table.columns)
    usable = [name for name in side_columns.usable(model) if learning.refusal(model, name) is None]
    show.aside(
        "Could other columns have warned of the errors? A predictor is trained on the ones you pick plus the model's "
        "own scores, and joins the variants. Pick none to see what the scores achieve alone."
    )
    tag = f"{model.scope}-{len(model.learned)}"
    with st.form("learn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        offered = list(dict.fromkeys([*usable, *names]))
        st.multiselect("Feature columns", offered, usable[:20], key=f"features-{tag}", placeholder="None")
        taken = {variant.key for variant in model.variants}
        name = next(name for name in ("learned", *(f"learned {n}" for n in range(2, 999))) if name not in taken)
        st.text_input("Name", name, 40, key=f"name-{tag}", width=180)
        st.form_submit_button("Learn", type="primary", on_click=_learn, args=(model.position, tag))


def _learn(position: int, tag: str) -> None:
    models = versions.study().models
    if jobs.busy() or position >= len(models):
        return
    model, name, columns = (
        models[position],
        st.session_state[f"name-{tag}"].strip(),
        st.session_state[f"features-{tag}"],
    )

    def work(progress: jobs.Progress) -> jobs.Edit:
        learned = learning.learn(model, name, columns, progress)
        return lambda study: jobs.Outcome(study.with_learned(model, learned))

    jobs.start("Learning to predict the errors", work)


def _drop(position: int, name: str) -> None:
    study = versions.study()
    for model in study.models[position : position + 1]:
        for learned in study.learned_for(model):
            if learned.name == name:
                jobs.apply(lambda latest: jobs.Outcome(latest.without_learned(learned)))  # noqa: B023


def results(evaluation: Evaluation) -> None:
    view = evaluation.focus
    learned = evaluation.learned_for(view)
    if not learned:
        return
    variants = {variant.key: variant for variant in view.model.variants}
    labels = {key: variant.label for key, variant in variants.items()}
    baseline = variants[choices.select("over", "Measure the gain over", labels, width=260)]
    if any(one.variant != baseline for one in learned):
        show.lead(" ".join(described.sentence(view, one, baseline) for one in learned))
        show.table(described.gain_table(view, learned, baseline), "gains")
    show.charts([described.importance_chart(view, one) for one in learned], "importance")
    with st.popover("Remove a learned variant", type="tertiary"):
        name = st.selectbox("Variant", [one.name for one in learned])
        st.button("Remove", key="drop-learned", on_click=_drop, args=(view.model.position, name))
