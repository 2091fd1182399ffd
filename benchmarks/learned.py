"""How well and how fast are errors learned, and does a guarantee hold?

python -m benchmarks.learned [SAMPLES [FILE ...]]

Each row's true chance of an error is known, so 50,000 new rows give a rule's true error rate closely.
Files after SAMPLES, with the columns `text` and `embedding`, are compared with scikit-learn too.
"""

import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from errdash.data import sampling, variants
from errdash.data.dataset import Dataset, error_mask
from errdash.data.scores import require_predicted
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import Options
from errdash.policy import learning
from errdash.study import loading

ROWS, NEW_ROWS, MAX_ERROR = 4000, 50_000, 0.1
COLUMNS = "site,age,noise"
WORDS = np.array(["".join(letters) for letters in product("bdfgklmnpr", "aeiou", "bdfgklmnpr")])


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


def _draw_outcomes(generator: np.random.Generator, hidden: np.ndarray) -> pd.DataFrame:
    """A model's scores and the truth. Its errors follow its doubt, and log-odds that it does not know of."""
    p = generator.beta(0.5, 0.5, len(hidden)).clip(1e-6, 1 - 1e-6)
    is_wrong = generator.random(len(p)) < expit(logit(np.minimum(p, 1 - p)) + hidden)
    return pd.DataFrame({"y_true": ((p >= 0.5) != is_wrong).astype(int), "p": p})


def draw_columns(rows: int, seed: int, strength: float) -> pd.DataFrame:
    """Eight columns, of which a number and a category tell of errors with this strength."""
    generator = np.random.default_rng(seed)
    numbers, plan = generator.normal(size=(6, rows)), generator.choice(list("ABCD"), rows)
    frame = _draw_outcomes(generator, strength * (numbers[0] + (plan == "A")))
    columns = {f"size_{letter}": values for letter, values in zip("uvwxyz", numbers, strict=True)}
    return frame.assign(**columns, plan=plan, shop=generator.choice([f"s{number}" for number in range(30)], rows))


def draw_texts(rows: int, seed: int, strength: float) -> pd.DataFrame:
    """Twelve of 500 words a row, of which five tell of errors."""
    generator, frequencies = np.random.default_rng(seed), 1 / np.arange(5, 505)
    words = generator.choice(500, (rows, 12), p=frequencies / frequencies.sum())
    frame = _draw_outcomes(generator, strength * np.where(np.isin(words, range(20, 25)).any(axis=1), 0.6, -0.4))
    return frame.assign(text=[" ".join(row) for row in WORDS[words]])


def draw_vectors(rows: int, seed: int, strength: float) -> pd.DataFrame:
    """Vectors of 64 numbers, of which one direction tells of errors."""
    generator = np.random.default_rng(seed)
    vectors = generator.normal(size=(rows, 64))
    return _draw_outcomes(generator, strength * vectors.sum(axis=1) / 8).assign(embedding=list(vectors))


def score_by_scikit_learn(rows: Dataset, columns: list[str]) -> np.ndarray:
    """Logistic regression on the same features and folds, with its penalty chosen by inner cross-validation."""
    folds, is_wrong, chances = sampling.assign_folds(rows, learning.FOLDS), error_mask(rows), np.empty(len(rows))
    inputs = [(OneHotEncoder(handle_unknown="ignore"), require_predicted(rows.output)[:, None])]
    for variant in variants.list_variants(rows)[:1]:
        inputs.append((StandardScaler(), logit(variant.compute(rows).values.clip(1e-9, 1 - 1e-9))[:, None]))
    for name in columns:
        if name == "embedding" and rows.embedding is not None:
            inputs.append((StandardScaler(with_std=False), rows.embedding.vectors()))
        elif name == "text":
            inputs.append(
                (TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True), rows.table[name].to_numpy())
            )
        else:
            encoder = StandardScaler() if rows.table[name].dtype.kind == "f" else OneHotEncoder(handle_unknown="ignore")
            inputs.append((encoder, rows.table[[name]].to_numpy()))
    for fold in range(learning.FOLDS):
        trains = folds != fold
        parts = [encoder.fit(values[trains]).transform(values) for encoder, values in inputs]
        matrix = sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
        matrix = matrix.toarray() if "embedding" in columns else matrix
        model = LogisticRegressionCV(Cs=np.logspace(-2, 1.5, 6), cv=3, scoring="neg_log_loss", max_iter=1000)
        chances[~trains] = model.fit(matrix[trains], is_wrong[trains]).predict_proba(matrix[~trains])[:, 1]
    return chances


def compare(title: str, frames: list[pd.DataFrame], columns: list[str]) -> None:
    """Print mean out-of-fold error ROC-AUCs, how often learning changes nothing, its worst loss, and the time."""
    areas, seconds = [], np.zeros(2)
    for frame in frames:
        rows = _view(frame, Options()).test_rows
        default = [variant.compute(rows).values for variant in variants.list_variants(rows)[:1]] or [
            np.zeros(len(rows))
        ]
        start = time.process_time()
        learned = learning.LearningTask("learned", tuple(columns), rows, rows).cross_fit().chances
        middle = time.process_time()
        rival = score_by_scikit_learn(rows, columns)
        seconds += middle - start, time.process_time() - middle
        areas.append([roc_auc_score(error_mask(rows), scores) for scores in (*default, learned, rival)])
    confidence, ours, theirs = np.transpose(areas)
    print(
        f"{title:28} confidence {confidence.mean():.3f}   learned {ours.mean():.3f}   "
        f"scikit-learn {theirs.mean():.3f}   equal {np.sum(ours == confidence)}/{len(frames)}   "
        f"least gain {min(ours - confidence):+.3f}   time {seconds[0] / seconds[1]:.2f} of scikit-learn's"
    )


def compare_on_drawn_rows(samples: int) -> None:
    cases = [(draw_columns, rows, strength) for rows in (400, 1421) for strength in (0, 0.8)]
    cases += [(draw_columns, 1421, 0.4)]
    cases += [(draw_texts, 2000, 0), (draw_texts, 2000, 2), (draw_vectors, 2000, 0), (draw_vectors, 2000, 1)]
    for draw_rows, rows, strength in cases:
        frames = [draw_rows(rows, seed, strength) for seed in range(samples)]
        compare(f"{draw_rows.__name__[5:]}, {rows:,}, strength {strength}", frames, list(frames[0].columns[2:]))


if __name__ == "__main__":
    compare_on_drawn_rows(10)
    for path in sys.argv[2:]:
        for content in (["text"], ["embedding"]):
            compare(f"{Path(path).stem}: {', '.join(content)}", [pd.read_parquet(path)], content)
    measure_learning()
    errors, coverage = simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print(f"broken {np.mean(errors > MAX_ERROR):.1%}   mean error {errors.mean():.1%}   accepted {coverage.mean():.1%}")
