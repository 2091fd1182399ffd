"""Predictions whose rows have an embedding, and rows of unknown classes."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from errdash.metrics.arrays import Array

TOPICS = ("parcel", "invoice", "password", "holiday", "printer", "salary", "garden", "weather")


def with_topics(rows: int = 1200, seed: int = 0, *, is_planted: bool = True) -> tuple[pd.DataFrame, Array]:
    """Return a frame and each row's topic, around which its vector lies. If planted, topic 0 has far more errors."""
    generator = np.random.default_rng(seed)
    topics = generator.integers(len(TOPICS), size=rows)
    vectors = generator.normal(size=(len(TOPICS), 16))[topics] + 0.3 * generator.normal(size=(rows, 16))
    truth = generator.integers(2, size=rows)
    is_wrong = generator.random(rows) < np.where(is_planted & (topics == 0), 0.7, 0.12)
    return pd.DataFrame({"y_true": truth, "y_pred": truth ^ is_wrong, "embedding": list(vectors)}), topics


def write_texts(topics: Array) -> list[str]:
    """Only a third of the texts name their topic, so the cluster says more than any word."""
    words = [TOPICS[topic] if row % 3 == 0 else "matter" for row, topic in enumerate(topics)]
    return [
        f"Could you please help me with the {word:8} that I wrote about in case {row + 10_000}"
        for row, word in enumerate(words)
    ]


def with_shifts(rows: int = 900, seed: int = 0) -> tuple[pd.DataFrame, dict[str, Array], Array]:
    """Logits on clean and blurred rows, and on far ones of no known class, whose logits are all lower."""
    generator = np.random.default_rng(seed)
    shift = generator.choice(["clean", "blur", "far"], rows)
    logits = generator.normal(0, 2, (rows, 3)) - 2.5 * (shift == "far")[:, None]
    noise = generator.gumbel(size=logits.shape) * np.where(shift == "blur", 3, 1)[:, None]
    truth = np.where(shift == "far", "ood", np.array(["ant", "bee", "cat"])[(logits + noise).argmax(axis=1)])
    frame = pd.DataFrame(logits, columns=["logit_ant", "logit_bee", "logit_cat"]).assign(y_true=truth, shift=shift)
    scores = {"confidence": -softmax(logits, axis=1).max(axis=1), "max_logit": -logits.max(axis=1)}
    return frame, scores, np.array(["ant", "bee", "cat"])[logits.argmax(axis=1)] != truth


def with_signals(skills: list[float], seed: int = 0, rows: int = 500) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    generator = np.random.default_rng(seed)
    is_wrong = generator.random(rows) < 0.3
    signals = {f"s{at}": skill * is_wrong + generator.normal(size=rows) for at, skill in enumerate(skills)}
    truth = np.arange(rows) % 2
    return pd.DataFrame({"y_true": truth, "y_pred": truth ^ is_wrong, **signals}), {"wrongness": list(signals)}
