"""What is found of some new rows, from their counts: expected rates, observed ones, and any shift in the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash.applying.reference import (
    CLASS_RATES,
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
    get_rate,
)
from errdash.evaluation.words import Words
from errdash.metrics import shift
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, proportion
from errdash.metrics.shift import expected_errors, expected_rate
from errdash.policy.promise import Promise, Verdict, judge_bound
from errdash.wording import percent, quoted

# A shift matters when this share of the rows has crossed one score, or when a decision's share changes by this factor.
DISTANCE_BAR = 0.1
SHARE_FACTOR = 1.5
# Labels are uneven when one kind of row has them so many times as often as the others, beyond chance.
UNEVEN_FACTOR = 1.1
UNEVEN_RISK = 0.002

# Why a rate is undefined, for `words.fill`.
NO_SCORE = "The rule has no score that tells likely errors from other {rows}."
MANY_CLASSES = "With more than two classes, this needs labels."
UNSEEN = "The rule's labelled {rows} held none like these."
UNFAIR = "The labelled {rows} are not a fair sample for this."


@dataclass(frozen=True, eq=False)
class Counts:
    by_fit: tuple[Array, ...]  # for each stratum: (outcomes, bins of its fit)
    by_edge: Array  # in the reference's bins
    unscored: Array  # by outcome. The fields above are of the other rows

    @property
    def outcomes(self) -> Array:
        """(strata and then UNSCORED, outcomes)"""
        return np.array([*(stratum.sum(axis=1) for stratum in self.by_fit), self.unscored])


@dataclass(frozen=True)
class Shift:
    detected: bool  # it matters, and it is beyond chance
    distance: float | None  # the largest share of the rows that has crossed one score; None without a score
    template: str
    label: str | None = None  # the positive one
    reference: tuple[float, ...] = ()  # the labelled rows' share in each bin of the score, from low to high
    new: tuple[float, ...] = ()

    def describe(self, words: Words) -> str:
        return self.template.format(row=words.row, rows=words.rows, label=quoted(self.label or ""))


@dataclass(frozen=True)
class JudgedPromise:
    promise: Promise
    observed: Estimate

    @property
    def rate(self) -> Rate:
        return get_rate(self.promise.rate)

    @property
    def verdict(self) -> Verdict:
        return judge_bound(self.observed, self.promise.bound, is_floor=self.promise.is_floor)


@dataclass(frozen=True)
class Observed:
    rows: int  # that have a label
    rates: dict[str, Estimate]  # undefined where the labels are no fair sample for that rate
    expected: dict[str, Estimate]  # of the same rows
    is_fair: bool
    promises: tuple[JudgedPromise, ...]


def estimate_rates(reference: Reference, counts: Counts, *, labelled_only: bool = False) -> dict[str, Estimate]:
    """Return the rates that the scores foretell."""
    if reference.score is None:
        return dict.fromkeys(reference.rates, Estimate.undefined(NO_SCORE))
    binned = [own[: UNLABELLED if labelled_only else None].sum(axis=0) for own in counts.by_fit]
    rows = np.array([own.sum() for own in binned], float)
    # Of a stratum that no labelled row was in, any share may be wrong.
    errors, variances = np.transpose(
        [
            (total / 2, (total / 2) ** 2) if fit is None else expected_errors(fit, own)
            for fit, own, total in zip(reference.fits, binned, rows, strict=True)
        ]
    )
    unseen = rows * [fit is None for fit in reference.fits]
    error_kind = np.where(IS_POSITIVE | (not reference.two_classes), WRONG, MISSED)
    # A row without a score is a false alarm or a miss. The others' share of positives is only a guess at which.
    unscored = counts.unscored[: UNLABELLED if labelled_only else None].sum()
    positive_share = np.where(IS_POSITIVE, rows - errors, errors).sum() / max(rows.sum(), 1)
    rows, unseen = np.append(rows, unscored), np.append(unseen, 0)
    errors, variances = np.append(errors, unscored * positive_share), np.append(variances, (unscored / 2) ** 2)
    either_outcome = np.column_stack([np.append(np.full(STRATA, RIGHT), WRONG), np.append(error_kind, MISSED)])

    def estimate(rate: Rate) -> Estimate:
        if rate.key in CLASS_RATES and rate.key != "precision" and not reference.two_classes:
            return Estimate.undefined(MANY_CLASSES)
        if unseen[rate.strata].sum() > rows[rate.strata].sum() / 2:
            return Estimate.undefined(UNSEEN)
        hits, among = (np.take_along_axis(own, either_outcome, axis=1) for own in (rate.hits, rate.among))
        return expected_rate(rows, errors, variances * reference.design_effect, hits, among, rate.otherwise)

    return {key: estimate(RATES[key]) for key in reference.rates}


def observe_rates(reference: Reference, promises: Sequence[Promise], counts: Counts, whole: Counts) -> Observed | None:
    """Return the rates that the labels show. The `whole` file shows uneven labels that a short period cannot."""
    outcomes = counts.outcomes
    known = outcomes[:, :UNLABELLED]
    if not known.any():
        return None
    labelled, rows, effect = known.sum(axis=1), outcomes.sum(axis=1), reference.design_effect

    everywhere = whole.outcomes

    def is_fair(kinds: Array) -> bool:
        return not outcomes[kinds, UNLABELLED].any() or (_is_even(outcomes[kinds]) and _is_even(everywhere[kinds]))

    def estimate(rate: Rate) -> Estimate:
        if not is_fair(rate.strata):
            return Estimate.undefined(UNFAIR)
        hits, total = int(known[rate.hits].sum()), int(known[rate.among].sum())
        if not total:
            waits = rows[rate.strata].sum() > labelled[rate.strata].sum()
            return Estimate.undefined("No such {row} has a label yet." if waits else rate.otherwise)
        wide = proportion(hits / effect, total / effect)
        return Estimate(hits / total, wide.low, wide.high)

    rates = {key: estimate(RATES[key]) for key in reference.rates}
    same_rows = estimate_rates(reference, counts, labelled_only=True)
    beside = {key: rate if rate.reason == UNFAIR else same_rows[key] for key, rate in rates.items()}
    judged = tuple(JudgedPromise(promise, rates[get_rate(promise.rate).key]) for promise in promises)
    return Observed(int(labelled.sum()), rates, beside, is_fair(np.arange(len(outcomes))), judged)


def _is_even(outcomes: Array) -> bool:
    """Whether every stratum has labels about as often as the others."""
    labelled, rows = outcomes[:, :UNLABELLED].sum(axis=1), outcomes.sum(axis=1)
    for hits, total in zip(labelled.tolist(), rows.tolist(), strict=True):
        if total and (others := int(rows.sum()) - total):
            own, rest = hits / total, (int(labelled.sum()) - hits) / others
            if shift.differ_by(own, rest, UNEVEN_FACTOR) and shift.p_value(own, total, rest, others) < UNEVEN_RISK:
                return False
    return True


def detect_shift(reference: Reference, counts: Counts, risk: float) -> Shift:
    """`risk` is the chance of a false alarm that these rows may use."""
    by_stratum = counts.outcomes[:UNSCORED].sum(axis=1)
    if not (rows := int(by_stratum.sum())):
        return Shift(False, None, "No {row} has a score.")
    risk /= len(reference.below) + 2
    # Each change that matters: whether it is beyond chance, and its sentence.
    changes: list[tuple[bool, str]] = []
    tracked = [(reference.reviewed, by_stratum[ZONE > 0].sum(), "of the scored {rows} go to review")]
    if reference.positive is not None:
        tracked.append((reference.flagged, by_stratum @ IS_POSITIVE, "of the scored {rows} are predicted as {label}"))
    for share, hits, what in tracked:
        if shift.differ_by(share.value, hits / rows, SHARE_FACTOR):
            text = f"{percent(hits / rows)} {what}, against {percent(share.value)} planned."
            changes.append((share.p_value(hits, rows) < risk, text))
    below = np.cumsum(counts.by_edge)[:-1]
    planned = np.array([share.value for share in reference.below])
    gaps = below / rows - planned
    for place in np.argsort(-np.abs(gaps)):
        if abs(gaps[place]) >= DISTANCE_BAR:
            direction = _name_direction(reference, gaps[place] < 0)
            text = f"{percent(abs(gaps[place]))} of the {{rows}} have moved toward {direction}."
            changes.append((reference.below[place].p_value(below[place], rows) < risk, text))
    subject = "The predictions" if reference.score is None else "The scores"
    if sure := [text for is_sure, text in changes if is_sure]:
        text = f"{subject} have shifted: {sure[0]}"
    elif changes:
        text = f"{subject} differ, but by no more than chance allows on so few {{rows}}."
    else:
        text = f"{subject} have not shifted by enough to matter."
    if reference.score is None:
        return Shift(bool(sure), None, text, reference.positive)
    distance, before, now = np.abs(gaps).max(initial=0), np.diff(np.r_[0, planned, 1]), counts.by_edge / rows
    return Shift(bool(sure), float(distance), text, reference.positive, tuple(before.tolist()), tuple(now.tolist()))


def _name_direction(reference: Reference, is_up: bool) -> str:
    if reference.score == "class_score":
        return f"{'higher' if is_up else 'lower'} scores for {{label}}"
    return "more doubt" if is_up else "less doubt"
