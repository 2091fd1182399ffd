"""What checking has changed: the counts, and the figures as given beside those as corrected."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.analyses.labels import estimates
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.suspects import count_suspects
from errdash.metrics.label_issues import WrongLabels
from errdash.render.plain_data import Json, estimates_to_json
from errdash.study.row_keys import find_rows, has_single_rows, name_subject


@dataclass(frozen=True)
class Progress:
    """Among the test rows. One that runs repeat counts once."""

    checked: int  # with any verdict, "cannot tell" included
    changed: int


def measure_progress(model: ModelEvaluation) -> Progress:
    if not model.verdicts.verdicts:
        return Progress(0, 0)
    rows, about = model.test_rows, name_subject(model.test_rows)
    positions = find_rows(rows, [key for key, subject in model.verdicts.standing if subject == about])
    positions = positions[positions >= 0]
    return Progress(len(positions), int(np.count_nonzero(rows.truth[positions] != rows.given_truth[positions])))


def judge_as_given(model: ModelEvaluation) -> ModelEvaluation:
    """Return the same decisions, judged by the labels as given."""
    return replace(model, test_rows=model.given_rows)


def list_figures(model: ModelEvaluation) -> list[Metric]:
    keys = ("accuracy", "precision", "recall") if model.has_positive else ("accuracy",)
    return [METRICS[key] for key in keys]


def count_wrong_labels(model: ModelEvaluation) -> WrongLabels | None:
    """Return None for counts, and for rows that were picked by their answers."""
    return count_suspects(model.given_rows) if has_single_rows(model.test_rows) and not model.selection else None


def to_json(model: ModelEvaluation) -> Json:
    """It counts the suspects without ranking them, which would slow every report."""
    if not has_single_rows(model.test_rows):
        return {"label_check": None}
    progress = measure_progress(model)
    wrong = count_wrong_labels(model)
    return {
        "label_check": {
            "checked": progress.checked,
            "changed": progress.changed,
            "suspects": None if wrong is None else wrong.count,
            "as_given": estimates_to_json(judge_as_given(model), list_figures(model)) if progress.checked else None,
            "estimated": estimates.to_json(model),
        }
    }
