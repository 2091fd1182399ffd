"""Controls for seeds and folds. They appear only where the files seem to hold some."""

import streamlit as st

from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.schema import run_column
from errdash.study import related_files
from errdash.ui import choices

_MODELS = ("model", "baseline")  # joining files, or parting them, renames the models


def offer(evaluation: Evaluation) -> None:
    """The buttons that settle a doubt about runs."""
    doubted = {doubt.option for doubt in notes.list_doubts(evaluation.focus)}
    if "run_pattern" in doubted:
        use, refusal = {"run_pattern": related_files.USUAL_RUN_PATTERN}, "They are separate models"
        stale = ["run", *_MODELS]
    elif "run" in doubted:
        use, refusal = {"run": run_column.list_candidates(evaluation.focus.all_rows)[0]}, "Pool the rows"
        stale = []
    else:
        return
    with st.container(horizontal=True):
        st.button("Use as runs", "use-runs", on_click=choices.update, args=(stale,), kwargs=use, type="primary")
        st.button(refusal, "refuse-runs", on_click=choices.update, kwargs={"run": run_column.OFF})


def picker(evaluation: Evaluation) -> None:
    whole, options = evaluation.focus.all_rows, evaluation.options
    if options.run_pattern is not None or related_files.find_likely_runs(evaluation.reported):

        def store(join: bool) -> None:
            pattern, column = (related_files.USUAL_RUN_PATTERN, None) if join else (None, run_column.OFF)
            choices.update(_MODELS, run_pattern=pattern, run=column)

        st.toggle("Files are runs", **choices.bind("files-are-runs", options.run_pattern is not None, store))
    in_use = run_column.get_run_column(whole)
    offered = dict.fromkeys(filter(None, [in_use, *run_column.list_candidates(whole)]))
    if offered and options.run_pattern is None:
        names = {name: name for name in offered} | {run_column.OFF: "None: pool the rows"}
        meaning = "The column of seeds or folds. Each run is evaluated alone, and verdicts allow for their spread."
        choices.select("run", "Runs", names, in_use or run_column.OFF, help=meaning)
