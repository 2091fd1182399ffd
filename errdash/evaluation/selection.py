"""A selection: the rows that a mark stands for, as conditions on the user's columns and on errdash's own.

errdash's own columns begin with @, so that they cannot be taken for the file's:

    @truth, @prediction   a label, under the decision in force. A row without an answer has no prediction
    @outcome              right or wrong; missing inside a band
    @cell                 tp, fp, fn or tn, as the counts of the positive label have it
    @zone                 pass, flag or review, by the decision rule alone
    @decision             accept, pass, flag or review, by the whole policy
    @score                the positive label's score, in the units shown
    @probability          the positive label's probability, as calibration bins it
    @top_probability      the predicted label's probability, likewise
    @KEY                  the scoring variant of that key, in the units shown
    @change               fixed or broken, against the baseline
"""

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.conditions import Where, match_dataset, match_rows
from errdash.data.dataset import error_mask
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.policy.policy import ACTIONS
from errdash.problems import Unavailable
from errdash.wording import quoted


def match_selection(evaluation: Evaluation, selection: Where) -> Array:
    """Return which of the focus model's single test rows are selected."""
    model = evaluation.focus.single_rows
    own = tuple(condition for condition in selection if condition.column.startswith("@"))
    is_selected = np.ones(len(model.test_rows), bool)
    if others := tuple(condition for condition in selection if condition not in own):
        is_selected &= match_dataset(model.test_rows, others)
    if own:
        table = pd.DataFrame({condition.column: compute_column(model, condition.column) for condition in own})
        is_selected &= match_rows(table, own)
    return is_selected


def compute_column(model: ModelEvaluation, name: str) -> Array | pd.Categorical:
    """Return one of errdash's own columns, for each test row."""
    decisions = model.decisions
    rows = decisions.relabelled_rows
    match name:
        case "@truth":
            return pd.Categorical.from_codes(rows.truth, rows.classes)
        case "@prediction":
            predicted = scores.require_predicted(rows.output)
            return pd.Categorical.from_codes(np.where(decisions.in_band(), -1, predicted), rows.classes)
        case "@outcome":
            return pd.Categorical.from_codes(np.where(decisions.in_band(), -1, error_mask(rows)), ("right", "wrong"))
        case "@decision":
            return pd.Categorical.from_codes(decisions.actions(), ACTIONS)
        case "@score":
            score = model.class_question.score()
            return score.scale.show(score.values)
    raise Unavailable(f"There is no column {quoted(name)}.")
