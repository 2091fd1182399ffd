"""The dashboard's pages without a browser."""

import html
import json
import re

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

SCRIPT = "from errdash.ui import shell\nshell.main()"


def opened(page, handle, **choices):
    app = AppTest.from_string(SCRIPT, default_timeout=60)
    # Without one, each app reads every installed package's metadata in search of components. Ours are inline.
    assert app._bidi_component_manager is None
    app._bidi_component_manager = BidiComponentManager()
    app.query_params.update(data=handle, **choices)
    app.session_state["next_page"] = page
    app.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def plain(markup):
    text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", markup, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


def text_of(app):
    return plain(" ".join(element.proto.body for element in app.main.get("html")))


def explorers(app):
    panels = [json.loads(json.loads(one.proto.json)["panel"]) for one in app.main.get("bidi_component")]
    return [panel["explorer"] for panel in panels if panel["explorer"]]
