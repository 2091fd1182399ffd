"""The Data page's card for an open project: its versions, its links, and deleting it."""

import hashlib
import shlex
from functools import partial
from urllib.parse import urlencode

import streamlit as st

from errdash.problems import InputError
from errdash.projects.project import Project
from errdash.projects.writing import LONGEST_NOTE
from errdash.study.history import Version
from errdash.ui import choices, keeping, session, show
from errdash.ui.access import HOST, Access
from errdash.ui.middleware import EDIT
from errdash.ui.store import STORE
from errdash.wording import count, listed, quoted

MOST_LISTED = 10  # the older versions are a click further


def draw_card(now: session.Current) -> None:
    """An example's history gets the list of versions alone."""
    access, history = now.access, now.study.history
    if access is None and history is None:
        return
    with st.container(border=True, key="project", gap="xsmall"):
        try:
            _draw_heading(now)
            newest_first = history.versions[::-1] if history else ()
            is_long = len(newest_first) > MOST_LISTED
            for version in newest_first[: None if st.session_state.get("all-versions") else MOST_LISTED]:
                _draw_version(version, access, is_only=len(newest_first) == 1)
            if is_long:
                st.toggle(f"Show all {len(newest_first):,} versions", key="all-versions")
            if access is not None and access.may_edit and HOST.is_private:
                with st.expander("Add versions from the command line", type="compact"):
                    words = ["errdash", "report", "new.csv", "--project", str(access.folder)]
                    st.code(shlex.join(words), None, wrap_lines=True)
        except InputError as problem:  # another editor has just removed or deleted something
            show.refusal(problem)


def _draw_heading(now: session.Current) -> None:
    access = now.access
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            show.heading("Versions" if access is None else now.project_name)
            show.aside("" if access is None else keeping.describe_project(access.to_read()))
        if access is not None and not HOST.is_private and now.evaluation is not None:
            choices.popover("Share", "share", partial(_draw_links, access))
        if access is not None and access.may_edit:
            choices.popover("Delete the project", "delete-box", partial(_ask_before_deleting, access))
        if access is not None:
            st.button("Close", "close-project", on_click=choices.reset, type="tertiary", icon=":material/close:")


def _draw_links(access: Access) -> None:
    address = f"{(st.context.url or '').rstrip('/')}/overview"
    query = {choices.PROJECT: access.token}
    show.aside("To view: whoever has this link sees every version, and can change nothing.")
    st.code(f"{address}?{urlencode(query)}", None, wrap_lines=True)
    if access.may_edit:
        show.aside("To edit: whoever has this one can also change and delete. Keep it, in case you lose your cookies.")
        st.code(f"{address}?{urlencode(query | {EDIT: access.to_change().edit_token})}", None, wrap_lines=True)


def _draw_version(version: Version, access: Access | None, *, is_only: bool) -> None:
    key = hashlib.sha256(version.name.encode(errors="replace")).hexdigest()[:12]
    with st.container(horizontal=True, vertical_alignment="center", key=f"version-{key}"):
        with st.container(width=220):
            st.text(version.name)
        with st.container(width=150):
            show.aside(f"{version.added:%Y-%m-%d %H:%M} UTC".removesuffix(" 00:00 UTC"))
        if access is None or not access.may_edit:
            show.aside(version.note)
            return
        bound = choices.bind(f"note-{key}", version.note, partial(_set_note, version.name))
        st.text_input("Note", max_chars=LONGEST_NOTE, placeholder="Add a note", label_visibility="collapsed", **bound)
        if not is_only:
            choices.popover("Remove", f"remove-box-{key}", partial(_ask_before_removing, access, version.name))


def _set_note(name: str, note: str) -> None:
    session.change_project(lambda project: project.set_note(name, note))


def _name_files(names: list[str]) -> str:
    return listed([quoted(name) for name in names], 12)


def _ask_before_removing(access: Access, name: str) -> None:
    files = access.to_read().list_files_of(name)
    deleted = f", and deletes {_name_files(files)} from the disk" if files else ""
    show.aside(f"This removes the version {quoted(name)} and its note for everyone{deleted}. It cannot be undone.")
    st.button("Remove it now", "remove-version", type="primary", on_click=_remove_version, args=(name,))


def _remove_version(name: str) -> None:
    def remove(project: Project) -> None:
        if name in [version.name for version in project.versions]:  # else this is a second click
            project.remove_version(name)
            STORE.end_views(project.folder)
            session.release_soon()
            choices.update([key for key in ("model", "baseline") if choices.get(key) == name])

    session.change_project(remove)


def _ask_before_deleting(access: Access) -> None:
    project = access.to_read()
    files = _name_files([*project.list_files_of(), *session.own_file_names()])
    show.aside(
        f"This deletes {quoted(project.name)} for everyone: its {count(len(project.versions), 'version')}, notes, "
        f"choices and named filters, and its copies of {files}. It cannot be undone."
    )
    st.button("Delete it now", "delete-project", type="primary", on_click=_delete)


def _delete() -> None:
    def delete(project: Project) -> None:
        name = project.name
        project.delete()
        STORE.end_views(project.folder)
        session.forget()  # this visitor's new data, which no link would lead to any more
        choices.reset()
        session.tell(f"The project {quoted(name)} was deleted.", "info")

    session.change_project(delete)
