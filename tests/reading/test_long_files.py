"""The faster ways of reading a long file give what the plain ways give."""

import hashlib
import io
import re

import numpy as np
import pandas as pd
import pytest

from errdash.problems import InputError
from errdash.schema.column_types import convert_column
from errdash.tables import columnar, columns, delimited, limits, quotes
from errdash.tables.load import load_bytes

CELL = rb'"(?:[^"]|"")*"|[^",\r\n]*'
STANDARD = re.compile(rb"(?:%b)(?:[,\r\n](?:%b))*" % (CELL, CELL))


@pytest.mark.parametrize("block_bytes", [7, 64, 2**18])
def test_quotes_are_judged_as_the_standard_s_grammar_does(monkeypatch, block_bytes):
    monkeypatch.setattr(quotes, "_BLOCK_BYTES", block_bytes)
    generator, seen = np.random.default_rng(0), set()
    cells = ["", "plain", '""', '"a,b"', '"say ""no"""', f'"{"x" * 70}"', '"two\nlines"', 'a"b', '"a"b', '"open']
    chances = np.array([10, 10, 10, 10, 10, 10, 3, 1, 1, 1]) / 66
    for _ in range(200):
        drawn = generator.choice(cells, generator.integers(1, 15), p=chances)
        text = "".join(generator.choice([",", "\n", "\r\n"]) + cell for cell in drawn)[1:].encode()
        spans_lines = any(b"\n" in inside for inside in text.split(b'"')[1::2])
        expected = "astray" if not STANDARD.fullmatch(text) else "across lines" if spans_lines else "within lines"
        assert quotes.check_quotes(text, ",") == expected, text
        seen.add(expected)
    assert len(seen) == 3


@pytest.fixture
def hasten(monkeypatch):
    """Once it is called, a file of some thousand rows counts as long."""

    def shrink_limits():
        monkeypatch.setattr(delimited, "_TRIAL_BYTES", 5000)
        monkeypatch.setattr(delimited, "_PIECE_BYTES", 9000)
        monkeypatch.setattr(columns, "ROWS_FOR_THREADS", 0)
        monkeypatch.setattr(columnar, "_VALUES_AT_ONCE", 1000)

    for module in (columns, delimited):
        monkeypatch.setattr(module, "HEAD_CELLS", 100)
    return shrink_limits


@pytest.mark.parametrize(
    "late_row", ["3,x,r,0.5", "70000,x,r,0.5", "2.5,x,r,0.5", ",, ,", '3,"two\nlines",r,0.5', "n,kind,id,p", "3,x"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_text_reads_the_same_in_pieces_and_small_types(hasten, late_row, line_end):
    rows = [f'{row % 7},"kind {row % 30 if row < 100 else row}",r{row},0.{row}1' for row in range(3000)]
    data = line_end.join(["n,kind,id,p", *rows[:2500], late_row, *rows[2500:], "", ""]).encode()
    at_once = load_bytes(data, "long.csv")
    hasten()
    in_pieces = load_bytes(data, "long.csv")
    pd.testing.assert_frame_equal(in_pieces.table().frame, at_once.table().frame)
    assert in_pieces.table().frame["id"].iloc[-1] == "r2999"
    assert in_pieces.checksum == hashlib.sha256(data).hexdigest()


def test_vectors_read_the_same_in_batches(hasten):
    vectors = np.random.default_rng(0).random((500, 16), np.float32)
    frame = pd.DataFrame({"y": np.arange(500) % 2, "emb": list(vectors), "kind": "a"}, pd.RangeIndex(500, 1000))
    frame.loc[507, "emb"], vectors[7] = None, np.nan
    frame.to_parquet(file := io.BytesIO(), row_group_size=200)
    hasten()
    sheet = load_bytes(file.getvalue(), "vectors.parquet").table()
    np.testing.assert_array_equal(sheet.blocks["emb"].values, vectors)
    assert sheet.frame.to_dict("list") == frame.drop(columns="emb").reset_index().to_dict("list")


def test_columns_that_are_converted_side_by_side_still_ask_for_room(hasten):
    data = b"y,scores\n" + b'1,"[0.25, 0.75]"\n' * 50
    claims = []

    def grant_only_the_text(size, remedy):
        claims.append(size)
        if len(claims) > 2:
            raise limits.NoRoom("No room.")

    hasten()
    with limits.budget(grant_only_the_text), pytest.raises(InputError, match="No room"):
        load_bytes(data, "scores.csv")


@pytest.mark.parametrize("cells", [["$5", "$12", "$5"], ["$5", None, "NA"], ["2024-03-01", None, "2024-01-02"]])
def test_categories_are_converted_as_their_texts_are(cells):
    texts = pd.Series(cells, dtype="string")
    categories = texts.astype("category").cat.add_categories("never used")
    converted = convert_column(categories, None)
    assert converted.dtype.kind in "ifM"
    pd.testing.assert_series_equal(converted, convert_column(texts, None))
