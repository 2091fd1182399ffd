"""The server's side of frame.js, and the one way to offer a download."""

from collections.abc import Callable
from html import escape
from typing import Any

import streamlit as st

from errdash.topics import markup
from errdash.ui import parcels
from errdash.ui.server import DOWNLOAD_PATH


def mount() -> None:
    uploads = st.session_state.get("uploads", 0)
    st.html(f'<div class="ed-frame" data-uploads="{uploads}"></div>')
    script = markup.asset("frame.js") + markup.asset("copy.js")
    st.html(f'<div class="ed-unseen"></div><script>{script}</script>', unsafe_allow_javascript=True)


def download(label: str, key: str, file: str, build: Callable[[], str | bytes], **look: Any) -> None:
    """The file is built in the run that the click starts, so it has whatever was typed just before."""
    # Noted in the session, since a button is true for one run only, and another click may cut that run short.
    wanted: set[str] = st.session_state.setdefault("downloads", set())
    with st.container(width="content", horizontal=True, vertical_alignment="center"):
        st.button(label, key=key, on_click=wanted.add, args=(key,), **look)
        if key in wanted:
            with st.spinner("Preparing the file…"):
                try:
                    token = parcels.park(file, build())
                except Exception:
                    wanted.discard(key)  # or every later run would fail too
                    raise
                st.session_state.setdefault("parcels", []).append(token)
                wanted.discard(key)


def deliver() -> None:
    """Ends a run with a link to each file that is waiting. frame.js follows each once."""
    st.session_state.setdefault("downloads", set()).clear()
    waiting = {token: one for token in st.session_state.get("parcels", []) if (one := parcels.waiting(token))}
    st.session_state["parcels"] = list(waiting)
    links = (
        f'<a class="ed-parcel" href="{DOWNLOAD_PATH.format(token=token)}" download="{escape(one.name)}"></a>'
        for token, one in waiting.items()
    )
    st.html(f'<div class="ed-unseen">{"".join(links)}</div>')
