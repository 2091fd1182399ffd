"""Files that hold more than one model's plain predictions: reports, repeats, training rows and odd scales."""

import pytest

from errdash.schema.assignment import RoleError
from tests.support.reading import model, models, says

REPORT = """=== Run information ===

Instances:    4

=== Predictions on test data ===

    inst#     actual  predicted error prediction
        1      1:cat      1:cat       0.9
        2      2:dog      1:cat   +   0.6
        3      2:dog      2:dog       1
        4      2:dog      2:d

=== Confusion Matrix ===

 a b   <-- classified as
 1 0 | a = cat
 1 1 | b = dog
"""


def test_a_printed_report_gives_its_table_and_names_damaged_rows():
    read = model(REPORT)
    assert read.classes == ("cat", "dog")
    assert (read.truth.tolist(), read.output.predicted.tolist()) == ([0, 1, 1], [0, 0, 1])
    assert read.output.confidence.tolist() == [0.9, 0.6, 1]
    assert says(read, "Left out 1 row (data row 4)")


def test_rows_that_do_not_belong_together_are_pointed_out():
    assert says(model("model,y,pred / svm,a,a / svm,b,a / rf,b,b"), "“model” may name several models")
    runs = [f"{row},{depth},{row % 2},{row % (depth + 1) % 2}" for depth in (2, 4) for row in range(12)]
    assert says(models(" / ".join(["rowIndex,depth,obs,pred", *runs]))[0], "Found 2 models in “depth”")


def test_row_numbers_that_restart_with_each_fold_are_no_repeats():
    folds = [f"{row},{(row + fold) % 2},{row % 3 % 2}" for fold in (0, 1) for row in range(12)]
    assert not says(model(" / ".join(["index,obs,pred", *folds])), "repeats")


def test_a_low_threshold_does_not_turn_the_score_around():
    read = model("y,pred,prob / 0,1,0.1 / 1,1,0.4 / 0,1,0.2")
    assert read.classes[read.output.single_score.class_code] == "1"


def test_a_runner_up_is_no_variant():
    read = model("true_class,top1_class,top1_conf,top2_class,top2_conf / a,a,0.9,b,0.1 / b,c,0.5,b,0.4 / c,b,0.6,a,0.3")
    assert read.output.confidence.tolist() == [0.9, 0.5, 0.6]
    assert not read.output.user_variants
    assert not says(read, "for the truth, not")


@pytest.mark.parametrize(
    ("name", "role", "values"),
    [
        ("risk", "score", [20, 90]),
        ("p", "score", [20, 90]),
        ("propensity", "score", [20, 90]),
        ("p", "probabilities", [0.2, 0.9]),
        ("prob", "score", [0.2, 0.9]),
        ("risk (%)", "score", [0.2, 0.9]),
    ],
)
def test_a_range_alone_makes_no_percentages(name, role, values):
    assert model(f"y,{name} / 0,20 / 1,90", **{role: (name,)}).output.single_score.values.tolist() == values


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("label|probability|prediction / 0|[0.9,0.0999...|0 / 1|[0.2444444...|1", "cut short in printing"),
        ("fold,y,share / 3,0,0.1 / 3,1,0.2 / 4,1,0.3 / 4,0,0.4", "Found no predictions"),
    ],
)
def test_questions(text, question):
    with pytest.raises(RoleError, match=question):
        model(text)
