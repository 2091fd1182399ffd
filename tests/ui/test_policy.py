"""The line above every page states the whole policy, each part switches off there, and what is saved is that policy."""

from importlib import resources

import pandas as pd
import pytest

import errdash
from errdash import examples
from errdash.ui import files, navigation, show
from tests.support.data import binary, with_sides
from tests.support.pages import opened, plain, text_of

FILTER = '["age > 40"]'
WHOLE_POLICY = {"min_recall": "0.93", "min_precision": "0.85", "review_budget": "0.07", "where": FILTER}


def policy_line(app):
    bodies = (element.proto.body for element in app.main.get("html"))
    return plain(" ".join(body for body in bodies if 'class="ed-decision"' in body))


def button_keys(app):
    return {button.key for button in app.button}


@pytest.fixture
def downloads(monkeypatch):
    """By key, the file's name and content for each download that a page offers. AppTest cannot fetch them."""
    offered = {}

    def record(label, key, name, build, **look):
        offered[key] = name, build()

    monkeypatch.setattr(files, "draw_download", record)
    return offered


def test_every_page_states_every_part_and_has_its_switch(stored):
    handle = stored(frame := with_sides(600))
    for page in navigation.list_pages():
        app = opened(page, handle, **WHOLE_POLICY)
        for part in ("93% recall", "a budget of 7%", "Filter on: age > 40", f"Of all {(frame.age > 40).sum()} rows"):
            assert part in policy_line(app)
        assert {"decision-off", "rejection-off", "filter-off"} <= button_keys(app)


def test_a_filter_says_when_it_chooses_the_rule_anew(stored):
    handle, where = stored(with_sides(600)), WHOLE_POLICY["where"]
    assert "chosen anew" in policy_line(opened("overview", handle, where=where, review_budget="0.1"))
    assert "chosen anew" not in policy_line(opened("overview", handle, where=where, reject_threshold="0.7"))


@pytest.mark.parametrize("part", ["decision", "rejection", "filter"])
def test_a_switch_ends_only_its_own_part(part, stored):
    signs = {"decision": "93% recall", "rejection": "a budget of 7%", "filter": "Filter on"}
    app = opened("overview", stored(with_sides(600)), **WHOLE_POLICY)
    line = policy_line(app.button(f"{part}-off").click().run())
    assert [name for name, sign in signs.items() if sign not in line] == [part]
    assert f"{part}-off" not in button_keys(app)


@pytest.mark.parametrize("decision", [{}, {"threshold": "0.3"}])
@pytest.mark.parametrize("rejection", [{"max_error": "0.15"}, {"reject_threshold": "0.7"}])
def test_the_reject_rule_switches_off_under_any_decision(decision, rejection, stored):
    app = opened("calibration", stored(binary()), **decision, **rejection)
    before = policy_line(app)
    after = policy_line(app.button("rejection-off").click().run())
    assert before.startswith(f"{after} Review:") and "review" not in after.lower()


def test_what_was_typed_outlasts_its_switch(stored):
    app = opened("rejection", stored(with_sides(600)), **WHOLE_POLICY)
    before = policy_line(app)
    for part in ("decision", "rejection", "filter"):
        app.button(f"{part}-off").click().run()
    assert policy_line(app) == "Decision: the model's predictions."
    app.segmented_control("reject-way").set_value("Review budget").run()
    app.button("set-threshold").click().run()
    app.segmented_control("decision-way").set_value("Band").run()
    app.session_state["filter"] = True
    app.run().button("filter-again").click()
    assert policy_line(app.run()) == before


@pytest.mark.parametrize(
    ("act", "origin"),
    [
        (lambda app: app.button("adopt-review").click(), "a budget of 10%"),
        (lambda app: app.segmented_control("reject-way").set_value("Review budget"), "a budget of 10%"),
        (lambda app: app.number_input("review_budget").set_value(25), "a budget of 25%"),
    ],
)
def test_the_example_review_is_not_in_force_until_it_is_chosen(act, origin, stored, downloads):
    app = opened("rejection", stored(binary()))
    assert app.segmented_control("reject-way").value is None and app.number_input("review_budget").value is None
    assert "Review" not in policy_line(app) and not downloads
    act(app).run()
    assert origin in policy_line(app) and app.segmented_control("reject-way").value == "Review budget"
    assert "download-rule" in downloads and "adopt-review" not in button_keys(app)


def test_a_guarantee_and_then_a_band_are_saved_as_the_page_states_them(stored, downloads, tmp_path):
    frame = binary(4000)
    app = opened("rejection", stored(frame))
    app.segmented_control("reject-way").set_value("Guarantee").run()
    chosen = dict(app.session_state["choices"])
    app = opened("classification", chosen.pop("data"), **chosen)
    app.segmented_control("decision-way").set_value("Band").run()
    line = policy_line(app)
    assert "tuned for 90% recall" in line and "guaranteed for at most" in line
    assert f"Use this rule {line.partition(' Of all ')[0]}" in text_of(app)

    (tmp_path / "rule.json").write_text(downloads["download-rule"][1], encoding="utf-8")
    applied = errdash.Rule.load(tmp_path / "rule.json").apply(frame.drop(columns="y_true"))
    counts = applied.rows().decision.value_counts()
    assert f"passes {counts['pass']:,}, flags {counts['flag']:,} and sends {counts['review']:,} to review" in line


def test_a_rule_learned_on_the_payments_can_be_chosen_on_validation_saved_and_applied(stored, downloads, tmp_path):
    folder = resources.files(examples)
    handle = stored(pd.read_csv(folder / "payments.csv"))
    app = opened("error_detection", handle)
    assert app.multiselect[0].value == ["amount", "date", "channel"]
    next(button for button in app.button if button.label == "Learn").click().run()
    learned = app.session_state["choices"]["learn"]
    app = opened("rejection", handle, learn=learned, variant="learned", review_budget="0.1")
    downloads.clear()
    app.button("use-split").click().run()
    assert "split = validation" in policy_line(app)

    (tmp_path / "rule.json").write_text(downloads["download-rule"][1], encoding="utf-8")
    new_rows = pd.read_csv(folder / examples.NEXT_PAYMENTS).head(500)
    decisions = errdash.Rule.load(tmp_path / "rule.json").apply(new_rows).rows()
    assert "learned" in downloads["download-rule"][1] and set(decisions.decision) == {"accept", "review"}


def test_the_column_that_rows_are_chosen_on_is_no_suggested_feature(stored):
    handle = stored(with_sides(600))
    assert "age" in opened("error_detection", handle).multiselect[0].value
    assert "age" not in opened("error_detection", handle, choose_on=FILTER).multiselect[0].value


def test_a_variant_that_is_gone_does_not_keep_the_rule_on_the_page_from_being_saved(stored, downloads):
    handle = stored(binary())
    opened("rejection", handle, review_budget="0.1")
    plain_rule = downloads.pop("download-rule")
    opened("rejection", handle, review_budget="0.1", variant="learned")
    assert downloads["download-rule"] == plain_rule


@pytest.mark.parametrize(
    ("page", "choices"),
    [("failures", {"tab": "rows", "band": "0.3,0.7"}), ("calibration", {}), ("compare", {"rows": "[]"})],
)
def test_a_csv_says_in_its_name_that_it_is_filtered(page, choices, stored, downloads):
    frame = with_sides(600)
    handle = stored({"first": frame, "second": frame.assign(p=frame.p**2)})
    opened(page, handle, **choices)
    names = {key: name for key, (name, _) in downloads.items()}
    opened(page, handle, where=FILTER, **choices)
    assert names and all(downloads[key][0].startswith(name.replace(".csv", "-where-")) for key, name in names.items())


@pytest.mark.parametrize(
    ("page", "tab"),
    [(page, "") for page in ("overview", "classification", "error_detection", "rejection", "calibration")]
    + [("failures", tab) for tab in ("spots", "columns", "classes")],
)
def test_every_table_and_figure_is_stamped(page, tab, stored, monkeypatch):
    drawn = []
    monkeypatch.setattr(show, "copy_control", lambda table, *_: drawn.append(table))
    monkeypatch.setattr(show, "panel", lambda block, **_: drawn.extend(block.charts))
    opened(page, stored({"zebra": with_sides(1500).assign(constant=1)}), tab=tab)
    assert {part.stamp.model for part in drawn} == {"zebra"}
