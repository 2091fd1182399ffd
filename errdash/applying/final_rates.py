"""What labels show of the final answers, where another model or a set of labels takes the doubtful rows."""

from dataclasses import replace

import numpy as np

from errdash.applying.counts import allow_for_groups
from errdash.applying.coverage import NO_KNOWN_ROW, JudgedCoverage, assign_pools, judge_pools
from errdash.applying.decide import Decided
from errdash.applying.findings import Observed
from errdash.applying.reference import MISSED, RATES, RIGHT, UNLABELLED, WRONG, Reference
from errdash.applying.rule import SavedRule
from errdash.applying.sample import SampledRates
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate

# Why a rate is undefined, for `words.fill`.
LACKS_ANSWERS = "This needs the other model's answer for every deferred {row} with a label."


class FinalRate:
    """The errors of a cascade, or the coverage of label sets, for any period."""

    def __init__(self, reference: Reference, decided: Decided, *, is_drawn: bool) -> None:
        key, outcomes = reference.final_rate, decided.final_outcomes
        assert key is not None and outcomes is not None and decided.truth is not None
        self.key, self._design_effect, self._decided = key, reference.design_effect, decided
        self._outcomes, self._has_label = outcomes, decided.truth >= 0
        # The outcomes serve as the cells of a single stratum.
        self._sample = SampledRates(replace(reference, rates={key: None}), decided, outcomes) if is_drawn else None

    def estimate(self, index: Array | slice, clustering: float) -> Estimate:
        rows = np.arange(len(self._outcomes))[index]
        labelled = rows[self._has_label[rows]]
        if (self._outcomes[labelled] == UNLABELLED).any():
            return Estimate.undefined(LACKS_ANSWERS)
        if self._sample is not None:
            return self._sample.estimate_rates(index, clustering)[1][self.key]
        if not len(labelled):
            return Estimate.undefined("No such {row} has a label yet.")
        sampling = self._decided.sampling.take(labelled)
        is_hit = self._outcomes[labelled] == (WRONG if self.key == "cascade_error" else RIGHT)
        return allow_for_groups(sampling.share(is_hit), sampling, self._design_effect)


def judge_sets(
    rule: SavedRule, decided: Decided, observed: Observed | None, clustering: float
) -> tuple[JudgedCoverage, ...]:
    """Return the verdict on the model's classes, and then on each that has labels. Rare ones are judged together."""
    sets, truth, outcomes = rule.policy.label_sets, decided.stated_truth, decided.final_outcomes
    if sets is None or observed is None or truth is None or outcomes is None:
        return ()
    labelled = np.flatnonzero(truth >= 0)
    sampling, size = decided.sampling.take(labelled), len(sets.classes) + 1
    pools = assign_pools(sets, rule.true_classes)[truth[labelled]] + 1  # unknown classes come first
    is_covered, design_effect = outcomes[labelled] == RIGHT, rule.reference.design_effect
    of_all = of_known = observed.rates["set_coverage"]
    has_unknown = of_all.value is not None and not pools.all()
    if has_unknown and observed.is_drawn:
        of_known = _estimate_known_coverage(rule.reference, decided, labelled[pools == 0], clustering)
    elif has_unknown:
        of_known = allow_for_groups(sampling.share(is_covered, pools > 0, NO_KNOWN_ROW), sampling, design_effect)
    shares = []
    if not (sets.is_pooled or observed.is_drawn or of_known.value is None):
        by_pool = sampling.shares(is_covered, pools, size)[1:]
        shares = [allow_for_groups(share, sampling, design_effect) for share in by_pool]
    overall, *by_class = judge_pools(sets, rule.calibration_rows, pools, sampling, of_known, shares)
    return replace(overall, with_unknown=of_all if has_unknown else None), *by_class


def _estimate_known_coverage(reference: Reference, decided: Decided, unknown: Array, clustering: float) -> Estimate:
    """From a drawn sample. The `unknown` rows get an outcome of their own, which the rate leaves out."""
    assert decided.final_outcomes is not None
    outcomes, rate = decided.final_outcomes.copy(), RATES["set_coverage"]
    outcomes[unknown] = MISSED
    among = rate.among.copy()
    among[:, MISSED] = False
    of_known = replace(rate, among=among, otherwise=NO_KNOWN_ROW)
    return SampledRates(reference, decided, outcomes).estimate_rates(slice(None), clustering, [of_known])[1][rate.key]
