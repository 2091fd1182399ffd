"""Do a required recall and precision hold on new rows? python -m benchmarks.guarantees [SAMPLES]

Scores are normal within each class, so the true recall and precision of any threshold are known exactly.
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from errdash.metrics import thresholds
from errdash.metrics.guarantee import certify_precision, certify_recall
from errdash.metrics.sweep import Sweep

RISK = 0.05


class World(NamedTuple):
    rows: int
    prevalence: float
    roc_auc: float
    recall: float
    precision: float
    step: float = 0  # scores are rounded down to multiples of this, which makes ties


WORLDS = (
    World(5000, 0.1, 0.92, 0.9, 0.7),
    World(5000, 0.1, 0.92, 0.9, 0.7, step=0.5),
    World(20_000, 0.006, 0.96, 0.9, 0.5),
    World(200_000, 0.006, 0.96, 0.9, 0.5),
)


def simulate(world: World, samples: int) -> dict[str, tuple[float, float]]:
    """For each way, the share of broken promises and the mean recall (for a band, that of its automatic flags)."""
    generator, shift = np.random.default_rng(0), np.sqrt(2) * ndtri(world.roc_auc)

    def judge(sweep: Sweep, low: float | None, high: float | None) -> tuple[bool, float]:
        broken, recall = False, 0.0
        if low is not None:
            recall = ndtr(shift - sweep.all.value_at(low))
            broken = recall < world.recall
        if high is not None:
            threshold = sweep.all.value_at(high)
            recall = ndtr(shift - threshold)
            found, alarms = world.prevalence * recall, (1 - world.prevalence) * ndtr(-threshold)
            broken |= found < world.precision * (found + alarms)
        return broken, recall

    seen = defaultdict(list)
    for _ in range(samples):
        positive = generator.random(world.rows) < world.prevalence
        scores = generator.normal(size=world.rows) + shift * positive
        sweep = Sweep.of(np.floor(scores / world.step) * world.step if world.step else scores, positive)
        seen["tuned recall"].append(judge(sweep, thresholds.most_precision_at(sweep.segments, world.recall), None))
        seen["tuned precision"].append(judge(sweep, None, thresholds.most_recall_at(sweep.segments, world.precision)))
        seen["guaranteed recall"].append(judge(sweep, certify_recall(sweep, world.recall, RISK).cut, None))
        seen["guaranteed precision"].append(judge(sweep, None, certify_precision(sweep, world.precision, RISK).cut))
        low, high = certify_recall(sweep, world.recall, RISK / 2), certify_precision(sweep, world.precision, RISK / 2)
        broken, recall = judge(sweep, low.cut, high.cut)
        seen["guaranteed band"].append((broken, 0.0 if high.cut is None else recall))
    return {way: tuple(np.mean(outcomes, axis=0).tolist()) for way, outcomes in seen.items()}


if __name__ == "__main__":
    for one in WORLDS:
        print(one)
        for way, (share, mean) in simulate(one, int(sys.argv[1]) if len(sys.argv) > 1 else 2000).items():
            print(f"  {way:<22}broken {share:6.1%}   mean recall {mean:.3f}", flush=True)
