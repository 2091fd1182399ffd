"""Two simulated models on rows that have a text and an embedding, for rules of every newer kind."""

import numpy as np
import pandas as pd
from scipy.special import softmax

CLASSES = ["=cat", 'dog; "big"', "eel | fish"]  # a formula, and the separators that a set could be written with
COLUMNS = ["p_0", "p_1", "p_2"]
ROLES = {"truth": "truth", "probabilities": COLUMNS, "classes": CLASSES, "id": "id"}
WORDS = ["card", "late", "refund", "broken", "please", "thanks", "order", "again"]


def two_models(rows=600, seed=0, *, is_misled=False):
    """Return a small and a large model's tables. The small one errs most where the text says "refund".

    If it `is_misled`, it is as sure of those errors as of anything, so only the text or the embedding shows them.
    """
    random = np.random.default_rng(seed)
    truth, is_hard = random.integers(0, 3, rows), random.random(rows) < 0.3
    vectors = 2 * np.eye(3, 8)[truth] + random.normal(size=(rows, 8))
    vectors[:, 7] += 3 * is_hard
    texts = [
        f"{' '.join(random.choice(WORDS[3:], 6))} {'refund' if hard else 'card'} for customer secret{seed}x{row}"
        for row, hard in enumerate(is_hard)
    ]
    shared = {"id": [f"patient-{seed}-{row}" for row in range(rows)], "truth": np.array(CLASSES)[truth]}
    shared |= {"message": texts, "embedding": list(vectors.round(5).astype(np.float32))}

    def predict(skill, favourite=truth):
        chances = softmax(
            np.reshape(skill, (-1, 1)) * np.eye(3)[favourite] + 1.5 * random.normal(size=(rows, 3)), axis=1
        )
        return pd.DataFrame(shared | dict(zip(COLUMNS, chances.round(6).T, strict=True)))

    if is_misled:
        return predict(3.0, (truth + is_hard) % 3), predict(4.5)
    return predict(np.where(is_hard, 0.3, 3.0)), predict(4.5)


def predictions_of(table):
    return np.array(CLASSES)[table[COLUMNS].to_numpy().argmax(axis=1)]
