"""What is found of some new rows, from their counts: the rates that labels show, and any shift in the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from errdash.applying.counts import Counts
from errdash.applying.expectation import estimate_rates
from errdash.applying.fairness import ALL_STRATA, Arrivals
from errdash.applying.reference import IS_POSITIVE, RATES, UNLABELLED, UNSCORED, ZONE, Rate, Reference, get_rate
from errdash.evaluation.words import Words
from errdash.metrics import shift
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.policy.promise import Promise, Verdict, judge_bound
from errdash.wording import percent, quoted

# A shift matters when this share of the rows has crossed one score, or when a decision's share changes by this factor.
DISTANCE_BAR = 0.1
SHARE_FACTOR = 1.5

UNFAIR = "The labelled {rows} are not a fair sample for this."  # for `words.fill`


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
    is_drawn: bool = False  # the rates are estimated for all rows, from the labels of a drawn sample


def observe_rates(
    reference: Reference,
    promises: Sequence[Promise],
    counts: Counts,
    arrivals: Sequence[Arrivals],
    final_rates: Mapping[str, Estimate],
) -> Observed | None:
    """Return the rates that the labels show.

    `arrivals` are these rows' and the whole file's, which shows uneven labels that a short period cannot.
    The counts are of the model's predictions, so any `final_rates` come ready.
    """
    outcomes = counts.rows.outcomes
    known, waiting = outcomes[:, :UNLABELLED], outcomes[:, UNLABELLED]
    if not known.any():
        return None

    def is_fair(strata: Array) -> bool:
        return not waiting[strata].any() or not any(part.find_bias(strata) for part in arrivals)

    def estimate(rate: Rate) -> Estimate:
        if not is_fair(rate.strata):
            return Estimate.undefined(UNFAIR)
        if rate.key in final_rates:
            return final_rates[rate.key]
        if not known[rate.among].any():
            return Estimate.undefined(
                "No such {row} has a label yet." if waiting[rate.strata].any() else rate.otherwise
            )
        hits, among = (np.pad(cells, ((0, 0), (0, 1))).ravel() for cells in (rate.hits, rate.among))  # not UNLABELLED
        return counts.share(hits, among, reference.design_effect)

    rates = {key: estimate(RATES[key]) for key in reference.rates}
    same_rows = estimate_rates(reference, counts, labelled_only=True)
    beside = {key: rate if rate.reason == UNFAIR else same_rows[key] for key, rate in rates.items()}
    judged = tuple(JudgedPromise(promise, rates[get_rate(promise.rate).key]) for promise in promises)
    return Observed(int(known.sum()), rates, beside, is_fair(ALL_STRATA), judged)


def observe_sample(
    promises: Sequence[Promise], rows: int, rates: dict[str, Estimate], expected: dict[str, Estimate]
) -> Observed:
    """Return what the labels of a drawn sample show. Its rates and the expected ones are both of all rows."""
    judged = tuple(JudgedPromise(promise, rates[get_rate(promise.rate).key]) for promise in promises)
    return Observed(rows, rates, expected, is_fair=True, promises=judged, is_drawn=True)


def detect_shift(reference: Reference, counts: Counts, risk: float) -> Shift:
    """`risk` is the chance of a false alarm that these rows may use."""
    masses = counts.masses.outcomes[:UNSCORED].sum(axis=1)
    if not masses.any():
        return Shift(False, None, "No {row} has a score.")
    # Masses are counted in as many equal rows as would be as sure.
    scale = masses.sum() / counts.squares.outcomes[:UNSCORED].sum() / counts.clustering
    by_stratum, by_edge, rows = masses * scale, counts.masses.by_edge * scale, masses.sum() * scale
    risk /= len(reference.below) + 2
    # Each change that matters: whether it is beyond chance, and its sentence.
    changes: list[tuple[bool, str]] = []
    doubted = "are deferred" if reference.doubtful_action == "defer" else "go to review"
    tracked = [(reference.reviewed, by_stratum[ZONE > 0].sum(), f"of the scored {{rows}} {doubted}")]
    if reference.positive is not None:
        tracked.append((reference.flagged, by_stratum @ IS_POSITIVE, "of the scored {rows} are predicted as {label}"))
    for share, hits, what in tracked:
        if shift.differ_by(share.value, hits / rows, SHARE_FACTOR):
            text = f"{percent(hits / rows)} {what}, against {percent(share.value)} planned."
            changes.append((share.p_value(min(hits, rows), rows) < risk, text))
    below = np.minimum(np.cumsum(by_edge)[:-1], rows)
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
    distance, before, now = np.abs(gaps).max(initial=0), np.diff(np.r_[0, planned, 1]), by_edge / rows
    return Shift(bool(sure), float(distance), text, reference.positive, tuple(before.tolist()), tuple(now.tolist()))


def _name_direction(reference: Reference, is_up: bool) -> str:
    if reference.score == "class_score":
        return f"{'higher' if is_up else 'lower'} scores for {{label}}"
    return "more doubt" if is_up else "less doubt"
