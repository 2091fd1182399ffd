"""R's .RData, .rda and .rds files."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import rdata
from rdata.conversion import convert_python_to_r_data, convert_python_to_r_object
from rdata.parser import RObject
from rdata.unparser import unparse_data
from sklearn.metrics import accuracy_score, roc_auc_score

import errdash
from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.load import load_bytes, load_path

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(["yes", "nö"], 60)
SCORE = np.where(TRUTH == "yes", 0.6, 0.4) + RNG.uniform(-0.3, 0.3, 60)
PREDICTED = np.where(SCORE > 0.5, "yes", "nö")
FRAME = pd.DataFrame(
    {"truth": pd.Categorical(TRUTH, ["yes", "nö"]), ".pred_yes": SCORE, ".pred_class": pd.Categorical(PREDICTED)},
    index=pd.RangeIndex(1, 61),
)


def with_attributes(value, attributes):
    """Return the value as an R object, with these attributes before its own."""
    item = convert_python_to_r_object(value)
    rest = item.attributes or convert_python_to_r_object(None)
    for name, entry in attributes.items():
        pair = convert_python_to_r_data({name: entry}, file_type="rda").object
        pair.value = (pair.value[0], rest)
        rest = pair
    item.attributes, item.info.attributes = rest, True
    return item


def as_rds(item):
    file = convert_python_to_r_data(None if isinstance(item, RObject) else item)
    if isinstance(item, RObject):
        file.object = item
    return unparse_data(file, file_type="rds")


def as_list(attributes=None, **items):
    holder = with_attributes(dict.fromkeys(items), attributes or {})
    holder.value = list(items.values())
    return holder


@pytest.mark.parametrize(
    ("name", "writing"),
    [
        ("run.rds", {}),
        ("run.rds", {"compression": "xz", "format_version": 2}),
        ("run.rds", {"compression": None, "file_format": "ascii"}),
        ("run.RData", {}),
        ("run.rda", {"compression": "bzip2"}),
    ],
)
def test_a_data_frame_gives_scikit_learns_figures(tmp_path, name, writing):
    if name.endswith("rds"):
        rdata.write_rds(tmp_path / name, FRAME, **writing)
    else:
        rdata.write_rda(tmp_path / name, {"predictions": FRAME}, **writing)
    result = errdash.evaluate(tmp_path / name, positive="yes")
    assert result.metrics["accuracy"].value == pytest.approx(accuracy_score(TRUTH, PREDICTED))
    assert result.metrics["roc_auc"].value == pytest.approx(roc_auc_score(TRUTH == "yes", SCORE))
    assert result.to_dict()["models"][0]["name"] == "run"


def test_na_is_missing_in_every_type_and_row_names_are_kept():
    columns = {
        "factor": pd.Categorical(["b", None, "a"], ["b", "a"]),
        "whole": pd.array([1, None, 3], "Int32"),
        "flag": pd.array([True, None, False], "boolean"),
        "text": pd.array(["NA", None, "é"], "string[python]"),
        "number": [0.5, np.nan, 1.5],
    }
    read = load_bytes(as_rds(pd.DataFrame(columns, index=pd.Index(["x", "y", "z"], object))), "a.rds").table().frame
    assert read.iloc[0].tolist() == ["x", "b", 1, "True", "NA", 0.5]
    assert read.iloc[1].isna().tolist() == [False, True, True, True, True, True]
    assert read.iloc[2].tolist() == ["z", "a", 3, "False", "é", 1.5]


def test_a_tibble_with_dates_and_a_list_of_vectors():
    tibble = as_list(
        {"class": np.array(["tbl_df", "tbl", "data.frame"]), "row.names": np.array([1, 2], np.int32)},
        day=with_attributes(np.array([19723.0, np.nan]), {"class": "Date"}),
        time=with_attributes(np.array([0.0, 86401.5]), {"class": np.array(["POSIXct", "POSIXt"])}),
        probs=convert_python_to_r_object([np.array([0.2, 0.8]), np.array([0.6, 0.4])]),
    )
    sheet = load_bytes(as_rds(tibble), "a.rds").table()
    assert sheet.frame["day"].tolist() == [pd.Timestamp("2024-01-01"), pd.NaT]
    assert sheet.frame["time"][1] == pd.Timestamp("1970-01-02 00:00:01.5")
    assert sheet.blocks["probs"].values.tolist() == [[0.2, 0.8], [0.6, 0.4]]


def test_several_objects_are_sheets(tmp_path):
    objects = {"train": FRAME[:20], "seed": 1, "results": {"test": FRAME[20:], "note": "second try"}}
    rdata.write_rda(tmp_path / "a.RData", objects)
    assert load_path(tmp_path / "a.RData").sheets == ("train", "results$test")
    for sheet, rows in ((None, slice(20, None)), ("train", slice(20))):
        accuracy = errdash.evaluate(tmp_path / "a.RData", sheet=sheet).metrics["accuracy"].value
        assert accuracy == pytest.approx(accuracy_score(TRUTH[rows], PREDICTED[rows]))


def test_a_matrix_of_probabilities_keeps_its_classes(tmp_path):
    matrix = with_attributes(np.column_stack([SCORE, 1 - SCORE]), {"dimnames": [None, np.array(["yes", "nö"])]})
    (tmp_path / "a.rds").write_bytes(as_rds(as_list(y=convert_python_to_r_object(TRUTH), probs=matrix)))
    metrics = errdash.evaluate(tmp_path / "a.rds", positive="yes").metrics
    assert metrics["roc_auc"].value == pytest.approx(roc_auc_score(TRUTH == "yes", SCORE))


def test_a_matrix_of_labels_and_scores_is_a_table():
    matrix = with_attributes(np.column_stack([TRUTH == "yes", SCORE]), {"dimnames": [None, np.array(["y", "p"])]})
    read = load_bytes(as_rds(matrix), "a.rds").table().frame
    assert read.to_dict("list") == {"y": (TRUTH == "yes").tolist(), "p": SCORE.tolist()}


@pytest.mark.parametrize(
    "item",
    [
        None,
        0.93,
        FRAME[[".pred_yes"]][:0],
        with_attributes({"y": SCORE.round(), "fitted.values": SCORE}, {"class": "glm"}),
        with_attributes(np.array([[9, 1], [2, 8]], np.int32), {"class": "table"}),
    ],
    ids=["NULL", "a number", "no rows", "a model", "a confusion matrix"],
)
def test_what_is_no_table_is_refused(item):
    with pytest.raises(InputError, match=r"a.rds: The R file holds no rows .* saveRDS"):
        load_bytes(as_rds(item), "a.rds")


def test_a_file_that_is_cut_short_is_refused():
    with pytest.raises(InputError, match="cut short"):
        load_bytes(as_rds(FRAME)[:500], "a.rds")


def as_sequence(length, start, step):
    """R's own bytes for a sequence such as 1:n, which rdata does not write."""

    def whole(*numbers):
        return np.array(numbers, ">i4").tobytes()

    def symbol(name):
        return whole(2, 1, 0x40009, len(name)) + name

    kind = symbol(b"compact_intseq") + symbol(b"base") + whole(2, 13, 1, 13, 254)
    state = whole(14, 3) + np.array([length, start, step], ">f8").tobytes()
    return as_rds(None)[:-4] + whole(238) + kind + state + whole(254)


def test_a_sequence_is_measured_before_it_is_expanded():
    assert load_bytes(as_sequence(4, 4, -1), "a.rds").table().frame.iloc[:, 0].tolist() == [4, 3, 2, 1]
    with pytest.raises(InputError, match="limit of 50,000,000 rows"):
        load_bytes(as_sequence(2e9, 1, 1), "a.rds")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CELLS", "MAX_R_TEXTS", "MAX_UNPACKED_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    rdata.write_rds(tmp_path / "a.rds", FRAME.astype({"truth": "string[python]"}))
    monkeypatch.setattr(limits, limit, 50)
    with pytest.raises(InputError, match="limit of"):
        load_path(tmp_path / "a.rds")


def test_the_memory_that_is_claimed_covers_what_texts_take():
    data, claims = as_rds(pd.DataFrame({"id": pd.array([f"r{row}" for row in range(5000)], "string[python]")})), []
    load_bytes(data, "a.rds")  # imports are no part of it
    tracemalloc.start()
    with limits.budget(lambda size, remedy: claims.append(size)):
        load_bytes(data, "a.rds")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(claims) < 2 * peak


def test_text_that_starts_like_an_r_file_is_text():
    for name in "XAB":
        assert load_bytes(f"{name}\n2\n3\n".encode(), "a.csv").table().frame[name].tolist() == [2, 3]
