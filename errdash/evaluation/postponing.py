"""A slow search for neighbours is put off until a page needs it, so that no first page waits."""

from dataclasses import replace

from errdash.data.dataset import Dataset
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import REJECT_OPTIONS
from errdash.policy.error_scores import get_compared_reference
from errdash.policy.reference_rows import ReferenceRows

QUICK_PAIRS = 1_000_000  # of rows, which are compared in a moment


def list_slow_searches(model: ModelEvaluation, *, for_rule: bool) -> list[tuple[ReferenceRows, Dataset]]:
    """Return what is still to be searched to compare the variants, and for a reject rule, unless that is quick."""
    if model.reference is None or not model.decisions.has_labels:
        return []
    searches = [(get_compared_reference(model.reference, model.tuning), model.test_rows)]
    if for_rule:
        searches += [(model.reference, model.test_rows), (model.reference, model.tuning_rows)]
    pairs = [reference.count_unsearched(rows) * len(reference.rows) for reference, rows in searches]
    return [search for search, size in zip(searches, pairs, strict=True) if size] if max(pairs) > QUICK_PAIRS else []


def postpone_search(evaluation: Evaluation) -> Evaluation:
    """Leave a model without an error score while only a slow search can give one, unless an option asks for it."""
    if evaluation.options.has("variant", "defer_to", *REJECT_OPTIONS):
        return evaluation
    models = {model.name: _postpone_for(model) for model in evaluation.models}
    focus, baseline = models[evaluation.focus.name], models[evaluation.baseline.name]
    unselected = evaluation.unselected and postpone_search(evaluation.unselected)
    return replace(evaluation, models=list(models.values()), focus=focus, baseline=baseline, unselected=unselected)


def _postpone_for(model: ModelEvaluation) -> ModelEvaluation:
    if model.policy.neighbours is None or not list_slow_searches(model, for_rule=True):
        return model
    return replace(model, policy=replace(model.policy, error_score=None, neighbours=None))
