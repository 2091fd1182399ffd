"""Saving an editor's choices as they are made, and the signs of what is saved and what is not."""

from collections.abc import Collection

import streamlit as st

from errdash.evaluation.evaluation import Evaluation
from errdash.problems import InputError
from errdash.ui import choices, saved_choices, session, show, url_options
from errdash.ui.access import Access

UNDO = "saved_before"  # in the session: a project's folder, and what this visitor's last change replaced there


def save_changes(now: session.Current) -> None:
    """Save the groups that this visitor has just changed, and no others. A viewer's stay in the URL."""
    changed = choices.pop_changed_groups().difference(saved_choices.LOOKING)
    if now.access is None:
        return
    _carry_over_thresholds(now, changed)
    if changed and now.access.may_edit:
        try:
            _save(now.access, changed, now.evaluation)
        except InputError as problem:
            session.tell(f"Your change was not saved, and holds only in this link. {problem.message}")


def _carry_over_thresholds(now: session.Current, changed: set[str]) -> None:
    """A new version may come into focus with the very click that sets a threshold by hand for the one before."""
    if now.evaluation is None:
        return
    model = now.evaluation.focus
    keys = {name: url_options.name_hand_parameter(name, model) for name in url_options.BY_HAND}
    shown, shown_keys = st.session_state.get("shown_thresholds", (model.name, keys))
    st.session_state["shown_thresholds"] = model.name, keys
    set_by_hand = {name: text for name, key in shown_keys.items() if (text := choices.as_link().get(key))}
    if changed and set_by_hand and shown != model.name:
        choices.update(list(shown_keys.values()), **set_by_hand)
        choices.mark_changed(changed)
        st.rerun()


def _save(access: Access, groups: Collection[str], evaluation: Evaluation | None) -> None:
    model = None if evaluation is None else evaluation.focus
    mine = saved_choices.prepare_saving(choices.as_dict(), model)
    changes = {name: mine.get(name) for group in groups for name in saved_choices.GROUPS[group]}
    project = access.to_change()
    saved = project.choices
    if "names" in changes:
        before = st.session_state.pop(choices.NAMES_BEFORE, None)
        changes["names"] = saved_choices.merge_names(before, changes["names"], saved.get("names"))
    project.update_choices(changes)
    if (before_change := {name: saved.get(name) for name in changes}) != changes:
        st.session_state[UNDO] = project.folder, before_change
    by_hand = {
        url_options.name_hand_parameter(name, model): text
        for name in url_options.BY_HAND
        if model is not None and (text := changes.get(name))
    }
    choices.follow_project(groups, by_hand)
    choices.adjust((), **changes)  # this run goes on with them
    choices.adjust([key.partition(".")[2] for key in by_hand], **by_hand)


def list_unsaved(now: session.Current) -> list[str]:
    """Return the groups in which this view differs from the project."""
    model = None if now.evaluation is None else now.evaluation.focus
    mine, saved = (saved_choices.prepare_saving(chosen, model) for chosen in (choices.as_dict(), choices.get_saved()))
    differing = {saved_choices.find_group(key) for key, _ in mine.items() ^ saved.items()}
    overruled = saved_choices.list_overruled(choices.as_link())
    return [group for group in overruled if group in differing and group not in saved_choices.LOOKING]


def draw_sign(now: session.Current) -> None:
    """In the sidebar: which project this is, and whether the view is as saved."""
    if now.access is None:
        return
    state = "View only" if not now.access.may_edit else "Not saved" if list_unsaved(now) else "Saved"
    with st.sidebar.container(key="project-sign"):
        show.aside(f"{now.project_name} · {state}")
        if state == "Saved" and st.session_state.get(UNDO, [None])[0] == now.access.folder:
            st.button("Undo the last choice", "undo-choice", on_click=_undo, type="tertiary", icon=":material/undo:")


def _undo() -> None:
    """Trying another rule replaces the team's, so the way back is one click."""
    _, before_change = st.session_state.pop(UNDO, (None, {}))
    session.change_project(lambda project: project.update_choices(before_change))
    _follow([group for group, names in saved_choices.GROUPS.items() if names[0] in before_change])


def draw_difference(now: session.Current) -> None:
    if now.access is None or not (groups := list_unsaved(now)):
        return
    with st.container(horizontal=True, vertical_alignment="center", key="unsaved"):
        what = ", ".join(saved_choices.describe_group(group) for group in groups)
        with st.container(width="content"):
            show.aside(f"This link has choices of its own, which the project does not hold: {what}.")
        st.button("Use the project's", "follow-project", on_click=_follow, args=(groups,), type="tertiary")
        if now.access.may_edit:
            st.button("Save these", "save-choices", on_click=choices.mark_changed, args=(groups,), type="tertiary")


def _follow(groups: list[str]) -> None:
    choices.follow_project(groups, saved_choices.select(choices.as_link(), groups))
