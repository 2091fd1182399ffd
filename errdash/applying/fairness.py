"""Whether the labels that have arrived are a fair sample for a rate. Who got a label is all the evidence there is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from errdash.applying.counts import OUTCOMES, Totals
from errdash.applying.decide import Decided
from errdash.applying.reference import STRATA, UNLABELLED, Reference
from errdash.metrics import shift
from errdash.metrics.arrays import Array, count_codes

ALL_STRATA = np.arange(STRATA + 1)
# Labels are uneven when one kind of row has them so many times as often as the others, beyond chance.
UNEVEN_FACTOR = 1.1
UNEVEN_RISK = 0.002

# How labels were picked
BY_CLASS, BY_DECISION, BY_PREDICTION, BY_SCORE = "class", "decision", "prediction", "score"


@dataclass(frozen=True, eq=False)
class Arrivals:
    """Which rows have a label, where only some have. Weights play no part in that."""

    reference: Reference
    rows: Totals
    by_truth: Array  # (strata, classes): the rows with a label
    by_prediction: Array  # (strata, classes, 2): the rows with a label, and those without

    @classmethod
    def of(cls, reference: Reference, rows: Totals, decided: Decided, cells: Array, index: Array | slice) -> "Arrivals":
        assert decided.truth is not None
        counts = None if decided.sampling.counts is None else decided.sampling.counts[index]
        truth, shape = (
            decided.truth[index],
            (len(ALL_STRATA), len(decided.classes) + 2),
        )  # also no label, and an unknown class
        first = (cells[index] // OUTCOMES).astype(np.int32) * shape[1] + 1  # a code of -1 comes before it
        by_truth = count_codes(first + truth, counts, shape[0] * shape[1]).reshape(shape)[:, 1:]
        codes = 2 * (first + decided.predicted[index]) + (truth < 0)
        by_prediction = count_codes(codes, counts, 2 * shape[0] * shape[1]).reshape(*shape, 2)
        return cls(reference, rows, by_truth, by_prediction)

    def find_bias(self, strata: Array) -> str | None:
        """Return what the labels in these strata were picked by, or None if they look like a random sample."""
        by_prediction = self.by_prediction[strata]
        if not by_prediction[..., 1].any():
            return None
        # A few labels of one class are no surprise within a sample that is fair as a whole.
        if self._has_one_class(strata) and (len(strata) == len(ALL_STRATA) or self.find_bias(ALL_STRATA)):
            return BY_CLASS
        if self._is_uneven(by_prediction.sum(axis=1)):
            return BY_DECISION
        if self._is_uneven(by_prediction.sum(axis=0)):
            return BY_PREDICTION
        return BY_SCORE if any(self._follows_score(stratum) for stratum in strata[strata < STRATA]) else None

    def _has_one_class(self, strata: Array) -> bool:
        return bool(np.count_nonzero(self.by_truth[strata].sum(axis=0)) == 1)

    @property
    def _design_effect(self) -> float:
        """Labels may arrive a group at a time."""
        return max(self.reference.flagged.design_effect, self.reference.reviewed.design_effect)

    def _is_uneven(self, kinds: Array) -> bool:
        """Whether one kind of row has labels more or less often than the others. A kind is (with, without)."""
        kinds = kinds[kinds.any(axis=1)] / self._design_effect
        if len(kinds) < 2:
            return False
        risk = UNEVEN_RISK / max(1, len(kinds) / len(ALL_STRATA))
        for own, others in zip(kinds, kinds.sum(axis=0) - kinds, strict=True):
            share, other_share = own[0] / own.sum(), others[0] / others.sum()
            differs = shift.differ_by(share, other_share, UNEVEN_FACTOR)
            if differs and shift.p_value(share, own.sum(), other_share, others.sum()) < risk:
                return True
        return False

    def _follows_score(self, stratum: int) -> bool:
        """Whether the rows with a label looked more or less likely to be wrong than the others.

        That is so where the highest scores were checked first, and also where one class is reported more often.
        """
        fit, by_outcome = self.reference.fits[stratum], self.rows.by_fit[stratum]
        labelled, waiting = by_outcome[:UNLABELLED].sum(axis=0), by_outcome[UNLABELLED]
        if fit is None or not labelled.any() or not waiting.any():
            return False
        own, others, both = (np.average(fit.chances, weights=rows) for rows in (labelled, waiting, labelled + waiting))
        if not shift.differ_by(own, others, UNEVEN_FACTOR):
            return False
        spread = np.average(np.square(fit.chances - both), weights=labelled + waiting)
        variance = spread * (1 / labelled.sum() + 1 / waiting.sum()) * self._design_effect
        return bool(chdtrc(1, (own - others) ** 2 / variance) < UNEVEN_RISK / STRATA)  # each stratum is tested
