"""A model over its versions: the defaults, each version's figures, and what is said when rows or labels changed."""

import gc
import json
import weakref
from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go
import pytest

from errdash.analyses.comparison.one_truth import TruthQuestion, require_one_truth
from errdash.analyses.gates.compute import judge_gates
from errdash.analyses.history import compute as history
from errdash.analyses.history import present
from errdash.evaluation.evaluation import Evaluation
from errdash.examples import EXAMPLES
from errdash.examples.history import read_study
from errdash.options import Options
from errdash.problems import InputError
from errdash.projects.project import Project
from errdash.report import data, page, parts, slides, text
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.load import load_bytes
from tests.support.versions import accuracy_of, simulate, study_of


@pytest.fixture
def tables():
    return {f"v{number}": simulate(skill, number) for number, skill in [(1, 0.5), (2, 0.8), (9, 1.0), (10, 1.6)]}


def evaluate(study, **options):
    return Evaluation.of(study, Options(**options))


def test_the_newest_is_judged_against_the_one_before(tables):
    study = study_of(tables, in_view=4)
    for options, pair in [({}, ("v10", "v9")), ({"model": "v9"}, ("v9", "v2")), ({"baseline": "v1"}, ("v10", "v1"))]:
        evaluation = evaluate(study, fail_if_worse=["accuracy"], require=["accuracy >= 0.8"], **options)
        assert (evaluation.focus.name, evaluation.baseline.name) == pair
        assert [outcome.model for outcome in judge_gates(evaluation)] == [pair[0]] * 2
        assert {gate["baseline"] for gate in data.as_dict(evaluation)["gates"]} == {None, pair[1]}
    plain = evaluate(replace(study, history=None))
    assert (plain.focus.name, plain.baseline.name) == ("v1", "v1")


def test_a_version_with_two_models_is_followed_by_the_one_in_focus(tables):
    stacked = {
        name: pd.concat([table.assign(model="a"), simulate(0.3, at).assign(model="b")])
        for at, (name, table) in enumerate(tables.items())
    }
    study = study_of(stacked)

    def named(version):
        source = version.read()
        return replace(source, models=tuple(replace(m, name=f"{version.name} {m.name[-1]}") for m in source.models))

    versions = tuple(replace(version, read=lambda v=version: named(v)) for version in study.history.versions)
    study = replace(study, sources=(versions[-2].read(), versions[-1].read()))
    evaluation = evaluate(replace(study, history=replace(study.history, versions=versions)), model="v10 b")
    assert evaluation.baseline.name == "v9 b"
    assert [entry["model"] for entry in history.to_json(evaluation)] == ["v1 b", "v2 b", "v9 b", "v10 b"]


def test_versions_named_like_seeds_are_not_joined_as_runs(tables):
    study = study_of({f"net-seed{at}": table for at, table in enumerate(tables.values())})
    entries = history.to_json(evaluate(study))
    assert [entry["accuracy"]["value"] for entry in entries] == pytest.approx(list(map(accuracy_of, tables.values())))


def test_each_version_and_filter_is_judged_under_the_same_options(tables):
    study = study_of(tables, {"West": "site = west", "Missed": "@cell = fn"})
    for threshold in (0.3, 0.7):
        entries = data.as_dict(evaluate(study, threshold=threshold))["history"]
        assert [(entry["name"], entry["rows"], entry["same_rows"]) for entry in entries] == [
            (name, 600, True) for name in tables
        ]
        for entry, table in zip(entries, tables.values(), strict=True):
            west, missed = entry["filters"]["West"], entry["filters"]["Missed"]
            assert entry["accuracy"]["value"] == pytest.approx(accuracy_of(table, threshold))
            assert west["accuracy"]["value"] == pytest.approx(accuracy_of(table[table["site"] == "west"], threshold))
            assert missed["rows"] == ((table["p_1"] < threshold) & (table["y_true"] == 1)).sum()


def test_only_the_history_reads_older_versions_and_keeps_none(tables):
    reads, held = [], []
    study = study_of(tables, reads=reads)

    def read_watched(version):
        gc.collect()
        assert not any(reference() for reference in held)
        source = version.read()
        held.append(weakref.ref(source.models[0].cache))
        return source

    versions = tuple(replace(version, read=lambda v=version: read_watched(v)) for version in study.history.versions)
    study = replace(study, history=replace(study.history, versions=versions))
    evaluation = evaluate(study)
    text.write_summary(evaluation), text.write_markdown(evaluation), parts.figure(evaluation, "roc", None)
    deck = slides.slides(evaluation)
    assert reads == []
    first, last = accuracy_of(tables["v1"]), accuracy_of(tables["v10"])
    assert deck[-1].answer[-1] == f"Over 4 versions, accuracy went from {first:.1%} to {last:.1%}."
    assert 'data-picture="history"' in page.render(evaluation)
    data.as_dict(evaluate(study, row_name="part", title="Another"))
    assert reads == ["v1", "v2"]


def test_a_version_that_cannot_be_judged_is_a_gap_with_its_reason(tables):
    tables = {"gone": InputError("Its file is damaged."), "odd": pd.DataFrame({"a": ["x", "y"]}), **tables}
    tables["v1"] = tables["v1"].drop(columns="site")
    evaluation = evaluate(study_of(tables, {"<b>West": "site = west"}))
    gone, odd, without_site, *_ = json.loads(data.as_json(history.to_json(evaluation)))
    assert (gone["rows"], gone["accuracy"]) == (None, {"value": None, "reason": "Its file is damaged."})
    assert odd["accuracy"]["value"] is None and odd["reason"]
    assert without_site["accuracy"]["value"] and "no column “site”" in without_site["filters"]["<b>West"]["reason"]
    assert present.answer(evaluation)[0].startswith("Over 4 of 6 versions,")
    figure = go.Figure(parts.figure(evaluation, "history", None))
    assert figure.data[0].y[:2] == (None, None) and figure.data[1].name == "&lt;b&gt;West"
    filtered = history.to_json(evaluate(evaluation.study, where=["site = west"]))
    assert [entry["rows"] is None for entry in filtered] == [True] * 3 + [False] * 3


def test_the_history_of_a_project_follows_a_version_that_is_read_anew(tables, tmp_path):
    sources = [
        Source.read(load_bytes(table.to_csv(index=False).encode(), f"{name}.csv"), Roles(truth="y_true"))
        for name, table in tables.items()
    ]
    project = Project.create(tmp_path / "project", Study(tuple(sources)))
    before = evaluate(project.read_study())
    assert history.to_json(before)[0]["rows"] == 600
    fewer = load_bytes(tables["v1"].iloc[:400].to_csv(index=False).encode(), "v1.csv")
    project.replace_version("v1", Source.read(fewer, Roles(truth="y_true")))
    after = evaluate(project.read_study())
    assert after.focus.cache is before.focus.cache
    assert history.to_json(after)[0]["rows"] == 400


def test_the_sentence_names_a_peak_that_was_lost(tables):
    tables["v11"] = simulate(0.9, 11)
    assert present.answer(evaluate(study_of(tables)))[0].endswith(f"; “v10” had {accuracy_of(tables['v10']):.1%}.")


def test_changed_rows_are_paired_where_shared_and_no_trend_is_claimed(tables):
    tables["v9"] = tables["v9"].iloc[:500].sample(frac=1, random_state=0)
    tables["v1"] = tables["v1"].sample(frac=1, random_state=0)
    evaluation = evaluate(study_of(tables))
    results = data.as_dict(evaluation)
    assert [entry["same_rows"] for entry in results["history"]] == [True, True, False, True]
    gain = accuracy_of(tables["v10"].iloc[:500]) - accuracy_of(tables["v9"])
    assert results["comparisons"][0]["difference"]["value"] == pytest.approx(gain)
    assert "but the test rows changed" in present.answer(evaluation)[0]
    assert "compared on the 500 that both have" in text.write_markdown(evaluation)


def test_corrected_labels_hold_for_older_versions_too(tables):
    newest = tables["v10"]
    newest.loc[:39, "y_true"] = 1 - newest.loc[:39, "y_true"]
    expected = [accuracy_of(table.assign(y_true=newest["y_true"])) for table in tables.values()]
    tables["v9"] = tables["v9"].sample(frac=1, random_state=0)
    study = study_of(tables)
    evaluation = evaluate(study)
    results = data.as_dict(evaluation)
    assert [entry["accuracy"]["value"] for entry in results["history"]] == pytest.approx(expected)
    assert [entry["relabelled"] for entry in results["history"]] == [True, True, True, False]
    assert results["pairings"][0]["paired"]
    assert results["comparisons"][0]["difference"]["value"] == pytest.approx(expected[3] - expected[2])
    said = "The true label differs in 40 of 600 shared rows, so “v9” is judged on the labels of “v10”."
    assert said in results["models"][0]["notes"] and said in slides.slides(evaluation)[-1].answer
    plain = evaluate(replace(study, history=None))
    with pytest.raises(TruthQuestion):
        require_one_truth(plain.baseline, plain.rivals)


def test_corrected_label_sets_hold_too(tables):
    def with_two_labels(table):
        other = simulate(1, 5).iloc[::-1].reset_index(drop=True)
        columns = {"true_a": table["y_true"], "true_b": other["y_true"], "p_a": table["p_1"], "p_b": other["p_1"]}
        return pd.DataFrame({"id": table["id"], **columns})

    older, newer = with_two_labels(tables["v9"]), with_two_labels(tables["v10"])
    newer.loc[:9, "true_b"] = 1 - newer.loc[:9, "true_b"]
    evaluation = evaluate(study_of({"v9": older, "v10": newer}), positive="b")
    assert evaluation.baseline.test_rows.truth.tolist() == newer["true_b"].tolist()
    assert "differs in 10 of 600" in text.write_markdown(evaluation)


def test_a_new_class_leaves_no_question(tables):
    def with_labels(table):
        return table.assign(y_pred=(table["p_1"] > 0.5).astype(int)).drop(columns="p_1")

    older, newer = with_labels(tables["v9"]), with_labels(tables["v10"])
    newer.loc[:39, ["y_true", "y_pred"]] = 2
    evaluation = evaluate(study_of({"v9": older, "v10": newer}))
    assert not data.as_dict(evaluation)["pairings"][0]["paired"]
    assert "the true label differs in 40 of 600" in text.write_markdown(evaluation)


def test_the_site_that_fell_stands_beside_the_better_total():
    evaluation = evaluate(read_study(next(example for example in EXAMPLES if example.versions)))
    fall = "“parts-v6” got worse where site = west"
    assert "**“parts-v6” is better on accuracy" in text.write_markdown(evaluation)
    assert f"**{fall}" in text.write_markdown(evaluation)
    assert any(sentence.startswith(fall) for sentence in slides.slides(evaluation)[-1].answer)
    assert fall in page.render(evaluation)
    assert [spot["where"] for spot in data.as_dict(evaluation)["pairings"][0]["worse_in"]] == ["site = west"]
