"""`--checked` reads the download, also after a spreadsheet, and guesses nothing."""

import io
import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.cli import main
from errdash.data.verdicts import Draw, VerdictLog
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.render.export import to_csv
from errdash.report.provenance import write_command, write_methods
from errdash.study.checked_file import write_checked
from errdash.study.row_keys import make_verdict, row_keys
from tests.support.data import study_of

LONG = 1234567890123456789


def predictions(ids, classes=("cat", "dog")):
    ids = [*ids, *(f"other {number}" for number in range(40 - len(ids)))]
    truth, answers = [classes[0]] * 30 + [classes[1]] * 10, [classes[0]] * 28 + [classes[1]] * 12
    return pd.DataFrame({"id": ids, "y_true": truth, "y_pred": answers})


@pytest.fixture
def read(tmp_path):
    def list_changed(frame, text, **options):
        (tmp_path / "checked.csv").write_text(text, encoding="utf-8")
        study = study_of(frame, checked=tmp_path / "checked.csv", **options)
        model = Evaluation.of(study, Options()).focus
        return np.flatnonzero(model.test_rows.truth != model.given_rows.truth).tolist()

    return list_changed


@pytest.mark.parametrize(
    ("ids", "cell"),
    [
        (["006", "007"], "7"),
        (["6", "7"], "7.0"),
        (["7", "007"], "007"),
        (["007", "7"], "'7"),
        (["x", "=A1"], "'=A1"),
        (["x", "Ab"], "AB"),
        (["ab", "AB"], "AB"),
        (["x", "true"], "TRUE"),
        (["x", "12E3"], "1.20E+04"),
        (["x", "NA"], "NA"),
        (["2234567890123456789", str(LONG)], "1.23457E+18"),
        (["2234567890123456789", str(LONG)], '"1,23457E+18"'),
        (["1234567890123466789", str(LONG)], "1234567890123450000"),
        ([str(LONG + 1), str(LONG)], str(LONG)),
    ],
)
def test_an_id_is_found_however_a_spreadsheet_wrote_it(read, ids, cell):
    assert read(predictions(ids), f"id,checked_label\n{cell},dog\n") == [1]


@pytest.mark.parametrize(
    ("ids", "cell"), [(["7", "007"], "7"), ([str(LONG), str(LONG + 1)], "1.23457E+18"), (["Ab", "aB"], "AB")]
)
def test_an_ambiguous_id_is_refused_unless_the_row_settles_it(read, ids, cell):
    with pytest.raises(errdash.InputError, match=f"line 2.*may be “{ids[0]}” and “{ids[1]}”"):
        read(predictions(ids), f"id,checked_label\n{cell},dog\n")
    assert read(predictions(ids), f"row,id,checked_label\n2,{cell},dog\n") == [1]


@pytest.mark.parametrize(
    ("classes", "cell"),
    [((0, 1), "1.0"), ((False, True), "TRUE"), ((False, True), "WAHR"), (("cat", "dog"), " Dog"), (("+", "-"), "'-")],
)
def test_a_label_is_found_however_a_spreadsheet_wrote_it(read, classes, cell):
    assert read(predictions([], classes), f"Row;Checked_Label\n3;{cell}\n4;\n5;cannot tell\n") == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,checked_label\na,dog\nz,dog\ny,dog", "line 3: .* has no id “z”.* 1 more line.*No verdict was taken"),
        ("row,checked_label\n41,dog", "has no row “41”"),
        ("row,checked_label\nfirst,dog", "whole number"),
        ("id,checked_label\na,eel", "no class “eel”. Write one of “cat” and “dog”"),
        ("id,checked_label\na,dog\nb,dog\na,cat", "line 4: This row is “cat” here, but “dog” in line 2"),
        ("id,label\na,dog", "needs the columns “id” or “row”, and “checked_label”"),
        ("id,checked_label\nb,cat\n,dog", "names no row"),
        ("id,checked_label,row_key\nb,dog,id:a", "name different rows"),
        ("row,checked_label,row_key\n1,dog,number:0123456789abcdef", "checked on other rows"),
    ],
)
def test_a_line_in_doubt_is_named(read, text, message):
    with pytest.raises(errdash.InputError, match=message):
        read(predictions(["a", "b"]), text)


def test_two_people_may_disagree_in_a_file(read):
    text = "id,checked_label,checked_by\na,dog,Ann\na,cat,Bo\nb,dog,Ann\nb,dog,Bo\n"
    assert read(predictions(["a", "b"]), text) == [1]


@pytest.mark.parametrize("has_ids", [True, False])
def test_the_download_survives_a_spreadsheet_with_its_sample(tmp_path, has_ids):
    frame = predictions([f"{LONG + number}" for number in range(40)], (False, True))
    frame = frame if has_ids else frame.drop(columns="id")
    rows = study_of(frame).models[0]
    verdicts = [
        make_verdict(rows, 2, "True", "=Ann"),
        make_verdict(rows, 2, "False", "Bo"),
        make_verdict(rows, 9, None),
    ]
    draws = [Draw(key, place % 2) for place, key in enumerate(row_keys(rows, [30, 9, 4]))]
    log = VerdictLog(tuple(verdicts), tuple(draws))

    sheet = pd.read_csv(io.BytesIO(to_csv(write_checked(rows, log, [7]))), dtype={"checked_label": str})
    sheet = sheet.assign(checked_label=sheet.checked_label.str.upper()).sort_values("row", kind="stable")
    if has_ids:
        sheet["id"] = sheet.id.map("{:.5E}".format)
    sheet.to_csv(tmp_path / "checked.csv", sep=";", index=False)
    for checked in (tmp_path / "checked.csv", write_checked(rows, log)):
        again = study_of(frame, checked=checked).verdicts
        assert (again.standing, again.draws) == (log.standing, log.draws)


def test_the_report_records_the_verdicts_and_its_command_reproduces_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    predictions(["a", "b"]).to_csv("model.csv", index=False)
    study = study_of("model.csv")
    log = VerdictLog((make_verdict(study.models[0], 0, "dog"), make_verdict(study.models[0], 1, "cat")))
    evaluation = Evaluation.of(replace(study, verdicts=log), Options())
    assert f"verdicts on 2 labels (checksum {log.checksum}) changed 1 of them" in write_methods(evaluation)[0]

    download = to_csv(write_checked(study.models[0], log))
    (tmp_path / "checked.csv").write_bytes(download)
    command = shlex.split(write_command(evaluation))[1:]
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"][0]["accuracy"]["value"] == 37 / 40
    for output in ("-o", "--save-rule", "--recalibrated-output"):
        assert main([*command, output, "checked.csv"]) == 2
        assert "is one of the input files" in capsys.readouterr().err
    assert (tmp_path / "checked.csv").read_bytes() == download
