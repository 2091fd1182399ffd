"""`errdash report` and `errdash apply` put the verdict first and fit one screen, whatever the file and options."""

import math
import re
import shlex
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash import examples
from errdash.cli import main
from errdash.report.screen import Part, Rank, fit_parts
from tests.support import kinds
from tests.support.data import binary, multiclass

EXAMPLES = files(examples)
PARTS = " ".join(f"parts-v{number}.csv" for number in range(1, 7))


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run a command among the examples, check its length, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run_command(command: str, most_lines: float = 50) -> tuple[int, str, str]:
        words = [str(EXAMPLES / word) if (EXAMPLES / word).is_file() else word for word in shlex.split(command)]
        status = main(words)
        out, err = capfd.readouterr()
        assert status in (0, 1), err
        assert sum(math.ceil(len(line) / 100) or 1 for line in (out + err).splitlines()) <= most_lines
        if out and most_lines < math.inf:
            assert max(map(len, out.splitlines())) <= 100 and "--full" in out.splitlines()[-1]
        return status, " ".join(out.split()), err

    return run_command


def write_models(number: int, rows: int = 120) -> str:
    """The later a model, the less noise it has. Each lacks another label, and so has a note of its own."""
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, rows)
    for place in range(number):
        score = 1 / (1 + np.exp(2 - 4 * truth + random.normal(0, 6 - 5 * place / number, rows)))
        frame = pd.DataFrame({"id": range(rows), "y_true": truth, "y_prob": score.round(4)})
        frame.assign(y_true=frame.y_true.astype("Int8").mask(frame.id == place)).to_csv(f"m{place}.csv", index=False)
    return " ".join(f"m{place}.csv" for place in range(number))


@pytest.mark.parametrize("example", examples.EXAMPLES, ids=lambda example: example.key)
def test_every_example_opens_with_its_verdict(run, example):
    tables = [name for name in example.files if not name.endswith(".zip")]
    _, out, _ = run(f"report {' '.join(tables)}", 50 if len(tables) == 1 else 60)
    assert re.search(r"is right on|finds \d|is best on|too close to call on", out[:80])
    assert all(name.rpartition(".")[0] in out for name in tables)


def test_the_key_figures_are_those_of_the_rows(run):
    frame = pd.read_csv(EXAMPLES / "parts-v1.csv")
    is_faulty, is_flagged = frame.y_true == "faulty", frame.p_faulty >= 0.3
    _, out, _ = run("report parts-v1.csv --threshold 0.3")
    for name, hits in {"Recall": is_flagged[is_faulty], "Precision": is_faulty[is_flagged]}.items():
        value, low, high = map(float, re.search(rf"{name} (\S+)% (\S+)% to (\S+)%", out).groups())
        assert low < value == round(100 * hits.mean(), 1) < high


def test_several_models_get_the_best_then_the_fall_then_a_line_each(run):
    _, out, err = run(f"report {PARTS}", 60)
    fall = "got worse than “parts-v1” where site = west"
    assert out.index("“parts-v6” is best") < out.index(fall) < out.index(" parts-v1 83.7%")
    assert not err  # their ties change no figure


@pytest.mark.parametrize(
    ("command", "answers"),
    [
        ("parts-v1.csv --by site --by shift --recalibrate", ["By “site”", "By “shift”", "Recalibration"]),
        ("parts-v1.csv --band 0.2,0.7 --review-budget 0.1 --where 'site = west'", ["band decides", "site = west"]),
        ("parts-v1.csv --fp-cost 1 --fn-cost 5 --sections gains,labels", ["the lowest cost", "lift", "labels right?"]),
        ("parts-v1.csv --learn site --weak-spots-in misses", ["“learned”", "Where does it fail?"]),
        ("messages.csv --set-coverage 0.9", ["Set coverage", "hold the truth"]),
        ("quiz-small.csv quiz-large.csv --defer-to quiz-large --review-budget 0.3", ["deferred to “quiz-large”"]),
        ("parts-v5.csv parts-v6.csv --by site --max-error 0.03", ["“parts-v6” is worse", "at most 3% errors"]),
        (
            "payments.csv --min-recall 0.7 --guaranteed --choose-on 'split = validation' --max-error 0.01 --by channel "
            "--recalibrate --require recall>0.99 --require precision>0.01 --save-rule rule.json",
            ["1 of 2 gates failed", "guaranteed for 70% recall", "at most 1% errors", "By “channel”", "improve the"],
        ),
    ],
)
def test_each_option_gets_its_answer(run, command, answers):
    _, out, _ = run(f"report {command}", 50 if command.count(".csv") == 1 else 60)
    assert [answer for answer in answers if answer.lower() not in out.lower()] == []


def test_files_of_other_kinds_fit(run):
    kinds.multi_label().to_csv("labels.csv", index=False)
    kinds.multi_label(noise=2).to_csv("labels-2.csv", index=False)
    pd.concat(binary(60, seed).assign(seed=seed) for seed in range(40)).to_csv("runs.csv", index=False)
    truth = np.arange(3000) % 1000
    pd.DataFrame({"y_true": truth, "y_pred": np.where(truth % 7, truth, 0)}).to_csv("classes.csv", index=False)
    multiclass(names=[letter * 200 for letter in "abcd"]).to_csv(f"{'n' * 200}.csv", index=False)
    assert "Over all 3 labels" in run("report labels.csv")[1]
    assert run("report labels.csv labels-2.csv", 60)[1].startswith("Over all labels, “labels” is best")
    assert "Over its 40 runs" in run("report runs.csv")[1]
    assert f"right on {np.mean((truth % 7 > 0) | (truth == 0)):.1%}" in run("report classes.csv")[1]
    assert "Macro F1" in run(f"report {'n' * 200}.csv")[1]


def test_models_and_notes_that_do_not_fit_are_counted(run):
    _, out, err = run(f"report {write_models(51)}", 60)
    shown = re.findall(r" (m\d+) \d+\.\d%", out.partition("Each model,")[2])
    assert shown[:2] == ["m0", "m50"] and len(shown) > 20  # the baseline and the newest
    assert f"… and {51 - len(shown)} more models." in out
    assert f"… and {51 - err.count('Left out')} more notes." in err


def test_a_project_with_fifty_versions_fits(run):
    _, out, err = run(f"report {write_models(50, 60)} --project weekly", 60)
    assert "“m49”" in out[:100] and "Added the version “m49”" in err


@pytest.mark.parametrize("number", [10, 80])
def test_failed_gates_and_doubts_are_shown_or_counted(run, number):
    binary().assign(p=lambda frame: 1 - frame.p).to_csv("backwards.csv", index=False)
    gates = " ".join(f"--require accuracy>0.{900 + place}" for place in range(number))
    command = f"report backwards.csv --score p --score-label 1 {gates}"
    status, out, err = run(command)
    assert status == 1 and out.startswith(f"{number} of {number} gates failed.") and "runs backwards" in out
    for text in (out, err, run(f"{command} -o report.html")[2]):
        counted = re.search(r"and (\d+) more failed gates", text)
        assert text.count("failed “accuracy>") + (int(counted[1]) if counted else 0) == number
    assert number > 10 or "more failed" not in out


def test_only_notes_that_change_a_figure_stay_and_take_one_line(run):
    (note,) = run("report payments.csv")[2].splitlines()
    assert "sampling weight" in note and "--weight" in note and len(note) <= 100
    assert "splits the rows" in run("report payments.csv --full", math.inf)[2]


def test_the_full_text_opens_with_the_verdict_too(run):
    paths = [str(EXAMPLES / f"quiz-{size}.csv") for size in ("small", "large")]
    _, out, _ = run("report quiz-small.csv quiz-large.csv --full", math.inf)
    assert "“quiz-large” is best" in out[:100]
    result = errdash.evaluate(paths, full=True)
    assert " ".join(result.to_text().split()) == out
    assert result.to_text(full=False) == errdash.evaluate(paths).to_text() != result.to_text()


def test_apply_is_as_short(run):
    run("report payments.csv --min-recall 0.7 --guaranteed --max-error 0.01 --save-rule rule.json")
    outputs = "-o decided.csv --to-check-output sample.csv"
    for command in (f"apply rule.json payments-next-months.csv {outputs}", "apply rule.json payments.csv"):
        _, out, _ = run(command)
        assert out.startswith("Of ") and "Period" not in out
    assert "Period" in run("apply rule.json payments-next-months.csv --full", math.inf)[1]


def test_wide_letters_count_as_two_columns():
    screen = fit_parts([Part(["猫" * 60] * 20, Rank.ASKED, noun="cat")], 13)
    assert screen.body.count("猫") == 5 * 60 and "15 more cats" in screen.body
