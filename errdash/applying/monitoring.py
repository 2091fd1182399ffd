"""Monitoring: how a rule fares on new rows, as a whole and by period."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.applying import findings
from errdash.applying.decide import Decided
from errdash.applying.findings import Counts, Observed, Shift
from errdash.applying.reference import IN_BAND, MISSED, REJECTED, STRATA, UNLABELLED, UNSCORED, Reference
from errdash.applying.rule import SavedRule
from errdash.data.columns import kind_of
from errdash.data.grouping import group_by_period
from errdash.evaluation.words import Words
from errdash.metrics.arrays import Array, SortedRows, blocks, count_codes
from errdash.metrics.estimate import Estimate, proportion
from errdash.policy.decision import DecisionRule
from errdash.policy.policy import REVIEW, Policy
from errdash.problems import Check, InputError
from errdash.schema.assignment import find_column
from errdash.schema.column_types import convert_column
from errdash.wording import count, listed, percent, quoted

FALSE_ALARMS = 0.05  # over the whole file and all its periods together
OUTCOMES = UNLABELLED + 1
GLANCE = 1000  # rows by which a column of text is taken for dates
SAMPLE = 20_000
REACH = 290 * 8766  # in hours from 1970, beyond which dates are stand-ins
NO_DATE = "(no date)"


def describe_blind_spot(words: Words) -> Check:
    return Check(
        "info",
        f"Expected figures assume that a score still means what it meant on the labelled {words.rows}. "
        "If the model now errs more often at the same scores, nothing without labels can see it.",
        f"Label a random sample of the new {words.rows} to check.",
    )


BLIND_SPOT = describe_blind_spot(Words())


@dataclass(frozen=True)
class Period:
    name: str
    rows: int
    unscored: int
    review: Estimate  # the share of all rows, with or without a score
    flagged: Estimate  # of the rows with a score, the share predicted as the positive label
    expected: dict[str, Estimate]  # by the keys of `reference.RATES` that apply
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
    judged = decided.drop_unjudged_rows()
    monitoring = compare_with_reference(rule.policy, rule.reference, judged, date_column)
    if judged is decided:
        return monitoring
    rows = sum(decided.tally().values())
    if decided.is_outside is None:
        return replace(monitoring, rows=rows)
    effect = rule.reference.reviewed.design_effect  # the work for reviewers includes the rows outside the filter
    return replace(monitoring, rows=rows, review=proportion(decided.tally()["review"] / effect, rows / effect))


def compare_with_reference(
    policy: Policy, reference: Reference, decided: Decided, date_column: str | None = None
) -> Monitoring:
    dated = find_periods(decided.table, date_column)
    names = [""] if dated is None else dated.names
    ordered = _sort_rows(reference, policy.band, decided, None if dated is None else dated.codes)
    kinds = np.arange(len(names) * (STRATA + 1) * OUTCOMES).reshape(len(names), STRATA + 1, OUTCOMES)
    no_edges = np.empty(0)
    by_outcome = ordered.counts(kinds, no_edges).sum(axis=3)
    totals, unscored = by_outcome.sum(axis=2), by_outcome[:, UNSCORED]
    by_fit = [
        ordered.counts(kinds[:, n], no_edges if fit is None else fit.edges) for n, fit in enumerate(reference.fits)
    ]
    by_edge = ordered.counts(kinds[:, :STRATA], reference.edges).sum(axis=(1, 2))
    filled = np.flatnonzero(totals.any(axis=1)).tolist()
    charted = filled if len(filled) > 1 else []

    everything = Counts(tuple(own.sum(axis=0) for own in by_fit), by_edge.sum(axis=0), unscored.sum(axis=0))

    def summarise(name: str, codes: list[int]) -> Period:
        rows = totals[codes].sum(axis=0)
        counts = Counts(
            tuple(own[codes].sum(axis=0) for own in by_fit), by_edge[codes].sum(axis=0), unscored[codes].sum(axis=0)
        )
        effect = reference.reviewed.design_effect
        reviewed, total = int(rows[2 * REJECTED :].sum()), int(rows.sum())
        review = proportion(reviewed / effect, total / effect)
        scored, effect = rows[:UNSCORED], reference.flagged.design_effect
        flagged = proportion(scored[1::2].sum() / effect, scored.sum() / effect)
        shift = findings.detect_shift(reference, counts, FALSE_ALARMS / (1 + len(charted)))
        expected = findings.estimate_rates(reference, counts)
        observed = findings.observe_rates(reference, policy.promises, counts, everything)
        return Period(name, total, int(rows[UNSCORED]), review, flagged, expected, observed, shift)

    whole = summarise("All rows", filled)
    return Monitoring(
        **vars(whole),
        planned_review=reference.planned["review"],
        date_column=None if dated is None else dated.column,
        periods=tuple(summarise(names[code], [code]) for code in charted),
        notes=_list_notes(reference, whole, everything.outcomes),
    )


def _sort_rows(reference: Reference, band: DecisionRule | None, decided: Decided, periods: Array | None) -> SortedRows:
    """A row's kind is its period, its stratum and its outcome."""
    size = len(decided.decisions)
    positive = decided.classes.index(reference.positive) if reference.positive in decided.classes else -2
    kinds = np.empty(size, np.int16)
    scores = _get_watched_scores(reference, decided)
    if band is not None and reference.score == "wrongness":
        scores = scores.copy()
    for block in blocks(size):
        predicted = decided.predicted[block]
        flagged, zones = predicted == positive, (decided.decisions[block] == REVIEW).view(np.int8)
        if band is not None and decided.class_score is not None:
            in_band = band.sends_to_review(decided.class_score[block])
            zones = np.maximum(zones, in_band * np.int8(IN_BAND))
            if reference.score == "wrongness":
                scores[block][in_band] = np.inf
        outcomes: Array | int = UNLABELLED
        if decided.truth is not None:
            truth = decided.truth[block]
            is_positive = truth == positive
            wrong = is_positive != flagged if reference.two_classes else truth != predicted
            wrong |= ~decided.has_score[block]
            outcomes = np.maximum(wrong.view(np.int8) + (wrong & is_positive), (truth < 0) * np.int8(UNLABELLED))
        kinds[block] = (
            np.maximum(2 * zones + flagged, ~decided.has_score[block] * np.int8(UNSCORED)) * OUTCOMES + outcomes
        )
        if periods is not None:
            kinds[block] += periods[block] * ((STRATA + 1) * OUTCOMES)
    return SortedRows.of(kinds, scores, decided.counts)


def _get_watched_scores(reference: Reference, decided: Decided) -> Array:
    """Where no row has a score, the decided rows hold none."""
    scores = {"class_score": decided.class_score, "wrongness": decided.wrongness}.get(str(reference.score))
    return np.zeros(len(decided.decisions)) if scores is None else scores


def _list_notes(reference: Reference, whole: Period, outcomes: Array) -> tuple[Check, ...]:
    notes = []
    if whole.observed is not None and not whole.observed.is_fair:
        remedy = "Figures that this would distort are left out. Label a random sample of all rows to get them."
        notes.append(
            Check("warning", f"{_describe_label_shares(reference, outcomes)}, so they are not a fair sample.", remedy)
        )
    elif whole.observed is not None and whole.observed.rows < whole.rows:
        finding = f"Observed figures are of the {count(whole.observed.rows, 'row')} with a label."
        notes.append(Check("info", finding, "They stand for all rows only if those were picked at random."))
    if whole.observed is not None and _is_worse_than_expected(whole.observed):
        finding = "The labels show more errors than the scores foretold, so the expected figures are too hopeful."
        notes.append(Check("warning", finding, "Choose the rule again on recent labelled rows."))
    if reference.is_weighted:
        finding = "The rule was planned on weighted rows, and each new row counts once."
        notes.append(Check("info", finding, "The two compare if the new rows are the population, not a sample of it."))
    if any(rate.value is not None for rate in whole.expected.values()):
        notes.append(BLIND_SPOT)
    return tuple(notes)


def _is_worse_than_expected(observed: Observed) -> bool:
    accuracy, expected = observed.rates["accuracy"], observed.expected["accuracy"]
    return accuracy.high is not None and expected.low is not None and accuracy.high < expected.low


def _describe_label_shares(reference: Reference, outcomes: Array) -> str:
    has_flags = reference.positive is not None
    name = "flagged" if "flag" in reference.planned else "positive"
    strata = np.arange(STRATA + 1)
    kinds = {
        "reviewed": (strata >= 2 * REJECTED) & (strata < UNSCORED),
        "unscored": strata == UNSCORED,
        name: strata == 1,
    }
    kinds["other" if has_flags else "accepted"] = strata == 0
    shares = {
        kind: outcomes[own, : MISSED + 1].sum() / total for kind, own in kinds.items() if (total := outcomes[own].sum())
    }
    return "Labels have arrived for " + listed(
        [f"{percent(share)} of the {kind} rows" for kind, share in shares.items()]
    )


@dataclass(frozen=True, eq=False)
class Periods:
    column: str
    codes: Array
    names: list[str]  # in order; some may have no rows


def find_date_columns(table: pd.DataFrame) -> list[str]:
    head = table.head(GLANCE)
    return [
        str(name)
        for name, column in head.items()
        if kind_of(column) == "date" or (column.dtype.kind == "O" and kind_of(convert_column(column, None)) == "date")
    ]


def find_periods(table: pd.DataFrame, column: str | None) -> Periods | None:
    """Return each row's period, by the column named or else by the first that holds dates."""
    name = next(iter(find_date_columns(table)), None) if column is None else find_column(column, list(table.columns))
    if name is None:
        return None
    try:
        dates = convert_column(table[name], "date")
    except InputError:
        if column is None:
            return None
        remedy = "Write them year first, like 2025-01-31, or choose another column."
        raise InputError(f"{quoted(name)} holds no dates that can be read in one way only. {remedy}", "date") from None
    return Periods(name, *_group_by_hour(dates.dt.tz_localize(None).to_numpy()))


def _group_by_hour(dates: Array) -> tuple[Array, list[str]]:
    """No period is shorter than an hour, so each hour is looked up once."""
    per_hour = np.timedelta64(1, "h") // np.ones((), dates.dtype.str.replace("M", "m"))
    hours = np.empty(len(dates), np.int32)
    for block in blocks(len(dates)):
        hours[block] = (dates[block].view(np.int64) // per_hour).clip(-REACH, REACH)
    missing = np.isnat(dates)
    if missing.all():
        return np.zeros(len(dates), np.int16), [NO_DATE]
    hours[missing] = hours[missing.argmin()]
    first = hours.min()
    hours -= first
    rows = count_codes(hours, None, hours.max() + 1)
    rows[hours[missing.argmin()]] -= np.count_nonzero(missing)
    present = np.flatnonzero(rows)
    # In proportion to their rows, so that a stray date is still seen to be one.
    sample = np.repeat(present, -(-rows[present] * SAMPLE // rows.sum()))
    codes, names, _ = group_by_period("", (sample + first) * 3600.0)
    lookup = np.zeros(len(rows), np.int16)
    lookup[sample] = codes
    row_codes = lookup[hours]
    row_codes[missing] = len(names)
    return row_codes, [*names, NO_DATE]
