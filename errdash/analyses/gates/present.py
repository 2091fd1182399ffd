"""Which gates passed, and on what figures."""

from collections.abc import Iterator, Sequence
from functools import partial

from errdash.analyses.comparison.contrasts import Contrast
from errdash.analyses.gates.compute import Outcome, fails, holds, is_outside_band, judge_gates
from errdash.analyses.gates.policy_metrics import CASCADE_METRICS, POLICY_METRICS
from errdash.analyses.gates.terms import Bound, Certified, Gate, NoWorse
from errdash.analyses.gates.unknown_metrics import UNKNOWN_METRICS
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import BAND_RATES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import measure_model_sets
from errdash.render.blocks import Block, Column, Lead, Table, add_sign, format_estimate
from errdash.render.metric_blocks import choose_format
from errdash.wording import count, exact, listed, p_value, plain_percent, quoted, shortened


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    """Yield a summary and a table, with the failures first."""
    outcomes = sorted(judge_gates(evaluation), key=lambda outcome: outcome.passed)
    if not outcomes:
        return
    yield Lead(summarize_outcomes(outcomes))
    columns = [
        Column("Result", ["passed" if outcome.passed else "FAILED" for outcome in outcomes]),
        Column("Gate", [_describe_gate(outcome.gate) for outcome in outcomes]),
        Column("Model", [outcome.model for outcome in outcomes]),
        Column("Found", [_describe_finding(evaluation, outcome) for outcome in outcomes]),
    ]
    yield Table("Gate by gate", columns, key="gates")


def summarize_outcomes(outcomes: Sequence[Outcome]) -> str:
    failed = sum(not outcome.passed for outcome in outcomes)
    if len(outcomes) == 1:
        return f"The gate {'failed' if failed else 'passed'}."
    return f"{failed} of {len(outcomes)} gates failed." if failed else "Every gate passed."


def describe_gate_outcome(evaluation: Evaluation, outcome: Outcome) -> str:
    verb = "passed" if outcome.passed else "failed"
    return f"{quoted(outcome.model)} {verb} “{_describe_gate(outcome.gate)}”: {_describe_finding(evaluation, outcome)}"


def _describe_gate(gate: Gate) -> str:
    if not isinstance(gate, NoWorse):
        return gate.text
    margin = plain_percent(gate.margin).replace("%", " pts") if gate.metric.is_percent else exact(gate.margin)
    scope = "" if gate.column is None else f" in any subgroup of {shortened(gate.column)}"
    return f"{gate.metric.key} no worse{scope}" + (f", within {margin}" if gate.margin else "")


def _describe_finding(evaluation: Evaluation, outcome: Outcome) -> str:
    gate = outcome.gate
    if isinstance(gate, Certified):
        return outcome.reason or "Every guarantee is certified."
    if outcome.observed is None or outcome.observed.value is None:
        return f"{gate.metric.key} cannot be judged. {outcome.reason}"
    model = next(model for model in evaluation.models if model.name == outcome.model)
    show = partial(_format_near_bound, gate) if isinstance(gate, Bound) else choose_format(gate.metric)
    value = format_estimate(outcome.observed, show) + _describe_scope(model, gate.metric)
    if (sample := gate.metric.choose_rows(model)) is not model:
        value += f", on a sample of {count(sample.test_rows.row_count, 'row')}"
    if outcome.runs is not None:
        value += f", as the mean of {count(outcome.runs, 'run')}"
    remark = outcome.reason or ""
    if isinstance(gate, NoWorse) and outcome.contrast is not None:
        remark = f"Against {quoted(evaluation.baseline.name)} that is {_describe_gap(outcome, gate, outcome.contrast)}."
    if isinstance(gate, NoWorse) and outcome.subgroups:
        finding = f"{gate.metric.key} is {value} for {quoted(outcome.subgroups[0].name)}"
        return " ".join(
            [
                f"{finding}{', which fared worst' if outcome.passed else ''}.",
                remark,
                *_describe_other_subgroups(outcome, gate),
            ]
        )
    return f"{gate.metric.key} is {value}. {remark}".strip()


def _describe_other_subgroups(outcome: Outcome, gate: NoWorse) -> Iterator[str]:
    others = outcome.subgroups[1:]
    if failed := [quoted(group.name) for group in others if fails(gate, group.contrast)]:
        yield f"It also failed for {listed(failed, 6)}."
    if unjudged := [quoted(group.name) for group in others if group.contrast is None]:
        yield f"There is no value to compare for {listed(unjudged, 6)}."


def _describe_scope(model: ModelEvaluation, metric: Metric) -> str:
    """Return which rows a value is about, where review leaves room for doubt."""
    rows = model.words.rows
    is_of_cascade = any(metric.key == other.key for other in CASCADE_METRICS)
    if metric in POLICY_METRICS or is_of_cascade:
        among = f"the {rows} that are not {'deferred' if model.words.defers else 'reviewed'}"
        scope = f" of {among}" if metric.key.startswith("accepted") else f" of all {rows}"
        scope = scope if metric.is_percent else f" on average over all {rows}"
        is_set_blindly = model.options.has("reject_threshold", "review_budget") or model.policy.rejection is None
        if is_of_cascade and model.split is None and not is_set_blindly:
            scope += ", which also chose the threshold"
        return f"{scope}, leaving out those that trained the error score" if model.has_training_rows else scope
    if metric.key == "worst_class_coverage":
        weakest = min(measure_model_sets(model).classes, key=lambda part: part.coverage.value or 0)
        interval = "the interval is for the lowest of all classes, so it can be wider than this class's own"
        return f", for {model.words.label(weakest.label)}; {interval}"
    if metric in UNKNOWN_METRICS:
        return f", by {quoted(model.variant.label)}"
    if model.policy.band is not None and is_outside_band(metric):
        return f" among the {rows} outside the band"
    if model.words.defers and metric.follows_decision:
        return f", without the answers of {model.words.taker}"
    if model.policy.rejection is not None and metric in BAND_RATES:
        return ", before the reject rule reviews more"
    return ""


def _format_near_bound(gate: Bound, value: float) -> str:
    """Return the value in full where rounding would seem to put it on the gate's number, or beyond it."""
    show = choose_format(gate.metric)
    if show(value) != show(gate.number) or value == gate.number:
        return show(value)
    return plain_percent(value) if gate.metric.is_percent else exact(float(f"{value:.10g}"))


def _describe_gap(outcome: Outcome, gate: NoWorse, contrast: Contrast) -> str:
    gap = format_estimate(contrast.difference.estimate, add_sign(choose_format(gate.metric)))
    if contrast.sampled_rows is not None:
        gap += f" on a sample of {count(contrast.sampled_rows, 'row')}"
    if not holds(contrast.loss, ">", 0):
        verdict = "no worse"
    elif not holds(contrast.loss, ">", gate.margin):
        verdict = "within the margin"
    elif outcome.passed:
        verdict = "too close to call"
    else:
        verdict = "worse by more than the margin" if gate.margin else "worse"
    if not contrast.is_tested:
        return f"{gap}: {verdict}; there is no test here, so the values alone decide"
    return f"{gap}: {verdict}; {'paired' if contrast.is_paired else 'unpaired'} p {p_value(contrast.p_adjusted)}"
