"""Any state of the dashboard is reproduced by the command that it prints."""

import json
import random
import shlex
from dataclasses import replace

import pytest

from errdash.cli import main
from errdash.report import data, page, provenance
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.load import load_bytes
from errdash.ui import url_options
from tests.support.data import binary, multiclass, with_sides
from tests.support.depth import some_thorough

BASE = with_sides(500).assign(id=[f"r{row}" for row in range(500)]).drop(columns=["day", "length", "distance"])
WORDS = BASE.assign(y_true=BASE.y_true.map({0: "cat", 1: "dog"}))
OTHER = BASE.p.where(BASE.index % 4 > 0, BASE.p[::-1].to_numpy())
# For each file: its name, its table, and the roles that the visitor gave it.
FILES = [
    ("pred.csv", BASE, Roles()),
    ("pred.csv", BASE.assign(p=OTHER).tail(400), Roles()),
    ("-old one.csv", BASE.assign(p=OTHER).query("site != 'C'"), Roles()),
    ("words.csv", WORDS, Roles()),
    ("chosen.csv", BASE.assign(q=OTHER), Roles(score=("q",), sureness=("p",))),
    ("raw.csv", BASE.assign(p=BASE.p * 700 + 200), Roles(score=("p",))),
    ("classes.csv", multiclass(300), Roles()),
    ("submission.csv", BASE[["id", "p"]], Roles()),
    (
        "wide.csv",
        BASE.rename(columns={"p": "a"}).assign(b=OTHER),
        Roles(truth="y_true", score=("a",), name="x:1", exact=True, others=(Roles(name="y", score=("b",)),)),
    ),
]
CHOICES = [
    [{"positive": label} for label in ("0", "1", "cat", "dog")],
    [{"variant": key} for key in ("entropy", "p", "learned")],
    [{"bins": "7"}],
    [{"where": json.dumps(texts)} for texts in (["site = C"], ["age > 40", "device = phone"])],
    [
        {"threshold": "0.3"},
        {"band": "-inf,0.6"},
        {"band": "0.2,0.7"},
        {"best_f1": "1"},
        {"fp_cost": "1", "fn_cost": "2.5"},
        {"min_precision": "0.999"},
        {"min_recall": "0.8", "guaranteed": "1", "certainty": "0.9"},
        {"min_recall": "0.9", "min_precision": "0.9"},
    ],
    [
        {"reject_threshold": "0.8"},
        {"review_budget": "0.2"},
        {"max_error": "0.15"},
        {"error_cost": "5", "review_cost": "1"},
    ],
    [{"recalibrate": "1"}],
    [{"title": "-- it's mine", "note": 'two\n"lines"'}],
    [{"sections": "errors,comparison"}, {"sections": ","}],
]


def uploaded(name, frame):
    return load_bytes(frame.to_csv(index=False).encode(), name), frame


def drawn_state(draw):
    frames, sources = {}, []
    for name, frame, roles in draw.sample(FILES, draw.randint(1, 3)):
        pairs = [uploaded(name, frame)] + [uploaded("solution.csv", BASE.drop(columns="p"))] * (
            name == "submission.csv"
        )
        frames |= dict(pairs)
        sources.append(Source.read(pairs[0][0], roles, pairs[1][0] if pairs[1:] else None))
    study = Study(tuple(sources))
    chosen = {key: text for ways in CHOICES if draw.random() < 0.5 for key, text in draw.choice(ways).items()}
    chosen |= {key: draw.choice(study.models).name for key in ("model", "baseline") if draw.random() < 0.6}
    chosen |= {"learn": json.dumps(["learned=site,age"])} if draw.random() < 0.08 else {}
    return url_options.evaluate(study, chosen)[0], frames


@pytest.mark.parametrize("seed", some_thorough(range(60), lambda at: at < 11))
def test_the_printed_command_gives_the_same_json_and_report(seed, tmp_path, monkeypatch, capsys):
    evaluation, frames = drawn_state(random.Random(seed))
    monkeypatch.chdir(tmp_path)
    for upload, name in evaluation.study.upload_names.items():
        frames[upload].to_csv(name, index=False)
    program, *arguments = shlex.split(provenance.write_command(evaluation))
    assert program == "errdash" and main([*arguments, "--json", "-o", "report.html"]) == 0, capsys.readouterr().err
    assert json.loads(capsys.readouterr().out) == json.loads(data.as_json(data.as_dict(evaluation)))
    written = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert written.replace("<td>./-", "<td>-") == page.render(evaluation)


def test_files_of_one_name_keep_their_folders(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, folder in enumerate("ab"):
        (tmp_path / folder).mkdir()
        binary(seed=seed).to_csv(f"{folder}/pred.csv", index=False)
    assert main(["report", "a/pred.csv", "b/pred.csv", "-o", "report.html"]) == 0
    assert "errdash report a/pred.csv b/pred.csv" in (tmp_path / "report.html").read_text(encoding="utf-8")


def study_of(*frames):
    return Study(tuple(Source.read(uploaded(f"m{at}.csv", frame)[0], Roles()) for at, frame in enumerate(frames)))


def test_a_threshold_stays_with_its_model_and_label():
    study = study_of(BASE, BASE.assign(p=OTHER))
    chosen = {url_options.name_hand_parameter("threshold", url_options.evaluate(study, {})[0].focus): "0.3"}
    for elsewhere in ({"model": "m1"}, {"positive": "0"}):
        assert url_options.evaluate(study, chosen | elsewhere)[0].focus.policy.decision is None
    first, second = url_options.evaluate(study, chosen)[0].models
    assert (
        first.policy.decision.high == 0.3 != second.policy.decision.high
        and 0 <= second.decisions.counts.tp - first.decisions.counts.tp <= 1
    )
    assert url_options.evaluate(replace(study, sources=study.sources[1:]), chosen)[0].focus.policy.decision is None


def test_a_filter_leaves_the_positive_label():
    study = study_of(WORDS.assign(y_pred=WORDS.y_true[::-1].to_numpy()).drop(columns="p").assign(twin=WORDS.y_true))
    label = url_options.evaluate(study, {})[0].focus.label
    for kept in ("cat", "dog"):
        evaluation = url_options.evaluate(study, {"where": json.dumps([f"twin = {kept}"])})[0]
        assert evaluation.focus.label == label and len(evaluation.focus.test_rows) < len(WORDS)


def test_a_reject_threshold_stays_with_its_score():
    study, learned = study_of(BASE), {"learn": json.dumps(["learned=site"]), "variant": "learned"}
    chosen = {url_options.name_hand_parameter("reject_threshold", url_options.evaluate(study, learned)[0].focus): "0.1"}
    assert (
        url_options.evaluate(study, chosen | learned)[0].focus.decisions.reject_rule.text == "accept when learned ≤ 0.1"
    )
    for other in ({}, learned | {"best_f1": "1"}, learned | {"learn": json.dumps(["learned=age"])}):
        view = url_options.evaluate(study, chosen | other)[0].focus
        assert view.options.reject_threshold is None and view.policy.rejection is None
