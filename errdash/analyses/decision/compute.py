"""What a decision rule does at each threshold and in the end, and whether the rules hold on other rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

import numpy as np

from errdash.analyses.cascade.compute import measure_error_rate
from errdash.data.cache import cached
from errdash.data.dataset import or_undefined
from errdash.data.questions import ClassQuestion
from errdash.evaluation import row_notes, rule_costs
from errdash.evaluation.metric_table import COST, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.metrics import curves
from errdash.metrics.counts import Confusion
from errdash.metrics.estimate import Estimate
from errdash.options import Options
from errdash.policy import decision
from errdash.policy.decision import Zone, Zones
from errdash.policy.policy import ACTIONS, FLAG, PASS, Decisions
from errdash.policy.promise import Verdict, judge_bound
from errdash.problems import InputError
from errdash.render.plain_data import Json

STOPS = 500  # of a slider

# An expectation is no target of the user's, but the worse end of the interval on the rows that chose.
Source = Literal["guarantee", "target", "expectation"]


def has_two_rules(model: ModelEvaluation) -> bool:
    """Return whether a reject rule follows the decision rule, whose own counts are then not the final ones."""
    return model.policy.decision is not None and model.policy.rejection is not None


def is_about_label(model: ModelEvaluation) -> bool:
    """Return whether passing and flagging one label says more than right and wrong."""
    return model.has_classes and (len(model.decisions.classes) == 2 or model.is_rare)


@cached
def count_final_zones(decisions: Decisions) -> Zones:
    """Return the rows and the positives that pass, go to review and are flagged, after any reject rule."""
    if decisions.policy.rejection is None:
        return decisions.routed_zones
    codes = 2 * decisions.actions() + decisions.class_question.event()
    doubtful = decisions.policy.doubtful_code
    totals = decisions.dataset.sampling.totals(codes, 2 * len(ACTIONS)).reshape(-1, 2)[[PASS, doubtful, FLAG]]
    passed, reviewed, flagged = (Zone(others + positives, positives) for others, positives in totals.tolist())
    return Zones(passed, reviewed, flagged)


def list_operating_points(question: ClassQuestion) -> list[tuple[float, Confusion]]:
    """Return a slider's thresholds with their counts, from the lowest up. No two flag the same rows."""
    sweep, scale = question.sweep(), question.scale()
    cuts = sweep.all.below(curves.spread_scores(sweep, STOPS)).tolist()
    thresholds = list(filter(math.isfinite, decision.thresholds_at_cuts(sweep, scale, cuts)))
    ranked = scale.rank(np.array(thresholds, float))
    flagged, hits = (counts.tolist() for counts in sweep.at_least(ranked))
    spreads = sweep.spreads(ranked, "above")
    points = {
        rows: (threshold, Confusion.of(positives, rows, sweep.total_events, sweep.total, spread))
        for threshold, rows, positives, spread in zip(thresholds, flagged, hits, spreads, strict=True)
    }
    return list(points.values())


def find_better_threshold(model: ModelEvaluation) -> Decisions | None:
    """Return the decisions at the best F1, where a rare class has no threshold and would gain from one."""
    if model.policy.decision is not None or not model.is_rare:
        return None
    own, tuned = model.decisions, evaluate_model(model, Options(positive=model.label, best_f1=True)).decisions
    if tuned.policy.decision is None:
        return None
    is_better = not own.has_labels or (tuned.counts.f1.value or 0) > (own.counts.f1.value or 0)
    return tuned if is_better else None


@dataclass(frozen=True)
class Confirmation:
    """One figure on the rows that chose a rule, beside the same figure on the test rows."""

    key: str
    source: Source
    bound: float
    is_floor: bool
    chosen: Estimate  # on the rows that chose the rule
    observed: Estimate

    @property
    def verdict(self) -> Verdict:
        return judge_bound(self.observed, self.bound, is_floor=self.is_floor)


def select_deciding(confirmations: list[Confirmation]) -> list[Confirmation]:
    """Return those that were asked for, or the expectations where nothing was."""
    return [check for check in confirmations if check.source != "expectation"] or confirmations


def find_worst_verdict(confirmations: list[Confirmation]) -> Verdict | None:
    verdicts = {check.verdict for check in select_deciding(confirmations)}
    order: tuple[Verdict, ...] = ("broken", "too few rows to tell", "held")
    return next((verdict for verdict in order if verdict in verdicts), None)


def _confirm(
    model: ModelEvaluation, key: str, chosen: Estimate, observed: Estimate, target: float | None, *, is_floor: bool
) -> list[Confirmation]:
    """Return nothing where there is neither a target nor an interval to expect."""
    source: Source
    if promise := model.policy.promise_on(key):
        source, target = "guarantee", promise.bound
    elif target is not None:
        source = "target"
    else:
        source, target = "expectation", chosen.low if is_floor else chosen.high
    return [] if target is None else [Confirmation(key, source, target, is_floor, chosen, observed)]


def confirm_decision(model: ModelEvaluation) -> list[Confirmation]:
    """Return nothing without a split or a decision rule. Selected rows can confirm nothing."""
    rule, options = model.policy.decision, model.options
    if model.split is None or rule is None or model.selection:
        return []
    on_tuning_rows = replace(model, test_rows=model.tuning_rows)

    def confirm(
        key: str, measure: Callable[[ModelEvaluation], Estimate], target: float | None = None, *, is_floor: bool = True
    ) -> list[Confirmation]:
        chosen, observed = or_undefined(lambda: measure(on_tuning_rows)), or_undefined(lambda: measure(model))
        return _confirm(model, key, chosen, observed, target, is_floor=is_floor)

    confirmations = []
    if options.best_f1:
        confirmations += confirm("f1", METRICS["f1"].estimate)
    if rule_costs.price_decision(model) is not None:
        confirmations += confirm("cost", COST.estimate, is_floor=False)
    if rule.passes_below > -math.inf:
        key = "caught" if rule.reviews else "recall"
        confirmations += confirm(key, attrgetter("decisions.zones.caught"), options.min_recall)
    if rule.high < math.inf:
        confirmations += confirm("precision", METRICS["precision"].estimate, options.min_precision)
    if rule.reviews:
        confirmations += confirm("band_share", attrgetter("decisions.zones.review_share"), is_floor=False)
    return confirmations


def confirm_rejection(model: ModelEvaluation) -> list[Confirmation]:
    """Return nothing without a split, or without a reject rule that accepts some rows."""
    rule, budget = model.policy.rejection, model.options.review_budget
    if model.split is None or rule is None or rule.threshold is None or model.selection:
        return []
    try:
        chosen, observed = model.tuning.decide(model.policy).triage, model.decisions.triage
    except InputError:
        return []
    if model.policy.cascade is not None:
        errors = measure_error_rate(model.tuning.decide(model.policy)), measure_error_rate(model.decisions)
        return [
            *_confirm(model, "cascade_error", *errors, None, is_floor=False),
            *_confirm(model, "deferred", chosen.review_share, observed.review_share, budget, is_floor=False),
        ]
    return [
        *_confirm(model, "error_rate", chosen.error_rate, observed.error_rate, None, is_floor=False),
        *_confirm(model, "review_share", chosen.review_share, observed.review_share, budget, is_floor=False),
    ]


def confirmation_to_json(model: ModelEvaluation) -> Json | None:
    """Return None where the same rows choose and are reported on."""
    if model.split is None:
        return None
    by_rule = {"decision": confirm_decision(model), "rejection": confirm_rejection(model)}
    return {
        "chosen_on": {
            "where": [condition.typed for condition in model.split.conditions] or None,
            "file": model.split.file,
            "rows": model.tuning_rows.row_count,
        },
        "training_rows_left_out": row_notes.count_training_left_out(model),
        "verdict": find_worst_verdict([*by_rule["decision"], *by_rule["rejection"]]),
        "promises": [
            {
                "rule": rule,
                "metric": check.key,
                "source": check.source,
                "at_least" if check.is_floor else "at_most": check.bound,
                "chosen": check.chosen.to_dict(),
                "observed": check.observed.to_dict(),
                "verdict": check.verdict,
            }
            for rule, confirmations in by_rule.items()
            for check in confirmations
        ],
    }
