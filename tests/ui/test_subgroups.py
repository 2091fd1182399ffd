"""The choices of the Failures page reach the URL and the report."""

from tests.support.data import rare, with_sides
from tests.support.fallen import fallen_site
from tests.support.pages import opened, text_of


def test_chosen_columns_reach_the_report(stored):
    handle = stored(with_sides(1500))
    app = opened("failures", handle, tab="columns")
    assert "Subgroups of “site”" in text_of(app)
    app.multiselect(key="by-columns").set_value(["age", "device"]).run()
    by = app.session_state["choices"]["by"]
    refreshed = text_of(opened("failures", handle, tab="columns", by=by))
    assert "Subgroups of “age”" in refreshed and "Subgroups of “device”" in refreshed
    assert "no column “gone”" in text_of(opened("failures", handle, tab="columns", by='["gone"]'))
    report = opened("report", handle, by=by)
    assert "By “device”" in text_of(report) and "--by age --by device" in report.code[0].value


def test_a_rare_class_is_searched_for_misses_unless_asked_otherwise(stored):
    frame = rare(share=0.02)
    handle = stored(frame.assign(p=frame.p.mask((frame.y_true == 1) & (frame.channel == "app"), frame.p / 20)))
    assert "channel = app" in (text := text_of(opened("failures", handle))) and "are missed" in text
    assert "false alarms of “1”" in text_of(opened("failures", handle, weak_spots_in="false-alarms"))


def test_by_column_sets_the_model_in_focus_against_the_baseline(stored):
    handle = stored(fallen_site())
    text = text_of(opened("failures", handle, tab="columns", model="new"))
    assert "“new” is worse than “old” for “C”" in text and "Accuracy by “site”" in text
    assert "Accuracy by “site”" not in text_of(opened("failures", handle, tab="columns", model="old"))


def test_compare_shows_where_it_got_worse_and_the_chosen_subgroups(stored):
    text = text_of(opened("compare", stored(fallen_site()), model="new", by='["site", "age"]'))
    assert "“new” got worse where site = C" in text and "Where “new” is worse than “old”" in text
    assert "Accuracy by “site”" in text and "Accuracy by “age”" in text
