"""What a cascade defers and gets right, against each of its two models alone."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.data.cache import cached
from errdash.data.variants import Variant, list_variants
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import LEVEL, Difference, compare_paired_errors, holm
from errdash.policy import deferral
from errdash.policy.cascade import HIGHEST
from errdash.policy.policy import Decisions
from errdash.render.plain_data import Json

TESTED_SHARES = 20  # steps of 5% of the rows
NEARLY_ALL = 0.9  # a cascade that must defer this share saves next to nothing


@dataclass(frozen=True)
class Point:
    """The cascade at one threshold."""

    deferred_share: float
    accuracy: float


@dataclass(frozen=True)
class Prospects:
    """What a cascade can reach on some rows, whatever its threshold is now."""

    alone: tuple[float, float]  # the accuracy of the first model, and of the second
    matching: Point | None  # the least share at which it is right as often as the better of them
    best: Point
    beats_both: tuple[float, float] | None  # the shares between which it does so beyond chance

    @property
    def better(self) -> int:
        """The place of the better model. On a tie it is the first, which needs no other."""
        return int(self.alone[1] > self.alone[0])

    @property
    def saves_little(self) -> bool:
        return self.matching is not None and self.matching.deferred_share >= NEARLY_ALL


def decide_unseen_rows(model: ModelEvaluation) -> Decisions:
    """Return the decisions that a cascade is judged by: on the test rows, less any that trained its error score."""
    return without_training_rows(model).decisions


@cached
def measure_accuracy(decisions: Decisions) -> Estimate:
    return decisions.dataset.sampling.share(~decisions.cascade_errors())


@cached
def measure_error_rate(decisions: Decisions) -> Estimate:
    return decisions.dataset.sampling.share(decisions.cascade_errors())


@cached
def measure_deferred_share(decisions: Decisions) -> Estimate:
    return decisions.dataset.sampling.share(decisions.doubtful())


@cached
def compare_with_better(decisions: Decisions) -> Difference:
    """Return the cascade's accuracy minus the better model's, with the paired test."""
    errors_alone = deferral.mark_errors_alone(decisions)[find_prospects(decisions).better]
    return compare_paired_errors(errors_alone, decisions.cascade_errors(), decisions.dataset.sampling)


def find_prospects(decisions: Decisions) -> Prospects:
    return _find_prospects(deferral.without_reject_rule(decisions))


@cached
def _find_prospects(decisions: Decisions) -> Prospects:
    curve, sampling = deferral.trace_cascade(decisions), decisions.dataset.sampling

    def measure(limit: float) -> Point:
        return Point(float(curve.deferred_share(limit)), float(curve.accuracy(limit)))

    first, second = (1 - sampling.total(errors) / curve.rows.total for errors in deferral.mark_errors_alone(decisions))
    matching, best = deferral.find_matching_limit(decisions), measure(curve.find_cheapest_limit(curve.errors))
    beats_both = _find_shares_beating_both(decisions) if best.accuracy > max(first, second) else None
    return Prospects((first, second), None if matching is None else measure(matching), best, beats_both)


def find_thriftier_variant(model: ModelEvaluation) -> tuple[Variant, float] | None:
    """Where the cascade saves little, return the variant that matches with the least share deferred, and that share.

    Learned and neighbour variants are left out, since each would first need a fit or a search.
    """
    decisions = decide_unseen_rows(model)
    if model.has_training_rows or not find_prospects(decisions).saves_little:
        return None
    shares = {}
    for variant in list_variants(decisions.relabelled_rows):
        policy = replace(decisions.policy, error_score=variant, predictor=None, neighbours=None, rejection=None)
        rival = replace(decisions, policy=policy)
        if (limit := deferral.find_matching_limit(rival)) is not None:
            shares[variant] = float(deferral.trace_cascade(rival).deferred_share(limit))
    thrifty = [(variant, share) for variant, share in shares.items() if share < NEARLY_ALL]
    return min(thrifty, key=lambda pair: pair[1], default=None)


def _find_shares_beating_both(decisions: Decisions) -> tuple[float, float] | None:
    """Return the ends of the stretch around the clearest gain.

    The best point was picked for its errors, so a test of it would flatter. The tested shares are fixed without a look
    at the errors, and Holm's correction allows for their number. To beat both models takes the larger of two p-values.
    """
    curve, sampling = deferral.trace_cascade(decisions), decisions.dataset.sampling
    scores, errors_alone = deferral.rank_for_deferral(decisions), deferral.mark_errors_alone(decisions)
    limits = np.unique(curve.rows.quantiles(TESTED_SHARES).clip(max=HIGHEST))[::-1]
    p_values = []
    for limit in limits:
        errors = decisions.mark_errors_at(scores > limit)
        gains = [compare_paired_errors(alone, errors, sampling) for alone in errors_alone]
        p_values.append(max(gain.p if (gain.estimate.value or 0) > 0 else 1.0 for gain in gains))
    is_clear = np.array(holm(p_values)) < LEVEL
    if not is_clear.any():
        return None
    stretch = np.cumsum(~is_clear)
    shares = curve.deferred_share(limits[is_clear & (stretch == stretch[np.argmin(p_values)])])
    return float(shares[0]), float(shares[-1])


def suggest_error_target(decisions: Decisions) -> float:
    """Return a whole percentage that lies three standard errors above the better model's error rate."""
    sampling = decisions.dataset.sampling
    rates = (sampling.mean(errors.view(np.int8)) for errors in deferral.mark_errors_alone(decisions))
    target = min(rate.mean + 3 * rate.error for rate in rates)
    return float(np.clip(np.ceil(100 * target), 1, 99) / 100)


def to_json(model: ModelEvaluation) -> Json:
    decisions = decide_unseen_rows(model)
    matching = find_prospects(decisions).matching
    return {
        "to": decisions.fallback.name,
        "deferred": decisions.action_totals()["defer"],
        "accuracy": measure_accuracy(decisions).to_dict(),
        "matches_from": matching and matching.deferred_share,
    }
