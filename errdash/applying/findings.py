"""What is found of some new rows, from their counts: expected rates, observed ones, and any shift in the scores."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from errdash.applying.reference import Reference
from errdash.applying.strata import (
    CLASS_RATES,
    IS_POSITIVE,
    MISSED,
    RATES,
    RIGHT,
    STRATA,
    UNLABELLED,
    WRONG,
    ZONE,
    Rate,
)
from errdash.metrics import shift
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, proportion
from errdash.metrics.shift import expected_errors, expected_rate
from errdash.wording import percent, quoted, span

# A shift matters when this share of the rows has crossed one score, or when a decision's share changes by this factor.
DISTANCE_BAR = 0.1
SHARE_FACTOR = 1.5
# Labels are uneven when one kind of row has them so many times as often as the others, beyond chance.
UNEVEN_FACTOR = 1.1
UNEVEN_RISK = 0.002

NO_SCORE = "The rule has no score that tells likely errors from other rows."
MANY_CLASSES = "With more than two classes, this needs labels."
UNSEEN = "The rule's labelled rows held none like these."
UNFAIR = "The labelled rows are not a fair sample for this."


@dataclass(frozen=True, eq=False)
class Counts:
    """Of the rows that have a score."""

    by_fit: tuple[Array, ...]  # for each stratum: (outcomes, bins of its fit)
    by_edge: Array  # in the reference's bins

    @property
    def outcomes(self) -> Array:
        """(strata, outcomes)"""
        return np.array([own.sum(axis=1) for own in self.by_fit])


@dataclass(frozen=True)
class Shift:
    detected: bool  # it matters, and it is beyond chance
    distance: float | None  # the largest share of the rows that has crossed one score; None without a score
    text: str
    reference: tuple[float, ...] = ()  # the labelled rows' share in each bin of the score, from low to high
    new: tuple[float, ...] = ()
    bar: float = DISTANCE_BAR


@dataclass(frozen=True)
class Verdict:
    """A promise against the labels. It is "unclear" while the interval lies on both sides of the target."""

    rate: str
    target: float
    is_ceiling: bool
    observed: Estimate
    status: Literal["held", "broken", "unclear"]

    @property
    def text(self) -> str:
        promise = f"{RATES[self.rate].label} of at {'most' if self.is_ceiling else 'least'} {percent(self.target)}"
        found = self.observed
        if found.value is None:
            return f"{promise}: cannot be judged. {found.reason}"
        word = {"held": "held", "broken": "broken", "unclear": "too close to tell"}[self.status]
        return f"{promise}: {word}, at {percent(found.value)} ({span(found.low or 0, found.high or 0)})."


@dataclass(frozen=True)
class Observed:
    rows: int  # that have a label and a score
    rates: dict[str, Estimate]  # undefined where the labels are no fair sample for that rate
    expected: dict[str, Estimate]  # of the same rows
    is_fair: bool
    verdicts: tuple[Verdict, ...]


def expected(reference: Reference, counts: Counts, labelled_only: bool = False) -> dict[str, Estimate]:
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

    def estimate(rate: Rate) -> Estimate:
        if rate.key in CLASS_RATES and rate.key != "precision" and not reference.two_classes:
            return Estimate.undefined(MANY_CLASSES)
        if unseen[rate.strata].sum() > rows[rate.strata].sum() / 2:
            return Estimate.undefined(UNSEEN)
        hits, among = (
            np.column_stack([own[:, RIGHT], own[range(STRATA), error_kind]]) for own in (rate.hits, rate.among)
        )
        return expected_rate(rows, errors, variances * reference.design_effect, hits, among, rate.otherwise)

    return {key: estimate(RATES[key]) for key in reference.rates}


def observed(reference: Reference, counts: Counts, whole: Counts) -> Observed | None:
    """`whole` is the file that these rows are of. It shows uneven labels that a short period cannot."""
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
            return Estimate.undefined("No such row has a label yet." if waits else rate.otherwise)
        wide = proportion(hits / effect, total / effect)
        return Estimate(hits / total, wide.low, wide.high)

    rates = {key: estimate(RATES[key]) for key in reference.rates}
    same_rows = expected(reference, counts, labelled_only=True)
    beside = {key: found if found.reason == UNFAIR else same_rows[key] for key, found in rates.items()}
    verdicts = tuple(_verdict(key, target, rates[key]) for key, target in reference.targets.items())
    return Observed(int(labelled.sum()), rates, beside, is_fair(np.arange(STRATA)), verdicts)


def _is_even(outcomes: Array) -> bool:
    """Whether every stratum has labels about as often as the others."""
    labelled, rows = outcomes[:, :UNLABELLED].sum(axis=1), outcomes.sum(axis=1)
    for hits, total in zip(labelled.tolist(), rows.tolist(), strict=True):
        if total and (others := int(rows.sum()) - total):
            own, rest = hits / total, (int(labelled.sum()) - hits) / others
            if shift.differ_by(own, rest, UNEVEN_FACTOR) and shift.p_value(own, total, rest, others) < UNEVEN_RISK:
                return False
    return True


def _verdict(key: str, target: float, found: Estimate) -> Verdict:
    is_ceiling = key == "accepted_error"
    if found.low is None or found.high is None:
        return Verdict(key, target, is_ceiling, found, "unclear")
    held, broken = (
        (found.high <= target, found.low > target) if is_ceiling else (found.low >= target, found.high < target)
    )
    return Verdict(key, target, is_ceiling, found, "held" if held else "broken" if broken else "unclear")


def shift_of(reference: Reference, counts: Counts, risk: float) -> Shift:
    """`risk` is the chance of a false alarm that these rows may use."""
    by_stratum = counts.outcomes.sum(axis=1)
    if not (rows := int(by_stratum.sum())):
        return Shift(False, None, "No row has a score.")
    risk /= len(reference.below) + 2
    # Each change that matters: whether it is beyond chance, and its sentence.
    changes: list[tuple[bool, str]] = []
    tracked = [(reference.reviewed, by_stratum[ZONE > 0].sum(), "of the scored rows go to review")]
    if reference.positive is not None:
        tracked.append(
            (
                reference.flagged,
                by_stratum @ IS_POSITIVE,
                f"of the scored rows are predicted as {quoted(reference.positive)}",
            )
        )
    for share, hits, what in tracked:
        if shift.differ_by(share.value, hits / rows, SHARE_FACTOR):
            text = f"{percent(hits / rows)} {what}, against {percent(share.value)} planned."
            changes.append((share.p_value(hits, rows) < risk, text))
    below = np.cumsum(counts.by_edge)[:-1]
    planned = np.array([share.value for share in reference.below])
    gaps = below / rows - planned
    for place in np.argsort(-np.abs(gaps)):
        if abs(gaps[place]) >= DISTANCE_BAR:
            text = f"{percent(abs(gaps[place]))} of the rows have moved toward {_side(reference, gaps[place] < 0)}."
            changes.append((reference.below[place].p_value(below[place], rows) < risk, text))
    if sure := [text for is_sure, text in changes if is_sure]:
        text = f"The scores have shifted: {sure[0]}"
    elif changes:
        text = "The scores differ, but by no more than chance allows on so few rows."
    else:
        text = "The scores have not shifted by enough to matter."
    if reference.score is None:
        return Shift(bool(sure), None, text.replace("The scores", "The predictions", 1))
    before, now = np.diff(np.r_[0, planned, 1]), counts.by_edge / rows
    return Shift(bool(sure), float(np.abs(gaps).max(initial=0)), text, tuple(before.tolist()), tuple(now.tolist()))


def _side(reference: Reference, is_up: bool) -> str:
    if reference.score == "class_score":
        return f"{'higher' if is_up else 'lower'} scores for {quoted(str(reference.positive))}"
    return "more doubt" if is_up else "less doubt"
