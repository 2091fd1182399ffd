"""Delimited text and JSON: encodings, separators, numbers and long files."""

import json
from itertools import count

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.tables.load import load_bytes, load_text
from tests.support.writing import as_csv


def test_what_only_shows_far_down_a_long_file():
    lines = ["y,pred,p", *["1,1,1"] * 500, "0.0,0,0.25", "unsure,1,NA", "1,1", ""]
    (model,) = interpret(load_text("\n".join(lines))).models
    assert (len(model), model.classes) == (503, ("0", "1", "unsure"))
    assert np.flatnonzero(model.output.unscored).tolist() == [501, 502]


@pytest.mark.parametrize("note", ["plain", '"two\nlines"'])
def test_a_long_file_keeps_its_rows_in_order(note):
    upload = load_text("row,note,p\n" + "".join(f"{row},{note},0.5\n" for row in range(200_000)))
    assert upload.table().frame["row"].tolist() == list(range(200_000))


def test_large_json_lines():
    record = '{"label": "cat", "pred": "dog", "probs": [0.25, 0.75]}\n'
    (model,) = interpret(load_text(record * 25_000)).models
    assert model.output.probabilities.shape == (25_000, 2)


@pytest.mark.parametrize(("encoding", "label"), [("cp1251", "Подозрительная операция"), ("cp932", "不正な取引です")])
def test_other_code_pages(encoding, label):
    text = "y,pred\n" + f"{label},{label}\nok,ok\n" * 10
    assert label in interpret(load_bytes(text.encode(encoding), "a.csv")).models[0].classes


def test_thousands_follow_the_habit_of_the_file():
    assert load_text("p;n\n0,5;1.000\n0,25;12.500").preview()["n"].tolist() == [1000, 12500]
    assert load_text('p,n\n0.5,"1,000"\n0.25,"12,500"').preview()["n"].tolist() == [1000, 12500]


@pytest.mark.parametrize(("typed", "mark"), [("tab", "\t"), ("\\t", "\t"), ("space", " "), ("~", "~")])
def test_encoding_and_separator_can_be_named(typed, mark):
    upload = load_bytes(f"y{mark}p\naño{mark}0,5\n".encode("cp850"), "a.csv", "CP850", typed)
    assert (upload.encoding, upload.separator) == ("cp850", mark)
    assert upload.preview().to_dict("records") == [{"y": "año", "p": 0.5}]


def test_an_upload_tells_how_its_text_was_read():
    text = load_bytes(("y;pred\n" + "dobře;špatně\n" * 5).encode("cp1250"), "a.csv")
    binary = load_bytes(text.preview().to_parquet(), "a.parquet", "cp1250", ";")
    assert (text.encoding, text.separator, binary.encoding, binary.separator) == ("cp1250", ";", None, None)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("label\nnot spam\nspam\nnot spam\n", {"label": "not spam"}),
        ("prob\n0,5\n0,25\n", {"prob": 0.25}),
        ("real,guess\nreal,fake\nfake,fake\nreal,real\n", {"real": "real", "guess": "real"}),
        ("region,p\nEU,0.1\nNA,0.2\n", {"region": "NA", "p": 0.2}),
        ("text,y\n" + "a real gem of a film,1\n" * 9, {"text": "a real gem of a film", "y": 1}),
        ("y,text\n" + "0,a\n" * 300 + '1,"say \\"hi\\", ok"\n', {"y": 1, "text": 'say "hi", ok'}),
        ('y,path\n0,"C:\\a\\"\n1,"C:\\b\\"\n', {"y": 1, "path": "C:\\b\\"}),
        ("y,code\n" + "0,101\n" * 300 + "1,0101\n", {"y": 1, "code": "0101"}),
        ("y,code\n" + "0,250.1\n" * 300 + "1,250.10\n", {"y": 1, "code": "250.10"}),
        ("y,p\n" + "0,0.5\n" * 9 + "1,0.50\n", {"y": 1, "p": 0.5}),
        ("y,n\n" + "0,100\n" * 9 + "1,100.0\n", {"y": 1, "n": 100}),
        (f"y,id\n0,1\n1,{2**63 + 1}\n", {"y": 1, "id": str(2**63 + 1)}),
        ("y,p\n\x1b[32mcat\x1b[0m,0.5\0\0\n", {"y": "cat", "p": 0.5}),
        ("y,p\n0,0.1\n1,\uff10\uff0e\uff15\n", {"y": 1, "p": 0.5}),
        ("y\ttext\n" + f"0\t{'a' * 99}\n" * 150 + '1\t"a\tb"\n', {"y": 1, "text": "a\tb"}),
        ("tags\ty\n" + "a, b, c, d\t1\n" * 9, {"tags": "a, b, c, d", "y": 1}),
        ("the text\ttrue y\n" + "a real gem of a film\t1\n" * 9, {"the text": "a real gem of a film", "true y": 1}),
        ("y,n\n" + "0,1\n" * 300 + f"1,{2**64}\n", {"y": 1, "n": str(2**64)}),
        ("y,p\n" + "0,1\n" * 300 + "1,0.5\n", {"y": 1, "p": 0.5}),
        ("C:\\Exports (é),y\n" + "a,b\n" * 9, {"C:\\Exports (é)": "a", "y": "b"}),
    ],
    ids=count(),
)
def test_text_that_is_easy_to_misread(text, last):
    assert load_text(text).preview(rows=999).to_dict("records")[-1] == last


@pytest.mark.parametrize("filler", ["y, p", "\ufeffy,p", ",", "---,---"])
def test_a_repeated_header_or_a_blank_row_leaves_no_trace(filler):
    rows = "cat,0.5\ncat,NA\n" * 9
    frame = load_text(f"y,p\n{rows}{filler}\n{rows}").table().frame
    assert (len(frame), list(frame["y"].cat.categories), frame["p"].sum()) == (36, ["cat"], 9)


def test_an_accent_far_down_decides_the_encoding():
    text = "y,p\n" + "ok,0.5\n" * 50_000 + "Подозрительная операция,0.5\n"
    assert load_bytes(text.encode("cp1251"), "a.csv").table().frame["y"].iloc[-1] == "Подозрительная операция"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_numbers_in_utf16_without_a_mark(encoding):
    upload = load_bytes(("y,p\n" + "1,0.2345235\n" * 300).encode(encoding), "a.csv")
    assert (upload.encoding, upload.preview(rows=1).to_dict("records")) == (encoding, [{"y": 1, "p": 0.2345235}])


def test_brackets_in_json_text_are_no_nesting():
    records = [{"y": 1, "text": '\\"' + "[" * 99}, {"y": 0, "text": "{" * 99 + "\\"}]
    assert load_text(json.dumps(records)).preview().to_dict("records") == records


def test_numpy_arrays_over_many_lines():
    vectors = np.random.default_rng(0).normal(size=(20, 60)).round(4)
    table = pd.DataFrame({"text": "a real gem", "embedding": list(map(str, vectors)), "y": 1})
    assert np.array_equal(load_bytes(as_csv(table), "a.csv").table().blocks["embedding"].values, vectors)


def test_class_named_shares_that_do_not_sum_to_one():
    records = [{"options": {"A": 0.004, "B": 0.001}, "y": "A"}, {"options": {"B": 0.3, "A": 0.2}, "y": "B"}]
    block = load_text(json.dumps(records)).table().blocks["options"]
    assert (block.labels, block.values.tolist()) == (("A", "B"), [[0.004, 0.001], [0.2, 0.3]])
