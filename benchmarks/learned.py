"""How well and how fast are errors learned, and does a guarantee hold? python -m benchmarks.learned [SAMPLES]

Each row's true chance of an error is known, so 50,000 new rows give a rule's true error rate closely.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import Options
from errdash.policy import learning
from errdash.study import loading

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
        model = _view(draw(ROWS, seed)[0], Options(learn=COLUMNS, variant="learned", max_error=MAX_ERROR))
        predictor = model.policy.predictor
        assert predictor is not None
        accepted = model.decisions.reject_rule.accepts(predictor.chances(new))
        outcomes.append((chances[accepted].sum() / max(accepted.sum(), 1), accepted.mean()))
    rates, shares = np.transpose(outcomes)
    return rates, shares


def draw_messy(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Fewer errors, which also follow a column's gaps, a tenth of 100 shops, and two numbers together."""
    generator = np.random.default_rng(seed)
    p, shop = generator.beta(0.15, 0.15, rows), generator.integers(0, 100, rows)
    size, x, y = generator.normal(size=(3, rows))
    size[generator.random(rows) < 0.1] = np.nan
    chances = np.minimum(p, 1 - p) + 0.1 * np.isnan(size) + 0.15 * (shop % 10 == 3) + 0.2 * (x * y > 1)
    truth = (p >= 0.5) != (generator.random(rows) < chances)
    sides = {"shop": np.char.add("s", shop.astype(str)), "size": size, "x": x, "z": y}
    return pd.DataFrame({"y_true": truth.astype(int), "p": p, **sides}), chances


def draw_rare(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """About 3% errors, a third of them in two of 100 shops."""
    generator = np.random.default_rng(seed)
    p, shop = generator.beta(0.03, 0.03, rows), generator.integers(0, 100, rows)
    chances = np.minimum(p, 1 - p) + 0.5 * (shop < 2)
    truth = (p >= 0.5) != (generator.random(rows) < chances)
    return pd.DataFrame({"y_true": truth.astype(int), "p": p, "shop": np.char.add("s", shop.astype(str))}), chances


def measure_learning() -> None:
    """Print the error ROC-AUC on new rows, and the processor time to train a predictor and rank its features."""
    for draw_rows in (draw, draw_messy, draw_rare):
        frame = draw_rows(NEW_ROWS, 0)[0]
        new, is_wrong = _view(frame, Options()).test_rows, (frame.p >= 0.5) != frame.y_true
        for rows, samples in ((2000, 20), (6000, 10), (40_000, 3), (400_000, 1)):
            areas, seconds = [], 0.0
            for seed in range(1, samples + 1):
                model = _view(draw_rows(rows, seed)[0], Options()).test_rows
                start = time.process_time()
                predictor = learning.LearningTask("learned", tuple(frame.columns[2:]), model, model).deploy().predictor
                seconds += time.process_time() - start
                areas.append(roc_auc_score(is_wrong, predictor.chances(new)))
            print(f"{draw_rows.__name__:10} {rows:7,} rows   ROC-AUC {np.mean(areas):.4f}   {seconds / samples:.3f} s")


if __name__ == "__main__":
    measure_learning()
    errors, coverage = simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print(f"broken {np.mean(errors > MAX_ERROR):.1%}   mean error {errors.mean():.1%}   accepted {coverage.mean():.1%}")
