"""The gates as plain data."""

from typing import Any

from errdash.evaluation import gates
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.gate_terms import Certified, NoWorse
from errdash.evaluation.gates import Outcome


def as_list(evaluation: Evaluation) -> list[dict[str, Any]]:
    return [_outcome(one, gates.baseline_name(evaluation)) for one in gates.outcomes(evaluation)]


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
        "p_adjusted": contrast.p_adjusted if contrast and gates.is_tested(contrast) else None,
        "paired": one.is_paired,
    }
