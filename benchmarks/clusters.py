"""How fast and how honest are clusters, similar rows and the leader's test? python -m benchmarks.clusters [SAMPLES]"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.common import report
from errdash.analyses.errors.compute import judge_leader
from errdash.analyses.failures.compute import list_weak_spots
from errdash.analyses.failures.slices import find_weak_spots
from errdash.data.dataset import with_own_cache
from errdash.data.embedding import Embedding
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import HEADLINE
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import Options
from errdash.policy.reference_rows import find_similar
from errdash.study import loading
from tests.support.topics import with_signals, with_topics

WIDTH = 384


def measure_cpu_time(task: Callable[[], object]) -> float:
    start = time.process_time()
    task()
    return time.process_time() - start


def evaluate(frame: pd.DataFrame, options: Options) -> ModelEvaluation:
    return Evaluation.of(loading.load(frame, options), Options()).focus


def simulate(rows: int) -> pd.DataFrame:
    chances, draws = np.random.default_rng(0).random((2, rows))
    return pd.DataFrame({"y_true": (draws < chances).astype(int), "p": chances})


def report_speed() -> None:
    generator = np.random.default_rng(1)
    embedding = Embedding("embedding", generator.random((1_000_000, WIDTH), np.float32))
    rows = with_own_cache(replace(evaluate(simulate(len(embedding)), Options()).test_rows, embedding=embedding))
    report("Seconds to search the clusters of 1,000,000 rows", measure_cpu_time(partial(find_weak_spots, rows)), "")
    report("Seconds for similar rows among 1,000,000", measure_cpu_time(partial(find_similar, rows, 0, 6)), "")


def has_spot(seed: int, *, is_planted: bool) -> bool:
    return bool(list_weak_spots(evaluate(with_topics(1200, seed, is_planted=is_planted)[0], Options())))


def has_winner(seed: int, variants: int) -> bool:
    frame, roles = with_signals([1] * variants, seed)
    contest = judge_leader(evaluate(frame, Options(wrongness=roles["wrongness"])), HEADLINE)
    return contest is not None and not contest.too_close


def main(samples: int) -> None:
    report_speed()
    noise, planted = (np.mean([has_spot(seed, is_planted=one) for seed in range(samples)]) for one in (False, True))
    report("Noise yields a cluster", float(noise), "<= 0.05", f"planted topic: {planted:.0%}")
    for variants in (2, 3, 8):
        share = sum(has_winner(seed, variants) for seed in range(samples)) / samples
        report(f"One of {variants} equal variants is called the winner", share, "<= 0.08", "5% at most, and chance")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
