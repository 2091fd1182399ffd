"""Gates: conditions that a model must meet for a build to pass. What cannot be judged fails."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.compute import Contrast
from errdash.analyses.gates import terms
from errdash.analyses.gates.terms import Bound, Certified, Gate, NoWorse
from errdash.evaluation import runs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import BAND_RATES, COST, FURTHER, RATES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate, clip_interval
from errdash.metrics.significance import estimate_run_mean
from errdash.problems import InputError
from errdash.wording import quoted

_SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_ON_ALL_ROWS = (*RATES, *BAND_RATES, *FURTHER, COST)  # even where a band sends some to review


@dataclass(frozen=True)
class Outcome:
    """One gate for one model."""

    gate: Gate
    model: str
    passed: bool
    observed: Estimate | None = None
    reason: str | None = None  # why it could not be judged, or is not certified
    runs: int | None = None  # that `observed` is the mean of
    contrast: Contrast | None = None
    is_paired: bool | None = None


def candidates(evaluation: Evaluation) -> list[str]:
    """The models that the gates judge. One that serves as the baseline is only the yardstick."""
    options, names, baseline = evaluation.options, evaluation.names, baseline_name(evaluation)
    if options.fail_if_worse and len(names) < 2:
        raise InputError(
            "There is no baseline to compare with. Give its file first, then the new one.", "fail_if_worse"
        )
    if options.fail_if_worse and options.model == baseline and options.baseline is None:
        raise InputError(f"{quoted(baseline)} is both the model and the baseline. Name another one.", "baseline")
    if options.model is not None and options.model != options.baseline:
        return [options.model]
    has_yardstick = len(names) > 1 and bool(options.fail_if_worse or options.baseline)
    return [name for name in names if not (has_yardstick and name == baseline)]


def baseline_name(evaluation: Evaluation) -> str:
    """The one that was asked for, even if the filter has left it out."""
    return evaluation.options.baseline or evaluation.names[0]


def outcomes(evaluation: Evaluation) -> list[Outcome]:
    return [one for gate in terms.asked(evaluation.options) for one in _judged(evaluation, gate)]


def _judged(evaluation: Evaluation, gate: Gate) -> Iterator[Outcome]:
    names = candidates(evaluation)
    models = [model for model in evaluation.models if model.name in names]
    for name in names:
        if name in evaluation.left_out:
            yield Outcome(gate, name, False, reason=evaluation.left_out[name].message)
    match gate:
        case Bound():
            yield from (_bounded(model, gate) for model in models)
        case Certified():
            for model in models:
                reason = _uncertified(model)
                yield Outcome(gate, model.name, reason is None, reason=reason)
        case NoWorse():
            yield from _against_baseline(evaluation, models, gate)


def holds(value: float, sign: str, number: float) -> bool:
    """A value that differs from the number only by floating-point error equals it."""
    return bool(_SIGNS[sign](number if math.isclose(value, number, rel_tol=1e-12, abs_tol=1e-15) else value, number))


def _measured(model: ModelEvaluation, metric: Metric) -> tuple[Estimate, int | None]:
    """Under the decision in force. Of a model with runs: their mean, and how many have a value."""
    if problem := model.problem_with("label"):
        return Estimate.undefined(problem.message), None
    pooled = comparison.pooled(model, metric)
    if pooled.value is None or runs.find_runs(model) is None:
        return pooled, None
    each = runs.measure_over_runs(model, metric)
    if each is None:
        return Estimate.undefined("It is undefined in every run."), None
    mean = estimate_run_mean(each, pooled, runs.runs_share_rows(model), runs.count_unmatched_repeats(model) ** 0.5)
    return clip_interval(mean, 0, 1) if metric.is_percent else mean, len(each.defined)


def _bounded(model: ModelEvaluation, gate: Bound) -> Outcome:
    observed, how_many = _measured(model, gate.metric)
    value = getattr(observed, gate.end)
    if value is None:
        reason = observed.reason or f"It has no interval here. Require {gate.metric.key} itself."
        return Outcome(gate, model.name, False, observed, reason, how_many)
    return Outcome(gate, model.name, holds(value, gate.sign, gate.number), observed, runs=how_many)


def _uncertified(model: ModelEvaluation) -> str | None:
    options = model.options
    if not options.has("guaranteed", "max_error"):
        return "No guarantee was asked for. Give --max-error or --guaranteed."
    if problem := model.problem_with("decision", "rejection"):
        return problem.message
    if options.guaranteed and model.policy.decision is not None and model.policy.decision.shortfall:
        return model.policy.decision.shortfall
    return terms.uncertified_rejection(model) if options.has("max_error") else None


def loss(contrast: Contrast) -> float:
    """How much worse the model is than the baseline; negative where it is better."""
    return (contrast.difference.estimate.value or 0) * (-1 if contrast.metric.higher_is_better else 1)


def is_tested(contrast: Contrast) -> bool:
    return contrast.difference.estimate.low is not None


def _against_baseline(evaluation: Evaluation, models: list[ModelEvaluation], gate: NoWorse) -> Iterator[Outcome]:
    metric, baseline, obstacle = gate.metric, evaluation.baseline, _obstacle(evaluation, models, gate.metric)
    if obstacle is not None:
        yield from (Outcome(gate, model.name, False, reason=obstacle) for model in models)
        return
    for model, one in zip(models, comparison.compare(baseline, models, [metric]), strict=True):
        observed, how_many = _measured(model, metric)
        if observed.value is None or not one.contrasts:
            reason = observed.reason or "The two models are not measured alike on it, so they cannot be compared."
            yield Outcome(gate, model.name, False, observed, reason, how_many)
            continue
        (contrast,) = one.contrasts
        # Without a test no verdict is ever "worse", and a gate that cannot fail would be a trap.
        is_real = contrast.verdict == "worse" or not is_tested(contrast)
        fails = is_real and holds(loss(contrast), ">", gate.margin)
        yield Outcome(gate, model.name, not fails, observed, None, how_many, contrast, one.is_paired)


def _obstacle(evaluation: Evaluation, models: list[ModelEvaluation], metric: Metric) -> str | None:
    """Why no model can be set against the baseline."""
    if gap := evaluation.left_out.get(baseline_name(evaluation)):
        return f"The baseline is left out. {gap.message}"
    if metric.follows_decision and metric not in _ON_ALL_ROWS and comparison.has_bands([evaluation.baseline, *models]):
        return "A band leaves each model other rows to decide. Compare review_share, caught or precision."
    before, _ = _measured(evaluation.baseline, metric)
    return None if before.value is not None else f"The baseline has no value. {before.reason}"


def to_json(evaluation: Evaluation) -> list[dict[str, Any]]:
    return [_outcome(one, baseline_name(evaluation)) for one in outcomes(evaluation)]


def _outcome(one: Outcome, baseline: str) -> dict[str, Any]:
    gate, contrast = one.gate, one.contrast
    return {
        "option": "fail_if_worse" if isinstance(gate, NoWorse) else "require",
        "gate": gate.text,
        "model": one.model,
        "passed": one.passed,
        "metric": None if isinstance(gate, Certified) else gate.metric.key,
        "observed": one.observed and one.observed.to_dict(),
        "reason": one.reason,
        "baseline": baseline if isinstance(gate, NoWorse) else None,
        "margin": gate.margin if isinstance(gate, NoWorse) else None,
        "difference": contrast and contrast.difference.estimate.to_dict(),
        "p_adjusted": contrast.p_adjusted if contrast and is_tested(contrast) else None,
        "paired": one.is_paired,
    }
