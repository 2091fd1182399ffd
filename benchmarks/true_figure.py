"""How well a few hundred checks give the true accuracy: bias, coverage, and the checks that they save.

    python -m benchmarks.true_figure [--repeats N] [PROBABILITIES.npy LABELS.npy ...]

The labels are taken for true, and 5% of them are then made wrong. Without files, the models are the digits example's.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from errdash import examples
from errdash.analyses.labels.sample import Answers, stratify_rows
from errdash.metrics import strata
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z
from errdash.metrics.true_rates import Changes, CheckedRows, Count, estimate_rate

WRONG_SHARE = 0.05
CHECKS = 300


@dataclass(frozen=True)
class Scenario:
    name: str
    figure: str = "accuracy"
    finished: float = 1  # the share of the sample that gets checked, from the top
    suspects_before: int = 0
    suspects_after: int = 0
    unsure: float = 0  # the chance of "cannot tell" where the model is wrong; a tenth of that elsewhere
    is_weighted: bool = False
    is_grouped: bool = False  # wrong labels come 20 rows at a time
    draws: int = 1
    shared: float = 0  # the share of the model's errors that the labels repeat, however sure it is
    has_scores: bool = True


SCENARIOS = (
    Scenario("plain"),
    Scenario("two draws of 150", draws=2),
    Scenario("100 suspects before", suspects_before=100),
    Scenario("half finished", finished=0.5),
    Scenario("half, 300 suspects after", finished=0.5, suspects_after=300),
    Scenario("cannot tell", unsure=0.1),
    Scenario("weights", is_weighted=True),
    Scenario("groups", is_grouped=True),
    Scenario("labels repeat 10% of errors", shared=0.1),
    Scenario("no scores", has_scores=False),
    Scenario("difference", "difference"),
    Scenario("precision", "precision"),
    Scenario("recall", "recall"),
)


def plant_wrong_labels(probabilities: Array, truth: Array, is_grouped: bool, random: np.random.Generator) -> Array:
    """Half of the wrong labels are any other class, and half are the other class that the model likes best."""
    rows, classes = probabilities.shape
    if is_grouped:
        is_careless = (random.random(rows // 20 + 1) < 2 * WRONG_SHARE)[np.arange(rows) // 20]
        is_wrong = is_careless & (random.random(rows) < 0.5)
    else:
        is_wrong = random.random(rows) < WRONG_SHARE
    likeliest = np.where(np.arange(classes) == truth[:, None], -1, probabilities).argmax(axis=1)
    any_other = (truth + random.integers(1, classes, rows)) % classes
    return np.where(is_wrong, np.where(random.random(rows) < 0.5, likeliest, any_other), truth)


class Trial:
    """One file with planted labels, from which samples are drawn again and again."""

    def __init__(self, probabilities: Array, truth: Array, scenario: Scenario, random: np.random.Generator) -> None:
        self.scenario, self.truth, self.random, self.classes = scenario, truth, random, probabilities.shape[1]
        self.given = plant_wrong_labels(probabilities, truth, scenario.is_grouped, random)
        self.weights = random.lognormal(0, 0.8, len(truth)) if scenario.is_weighted else None
        everything, predicted = np.arange(len(truth)), probabilities.argmax(axis=1)
        self.answers = Answers(predicted, predicted == 1, np.ones(len(truth), bool), 1, False)
        # The rival is the same model with noise on its logits.
        self.rival = (np.log(probabilities + 1e-9) + random.normal(0, 1.5, probabilities.shape)).argmax(axis=1)
        self.given = np.where(
            random.random(len(truth)) < scenario.shared, np.where(predicted == truth, self.given, predicted), self.given
        )
        agrees = predicted == self.given
        doubt = 1 - probabilities.max(axis=1) if scenario.has_scores else np.full(len(truth), 1 - agrees.mean())
        is_disputed = (self.rival != predicted) & (scenario.figure == "difference")
        has_positive = self.classes == 2 or scenario.figure in ("precision", "recall")
        is_flagged = self.answers.is_flagged if has_positive else None
        self.strata = stratify_rows(agrees, doubt, is_disputed, is_flagged, self.weights)
        self.suspects = np.argsort(probabilities[everything, self.given])
        self.count: Count = getattr(self.answers, f"count_{scenario.figure}", self.count_difference)
        hits, among = np.broadcast_arrays(*self.count(everything, truth))
        weights = np.ones(len(truth)) if self.weights is None else self.weights
        self.true_value = float(weights @ hits / (weights @ among))
        self.row_variance = float(np.var(weights * (hits - self.true_value * among)) / np.mean(weights * among) ** 2)

    def count_difference(self, index: Array, labels: Array) -> tuple[Array, Array]:
        gain = self.answers.mark_right(index, labels).astype(np.int8) - (self.rival[index] == labels)
        return gain, np.ones_like(gain)

    def estimate(self, seed: int) -> Estimate:
        scenario, size = self.scenario, len(self.truth)
        is_known = np.zeros(size, bool)
        is_known[self.suspects[: scenario.suspects_before]] = True
        rows = codes = np.empty(0, np.int64)
        for _ in range(scenario.draws):
            more = strata.draw_rows(
                *self.strata, CHECKS // scenario.draws, seed, is_known=is_known, earlier=rows, earlier_codes=codes
            )
            rows, codes = np.r_[rows, more[0]], np.r_[codes, more[1]]
        places = np.arange(len(rows))
        is_answered = (places < scenario.finished * len(rows)) | np.isin(rows, self.suspects[: scenario.suspects_after])
        is_hard = self.answers.predicted[rows] != self.truth[rows]
        is_settled = is_answered & (self.random.random(len(rows)) >= scenario.unsure * np.where(is_hard, 1, 0.1))
        rounds, reason = strata.select_rounds(codes, is_answered, is_settled, [(size, places >= 0)])
        if not rounds:
            return Estimate.undefined(reason)
        checked = CheckedRows(len(rows), places, rows, self.truth[rows], is_settled)
        changes = Changes.of(self.count, self.given, self.classes, self.weights, checked)
        return estimate_rate(rounds, changes, "", -1 if scenario.figure == "difference" else 0)

    def count_simple_checks(self, margin: float) -> float:
        """Return the checks that a simple random sample, without replacement, needs for this margin."""
        return 1 / ((margin / Z) ** 2 / self.row_variance + 1 / len(self.truth))


def measure(probabilities: Array, truth: Array, scenario: Scenario, repeats: int) -> str:
    random, results = np.random.default_rng(0), []
    for seed in range(repeats):
        if seed % 20 == 0:
            trial = Trial(probabilities, truth, scenario, random)
        found = trial.estimate(seed)
        if found.value is not None and found.low is not None and found.high is not None:
            covers = found.low - 1e-9 <= trial.true_value <= found.high + 1e-9
            results.append((found.value - trial.true_value, covers, (found.high - found.low) / 2))
    errors, covered, margins = np.array(results).T
    share = CHECKS * scenario.finished / trial.count_simple_checks(margins.mean())
    bias = f"{100 * errors.mean():+.3f} ± {100 * Z * errors.std() / len(errors) ** 0.5:.3f}"
    figures = f"{covered.mean():.1%} | {100 * margins.mean():.2f} | {share:.2f} | {len(errors) / repeats:.0%}"
    return f"| {scenario.name} | {bias} | {figures} |"


def load_models(paths: list[Path]) -> Iterator[tuple[str, Array, Array]]:
    for probabilities, labels in zip(paths[::2], paths[1::2], strict=True):
        yield probabilities.stem, np.load(probabilities), np.load(labels).ravel().astype(int)
    if not paths:
        table = pd.read_csv(Path(examples.__file__).with_name("digits-logistic.csv"))
        yield "digits", softmax(table.filter(like="logit_").to_numpy(), axis=1), table["y_true"].to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="pairs of probabilities (rows, classes) and labels (rows,)")
    parser.add_argument("--repeats", type=int, default=1000)
    arguments = parser.parse_args()
    for name, probabilities, truth in load_models(arguments.files):
        print(f"\n{name}: {len(truth):,} rows, {np.mean(probabilities.argmax(axis=1) == truth):.1%} right\n")
        print("| Case | Bias, points | Coverage | Margin, points | Checks / simple sample's | With a figure |")
        print("|---|---|---|---|---|---|")
        for scenario in SCENARIOS:
            print(measure(probabilities, truth, scenario, arguments.repeats), flush=True)


if __name__ == "__main__":
    main()
