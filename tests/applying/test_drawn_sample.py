"""New rows: which to label, and the rates that those labels give."""

import json

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.cli import main


def make_rows(size, seed):
    random = np.random.default_rng(seed)
    score = random.beta(0.2, 0.8, size)
    truth = np.where(random.random(size) < score, "fraud", "ok")
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(90, size=size), "D")
    return pd.DataFrame({"id": np.arange(size) + 7000, "y_true": truth, "p_fraud": score, "day": days})


LATER = make_rows(6000, 1)
NEW = LATER.drop(columns="y_true")


@pytest.fixture(scope="module")
def rule():
    return errdash.evaluate(make_rows(4000, 0), positive="fraud", min_precision=0.7, guaranteed=True).rule()


def fill(sample, later=LATER):
    return sample.assign(checked_label=later.set_index("id")["y_true"][sample["id"].astype(int)].to_numpy())


def test_a_drawn_sample_gives_fair_rates_where_the_same_labels_alone_do_not(rule):
    labels = fill(rule.apply(NEW).sample_to_check(500))
    found, exact = rule.apply(NEW, truth_file=labels).to_dict(), rule.apply(LATER).to_dict()["observed"]
    assert found["observed"]["fair_sample"]
    for rate in ("accuracy", "precision", "recall"):
        assert found["observed"][rate]["low"] < exact[rate]["value"] < found["observed"][rate]["high"]
    assert sum(period["observed"]["rows"] for period in found["periods"]) == 500
    plain = labels[["id", "checked_label"]].rename(columns={"checked_label": "y_true"})
    assert not rule.apply(NEW, truth_file=plain).to_dict()["observed"]["fair_sample"]


def test_a_broken_promise_shows(rule):
    worse = LATER.assign(y_true=LATER["y_true"].mask(LATER.index % 2 == 0, "ok"))
    applied = rule.apply(NEW, truth_file=fill(rule.apply(NEW).sample_to_check(300), worse))
    assert applied.to_dict()["observed"]["promises"]["precision"]["status"] == "broken"
    assert "drawn sample of 300 rows" in applied.to_text(full=True)


def test_several_files_and_a_second_draw(rule):
    parts = [NEW.head(2500), NEW.tail(3500)]
    first = fill(rule.apply(parts).sample_to_check(200))
    second = rule.apply(parts, truth_file=first).sample_to_check(100)
    assert second["checked_label"].isna().sum() == 100
    assert rule.apply(parts, truth_file=[first, fill(second)]).to_dict()["observed"]["rows"] == 300
    assert rule.apply(parts[0], truth_file=first).to_dict()["observed"] is None


def test_a_damaged_or_foreign_sample_is_refused(rule):
    labels = fill(rule.apply(NEW).sample_to_check(100))
    cases = {
        "other rows": (make_rows(6000, 2).drop(columns="y_true"), labels),
        "removed or repeated": (NEW, labels.iloc[::2]),
        "row_key": (NEW, labels.drop(columns="row_key")),
        "maybe": (NEW, labels.assign(checked_label="maybe")),
    }
    for message, (rows, sample) in cases.items():
        with pytest.raises(errdash.InputError, match=message):
            rule.apply(rows, truth_file=sample)


def test_the_command_there_and_back(rule, tmp_path, capsys):
    saved, new, path = (tmp_path / name for name in ("rule.json", "new.csv", "sample.csv"))
    rule.save(saved)
    NEW.to_csv(new, index=False)
    command = ["apply", str(saved), str(new), "--json"]

    def observe():
        capsys.readouterr()
        assert main([*command, "--truth-file", str(path)]) == 0
        return json.loads(capsys.readouterr().out)["observed"]

    assert main([*command, "--to-check", "200", "--to-check-output", str(path)]) == 0
    assert observe() is None
    labels = fill(pd.read_csv(path))
    labels.to_csv(path, index=False)
    sure = observe()
    labels.loc[:19, "checked_label"] = "?"
    labels.sort_values("id").to_csv(path, index=False)
    unsure = observe()
    assert (sure["rows"], unsure["rows"]) == (200, 180)
    assert unsure["accuracy"]["low"] < sure["accuracy"]["low"]
    assert main([*command, "--to-check-output", str(path)]) == 2
