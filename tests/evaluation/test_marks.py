"""The rows that a mark opens add up to the count that it shows."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from errdash.analyses.analysis import blocks_of
from errdash.analyses.calibration import present as calibration
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.classification.present import confusion_chart
from errdash.analyses.decision.compute import has_two_rules
from errdash.analyses.decision.explorer import build_final_tiles
from errdash.analyses.subgroups import present as subgroups
from errdash.data.conditions import Condition
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.selection import match_selection
from errdash.options import Options
from errdash.render.blocks import Charts, Explorer, Table, Tiles, catch_problems, flatten_blocks
from errdash.wording import whole
from tests.property.cases import draw_case, seeds
from tests.support.data import study_of


def evaluate(source, **keywords):
    return Evaluation.of(study_of(source, **keywords), Options(**keywords))


def list_blocks(evaluation):
    """Return the blocks of every page, and of the views that a page's controls lead to."""
    model = evaluation.focus
    pages = [blocks_of(analysis, evaluation) for analysis in ANALYSES.values() if analysis.applies(model)]
    for binning in ("equal count", "equal ratio", "isotonic"):
        pages += [calibration.blocks(evaluation, for_positive, binning) for for_positive in {False, model.has_positive}]
    pages += [
        subgroups.blocks(model, column, column) for column in ("age", "clinic") if column in model.test_rows.table
    ]
    for rival in evaluation.rivals:
        pages.append(ANALYSES["comparison"].blocks(evaluation, rival=rival))
    if has_two_rules(model):
        pages.append([Tiles(build_final_tiles(model))])
    return [block for page in pages for block in flatten_blocks(catch_problems(page))]


class Checker:
    """Reads each count off the figure, the tile or the table, and notes the kinds of mark that it has checked."""

    def __init__(self, evaluation):
        self.evaluation, self.seen = evaluation, Counter()

    def count(self, target, *, is_weighted=True, without=None):
        model = next((model for model in self.evaluation.models if model.name == target.model), self.evaluation.focus)
        selection = tuple(part for part in target.selection if part.column != without)
        if without and model.policy.band:
            selection += (Condition("@zone", "≠", "review"),)
        is_selected = match_selection(self.evaluation.about(model), selection)
        mass = model.test_rows.sampling.mass
        return is_selected.sum() if mass is None or not is_weighted else mass[is_selected].sum()

    def expect(self, kind, target, shown, **how):
        self.seen[kind] += 1
        assert self.count(target, **how) == pytest.approx(shown, abs=1e-6), (kind, target)

    def expect_text(self, kind, target, text):
        self.seen[kind] += 1
        rows = self.count(target)
        assert text in {whole(rows), whole(rows * (1 + 1e-9)), whole(rows * (1 - 1e-9))}, (kind, target)

    def check_blocks(self, blocks):
        for at, block in enumerate(blocks):
            following = next((later for later in blocks[at + 1 :] if not isinstance(later, Charts)), None)
            if isinstance(block, Tiles):
                self.check_tiles(block.items)
            if isinstance(block, Explorer):
                self.check_tiles(block.now()[1])
                self.check_picture(block.picture)
            for chart in block.charts if isinstance(block, Charts | Explorer) else ():
                if chart.figure is not None:
                    self.check_chart(chart, following)
        return self.seen

    def check_tiles(self, tiles):
        for tile in tiles:
            if tile.target:
                self.expect_text(tile.label, tile.target, tile.value)

    def check_picture(self, picture):
        if not picture.targets:
            return
        lanes = list(zip(picture.counts[::2], picture.counts[1::2], strict=True))
        lanes.insert(picture.rest, np.subtract((picture.rows, picture.events), np.sum(lanes, axis=0)))
        counts = [count for rows, events in lanes for count in (rows, events, rows - events)]
        for target, count in zip(picture.targets, counts, strict=True):
            self.expect("picture", target, count)

    def check_chart(self, chart, following):
        if chart.key == "matrix":
            for target, text in zip(chart.targets, np.ravel(chart.figure["data"][0]["text"]), strict=True):
                if target is None:
                    assert text in ("", "0")
                else:
                    self.expect_text("matrix", target, text)
        for trace in chart.figure["data"] if chart.targets else ():
            for at, place in enumerate(map(int, trace.get("ids", ()))):
                if isinstance(following, Table) and following.columns[0].name == "Subgroup":
                    assert trace["y"][at] == place
                    self.expect("subgroup", chart.targets[place], following.columns[1].values[place], is_weighted=False)
                else:
                    self.check_mark(chart.key, chart.targets[place], trace, at)

    def check_mark(self, key, target, trace, at):
        if key in ("reliability", "calibration-line"):
            kind = "bin of another model" if target.model not in ("", self.evaluation.focus.name) else "bin"
            self.expect(kind, target, trace["y"][at] if trace["type"] == "bar" else trace["customdata"][at][0])
        elif key == "class-scores":
            self.expect("histogram", target, trace["customdata"][at])
        elif key == "mix-ups":
            self.expect("suspects", target, trace["x"][at], is_weighted=False)
        elif key == "pairs":
            self.expect("pair", target, trace["x"][at])
        else:  # the bar is the share that the mistakes have of their class or subgroup
            assert key in ("worst", "breakdown")
            among = self.count(target, without=target.selection[-1].column)
            self.expect(key, target, trace["x"][at] * among)


def check_marks(evaluation):
    return Checker(evaluation).check_blocks(list_blocks(evaluation))


@pytest.mark.parametrize("seed", seeds(3))
def test_every_mark_opens_the_rows_that_it_counts(seed):
    case = draw_case(seed)
    print(case)
    evaluation = evaluate(case.source, **case.keywords)
    seen = check_marks(evaluation)
    assert seen["bin"] or seen["histogram"] or seen["picture"]


def draw_weak_site(seed):
    """Return rows that are worse at one site, with rounded scores that lie on the edges of bins."""
    random, count = np.random.default_rng(seed), 3000
    shared = np.random.default_rng(0)  # the models have the same rows
    truth, site = shared.random(count) < 0.4, shared.choice(["a, b", 'say "c"', "d = e"], count)
    margin = np.where(site == "d = e", 0.05, 0.3) * np.where(truth, 1, -1)
    score = (0.5 + margin + random.normal(0, 0.2, count)).clip(0, 1).round(2)
    labels = np.where(truth, "in, <b>", "not in")
    return pd.DataFrame({"id": np.arange(count), "truth": labels, "score": score, "site": site})


@pytest.mark.parametrize(
    ("options", "tiles"),
    [
        ({}, {"True positives", "Errors caught", "matrix", "pair", "worst", "Fixed", "Broken"}),
        ({"threshold": 0.35, "weak_spots_in": "misses"}, {"False negatives", "Accepted", "matrix", "Fixed"}),
        ({"review_budget": 0.2, "weak_spots_in": "false-alarms"}, {"Errors missed"}),
        ({"band": (0.4, 0.6), "review_budget": 0.1}, {"Passed", "Positives among them", "False alarms", "Accepted"}),
    ],
)
def test_each_kind_of_mark_has_rows(options, tiles):
    frames = {"old": draw_weak_site(1), "new = best": draw_weak_site(2)}
    seen = check_marks(evaluate(frames, truth="truth", score="score", score_label="in, <b>", by=["site"], **options))
    assert set(seen) >= tiles | {"histogram", "bin", "bin of another model", "picture", "breakdown", "subgroup"}


def test_a_thousand_classes_have_targets_only_for_the_pairs_that_are_drawn():
    random = np.random.default_rng(0)
    truth = np.tile(np.arange(1000), 5)
    predicted = np.where(random.random(len(truth)) < 0.5, truth, random.integers(0, 1000, len(truth)))
    frame = pd.DataFrame({"y_true": [f"c{code}" for code in truth], "y_pred": [f"c{code}" for code in predicted]})
    evaluation = evaluate(frame)
    chart = confusion_chart(evaluation.focus)
    assert len(chart.targets) == Checker(evaluation).check_blocks([Charts("", [chart])])["pair"] == 15
