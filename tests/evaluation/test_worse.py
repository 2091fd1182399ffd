"""Where a model got worse than its baseline: what is found, what is not, and the rows that it leads to."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import errdash
from errdash.analyses.worse import present
from errdash.analyses.worse.compute import find_worse_slices
from errdash.engines import table as engine_table
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.selection import match_selection
from errdash.metrics.sampling import Sampling
from errdash.metrics.significance import compute_sign_p
from errdash.options import Options
from errdash.render.blocks import Aside, Charts, Table, flatten_blocks
from tests.property.outcomes import assert_agrees
from tests.support.data import study_of
from tests.support.engines import IN_PROCESS
from tests.support.fallen import AT_C, ROWS, answer, draw_rows, fallen_site, flip


def evaluate(source, **options):
    return Evaluation.of(study_of(source, **options), Options(**options))


def search(source, **options):
    return errdash.evaluate(source, **options).to_dict()["pairings"][0]["worse_in"]


def list_wheres(source, **options):
    return [spot["where"] for spot in search(source, **options)]


def test_a_site_that_fell_is_told_although_the_total_rose():
    models = fallen_site()
    old, new = (frame.y_true == frame.y_pred for frame in models.values())
    assert new.mean() > old.mean() + 0.02
    evaluation = evaluate(models)
    (spot,) = find_worse_slices(*evaluation.models)
    assert (spot.rows, spot.broken, spot.fixed) == (AT_C.sum(), (old & ~new)[AT_C].sum(), (new & ~old)[AT_C].sum())
    assert spot.difference.value == pytest.approx(new[AT_C].mean() - old[AT_C].mean())
    told = f"where site = C: accuracy fell from {old[AT_C].mean():.1%} to {new[AT_C].mean():.1%}"
    assert told in present.describe_worse(evaluation)
    (charts,) = (block for block in present.blocks(evaluation) if isinstance(block, Charts))
    figure = charts.charts[0].figure
    assert figure["data"][-1]["x"] == pytest.approx([100 * (new[AT_C].mean() - old[AT_C].mean())])
    assert figure["layout"]["xaxis"]["ticksuffix"] == " pts"
    (target,) = charts.charts[0].targets
    assert target.model == "new"
    assert list(match_selection(evaluation.about(evaluation.rival), target.selection)) == list(old & ~new & AT_C)


def test_rows_that_an_answer_picked_get_no_verdict_anywhere():
    result = errdash.evaluate(fallen_site(), where="@outcome = wrong", by="site")
    data, text = result.to_dict(), " ".join(result.to_text(full=True).split())
    assert {contrast["verdict"] for contrast in data["comparisons"]} == {None}
    assert data["ranking"]["best"] is None and not data["pairings"][0]["worse_in"]
    assert "Difference" in result.table("differences") and "Verdict" not in result.table("differences")
    assert "cannot tell which model is better" in text and "“new” is better" not in text


def test_a_site_that_only_gained_less_is_not_worse():
    assert search({"old": answer(0.7, 1), "new": answer(np.where(AT_C, 0.72, 0.97), 2)}) == []


def test_a_site_is_found_where_nothing_else_changed_and_nothing_was_fixed():
    old = answer(0.97, 1)
    breaks = AT_C & (old.y_true == old.y_pred) & (np.random.default_rng(2).random(ROWS) < 0.12)
    assert list_wheres({"old": old, "new": flip(old, breaks)}) == ["site = C"]


def test_where_all_is_worse_only_a_part_that_lost_more_is_named():
    evenly = {"old": answer(0.95, 1), "new": answer(0.85, 2)}
    assert search(evenly) == []
    (aside,) = present.blocks(evaluate(evenly))
    assert "broke more rows than it fixed, but no part stands out" in aside.text
    assert list_wheres(evenly | {"new": answer(np.where(AT_C, 0.6, 0.85), 2)}) == ["site = C"]


def test_a_class_and_a_word_are_found_and_select_their_rows():
    rows = draw_rows()
    of_class = {"old": answer(0.9, 1), "new": answer(np.where(rows.y_true == "eel", 0.75, 0.97), 2)}
    assert list_wheres(of_class) == ["@truth = eel"]
    assert len(errdash.evaluate(of_class).rows("@truth = eel")) == (rows.y_true == "eel").sum()
    has_word = np.random.default_rng(3).random(ROWS) < 0.15
    texts = [f"Please tell me about my {'refund' if has else 'orders'} number {at}" for at, has in enumerate(has_word)]
    models = {"old": answer(0.9, 1), "new": answer(np.where(has_word, 0.6, 0.97), 2)}
    spot = search({name: frame.assign(text=texts) for name, frame in models.items()})[0]
    assert (spot["columns"], spot["rows"]) == (["text"], has_word.sum())


def test_a_long_name_in_the_json_still_selects_its_rows():
    name = "the clinic at the far end of the road, behind the old station and its very long car park"
    result = errdash.evaluate({key: frame.replace({"site": {"C": name}}) for key, frame in fallen_site().items()})
    assert len(result.rows(result.to_dict()["pairings"][0]["worse_in"][0]["where"])) == AT_C.sum()


def test_a_few_groups_prove_nothing():
    patient = np.where(AT_C, np.arange(ROWS) % 4, 4 + np.arange(ROWS) % 400)
    assert search({name: frame.assign(patient=patient) for name, frame in fallen_site().items()}, group="patient") == []


def test_weights_decide_whether_a_site_fell():
    models = fallen_site()
    old, new = (frame.y_true == frame.y_pred for frame in models.values())
    weighted = {name: frame.assign(w=np.where(AT_C & new & ~old, 8.0, 1)) for name, frame in models.items()}
    assert not any("site = C" in where for where in list_wheres(weighted, weight="w"))


@pytest.mark.parametrize(("broken", "fixed"), [(5, 0), (30, 18), (400, 350)])
def test_the_sign_test_is_mcnemars_on_equal_rows(broken, fixed):
    losses = np.repeat(np.array([1, -1, 0], np.int8), [broken, fixed, 7])
    exact = stats.binomtest(broken, broken + fixed, alternative="greater").pvalue
    assert compute_sign_p(losses, Sampling()) == pytest.approx(exact)
    assert compute_sign_p(losses, Sampling(weights=np.full(len(losses), 2.5))) == pytest.approx(exact)
    copies = Sampling(groups=np.tile(np.arange(len(losses)), 3))
    assert compute_sign_p(np.tile(losses, 3), copies) == pytest.approx(exact)


@pytest.mark.parametrize("elsewhere", [0.97, 0.85])
def test_the_order_of_the_rows_changes_nothing(elsewhere):
    models = {name: frame.drop(columns="age") for name, frame in fallen_site(elsewhere).items()}
    shuffled = {
        name: frame.sample(frac=1, random_state=len(name) + at) for at, (name, frame) in enumerate(models.items())
    }
    assert list_wheres(shuffled) == ["site = C"]
    assert_agrees(search(shuffled), search(models))


def test_only_shared_rows_count():
    old, new = fallen_site().values()
    models = {"old": old.iloc[500:], "new": new.iloc[:-500]}
    assert search(models)[0]["rows"] == AT_C[500:-500].sum()
    (table,) = (block for block in flatten_blocks(present.blocks(evaluate(models))) if isinstance(block, Table))
    assert f"{ROWS - 1000:,} rows that both models have" in table.caption


def test_other_rows_and_counts_say_why_there_is_no_search():
    old, new = fallen_site().values()
    unpaired = {"old": old.iloc[: ROWS // 2], "new": new.iloc[ROWS // 2 :]}
    assert search(unpaired) is None
    assert "cannot be paired" in next(present.blocks(evaluate(unpaired))).text
    both = old.assign(score_old=(old.y_pred == "cat") * 0.8, score_new=(new.y_pred == "cat") * 0.7)
    both["y_true"] = (both.y_true == "cat").astype(int)
    cells = both.groupby(["site", "y_true", "score_old", "score_new"]).size().reset_index(name="n")
    (reason,) = present.blocks(evaluate(cells, truth="y_true", score=["score_old", "score_new"], count="n"))
    assert isinstance(reason, Aside) and "holds counts" in reason.text


@pytest.mark.parametrize("new_runs", [3, 4])
def test_one_unlucky_seed_is_not_the_model(new_runs):
    def stack(accuracies, first_seed):
        return pd.concat([answer(one, first_seed + run).assign(seed=run) for run, one in enumerate(accuracies)])

    old, fallen = stack([0.9] * 3, 1), np.where(AT_C, 0.6, 0.93)
    assert list_wheres({"old": old, "new": stack([fallen] * new_runs, 11)}) == ["site = C"]
    assert search({"old": old, "new": stack([fallen] + [0.93] * (new_runs - 1), 11)}) == []


def test_an_engine_is_searched_in_its_sample_and_gated_on_its_subgroups(monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", ROWS // 2)
    tables = {name: pa.Table.from_pandas(frame) for name, frame in fallen_site().items()}
    source = {name: IN_PROCESS["duckdb"](table) for name, table in tables.items()}
    result = errdash.evaluate(source, fail_if_worse="accuracy", fail_if_worse_in=["site", "age"])
    (spot,) = result.to_dict()["pairings"][0]["worse_in"]
    assert spot["where"] == "site = C" and spot["rows"] < 0.7 * AT_C.sum()
    assert "in the sample" in result.to_text(full=True)
    overall, by_site, by_age = result.to_dict()["gates"]
    assert (overall["passed"], by_site["passed"], by_age["passed"]) == (True, False, True)
    assert by_site["subgroups"][0]["rows"] == AT_C.sum()


def test_the_subgroups_of_two_models_are_one_table_that_leads_to_rows():
    models = fallen_site()
    evaluation = evaluate(models, by=["site"])
    *_, charts, table = flatten_blocks(present.blocks(evaluation))
    frame = table.frame().set_index("Subgroup")
    old, new = ((rows.y_true == rows.y_pred).groupby(rows.site).mean() for rows in models.values())
    assert frame["Difference"].to_dict() == pytest.approx((new - old).to_dict())
    assert list(frame.index[frame["Verdict"] == "worse"]) == ["C"]
    assert (frame["Difference (high)"] < 0).sum() == 1
    assert [target.conditions for target in charts.charts[0].targets] == [(f"site = {name}",) for name in frame.index]
