"""Label sets on the Rejection page."""

from tests.support.data import binary, multiclass
from tests.support.pages import opened, text_of


def test_the_toggle_pools_the_classes_for_this_visitor_alone(stored):
    handle = stored(multiclass())
    app, other = (opened("rejection", handle, set_coverage="0.9") for _ in range(2))
    assert "in each of the model's classes" in text_of(app)
    next(toggle for toggle in app.toggle if toggle.label == "In each class").set_value(False).run()
    assert "but not in each class" in text_of(app)
    assert "but not in each class" not in text_of(other.run())


def test_a_threshold_left_from_another_page_can_be_put_aside(stored):
    app = opened("rejection", stored(binary()), set_coverage="0.9", best_f1="1")
    assert "each say what a row's answer is" in text_of(app) and "labels on average" not in text_of(app)
    app.button("sets-without-decision").click().run()
    assert "labels on average" in text_of(app)


def test_too_few_rows_are_said_and_the_coverage_can_still_be_changed(stored):
    app = opened("rejection", stored(multiclass(100)), set_coverage="0.99")
    assert "need 150 rows" in text_of(app) and "example" not in text_of(app)
    next(field for field in app.number_input if field.label.startswith("Coverage")).set_value(80).run()
    assert "labels on average" in text_of(app)


def test_the_report_offers_their_section_only_where_there_are_sets(stored):
    handle = stored(multiclass(200))
    assert "Label sets" not in [box.label for box in opened("report", handle).checkbox]
    assert "Label sets" in [box.label for box in opened("report", handle, set_coverage="0.8").checkbox]


def test_the_box_that_saves_the_rule_names_the_sets(stored):
    text = text_of(opened("rejection", stored(multiclass()), set_coverage="0.9"))
    assert "whose set is just the predicted label" in text.partition("Use this rule")[2]
