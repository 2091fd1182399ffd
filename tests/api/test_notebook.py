"""A result in a notebook: its card, its figures and tables, and the dashboard that it opens."""

import os
import socket
from html import unescape
from urllib.parse import parse_qsl, urlsplit
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from sklearn.metrics import roc_auc_score

import errdash
from errdash.problems import Unavailable
from errdash.ui import url_options
from tests.support.browser import ROOT

RANDOM = np.random.default_rng(1)
Y = RANDOM.integers(0, 2, 300)
SCORES = {name: 1 / (1 + np.exp(RANDOM.normal(size=300) - skill * (2 * Y - 1))) for name, skill in (("a", 1), ("b", 2))}


def test_figures_and_tables_follow_the_models_and_the_threshold():
    result = errdash.evaluate(truth=Y, score=SCORES, threshold=0.3, by={"site": np.arange(300) % 2 == 0})
    assert {"a", "b"} <= {trace.name.partition(": ROC-AUC 0.")[0] for trace in result.figure("roc").data}
    flagged = SCORES["b"] >= 0.3
    marker = result.figure("roc", model="b").data[-1]
    assert (*marker.x, *marker.y) == pytest.approx((flagged[Y == 0].mean(), flagged[Y == 1].mean()), abs=1e-5)
    assert list(result.table("models")["ROC-AUC"]) == pytest.approx([roc_auc_score(Y, one) for one in SCORES.values()])
    assert list(result.table("per-class", model="b").set_index("Class").loc[["0", "1"], "Recall"]) == pytest.approx(
        [1 - flagged[Y == 0].mean(), flagged[Y == 1].mean()]
    )
    assert all(result.figure(name).data for name in result.figures())
    assert all(len(result.table(name)) for name in result.tables())
    assert {"variants", "subgroups", "rejection-per-class"} <= set(result.tables())


def test_what_cannot_be_had_says_what_can():
    result = errdash.evaluate(truth=Y, pred=Y[::-1])
    with pytest.raises(errdash.InputError, match=r"Choose from .*confusion"):
        result.figure("rock")
    with pytest.raises(errdash.InputError, match=r"Choose from .*per-class"):
        result.table("roc")
    with pytest.raises(errdash.InputError, match="no model"):
        result.table("per-class", model="other")
    with pytest.raises(Unavailable):
        result.figure("reliability")
    assert "reliability" not in result.figures()


def test_the_card_keeps_text_as_text_and_styles_to_itself():
    labels = np.array(["<i>no</i>", "<u>yes</u>"])
    result = errdash.evaluate(truth=labels[Y], pred={"<b>old</b>": labels[Y[::-1]], "new": labels[Y]})
    card = result._repr_html_()
    assert "<b>old</b>" in unescape(card)
    assert not [part for part in ("<b>", "<i>", "<u>", "<style", "<script", " id=", "http") if part in card]
    assert repr(result) == "<errdash.Result: '<b>old</b>', 300 rows; 'new', 300 rows>"


def test_a_link_asks_for_the_same_options():
    options = {"min_recall": 0.9, "where": ["weight > 1"], "weight": np.arange(300) % 3 + 1, "model": "b", "bins": 7}
    own = errdash.evaluate(truth=Y, score=SCORES, **options)._evaluation
    linked, ignored = url_options.evaluate(own.study, url_options.choices_for(own.options))
    assert not ignored
    assert (linked.options.given(*options), linked.focus.decisions.counts) == (
        own.options.given(*options),
        own.focus.decisions.counts,
    )


def test_a_port_in_use_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(errdash.InputError, match="another port"):
        errdash.evaluate(truth=Y, pred=Y).show(port=taken.getsockname()[1], browser=False)


def test_in_a_kernel_it_shows_itself_and_opens_a_dashboard_that_ends_with_the_kernel(tmp_path, monkeypatch):
    folder = tmp_path / "work"
    folder.mkdir()
    for name, path in {"PYTHONPATH": ROOT, "IPYTHONDIR": tmp_path / "ipython", "JUPYTER_DATA_DIR": tmp_path}.items():
        monkeypatch.setenv(name, str(path))
    manager, client = start_new_kernel(cwd=str(folder), env=os.environ | {"TMPDIR": str(folder)})

    def run(code):
        messages = []
        reply = client.execute_interactive(code, timeout=120, output_hook=messages.append)
        assert reply["content"]["status"] == "ok", reply["content"]
        return next(one["content"]["data"] for one in messages if one["msg_type"] == "execute_result")

    try:
        shown = run(
            "import errdash\nresult = errdash.evaluate(truth=[0, 1, 1, 0], score=[.1, .8, .4, .3], bins=4)\nresult"
        )
        assert "75" in shown["text/html"] and shown["text/plain"] == "<errdash.Result: 'model', 4 rows>"
        link = urlsplit(run("result.show(port=0, browser=False)")["text/plain"].split()[-1].rstrip(">"))
        assert dict(parse_qsl(link.query))["bins"] == "4"
        manager.interrupt_kernel()
        assert link.query in run("result.show(browser=False).url")["text/plain"]
        kernel = psutil.Process(manager.provisioner.pid)
        (server,) = kernel.children()
        assert [tuple(one.laddr) for one in server.net_connections() if one.status == "LISTEN"] == [
            ("127.0.0.1", link.port)
        ]
        assert build_opener(ProxyHandler({})).open(link.geturl()).status == 200
        kernel.kill()
        assert not [one for one in psutil.wait_procs([server], timeout=3)[1] if one.status() != psutil.STATUS_ZOMBIE]
        assert not list(folder.iterdir())
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
