"""Do intervals, tests and guarantees keep their word with groups and weights? python -m benchmarks.sampling [SAMPLES]

A patient has one label, and 60% of the score's noise is shared by their rows. Down-sampling keeps one in twenty of the
patients without the label. The true values are those of two million independent rows.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from benchmarks.common import view_of
from benchmarks.coverage import WITH_INTERVALS, covers, span
from errdash.analyses.comparison import compute as comparison
from errdash.data.dataset import Dataset
from errdash.data.output import ModelOutput, SingleScore
from errdash.metrics import guarantee
from errdash.metrics.sampling import Sampling

GAP, SHARED, POSSIBLE_COVERAGE, RECALL, RISK = 2.0, 0.6, 0.69, 0.8, 0.05


@dataclass(frozen=True)
class World:
    patients: int
    rows_each: int = 1  # on average
    kept: int = 1  # one in this many of the patients without the label
    is_even: bool = False

    @property
    def prevalence(self) -> float:
        return 0.5 if self.kept == 1 else 0.04

    def draw(self, generator: np.random.Generator) -> tuple[Dataset, Dataset]:
        """Two equally good models."""
        odds = self.prevalence / (1 - self.prevalence) * self.kept
        labels = generator.random(self.patients) < odds / (1 + odds)
        sizes = self.rows_each if self.is_even else generator.geometric(1 / self.rows_each, self.patients)
        groups = np.repeat(np.arange(self.patients), sizes)
        truth = labels[groups].astype(np.int8)
        weights = None if self.kept == 1 else np.where(truth, 1.0, self.kept)
        sampling = Sampling(None, weights, groups if self.rows_each > 1 else None)

        def noise() -> np.ndarray:
            shared = generator.normal(0, SHARED**0.5, self.patients)[groups]
            return shared + generator.normal(0, (1 - SHARED) ** 0.5, len(groups))

        common = noise()

        def model() -> Dataset:
            evidence = GAP * truth + (common + noise()) / 2**0.5
            stated = expit(GAP * evidence - GAP**2 / 2 + logit(self.prevalence))
            score = SingleScore("p", stated, 1, "probability", 0.5)
            said = (stated >= 0.5).astype(np.int8)
            return Dataset("m", ModelOutput(("0", "1"), said, single_score=score), truth, sampling=sampling)

        return model(), model()


@dataclass(frozen=True)
class Rates:
    """Shares of the samples."""

    covered: dict[str, float]
    winners: dict[str, float]  # between two equally good models
    broken: dict[str, float]
    coverage: float  # the mean share of rows that the error guarantee accepts


def simulate(world: World, samples: int, size: int = 2_000_000) -> Rates:
    generator = np.random.default_rng(world.patients)
    everyone = view_of(replace(world, patients=size, rows_each=1).draw(generator)[0])
    true = {metric.key: metric.estimate(everyone).value for metric in WITH_INTERVALS}
    errors, classes = everyone.decisions.error_question.sweep(), everyone.class_question.sweep()
    accepted, mistakes = errors.at_most(errors.all.value_at(POSSIBLE_COVERAGE * errors.total))
    target, precision = mistakes / accepted, (world.prevalence + (true["precision"] or 0)) / 2

    seen: list[dict[str, list[bool]]] = [defaultdict(list) for _ in range(3)]
    (covered, winners, broken), coverage = seen, 0.0
    for _ in range(samples):
        model, twin = map(view_of, world.draw(generator))
        for metric in WITH_INTERVALS:
            if (found := metric.estimate(model)).value is not None:
                covered[metric.key].append(covers(found, true[metric.key]))
        for contrast in comparison.compare(model, [twin], comparison.USUAL_METRICS)[0].contrasts:
            winners[contrast.metric.key].append(contrast.verdict != "too close to call")
        limit = guarantee.certify(model.decisions.error_question.sweep(), target, RISK).threshold
        accepted, mistakes = (0, 0) if limit is None else errors.at_most(limit)
        broken["errors"].append(mistakes > target * accepted)
        coverage += accepted / errors.total / samples
        own = model.class_question.sweep()
        cuts = guarantee.certify_recall(own, RECALL, RISK).cut, guarantee.certify_precision(own, precision, RISK).cut
        (_, found_some), (flagged, right) = (classes.at_least(own.all.value_at(cut or 0)) for cut in cuts)
        broken["recall"].append(cuts[0] is not None and found_some < RECALL * classes.total_events)
        broken["precision"].append(cuts[1] is not None and right < precision * flagged)
    shares = [{key: float(np.mean(flags)) for key, flags in part.items()} for part in seen]
    return Rates(shares[0], shares[1], shares[2], coverage)


WORLDS = (
    World(60, 10),
    World(200, 10),
    World(200, 10, 1, True),
    World(1000, 10),
    World(4000, 1, 20),
    World(1000, 10, 20),
)

if __name__ == "__main__":
    print("world | intervals cover | equal models | promises broken | certified coverage")
    for one in WORLDS:
        rates = simulate(one, int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
        print(
            one,
            *map(span, (rates.covered, rates.winners, rates.broken)),
            f"{rates.coverage:.2f}",
            sep=" | ",
            flush=True,
        )
