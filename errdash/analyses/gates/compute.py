"""Gates: conditions that a model must meet for a build to pass. What cannot be judged fails."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace

from errdash.analyses.comparison import compute as comparison
from errdash.analyses.comparison.contrasts import Contrast
from errdash.analyses.gates import policy_metrics, terms
from errdash.analyses.gates.policy_metrics import CASCADE_METRICS, FINAL_ACCURACY, POLICY_METRICS
from errdash.analyses.gates.terms import Bound, Certified, Gate, NoWorse
from errdash.analyses.worse.subgroups import SubgroupChange, compare_in_subgroups
from errdash.evaluation import runs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import BAND_RATES, COST, FURTHER, RATES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate, clip_interval
from errdash.metrics.significance import estimate_run_mean
from errdash.options import parse_column_names
from errdash.problems import InputError, Unavailable
from errdash.render.plain_data import Json
from errdash.wording import quote_list, quoted

_SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_ON_ALL_ROWS = (*RATES, *BAND_RATES, *FURTHER, COST, *POLICY_METRICS, *CASCADE_METRICS, FINAL_ACCURACY)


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
    subgroups: tuple[SubgroupChange, ...] = ()  # for a gate on a column: those that fail, and then by their loss


def list_judged_models(evaluation: Evaluation) -> list[str]:
    """Return the names of the models that the gates judge. A baseline is not among them."""
    options, names, baseline = evaluation.options, evaluation.names, evaluation.baseline_name
    if options.fail_if_worse and len(names) < 2:
        remedy = "Give its file first, then the new one."
        raise InputError(f"There is no baseline to compare with. {remedy}", "fail_if_worse")
    is_cascade_baseline = options.has("defer_to") and evaluation.focus.name == baseline
    if options.fail_if_worse and (is_cascade_baseline or (options.model == baseline and options.baseline is None)):
        raise InputError(f"{quoted(baseline)} is both the model and the baseline. Name another one.", "baseline")
    _list_gated_columns(evaluation)  # raises for one that no model has
    if options.has("defer_to"):
        return [evaluation.focus.name]  # the model that it defers to is a part of it
    if options.model is not None and options.model != options.baseline:
        return [options.model]
    if evaluation.study.history is not None and evaluation.focus.name != baseline:
        return [evaluation.focus.name]  # older versions are there only to be compared with
    has_baseline = len(names) > 1 and bool(options.fail_if_worse or options.baseline)
    return [name for name in names if not (has_baseline and name == baseline)]


def _list_gated_columns(evaluation: Evaluation) -> list[str]:
    known = list(dict.fromkeys(name for model in evaluation.models for name in model.single_rows.test_rows.table))
    columns = list(dict.fromkeys(parse_column_names(evaluation.options.fail_if_worse_in or (), known)))
    if unknown := [name for name in columns if name not in known]:
        remedy = f"Choose from {quote_list(known, 20)}." if known else "Add it to the files."
        raise InputError(
            f"There is no column {quote_list(unknown)} to take subgroups from. {remedy}", "fail_if_worse_in"
        )
    return columns


def _list_gates(evaluation: Evaluation) -> Iterator[Gate]:
    """Yield each gate. One against the baseline is followed by its copy for each gated column."""
    for gate in terms.parse_gates(evaluation.options):
        yield gate
        if isinstance(gate, NoWorse):
            yield from (replace(gate, column=column) for column in _list_gated_columns(evaluation))


def judge_gates(evaluation: Evaluation) -> list[Outcome]:
    """Return the outcome of each gate for each model."""
    return [outcome for gate in _list_gates(evaluation) for outcome in _judge_gate(evaluation, gate)]


def _judge_gate(evaluation: Evaluation, gate: Gate) -> Iterator[Outcome]:
    names = list_judged_models(evaluation)
    models = [model for model in evaluation.models if model.name in names]
    for model in models:
        if not isinstance(gate, Certified) and not model.problem_with("label"):
            _require_label(model, gate.metric)
    for name in names:
        if name in evaluation.left_out:
            yield Outcome(gate, name, False, reason=evaluation.left_out[name].message)
    match gate:
        case Bound():
            yield from (_judge_bound(model, gate) for model in models)
        case Certified():
            for model in models:
                reason = _explain_uncertified(model)
                yield Outcome(gate, model.name, reason is None, reason=reason)
        case NoWorse():
            yield from _judge_against_baseline(evaluation, models, gate)


def _require_label(model: ModelEvaluation, metric: Metric) -> None:
    if problem := terms.find_label_problem(model, metric):
        raise problem


def holds(value: float, sign: str, number: float) -> bool:
    """Return whether `value sign number` is true, ignoring floating-point error."""
    is_equal = math.isclose(value, number, rel_tol=1e-12, abs_tol=1e-15)
    return bool(_SIGNS[sign](number if is_equal else value, number))


def is_outside_band(metric: Metric) -> bool:
    """Return whether a metric leaves out the rows in a band, so that each model is measured on other rows."""
    return metric.follows_decision and metric not in _ON_ALL_ROWS


def observe_metric(model: ModelEvaluation, metric: Metric) -> tuple[Estimate, int | None]:
    """Return the value under the policy. With runs it is their mean, and comes with the number that have a value."""
    if problem := model.problem_with("label") or terms.find_label_problem(model, metric):
        return Estimate.undefined(problem.message), None
    on_all_rows = comparison.measure_all_rows(model, metric)
    if on_all_rows.value is None or runs.find_runs(model) is None:
        return on_all_rows, None
    by_run = runs.measure_over_runs(model, metric)
    if by_run is None:
        return Estimate.undefined("It is undefined in every run."), None
    mean = estimate_run_mean(
        by_run, on_all_rows, runs.runs_share_rows(model), runs.count_unmatched_repeats(model) ** 0.5
    )
    return clip_interval(mean, 0, 1) if metric.is_percent else mean, len(by_run.defined)


def _judge_bound(model: ModelEvaluation, gate: Bound) -> Outcome:
    observed, run_count = observe_metric(model, gate.metric)
    value = getattr(observed, gate.end)
    if value is None:
        reason = observed.reason or f"It has no interval here. Require {gate.metric.key} itself."
        return Outcome(gate, model.name, False, observed, reason, run_count)
    return Outcome(gate, model.name, holds(value, gate.sign, gate.number), observed, runs=run_count)


def _explain_uncertified(model: ModelEvaluation) -> str | None:
    """Return why the policy lacks a promise that was asked for, or None if it holds them all."""
    options, policy = model.options, model.policy
    if options.has("set_coverage"):
        return 'Label sets hold on average, with no certainty. Require a bound such as "set_coverage.low >= 0.9".'
    if not options.has("guaranteed", "max_error"):
        return "No guarantee was asked for. Give --max-error or --guaranteed."
    if model.selection:
        return "Nothing is certified for selected rows. Leave the conditions that begin with @ out of --where."
    if model.problems:
        return model.problems[0].error.message
    lacks_recall = options.has("min_recall") and not (policy.promise_on("recall") or policy.promise_on("caught"))
    lacks_precision = options.has("min_precision") and not policy.promise_on("precision")
    if options.guaranteed and (lacks_recall or lacks_precision):
        shortfall = policy.decision and policy.decision.shortfall
        return shortfall or f"These rows cannot certify the {'recall' if lacks_recall else 'precision'}."
    return policy_metrics.explain_uncertified_error_rate(model)


def _judge_against_baseline(evaluation: Evaluation, models: list[ModelEvaluation], gate: NoWorse) -> Iterator[Outcome]:
    if obstacle := _explain_incomparable(evaluation, models, gate.metric):
        yield from (Outcome(gate, model.name, False, reason=obstacle) for model in models)
        return
    if gate.column is not None:
        yield from _judge_subgroups(evaluation.baseline, models, gate, gate.column)
        return
    for model, pair in zip(models, comparison.compare(evaluation.baseline, models, [gate.metric]), strict=True):
        observed, run_count = observe_metric(model, gate.metric)
        if observed.value is None or not pair.contrasts:
            reason = observed.reason or "The two models are not measured alike on it, so they cannot be compared."
            yield Outcome(gate, model.name, False, observed, reason, run_count)
            continue
        (contrast,) = pair.contrasts
        yield Outcome(gate, model.name, not fails(gate, contrast), observed, None, run_count, contrast)


def fails(gate: NoWorse, contrast: Contrast | None) -> bool:
    """Return whether a difference is a loss beyond both chance and the margin."""
    if contrast is None:
        return False
    # Without a test no verdict is ever "worse", and a gate that cannot fail would be a trap.
    is_real = contrast.verdict == "worse" or not contrast.is_tested
    return is_real and holds(contrast.loss, ">", gate.margin)


def _judge_subgroups(
    baseline: ModelEvaluation, models: list[ModelEvaluation], gate: NoWorse, column: str
) -> list[Outcome]:
    """Return each model's outcome, with the figures of its worst subgroup. One without a value is passed over."""
    try:
        if any(model.test_rows.column_roles.get(column) == "group" for model in (baseline, *models)):
            raise Unavailable(f"{quoted(column)} names the groups, and one group alone allows no test. Gate another.")
        tables = compare_in_subgroups(baseline, models, column, gate.metric)
    except Unavailable as gap:
        return [Outcome(gate, model.name, False, reason=gap.message) for model in models]
    outcomes = []
    for model, table in zip(models, tables, strict=True):
        groups = sorted(table, key=lambda group: (not fails(gate, group.contrast), not group.contrast, -group.loss))
        worst = groups[0]
        if worst.contrast is None:
            outcomes.append(Outcome(gate, model.name, False, reason="In no subgroup do both models have a value."))
            continue
        passed = not fails(gate, worst.contrast)
        outcomes.append(Outcome(gate, model.name, passed, worst.after, contrast=worst.contrast, subgroups=(*groups,)))
    return outcomes


def _explain_incomparable(evaluation: Evaluation, models: list[ModelEvaluation], metric: Metric) -> str | None:
    """Return why no model can be set against the baseline."""
    if gap := evaluation.left_out.get(evaluation.baseline_name):
        return f"The baseline is left out. {gap.message}"
    if metric is FINAL_ACCURACY and evaluation.focus.policy.cascade is None:
        return observe_metric(evaluation.focus, terms.GATE_METRICS[metric.key])[0].reason
    if is_outside_band(metric) and comparison.has_bands([evaluation.baseline, *models]):
        return "A band leaves each model other rows to decide. Compare coverage, caught or precision."
    baseline, _ = observe_metric(evaluation.baseline, metric)
    return None if baseline.value is not None else f"The baseline has no value. {baseline.reason}"


def to_json(evaluation: Evaluation) -> list[Json]:
    return [_outcome_to_json(outcome, evaluation.baseline_name) for outcome in judge_gates(evaluation)]


def _outcome_to_json(outcome: Outcome, baseline: str) -> Json:
    gate, contrast = outcome.gate, outcome.contrast
    keys: Json = {
        "option": "fail_if_worse" if isinstance(gate, NoWorse) else "require",
        "gate": gate.text,
        "model": outcome.model,
        "passed": outcome.passed,
        "metric": None if isinstance(gate, Certified) else gate.metric.key,
        "observed": outcome.observed and outcome.observed.to_dict(),
        "reason": outcome.reason,
        "baseline": baseline if isinstance(gate, NoWorse) else None,
        "margin": gate.margin if isinstance(gate, NoWorse) else None,
        **_contrast_to_json(contrast),
    }
    if not isinstance(gate, NoWorse) or gate.column is None:
        return keys
    subgroups = [
        {"value": group.name, "rows": group.rows, "passed": not fails(gate, group.contrast)}
        | _contrast_to_json(group.contrast)
        for group in outcome.subgroups
    ]
    return keys | {"option": "fail_if_worse_in", "column": gate.column, "subgroups": subgroups}


def _contrast_to_json(contrast: Contrast | None) -> Json:
    return {
        "difference": contrast and contrast.difference.estimate.to_dict(),
        "p_adjusted": contrast.p_adjusted if contrast and contrast.is_tested else None,
        "paired": contrast and contrast.is_paired,
    }
