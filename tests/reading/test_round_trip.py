"""Whatever pandas writes as CSV reads back: the same rows, names and cells, apart from the spaces around them."""

import csv
import random

import pandas as pd
import pytest

from errdash.tables.load import load_bytes

PIECES = [
    *['"', '"', '""', "'", "\\", "\\", '\\"', "\\\\", "\\n"],
    *[",", ", ", ', "', ";", "|", "\t", " ", "\n", "\r\n", "\n\n", "#", "=", "---", "%", "~", "`", "[", "}"],
    *["é", "漢", "😀", "\u2028", "\x0b", "\r", "\x1a", "\x7f", "ok", "a b", "1", "0,5"],
]


def draw_text(draw, pieces):
    """A letter keeps it from being a number, a list or a missing value, which are read as those."""
    chosen = [*draw.choices(pieces, k=draw.randint(1, 5)), "q"]
    draw.shuffle(chosen)
    return "".join(chosen)


def draw_frame(draw, rows):
    pieces = draw.sample(PIECES, draw.choice([1, 2, 3, 6, len(PIECES)]))
    # Odd cells fill the file, or a few hide far down in it.
    odd_rows = set(
        range(rows) if draw.random() < 0.6 else [rows - 1, *draw.choices(range(rows), k=2)][draw.randrange(2) :]
    )
    columns = {"y_true": draw.choices(["cat", "dog"], k=rows), "y_prob": [round(draw.random(), 4) for _ in range(rows)]}
    for number in range(draw.randint(1, 3)):
        name = f"text{number}" + (draw_text(draw, pieces) if draw.random() < 0.3 else "")
        columns[name] = [draw_text(draw, pieces) if row in odd_rows else f"plain{row}" for row in range(rows)]
    return pd.DataFrame(columns)[draw.sample(list(columns), len(columns))]


def assert_reads_back(frame, **writing):
    read = load_bytes(frame.to_csv(**writing).encode(), "a.csv").table().frame
    if writing["index"]:
        assert read.pop(read.columns[0]).tolist() == frame.index.tolist()
    assert list(read) == [" ".join(name.split()) for name in frame]
    for (_, cells), (_, written) in zip(read.items(), frame.items(), strict=True):
        assert cells.tolist() == [cell.strip() if isinstance(cell, str) else cell for cell in written]


def check_seed(seed, **writing):
    draw = random.Random(seed)
    frame = draw_frame(draw, 30_000 if seed % 100 == 99 else draw.choice([1, 2, 5, 30, 300]))
    usual = {
        "index": draw.random() < 0.5,
        "sep": draw.choice(",,,;\t|"),
        # Before Python 3.13, a lone carriage return is quoted only where the lines end in one.
        "lineterminator": "\r\n" if "\r" in frame.to_csv(lineterminator="\n") else draw.choice(["\n", "\r\n"]),
        "quoting": draw.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    }
    assert_reads_back(frame, **usual | writing)


@pytest.mark.parametrize("seed", range(200))
def test_what_pandas_writes_reads_back(seed):
    check_seed(seed)


@pytest.mark.parametrize("seed", range(60))
def test_quotes_that_are_escaped_by_a_backslash_read_back(seed):
    draw = random.Random(seed)
    frame = draw_frame(draw, draw.choice([2, 30, 300]))
    frame["said"] = [*["so"] * (len(frame) - 1), 'say "hi", twice']  # or nothing would show the escapes
    assert_reads_back(frame, index=False, quoting=csv.QUOTE_NONNUMERIC, doublequote=False, escapechar="\\")


@pytest.mark.parametrize("text", ['say \\"hi\\", ok', "C:\\a, b\\", '1\\"', "'Tis so'", '{"a": "\\"b\\""}'])
@pytest.mark.parametrize("title", ["", "Results of May\n\n"])
@pytest.mark.parametrize("row", [0, 399])
def test_one_odd_cell_changes_nothing_else(text, title, row):
    frame = pd.DataFrame({"text": [text if at == row else "plain" for at in range(400)], "y": [0, 1] * 200})
    read = load_bytes((title + frame.to_csv(index=False)).encode(), "a.csv").table().frame
    assert read.to_dict("list") == frame.to_dict("list")


def test_apostrophes_around_labels_are_quotes():
    read = load_bytes(b"y,p\n'not spam',0.1\nspam,0.8\n'not spam',0.3\n", "a.csv").table().frame
    assert read["y"].tolist() == ["not spam", "spam", "not spam"]
