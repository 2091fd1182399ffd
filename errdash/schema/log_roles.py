"""The roles in an evaluation log. Its format settles them, so no field of a question can take one."""

from dataclasses import replace

from errdash.schema.assignment import Roles
from errdash.tables.upload import Sheet
from errdash.wording import count, quote_list, quoted

_MOST_ANSWERS = 6  # each is tried, and a log can hold hundreds of tasks


def add_log_roles(sheet: Sheet, given: Roles) -> Roles:
    """Return the roles to start detection from. A user who names a truth or an output reads the log their own way."""
    if not sheet.is_log:
        return given
    stated = Roles(correct="correct") if "correct" in sheet.frame else Roles(truth="y_true", logits=("logits",))
    outputs = (given.pred, *given.probabilities, *given.logits, *given.score)
    chosen = {*given.truth_columns, given.correct, *outputs} - {None}
    if not chosen <= stated.used_columns() or stated.used_columns() & set(given.ignored):
        return given
    # A document comes from the data set. Metadata may come from the solver, and so hold a confidence.
    fields = [name for name in sheet.frame if name.startswith("doc.") and name not in given.used_columns()]
    return replace(
        given,
        correct=stated.correct,
        truth=stated.truth,
        logits=() if given.confidence else stated.logits,
        id=given.id or (None if "id" in given.ignored else "id"),
        ignored=(*given.ignored, *fields),
    )


def ask_about_log(sheet: Sheet, given: Roles, sheets: list[str]) -> tuple[str, str, dict[str, Roles]] | None:
    """Return the question that comes before any figure, its option, and its answers by what each says.

    Ungraded rows are asked about, since the harness's figure leaves them out and so flatters a run that failed on them.
    """
    if sheet.question and given.sheet is None:
        answers = {f"Judge {quoted(name)}": replace(given, sheet=name) for name in sheets[:_MOST_ANSWERS]}
        return f"{sheet.question} Choose what to judge: {quote_list(sheets, 20)}.", "sheet", answers
    if given.unanswered or "correct" not in sheet.frame or not (ungraded := sheet.frame["correct"].isna().sum()):
        return None
    question = (
        f"{count(ungraded, 'row')} of {len(sheet):,} ended in an error or got no grade, and the log's own figure "
        "leaves such rows out. Run them again, or choose “wrong” to count them as wrong or “skip” to leave them out."
    )
    answers = {
        "The ungraded rows count as wrong": replace(given, unanswered="wrong"),
        "The ungraded rows are left out": replace(given, unanswered="skip"),
    }
    return question, "unanswered", answers
