"""Do intervals, tests and guarantees keep their word with groups and weights? python -m benchmarks.sampling [SAMPLES]

A patient has one label, and 60% of the score's noise is shared by their rows. Down-sampling keeps one in twenty of the
patients without the label. The true values are those of two million independent rows.

A second table is for hard designs, in which a sample often lacks the heavy row or the large group that matters most.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from benchmarks.common import view_of
from benchmarks.coverage import WITH_INTERVALS, covers, span
from errdash.analyses.comparison import compute as comparison
from errdash.data.dataset import Dataset
from errdash.data.output import ModelOutput, SingleScore
from errdash.metrics import guarantee, ranking
from errdash.metrics.counts import Confusion
from errdash.metrics.sampling import Sampling, mean_loss
from errdash.metrics.sweep import Sweep

GAP, SHARED, POSSIBLE_COVERAGE, RECALL, RISK = 2.0, 0.6, 0.69, 0.8, 0.05
DESIGN_GAP = 2.3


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


@dataclass(frozen=True)
class Design:
    """Evidence is normal within each class, so the true value of every rate is known exactly."""

    units: int  # rows, or groups, before any are left unlabelled
    prevalence: float = 0.3
    low_scores_kept: int = 1  # one in this many of the rows with a probability under 0.1
    others_kept: int = 1  # one in this many of the rows without the label
    weight_spread: float = 0  # the deviation of the weights' logarithm
    rows_each: int = 1  # the median of a group
    size_spread: float = 0  # the deviation of the logarithm of the groups' sizes
    is_mixed: bool = False  # a group holds both classes
    blind_share: float = 0  # of the groups, in which the positives score like the other rows
    recall: float = 0.9  # to be guaranteed

    def find_evidence(self, probability: float) -> float:
        return float((logit(probability) - logit(self.prevalence)) / DESIGN_GAP + DESIGN_GAP / 2)

    def find_recall(self, threshold: float) -> float:
        return self.mix_groups(ndtr(DESIGN_GAP - threshold), ndtr(-threshold))

    def mix_groups(self, usual: float, blind: float) -> float:
        return float((1 - self.blind_share) * usual + self.blind_share * blind)

    def square_errors(self, evidence: np.ndarray, truth: np.ndarray | bool) -> np.ndarray:
        return np.square(expit(DESIGN_GAP * (evidence - self.find_evidence(0.5))) - truth)

    def draw(self, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Sampling]:
        """Each row's evidence and truth."""
        sizes = np.ceil(self.rows_each * generator.lognormal(0, self.size_spread, self.units)).astype(int)
        groups = np.repeat(np.arange(self.units), sizes)
        chances = generator.random(len(groups)) if self.is_mixed else generator.random(self.units)[groups]
        truth = chances < self.prevalence
        shared = generator.normal(0, SHARED**0.5, self.units)[groups]
        evidence = DESIGN_GAP * truth + shared + generator.normal(0, (1 - SHARED) ** 0.5, len(groups))
        if self.blind_share:
            evidence -= DESIGN_GAP * truth * (generator.random(self.units) < self.blind_share)[groups]
        if self.rows_each > 1:
            return evidence, truth, Sampling(groups=groups)
        one_in = np.where(evidence < self.find_evidence(0.1), self.low_scores_kept, 1)
        one_in = one_in * np.where(truth, 1, self.others_kept)
        kept = generator.random(len(truth)) * one_in < 1
        weights = one_in * generator.lognormal(0, self.weight_spread, len(truth))
        return evidence[kept], truth[kept], Sampling(weights=weights[kept])


def simulate_design(design: Design, samples: int) -> dict[str, float]:
    """How often each interval covers, and its mean width; and how a guaranteed recall fares."""
    generator, threshold = np.random.default_rng(0), design.find_evidence(0.5)
    recall, specificity = design.find_recall(threshold), ndtr(threshold)
    noise = ndtri((np.arange(10_000) + 0.5) / 10_000)
    on_positives = design.mix_groups(*(design.square_errors(noise + gap, True).mean() for gap in (DESIGN_GAP, 0)))
    true = {
        "roc_auc": design.mix_groups(ndtr(DESIGN_GAP / 2**0.5), 0.5),
        "accuracy": design.prevalence * recall + (1 - design.prevalence) * specificity,
        "recall": recall,
        "brier": (1 - design.prevalence) * design.square_errors(noise, False).mean() + design.prevalence * on_positives,
    }
    seen: dict[str, list[float]] = defaultdict(list)
    for _ in range(samples):
        evidence, truth, sampling = design.draw(generator)
        sweep = Sweep.of(evidence, truth, sampling)
        if not sweep.has_both:
            continue
        flagged, found = sweep.at_least(threshold)
        confusion = Confusion.of(found, flagged, sweep.total_events, sweep.total, sweep.spread([threshold], "above"))
        estimates = {
            "roc_auc": ranking.estimate(ranking.ROC_AUC, sweep),
            "accuracy": sampling.share((evidence >= threshold) == truth),
            "recall": confusion.recall,
            "brier": mean_loss(design.square_errors(evidence, truth), sampling, 1),
        }
        for key, estimate in estimates.items():
            seen[key].append(covers(estimate, true[key]))
            seen[f"{key} width"].append((estimate.high or 0) - (estimate.low or 0))
        cut = guarantee.certify_recall(sweep, design.recall, RISK).cut
        reached = 1.0 if cut is None else design.find_recall(sweep.all.value_at(cut))
        seen["certified"].append(cut is not None)
        seen["broken"].append(reached < design.recall)
        if cut is not None:
            seen["certified recall"].append(reached)
    return {key: float(np.mean(values)) for key, values in seen.items()}


DESIGNS = {
    "low scores 1 in 50": Design(5000, 0.05, low_scores_kept=50),
    "low scores 1 in 10": Design(5000, 0.05, low_scores_kept=10),
    "low scores 1 in 50, large": Design(100_000, 0.05, low_scores_kept=50),
    "heavy weights": Design(2000, weight_spread=2),
    "mild weights": Design(2000, weight_spread=0.5),
    "down-sampled": Design(10_000, 0.03, others_kept=20),
    "few groups": Design(30, rows_each=40, is_mixed=True),
    "few uneven groups": Design(30, rows_each=15, size_spread=1.5, is_mixed=True, recall=0.8),
    "a few blind groups": Design(40, 0.5, rows_each=10, size_spread=1, is_mixed=True, blind_share=0.1, recall=0.85),
    "uneven groups": Design(200, rows_each=5, size_spread=1.5, is_mixed=True),
    "uneven groups of one class": Design(400, 0.5, rows_each=5, size_spread=1),
}
WORLDS = (
    World(60, 10),
    World(200, 10),
    World(200, 10, 1, True),
    World(1000, 10),
    World(4000, 1, 20),
    World(1000, 10, 20),
)

if __name__ == "__main__":
    sample_count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print("world | intervals cover | equal models | promises broken | certified coverage")
    for one in WORLDS:
        rates = simulate(one, sample_count)
        print(
            one,
            *map(span, (rates.covered, rates.winners, rates.broken)),
            f"{rates.coverage:.2f}",
            sep=" | ",
            flush=True,
        )
    for name, design in DESIGNS.items():
        figures = simulate_design(design, sample_count)
        print(name, *(f"{key} {value:.3f}" for key, value in figures.items()), sep=" | ", flush=True)
