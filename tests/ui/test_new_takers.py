"""What New data asks for under the newer kinds of rule, and what is said before one is saved."""

from dataclasses import replace

import pytest

from errdash.applying.rule import SavedRule
from errdash.options import Options
from errdash.problems import InputError
from errdash.study.study import NewData, Study
from errdash.tables.load import load_frame
from errdash.ui import new_files, url_options
from errdash.ui.files import wrap_unread
from errdash.ui.store import STORE
from tests.support.data import study_of
from tests.support.pages import opened, text_of
from tests.support.takers import ROLES, two_models

SMALL, LARGE = two_models()
NEW, NEW_LARGE = map(load_frame, two_models(400, seed=1))


@pytest.fixture(scope="module")
def labelled():
    return study_of({"small": SMALL, "large": LARGE}, **ROLES)


def show(study, page="new_data", **choices):
    handle = STORE.put(study)
    app = opened(page, handle, **choices)
    STORE.forget(handle)
    return text_of(app)


def alone_with_rule(labelled, **choices):
    rule = SavedRule.of(url_options.evaluate(labelled, {"model": "small", **choices})[0])
    return rule, Study((), NewData(NEW, (), wrap_unread(rule.to_json().encode(), "rule.json", {})))


def test_the_reference_is_asked_for_only_where_it_is_not_loaded(labelled):
    rule, study = alone_with_rule(labelled, variant="neighbours", review_budget="0.2")
    assert "This rule needs its reference" in show(study)
    assert "Of 400 new rows" in show(replace(labelled, new_data=study.new_data))
    with pytest.raises(InputError, match="other contents"):
        new_files.take_reference(NEW_LARGE, rule, study)
    assert "Of 400 new rows" in show(new_files.take_reference(load_frame(SMALL), rule, study).study)


def test_a_cascade_is_judged_once_the_other_models_answers_are_there(labelled):
    rule, study = alone_with_rule(labelled, defer_to="large", max_error="0.2")
    assert "cannot be judged" in show(study)
    with pytest.raises(InputError, match="keeps the files that it had"):
        new_files.take_fallback_file(load_frame(SMALL[["id"]]), rule, study)
    answered = new_files.take_fallback_file(NEW_LARGE, rule, study).study
    assert "cannot be judged" not in (text := show(answered)) and "Errors among final answers of at most 20.0%" in text
    to_another = replace(rule, policy=replace(rule.policy, cascade=replace(rule.policy.cascade, to="huge")))
    assert new_files.find_fallback_file(answered.new_data, to_another) is None
    assert answered.new_data.without({NEW}).fallback_file is None


def test_sets_in_force_are_applied(labelled):
    text = show(replace(labelled, new_data=NewData(NEW)), model="small", set_coverage="0.9")
    assert "Coverage of 90%" in text and "Coverage by class" in text


def test_the_words_in_a_rule_are_told_beside_its_button():
    labelled = study_of(two_models(is_misled=True)[0], **ROLES)
    choices = url_options.choices_for(Options(review_budget=0.2, learn={"said": ["message"]}))
    assert "words or word pairs from the texts" in show(labelled, "rejection", **choices, variant="said")
    assert "word pairs from the texts" not in show(labelled, "rejection", **choices)
