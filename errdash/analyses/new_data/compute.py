"""A rule's results on new rows as plain data. Its keys are public: see docs/interface.md."""

from dataclasses import replace

from errdash.applying.coverage import STATUS, JudgedCoverage
from errdash.applying.decide import Decided
from errdash.applying.findings import DISTANCE_BAR, Observed
from errdash.applying.monitoring import Monitoring, Period
from errdash.applying.rule import SavedRule
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.render.plain_data import Json

SCHEMA = 1


def as_dict(rule: SavedRule, decided: Decided, monitoring: Monitoring) -> Json:
    reference = rule.reference
    return {
        "schema": SCHEMA,
        "decisions": {name: rows for name, rows in decided.tally().items() if rows or name in reference.planned},
        "planned": {"rows": reference.rows, "decisions": dict(reference.planned), **reference.rates},
        "outside_filter": decided.count_outside(),
        **_write_period(monitoring),
        "defer_to": None if rule.policy.cascade is None else rule.policy.cascade.to,
        "sets": None
        if rule.policy.label_sets is None
        else _write_sets(rule, rule.policy.label_sets.target, monitoring),
        "date_column": monitoring.date_column,
        "periods": [{"period": period.name, **_write_period(period)} for period in monitoring.periods],
        "notes": [check.text for check in (*decided.checks, *monitoring.notes)],
    }


def _write_sets(rule: SavedRule, target: float, monitoring: Monitoring) -> Json:
    """Classes that share a threshold each get the figures of all their rows."""
    judged = monitoring.coverage
    return {
        "target": target,
        "mean_size": monitoring.mean_size,
        "planned_mean_size": rule.reference.mean_size,
        "overall": _write_overall(judged[0], monitoring.observed) if judged and monitoring.observed else None,
        "classes": {label: _write_coverage(part) for part in judged for label in part.labels},
    }


def _write_overall(judged: JudgedCoverage, observed: Observed) -> Json:
    """The coverage counts rows of unknown classes as misses. The status is that of the known coverage."""
    rates = {"coverage": observed.rates["set_coverage"], "known_coverage": judged.observed}
    return _write_coverage(judged) | {"rows": observed.rows} | _write_rates(rates)


def _write_coverage(judged: JudgedCoverage) -> Json:
    coverage = _write_rates({"coverage": judged.observed})
    return {"rows": judged.rows, **coverage, "floor": judged.floor, "status": STATUS[judged.verdict]}


def _write_period(period: Period) -> Json:
    shift = period.shift
    return {
        "rows": period.rows,
        "unscored": period.unscored,
        "review_share": period.review.to_dict(),
        "expected": _write_rates(period.expected),
        "observed": period.observed and _write_observed(period.observed),
        "shift": {
            "detected": shift.detected,
            "distance": shift.distance,
            "bar": DISTANCE_BAR,
            "text": shift.describe(Words()),
        },
    }


def _write_observed(observed: Observed) -> Json:
    return {
        "rows": observed.rows,
        "fair_sample": observed.is_fair,
        **_write_rates(observed.rates),
        "expected": _write_rates(observed.expected),
        "promises": {
            judged.rate.key: {"target": judged.promise.bound, "status": STATUS[judged.verdict]}
            for judged in observed.promises
        },
    }


def _write_rates(rates: dict[str, Estimate]) -> Json:
    return {key: replace(rate, reason=Words().fill(rate.reason or "")).to_dict() for key, rate in rates.items()}
