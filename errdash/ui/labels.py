"""The parts of the Labels page: the suspects, the drawn sample, the disagreements, and the files of all three."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.labels import estimates_present, present, sample
from errdash.analyses.rows.queue import Kind, line_up
from errdash.data.verdicts import VerdictLog
from errdash.evaluation.corrected_truth import write_corrected_truth
from errdash.evaluation.evaluation import Evaluation
from errdash.metrics.strata import DEFAULT_SIZE
from errdash.option_kinds import MOST_TO_CHECK
from errdash.problems import InputError
from errdash.render.blocks import Block, Column, Table
from errdash.render.export import to_csv
from errdash.render.markup import file_name
from errdash.study.checked_file import CANNOT_TELL, CHECKED, write_checked
from errdash.study.row_keys import find_rows
from errdash.ui import checked_files, choices, files, jobs, loading, queue, session, show
from errdash.wording import count, quoted

TASK = "task"  # the choice of which queue is shown
DOWNLOAD = ":material/download:"


def choose_task(evaluation: Evaluation) -> str:
    tasks = {"suspects": "Suspects", "sample": "Check a sample"}
    disputed = line_up(evaluation, evaluation.study.verdicts, "disagreements").stop
    if disputed or choices.get(TASK) == "disagreements":
        tasks["disagreements"] = f"Disagreements ({disputed:,})"
    with show.TOOLBAR.get():
        return choices.segments(TASK, "Check", tasks)


def draw_suspects(evaluation: Evaluation) -> None:
    """The chart follows the queue, so that the first row to check is in sight."""
    charts: list[Block] = []

    def draw_queue_and_chart(_: Block) -> None:
        if len(line_up(evaluation, evaluation.study.verdicts, "suspects").positions):
            _draw_work(evaluation, "suspects")
        show.blocks(charts)

    controls = {"mix-ups": charts.append, "queue": draw_queue_and_chart, "sample": lambda _: _offer_sample()}
    show.analysis(present.ANALYSIS, controls)


def _offer_sample() -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="offer-sample"):
        st.button("Check a sample", "to-sample", on_click=choices.update, kwargs={TASK: "sample"})
        show.aside("A few hundred drawn rows give the true accuracy, which suspects alone cannot.")


def draw_sample(evaluation: Evaluation) -> None:
    """Nothing here names a suspect, which would give away the model's answer to a drawn row."""
    drawn = line_up(evaluation, evaluation.study.verdicts, "sample")
    checked = _evaluate_checked(evaluation)
    estimate = list(stamp_blocks(checked.focus, estimates_present.blocks(checked)))
    # One container whatever it holds, so that the queue below keeps its place and its undo.
    with st.container(gap="xsmall"):
        if estimate:
            show.blocks(estimate[:1])
        else:
            hidden = "The model's answer" if evaluation.focus.has_classes else "Each grade"
            show.lead(
                "Check a sample, and learn the true accuracy.",
                f"{hidden} stays hidden. You can stop at any point: fewer checks only widen the interval.",
            )
    if drawn.stop:
        _draw_work(evaluation, "sample")
    if drawn.done == drawn.stop:
        _offer_draw(len(evaluation.study.verdicts.draws), is_first=not drawn.stop)
    show.blocks(estimate[1:])


def _offer_draw(draws: int, *, is_first: bool) -> None:
    with st.form("draw", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input("Rows to draw", 1, MOST_TO_CHECK, DEFAULT_SIZE, 50, key="sample-size", width=160)
        label = "Draw the sample" if is_first else "Draw more"
        st.form_submit_button(label, key="draw-sample", on_click=_draw, args=(draws,), type="primary")


def _draw(draws_seen: int) -> None:
    evaluation = session.evaluate(as_given=None)
    if evaluation is None or len(evaluation.study.verdicts.draws) != draws_seen:  # a second click, or a colleague's
        return
    try:
        draws = sample.draw_sample(evaluation, st.session_state["sample-size"], secrets.randbits(32))
    except InputError as problem:
        session.tell(problem.message)
        return
    jobs.apply(partial(checked_files.take_log, VerdictLog(draws=draws), session.open_access()))


def draw_disagreements(evaluation: Evaluation) -> None:
    disputed = line_up(evaluation, evaluation.study.verdicts, "disagreements")
    words = evaluation.focus.words
    if disputed.stop:
        first = f"People disagree on {words.count(disputed.stop)}."
        show.lead(first, "The given label stands until one is settled. A verdict here replaces the earlier ones.")
    else:
        show.lead("No disagreement is left.")
    if queue.explain_no_queue(session.current()) is None:
        queue.draw_queue("disagreements")
    elif disputed.stop:
        opinions = [disputed.log.disagreements[subject] for subject in disputed.name_subjects(range(disputed.stop))]
        said = [
            "; ".join(f"{each.by or 'A file'}: {words.name(each.label or CANNOT_TELL)}" for each in verdicts)
            for verdicts in opinions
        ]
        numbers = disputed.model.test_rows.numbers()[disputed.positions]
        columns = [Column("Row", list(map(str, numbers))), Column("Verdicts", said)]
        show.table(Table("Who said what", columns, "Each can correct their own line in the file.", key="opinions"))


def _draw_work(evaluation: Evaluation, kind: Kind) -> None:
    """Draw the queue, or where verdicts could not be saved, the file that takes its place."""
    if (reason := queue.explain_no_queue(session.current())) is None:
        queue.draw_queue(kind)
        return
    with st.container(border=True, key="fill-in", gap="xsmall"):
        show.heading("Check these rows in a spreadsheet")
        show.aside(f"{reason} Write the right label or {quoted(CANNOT_TELL)} under {quoted(CHECKED)} instead.")
        table = partial(_tabulate_checked, evaluation, with_suspects=kind == "suspects")
        _offer_file("Download the rows to check", "to-check", table, type="primary")
        _ask_for_file()


def _tabulate_checked(evaluation: Evaluation, *, with_suspects: bool = False) -> pd.DataFrame:
    rows, log = evaluation.focus.file_rows, evaluation.study.verdicts
    if not with_suspects:
        return write_checked(rows, log)
    suspects = line_up(evaluation, log, "suspects")
    places = range(min(suspects.stop, MOST_TO_CHECK))
    return write_checked(rows, log, find_rows(rows, [key for key, _ in suspects.name_subjects(places)]))


def _tabulate_truth(evaluation: Evaluation) -> pd.DataFrame:
    return write_corrected_truth(_evaluate_checked(evaluation))


def _evaluate_checked(evaluation: Evaluation) -> Evaluation:
    return (session.evaluate(as_given=None) if evaluation.options.as_given else None) or evaluation


def _offer_file(label: str, key: str, tabulate: Callable[[], pd.DataFrame], **look: Any) -> None:
    name = f"{file_name(f'{session.model().name} {key}')}.csv"
    files.draw_download(label, key, name, lambda: to_csv(tabulate()), icon=DOWNLOAD, **look)


def _ask_for_file() -> None:
    loading.draw_uploader("Drop the filled-in file here", "checked", checked_files.add)


def draw_files(evaluation: Evaluation) -> None:
    now, log = session.current(), evaluation.study.verdicts
    kept = () if now.access is None else now.access.to_read().verdicts.verdicts
    if (loose := len(log.verdicts) - len(kept)) > 0:
        show.aside(f"No project holds {count(loose, 'verdict')} from your file, which so count only under this link.")
    if log.verdicts:
        with st.container(horizontal=True, key="label-files"):
            _offer_file("Download the verdicts", "checked", partial(_tabulate_checked, evaluation))
            _offer_file("Download the corrected labels", "corrected-truth", partial(_tabulate_truth, evaluation))
    if queue.explain_no_queue(now) is None:
        with st.expander("Check in a spreadsheet, or add a file of verdicts", type="compact"):
            table = partial(_tabulate_checked, evaluation, with_suspects=choices.get(TASK) != "sample")
            _offer_file("Download the rows to check", "to-check", table)
            _ask_for_file()
