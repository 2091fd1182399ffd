"""What the default view leaves out, and what its signs claim."""

import pytest

import errdash
from errdash.metrics.estimate import Estimate
from errdash.topics.guessing import against_guessing
from errdash.ui import navigation
from tests.support.data import multiclass


@pytest.mark.parametrize(
    ("guessing", "if_higher_is_better", "if_lower_is_better"),
    [(0.3, "better", "worse"), (0.4, "unclear", "unclear"), (0.55, "unclear", "unclear"), (0.7, "worse", "better")],
)
def test_a_sign_needs_the_whole_interval(guessing, if_higher_is_better, if_lower_is_better):
    estimate = Estimate(0.5, 0.4, 0.6)
    assert against_guessing(estimate, guessing) == if_higher_is_better
    assert against_guessing(estimate, guessing, higher_is_better=False) == if_lower_is_better
    assert against_guessing(Estimate(0.5), guessing) == ""


def test_the_groups_hold_every_page_in_order():
    assert [key for keys in navigation.GROUPS.values() for key in keys] == list(navigation.PAGES)


def test_folded_figures_stay_in_the_text():
    text = " ".join(errdash.evaluate(multiclass(), recalibrate=True).to_text().split())
    assert all(word in text for word in ("ECE", "Log loss", "Miscalibration", "divide the logits", "AUGRC"))
