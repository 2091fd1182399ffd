"""The answers that open a report, for someone who has never heard of ROC."""

from collections.abc import Callable
from dataclasses import dataclass

from errdash.content import calibration, classification, comparison, failures, overview, rejection
from errdash.content.overview import if_available
from errdash.evaluation import notes, side_columns
from errdash.evaluation.comparison import Comparison, compare
from errdash.evaluation.conditions import describe
from errdash.evaluation.model import row_count
from errdash.evaluation.settings import View
from errdash.evaluation.study import Evaluation

MOST_COMPARED = 8


@dataclass(frozen=True)
class Answer:
    question: str
    sentences: list[str]


def comparisons(evaluation: Evaluation) -> list[Comparison]:
    first, *others = evaluation.views
    return compare(first, others)


def answers(view: View) -> list[Answer]:
    failing: list[Callable[[View], str]] = [classification.commonest_mistake]
    if side_columns.usable(view.model):
        failing.insert(0, failures.weak_spot_sentence)
    writers: dict[str, list[Callable[[View], str]]] = {
        "How often is it right?": [overview.headline, overview.finding],
        "Can its confidence be trusted?": [calibration.sentence],
        "How much can be automated?": [rejection.overview_sentence, rejection.automation_sentence],
        "Where does it fail?": failing,
    }
    found = []
    for question, each in writers.items():
        sentences = [text for write in each if (text := if_available(write, view))]
        found.append(Answer(question, sentences or ["This file does not hold what it would take to tell."]))
    return found


def everything(evaluation: Evaluation) -> list[Answer]:
    """The answers about the chosen model, and which model is better."""
    own, compared = answers(classification.working_view(evaluation.focus)), comparisons(evaluation)
    sentences = [comparison.sentence(one) for one in compared[:MOST_COMPARED]]
    if len(compared) > MOST_COMPARED:
        sentences.append(f"{len(compared) - MOST_COMPARED} more models are in the table of all models.")
    return [*own, Answer("Which model is better?", sentences)] if compared else own


def narrowing(evaluation: Evaluation) -> str:
    """Empty unless a filter is on."""
    if not evaluation.where:
        return ""
    rows, of = row_count(evaluation.focus.model), row_count(evaluation.unfiltered(evaluation.focus))
    return (
        f"This covers only the {rows:,} of {of:,} rows where {describe(evaluation.where)}, not the model as a whole. "
        "If those rows were picked for their errors, they look somewhat worse than new ones will."
    )


def caveats(view: View) -> list[str]:
    return [*notes.all_notes(view), "The results carry over only to new data that are like these."]
