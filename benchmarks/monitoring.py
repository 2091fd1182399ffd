"""Can the figures for rows without labels be trusted? python -m benchmarks.monitoring [SAMPLES]

Each sample draws labelled rows, chooses a rule on them, and draws new rows over twelve months. The expected figures are
held against the new rows' own labels. A shift in the inputs adds doubtful rows, and leaves each row's chances.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.common import fastest, view_of
from errdash.applying.decide import Decided
from errdash.applying.monitoring import compare_with_reference
from errdash.applying.reference import Reference
from errdash.data import scores
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.output import ModelOutput, SingleScore
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.sampling import Sampling
from errdash.options import Options

SHIFTED_SPREAD = 0.6
SHARED_ERRORS = 0.6  # the chance that a row takes its group's luck


@dataclass(frozen=True)
class World:
    labelled: int = 2000
    new: int = 2000
    classes: int = 2
    centre: float = 0.0  # of the log-odds
    is_raw: bool = False
    rows_each: int = 1  # of a group
    kept: int = 1  # one in this many of the labelled rows without the positive label
    decimals: int = 12
    sharpness: float = 1.0  # of many classes. Above 1, what a confidence means depends on the other classes too
    threshold: float | None = None

    def draw(self, rows: int, generator: np.random.Generator, spread: float = 1.0) -> Dataset:
        """Two classes are overconfident, so that their scores cannot be taken at their word."""
        groups = np.arange(rows) // self.rows_each
        sampling = Sampling(groups=groups if self.rows_each > 1 else None)
        if self.classes > 2:
            logits = generator.normal(0, 3 * spread, (rows, self.classes))
            truth, stated = (
                (logits + generator.gumbel(size=logits.shape)).argmax(axis=1),
                softmax(self.sharpness * logits, axis=1),
            )
            names = tuple(map(str, range(self.classes)))
            return Dataset("", ModelOutput(names, logits.argmax(axis=1), stated), truth, sampling=sampling)
        shared, own = generator.normal(size=(2, rows))
        log_odds = (self.centre + 3 * (0.6 * shared[groups] + 0.8 * own)) * spread
        luck = generator.random((3, rows))
        truth = (np.where(luck[0] < SHARED_ERRORS, luck[1][groups], luck[2]) < expit(log_odds)).view(np.int8)
        score = SingleScore("p", expit(1.5 * log_odds).round(self.decimals), 1, "probability", 0.5)
        if self.is_raw:
            score = SingleScore("margin", np.sinh(log_odds), 1, "raw", 0.0)
        predicted = (score.values >= score.cut).view(np.int8)
        return Dataset("", ModelOutput(("0", "1"), predicted, single_score=score), truth, sampling=sampling)

    def view(self, generator: np.random.Generator) -> ModelEvaluation:
        rows = self.draw(self.labelled * self.kept, generator)
        if self.kept > 1:
            rows = rows.take(np.flatnonzero(rows.truth | (generator.random(len(rows)) < 1 / self.kept)))
            rows = replace(rows, sampling=Sampling(weights=np.where(rows.truth, 1.0, self.kept)))
        return view_of(rows, Options(threshold=self.threshold, review_budget=0.1))


WORLDS = {
    "Two classes": World(),
    "300 labelled rows, 20,000 new": World(300, 20_000),
    "20,000 labelled rows, 300 new": World(20_000, 300),
    "Raw scores": World(is_raw=True),
    "Scores of one decimal": World(decimals=1),
    "A rare class, flagged from 0.1": World(5000, 5000, centre=-7, threshold=0.1),
    "The same, down-sampled and weighted": World(1000, 5000, centre=-7, threshold=0.1, kept=10),
    "Groups of 20 rows": World(rows_each=20),
    "Ten classes": World(classes=10),
    "Ten classes, overconfident": World(classes=10, sharpness=1.3),
}


def decide_rows(model: ModelEvaluation, rows: Dataset) -> Decided:
    """With their labels, and dated evenly over a year."""
    new = model.policy.apply(with_own_cache(rows))
    predicted = scores.require_predicted(new.relabelled_rows.output)
    days = np.datetime64("2025-01-01", "s") + np.arange(len(rows)) * 365 * 86400 // len(rows)
    table, has_score = pd.DataFrame({"day": days}), np.ones(len(rows), bool)
    class_score = new.class_question.ranked() if len(rows.classes) == 2 else None
    return Decided(
        table, rows.classes, 1, new.actions(), has_score, predicted, class_score, new.error_scores(), rows.truth
    )


def trial(world: World, samples: int, spread: float = 1.0) -> dict[str, float]:
    """How often each expected rate's interval holds the observed rate, and how often an alarm comes.

    Without a shift, an alarm in any month counts too.
    """
    generator, hits_by_rate = np.random.default_rng(0), defaultdict(list)
    for _ in range(samples):
        model = world.view(generator)
        reference, decided = Reference.of(model), decide_rows(model, world.draw(world.new, generator, spread))
        result = compare_with_reference(model.policy, reference, replace(decided, table=pd.DataFrame()))
        charted = (
            compare_with_reference(model.policy, reference, replace(decided, truth=None)) if spread == 1 else result
        )
        hits_by_rate["alarm"].append(any(period.shift.detected for period in (charted, *charted.periods)))
        assert result.observed is not None
        for key, expected in result.expected.items():
            seen = result.observed.rates[key].value
            if seen is not None and expected.low is not None and expected.high is not None:
                hits_by_rate[key].append(expected.low <= seen <= expected.high)
    return {key: float(np.mean(hits)) for key, hits in hits_by_rate.items()}


def seconds(rows: int) -> float:
    generator, world = np.random.default_rng(0), World(100_000)
    model = world.view(generator)
    reference, decided = Reference.of(model), decide_rows(model, world.draw(rows, generator))
    return fastest(lambda: compare_with_reference(model.policy, reference, decided))[0]


def main(samples: int = 1000) -> None:
    keys = ("accuracy", "accepted_error", "precision", "recall", "alarm")
    print(f"{'Without a shift / with one':<40}", *(f"{key:>16}" for key in keys))
    for name, world in WORLDS.items():
        trials = trial(world, samples), trial(world, samples, SHIFTED_SPREAD)
        cells = (" / ".join(f"{one[key]:.1%}" for one in trials if key in one) for key in keys)
        print(f"{name:<40}", *(f"{cell:>16}" for cell in cells), flush=True)
    print(f"10M labelled and dated rows take {seconds(10_000_000):.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
