"""The rates that new rows' scores foretell. An interval spans two accounts of how those rows came to differ.

If the inputs moved, a score means what it meant. If the classes' shares moved, each class scores as it did.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from errdash.applying.counts import Counts
from errdash.applying.reference import (
    ACCEPTED,
    CLASS_RATES,
    IN_BAND,
    IS_POSITIVE,
    MISSED,
    RATES,
    RIGHT,
    STRATA,
    UNLABELLED,
    UNSCORED,
    WRONG,
    ZONE,
    Rate,
    Reference,
)
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z
from errdash.metrics.shift import (
    Share,
    bound_hidden_shift,
    expected_errors,
    expected_rate,
    fit_share_shift,
    shift_chances,
)

# Why a rate is undefined, for `words.fill`.
NO_SCORE = "The rule has no score that tells likely errors from other {rows}."
MANY_CLASSES = "With more than two classes, this needs labels."
NEEDS_LABELS = "Whether a set holds the truth needs labels."
UNSEEN = "The rule's labelled {rows} held none like these."


@dataclass(frozen=True, eq=False)
class _Bins:
    """The bins of all the strata's fits, in one line."""

    strata: Array
    chances: Array  # of an error
    errors: Array  # the standard errors of those chances
    masses: Array  # of the new rows
    squares: Array  # of their squared weights

    @classmethod
    def of(cls, reference: Reference, counts: Counts, outcomes: slice) -> "_Bins":
        parts = []
        for stratum, fit in enumerate(reference.fits):
            # Of a stratum that no labelled row was in, any share may be wrong.
            chances, errors = ([0.5], [0.5]) if fit is None else (fit.chances, fit.errors)
            masses, squares = (
                totals.by_fit[stratum][outcomes].sum(axis=0) for totals in (counts.masses, counts.squares)
            )
            parts.append((np.full(len(masses), stratum), chances, errors, masses, squares))
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def sum_strata(self, values: Array) -> Array:
        return np.bincount(self.strata, values, STRATA)


@dataclass(frozen=True, eq=False)
class _Event:
    """Something whose share of the rows may have moved."""

    share: float  # of the labelled rows
    chances: Array  # in each bin
    among: Array  # the bins that the share is of
    is_error: Array  # by bin: a row with the event is wrong. Elsewhere it is right
    fit_shift: Callable[[float, Array, Array, float, float], tuple[float, float]]


def estimate_rates(reference: Reference, counts: Counts, *, labelled_only: bool = False) -> dict[str, Estimate]:
    """Return the rates that the scores foretell. Each value is the one for moved inputs."""
    if reference.score is None:
        return dict.fromkeys(reference.rates, Estimate.undefined(NO_SCORE))
    outcomes = slice(UNLABELLED if labelled_only else None)
    bins = _Bins.of(reference, counts, outcomes)
    unscored = counts.masses.by_fit[UNSCORED][outcomes].sum()

    def average(bins: _Bins) -> dict[str, Estimate]:
        return _average_chances(reference, bins, unscored, counts.clustering)

    rates = average(bins)
    # The labelled rows may be a picked part, so all rows tell how a share has moved.
    every_row = _Bins.of(reference, counts, slice(None))
    for event in _list_events(reference, every_row):
        odds = _estimate_log_odds(reference, every_row, event, counts.clustering)
        likeliest, *ends = (average(_move_share(bins, event, log_odds)) for log_odds in odds)
        rates = {key: _span(rate, likeliest[key], [end[key] for end in ends]) for key, rate in rates.items()}
    return rates


def _average_chances(reference: Reference, bins: _Bins, unscored: float, clustering: float) -> dict[str, Estimate]:
    by_bin = expected_errors(bins.chances, bins.errors, bins.masses, bins.squares)
    errors, own_variances, fit_variances = map(bins.sum_strata, by_bin)
    variances = (own_variances * clustering + fit_variances) * reference.design_effect
    masses = bins.sum_strata(bins.masses)
    unseen = masses * [fit is None for fit in reference.fits]
    error_kind = np.where(IS_POSITIVE | (not reference.two_classes), WRONG, MISSED)
    # A row without a score is a false alarm or a miss. The others' share of positives is only a guess at which.
    positive_share = np.where(IS_POSITIVE, masses - errors, errors).sum() / (masses.sum() or 1)
    masses, unseen = np.append(masses, unscored), np.append(unseen, 0)
    errors, variances = np.append(errors, unscored * positive_share), np.append(variances, (unscored / 2) ** 2)
    either_outcome = np.column_stack([np.append(np.full(STRATA, RIGHT), WRONG), np.append(error_kind, MISSED)])

    def estimate(rate: Rate) -> Estimate:
        if rate.key == "set_coverage":
            return Estimate.undefined(NEEDS_LABELS)
        if rate.key == "cascade_error":
            return _expect_cascade(reference, bins, masses, errors, variances, clustering)
        if rate.key in CLASS_RATES and rate.key != "precision" and not reference.two_classes:
            return Estimate.undefined(MANY_CLASSES)
        if unseen[rate.strata].sum() > masses[rate.strata].sum() / 2:
            return Estimate.undefined(UNSEEN)
        hits, among = (np.take_along_axis(own, either_outcome, axis=1) for own in (rate.hits, rate.among))
        return expected_rate(masses, errors, variances, hits, among, rate.otherwise)

    return {key: estimate(RATES[key]) for key in reference.rates}


def _expect_cascade(
    reference: Reference, bins: _Bins, masses: Array, errors: Array, variances: Array, clustering: float
) -> Estimate:
    """The arrays are by stratum. The other model is taken to err on the deferred rows as often as it did."""
    is_own = np.append(ZONE == ACCEPTED, False)
    deferred = masses[~is_own].sum()
    squares = bins.squares[ZONE[bins.strata] != ACCEPTED].sum() + masses[UNSCORED] ** 2 / 4
    before = reference.fallback_error or Share(0.5, 1)  # where no labelled row was deferred, any share may be wrong
    smoothed = (before.value * before.size + 1) / (before.size + 2)
    spread = smoothed * (1 - smoothed)
    variance = spread * (squares * clustering * before.design_effect + deferred**2 / before.size)
    return expected_rate(
        np.array([masses[is_own].sum(), deferred]),
        np.array([errors[is_own].sum(), deferred * before.value]),
        np.array([variances[is_own].sum(), variance]),
        hits=np.array([[False, True]] * 2),
        among=np.ones((2, 2), bool),
    )


def _list_events(reference: Reference, bins: _Bins) -> list[_Event]:
    """Return the positive label; and with many classes or none, whose shares a rule does not hold, being wrong."""
    is_seen = np.array([fit is not None for fit in reference.fits])[bins.strata]
    is_flagged = IS_POSITIVE[bins.strata] == 1
    events = []
    if reference.positive is not None:
        share = find_positive_share(reference)
        otherwise = bins.chances
        if not reference.two_classes:  # the fits do not tell a miss from other errors
            missed = share * (1 - (reference.rates.get("recall") or 0))
            otherwise = np.full(len(bins.chances), min(missed / (1 - reference.flagged.value or 1), 1))
        chances = np.where(is_flagged, 1 - bins.chances, otherwise)
        events.append(_Event(share, chances, is_seen, ~is_flagged, fit_share_shift))
    if not reference.two_classes:
        is_decided = ZONE[bins.strata] != IN_BAND
        share = 1 - (reference.rates.get("accuracy") or 0) / (1 - _find_unscored_share(reference) or 1)
        events.append(
            _Event(share, bins.chances, is_seen & is_decided, np.ones(len(is_seen), bool), bound_hidden_shift)
        )
    return [event for event in events if 0 < event.share < 1 and bins.masses[event.among].any()]


def _find_unscored_share(reference: Reference) -> float:
    """The plan is of all labelled rows, and the reviewed share is of those with a score."""
    scored_review = reference.reviewed.value
    return max(reference.doubtful_share - scored_review, 0) / (1 - scored_review or 1)


def find_positive_share(reference: Reference) -> float:
    """Return the share of the labelled rows that have the positive label, from the rates that every rule holds."""
    precision, recall, caught, accuracy = (
        reference.rates.get(key) or 0.0 for key in ("precision", "recall", "caught", "accuracy")
    )
    if recall:
        # Rows without a score count as false alarms or misses, and are taken to be positive as often as others.
        unscored, positives_a_flag = _find_unscored_share(reference), precision / recall
        flags = reference.flagged.value * (1 - unscored) + unscored
        return positives_a_flag * flags / (1 + positives_a_flag * unscored)
    # No flag was right, so the errors that are not flags are the positives outside the band.
    if not reference.two_classes:
        return 0.0
    band = reference.fits[2 * IN_BAND]
    in_band = 0.0 if band is None else _find_band_share(reference)
    missed = (1 - in_band) * (1 - accuracy) - reference.flagged.value
    if band is None or caught < 1:
        return missed / (1 - caught or 1)
    return in_band * float(band.chances.mean())  # a rough figure, which can only widen an interval


def _find_band_share(reference: Reference) -> float:
    """The share outside the band is the one at which the accepted and the rejected rows give the accuracy."""
    accepted = 1 - reference.doubtful_share
    accuracy, accepted_error, rejected_error = (
        reference.rates.get(key) or 0.0 for key in ("accuracy", "accepted_error", "reviewed_error")
    )
    gap = rejected_error - (1 - accuracy)
    rejected = accepted * (1 - accuracy - accepted_error) / gap if rejected_error and gap else 0.0
    return float(np.clip(1 - accepted - rejected, 0, 1))


def _estimate_log_odds(reference: Reference, bins: _Bins, event: _Event, clustering: float) -> list[float]:
    """Return how far the event's log-odds have moved, and the ends of that figure's interval."""
    masses, squares = bins.masses[event.among], bins.squares[event.among]
    shares = (reference.flagged, reference.reviewed, *reference.below)
    labelled_size = float(np.median([share.size for share in shares]))
    design_effect = clustering * max(share.design_effect for share in shares)
    new_size = masses.sum() ** 2 / squares.sum() / design_effect
    log_odds, error = event.fit_shift(event.share, event.chances[event.among], masses, labelled_size, new_size)
    return [log_odds, log_odds - Z * error, log_odds + Z * error]


def _move_share(bins: _Bins, event: _Event, log_odds: float) -> _Bins:
    """Return the fits as they would be at the event's new share. Rows without the event err as often as they did."""
    moved = shift_chances(event.chances, log_odds)
    other_errors = np.clip(bins.chances - event.chances * event.is_error, 0, 1 - event.chances)
    without_event = np.divide(other_errors, 1 - event.chances, out=np.zeros(len(moved)), where=event.chances < 1)
    chances = np.where(event.among, moved * event.is_error + (1 - moved) * without_event, bins.chances)
    # Where the move stretches the chances, it stretches the doubt about them too.
    above, below = (
        shift_chances(np.clip(event.chances + step, 0, 1), log_odds) for step in (bins.errors, -bins.errors)
    )
    errors = np.where(event.among, np.maximum(bins.errors, (above - below) / 2), bins.errors)
    return replace(bins, chances=chances, errors=errors)


def _span(rate: Estimate, moved: Estimate, ends: list[Estimate]) -> Estimate:
    """Widen a rate's interval to hold that of the `moved` one, whose share is only known to lie between two `ends`."""
    if rate.low is None or rate.high is None or moved.value is None or moved.low is None or moved.high is None:
        return rate
    values = [moved.value, *(end.value for end in ends if end.value is not None)]
    low = moved.value - math.hypot(moved.value - moved.low, moved.value - min(values))
    high = moved.value + math.hypot(moved.high - moved.value, max(values) - moved.value)
    return Estimate(rate.value, max(min(rate.low, low), 0.0), min(max(rate.high, high), 1.0))
