"""What is said about a policy, against counts that are worked out here from the rows."""

import re

import numpy as np
import pytest
from scipy.stats import binomtest

import errdash
from errdash.analyses.classification import present as classification
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection import present as rejection
from errdash.policy.policy import Decisions
from errdash.render.blocks import Control, Explorer, Section, Tiles, flatten_blocks
from errdash.report import slides, summary
from tests.support.data import binary, evaluation_of, rare

FRAME = binary(2000).assign(doubt=np.random.default_rng(5).random(2000))
IS_POSITIVE = FRAME.y_true == 1
REJECTING = {"variant": "doubt", "reject_threshold": 0.6}
RULES = {"band": {"band": (0.3, 0.7)}, "threshold": {"threshold": 0.4}}


def masks(rule):
    """The rows that pass and are flagged by the decision rule, and those that the reject rule accepts."""
    low, high = (0.3, 0.7) if rule == "band" else (0.4, 0.4)
    return FRAME.p < low, FRAME.p >= high, FRAME.doubt <= 0.6


def evaluate(**options):
    return evaluation_of(FRAME, {"wrongness": ["doubt"]}, **options)


def text_of(frame=FRAME, **options):
    roles = {"wrongness": ["doubt"]} if "doubt" in frame else {}
    return " ".join(errdash.evaluate(frame, **roles, **options).to_text(full=True).split())


def explorer_of(analysis, evaluation, key):
    blocks = flatten_blocks(analysis.blocks(evaluation))
    return next(block for block in blocks if isinstance(block, Explorer) and block.key == key)


def control_keys(blocks):
    for block in blocks:
        if isinstance(block, Section):
            yield from control_keys(block.blocks)
        elif isinstance(block, Control):
            yield block.key


@pytest.mark.parametrize("rule", RULES)
def test_the_overview_and_the_first_picture_count_the_whole_policy(rule):
    passes, flags, accepted = masks(rule)
    passed, flagged = passes & accepted, flags & accepted
    evaluation = evaluate(**RULES[rule], **REJECTING)
    lead, tiles, *_ = overview.blocks(evaluation)
    assert isinstance(tiles, Tiles)
    assert {tile.label: int(tile.value.replace(",", "")) for tile in tiles.items} == {
        "Passed": passed.sum(),
        "Missed": (passed & IS_POSITIVE).sum(),
        "Sent to review": (~passed & ~flagged).sum(),
        "Positives among them": (~passed & ~flagged & IS_POSITIVE).sum(),
        "Flagged": flagged.sum(),
        "False alarms": (flagged & ~IS_POSITIVE).sum(),
    }
    assert f"{flagged.sum()} are flagged, {(flagged & IS_POSITIVE).sum()} rightly" in lead.first
    counts = [(lane & kind).sum() for lane in (passed, flagged) for kind in (True, IS_POSITIVE)]
    opening = slides.slides(evaluation)[0]
    assert opening.panel(evaluation) is None
    for picture in (summary.build_picture(evaluation.focus), opening.still(evaluation.focus)):
        assert (picture.rows, list(picture.counts)) == (2000, counts)


def test_the_key_figures_of_a_band_count_its_reject_rule_too():
    passes, flags, accepted = masks("band")
    review, missed, alarms = summary.build_key_figures(evaluate(**RULES["band"], **REJECTING).focus)
    assert review.detail == f"{2000 - ((passes | flags) & accepted).sum():,} of 2,000 rows"
    assert missed.value == str((passes & accepted & IS_POSITIVE).sum())
    assert alarms.value == str((flags & accepted & ~IS_POSITIVE).sum())
    assert alarms.detail == f"of all {(flags & accepted).sum()} flags"


@pytest.mark.parametrize(("rule", "key"), [("band", "band"), ("threshold", "decision")])
def test_a_decisions_own_counts_say_that_they_come_first_and_how_it_ends(rule, key):
    passes, flags, accepted = masks(rule)
    reviewed = 2000 - ((passes | flags) & accepted).sum()
    ending = f"passes {(passes & accepted).sum()}, flags {(flags & accepted).sum()} and sends {reviewed:,} to review"
    explorer = explorer_of(classification, evaluate(**RULES[rule], **REJECTING), key)
    first = explorer.handles[0]
    assert all(stop.sentence.startswith("Before the reject rule") for stop in [first.current, *first.stops])
    assert "before the reject rule" in explorer.picture.title and ending in explorer.picture.caption
    assert f"In the end, of all 2,000 rows, the policy in force {ending}" in text_of(**RULES[rule], **REJECTING)
    assert "the reject rule" not in text_of(**RULES[rule])


def test_the_text_repeats_no_count_of_a_band_without_saying_that_it_comes_first():
    rejection_section = text_of(**RULES["band"], **REJECTING).split("Rejection ---------")[1]
    assert 0 <= rejection_section.find("A reject threshold on top") < rejection_section.find("The band, before the")


def test_the_table_of_a_band_ends_with_the_whole_policy():
    passes, flags, accepted = masks("band")
    table = errdash.evaluate(FRAME, wrongness=["doubt"], **RULES["band"], **REJECTING).table("zones")
    passed, flagged = (passes & accepted).sum(), (flags & accepted).sum()
    assert table["After the reject rule"].tolist() == [passed, 2000 - passed - flagged, flagged]


def test_under_a_band_every_share_names_its_rows_and_automated_is_of_all():
    passes, flags, _ = masks("band")
    outside = passes | flags
    explorer = explorer_of(rejection, evaluate(**RULES["band"], **REJECTING), "reject")
    handle = explorer.handles[0]
    for stop in [handle.current, *handle.stops[:-1:40]]:
        automated = (outside & (FRAME.doubt <= float(stop.threshold))).sum()
        share, of_what = stop.details[0].split("% ")
        assert (float(share), of_what) == (
            pytest.approx(100 * automated / outside.sum(), abs=0.051),
            "of rows outside the band",
        )
        reviewed, share = re.search(r"([\d,]+) to review, and ([\d.]+)% of all rows automated", stop.sentence).groups()
        assert (reviewed, float(share)) == (f"{2000 - automated:,}", pytest.approx(automated / 20, abs=0.051))
    assert explorer.picture.title.endswith("rows outside the band")
    assert explorer.charts[0].figure["layout"]["xaxis"]["title"]["text"] == "Rows outside the band<br>sent to review"


def test_a_guarantee_under_a_band_automates_a_share_of_all_rows():
    options = {"band": (0.3, 0.7), "max_error": 0.08}
    actions = errdash.evaluate(binary(4000), **options).to_dict()["models"][0]["actions"]
    (share,) = set(re.findall(r"([\d.]+)% of all rows can be automated", text_of(binary(4000), **options)))
    assert 0 < float(share) == pytest.approx((actions["pass"] + actions["flag"]) / 40, abs=0.051)


def test_only_what_was_certified_is_called_guaranteed():
    text = text_of(rare(), min_recall=0.8, min_precision=0.95, guaranteed=True)
    assert "(guaranteed for 80% recall)" in text and "at most 20% of the “1” rows are missed" in text
    assert "95% of the flags are right" not in text and "95% precision" not in text
    nothing = text_of(binary(30), min_recall=0.99, min_precision=0.99, guaranteed=True)
    assert "no target could be certified" in nothing and not re.search("guaranteed for|% certainty", nothing)
    uncertified = text_of(binary(60), max_error=0.001)
    assert "cannot certify" in uncertified and not re.search(
        "% of all rows can be automated|A guarantee covers", uncertified
    )


def test_a_tuned_target_gives_the_interval_to_expect():
    threshold = errdash.evaluate(binary(), min_recall=0.9).to_dict()["models"][0]["decision"]["threshold"]
    scores = binary().query("y_true == 1").p
    low, high = binomtest((scores >= threshold).sum(), len(scores)).proportion_ci(method="wilson")
    text = text_of(binary(), min_recall=0.9)
    assert f"no promise. On new rows, expect a recall of {low:.1%} to {high:.1%} (95% interval)" in text
    assert "guaranteed for" not in text


def test_too_few_rows_to_confirm_a_target_are_said_so():
    frame = binary(400).assign(part=["val", "test"] * 200)
    assert "There are too few rows to tell" in text_of(frame, min_recall=0.8, choose_on="part=val")


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({}, "adopt-review"),
        (RULES["threshold"], "adopt-review"),
        (RULES["band"], "use-rule"),
        ({"review_budget": 0.1}, "use-rule"),
        (RULES["band"] | REJECTING, "use-rule"),
    ],
)
def test_an_example_review_says_so_and_cannot_be_saved(options, offered):
    keys = control_keys(rejection.blocks(evaluate(**options)))
    assert [key for key in keys if key in ("use-rule", "adopt-review")] == [offered]
    assert ("is an example, and is not in force" in text_of(**options)) == (offered == "adopt-review")


@pytest.mark.parametrize("rule", RULES)
def test_moving_only_a_decision_threshold_decides_no_single_row(rule, monkeypatch):
    for method in ("actions", "flagged", "in_band"):
        monkeypatch.setattr(Decisions, method, lambda _: pytest.fail("This is a pass over the rows."))
    blocks = list(flatten_blocks(classification.blocks(evaluate(**RULES[rule]))))
    explorer = next(block for block in blocks if isinstance(block, Explorer))
    assert explorer.handles[-1].current.counts[0] == masks(rule)[1].sum()


def test_figures_take_the_users_noun():
    result = errdash.evaluate(binary(), row_name="claim")
    for name in ("scores", "gains", "ks", "after-test", "arc"):
        drawn = result.figure(name).to_json()
        assert "claims" in drawn.lower() and not re.search(r"\b[Rr]ows\b", drawn), name
