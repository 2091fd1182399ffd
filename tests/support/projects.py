"""Visitors to a dashboard that has projects, without a browser."""

import io
from functools import partial

import numpy as np
import pandas as pd
from PIL import Image
from streamlit.testing.v1 import AppTest

from errdash.projects import library, memory
from errdash.ui import loading
from errdash.ui.access import HOST
from errdash.ui.files import File
from errdash.ui.store import STORE

MAKER, OTHER = "a" * 32, "b" * 32  # browsers
SCRIPT = """
import streamlit as st
from errdash.ui import shell

st.session_state.pop("callback", lambda: None)()
shell.main()
"""


def weekly(week, rows=200):
    """The same rows each week, with other scores."""
    same = np.random.default_rng(0)
    truth, site = same.integers(0, 2, rows), same.choice(["east", "west"], rows)
    score = 1 / (1 + np.exp(1 - 2 * truth - np.random.default_rng(week).normal(size=rows)))
    return pd.DataFrame({"y_true": truth, "probability": score.round(4), "site": site})


def as_bytes(frame):
    return frame.to_csv(index=False).encode()


def picture():
    content = io.BytesIO()
    Image.new("RGB", (8, 8)).save(content, "png")
    return content.getvalue()


def run(app):
    app.run()
    assert not app.exception, app.exception[0].message
    return app


def visit(page="data", browser=MAKER, **link):
    app = AppTest.from_string(SCRIPT, default_timeout=60)
    app.query_params.update(link)
    app.session_state["browser"] = browser
    return go(app, page)


def go(app, page):
    app.session_state["next_page"] = page
    return run(app)


def click(app, key):
    app.button(key).click()
    return run(app)


def open_box(app, key):
    """AppTest has no popovers, so each run that needs one open must say so."""
    app.session_state[key] = True
    return run(app)


def call(app, callback):
    """Run a control's callback, whether or not this visitor's page has the control."""
    app.session_state["callback"] = callback
    return run(app)


def drop(app, files):
    """Drop these tables, by name, on the Data page's drop zone."""
    return call(app, partial(loading._add, [File.of(name, as_bytes(frame)) for name, frame in files.items()]))


def link_of(app):
    return dict(app.session_state["choices"])


def restart():
    """Lose all that the server holds in memory."""
    STORE.__init__(STORE.capacity, STORE.idle_seconds)
    HOST.found.clear()
    for project in library.list_projects():
        memory.release(project.folder)
