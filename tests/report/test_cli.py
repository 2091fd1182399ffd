import csv
import html
import io
import json
import re
import shlex

import pandas as pd
import pytest

import errdash
from errdash.cli import main
from errdash.render.export import to_csv
from errdash.wording import number, percent
from tests.support.data import binary, with_sides


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_sides(1500).to_csv("first.csv", index=False)
    with_sides(1500).assign(p=lambda frame: frame.p.round(1)).to_csv("second model.csv", index=False)
    return tmp_path


def test_json_is_strict_and_equals_the_python_result(folder, capsys):
    assert main(["report", "first.csv", "second model.csv", "--json", "--max-error", "0.1"]) == 0
    out, err = capsys.readouterr()
    printed = json.loads(out, parse_constant=pytest.fail)
    assert printed == errdash.evaluate(["first.csv", "second model.csv"], max_error=0.1).to_dict()
    assert printed["schema"] == 2 and [model["name"] for model in printed["models"]] == ["first", "second model"]
    assert printed["models"][1]["notes"] and all(note in err for note in printed["models"][1]["notes"])


def test_the_summary_reads_as_text(folder, capsys):
    flags = "--best-f1 --review-budget 0.2 --recalibrate --learn site,age --recalibrated-output new.csv --full"
    assert main(["report", "first.csv", "second model.csv", *flags.split()]) == 0
    out = capsys.readouterr().out
    accuracy = errdash.evaluate("first.csv", best_f1=True).to_dict()["models"][0]["accuracy"]["value"]
    for expected in (f"right on {accuracy:.1%}", "best F1", "accept when", "logistic fit", "learned", "Paired"):
        assert expected in " ".join(out.split())
    assert len(pd.read_csv("new.csv")) == 1500


def test_a_file_of_labels_is_joined_to_a_file_of_scores(folder):
    frame = binary(100).assign(id=[f"r{row}" for row in range(100)])
    frame[["id", "y_true"]].to_csv("solution.csv", index=False)
    frame[["id", "p"]].iloc[::-1].to_csv("submission.csv", index=False)
    (model,) = errdash.evaluate(["solution.csv", "submission.csv"]).to_dict()["models"]
    assert (model["name"], model["accuracy"]["value"]) == ("submission", ((frame.p >= 0.5) == frame.y_true).mean())


def test_labels_cannot_drive_the_terminal(folder, capsys):
    binary(50).replace({"y_true": {1: "\x1b]0;x\x07yes", 0: "no"}}).to_json("odd.json", orient="records")
    assert main(["report", "odd.json", "--score", "p"]) == 0
    printed = "".join(capsys.readouterr())
    assert "yes" in printed and not re.search("[\x1b\x07]", printed)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "missing.csv"),
        (["first.csv", "--truth", "gold"], "y_true"),
        (["first.csv", "--max-error", "2"], "between 0 and 1"),
        (["first.csv", "-o", "first.csv"], "one of the input files"),
        (["first.csv", "-o", "nowhere/report.html"], "Cannot write"),
        (["first.csv", "-o", "r.html", "--sections", "plots"], "no report section"),
    ],
)
def test_problems_exit_with_2_and_a_message(folder, capsys, arguments, cause):
    assert main(["report", *arguments]) == 2
    out, err = capsys.readouterr()
    assert out == "" and cause in err


def test_the_command_in_a_report_reproduces_it(folder):
    options = {"positive": 0, "min_recall": 0.8, "where": "age > 30", "learn": {"by site": ["site"]}, "score": "p"}
    page = errdash.evaluate(["first.csv", "second model.csv"], score_label="1", **options).to_html()
    program, *arguments = shlex.split(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))
    assert program == "errdash" and main(arguments) == 0
    assert (folder / "report.html").read_text(encoding="utf-8") == page


def test_formulas_stay_text_in_csv():
    texts = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =x", "\tx", "-1.5", "plain", None]
    frame = pd.DataFrame({"=head": texts, "kind": pd.Categorical(texts), "number": -1.5})
    header, *rows = csv.reader(io.StringIO(to_csv(frame).decode("utf-8-sig")))
    expected = ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "' =x", "'\tx", "-1.5", "plain", ""]
    assert header[0] == "'=head" and rows == [[text, text, "-1.5"] for text in expected]


def test_rounding_never_claims_all_or_nothing():
    assert [percent(share) for share in (1, 0.99996, 0.00002, 0.1234)] == ["100%", "99.996%", "0.002%", "12.3%"]
    assert [number(value) for value in (0.99996, 0.0084, -0.5)] == ["0.99996", "0.0084", "−0.500"]
