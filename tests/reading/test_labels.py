"""Which labels are one class, and which class a number stands for."""

import numpy as np
import pandas as pd
import pytest

from errdash.problems import InputError
from errdash.schema.labels import find_label, read_labels, sort_labels
from tests.support.reading import model


def get_names(read, codes):
    return [read.classes[code] for code in codes]


@pytest.mark.parametrize(("first", "second"), [("0101", "101"), ("250.1", "250.10")])
def test_true_classes_that_differ_in_zeros(first, second):
    read = model(f"y,pred / {first},{first} / {second},{first} / {second},{second}", truth="y", pred="pred")
    assert (get_names(read, read.truth), get_names(read, read.output.predicted)) == (
        [first, second, second],
        [first, first, second],
    )
    assert read.classes[find_label(read.classes, first)] == first


def test_a_code_that_is_predicted_without_its_twin():
    read = model("y,pred / 0101,0101 / 101,0101 / 007,7")
    assert get_names(read, read.output.predicted) == ["0101", "0101", "007"]


@pytest.mark.parametrize("rows", ["007,7 / 012,12", "7,007 / 7,7 / 12,012"])
def test_padding_alone_makes_no_class(rows):
    read = model(f"y,pred / {rows}")
    assert read.classes == ("7", "12") and np.array_equal(read.truth, read.output.predicted)


def test_a_whole_number_and_its_float_are_one_label():
    assert read_labels(pd.Series(["1", "1.0", "0"])).names == ("1", "0")


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("sea lion", "sea lion"),
        ("sea  lion ", "sea lion"),
        ("TRUE", "True"),
        ("tensor(7)", "7"),
        ("__label__dog", "dog"),
        ("cafe\u0301", "caf\u00e9"),
        ("07", "7"),
        (7.0, "7"),
    ],
)
def test_one_untidy_label_among_plain_ones(cell, name):
    assert read_labels(pd.Series(["cat", 1, "1", cell])).names == ("cat", "1", name)


def test_numbers_come_by_value_and_before_words():
    ordered = ["-1", "2", "010", "10", "1,0", "B", "a10", "a2"]
    assert sort_labels(reversed(ordered)) == ordered


def test_many_decimal_codes_are_no_regression():
    rows = " / ".join(f"{400 + row}.9,{400 + row - row % 2}.9" for row in range(40))
    read = model(f"y,pred / {rows}", truth="y", pred="pred")
    assert np.mean(read.truth == read.output.predicted) == 0.5


@pytest.mark.parametrize(
    ("rows", "classes", "truth", "predicted", "probabilities"),
    [
        ("y,p_z,p_a / 0,0.9,0.1 / 1,0.2,0.8", (), "za", "za", {"z": [0.9, 0.2], "a": [0.1, 0.8]}),
        ("y,p_a,p_z / 0,0.9,0.1 / 1,0.2,0.8", ("z", "a"), "za", "az", {"z": [0.1, 0.8], "a": [0.9, 0.2]}),
        ("y,prob_0,prob_1 / a,0.1,0.9 / z,0.2,0.8", ("z", "a"), "az", "aa", {"z": [0.1, 0.2], "a": [0.9, 0.8]}),
        ("y,probs / 1,[0.9 0.1] / 2,[0.6 0.4]", ("z", "a"), "za", "zz", {"z": [0.9, 0.6], "a": [0.1, 0.4]}),
        ("y,pred,probs / 1,0,[0.9 0.1] / 0,1,[0.2 0.8]", ("1", "0"), "10", "10", {"1": [0.9, 0.2], "0": [0.1, 0.8]}),
        (
            "y,predict,p-1,p1 / -1,-1,0.9,0.1 / 1,1,0.2,0.8",
            (),
            ["-1", "1"],
            ["-1", "1"],
            {"-1": [0.9, 0.2], "1": [0.1, 0.8]},
        ),
    ],
)
def test_score_columns_find_their_classes(rows, classes, truth, predicted, probabilities):
    read = model(rows, classes=classes)
    assert (get_names(read, read.truth), get_names(read, read.output.predicted)) == (list(truth), list(predicted))
    assert dict(zip(read.classes, read.output.probabilities.T.round(6).tolist(), strict=True)) == probabilities


def test_predicted_numbers_count_through_the_listed_classes():
    read = model("y,pred / a,1 / z,1", classes=("z", "a"))
    assert (get_names(read, read.truth), get_names(read, read.output.predicted)) == (["a", "z"], ["a", "a"])


def test_weka_labels_lose_their_numbers():
    read = model("actual,predicted,prediction / 1:'a b',2:c  d,0.9 / 2:'c d',2:c d,0.8")
    assert (get_names(read, read.truth), get_names(read, read.output.predicted)) == (["a b", "c d"], ["c d", "c d"])
    assert read.output.confidence.tolist() == [0.9, 0.8]


@pytest.mark.parametrize(
    ("rows", "classes", "message"),
    [
        ("y,pred / 0,0 / 3,3", "ab", "run from 0 to 3"),
        ("y,pred / 0,0 / 1,1", "aa", "List each once"),
        ("y,probs / 0,[0.9 0.1] / 1,[0.2 0.8]", "abc", "2 columns, but 3 classes"),
    ],
)
def test_lists_of_classes_that_do_not_fit(rows, classes, message):
    with pytest.raises(InputError, match=message):
        model(rows, classes=tuple(classes))


def test_margins_are_not_logits():
    read = model("y,rawPrediction / 0,[1.5 -1.5] / 1,[-0.2 0.2]", logits=("rawPrediction",))
    single = read.output.single_score
    assert (single.kind, single.cut, single.class_code, single.values.tolist()) == ("raw", 0, 1, [-1.5, 0.2])
    assert model("y,logits / 0,[1.5 -1.5] / 1,[-0.2 0.2]").output.logits is not None
