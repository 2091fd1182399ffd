"""What the rules promised on the rows that chose them, beside what they do on the others."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from errdash.data.dataset import or_undefined
from errdash.evaluation import row_notes, rule_costs
from errdash.evaluation.metric_table import COST, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.options import REJECT_OPTIONS
from errdash.policy.promise import Verdict, judge_bound
from errdash.problems import InputError

# An expectation is no target of the user's, but the worse end of the interval on the rows that chose.
Source = Literal["guarantee", "target", "expectation"]


@dataclass(frozen=True)
class Confirmation:
    key: str
    label: str
    source: Source
    bound: float
    is_floor: bool
    chosen: Estimate  # on the rows that chose the rule
    observed: Estimate

    @property
    def verdict(self) -> Verdict:
        return judge_bound(self.observed, self.bound, is_floor=self.is_floor)


def overall(promises: list[Confirmation]) -> Verdict | None:
    """The worst verdict on what was asked for, or on the expectations where nothing was."""
    verdicts = {promise.verdict for promise in leading(promises)}
    order: tuple[Verdict, ...] = ("broken", "too few rows to tell", "held")
    return next((verdict for verdict in order if verdict in verdicts), None)


def leading(promises: list[Confirmation]) -> list[Confirmation]:
    return [promise for promise in promises if promise.source != "expectation"] or promises


def _both(model: ModelEvaluation, measure: Callable[[ModelEvaluation], Estimate]) -> tuple[Estimate, Estimate]:
    return or_undefined(lambda: measure(replace(model, test_rows=model.tuning_rows))), or_undefined(
        lambda: measure(model)
    )


def _promise(
    names: tuple[str, str],
    estimates: tuple[Estimate, Estimate],
    is_floor: bool,
    target: float | None = None,
    is_guaranteed: bool = False,
) -> Iterator[Confirmation]:
    """Nothing where there is neither a target nor an interval to expect."""
    chosen, observed = estimates
    source: Source = "expectation" if target is None else "guarantee" if is_guaranteed else "target"
    bound = target if target is not None else chosen.low if is_floor else chosen.high
    if bound is not None:
        yield Confirmation(*names, source, bound, is_floor, chosen, observed)


def of_decision(model: ModelEvaluation) -> list[Confirmation]:
    """Empty without a split or a decision rule."""
    rule, options = model.policy.decision, model.options
    if model.split is None or rule is None:
        return []
    found: list[Confirmation] = []
    if options.best_f1:
        found += _promise(("f1", "F1"), _both(model, METRICS["f1"].estimate), True)
    if rule_costs.price_decision(model) is not None:
        found += _promise(("cost", "Cost a row"), _both(model, COST.estimate), False)
    if rule.passes_below > -math.inf:
        names = ("caught", "Positives caught") if rule.reviews else ("recall", "Recall")
        caught = _both(model, lambda one: one.decisions.zones.caught)
        found += _promise(names, caught, True, options.min_recall, options.guaranteed)
    if rule.high < math.inf:
        precision = _both(model, METRICS["precision"].estimate)
        found += _promise(("precision", "Precision"), precision, True, options.min_precision, options.guaranteed)
    if rule.reviews:
        found += _promise(
            ("band_share", "Within the band"), _both(model, lambda one: one.decisions.zones.review_share), False
        )
    return found


def of_rejection(model: ModelEvaluation) -> list[Confirmation]:
    """Empty without a split, or without a reject rule that accepts some rows."""
    try:
        if model.split is None or model.policy.rejection is None or model.policy.rejection.threshold is None:
            return []
        planned, seen = model.tuning.decide(model.policy).triage, model.decisions.triage
    except InputError:
        return []
    errors, reviews = (planned.error_rate, seen.error_rate), (planned.review_share, seen.review_share)
    return [
        *_promise(("error_rate", "Errors among accepted"), errors, False, model.options.max_error, is_guaranteed=True),
        *_promise(("review_share", "Sent to review"), reviews, False, model.options.review_budget),
    ]


def to_json(model: ModelEvaluation) -> dict[str, Any] | None:
    """None where the same rows choose and are reported on."""
    if model.split is None:
        return None
    by_rule = {
        "decision": of_decision(model),
        "rejection": of_rejection(model) if model.options.has(*REJECT_OPTIONS) else [],
    }
    return {
        "chosen_on": {
            "where": [condition.typed for condition in model.split.conditions] or None,
            "file": model.split.file,
            "rows": model.tuning_rows.row_count,
        },
        "training_rows_left_out": row_notes.count_training_left_out(model),
        "verdict": overall([promise for promises in by_rule.values() for promise in promises]),
        "promises": [
            {
                "rule": rule,
                "metric": promise.key,
                "source": promise.source,
                "at_least" if promise.is_floor else "at_most": promise.bound,
                "chosen": promise.chosen.to_dict(),
                "observed": promise.observed.to_dict(),
                "verdict": promise.verdict,
            }
            for rule, promises in by_rule.items()
            for promise in promises
        ],
    }
