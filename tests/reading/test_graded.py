"""Files whose rows are only right or wrong."""

import numpy as np
import pytest

from errdash.data.output import GRADES
from errdash.problems import InputError
from tests.support.reading import model, says


def graded(rows, **roles):
    return model(rows, correct=rows.split()[0].split(",")[0], exact=True, **roles)


@pytest.mark.parametrize(
    "rows",
    [
        "correct / 1 / 0 / 1",
        "correct / 1.0 / 0.0 / 1.0",
        "correct / true / FALSE / True",
        "grade / Correct / Incorrect / correct",
        "grade / C / I / C",
        "result / pass / fail / PASS",
        "ok / yes / no / yes",
        "is_wrong / 0 / 1 / 0",
        "error / no / yes / no",
        "error / right / wrong / right",
        "no_error / 1 / 0 / 1",
    ],
)
def test_ways_to_write_a_grade(rows):
    read = graded(rows)
    assert read.is_graded and read.classes == GRADES
    assert (read.truth != read.output.predicted).tolist() == [False, True, False]
    assert read.output.confidence is None


@pytest.mark.parametrize("stated", [(0.9, 0.25), (90, 25), np.log([0.9, 0.25])])
def test_scales_of_confidence(stated):
    read = graded("correct,c / 1,{} / 0,{}".format(*stated), confidence="c")
    assert read.output.confidence == pytest.approx([0.9, 0.25])


def test_one_grade_only_and_a_missing_one():
    read = graded("correct,entropy / 1,0.1 / ,0.2 / 1,0.3", wrongness=("entropy",))
    assert (read.classes, read.truth.tolist()) == (GRADES, [1, 1])
    assert read.output.user_variants["entropy"].values.tolist() == [0.1, 0.3]
    assert says(read, "no grade in “correct”")


@pytest.mark.parametrize(
    ("rows", "message"), [("score / 1 / 0.5 / 0", "partial credit, such as 0.5"), ("grade / C / P / I", "“P”")]
)
def test_what_is_no_grade(rows, message):
    with pytest.raises(InputError, match=message):
        graded(rows)
