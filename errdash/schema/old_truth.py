"""Whether a column such as "label" holds a file's old truth, or the model's own answers."""

import numpy as np

from errdash.data.dataset import Dataset, scored_rows
from errdash.schema.assignment import Roles
from errdash.schema.names import parse_name
from errdash.schema.rereading import measure_fit

_LEAST_FIT = 0.2  # below it, the scores may be about something else, such as how sure the model is of its label


def is_judged_on_own_labels(model: Dataset, roles: Roles) -> bool:
    """Return whether a file, read without its truth file, has outputs that follow its labels but do not decide them."""
    outputs = [*filter(None, [roles.pred]), *roles.score_columns]
    is_named = len(roles.score_columns) > 1 or any(parse_name(name).is_output for name in outputs)
    model = scored_rows(model)
    if model.is_graded or not is_named or len(model.classes) < 2 or measure_fit(model) < _LEAST_FIT:
        return False
    if model.labels is not None:
        return not np.array_equal(model.labels.truth, model.labels.predicted)
    output = model.output
    if roles.pred:
        return True
    if single := output.single_score:  # a model's predictions split its scores at some threshold
        is_class = model.truth == single.class_code
        return bool(single.values[is_class].min() < single.values[~is_class].max())
    scores = output.logits if output.probabilities is None else output.probabilities
    if scores is None:
        return False
    if len(model.classes) == 2:
        margins = scores[:, 1] - scores[:, 0]
        return bool(margins[model.truth == 1].min() < margins[model.truth == 0].max())
    return bool((scores[np.arange(len(model)), model.truth] < scores.max(axis=1)).any())
