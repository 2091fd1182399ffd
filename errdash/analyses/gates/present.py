"""Which gates passed, and on what figures."""

from collections.abc import Iterator, Sequence

from errdash.analyses.gates import compute as gates
from errdash.analyses.gates.compute import Outcome
from errdash.analyses.gates.terms import Bound, Certified, NoWorse
from errdash.evaluation.evaluation import Evaluation
from errdash.render.blocks import Block, Column, Formatter, Lead, Table, add_sign, format_estimate
from errdash.render.metric_blocks import choose_format
from errdash.wording import count, exact, p_value, plain_percent, quoted


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    """Failures come first."""
    found = sorted(gates.outcomes(evaluation), key=lambda one: one.passed)
    if not found:
        return
    yield Lead(headline(found))
    columns = [
        Column("Result", ["passed" if one.passed else "FAILED" for one in found]),
        Column("Gate", [_asked(one) for one in found]),
        Column("Model", [one.model for one in found]),
        Column("Found", [finding(evaluation, one) for one in found]),
    ]
    yield Table("Gate by gate", columns, key="gates")


def headline(found: Sequence[Outcome]) -> str:
    failed = sum(not one.passed for one in found)
    if len(found) == 1:
        return f"The gate {'failed' if failed else 'passed'}."
    return f"{failed} of {len(found)} gates failed." if failed else "Every gate passed."


def sentence(evaluation: Evaluation, one: Outcome) -> str:
    verb = "passed" if one.passed else "failed"
    return f"{quoted(one.model)} {verb} “{_asked(one)}”: {finding(evaluation, one)}"


def _asked(one: Outcome) -> str:
    gate = one.gate
    if not isinstance(gate, NoWorse):
        return gate.text
    margin = (plain_percent if gate.metric.is_percent else exact)(gate.margin).replace("%", " pts")
    return f"{gate.metric.key} no worse" + (f", within {margin}" if gate.margin else "")


def finding(evaluation: Evaluation, one: Outcome) -> str:
    gate = one.gate
    if isinstance(gate, Certified):
        return one.reason or "Every guarantee is certified."
    if one.observed is None or one.observed.value is None:
        return f"{gate.metric.key} cannot be judged. {one.reason}"
    show = choose_format(gate.metric)
    if isinstance(gate, Bound):
        show = _telling_apart(show, gate.number, gate.metric.is_percent)
    over = "" if one.runs is None else f", as the mean of {count(one.runs, 'run')}"
    value = f"{gate.metric.key} is {format_estimate(one.observed, show)}{over}."
    if isinstance(gate, NoWorse) and one.contrast is not None:
        return f"{value} {_change(one, gate, evaluation.baseline.name)}"
    return f"{value} {one.reason or ''}".strip()


def _telling_apart(show: Formatter, number: float, is_percent: bool) -> Formatter:
    """In full where rounding would seem to put the value on the number, or beyond it."""

    def shown(value: float) -> str:
        if show(value) != show(number) or value == number:
            return show(value)
        return plain_percent(value) if is_percent else exact(float(f"{value:.10g}"))

    return shown


def _change(one: Outcome, gate: NoWorse, baseline: str) -> str:
    contrast = one.contrast
    assert contrast is not None
    gap = format_estimate(contrast.difference.estimate, add_sign(choose_format(gate.metric)))
    test = f"{'paired' if one.is_paired else 'unpaired'} p {p_value(contrast.p_adjusted)}"
    if not gates.holds(loss := gates.loss(contrast), ">", 0):
        verdict = "no worse"
    elif not gates.holds(loss, ">", gate.margin):
        verdict = "within the margin"
    elif one.passed:
        verdict = "too close to call"
    else:
        verdict = "worse by more than the margin" if gate.margin else "worse"
    how = test if gates.is_tested(contrast) else "there is no test here, so the values alone decide"
    return f"Against {quoted(baseline)} that is {gap}: {verdict}; {how}."
