"""The controls that add and remove learned variants."""

import streamlit as st

from errdash.data.conditions import Condition
from errdash.data.dataset import require_single_rows
from errdash.evaluation.model_evaluation import ModelEvaluation, assess_learned
from errdash.policy import features, learning
from errdash.policy.vocabulary import FEWEST_TEXTS
from errdash.schema import side_columns, split_columns
from errdash.ui import choices, jobs, session, show, url_options

MOST_SUGGESTED = 20


def draw_form(model: ModelEvaluation) -> None:
    if not model.decisions.has_labels:
        return
    rows, learned = model.single_rows.all_rows, _feature_sets()
    with st.expander("Learn to predict the errors", type="compact"), show.section():
        require_single_rows(rows, "Learning an error predictor")
        show.aside("A predictor learns from the model's outputs and any columns you pick, and joins the variants.")
        suggested = _suggest_features(model)
        columns = list(dict.fromkeys([*suggested, *learning.list_contents(rows), *rows.table.columns]))
        taken = {*learned, *(variant.key for variant in model.variants)}
        name = next(name for name in ("learned", *(f"learned {n}" for n in range(2, 999))) if name not in taken)
        tag = f"{hash((rows.key, *suggested))}-{len(learned)}"  # a new form whenever the suggestion changes
        with st.form("learn", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.multiselect("Feature columns", columns, suggested, key=f"features-{tag}", placeholder="None")
            st.text_input("Name", name, 40, key=f"name-{tag}", width=180)
            st.form_submit_button("Learn", type="primary", on_click=_learn, args=(tag,))
        if features.list_texts(rows):
            show.aside(f"A rule that is learned from a text holds its words, but none in under {FEWEST_TEXTS} texts.")
    if learned:
        with st.popover("Remove a learned variant", type="tertiary"):
            name = st.selectbox("Variant", list(learned))
            st.button("Remove", key="drop-learned", on_click=_drop, args=(name,))


def _suggest_features(model: ModelEvaluation) -> list[str]:
    """Never a column that sets rows apart: new data lack it, and the rows to choose on may have one value of it."""
    rows = model.single_rows.all_rows
    splitting = {column.name for column in split_columns.find_split_columns(rows)}
    splitting |= {Condition.parse(text).column for text in model.options.choose_on or ()}
    offered = [*learning.list_contents(rows), *side_columns.list_usable(rows)]
    usable = (name for name in offered if learning.explain_refusal(rows, name) is None)
    return [name for name in usable if name not in splitting][:MOST_SUGGESTED]


def _feature_sets() -> dict[str, tuple[str, ...]]:
    return dict(url_options.parse_option("learn", choices.get("learn") or "[]"))


def _learn(tag: str) -> None:
    name, columns = st.session_state[f"name-{tag}"].strip(), tuple(st.session_state[f"features-{tag}"])
    if name in _feature_sets() or "=" in name:
        session.tell("That name is taken, or has an equals sign. Choose another.")
        return
    option = {"learn": url_options.write_option("learn", tuple((_feature_sets() | {name: columns}).items()))}
    if jobs.is_busy() or (evaluation := session.evaluate(**option)) is None:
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
    choices.update(
        ["variant"] if choices.get("variant") == name else [], learn=url_options.write_option("learn", others)
    )
