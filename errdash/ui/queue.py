"""The queue on the page: a desk for this visitor, and the component in queue.js that talks to it."""

import hashlib

import streamlit as st

from errdash.analyses.rows.queue import Kind
from errdash.problems import InputError
from errdash.projects.library import are_projects_on
from errdash.render import markup
from errdash.render.cards import render_queue_macro
from errdash.study.row_keys import list_witnesses, name_subject
from errdash.ui import desk, keeping, session, url_options
from errdash.ui.access import HOST
from errdash.ui.desk import Desk
from errdash.wording import quoted

MOST_DESKS = 8  # of one session. An earlier one may still have verdicts on their way
_NOUNS = {"suspects": "rows checked", "sample": "drawn rows checked", "disagreements": "disagreements settled"}


def explain_no_queue(now: session.Current) -> str | None:
    """Return why this visitor's verdicts could not be saved, if they could not."""
    if now.access is not None:
        return None if now.access.may_edit else "Your link to this project is for viewing, so it can give no verdict."
    if not are_projects_on():
        return "Projects are switched off on this server, so a restart would lose verdicts given here."
    try:
        keeping.make_plan(now.study, None)
    except InputError as problem:
        return f"Verdicts are saved in a project, and these data cannot become one. {problem.message}"
    return None


def draw_queue(kind: Kind) -> None:
    now, model = session.current(), session.model()
    own = _open_desk(now, kind)
    queue, revision = own.line_up()
    classes = model.test_rows.classes
    data = {
        "frame": render_queue_macro("frame"),
        "url": desk.PATH.format(token=own.token),
        "scopes": _list_scopes(own),
        "name": _digest(f"{kind} {own.about} {model.all_rows.source} {model.where}"),
        "noun": _NOUNS[kind],
        "where": _describe_saving(now),
        "classes": list(zip(classes, model.words.each(classes), strict=True)),
        "suggests": kind == "suspects",
        "settles": kind == "disagreements",
        "deal": own.deal((queue, revision)),
        "behind": own.list_behind(queue, now.study.verdicts),
    }
    script = "".join(map(markup.asset, ("dom.js", "outbox.js", "queue.js")))
    component = st.components.v2.component("errdash_queue", js=script, isolate_styles=False)
    component(key="queue", data=data, on_refresh_change=lambda: None)


def _describe_saving(now: session.Current) -> str:
    if now.access is not None:
        return f"Saved in the project {quoted(now.project_name)}"
    disk = "this computer's" if HOST.is_private else "the server's"
    return f"Your first verdict keeps these files as a project on {disk} disk, so that a restart loses none."


def _open_desk(now: session.Current, kind: Kind) -> Desk:
    model = session.model()
    rows = model.test_rows
    plan = keeping.make_plan(now.study, model) if now.access is None else None
    chosen = session.list_chosen(now.study, {"as_given": url_options.write_option("as_given", True)})
    new = Desk(session.open_data(), plan, chosen, kind, name_subject(rows), rows.classes, list_witnesses(rows))
    earlier: list[Desk] = st.session_state.get("desks", [])
    own = desk.open_desk(new, earlier)
    st.session_state["desks"] = [*(other for other in earlier if other is not own), own][-MOST_DESKS:]
    return own


def _list_scopes(own: Desk) -> list[str]:
    """Return what a tab files its unsaved verdicts under: the project, and the data that it was made of."""
    access = own.data.access
    names = [own.data.handle or ""] if access is None else [access.token, *keeping.list_origins(access.to_read())]
    return list(map(_digest, names))


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:16]
