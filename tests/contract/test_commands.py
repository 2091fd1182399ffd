"""The exit status, the flags that JSON does not show, and the output files of release 1.0.0 stay."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from errdash.cli import main

FILES = Path(__file__).parent / "files"
SECTIONS = ["classification", "errors", "rejection", "calibration", "failures", "comparison", "rows"]
SERVER_FLAGS = "--port --host --allowed-host --no-browser --version"
ROLE_FLAGS = """--truth --pred --probabilities --logits --confidence --score --score-label --wrongness --sureness
    --one-hot --truth-file --id --count --model-column --sheet --exact-roles"""


@pytest.fixture(autouse=True)
def beside_the_files(monkeypatch):
    monkeypatch.chdir(FILES)


def status(*arguments):
    try:
        return main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code


def test_a_summary_exits_with_0(capsys):
    assert status("report", "first.csv") == 0
    assert "first" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments",
    [
        "report",
        "report absent.csv",
        "report first.csv --no-such-flag",
        "report first.csv --truth absent",
        "report first.csv --positive absent",
        "report first.csv --threshold 0.3 --best-f1",
        "report first.csv --max-error 0.1 --review-budget 0.1",
        "report first.csv --fp-cost 1",
        "report first.csv --min-recall 2",
        "absent.csv --no-browser",
    ],
)
def test_bad_input_exits_with_2_and_a_message_on_standard_error(arguments, capsys):
    assert status(*arguments.split()) == 2
    printed = capsys.readouterr()
    assert printed.err and not printed.out


def test_the_dashboard_takes_its_flags(capsys):
    assert status("--help-all") == 0
    assert {*SERVER_FLAGS.split(), *ROLE_FLAGS.split()} <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out))


def test_a_sheet_is_chosen_by_name(tmp_path, capsys):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in ("first", "labels"):
            pd.read_csv(f"{name}.csv").to_excel(book, sheet_name=name, index=False)
    assert status("report", tmp_path / "book.xlsx", "--sheet", "labels", "--json") == 0
    (model,) = json.loads(capsys.readouterr().out)["models"]
    assert (model["rows"], model["accuracy"]["value"]) == (100, 0.73)


@pytest.mark.parametrize("flag", ["-o", "--output"])
def test_the_report_takes_a_title_a_note_and_a_model(flag, tmp_path):
    words = ["--title", "Spring review", "--note", "For the board", "--model", "second"]
    assert status("report", "first.csv", "second.csv", flag, tmp_path / "report.html", *words) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Spring review" in page and "For the board" in page


def test_each_section_name_gives_its_own_report(tmp_path):
    def report(sections):
        assert status("report", "first.csv", "second.csv", "-o", tmp_path / "r.html", "--sections", sections) == 0
        return tuple(re.findall(r"<h2.*?</h2>", (tmp_path / "r.html").read_text(encoding="utf-8")))

    alone = {report(name) for name in SECTIONS}
    assert len(alone) == len(SECTIONS)
    assert set(report(",".join(SECTIONS))) == set().union(*alone)


def test_the_recalibrated_rows_are_written(tmp_path):
    assert status("report", "first.csv", "--recalibrated-output", tmp_path / "rows.csv") == 0
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert len(rows) == 400
    assert rows["confidence_temperature"].mean() == pytest.approx(0.782398023, abs=0.002)  # out of fold
