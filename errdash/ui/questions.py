"""Questions that hold figures back until they are answered, each with the buttons that answer it."""

from dataclasses import replace

import streamlit as st

from errdash.analyses.comparison.one_truth import TruthQuestion, require_one_truth
from errdash.building.sampling_columns import NO_WEIGHT
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.study.study import Source, Study
from errdash.ui import choices, jobs, session, show
from errdash.ui.url_options import WeightQuestion
from errdash.wording import quoted


def ask_for_weights(question: WeightQuestion, study: Study) -> None:
    show.notice(question.message, "doubt", "No figure is shown until this is settled.")
    columns = _list_shared_numbers(study)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        unweighted = {"weight": NO_WEIGHT}
        st.button("All rows weigh the same", "no-weights", on_click=choices.update, kwargs=unweighted, type="primary")
        if columns:
            bound = choices.bind("other-weight", None, lambda name: choices.update(weight=name), columns)
            st.selectbox("Or weigh by", columns, None, placeholder="Choose a column", width=260, **bound)


def _list_shared_numbers(study: Study) -> list[str]:
    """Return the columns of numbers that every model has, and that have no role."""
    first, *others = (rows.sample or rows for rows in study.models)
    return [
        str(name)
        for name, column in first.table.items()
        if column.dtype.kind in "iuf" and name not in first.column_roles and all(name in rows.table for rows in others)
    ]


def offer_truths(evaluation: Evaluation) -> None:
    """Where two models have the same rows with other labels, either one's can become the truth of both."""
    try:
        require_one_truth(evaluation.baseline, evaluation.rivals)
    except TruthQuestion as question:
        first, second = (_find_source(evaluation.study, model) for model in question.models)
        if first is None or second is None or first is second:
            return
        with st.container(horizontal=True):
            for place, (model, pair) in enumerate(
                zip(question.models, [(first, second), (second, first)], strict=True)
            ):
                with st.container(border=True, width=300, gap="xsmall"):
                    show.heading(f"The labels of {quoted(model.name)}")
                    keys = tuple(map(session.source_key, pair))
                    st.button("Judge both on these", f"use-truth-{place}", on_click=_lend_truth, args=keys)


def _find_source(study: Study, model: ModelEvaluation) -> Source | None:
    holding = (source for source in study.sources if any(rows.cache is model.cache for rows in source.models))
    return next(holding, None)


def _lend_truth(lender_key: str, borrower_key: str) -> None:
    if (lender := session.find_source(lender_key)) is None:
        return

    def read(old: Source) -> Source:
        # Exactly as before, or the lender's predictions would be found as a further model.
        truth, one_hot = lender.roles.truth, lender.roles.one_hot
        ignored = (*old.roles.ignored, *old.roles.truth_columns)
        roles = replace(old.roles, truth=truth, one_hot=one_hot, ignored=ignored, exact=True)
        return Source.read(old.upload, roles, lender.truth_file or lender.upload)

    jobs.reread(borrower_key, read)
