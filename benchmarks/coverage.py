"""Do the intervals, tests and guarantees keep their word? python -m benchmarks.coverage [SAMPLES]

Each world is a large population of predictions whose own metrics are the true values. Samples are drawn from it with
replacement, and go through the same evaluation as a user's file.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from benchmarks.common import view_of
from errdash.analyses.comparison import compute as comparison
from errdash.data.dataset import Dataset
from errdash.data.output import ModelOutput, SingleScore, UserVariant
from errdash.evaluation.metric_table import CLASS_AREAS, ERROR_AREAS, METRICS, RATES
from errdash.metrics import guarantee
from errdash.metrics.estimate import Estimate

WITH_INTERVALS = (METRICS["accuracy"], *RATES[:3], *CLASS_AREAS, METRICS["brier"], METRICS["log_loss"], *ERROR_AREAS)
# The mean and spread of the true log-odds: about 22% errors on balanced classes, and 11% with one row in five positive.
WORLDS = {"hard": (0.0, 2.0), "easy": (-3.0, 3.0)}


@dataclass(frozen=True)
class Rates:
    """Shares of the samples, by metric."""

    covered: dict[str, float]
    difference_covered: dict[str, float]  # of the paired difference between two variants
    variant_winners: dict[str, float]  # between two equally good variants
    model_winners: dict[str, float]  # between two equally good models
    broken_promises: float
    certified: float


def population(world: str, ties: bool, size: int) -> tuple[Dataset, Dataset, Dataset]:
    """A slightly overconfident model with two equally noisy variants; and two equally noisy copies of the model."""
    generator = np.random.default_rng(0)
    log_odds = generator.normal(*WORLDS[world], size)
    truth = (generator.random(size) < expit(log_odds)).astype(np.int8)

    def model(noise: float) -> Dataset:
        stated = expit(1.2 * (log_odds + generator.normal(0, noise, size)))
        stated = (np.floor(stated * 20) + 0.5) / 20 if ties else stated
        score = SingleScore("p", stated, 1, "probability", 0.5)
        return Dataset("m", ModelOutput(("0", "1"), (stated >= 0.5).astype(np.int8), single_score=score), truth)

    doubts = {name: generator.normal(-np.abs(log_odds), 1) for name in ("a", "b")}
    variants = {name: UserVariant(values.round() if ties else values, True) for name, values in doubts.items()}
    exact = model(0)
    return replace(exact, output=replace(exact.output, user_variants=variants)), model(1), model(1)


def covers(estimate: Estimate, truth: float | None) -> bool:
    return (
        truth is not None
        and estimate.low is not None
        and estimate.high is not None
        and estimate.low <= truth <= estimate.high
    )


def simulate(world: str, ties: bool, rows: int, samples: int, size: int = 2_000_000) -> Rates:
    everyone, one_twin, other_twin = population(world, ties, size)
    whole = view_of(everyone)
    _, first, second = whole.variants
    true = {metric.key: metric.estimate(whole).value for metric in WITH_INTERVALS}
    gaps = {m.key: (m.estimate_by(whole, first).value or 0) - (true[m.key] or 0) for m in ERROR_AREAS}
    all_rows = whole.decisions.error_question.sweep()
    target = all_rows.segments.base_rate / 2

    generator = np.random.default_rng(rows)
    seen: list[dict[str, list[bool]]] = [defaultdict(list) for _ in range(5)]
    covered, differences, variant_winners, model_winners, promises = seen
    for _ in range(samples):
        index = generator.integers(0, size, rows)
        model = view_of(everyone.take(index))
        for metric in WITH_INTERVALS:
            covered[metric.key].append(covers(metric.estimate(model), true[metric.key]))
        for metric in ERROR_AREAS:
            assert metric.area is not None
            gap = model.decisions.error_question.against(model.error_question(first), metric.area)
            differences[metric.key].append(covers(gap.estimate, gaps[metric.key]))
            variant_winners[metric.key].append(
                model.error_question(first).against(model.error_question(second), metric.area).p < 0.05
            )
        for contrast in comparison.compare(
            view_of(one_twin.take(index)), [view_of(other_twin.take(index))], comparison.USUAL_METRICS
        )[0].contrasts:
            model_winners[contrast.metric.key].append(contrast.verdict != "too close to call")
        threshold = guarantee.certify(model.decisions.error_question.sweep(), target, 0.05).threshold
        accepted, mistakes = (0, 0) if threshold is None else all_rows.at_most(threshold)
        promises["broken"].append(mistakes > target * accepted)
        promises["certified"].append(threshold is not None)
    *by_metric, kept = ({key: float(np.mean(flags)) for key, flags in part.items()} for part in seen)
    return Rates(by_metric[0], by_metric[1], by_metric[2], by_metric[3], kept["broken"], kept["certified"])


def span(rates: dict[str, float]) -> str:
    low, high = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    return f"{rates[low]:.1%} ({low}) to {rates[high]:.1%} ({high})"


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    print("rows | world | ties | intervals cover | differences cover | equal variants | equal models | promises broken")
    for length in (1000, 200, 10_000):
        for name, tied in ((name, tied) for name in WORLDS for tied in (False, True)):
            found = simulate(name, tied, length, count)
            spans = map(span, (found.covered, found.difference_covered, found.variant_winners, found.model_winners))
            broken = f"{found.broken_promises:.1%} (certified {found.certified:.0%})"
            print(length, name, tied, *spans, broken, sep=" | ", flush=True)
