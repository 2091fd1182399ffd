"""A rule's results on new rows as plain data. Its keys are public: see docs/interface.md."""

from errdash.applying.decide import Decided
from errdash.applying.findings import Observed
from errdash.applying.monitoring import Monitoring, Period
from errdash.applying.rule import SavedRule
from errdash.metrics.estimate import Estimate
from errdash.render.plain_data import Json

SCHEMA = 1


def as_dict(rule: SavedRule, decided: Decided, monitoring: Monitoring) -> Json:
    reference = rule.reference
    return {
        "schema": SCHEMA,
        "decisions": {name: rows for name, rows in decided.tally().items() if rows or name in reference.planned},
        "planned": {"rows": reference.rows, "decisions": dict(reference.planned), **reference.rates},
        **_period(monitoring),
        "date_column": monitoring.date_column,
        "periods": [{"period": period.name, **_period(period)} for period in monitoring.periods],
        "notes": [check.text for check in (*decided.checks, *monitoring.notes)],
    }


def _period(period: Period) -> Json:
    shift = period.shift
    return {
        "rows": period.rows,
        "unscored": period.unscored,
        "review_share": period.review.to_dict(),
        "expected": _rates(period.expected),
        "observed": period.observed and _observed(period.observed),
        "shift": {"detected": shift.detected, "distance": shift.distance, "bar": shift.bar, "text": shift.text},
    }


def _observed(observed: Observed) -> Json:
    return {
        "rows": observed.rows,
        "fair_sample": observed.is_fair,
        **_rates(observed.rates),
        "expected": _rates(observed.expected),
        "promises": {one.rate: {"target": one.target, "status": one.status} for one in observed.verdicts},
    }


def _rates(rates: dict[str, Estimate]) -> Json:
    return {key: estimate.to_dict() for key, estimate in rates.items()}
