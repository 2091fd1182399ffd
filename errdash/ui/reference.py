"""The search for neighbours, which runs as a job when a page first needs it, and the control for a reference file."""

from dataclasses import replace
from functools import partial

import streamlit as st

from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.postponing import list_slow_searches
from errdash.evaluation.references import choose_reference
from errdash.ui import files, jobs, navigation, session, show
from errdash.wording import count, quoted


def prepare_page(page: str, model: ModelEvaluation) -> None:
    """Where a page needs a slow search, start it and run the page again, which shows its progress."""
    compares_variants = page in ("error_detection", "report")
    needs_score = compares_variants or page in ("rejection", navigation.NEW_DATA)
    for_rule = model.policy.neighbours is not None or (model.is_search_postponed and needs_score)
    has_just_tried = st.session_state.pop("is_searching", False)  # if that failed, the page says why
    if has_just_tried or not (for_rule or compares_variants):
        return
    if not (searches := list_slow_searches(model, for_rule=for_rule)):
        return

    def work(progress: jobs.Progress) -> jobs.Edit:
        def report(done: int, share: float) -> None:
            progress((done + share) / len(searches))

        for done, (reference, rows) in enumerate(searches):
            reference.search(rows, partial(report, done))
        return lambda _: jobs.Outcome()

    st.session_state["is_searching"] = True
    jobs.start("Finding each row's nearest neighbours", work)
    st.rerun()


def draw_control(evaluation: Evaluation) -> None:
    model, given = evaluation.focus, evaluation.study.reference
    if model.reference_problem is not None:
        show.refusal(model.reference_problem)
    elif model.reference is not None:
        show.aside(_describe_reference(model, is_given=given is not None))
    if given is None:
        files.ask_for_files("Labelled embeddings, such as the training set's", "upload-reference", add, several=False)
    else:
        st.button("Remove the reference", "remove-reference", on_click=_remove)


def _describe_reference(model: ModelEvaluation, *, is_given: bool) -> str:
    reference = model.reference
    assert reference is not None
    if reference.kind == "file":
        return f"Neighbours are sought among {count(len(reference.positions()), 'row')} of {quoted(reference.file)}."
    if reference.kind == "training":
        rows = count(len(reference.positions()), "training row")
    else:
        rows = f"half of the rows {model.split.origin}" if model.split else "the other labelled rows"
    return f"{'The reference only repeats these rows. ' * is_given}Neighbours are sought among {rows}."


def add(dropped: list[files.File]) -> None:
    if (evaluation := session.evaluate()) is None:
        return

    def work(_: jobs.Progress) -> jobs.Edit:
        upload = dropped[0].upload()
        choose_reference(evaluation.focus, replace(evaluation.study, reference=upload))  # refuses one that does not fit
        return lambda study: jobs.Outcome(replace(study, reference=upload))

    jobs.start("Reading", work)


def _remove() -> None:
    jobs.apply(lambda study: jobs.Outcome(replace(study, reference=None)))
