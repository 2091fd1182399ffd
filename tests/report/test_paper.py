"""Bands, figures for print, copies of tables and the methods."""

import base64
import json
import re
import zlib

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score

import errdash
from errdash.analyses.calibration import present as calibration
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import present as comparison
from errdash.analyses.errors import present as errors
from errdash.metrics.curves import compute_bands
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from errdash.render import export, markup
from errdash.render.blocks import Charts, Column, Mean, Table, Tiles, flatten_blocks
from errdash.report import provenance
from errdash.wording import number
from tests.support.data import binary, evaluation_of, multiclass, rare, view_of, with_sides

GAP, SHARE = 1.2, 0.3


def sampled(design, generator, rows=400):
    """Normal scores, GAP apart. Under weights, two in three of the low scores are left out."""
    truth = generator.random(rows) < SHARE
    scores = generator.normal(GAP * truth)
    if design == "groups":
        return Sweep.of(scores.repeat(4), truth.repeat(4), Sampling(groups=np.arange(rows).repeat(4)))
    if design == "weights":
        weights = np.where(scores < 0.3, 3.0, 1.0)
        kept = generator.random(rows) < 1 / weights
        return Sweep.of(scores[kept], truth[kept], Sampling(weights=weights[kept]))
    return Sweep.of(scores, truth)


@pytest.mark.parametrize("design", ["equal", "groups", "weights"])
def test_bands_cover_the_true_curves(design):
    generator, recall = np.random.default_rng(0), np.array([0.3, 0.5, 0.8])
    false_rate = norm.sf(GAP - norm.ppf(recall))
    truths = false_rate, SHARE * recall / (SHARE * recall + (1 - SHARE) * false_rate)
    covered = [
        [
            (np.interp(recall, band.recall, band.low) <= truth) & (truth <= np.interp(recall, band.recall, band.high))
            for band, truth in zip(compute_bands(sampled(design, generator)), truths, strict=True)
        ]
        for _ in range(120)
    ]
    assert all(0.91 < share < 0.995 for share in np.mean(covered, axis=(0, 2)))


def test_a_perfect_ranking_keeps_wilsons_margin():
    roc, precision = compute_bands(Sweep.of(np.arange(50.0), np.arange(50) >= 30))
    assert roc.high[0] == pytest.approx(binomtest(0, 30).proportion_ci(method="wilson").high, abs=1e-3)
    assert not roc.low.any() and (precision.low < 1).all() and precision.high[0] == 1


def test_a_printed_roc_is_square_and_explains_all_that_it_shows():
    frame = binary()
    figure = errdash.evaluate(frame, threshold=0.3).figure("roc")
    band, curve, mark = (trace.name for trace in figure.data if trace.showlegend)
    assert f"ROC-AUC {roc_auc_score(frame.y_true, frame.p):.3f} (95% CI" in curve
    assert "95% band" in band and mark.endswith(" 0.3")
    assert errdash.evaluate(frame).figure("roc").data[-1].name == "Operating point: model's predictions"
    layout, margin = figure.layout, figure.layout.margin
    assert layout.width - margin.l - margin.r == layout.height - margin.t - margin.b
    assert layout.paper_bgcolor == layout.plot_bgcolor == "white"


def test_a_rare_class_is_on_a_log_scale_and_no_share_passes_100_percent():
    frame = rare(4000)
    result = errdash.evaluate(frame)
    scores = result.figure("scores")
    assert scores.layout.xaxis.type == "log" and max(scores.data[0].y) < 0.2
    assert sum(scores.data[1].customdata) == frame.y_true.sum()
    for name in ("roc", "pr", "arc", "reliability"):
        low, high = result.figure(name).layout.yaxis.range
        assert high - 1 <= 0.0201 * (1 - low)


def test_predicted_labels_are_one_point():
    frame = binary().assign(y_pred=lambda rows: (rows.pop("p") > 0.5).astype(int))[["y_true", "y_pred"]]
    point = classification.roc_chart([view_of(frame)]).figure["data"][-1]
    assert point["mode"] == "markers"
    assert [*point["x"], *point["y"]] == pytest.approx(list(frame.groupby("y_true").y_pred.mean()))


def test_the_ece_names_its_bins():
    blocks = flatten_blocks(calibration.blocks(evaluation_of(binary(), bins=7), True, "equal count"))
    assert any("on 7 equal-width bins" in block.caption for block in blocks if isinstance(block, Tiles))


def test_copies_keep_intervals_and_escape_users_text():
    values = [Estimate(0.5, 0.4, 0.6), Mean(0.7, sd=0.1)]
    table = Table("A_1", [Column("Name", [r"\input{x} & 5%", "[a]|--b"]), Column("Area", values, number)])
    latex, markdown = export.to_latex(table, 2), export.to_markdown(table, 2)
    assert r"\textbackslash{}input\{x\} \& 5\% & 0.500 (0.400 to 0.600) \\" in latex
    assert r"{[}a{]}\textbar{}-{}-b & 0.700 $\pm$ 0.100 \\" in latex and "graphicx" not in latex
    assert r"\caption{A\_1. Brackets hold 95\% intervals.}" in latex
    assert r"| \[a\]\|--b | 0.700 ± 0.100 |" in markdown


def test_what_is_saved_names_its_model_and_the_mean_gain_alike():
    two = {"small": binary(), "large": binary(sharpness=2)}
    frame = multiclass()
    blocks = list(flatten_blocks(errors.blocks(evaluation_of({"small": frame}))))
    table, panel = (next(one for one in blocks if isinstance(one, kind)) for kind in (Table, Charts))
    packed = max(re.findall(r"[\w+/=]+", export.render_copy_control(table)), key=len)
    texts = json.loads(zlib.decompress(base64.b64decode(packed)))
    assert all("Mean gain" in text for text in texts.values())
    assert texts["Markdown"].startswith("Scoring variants for “small”.") and "``small''" in texts["LaTeX"]
    assert re.search(r"\+[\d.]+ pts \(\+[\d.]+ to \+[\d.]+\)", texts["Markdown"])
    assert r"\footnotesize" in texts["LaTeX"] and " pts (" not in texts["LaTeX"]
    saved = json.loads(markup.panel_json(panel))["charts"][0]
    assert saved["file"].startswith("small-accuracy")
    assert re.search(r"Mean gain \+[\d.]+ pts", saved["printed"]["traces"][-1]["name"])
    assert errdash.evaluate(two).figure("roc", model="large").layout.annotations[-1].text == "Model: “large”."


def test_compared_models_have_their_aurc_and_their_own_chance_line():
    views = evaluation_of({"a": binary(), "b": binary(seed=1)}).models
    traces = next(chart for chart in comparison.charts(views) if chart.key == "arc").figure["data"]
    for name, chance, curve in zip("ab", traces[:2], traces[-2:], strict=True):
        assert curve["meta"].startswith(f"{name}: AURC 0.") and chance["meta"] == f"{name}: chance"
        assert chance["line"]["color"] == curve["line"]["color"]


def test_the_methods_name_every_model_and_the_tests():
    text = " ".join(provenance.write_methods(evaluation_of({"a": binary(), "b": binary(sharpness=2)})))
    assert "600 rows of each of “a” and “b”" in text and "McNemar" in text and "rows' influences" in text
    assert not any(word in text for word in ("Any", "tuned", "Weak spots", "Newcombe", "stand for"))
    text = " ".join(provenance.write_methods(evaluation_of(binary().assign(w=[2, 4] * 300), weight="w", best_f1=True)))
    assert "600 rows (which stand for 1,800)" in text and "tuned and judged on the same rows" in text


def test_the_methods_say_only_what_was_done():
    frame = with_sides(600).assign(split=np.resize(["val", "test"], 600))
    plain = " ".join(provenance.write_methods(evaluation_of(frame)))
    assert "DeLong" in plain and not any(word in plain for word in ("weighted", "groups", "Guarantees", "runs"))
    asked = {"weight": "length", "group": "age", "prevalence": 0.1, "choose_on": ("split=val",), "max_error": 0.3}
    text = " ".join(provenance.write_methods(evaluation_of(frame, **asked)))
    assert "DeLong" not in text
    for said in ("by “length”", "groups of “age”", "makes up 10%", "chosen on the 300 rows", "approximate binomial"):
        assert said in text
