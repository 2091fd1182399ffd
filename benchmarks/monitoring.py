"""Can the figures for rows without labels be trusted? python -m benchmarks.monitoring [SAMPLES]

Each sample draws labelled rows, chooses a rule on them, and draws new rows over twelve months. The expected figures are
held against the new rows' own labels. A shift in the inputs adds doubtful rows, and leaves each row's chances.
A shift in the class shares keeps fewer rows of some classes, and leaves how each class scores.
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
SHIFTED_ODDS = 2.0  # of the positive label, or of the later half of many classes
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
    imbalance: float = 0.0  # of many classes: the first one's logit over the last one's
    is_new_sampled: bool = False  # the new rows are down-sampled too, and have weights

    def draw(self, rows: int, generator: np.random.Generator, spread: float = 1.0) -> Dataset:
        """Two classes are overconfident, so that their scores cannot be taken at their word."""
        groups = np.arange(rows) // self.rows_each
        sampling = Sampling(groups=groups if self.rows_each > 1 else None)
        if self.classes > 2:
            logits = generator.normal(0, 3 * spread, (rows, self.classes))
            logits -= np.linspace(0, self.imbalance, self.classes)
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

    def draw_sample(self, rows: int, generator: np.random.Generator, spread: float, odds: float, kept: int) -> Dataset:
        """About so many rows. Those of the earlier classes are `odds` times rarer, and 1 in `kept` of them is drawn."""
        drawn = self.draw(round(rows * kept * odds**0.5), generator, spread)
        if kept * odds == 1:
            return drawn
        is_later = drawn.truth >= self.classes // 2
        index = np.flatnonzero(is_later | (generator.random(len(drawn)) < 1 / (kept * odds)))
        sample = drawn.take(index)
        return replace(sample, sampling=Sampling(weights=np.where(is_later[index], 1.0, kept))) if kept > 1 else sample

    def draw_new(self, generator: np.random.Generator, spread: float, odds: float) -> Dataset:
        return self.draw_sample(self.new, generator, spread, odds, self.kept if self.is_new_sampled else 1)

    def view(self, generator: np.random.Generator) -> ModelEvaluation:
        rows = self.draw_sample(self.labelled, generator, 1, 1, self.kept)
        return view_of(rows, Options(threshold=self.threshold, review_budget=0.1))


WORLDS = {
    "Two classes": World(),
    "300 labelled rows, 20,000 new": World(300, 20_000),
    "20,000 labelled rows, 300 new": World(20_000, 300),
    "Raw scores": World(is_raw=True),
    "Scores of one decimal": World(decimals=1),
    "A rare class, flagged from 0.1": World(5000, 5000, centre=-7, threshold=0.1),
    "The same, down-sampled and weighted": World(1000, 5000, centre=-7, threshold=0.1, kept=10),
    "The same, and the new rows too": World(1000, 1000, centre=-7, threshold=0.1, kept=10, is_new_sampled=True),
    "Groups of 20 rows": World(rows_each=20),
    "Ten classes": World(classes=10),
    "Ten classes, overconfident": World(classes=10, sharpness=1.3),
    "Ten classes of uneven size": World(classes=10, imbalance=4),
    "Three classes of uneven size": World(classes=3, imbalance=3),
}
SHIFTS = {"none": (1.0, 1.0), "inputs": (SHIFTED_SPREAD, 1.0), "shares": (1.0, SHIFTED_ODDS)}


def decide_rows(model: ModelEvaluation, rows: Dataset) -> Decided:
    """With their labels, and dated evenly over a year."""
    new = model.policy.apply(with_own_cache(rows))
    predicted = scores.require_predicted(new.relabelled_rows.output)
    days = np.datetime64("2025-01-01", "s") + np.arange(len(rows)) * 365 * 86400 // len(rows)
    table, has_score = pd.DataFrame({"day": days}), np.ones(len(rows), bool)
    class_score = new.class_question.ranked() if len(rows.classes) == 2 else None
    decided = Decided(table, rows.classes, 1, new.actions(), has_score, predicted, class_score, new.error_scores())
    group_ids = None if rows.sampling.groups is None else pd.Series(rows.sampling.groups)
    return replace(decided, truth=rows.truth, weights=rows.sampling.weights, group_ids=group_ids)


def trial(world: World, samples: int) -> dict[str, dict[str, float]]:
    """For each shift: how often each expected rate's interval holds the observed rate, and how often an alarm comes.

    Without a shift, an alarm in any month counts too. "width" is the mean of the accuracy's interval.
    """
    generator = np.random.default_rng(0)
    found: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in SHIFTS}
    for _ in range(samples):
        model = world.view(generator)
        reference = Reference.of(model)
        for name, (spread, odds) in SHIFTS.items():
            decided = decide_rows(model, world.draw_new(generator, spread, odds))
            result = compare_with_reference(model.policy, reference, replace(decided, table=pd.DataFrame()))
            found[name]["alarm"].append(
                has_alarm(model, reference, decided) if name == "none" else result.shift.detected
            )
            assert result.observed is not None
            for key, expected in result.expected.items():
                seen = result.observed.rates[key].value
                if seen is not None and expected.low is not None and expected.high is not None:
                    found[name][key].append(expected.low <= seen <= expected.high)
                    found[name]["width"] += [expected.high - expected.low] if key == "accuracy" else []
    return {name: {key: float(np.mean(values)) for key, values in by_key.items()} for name, by_key in found.items()}


def has_alarm(model: ModelEvaluation, reference: Reference, decided: Decided) -> bool:
    """In the whole year or any month. Rates take most of the time, so none is asked for."""
    result = compare_with_reference(model.policy, replace(reference, rates={}), replace(decided, truth=None))
    return any(period.shift.detected for period in (result, *result.periods))


def seconds(rows: int) -> float:
    generator, world = np.random.default_rng(0), World(100_000)
    model = world.view(generator)
    reference, decided = Reference.of(model), decide_rows(model, world.draw(rows, generator))
    return fastest(lambda: compare_with_reference(model.policy, reference, decided))[0]


def main(samples: int = 1000) -> None:
    keys = ("accuracy", "accepted_error", "reviewed_error", "precision", "recall", "width", "alarm")
    print("In percent, for each shift:", " / ".join(SHIFTS))
    print(f"{'':<36}", *(f"{key:>16}" for key in keys))
    for name, world in WORLDS.items():
        trials = trial(world, samples).values()
        cells = (" / ".join(f"{100 * shift[key]:.0f}" for shift in trials if key in shift) for key in keys)
        print(f"{name:<36}", *(f"{cell:>16}" for cell in cells), flush=True)
    print(f"10M labelled and dated rows take {seconds(10_000_000):.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
