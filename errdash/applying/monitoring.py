"""Monitoring: how a rule fares on new rows, as a whole and by period."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.applying import findings
from errdash.applying.counts import IS_FLAGGED, IS_REVIEWED, IS_SCORED, Counter, Counts
from errdash.applying.coverage import JudgedCoverage
from errdash.applying.decide import Decided
from errdash.applying.expectation import estimate_rates
from errdash.applying.fairness import ALL_STRATA, BY_CLASS, BY_PREDICTION, BY_SCORE, Arrivals
from errdash.applying.final_rates import FinalRate, judge_sets
from errdash.applying.findings import Observed, Shift
from errdash.applying.reference import MISSED, REJECTED, STRATA, UNLABELLED, UNSCORED, Reference
from errdash.applying.rule import UNKNOWN, SavedRule
from errdash.applying.sample import SampledRates
from errdash.applying.set_rows import count_labels
from errdash.data.columns import kind_of
from errdash.data.grouping import group_by_period
from errdash.evaluation.words import Words
from errdash.metrics.arrays import Array, blocks, count_codes
from errdash.metrics.estimate import Estimate, proportion
from errdash.policy.policy import ACTIONS, Policy
from errdash.problems import Check, InputError, Remark
from errdash.schema.assignment import find_column
from errdash.schema.column_types import convert_column
from errdash.wording import count, listed, percent, quoted

FALSE_ALARMS = 0.05  # over the whole file and all its periods together
GLANCE = 1000  # rows by which a column of text is taken for dates
SAMPLE = 20_000
REACH = 290 * 8766  # in hours from 1970, beyond which dates are stand-ins
NO_DATE = "(no date)"


def describe_blind_spot(words: Words) -> Check:
    return Check(
        "info",
        f"Expected figures assume that a score still means what it meant on the labelled {words.rows}. "
        "Their intervals also allow for classes that have become more or less common. "
        "If the model errs more often for another reason, nothing without labels can see it.",
        f"Label a random sample of the new {words.rows} to check.",
    )


BLIND_SPOT = describe_blind_spot(Words())


@dataclass(frozen=True)
class Period:
    name: str
    rows: int
    unscored: int
    review: Estimate  # the share of all rows, with or without a score. Under a cascade, of those that are deferred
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
    clustering: float  # as `Counts` has it, of the whole file
    mean_size: float | None = None  # of label sets
    coverage: tuple[JudgedCoverage, ...] = ()  # of label sets, once labels have arrived: overall, and then by class


def monitor(rule: SavedRule, decided: Decided, date_column: str | None = None) -> Monitoring:
    judged = decided.drop_unjudged_rows()
    monitoring = compare_with_reference(rule.policy, rule.reference, judged, date_column)
    if judged.sets is not None:
        coverage = judge_sets(rule, judged, monitoring.observed, monitoring.clustering)
        monitoring = replace(monitoring, mean_size=_measure_mean_size(judged, judged.sets), coverage=coverage)
    if judged is decided:
        return monitoring
    rows = sum(decided.tally().values())
    if decided.is_outside is None:
        return replace(monitoring, rows=rows)
    return replace(monitoring, rows=rows, review=_estimate_all_reviews(rule.reference, decided))


def _measure_mean_size(decided: Decided, sets: Array) -> float | None:
    scored = np.flatnonzero(decided.has_score)
    if not len(scored):
        return None
    return float(np.average(count_labels(sets[scored]), weights=decided.sampling.take(scored).mass))


def _estimate_all_reviews(reference: Reference, decided: Decided) -> Estimate:
    """The work for reviewers includes the rows outside the filter. Those are not deferred to another model."""
    action = reference.doubtful_action
    if decided.weights is not None:
        weighted = np.flatnonzero(decided.weights > 0)
        return decided.sampling.take(weighted).share(decided.decisions[weighted] == ACTIONS.index(action))
    tally, effect = decided.tally(), reference.reviewed.design_effect
    return proportion(tally[action] / effect, sum(tally.values()) / effect)


def compare_with_reference(
    policy: Policy, reference: Reference, decided: Decided, date_column: str | None = None
) -> Monitoring:
    dated = find_periods(decided.table, date_column)
    counter = Counter(reference, policy.band, decided, None if dated is None else dated.codes)
    filled = [] if dated is None else np.flatnonzero(count_codes(dated.codes, None, len(dated.names))).tolist()
    charted = filled if len(filled) > 1 else []

    is_all_labelled = decided.truth is not None and bool((decided.truth >= 0).all())
    sample = None if decided.draws is None or is_all_labelled else SampledRates(reference, decided, counter.cells)

    final = None if decided.final_outcomes is None else FinalRate(reference, decided, is_drawn=sample is not None)

    def find_arrivals(counts: Counts, period: int | None) -> list[Arrivals]:
        """There is nothing to judge where every row has a label, or none has."""
        by_outcome = counts.rows.outcomes.sum(axis=0)
        if sample is not None or not 0 < by_outcome[UNLABELLED] < by_outcome.sum():
            return []
        return [Arrivals.of(reference, counts.rows, decided, counter.cells, counter.find_rows(period))]

    def observe(counts: Counts, period: int | None, arrivals: list[Arrivals]) -> Observed | None:
        if sample is not None and not sample.is_usable:
            return None
        final_rates = {} if final is None else {final.key: final.estimate(counter.find_rows(period), counts.clustering)}
        if sample is None:
            return findings.observe_rates(reference, policy.promises, counts, arrivals, final_rates)
        labelled, rates = sample.estimate_rates(counter.find_rows(period), counts.clustering)
        return findings.observe_sample(
            policy.promises, labelled, rates | final_rates, estimate_rates(reference, counts)
        )

    def summarise(name: str, counts: Counts, observed: Observed | None) -> Period:
        rows = counts.rows.outcomes.sum(axis=1)
        return Period(
            name=name,
            rows=int(rows.sum()),
            unscored=int(rows[UNSCORED]),
            review=counts.share(IS_REVIEWED, np.ones_like(IS_REVIEWED), reference.reviewed.design_effect),
            flagged=counts.share(IS_FLAGGED, IS_SCORED, reference.flagged.design_effect),
            expected=estimate_rates(reference, counts),
            observed=observed,
            shift=findings.detect_shift(reference, counts, FALSE_ALARMS / (1 + len(charted))),
        )

    everything = counter.count(None)
    all_arrivals = find_arrivals(everything, None)
    whole, periods = summarise("All rows", everything, observe(everything, None, all_arrivals)), []
    for code in charted:
        assert dated is not None
        counts = counter.count(code)
        observed = observe(counts, code, find_arrivals(counts, code) + all_arrivals)
        periods.append(summarise(dated.names[code], counts, observed))
    return Monitoring(
        **vars(whole),
        planned_review=reference.doubtful_share,
        date_column=None if dated is None else dated.column,
        periods=tuple(periods),
        notes=(*_describe_sample(sample, whole), *_list_notes(reference, decided, whole, all_arrivals)),
        clustering=everything.clustering,
    )


def _describe_sample(sample: SampledRates | None, whole: Period) -> list[Check]:
    if sample is None:
        return []
    if whole.observed is None:
        return [Check("warning", "The drawn sample gives no observed figures yet.", Words().fill(sample.reason))]
    finding = (
        f"Observed figures are estimated for all rows, from {count(whole.observed.rows, 'label')} of a drawn sample."
    )
    return [Check("info", finding, "Other labels, and those after a gap in its order, play no part.")]


def _list_notes(reference: Reference, decided: Decided, whole: Period, arrivals: list[Arrivals]) -> tuple[Check, ...]:
    notes = [_describe_labels(part, (*decided.classes, UNKNOWN)) for part in arrivals]
    if whole.observed is not None and _is_worse_than_expected(whole.observed):
        finding = "The labels show more errors than the scores foretold, so the expected figures are too hopeful."
        notes.append(Check("warning", finding, "Choose the rule again on recent labelled rows."))
    if reference.is_weighted and decided.sampling.weights is None:
        finding = "The rule was planned on weighted rows, and each new row counts once."
        notes.append(Check("info", finding, "The two compare if the new rows are the population, not a sample of it."))
    if any(rate.value is not None for rate in whole.expected.values()):
        notes.append(BLIND_SPOT)
        if reference.final_rate == "cascade_error":
            notes.append(Remark("info", "The other model is expected to err on deferred rows as often as it did.", ""))
    return tuple(notes)


def _is_worse_than_expected(observed: Observed) -> bool:
    accuracy, expected = observed.rates["accuracy"], observed.expected["accuracy"]
    return accuracy.high is not None and expected.low is not None and accuracy.high < expected.low


def _describe_labels(arrivals: Arrivals, classes: tuple[str, ...]) -> Check:
    """Say what labels for only some rows can show."""
    bias, by_class = arrivals.find_bias(ALL_STRATA), arrivals.by_truth.sum(axis=0)
    if bias is None:
        finding = f"Observed figures are of the {count(int(by_class.sum()), 'row')} with a label."
        return Check("info", finding, "They stand for all rows only if those were picked at random.")
    remedy = "Figures that this would distort are left out. Label a random sample of all rows to get them."
    if bias == BY_CLASS:
        finding = f"All the labels that have arrived say {quoted(classes[by_class.argmax()])}"
        remedy += " If no label means another class, write that class in."
    elif bias == BY_PREDICTION:
        finding = "Labels have arrived more often for some predicted classes than for others"
    elif bias == BY_SCORE:
        finding = "Labels have arrived more often at some scores than at others"
    else:
        finding = _describe_label_shares(arrivals.reference, arrivals.rows.outcomes)
    return Check("warning", f"{finding}, so they are not a fair sample.", remedy)


def _describe_label_shares(reference: Reference, outcomes: Array) -> str:
    has_flags = reference.positive is not None
    name = "flagged" if "flag" in reference.planned else "positive"
    strata = np.arange(STRATA + 1)
    kinds = {
        "deferred" if reference.doubtful_action == "defer" else "reviewed": (strata >= 2 * REJECTED)
        & (strata < UNSCORED),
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
