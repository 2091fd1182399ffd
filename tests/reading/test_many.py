"""Many ids, and a frame's index."""

import io

import numpy as np
import pandas as pd
import pytest

from errdash.data import columns
from errdash.tables.load import load_bytes, load_frame


@pytest.mark.parametrize("seed", range(20))
def test_ids_are_distinct_exactly_when_pandas_says_so(seed, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK", 7)
    random = np.random.default_rng(seed)
    texts = dict.fromkeys("".join(random.choice(list("aé1"), size)) for size in random.integers(0, 30, 60))
    for ids in (pd.Series(list(texts), dtype="str").iloc[2:], pd.Series(random.permutation(50))):
        assert columns.are_surely_distinct(ids)
        assert not columns.are_surely_distinct(pd.concat([ids, ids.sample(1, random_state=seed)]))


@pytest.mark.parametrize("ids", [["a", None, None], ["", ""], ["x" * 100, "y", "x" * 100], [1.0, 1.0]])
def test_repeated_gaps_and_long_ids_are_not_distinct(ids):
    assert not columns.are_surely_distinct(pd.Series(ids))


@pytest.mark.parametrize("kept", [[0, 1, 3], slice(1, None)])
@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_filtered_frame_keeps_its_column_named_index(kept, as_parquet):
    frame = pd.DataFrame({"index": [40, 30, 20, 10], "y_true": [0, 1, 0, 1]}).iloc[kept]
    frame.to_parquet(file := io.BytesIO())
    upload = load_bytes(file.getvalue(), "rows.parquet") if as_parquet else load_frame(frame)
    assert upload.table().frame["index"].tolist() == frame["index"].tolist()
    assert upload.table().frame["level_0"].tolist() == frame.index.tolist()
