"""Does a guarantee on a learned variant hold for the predictor in the rule? python -m benchmarks.learned [SAMPLES]

Each row's true chance of an error is known, so 50,000 new rows give a rule's true error rate closely.
"""

import sys

import numpy as np
import pandas as pd

from errdash.evaluation import loading
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import Options

ROWS, NEW_ROWS, MAX_ERROR = 4000, 50_000, 0.1
COLUMNS = "site,age,noise"


def draw(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows and their chances of an error. The model does not know that it is weak on older people at one site."""
    generator = np.random.default_rng(seed)
    p, site, age = generator.beta(0.5, 0.5, rows), generator.choice(list("ABCD"), rows), generator.uniform(18, 90, rows)
    chances = np.minimum(p, 1 - p) + 0.3 * ((site == "C") & (age > 55))
    truth = (p >= 0.5) != (generator.random(rows) < chances)
    columns = {"y_true": truth.astype(int), "p": p, "site": site, "age": age, "noise": generator.normal(size=rows)}
    return pd.DataFrame(columns), chances


def _view(frame: pd.DataFrame, options: Options) -> ModelEvaluation:
    return Evaluation.of(loading.load(frame, Options()), options).focus


def simulate(samples: int) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the true error rate among accepted new rows, and their share."""
    frame, chances = draw(NEW_ROWS, 0)
    new, outcomes = _view(frame, Options()).test_rows, []
    for seed in range(1, samples + 1):
        view = _view(draw(ROWS, seed)[0], Options(learn=COLUMNS, variant="learned", max_error=MAX_ERROR))
        predictor = view.policy.predictor
        assert predictor is not None
        accepted = view.decisions.reject_rule.accepts(predictor.chances(new))
        outcomes.append((chances[accepted].sum() / max(accepted.sum(), 1), accepted.mean()))
    rates, shares = np.transpose(outcomes)
    return rates, shares


if __name__ == "__main__":
    errors, coverage = simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print(f"broken {np.mean(errors > MAX_ERROR):.1%}   mean error {errors.mean():.1%}   accepted {coverage.mean():.1%}")
