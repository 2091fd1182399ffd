"""How well the chosen variant tells rows of unknown classes from known ones."""

from errdash.analyses.errors import shifts
from errdash.data.dataset import unknown_mask
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.metrics.ranking import ROC_AUC
from errdash.metrics.significance import Difference, SegmentedRows, compare_paired_areas
from errdash.problems import Unavailable


def _rank_on_unknown(model: ModelEvaluation) -> shifts.Ranking:
    _ = model.variant  # without one, the file says why
    ranking = shifts.rank_on_unknown(model)
    if ranking is None:
        raise Unavailable("This needs rows of unknown classes beside known ones. Name their label with --unknown.")
    return ranking


def _estimate_unknown_area(model: ModelEvaluation) -> Estimate:
    return next(entry.estimate for entry in _rank_on_unknown(model).entries if entry.variant == model.variant)


def _compare_unknown_areas(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
    sampling = first.decisions.decided_rows.sampling

    def place_rows(model: ModelEvaluation) -> SegmentedRows:
        scores, is_unknown = model.error_question().ranked(), unknown_mask(model.decisions.decided_rows)
        return SegmentedRows.of(scores, is_unknown, sampling)

    return compare_paired_areas(ROC_AUC, place_rows(first), place_rows(second), sampling)


# fmt: off
UNKNOWN_METRICS = (
    Metric("unknown_roc_auc", "Unknown ROC-AUC", "The chance that an unknown {row} looks more wrong than a known one.",
           _estimate_unknown_area, paired=_compare_unknown_areas),
    Metric("unknown_fpr_at_95", "FPR at 95%", "The share of known {rows} flagged to catch 95% of the unknown ones.",
           lambda model: _rank_on_unknown(model).false_rates[model.variant], higher_is_better=False, is_percent=True),
)
# fmt: on
