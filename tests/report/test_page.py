import base64
import hashlib
import json
import re
import zlib

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from pytest import approx
from sklearn.metrics import precision_recall_curve, roc_curve

import errdash
from errdash.analyses.catalog import SECTIONS
from errdash.analyses.errors import present as errors
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection import present as rejection
from errdash.metrics import curves
from errdash.metrics.sweep import Sweep
from errdash.render import style
from tests.support.data import binary, multiclass, view_of, with_sides
from tests.support.odd_files import ODD_FILES


def panels(page):
    return [json.loads(zlib.decompress(base64.b64decode(text))) for text in re.findall('data-packed="(.*?)"', page)]


def prose(page):
    return re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)


def test_every_figure_is_valid_plotly():
    frames = [with_sides(3000), with_sides(3000).assign(p=lambda frame: frame.p.round(1))]
    wide = multiclass(400, [f"c{code}" for code in range(30)])[["y_true", "y_pred"]]
    pages = [errdash.evaluate(source).to_html() for source in (frames, wide)]
    pages.append(errdash.evaluate(frames[0], learn="site", recalibrate=True, band="0.2,0.7").to_html())
    figures = [chart["figure"] for page in pages for panel in panels(page) for chart in panel["charts"]]
    assert len([go.Figure(figure) for figure in figures if figure]) > 20


def test_curves_pass_through_scikit_learns_points():
    frame = binary(300, decimals=2)
    sweep = Sweep.of(frame.p.to_numpy(), frame.y_true.to_numpy() == 1)
    false_rate, recall, _ = roc_curve(frame.y_true, frame.p, drop_intermediate=False)
    assert curves.roc(sweep).x == approx(false_rate) and curves.roc(sweep).y == approx(recall)
    precision, recall, _ = precision_recall_curve(frame.y_true, frame.p)
    found = curves.precision_recall(sweep)
    assert found.x == approx(recall[::-1]) and found.y[1:] == approx(precision[::-1][1:])


def test_thinning_keeps_the_shape():
    frame = binary(300_000).assign(p=lambda rows: rows.p.clip(0.2, 0.95))
    sweep = Sweep.of(frame.p.to_numpy(), frame.y_true.to_numpy() == 1)
    curve, (false_rate, recall, _) = curves.roc(sweep), roc_curve(frame.y_true, frame.p)
    assert len(curve.x) < 1300 and np.abs(np.interp(false_rate, curve.x, curve.y) - recall).max() < 0.003


def test_harm_is_shaded_apart_from_gain():
    frame = binary().assign(doubt=lambda rows: np.abs(rows.p - rows.y_true))  # ranks every error last
    for role, harms in (("wrongness", False), ("sureness", True)):
        traces = errors.arc_chart(view_of(frame, {role: "doubt"}, variant="doubt")).figure["data"]
        assert (style.tint(style.ERROR, 0.3) in [trace.get("fillcolor") for trace in traces]) == harms


def test_sentences_claim_no_more_than_the_interval():
    noise = binary(200).assign(doubt=np.random.default_rng(1).random(200))
    view = view_of(noise, {"wrongness": "doubt"}, variant="doubt")
    assert "could be chance" in rejection.describe_review(view)
    assert "does not clearly tell" in errors.describe_skill(view)
    assert "raises accuracy" in rejection.describe_review(view_of(binary(2000)))
    assert "does not clearly beat" in overview.describe_accuracy(view_of(noise.assign(p=0.1)))
    assert "is worse than" in overview.describe_accuracy(view_of(noise.assign(p=1 - noise.p)))


def test_a_guarantee_names_a_class_that_it_fails():
    rare = binary(4000).assign(y_true=lambda f: (f.index % 100 == 0).astype(int), p=lambda f: f.p / 3)
    assert "40 of the 40 “1” rows pass unseen" in rejection.describe_guarantee(view_of(rare, max_error=0.02))
    lopsided = binary(4000).assign(p=lambda f: f.p / 1.7)
    assert "that are truly “1”" in rejection.describe_guarantee(view_of(lopsided, max_error=0.15))
    assert "But" not in rejection.describe_guarantee(view_of(binary(4000), max_error=0.1))


def test_a_filtered_report_says_so_at_the_top():
    page = errdash.evaluate(with_sides(1000), where="site = C").to_html(title="Mine")
    assert "of 1,000 rows where site = C" in page[page.index("<h1>") : page.index("<dl>")]


def test_rows_are_included_only_when_asked(tmp_path):
    with_sides(500).assign(id=[f"secret-{row}" for row in range(500)]).to_csv(tmp_path / "m.csv", index=False)
    result = errdash.evaluate(tmp_path / "m.csv")
    page = result.to_html(title="Q3 <review>", note="For Friday")
    assert "secret-" not in page + json.dumps(panels(page)) and "secret-" in result.to_html(sections=["rows"])
    assert "Q3 &lt;review&gt;" in page and "For Friday" in page
    assert hashlib.sha256((tmp_path / "m.csv").read_bytes()).hexdigest() in page
    summary = prose(page[page.index('<section class="summary">') :].partition("</section>")[0])
    assert "How much can be automated?" in summary and "ROC" not in summary
    assert "<h2>Calibration" not in result.to_html(sections=["errors"])


def test_the_size_is_bounded_on_a_demanding_input():
    generator, rows = np.random.default_rng(0), 6000
    names = [f"<{code}> " + "分類" * 60 for code in range(20)]
    frames = [
        multiclass(rows, names, seed=0).assign(**{f"u{n}": generator.random(rows) for n in range(12)})
        for _ in range(10)
    ]
    page = errdash.evaluate(frames, wrongness=[f"u{n}" for n in range(12)]).to_html(sections=SECTIONS)
    assert len(page.encode()) <= 6_000_000


@pytest.mark.parametrize("name", ODD_FILES)
def test_odd_files_give_every_output_without_a_nan(name, tmp_path):
    path = tmp_path / "odd.csv"
    ODD_FILES[name].to_csv(path, index=False)
    result = errdash.evaluate([path, path])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"][0]["rows"] == len(pd.read_csv(path))
    page = result.to_html(sections=SECTIONS)
    stops = [panel["explorer"] for panel in panels(page) if panel["explorer"]]
    assert not re.search(r"\b(nan|inf|None)\b", prose(page) + result.to_text(full=True) + json.dumps(stops))
