"""The New data topic, for every kind of model output."""

import re

import pandas as pd
import pytest
from plotly import graph_objects

import errdash
from errdash.analyses.new_data import present as new_data
from errdash.applying.monitoring import monitor
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.words import Words
from errdash.options import Options
from errdash.render.blocks import Charts, flatten_blocks
from errdash.report import text
from errdash.study.loading import load
from tests.support.data import binary
from tests.support.rules import OUTPUTS, decided_by, reloaded, wide_table

NEW = wide_table(1).assign(day=pd.date_range("2025-01-01", periods=400, freq="6h"))
UNLABELLED = NEW.drop(columns=["y", "ok", "animal", "index", *NEW.filter(regex="^(is|has)_")])
RULES = [(kind, {"review_budget": 0.2}) for kind in ("confidence", "logits", "multi-label", "graded")] + [
    ("raw", {"best_f1": True}),
    ("one-among-many", {"min_recall": 0.8, "ignore": ["guess", "said"]}),
    ("probabilities", {"band": (0.2, 0.7), "review_budget": 0.1}),
]


@pytest.mark.parametrize(("kind", "asked"), RULES)
def test_the_text_counts_the_decisions_and_the_charts_are_valid(kind, asked):
    options = Options.of(OUTPUTS[kind] | asked)
    rule = reloaded(Evaluation.of(load(wide_table(), options), options))
    for rows in (NEW, UNLABELLED, UNLABELLED.head(1), UNLABELLED.where(UNLABELLED.isna()).assign(id=range(400))):
        decided = decided_by(rule, rows)
        blocks = list(flatten_blocks(new_data.blocks(rule, decided, monitor(rule, decided))))
        printed = text.write_blocks(blocks)
        counts = [int(number) for number in re.findall(r"\d+", printed.partition(".")[0])]
        assert sorted(counts) == sorted([len(rows), *filter(None, decided.rows().decision.value_counts())])
        assert ("Observed on" in printed) == (rows is NEW) and not re.search(r"\b(nan|None)\b", printed)
        if rows is NEW:
            for chart in (chart for block in blocks if isinstance(block, Charts) for chart in block.charts):
                graph_objects.Figure(chart.figure)


def test_the_users_noun_stands_everywhere_but_in_their_own_text():
    labelled, new = (rows.assign(y=rows.y.map({0: "back", 1: "front {rows}"})) for rows in (wide_table(), NEW))
    options = Options.of(
        {"truth": "y", "probabilities": ["p"], "score_label": "front {rows}", "positive": "front {rows}"}
        | {"min_recall": 0.5, "max_error": 0.3}
    )
    rule = reloaded(Evaluation.of(load(labelled[["y", "p"]], options), options))
    decided = decided_by(rule, new.assign(p=new.p**0.1))
    blocks = list(
        flatten_blocks(new_data.blocks(rule, decided, monitor(rule, decided), Words(row="{seat}", rows="{seats}")))
    )
    printed = " ".join(text.write_blocks(blocks).split())
    assert "of the scored {seats} are predicted as “front {rows}”" in printed
    assert "Errors among accepted {seats} of at most 30.0%" in printed and "On new {seats}, expect" in printed
    figures = [chart.figure for block in blocks if isinstance(block, Charts) for chart in block.charts]
    assert not re.search(r"\brows?\b", f"{printed} {figures}".replace("front {rows}", ""), re.IGNORECASE)


@pytest.mark.parametrize(("is_guaranteed", "kind"), [(True, "promised"), (False, "target")])
def test_a_bands_bound_stands_beside_the_recall_that_counts_its_reviews(is_guaranteed, kind):
    rule = errdash.evaluate(binary(5000), min_recall=0.9, min_precision=0.8, guaranteed=is_guaranteed).rule()
    printed = rule.apply(binary(seed=1)[["p"]]).to_text(full=True)
    assert re.search(rf"Positives flagged or reviewed .*{kind} at least 90.0%", printed)
    assert re.search(rf"Precision .*{kind} at least 80.0%", printed)
    assert printed.count("at least 90.0%") == 1 and "Recall" not in printed
