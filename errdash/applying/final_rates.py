"""What labels show of the final answers, where another model or a set of labels takes the doubtful rows."""

from dataclasses import replace

import numpy as np

from errdash.applying.counts import allow_for_groups
from errdash.applying.coverage import RISK, JudgedCoverage, assign_pools, judge_coverage
from errdash.applying.decide import Decided
from errdash.applying.findings import Observed
from errdash.applying.reference import RIGHT, UNLABELLED, WRONG, Reference
from errdash.applying.rule import SavedRule
from errdash.applying.sample import SampledRates
from errdash.metrics.arrays import Array, count_codes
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


def judge_sets(rule: SavedRule, decided: Decided, observed: Observed | None) -> tuple[JudgedCoverage, ...]:
    """Return the verdict on all rows, and then on each class that has labels. Rare classes are judged together."""
    sets, truth, outcomes = rule.policy.label_sets, decided.stated_truth, decided.final_outcomes
    if sets is None or observed is None or truth is None or outcomes is None:
        return ()
    labelled = np.flatnonzero(truth >= 0)
    sampling, size = decided.sampling.take(labelled), len(sets.classes) + 1
    pools = assign_pools(sets, rule.true_classes)[truth[labelled]] + 1  # unknown classes come first
    rows, masses = count_codes(pools, sampling.counts, size)[1:], sampling.totals(pools, size)[1:]
    # Each threshold's chance counts in the whole by its classes' share of the new rows.
    variance = np.sum(np.square(masses / (masses.sum() or 1)) / rule.calibration_rows)
    overall_rows = 1 / variance if variance else max(rule.calibration_rows)
    overall = judge_coverage((), observed.rows, observed.rates["set_coverage"], sets.target, overall_rows, RISK)
    if sets.is_pooled or observed.is_drawn or overall.observed.value is None:
        return (overall,)
    shares, present = sampling.shares(outcomes[labelled] == RIGHT, pools, size)[1:], np.flatnonzero(rows)
    by_class = []
    for pool in present:
        labels = sets.shared if sets.classes[pool] in sets.shared else (sets.classes[pool],)
        share = allow_for_groups(shares[pool], sampling, rule.reference.design_effect)
        calibration_rows, risk = rule.calibration_rows[pool], RISK / len(present)
        by_class.append(judge_coverage(labels, int(rows[pool]), share, sets.target, calibration_rows, risk))
    return overall, *by_class
