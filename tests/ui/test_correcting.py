"""Corrections on the Data page, and the command that repeats them."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.cli import main
from errdash.report import data, provenance
from errdash.schema.assignment import Roles
from errdash.study.correcting import correct_roles, get_model_columns, set_column_type, split_roles_by_model
from errdash.study.study import Source, Study
from errdash.ui import loading, url_options
from errdash.ui.data_page import describe_roles, list_side_types, parse_again
from errdash.ui.files import File
from tests.support.kinds import graded, multi_label

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.choice(["cat", "dog"], 300)
DOG, NOISY = (1 / (1 + np.exp(np.where(TRUTH == "dog", -1, 1) + RANDOM.normal(0, s, 300))) for s in (1, 2))
CZECH = "y_true;y_pred\nžába;žába\nkůň;žába\nkůň;kůň\n"


def dropped(table, name="model.csv", **overrides):
    text = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
    return File(name, lambda: text).source(overrides, Roles())


def edited(source, place=0, shared=None, **changes):
    models = [
        replace(get_model_columns(one), kind=None, score_label=None) for one in split_roles_by_model(source.roles)
    ]
    models[place] = replace(models[place], **changes)
    return correct_roles(source, shared or {}, models)


def accuracies(source):
    return {one.name: np.mean(one.truth == one.output.predicted) for one in source.models}


def right(dog):
    return np.mean((dog >= 0.5) == (TRUTH == "dog"))


@pytest.fixture
def reproduce(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def check(*sources):
        evaluation = url_options.evaluate(Study(sources), {})[0]
        for upload, name in evaluation.study.upload_names.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_bytes(upload.text)
        printed = provenance.write_command(evaluation)
        assert main([*shlex.split(printed)[1:], "--json"]) == 0, capsys.readouterr().err
        assert json.loads(capsys.readouterr().out) == json.loads(data.as_json(data.as_dict(evaluation)))
        return printed

    return check


def test_another_score_column_has_its_class_detected_again(reproduce):
    frame = pd.DataFrame({"y_true": TRUTH, "prob_dog": DOG, "prob_cat": 1 - NOISY})
    old = dropped(frame).with_roles(Roles(truth="y_true", score=("prob_dog",), score_label="dog", exact=True))
    new = edited(old, scores=("prob_cat",))
    assert accuracies(new) == {"model": right(NOISY)}
    assert accuracies(edited(new, score_label="dog"))["model"] == pytest.approx(1 - right(NOISY))
    reproduce(new)


def test_other_score_columns_have_their_kind_detected_again():
    pred = np.where(DOG >= 0.5, "dog", "cat")
    frame = pd.DataFrame({"y_true": TRUTH, "y_pred": pred, "confidence": np.maximum(DOG, 1 - DOG), "prob_dog": DOG})
    old = dropped(frame).with_roles(Roles("y_true", "y_pred", confidence="confidence", exact=True))
    new = edited(old, scores=("prob_dog",))
    assert (new.roles.score, new.roles.score_label, new.roles.confidence) == (("prob_dog",), "dog", None)
    assert edited(new, scores=("confidence",)).roles.confidence == "confidence"
    assert edited(new, pred=None).roles.pred is None


def test_a_model_never_keeps_its_name_with_other_columns(reproduce):
    said = {name: np.where(dog >= 0.5, "dog", "cat") for name, dog in (("a", DOG), ("b", NOISY), ("c", 1 - DOG))}
    old = dropped(pd.DataFrame({"y_true": TRUTH, "svm_pred": said["a"], "rf_pred": said["b"], "spare": said["c"]}))
    assert accuracies(old) == {"svm": right(DOG), "rf": right(NOISY)}
    assert "“rf_pred”" in describe_roles(old)["Model “rf”"]
    assert accuracies(edited(old, 0, pred="spare")) == {"spare": right(1 - DOG), "rf": right(NOISY)}
    assert accuracies(edited(old, 1, pred="spare", name="knn")) == {"svm": right(DOG), "knn": right(1 - DOG)}
    assert accuracies(edited(old, 0, pred=None)) == {"model": right(NOISY)}
    with pytest.raises(errdash.InputError, match="Two models"):
        edited(old, 1, name="svm")
    reproduce(edited(old, 1, pred="spare"))


def test_each_of_several_scores_can_be_corrected(reproduce):
    old = dropped(pd.DataFrame({"y_true": TRUTH, "a": DOG, "b": NOISY}))
    old = old.with_roles(Roles("y_true", score=("a", "b"), score_label="dog"))
    new = edited(old, 1, score_label="cat")
    assert accuracies(new) == {"a": right(DOG), "b": right(1 - NOISY)}
    reproduce(new)


def test_a_correction_keeps_the_training_rows_out():
    frame = pd.DataFrame({"y_true": TRUTH, "prob_dog": DOG, "split": ["train", "test"] * 150, "key": range(300)})
    evaluation, _ = url_options.evaluate(Study((edited(dropped(frame), shared={"id": "key"}),)), {})
    assert set(evaluation.focus.test_rows.table["split"]) == {"test"}


def test_files_without_classes_are_described_as_such(reproduce):
    grades, labels = dropped(graded()), dropped(multi_label())
    assert describe_roles(grades)["Right or wrong"] == "“correct”"
    assert not [role for role in describe_roles(grades) if "class" in role or "label" in role]
    assert describe_roles(labels)["3 labels, several a row"] == "“cat”, “dog” and “fox”"
    assert "likeliest" not in str(describe_roles(labels))
    assert edited(labels).roles.used_columns() == labels.roles.used_columns()
    reproduce(edited(grades, scores=(), kind="confidence"))


def test_a_side_column_changes_its_type(reproduce):
    old = dropped(pd.DataFrame({"y_true": TRUTH, "prob_dog": DOG, "ward": [1, 2, 3] * 100}))
    assert list_side_types(old) == {"ward": "number"}
    new = set_column_type(set_column_type(old, "ward", "number"), "ward", "text")
    assert list_side_types(new) == {"ward": "text"}
    assert "--column-type ward=text" in reproduce(new)


def test_encoding_and_separator_reach_the_reader_and_the_command(reproduce, tmp_path):
    unread = dropped(CZECH.encode("cp1250"), encoding="utf-8")
    assert unread.option == "encoding" and "--" not in unread.question
    mended = parse_again(unread, {"encoding": "cp1250", "separator": ";"})
    assert set(mended.models[0].classes) == {"žába", "kůň"}
    assert "--encoding cp1250 --separator ';'" in reproduce(mended)
    assert "1:encoding=cp1250" in reproduce(mended, dropped(CZECH.replace(";", ",").encode(), "other.csv"))
    for option in ({"encoding": "utf-8"}, {"separator": ","}):
        with pytest.raises(errdash.InputError):
            errdash.evaluate(tmp_path / "model.csv", **option)


@pytest.mark.parametrize("overridden", [0, 1])
def test_a_truth_file_keeps_its_own_separator(reproduce, overridden):
    frames = pd.DataFrame({"id": range(300), "prob_dog": DOG}), pd.DataFrame({"id": range(300), "y_true": TRUTH})
    files = [dropped(frame, f"{at}.csv") for at, frame in enumerate(frames)]
    text = frames[overridden].to_csv(index=False, sep="^").encode()
    files[overridden] = dropped(text, "odd.csv", separator="^")
    reproduce(Source.read(files[0].upload, Roles(), files[1].upload))


@pytest.mark.parametrize("order", [1, -1])
def test_a_solution_joins_the_submission_whichever_comes_first(order):
    ids = [f"r{row}" for row in range(300)]
    submission = dropped(pd.DataFrame({"id": ids, "prob_dog": DOG}), "submission.csv")
    first, second = [submission, dropped(pd.DataFrame({"id": ids, "y_true": TRUTH})[::-1], "solution.csv")][::order]
    outcome = loading.add_sources([second], [], Study((first,)))
    (joined,) = outcome.study.sources
    assert accuracies(joined) == {"submission": right(DOG)} and outcome.choices == {"model": "submission"}


def test_files_of_one_name_are_told_apart_by_their_folders(reproduce):
    sources = tuple(
        dropped(pd.DataFrame({"y_true": TRUTH, "prob_dog": dog}), f"runs/{run}/out/test.csv")
        for run, dog in (("a", DOG), ("b", NOISY))
    )
    assert [model.name for model in Study(sources).models] == ["a/test", "b/test"]
    assert Study(sources).file_names == ["a/test.csv", "b/test.csv"]
    reproduce(*sources)
