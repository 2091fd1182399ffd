"""Two models on the same rows, whose accuracy is set row by row."""

import numpy as np
import pandas as pd

ROWS = 4000
NEXT_CLASS = {"cat": "dog", "dog": "eel", "eel": "cat"}


def draw_rows():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"r{number}" for number in range(ROWS)],
            "site": random.choice(list("ABCDEFGH"), ROWS),
            "age": random.integers(18, 90, ROWS),
            "y_true": random.choice(list(NEXT_CLASS), ROWS),
        }
    )


AT_C = (draw_rows().site == "C").to_numpy()


def flip(frame, is_wrong):
    return frame.assign(y_pred=frame.y_pred.mask(is_wrong, frame.y_true.map(NEXT_CLASS)))


def answer(accuracy, seed):
    rows = draw_rows()
    return flip(rows.assign(y_pred=rows.y_true), np.random.default_rng(seed).random(ROWS) >= accuracy)


def fallen_site(elsewhere=0.98):
    return {"old": answer(0.9, 1), "new": answer(np.where(AT_C, 0.65, elsewhere), 2)}
