"""`--project` and `project=`, as a CI job uses them."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import errdash
from errdash import cli
from errdash.problems import InputError
from errdash.projects.project import Project
from errdash.report import provenance
from errdash.result import Metrics
from errdash.ui import server, url_options
from tests.support.weeks import names, sent, snapshot, week, write_week


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "project"


def judged(result):
    evaluation = result._evaluation
    return evaluation.focus.name, evaluation.baseline.name


def recall_at(number, threshold):
    return recall_score(week(number).y_true, week(number).score >= threshold)


def test_each_file_is_judged_against_the_one_before_under_the_first_policy(tmp_path, folder):
    errdash.evaluate(write_week(tmp_path, 1), project=folder, threshold=0.3, names="1=fraud,0=genuine")
    errdash.evaluate(write_week(tmp_path, 2), project=folder)
    result = errdash.evaluate(write_week(tmp_path, 3), project=folder, note="More data")
    assert judged(result) == ("week3", "week2")
    assert result.metrics["recall"].value == pytest.approx(recall_at(3, 0.3))
    assert "fraud" in result.to_text(full=True)
    assert Project.open(folder).versions[-1].note == "More data"
    for path in tmp_path.glob("*.csv"):
        path.unlink()
    assert errdash.evaluate(project=folder).to_dict()["models"] == result.to_dict()["models"]
    assert judged(errdash.evaluate(project=folder, baseline="week1")) == ("week3", "week1")
    assert judged(errdash.evaluate(project=folder, model="week2", by=["site"])) == ("week2", "week1")
    assert len(errdash.evaluate(project=folder, versions=["week1", "week2", "week3"]).to_dict()["models"]) == 3
    with pytest.raises(InputError, match="no version “week9”"):
        errdash.evaluate(project=folder, model="week9")


def test_options_change_the_saved_policy_only_on_request(tmp_path, folder):
    first = {"threshold": 0.3, "where": "site = north", "require": "recall >= 0.1"}
    errdash.evaluate(write_week(tmp_path, 1), project=folder, **first)
    project = Project.open(folder)
    assert project.choices == {"threshold": "0.3"}
    once = errdash.evaluate(write_week(tmp_path, 2), project=folder, min_recall=1.0, fail_if_worse="accuracy")
    assert once.metrics["recall"].value == 1
    assert project.choices == {"threshold": "0.3"}
    ignoring = errdash.evaluate(project=folder, project_policy="ignore")
    assert ignoring.metrics["recall"].value == pytest.approx(recall_at(2, 0.5))
    errdash.evaluate(project=folder, project_policy="save", min_recall=0.9, require="recall >= 0.1")
    assert project.choices == {"min_recall": "0.9"}


def test_a_saved_prevalence_stays_with_its_label(tmp_path, folder):
    errdash.evaluate(write_week(tmp_path, 1), project=folder, positive="1", prevalence=0.1)
    assert errdash.evaluate(project=folder, positive="0")._evaluation.options.prevalence == 0.9


def test_the_same_bytes_add_nothing_and_new_bytes_get_a_new_name(tmp_path, folder):
    for number in (1, 2, 3):
        errdash.evaluate(write_week(tmp_path, number, "model_seed1.csv"), project=folder)
    project = Project.open(folder)
    assert names(project) == ["model_seed1", "model_seed1 (2)", "model_seed1 (3)"]
    listed = provenance.list_files(errdash.evaluate(project=folder)._evaluation)
    assert [name for name, _, _ in listed] == ["model_seed1.csv", "model_seed1 (2).csv"]
    before = snapshot(folder)
    again = errdash.evaluate(write_week(tmp_path, 2, "copy.csv"), project=folder)
    assert judged(again) == ("model_seed1 (2)", "model_seed1")  # a job that is run again gives the same answer
    assert "nothing was added" in again.notes()[0]
    assert snapshot(folder) == before


def test_roles_that_detection_would_not_find_hold_for_later_files(tmp_path, folder):
    def disguise(frame):
        return frame.rename(columns={"y_true": "checked"}).assign(y_true=1 - frame.y_true)

    errdash.evaluate(write_week(tmp_path, 1, change=disguise), project=folder, truth="checked", score="score")
    result = errdash.evaluate(write_week(tmp_path, 2, change=disguise), project=folder)
    assert result.metrics["recall"].value == pytest.approx(recall_at(2, 0.5))
    with pytest.raises(InputError, match="with other roles"):
        errdash.evaluate(tmp_path / "week2.csv", project=folder, truth="y_true")


def test_a_file_that_does_not_fit_is_refused_until_its_roles_are_named(tmp_path, folder):
    errdash.evaluate(write_week(tmp_path, 1), project=folder)
    renamed = write_week(tmp_path, 2, change=lambda frame: frame.rename(columns={"y_true": "label"}))
    before = snapshot(folder)
    with pytest.raises(InputError, match=r"week2.csv cannot be read with the project's roles.*“y_true”"):
        errdash.evaluate([write_week(tmp_path, 3), renamed], project=folder)
    with pytest.raises(InputError, match="nowhere"):
        errdash.evaluate(write_week(tmp_path, 3), project=folder, where="nowhere = 1")
    assert snapshot(folder) == before
    assert judged(errdash.evaluate(renamed, project=folder, truth="label")) == ("week2", "week1")
    assert not errdash.evaluate(tmp_path / "week1.csv", project=folder).notes()[0].startswith("Added")


def test_later_files_are_joined_to_the_stored_truth_file(tmp_path, folder):
    truth = write_week(tmp_path, 0, "truth.csv", lambda frame: frame[["id", "y_true"]][::-1])
    paths = [write_week(tmp_path, number, change=lambda frame: frame[["id", "score"]]) for number in (1, 2)]
    errdash.evaluate(paths[0], project=folder, truth_file=truth)
    truth.unlink()
    assert errdash.evaluate(paths[1], project=folder).metrics["recall"].value == pytest.approx(recall_at(2, 0.5))
    assert len(list((folder / "files").iterdir())) == 3


def test_the_same_models_of_two_versions_are_compared(tmp_path, folder):
    for number in (1, 2):
        frame = week(number).rename(columns={"score": "a"}).assign(b=week(number + 5).score)
        result = errdash.evaluate({f"v{number}": frame}, project=folder, score=["a", "b"])
    assert judged(result) == ("v2 a", "v1 a")
    assert judged(errdash.evaluate(project=folder, model="v2 b")) == ("v2 b", "v1 b")


def test_arrays_and_frames_are_versions_too(folder):
    for number in (1, 2, 2):
        result = errdash.evaluate(truth=week(number).y_true, score=np.array(week(number).score), project=folder)
    assert names(Project.open(folder)) == ["model", "model (2)"]
    assert result.metrics["recall"].value == pytest.approx(recall_at(2, 0.5))


@pytest.mark.parametrize("option", [{"run_pattern": "week"}, {"choose_on_file": "week1.csv"}])
def test_a_version_cannot_span_files(tmp_path, folder, option):
    with pytest.raises(InputError, match="each file is a version"):
        errdash.evaluate([write_week(tmp_path, 1), write_week(tmp_path, 2)], project=folder, **option)
    assert not folder.exists()


def test_a_later_file_may_have_a_further_class(folder):
    def classify(*classes):
        truth = np.resize(classes, 60)
        columns = {f"p_{name}": np.where(truth == name, 1 - 0.1 * (len(classes) - 1), 0.1) for name in classes}
        return pd.DataFrame({"y_true": truth, **columns})

    errdash.evaluate(classify("ant", "bee", "cat"), project=folder)
    project = Project.open(folder)
    project.add_version(sent(classify("ant", "bee", "cat", "dog"), "wider.csv"))
    assert project.read_study().models[-1].classes == ("ant", "bee", "cat", "dog")


def test_a_table_in_an_engine_is_refused_with_a_remedy(folder):
    import duckdb

    table = duckdb.sql("SELECT range % 2 AS y_true, (range % 100) / 100 AS score FROM range(250000)")
    with pytest.raises(InputError, match="Keep a sample"):
        errdash.evaluate(table, project=folder)
    assert not folder.exists()


def test_the_reproduce_command_outlasts_new_versions_and_a_new_policy(tmp_path, folder, capsys):
    result = errdash.evaluate([write_week(tmp_path, 1), write_week(tmp_path, 2)], project=folder, threshold=0.3)
    command = provenance.write_command(result._evaluation)
    errdash.evaluate(write_week(tmp_path, 3), project=folder, project_policy="save", best_f1=True, review_budget=0.2)
    assert cli.main([*shlex.split(command)[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"] == json.loads(json.dumps(result.to_dict()["models"]))


def test_a_version_that_fails_its_gate_is_still_kept(tmp_path, folder, capsys):
    def spoil(frame):
        return frame.assign(score=np.where(frame.index % 2, frame.score, 1 - frame.score))

    gate = ["--project", str(folder), "--fail-if-worse", "accuracy"]
    assert cli.main(["report", str(write_week(tmp_path, 1)), *gate]) == 2
    assert not folder.exists()
    assert cli.main(["report", str(write_week(tmp_path, 1)), "--project", str(folder)]) == 0
    assert cli.main(["report", str(write_week(tmp_path, 2, change=spoil)), *gate]) == 1
    assert "Added the version “week2”" in capsys.readouterr().err
    assert names(Project.open(folder)) == ["week1", "week2"]


def test_the_dashboard_is_given_the_project_and_judges_it_as_the_command_does(tmp_path, folder, monkeypatch):
    served = []
    monkeypatch.setattr(server, "serve", lambda opened, *_: served.append(opened))
    assert cli.main(["--project", str(folder)]) == 2
    errdash.evaluate(write_week(tmp_path, 1), project=folder, threshold=0.3)
    assert cli.main([str(write_week(tmp_path, 2)), "--project", str(folder)]) == 0
    [project] = served
    evaluation, _ = url_options.evaluate(project.read_study(), project.choices)
    recalls = [Metrics(model)["recall"].value for model in evaluation.models]
    assert recalls == pytest.approx([recall_at(1, 0.3), recall_at(2, 0.3)])


def test_nothing_is_written_without_a_project_or_among_other_things(tmp_path, monkeypatch):
    monkeypatch.setenv("ERRDASH_PROJECTS_DIR", str(tmp_path / "library"))
    monkeypatch.chdir(tmp_path)
    path = write_week(tmp_path, 1)
    errdash.evaluate(path)
    for place, cause in [(tmp_path, "holds other things"), (path, "is a file"), ("", "has no name")]:
        with pytest.raises(InputError, match=cause):
            errdash.evaluate(path, project=place)
    with pytest.raises(InputError, match="no project in"):
        errdash.evaluate(project=tmp_path / "typo")
    with pytest.raises(InputError, match="model: "):
        errdash.evaluate(pd.DataFrame({"a": ["x", "y"]}), project=tmp_path / "new")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["errdash-project.sqlite", "errdash-project.sqlite-journal", "files/report.html"])
def test_no_output_goes_into_a_project(tmp_path, folder, name, capsys):
    path = write_week(tmp_path, 1)
    folder.mkdir()
    assert cli.main(["report", str(path), "--project", str(folder), "-o", str(folder / name)]) == 2
    errdash.evaluate(path, project=folder)
    before = snapshot(folder)
    assert cli.main(["report", str(path), "-o", str(folder / name)]) == 2
    assert capsys.readouterr().err.count("lies in a project's folder") == 2
    assert snapshot(folder) == before


def test_a_gate_asks_what_an_old_version_is_to_be_judged_against(tmp_path, folder):
    files = [write_week(tmp_path, number, f"week{number}.csv") for number in (1, 2, 3)]
    errdash.evaluate(files, project=folder)
    with pytest.raises(errdash.InputError, match=r"already, as “week2”.*--baseline"):
        errdash.evaluate(files[1], project=folder, fail_if_worse="accuracy")
    rollback = errdash.evaluate(files[1], project=folder, fail_if_worse="accuracy", baseline="week3")
    assert judged(rollback) == ("week2", "week3")


def test_the_command_in_a_report_does_not_name_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    result = errdash.evaluate(write_week(tmp_path, 1, "week1.csv"), project=tmp_path / "kept")
    assert provenance.list_arguments(result._evaluation)[:2] == ["--project", "~/kept"]
    assert errdash.evaluate(project="~/kept").metrics["accuracy"] == result.metrics["accuracy"]
