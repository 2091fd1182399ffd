"""Monitoring: how a rule fares on new rows, as a whole and by period."""

from dataclasses import dataclass

import numpy as np

from errdash.applying import findings, strata
from errdash.applying.decide import Decided
from errdash.applying.findings import Counts, Observed, Shift
from errdash.applying.periods import periods_of
from errdash.applying.reference import Reference
from errdash.applying.rule import SavedRule
from errdash.applying.strata import IN_BAND, MISSED, REJECTED, STRATA, UNLABELLED, ZONE
from errdash.metrics.arrays import Array, SortedRows, blocks
from errdash.metrics.estimate import Estimate, proportion
from errdash.policy.policy import REVIEW
from errdash.problems import Check
from errdash.wording import count, listed, percent

FALSE_ALARMS = 0.05  # over the whole file and all its periods together
UNSCORED = STRATA
OUTCOMES = UNLABELLED + 1

BLIND_SPOT = Check(
    "info",
    "Expected figures assume that a score still means what it meant on the labelled rows. "
    "If the model now errs more often at the same scores, nothing without labels can see it.",
    "Label a random sample of the new rows to check.",
)


@dataclass(frozen=True)
class Period:
    name: str
    rows: int
    unscored: int
    review: Estimate  # the share of all rows, with or without a score
    flagged: Estimate  # of the rows with a score, the share predicted as the positive label
    expected: dict[str, Estimate]  # by the keys of `strata.RATES` that apply
    observed: Observed | None  # None until a label has arrived
    shift: Shift


@dataclass(frozen=True)
class Monitoring(Period):
    """The whole file, and its periods."""

    planned_review: float
    date_column: str | None
    periods: tuple[Period, ...]  # empty without dates, or where all lie in one period
    notes: tuple[Check, ...]


def monitor(rule: SavedRule, decided: Decided, date_column: str | None = None) -> Monitoring:
    return against(rule.reference, decided, date_column)


def against(reference: Reference, decided: Decided, date_column: str | None = None) -> Monitoring:
    dated = periods_of(decided.table, date_column)
    names = [""] if dated is None else dated.names
    ordered = _sorted(reference, decided, None if dated is None else dated.codes)
    kinds = np.arange(len(names) * (STRATA + 1) * OUTCOMES).reshape(len(names), STRATA + 1, OUTCOMES)
    no_edges = np.empty(0)
    totals = ordered.counts(kinds, no_edges).sum(axis=(2, 3))
    by_fit = [
        ordered.counts(kinds[:, n], no_edges if fit is None else fit.edges) for n, fit in enumerate(reference.fits)
    ]
    by_edge = ordered.counts(kinds[:, :STRATA], reference.edges).sum(axis=(1, 2))
    filled = np.flatnonzero(totals.any(axis=1)).tolist()
    charted = filled if len(filled) > 1 else []

    everything = Counts(tuple(own.sum(axis=0) for own in by_fit), by_edge.sum(axis=0))

    def period(name: str, codes: list[int]) -> Period:
        rows = totals[codes].sum(axis=0)
        counts = Counts(tuple(own[codes].sum(axis=0) for own in by_fit), by_edge[codes].sum(axis=0))
        effect = reference.reviewed.design_effect
        reviewed, total = int(rows[2 * REJECTED :].sum()), int(rows.sum())
        review = proportion(reviewed / effect, total / effect)
        scored, effect = rows[:UNSCORED], reference.flagged.design_effect
        flagged = proportion(scored[1::2].sum() / effect, scored.sum() / effect)
        shift = findings.shift_of(reference, counts, FALSE_ALARMS / (1 + len(charted)))
        expected, observed = findings.expected(reference, counts), findings.observed(reference, counts, everything)
        return Period(name, total, int(rows[UNSCORED]), review, flagged, expected, observed, shift)

    whole = period("All rows", filled)
    return Monitoring(
        **vars(whole),
        planned_review=reference.planned["review"],
        date_column=None if dated is None else dated.column,
        periods=tuple(period(names[code], [code]) for code in charted),
        notes=_notes(reference, whole, everything.outcomes),
    )


def _sorted(reference: Reference, decided: Decided, periods: Array | None) -> SortedRows:
    """A row's kind is its period, its stratum and its outcome."""
    size = len(decided.decisions)
    positive = decided.classes.index(reference.positive) if reference.positive in decided.classes else -2
    kinds = np.empty(size, np.int16)
    scores = _scores(reference, decided)
    if reference.band is not None and reference.score == "wrongness":
        scores = scores.copy()
    for block in blocks(size):
        predicted = decided.predicted[block]
        flagged, zones = predicted == positive, (decided.decisions[block] == REVIEW).view(np.int8)
        if reference.band is not None and decided.class_score is not None:
            low, high = reference.band
            in_band = (decided.class_score[block] >= low) & (decided.class_score[block] < high)
            zones = np.maximum(zones, in_band * np.int8(IN_BAND))
            if reference.score == "wrongness":
                scores[block][in_band] = np.inf
        outcomes: Array | int = UNLABELLED
        if decided.truth is not None:
            truth = decided.truth[block]
            is_positive = truth == positive
            wrong = is_positive != flagged if reference.two_classes else truth != predicted
            outcomes = np.maximum(wrong.view(np.int8) + (wrong & is_positive), (truth < 0) * np.int8(UNLABELLED))
        kinds[block] = (
            np.maximum(2 * zones + flagged, ~decided.has_score[block] * np.int8(UNSCORED)) * OUTCOMES + outcomes
        )
        if periods is not None:
            kinds[block] += periods[block] * ((STRATA + 1) * OUTCOMES)
    return SortedRows.of(kinds, scores, decided.counts)


def _scores(reference: Reference, decided: Decided) -> Array:
    """Where no row has a score, the decided rows hold none."""
    found = {"class_score": decided.class_score, "wrongness": decided.wrongness}.get(str(reference.score))
    return np.zeros(len(decided.decisions)) if found is None else found


def _notes(reference: Reference, whole: Period, outcomes: Array) -> tuple[Check, ...]:
    notes = []
    if whole.observed is not None and not whole.observed.is_fair:
        remedy = "Figures that this would distort are left out. Label a random sample of all rows to get them."
        notes.append(
            Check("warning", f"{_who_has_labels(reference, outcomes)}, so they are not a fair sample.", remedy)
        )
    elif whole.observed is not None and whole.observed.rows < whole.rows - whole.unscored:
        finding = f"Observed figures are of the {count(whole.observed.rows, 'row')} with a label."
        notes.append(Check("info", finding, "They stand for all rows only if those were picked at random."))
    if whole.observed is not None and _is_worse_than_expected(whole.observed):
        finding = "The labels show more errors than the scores foretold, so the expected figures are too hopeful."
        notes.append(Check("warning", finding, "Choose the rule again on recent labelled rows."))
    if reference.is_weighted:
        finding = "The rule was planned on weighted rows, and each new row counts once."
        notes.append(Check("info", finding, "The two compare if the new rows are the population, not a sample of it."))
    if any(one.value is not None for one in whole.expected.values()):
        notes.append(BLIND_SPOT)
    return tuple(notes)


def _is_worse_than_expected(observed: Observed) -> bool:
    found, expected = observed.rates["accuracy"], observed.expected["accuracy"]
    return found.high is not None and expected.low is not None and found.high < expected.low


def _who_has_labels(reference: Reference, outcomes: Array) -> str:
    has_flags = reference.positive is not None
    name = "flagged" if "flag" in reference.planned else "positive"
    kinds = {"reviewed": ZONE > 0, name: (ZONE == 0) & (strata.IS_POSITIVE == 1)}
    kinds["other" if has_flags else "accepted"] = np.arange(STRATA) == 0
    shares = {
        kind: outcomes[own, : MISSED + 1].sum() / total for kind, own in kinds.items() if (total := outcomes[own].sum())
    }
    return "Labels have arrived for " + listed(
        [f"{percent(share)} of the {kind} rows" for kind, share in shares.items()]
    )
