"""Drawing a sample, filling it in, and reading the true figures, as a user does."""

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.analyses.labels import estimates, estimates_present
from errdash.cli import main
from errdash.report.text import write_blocks
from tests.support.contents import with_texts
from tests.support.data import binary

ROWS = 2000
RANDOM = np.random.default_rng(0)
SCORE = RANDOM.beta(0.3, 0.4, ROWS)
TRUTH = (RANDOM.random(ROWS) < SCORE).astype(int)
TABLE = pd.DataFrame(
    {
        "id": [f"r{row}" for row in range(ROWS)],
        "y_true": np.where(RANDOM.random(ROWS) < 0.1, 1 - TRUTH, TRUTH),
        "y_prob": SCORE,
        "site": RANDOM.choice(["a", "b"], ROWS),
    }
)
OTHER = TABLE.assign(y_prob=(SCORE + RANDOM.normal(0, 0.3, ROWS)).clip(0, 1))


def fill(sample, truth=TRUTH):
    return sample.assign(checked_label=pd.Series(truth[sample["row"].to_numpy(int) - 1], sample.index, object))


def estimate(source, checked, **options):
    return estimates.to_json(errdash.evaluate(source, checked=checked, **options)._evaluation.focus)


def assert_holds(found, true_value):
    assert found["low"] <= true_value <= found["high"]
    assert found["high"] - found["low"] < 0.16


@pytest.fixture(scope="module")
def sample():
    return errdash.evaluate(TABLE).sample_to_check(400)


def test_the_file_gives_nothing_away(sample):
    assert list(sample) == ["row", "id", "checked_label", "draw", "stratum", "row_key"]
    assert sample["checked_label"].isna().all()
    assert sample["stratum"].is_unique
    assert not sample["row"].is_monotonic_increasing
    assert sample.equals(errdash.evaluate(TABLE).sample_to_check(400))
    assert estimate(TABLE, sample) is None


def test_the_figures_are_those_of_the_true_labels(sample):
    found, flagged = estimate(TABLE, fill(sample)), SCORE >= 0.5
    assert_holds(found["accuracy"], np.mean(flagged == TRUTH))
    assert_holds(found["precision"], TRUTH[flagged].mean())
    assert_holds(found["recall"], flagged[TRUTH == 1].mean())
    assert found["accuracy"]["low"] > np.mean(flagged == TABLE["y_true"])


def test_checking_every_row_gives_the_exact_weighted_figure():
    table = TABLE.head(200).assign(w=np.linspace(1, 5, 200), team=np.arange(200) // 10)
    options = {"weight": "w", "group": "team", "threshold": 0.3}
    found = estimate(table, fill(errdash.evaluate(table, **options).sample_to_check(500)), **options)["accuracy"]
    exact = np.average((SCORE[:200] >= 0.3) == TRUTH[:200], weights=table["w"])
    assert list(found.values()) == pytest.approx([exact] * 3)


def test_it_holds_under_another_threshold_filter_or_model(sample):
    checked, is_right = fill(sample), (SCORE >= 0.5) == TRUTH
    assert_holds(estimate(TABLE, checked, threshold=0.1)["accuracy"], np.mean((SCORE >= 0.1) == TRUTH))
    assert_holds(estimate(TABLE, checked, where="site = a")["accuracy"], is_right[TABLE["site"] == "a"].mean())
    assert_holds(
        estimate(OTHER.sample(frac=1), checked.drop(columns="row"))["accuracy"],
        np.mean((OTHER["y_prob"] >= 0.5) == TRUTH),
    )


def test_it_says_why_there_is_no_figure(sample):
    of_one_site = fill(errdash.evaluate(TABLE, where="site = a").sample_to_check(200))
    assert estimate(TABLE, of_one_site, where="site = a")["accuracy"]["value"] is not None
    assert "other rows" in estimate(TABLE, of_one_site)["accuracy"]["reason"]
    longer = pd.concat([TABLE, TABLE.head(50).assign(id=lambda rows: "new" + rows["id"])])
    assert "other rows" in estimate(longer, fill(sample))["accuracy"]["reason"]
    assert "own columns" in estimate(TABLE, fill(sample), where="@outcome = wrong")["accuracy"]["reason"]
    assert "share in real use" in estimate(TABLE, fill(sample), prevalence=0.1)["accuracy"]["reason"]


def test_a_half_finished_sample_counts_only_in_its_order(sample):
    def fill_first(lines, many):
        filled = fill(lines.reset_index(drop=True))
        return filled.assign(checked_label=filled["checked_label"].where(filled.index < many))

    half = estimate(TABLE, fill_first(sample, 200).sort_values("id"))
    assert half["counted"] == 200
    assert_holds(half["accuracy"], np.mean((SCORE >= 0.5) == TRUTH))
    assert "no check yet" in estimate(TABLE, fill_first(sample, 3))["accuracy"]["reason"]
    assert "order of the draw" in estimate(TABLE, fill_first(sample.sort_values("id"), 200))["accuracy"]["reason"]


def test_suspects_count_as_known_before_the_draw_and_not_after(sample):
    suspects = fill(errdash.evaluate(TABLE).suspects()[["row", "id"]])
    later = pd.concat([fill(sample), suspects[~suspects["row"].isin(sample["row"])]])
    assert len(later) > len(sample)
    assert estimate(TABLE, later) == estimate(TABLE, fill(sample))
    after_suspects = errdash.evaluate(TABLE, checked=suspects).sample_to_check(400)
    assert after_suspects["checked_label"].isna().sum() == 400
    assert_holds(estimate(TABLE, fill(after_suspects))["accuracy"], np.mean((SCORE >= 0.5) == TRUTH))


def test_a_sample_with_lines_taken_out_is_refused(sample):
    some = fill(sample).sort_values("id").head(200)
    with pytest.raises(errdash.InputError, match="lacks lines of its sample"):
        estimate(TABLE, some)
    assert estimate(TABLE, some.drop(columns="stratum")) is None


def test_a_second_draw_adds_to_the_first(sample):
    both = errdash.evaluate(TABLE, checked=fill(sample)).sample_to_check(400)
    first, second = (estimate(TABLE, fill(lines)) for lines in (sample, both))
    assert second["counted"] == 800
    assert np.ptp(list(second["accuracy"].values())) < np.ptp(list(first["accuracy"].values()))


def test_two_models_differ_by_the_same_checks():
    models = {"old": OTHER, "new": TABLE.iloc[::-1]}
    result = errdash.evaluate(models, checked=fill(errdash.evaluate(models).sample_to_check(400)))
    evaluation, found = result._evaluation, result.to_dict()["pairings"][0]["estimated_difference"]
    assert_holds(found, np.mean((SCORE >= 0.5) == TRUTH) - np.mean((OTHER["y_prob"] >= 0.5) == TRUTH))
    assert "True accuracy of each model" in write_blocks(estimates_present.blocks(evaluation))


def test_grades_can_be_checked():
    table = pd.DataFrame({"id": TABLE["id"], "correct": TABLE["y_true"] * (TRUTH == 1), "confidence": SCORE})
    checked = fill(errdash.evaluate(table).sample_to_check(400), np.array(["wrong", "right"])[TRUTH])
    assert_holds(estimate(table, checked)["accuracy"], TRUTH.mean())


def test_one_label_of_several_can_be_checked():
    arrays = {
        "multi_label": True,
        "truth": np.column_stack([TRUTH[::-1], TABLE["y_true"], TRUTH]),
        "probabilities": np.column_stack([SCORE[::-1], SCORE, SCORE]),
    }
    checked = fill(errdash.evaluate(**arrays, positive="1").sample_to_check(400))
    assert_holds(estimate(None, checked, **arrays, positive="1")["accuracy"], np.mean((SCORE >= 0.5) == TRUTH))
    assert estimate(None, checked, **arrays, positive="0") is None


def test_the_command_never_writes_over_a_filled_in_sample(tmp_path, capsys):
    source, path = tmp_path / "model.csv", tmp_path / "sample.csv"
    TABLE.to_csv(source, index=False)
    command = ["report", str(source), "--json", "--to-check", "50", "--to-check-output", str(path)]
    assert main(command[:-2]) == 2
    assert [main(command), main(command)] == [0, 0]
    *lines, last, _ = path.read_bytes().split(b"\r\n")
    filled = b"\r\n".join([*lines, last.replace(b",,", b",1,"), b""])
    path.write_bytes(filled)
    assert main(command) == 2
    assert "still to be filled in" in capsys.readouterr().err
    assert path.read_bytes() == filled


@pytest.mark.parametrize("request_", [{"size": 0}, {"size": 2.5}, {"seed": -1}])
def test_a_bad_size_or_seed_is_refused(request_):
    with pytest.raises(errdash.InputError, match="whole number"):
        errdash.evaluate(TABLE).sample_to_check(**request_)


def test_the_true_figure_is_in_the_headline_and_beside_a_comparison():
    frame = binary(600).assign(id=range(600))
    models = {"old": frame, "new": frame.assign(p=frame.p**2)}
    sample = errdash.evaluate(models).sample_to_check(200)
    given = frame.y_true.to_numpy()[sample.row - 1]
    sample["checked_label"] = np.where(sample.row % 10 == 0, 1 - given, given)
    result = errdash.evaluate(models, checked=sample)
    true = result.to_dict()["models"][0]["label_check"]["estimated"]["accuracy"]["value"]
    text = " ".join(result.to_text(full=True).split())
    assert f"the true accuracy is {true:.1%}" in text.partition("How much can be automated?")[0]
    assert "favours the model whose suspects were checked. By the drawn sample" in text


def test_a_sample_has_what_is_needed_to_judge_its_rows():
    frame = with_texts(binary(300))
    graded = frame.drop(columns=["y_true", "p"]).assign(answer=np.resize(list("abc"), 300), correct=frame.y_true)
    sample = errdash.evaluate(graded, correct="correct").sample_to_check(40)
    assert sample.answer.tolist() == graded.answer[sample.row - 1].tolist() and "correct" not in sample
    applied = errdash.evaluate(frame, threshold=0.5).rule().apply(frame.drop(columns="y_true"))
    sample = applied.sample_to_check(40)
    assert sample.text.tolist() == frame.text[sample.row - 1].tolist() and "p" not in sample
