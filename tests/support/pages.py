"""The dashboard's pages without a browser."""

import html
import json
import re

from streamlit.testing.v1 import AppTest

SCRIPT = "from errdash.ui import shell\nshell.main()"


def opened(page, handle, **choices):
    """The page as a link with these choices opens it. `handle` is `STORE.put(study)`, or the `stored` fixture's."""
    app = AppTest.from_string(SCRIPT, default_timeout=60)
    app.query_params.update(data=handle, **choices)
    app.session_state["next_page"] = page
    app.run()
    assert not app.exception, app.exception[0].message
    return app


def plain(markup):
    text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", markup, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


def html_of(element):
    """Tiles that open their rows are a component, which is handed their HTML."""
    if element.type == "bidi_component":
        return json.loads(element.proto.json).get("html", "")
    return element.proto.body if element.type == "html" else ""


def text_of(app):
    return plain(" ".join(map(html_of, app.main)))


def explorers(app):
    components = [json.loads(one.proto.json) for one in app.main.get("bidi_component")]
    panels = [json.loads(component["panel"]) for component in components if "panel" in component]
    return [panel["explorer"] for panel in panels if panel["explorer"]]
