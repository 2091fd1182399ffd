"""From the visitor's choices to the data and the evaluation that this run of a page shows."""

from contextvars import ContextVar
from dataclasses import dataclass

from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.study.study import Study
from errdash.ui import asking, choices, versions


@dataclass(frozen=True)
class Current:
    """Lives for one run only: between runs, a session holds nothing but a handle."""

    study: Study
    evaluation: Evaluation | None


_current: ContextVar[Current] = ContextVar("current")


def current() -> Current:
    return _current.get()


def evaluation() -> Evaluation:
    found = current().evaluation
    assert found is not None, "the shell shows the Data page until a model is loaded"
    return found


def view() -> ModelEvaluation:
    return evaluation().focus


def begin() -> Current:
    found = Current(versions.study(), evaluate())
    _current.set(found)
    return found


def evaluate(**changed: str | None) -> Evaluation | None:
    """Under the visitor's choices, with these changes. A choice that cannot hold is dropped, with a word."""
    study = versions.study()
    if not study.models:
        return None
    chosen = {key: text for key, text in (choices.everything() | changed).items() if text is not None}
    found, ignored = asking.evaluate(study, chosen)
    for reason in dict.fromkeys(ignored.values()):
        versions.tell(reason, "warning")
    choices.update(list(ignored))
    for name in asking.BY_HAND:  # one that a link gives without its score is for the score in view
        if choices.get(name):
            choices.update([name], **{asking.key_for(name, found.focus): choices.get(name)})
    return found
