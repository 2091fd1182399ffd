"""The controls that add and remove learned variants."""

import streamlit as st

from errdash.data.dataset import require_single_rows
from errdash.evaluation.model_evaluation import ModelEvaluation, assess_learned
from errdash.policy import learning
from errdash.schema import side_columns
from errdash.ui import asking, choices, jobs, session, show


def form(evaluated: ModelEvaluation) -> None:
    if not evaluated.decisions.has_labels:
        return
    st.subheader("Learn to predict the errors", anchor=False)
    model = evaluated.single_rows.all_rows
    with show.section():
        require_single_rows(model, "Learning an error predictor")
        show.aside(
            "Could other columns have warned of the errors? A predictor is trained on the ones you pick plus the "
            "model's own scores, and joins the variants. Pick none to see what the scores achieve alone."
        )
        usable = [name for name in side_columns.list_usable(model) if learning.explain_refusal(model, name) is None]
        taken = {*_feature_sets(), *(variant.key for variant in evaluated.variants)}
        tag = f"{hash(model.key)}-{len(_feature_sets())}"
        with st.form("learn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            offered = list(dict.fromkeys([*usable, *model.table.columns]))
            st.multiselect("Feature columns", offered, usable[:20], key=f"features-{tag}", placeholder="None")
            name = next(name for name in ("learned", *(f"learned {n}" for n in range(2, 999))) if name not in taken)
            st.text_input("Name", name, 40, key=f"name-{tag}", width=180)
            st.form_submit_button("Learn", type="primary", on_click=_learn, args=(tag,))
    if _feature_sets():
        with st.popover("Remove a learned variant", type="tertiary"):
            name = st.selectbox("Variant", list(_feature_sets()))
            st.button("Remove", key="drop-learned", on_click=_drop, args=(name,))


def _feature_sets() -> dict[str, tuple[str, ...]]:
    return dict(asking.parsed("learn", choices.get("learn") or "[]"))


def _learn(tag: str) -> None:
    name, columns = st.session_state[f"name-{tag}"].strip(), tuple(st.session_state[f"features-{tag}"])
    if name in _feature_sets() or "=" in name:
        session.tell("That name is taken, or has an equals sign. Choose another.")
        return
    option = {"learn": asking.written("learn", tuple((_feature_sets() | {name: columns}).items()))}
    if jobs.busy() or (evaluation := session.evaluate(**option)) is None:
        return

    def work(progress: jobs.Progress) -> jobs.Edit:
        for problem in evaluation.focus.problems:
            if problem.subject == name:
                raise problem.error
        assess_learned(evaluation.focus.single_rows, name, progress)
        return lambda _: jobs.Outcome(choices=option)

    jobs.start("Learning to predict the errors", work)


def _drop(name: str) -> None:
    others = tuple((other, columns) for other, columns in _feature_sets().items() if other != name)
    choices.update(["variant"] if choices.get("variant") == name else [], learn=asking.written("learn", others))
