"""The New data page and its files, without a browser."""

import gc
import re
import weakref
from dataclasses import replace

import numpy as np
import pytest

from errdash.applying.rule import SavedRule
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study.study import NewData, Source, Study
from errdash.tables.load import load_bytes
from errdash.ui import new_files, url_options
from errdash.ui.files import File, wrap_unread
from errdash.ui.store import STORE, Gone, Store
from tests.support.data import binary, study_of, with_sides
from tests.support.pages import opened, text_of

NEW = with_sides(900, seed=1, weak=False)
UNLABELLED = NEW.drop(columns="y_true")


def uploaded(frame, name="new.csv"):
    return load_bytes(frame.to_csv(index=False).encode(), name)


def saved(**choices):
    return SavedRule.of(url_options.evaluate(study_of(binary()), choices)[0])


def rule_file(**choices):
    return wrap_unread(saved(**choices).to_json().encode(), "rule.json", {})


@pytest.fixture
def shown():
    handles = []

    def open_page(study, page="new_data", **choices):
        handles.append(STORE.put(study))
        return opened(page, handles[-1], **choices)

    yield open_page
    for handle in handles:
        STORE.forget(handle)


def test_a_saved_rule_needs_no_labelled_file_and_a_row_without_a_score_goes_to_review(shown):
    rows = UNLABELLED.assign(p=UNLABELLED.p.mask(UNLABELLED.index < 7))
    text = text_of(shown(Study((), NewData(uploaded(rows), (), rule_file(band="0.2,0.7")))))
    passed, flagged = (rows.p < 0.2).sum(), (rows.p >= 0.7).sum()
    assert f"the rule passes {passed}, flags {flagged} and sends {900 - passed - flagged} to review" in text
    assert "7 without a score" in text and "nothing without labels can see it" in text and "By “day”" in text


def test_the_rule_in_force_follows_the_choices_and_a_saved_one_does_not(shown):
    study = replace(study_of(binary()), new_data=NewData(uploaded(UNLABELLED)))
    both = replace(study, new_data=replace(study.new_data, rule_file=rule_file(threshold="0.9")))
    for held, choices, threshold in (
        (study, {"threshold": "0.3"}, 0.3),
        (study, {"threshold": "0.6"}, 0.6),
        (both, {"threshold": "0.6"}, 0.9),
        (both, {"threshold": "0.6", "which_rule": "in-force"}, 0.6),
    ):
        assert f"flags {(NEW.p >= threshold).sum()}." in text_of(shown(held, **choices))


def test_labels_show_whether_the_promise_held_unless_only_reviewed_rows_have_them(shown):
    def text(rows):
        return text_of(shown(Study((), NewData(uploaded(rows), (), rule_file(max_error="0.15")))))

    assert "at most 15.0%: broken" in text(NEW.assign(y_true=1 - NEW.y_true))
    assert "not a fair sample" in text(NEW.assign(y_true=NEW.y_true.where(np.abs(NEW.p - 0.5) < 0.05).astype("Int64")))


def test_a_file_without_labels_is_offered_as_new_data(shown):
    waiting = Source.read(uploaded(UNLABELLED[["p"]].assign(id=range(900))), Roles())
    app = shown(Study((*study_of(binary()).sources, waiting)), "data", threshold="0.5")
    next(button for button in app.button if button.label == "Use it as new data").click().run()
    assert f"flags {(NEW.p >= 0.5).sum()}." in text_of(app)


def test_a_file_that_does_not_fit_the_rule_replaces_nothing():
    study = Study((), NewData(uploaded(UNLABELLED), (), rule_file(threshold="0.5")))
    with pytest.raises(InputError, match=r"other\.csv.*“p”.*keeps the files"):
        new_files.take_in({"rows": uploaded(UNLABELLED.drop(columns="p"), "other.csv")}, saved(threshold="0.5"), study)


def test_batches_of_labels_add_up_and_go_one_at_a_time(shown):
    rows, rule = NEW.assign(id=range(900))[["id", "p", "y_true"]], saved(threshold="0.5")
    first, again, second = (
        uploaded(part[["id", "y_true"]], "labels.csv") for part in (rows[:300], rows[:300], rows[200:700])
    )
    study = Study((), NewData(uploaded(rows[["id", "p"]]), (), rule_file(threshold="0.5")))
    for batch in (first, again, second):
        study = new_files.add_labels([batch], rule, study).study
    assert study.new_data.truth_files == (first, second)
    with pytest.raises(InputError, match=r"labels\.csv and other\.csv give different labels.*keeps those"):
        new_files.add_labels(
            [uploaded(rows[:50].assign(y_true=1 - rows.y_true)[["id", "y_true"]], "other.csv")], rule, study
        )
    app = shown(study)
    assert "Observed on the 700 rows" in text_of(app)
    assert "Observed on the 500 rows" in text_of(app.button("remove-new-1").click().run())


def test_forgetting_takes_only_the_owners_batch():
    rows, mine, theirs = (uploaded(NEW[:size]) for size in (900, 10, 20))
    store = Store(1 << 30, 60)
    first = store.put(Study((), NewData(rows, (mine,))), "a", browser="me")
    second = store.put(Study((), NewData(rows, (mine, theirs))), "b", first, browser="colleague")
    store.forget(second, "colleague")
    assert store.get(first).new_data.truth_files == (mine,)
    assert Study((), NewData(rows, (mine, theirs))).without({mine}).new_data.truth_files == (theirs,)


def test_a_rule_is_recognised_by_its_content_even_when_cut_short():
    text = saved(threshold="0.5").to_json().encode()
    assert File.of("x.csv", text).is_rule and File.of("x", text[:100]).is_rule
    assert not File.of("rule.json", b'[{"note": "errdash rule", "p": 0.3}]').is_rule


def test_new_data_count_against_the_store_and_forgetting_frees_them():
    rows = uploaded(UNLABELLED)
    with pytest.raises(InputError, match="no room"):
        Store(rows.nbytes, 60).put(Study((), NewData(rows)), "a")
    store, held = Store(1 << 30, 60), weakref.ref(rows)
    first = store.put(study_of(binary()), "a")
    second = store.put(replace(store.get(first), new_data=NewData(rows)), "a", first)
    assert store.get(first).new_data.rows is None
    store.forget(second)
    del rows
    gc.collect()
    assert held() is None and store.used == 0
    with pytest.raises(Gone):
        store.get(second)


def test_without_a_rule_in_force_nothing_is_decided_until_one_is_chosen(shown):
    app = shown(replace(study_of(binary()), new_data=NewData(uploaded(UNLABELLED))))
    assert "These rows need a rule" in text_of(app) and not app.get("download_button")
    assert app.button("choose-classification").label == "Choose a threshold or a band"
    text = text_of(app.button("adopt-review").click().run())
    threshold = float(re.search(r"Review: .*?≥ ([\d.]+) \(a budget of 10%", text)[1])
    assert f"sends {(np.maximum(NEW.p, 1 - NEW.p) < threshold).sum()} to review" in text.split("New data", 1)[1]


def test_the_page_counts_the_rows_outside_the_filter(shown):
    labelled = study_of(with_sides(900, seed=2, weak=False))
    rule = SavedRule.of(url_options.evaluate(labelled, {"threshold": "0.5", "where": '["day >= 2000-01-01"]'})[0])
    rows = UNLABELLED.assign(day=UNLABELLED.day.mask(UNLABELLED.index < 7))
    text = text_of(shown(Study((), NewData(uploaded(rows), (), wrap_unread(rule.to_json().encode(), "r.json", {})))))
    assert "Sent 7 rows outside the rule" in text


def test_a_file_that_waits_for_its_labels_keeps_its_cells():
    source = File.of("new.csv", b"id,p\n1.1,0.90\n1.10,0.2\n007,0.4\n").source({}, Roles())
    assert new_files.lacks_labels(source)
    rows = new_files.decide_rows(NewData(source.upload), saved(threshold="0.5")).rows()
    assert rows[["id", "p"]].to_numpy().tolist() == [["1.1", "0.90"], ["1.10", "0.2"], ["007", "0.4"]]


def test_the_rule_is_shown_in_the_chosen_dialect(shown):
    app = shown(
        study_of(binary().rename(columns={"p": "Prob"})), "classification", threshold="0.4", sql_dialect="spark"
    )
    app.session_state["rule-code"] = True
    app.run()
    assert "Dialect" in [box.label for box in app.selectbox]
    assert app.code[0].value.startswith("CASE WHEN `Prob` >= 0.4")


def test_small_scores_under_a_rule_on_percentages_can_be_confirmed(shown):
    labelled = binary().assign(p=lambda frame: (100 * frame.p).round(1))
    study = replace(study_of(labelled), new_data=NewData(uploaded(UNLABELLED)))
    app = shown(study, threshold="0.5")
    assert "every new score lies from 0 to 1" in text_of(app)
    flagged = (NEW.p >= 0.5).sum()
    assert f"flags {flagged}." in text_of(app.button("same-units").click().run())


def test_a_band_says_how_its_counts_take_rows_without_an_answer(shown):
    study = study_of(binary().assign(p=lambda frame: frame.p.mask(frame.index < 30)))
    text = text_of(shown(study, "overview", band="0.2,0.7"))
    assert "The 30 without an answer always go to review; rates and costs count them as misses" in text
