"""New data: what a rule decides of rows that may have no labels, and whether it still holds."""

import math
from collections.abc import Iterator, Sequence

from errdash.analyses.new_data import figures, label_sets
from errdash.applying.decide import Decided
from errdash.applying.findings import JudgedPromise, Observed
from errdash.applying.monitoring import BLIND_SPOT, Monitoring, Period, describe_blind_spot
from errdash.applying.reference import RATES, get_rate
from errdash.applying.rule import SavedRule
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.policy.promise import Promise
from errdash.problems import Check
from errdash.render.blocks import (
    Aside,
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Heading,
    Lead,
    Notice,
    Table,
    Tile,
    Tiles,
    format_interval,
)
from errdash.wording import MISSING, capital, listed, percent, quoted, span

QUESTION = "What does the rule decide, and does it still hold?"
ROWS = Words()
# A band's promise of recall counts its reviews, so the plain recall must not pass for that figure.
_BAND_NAMES = {"accuracy": "Accuracy outside the band", "recall": "Positives flagged"}
# Under a cascade, the first model's figures must not pass for those of the final answers.
_CASCADE_NAMES = {
    "accuracy": "Accuracy of the first model",
    "reviewed_error": "First model's errors among deferred {rows}",
    "precision": "Precision of the first model",
    "recall": "Recall of the first model",
    "caught": "Positives flagged or deferred",
}
_DONE = {
    "accept": "accepts {:,}",
    "pass": "passes {:,}",
    "flag": "flags {:,}",
    "review": "sends {:,} to review",
    "defer": "defers {:,} to {taker}",
}
_CEILINGS = ("accepted_error", "cascade_error")


def blocks(rule: SavedRule, decided: Decided, monitoring: Monitoring, words: Words = ROWS) -> Iterator[Block]:
    # Checks of the file go on speaking of its rows, whatever the user's noun.
    checks = (*decided.checks, *(note for note in monitoring.notes if note is not BLIND_SPOT))
    tally = {name: rows for name, rows in decided.tally().items() if rows or rule.reference.planned.get(name)}
    yield from (_show_check(check) for check in checks if check.level == "doubt")
    bars = Chart("decided", "Decisions", figures.decision_bars(tally, monitoring.planned_review, words), height=190)
    findings = [_describe_shift(monitoring, words)]
    if monitoring.observed is not None:
        findings += [_describe_verdict(judged, words) for judged in monitoring.observed.promises]
    if monitoring.coverage and rule.policy.label_sets is not None:
        findings += label_sets.describe_coverage(monitoring.coverage, rule.policy.label_sets.target, words)
    headline = f"{_describe_decisions(rule, tally, words)} {_describe_excess(monitoring.observed)}"
    lead = Lead(headline.strip(), findings)
    yield Beside(
        [lead, Aside(describe_rule(rule, words)), Control("decisions")], [Charts("decided", [bars], 1)], (3, 2)
    )
    yield from (_show_check(check) for check in checks if check.level == "warning")
    yield from _show_expected(rule, monitoring, words)
    if monitoring.observed is not None:
        yield _show_observed(rule, monitoring.observed, words)
    if len(monitoring.coverage) > 1:
        yield label_sets.show_coverage(monitoring.coverage, words)
    yield Control("date-column")
    if charts := list(_chart_periods(rule, monitoring, words)):
        yield Charts("over-time", charts, min(len(charts), 2 if len(charts) == 4 else 3))
    if monitoring.periods:
        yield Folded("Each period's figures", [_show_periods(rule, monitoring, words)])
    if charts := list(_chart_shift(rule, monitoring, words)):
        yield Folded("The new scores against the labelled ones", [Charts("scores", charts, 1)])
    yield from (Aside(f"{check.finding} {check.remedy}".strip()) for check in checks if check.level == "info")


def describe_rule(rule: SavedRule, words: Words) -> str:
    return f"The rule, from {quoted(rule.provenance.model)}: {rule.describe(words)}"


def _show_check(check: Check) -> Notice:
    return Notice(check.finding, check.level, check.remedy)


def _describe_decisions(rule: SavedRule, tally: dict[str, int], words: Words) -> str:
    done = [_DONE[name].format(rows, taker=rule.taker) for name, rows in tally.items() if rows]
    return f"Of {words.count(sum(tally.values()), 'new')}, the rule {listed(done)}."


def _describe_excess(observed: Observed | None) -> str:
    """Return nothing unless a cascade's errors exceed the expected ones, by Newcombe's interval for a difference."""
    if observed is None or "cascade_error" not in observed.rates:
        return ""
    found, expected = observed.rates["cascade_error"], observed.expected["cascade_error"]
    if found.value is None or found.low is None or expected.value is None or expected.high is None:
        return ""
    if found.value - expected.value <= math.hypot(found.value - found.low, expected.high - expected.value):
        return ""
    return (
        f"{percent(found.value)} of the final answers are wrong, clearly above the expected {percent(expected.value)}."
    )


def _describe_shift(monitoring: Monitoring, words: Words) -> str:
    shifted = [period.name for period in monitoring.periods if period.shift.detected]
    if not shifted:
        return monitoring.shift.describe(words)
    where = f"in {len(shifted)} of {len(monitoring.periods)} periods, first in {shifted[0].replace('/', ' to ')}"
    if monitoring.shift.detected:
        return f"{monitoring.shift.describe(words)} It shows {where}."
    return f"The scores have shifted {where}. Over the whole file, the shift is too small for an alarm."


def _describe_bound(promise: Promise) -> str:
    return f"at {'least' if promise.is_floor else 'most'} {percent(promise.bound)}"


def _name_verdict(judged: JudgedPromise, words: Words) -> str:
    if judged.observed.value is None:
        return "not judged"
    return judged.verdict if judged.verdict in ("held", "broken") else f"too few {words.rows} to tell"


def _describe_verdict(judged: JudgedPromise, words: Words) -> str:
    promise, observed = f"{words.fill(judged.rate.label)} of {_describe_bound(judged.promise)}", judged.observed
    if observed.value is None:
        return f"{promise}: cannot be judged. {words.fill(observed.reason or '')}"
    rate = f"{percent(observed.value)} ({span(observed.low or 0, observed.high or 0)})"
    return f"{promise}: {_name_verdict(judged, words)}, at {rate}."


def _list_reasons(rates: dict[str, Estimate], words: Words) -> list[str]:
    """Return why rates are undefined, each reason once."""
    return list(dict.fromkeys(words.fill(rate.reason) for rate in rates.values() if rate.reason))


def _name_rate(rule: SavedRule, key: str, words: Words) -> str:
    names = (_CASCADE_NAMES if rule.policy.cascade else {}) | (_BAND_NAMES if rule.policy.band else {})
    return words.fill(names.get(key, RATES[key].label))


def _name_doubtful(rule: SavedRule) -> tuple[str, str]:
    """Return a label for the rows that the model does not settle, and what is said of one."""
    return ("To review", "goes to review") if rule.policy.cascade is None else ("Deferred", "is deferred")


def _show_expected(rule: SavedRule, monitoring: Monitoring, words: Words) -> Iterator[Block]:
    yield Heading("Expected from the scores alone, with 95% intervals")
    final = rule.reference.final_rate
    # The final answers matter most. The other rates stay in the JSON, and in the table of observed ones.
    keys = [
        key for key in monitoring.expected if final is None or key in ("accepted_error", *_list_watched_rates(rule))
    ]
    expected = {key: monitoring.expected[key] for key in keys if key != "set_coverage"}
    tiles = [_show_rate(rule, key, estimate, words) for key, estimate in expected.items()]
    if monitoring.mean_size is not None:
        planned = f"was {rule.reference.mean_size or 0:.2f}"
        tiles.append(Tile("Labels in a set", f"{monitoring.mean_size:.2f}", "on average", planned))
    if monitoring.planned_review or monitoring.review.value:
        label, fate = _name_doubtful(rule)
        meaning = f"The share of all {words.rows} that {fate}, against that of the rule's labelled {words.rows}."
        unscored = f"{monitoring.unscored:,} without a score" if monitoring.unscored else ""
        planned = f"planned {percent(monitoring.planned_review)}"
        tiles.insert(0, Tile(label, percent(monitoring.review.value), unscored, planned, meaning))
    yield Tiles(tiles)
    yield from map(Aside, _list_reasons(expected, words))
    if BLIND_SPOT in monitoring.notes:
        yield _show_check(describe_blind_spot(words))


def _show_rate(rule: SavedRule, key: str, estimate: Estimate, words: Words) -> Tile:
    name, planned = _name_rate(rule, key, words), rule.reference.rates[key]
    levels = [] if planned is None or estimate.value is None else [f"was {percent(planned)}"]
    if level := _list_bounds(rule).get(key):
        kind, bound = level
        levels.append(f"{kind} at {'most' if key in _CEILINGS else 'least'} {percent(bound)}")
    if estimate.value is None:
        return Tile(name, MISSING, "not estimated", ", ".join(levels), words.fill(estimate.reason or ""))
    meaning = f"Estimated from the new scores. Below the interval is what the rule's labelled {words.rows} gave."
    return Tile(name, percent(estimate.value), format_interval(estimate, percent), ", ".join(levels), meaning)


def _show_observed(rule: SavedRule, observed: Observed, words: Words) -> Table:
    keys = list(observed.rates)
    scope = f"Of all the {words.rows}." if observed.is_drawn else f"Of the {words.rows} that have a label."
    title = f"Observed on the {words.count(observed.rows)} with a label"
    if observed.is_drawn:
        title = f"Observed on a drawn sample of {words.count(observed.rows)}, and scaled to all"
    columns = [
        Column("Rate", [_name_rate(rule, key, words) for key in keys]),
        Column("Expected", [observed.expected[key] for key in keys], percent, scope),
        Column("Observed", [observed.rates[key] for key in keys], percent),
    ]
    if observed.promises:
        bounds = {judged.rate.key: _describe_bound(judged.promise) for judged in observed.promises}
        verdicts = {judged.rate.key: _name_verdict(judged, words) for judged in observed.promises}
        columns += [Column("Promised", list(map(bounds.get, keys))), Column("Verdict", list(map(verdicts.get, keys)))]
    caption = " ".join(["With 95% intervals.", *_list_reasons(observed.rates, words)])
    return Table(title, columns, caption, key="observed")


def _list_bounds(rule: SavedRule) -> dict[str, tuple[str, float]]:
    """Return the named level of each rate that was promised or tuned for."""
    tuned = {str(target.rate): ("target", target.bound) for target in rule.targets if target.rate in RATES}
    promised = {get_rate(promise.rate).key: ("promised", promise.bound) for promise in rule.policy.promises}
    sets = rule.policy.label_sets
    return tuned | promised | ({} if sets is None else {"set_coverage": ("target", sets.target)})


def _list_watched_rates(rule: SavedRule) -> list[str]:
    """Return the rates that have a bound, or else those that the rule is about."""
    usual = ["accepted_error"] if rule.policy.decision is None else ["precision", "recall"]
    if final := rule.reference.final_rate:
        return list(dict.fromkeys([final, *_list_bounds(rule)]))
    return list(_list_bounds(rule)) or [key for key in usual if key in rule.reference.rates]


def _list_observed(periods: Sequence[Period], key: str) -> list[Estimate | None]:
    return [None if period.observed is None else period.observed.rates[key] for period in periods]


def _chart_periods(rule: SavedRule, monitoring: Monitoring, words: Words) -> Iterator[Chart]:
    periods = monitoring.periods
    if not periods:
        return
    names, alarms = [period.name for period in periods], [period.shift.detected for period in periods]
    shading = "Shaded: the scores have shifted." if any(alarms) else ""
    if rule.policy.decision is not None:
        planned = ("planned", rule.reference.flagged.value)
        figure = figures.by_period(names, {"Flagged": [period.flagged for period in periods]}, planned, alarms)
        yield Chart("flagged-by-period", "Share that is flagged", figure, shading, 260)
    if monitoring.planned_review:
        label, fate = _name_doubtful(rule)
        shares = {label: [period.review for period in periods]}
        figure = figures.by_period(names, shares, ("planned", monitoring.planned_review), alarms)
        yield Chart("review-by-period", f"Share that {fate}", figure, shading, 260)
    for key in _list_watched_rates(rule):
        series: dict[str, Sequence[Estimate | None]] = {}
        if key != "set_coverage":
            series["Expected"] = [period.expected[key] for period in periods]
        if monitoring.observed is not None:
            series["Observed"] = _list_observed(periods, key)
        if any(rate and rate.value is not None for estimates in series.values() for rate in estimates):
            before = rule.reference.rates[key]
            # The sets' target is not about rows of unknown classes, which the periods count.
            bounds = {} if any(part.with_unknown for part in monitoring.coverage) else _list_bounds(rule)
            level = bounds.get(key, None if before is None else ("was", before))
            title = _name_rate(rule, key, words) + (", expected" if monitoring.observed is None else "")
            yield Chart(f"{key}-by-period", title, figures.by_period(names, series, level, alarms), shading, 260)


def _chart_shift(rule: SavedRule, monitoring: Monitoring, words: Words) -> Iterator[Chart]:
    shift = monitoring.shift
    if len(shift.reference) < 2:
        return
    ends = ("low score", "high score") if rule.reference.score == "class_score" else ("least doubt", "most doubt")
    caption = f"The new {words.rows}, in bins that the rule's labelled {words.rows} filled about evenly."
    yield Chart("shift", "Where the scores lie", figures.shifted_bins(shift.reference, shift.new, ends), caption, 260)


def _show_periods(rule: SavedRule, monitoring: Monitoring, words: Words) -> Table:
    periods = monitoring.periods
    columns = [
        Column("Period", [period.name for period in periods]),
        Column(capital(words.rows), [period.rows for period in periods], "{:,}".format),
    ]
    if rule.policy.decision is not None:
        flagged = [period.flagged for period in periods]
        columns.append(Column("Flagged", flagged, percent, f"Of the {words.rows} with a score."))
    if monitoring.planned_review or monitoring.review.value:
        columns.append(Column(_name_doubtful(rule)[0], [period.review for period in periods], percent))
    for key in dict.fromkeys(["accuracy", *_list_watched_rates(rule)]):
        name = _name_rate(rule, key, words)
        if key != "set_coverage":  # which only labels show
            columns.append(Column(f"{name}, expected", [period.expected[key] for period in periods], percent))
        if monitoring.observed is not None:
            columns.append(Column(f"{name}, observed", _list_observed(periods, key), percent))
    columns.append(Column("Shifted", ["yes" if period.shift.detected else "no" for period in periods]))
    return Table(f"By {quoted(monitoring.date_column or '')}", columns, "With 95% intervals.", key="periods")
