"""Keeping the open data as a project, and the list of the projects that a visitor may open."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import InputError
from errdash.projects import library, writing
from errdash.projects.database import NoProject
from errdash.projects.project import Project
from errdash.study import related_files
from errdash.study.study import Study
from errdash.ui import access, choices, jobs, navigation, saved_choices, session, show, versions
from errdash.ui.access import HOST
from errdash.ui.store import MB, STORE
from errdash.wording import count, listed, quoted

LONGEST_NAME = 80
MOST_LISTED = 6  # the others are a click further
MOVED = "were moved into a project, which has a link of its own. Its maker finds it on the Data page"

# A second click runs beside the first, and must find the project that the first is making.
_making = threading.Lock()
_made: dict[tuple[str, str], Project] = {}  # by handle and browser


def offer_keeping(study: Study) -> None:
    if not library.are_projects_on() or not study.models or _list_foreign_files(choices.get("data") or ""):
        return
    with st.form("keeping"), st.container(horizontal=True, vertical_alignment="center", key="keeping-row"):
        st.text_input(
            "Name of the project",
            key="project-name",
            max_chars=LONGEST_NAME,
            placeholder="Name of the project",
            label_visibility="collapsed",
            width=260,
        )
        st.form_submit_button("Keep as a project", key="keep", on_click=_keep, icon=":material/save:")
        where = "this computer's" if HOST.is_private else "the server's"
        show.aside(f"Writes the files and your choices to {where} disk. Later files then become versions.")


def _suggest_name(study: Study) -> str:
    """Return the last file's name without its version number."""
    stem = study.sources[-1].upload.stem[:LONGEST_NAME]
    return re.sub(r"([-_ .]v)?[-_ .\d]*$", "", stem).strip() or "Project"


def _list_foreign_files(handle: str) -> list[str]:
    """Return the files that this visitor may not keep, since their uploader could then no longer delete them."""
    allowed = {session.browser(), ""} if HOST.is_private else {session.browser()}  # the command line is no browser
    return [upload.name for upload, owner in STORE.get_owners(handle).items() if owner not in allowed]


@dataclass(frozen=True)
class Plan:
    """The project that the open data would become. It holds no data and needs no session."""

    handle: str
    browser: str
    name: str
    saved: dict[str, str]  # the choices

    def carry_out(self, read: Callable[[], Study]) -> Project:
        with _making:
            if (project := _find_made(self.handle, self.browser)) is None:
                project = library.keep(read(), self.name, self.saved, maker=self.browser)
                _made[self.handle, self.browser] = project
        return project


def _find_made(handle: str, browser: str) -> Project | None:
    project = _made.get((handle, browser))
    return project if project is not None and project.exists else None


def list_origins(project: Project) -> list[str]:
    """Return the handle of the data that became this project, if that was since the server started."""
    return [handle for (handle, _), made in list(_made.items()) if made == project]


def make_plan(study: Study, model: ModelEvaluation | None) -> Plan:
    """Raise where this visitor cannot keep these data."""
    handle = choices.get("data") or ""
    _check_keepable(study, handle)
    saved = saved_choices.prepare_saving(choices.as_dict(), model)
    saved = saved_choices.select(saved, set(saved_choices.GROUPS).difference(saved_choices.LOOKING))
    name = st.session_state.get("project-name", "").strip() or _suggest_name(study)
    return Plan(handle, session.browser(), name, saved)


def _keep() -> None:
    if (name := _move_into_project()) is not None:
        session.tell(f"Kept as {quoted(name)}. From now on every change is saved as you make it.", "info")


def follow_into_project() -> None:
    """A first verdict makes the project outside the session, which then moves into it, even after a refresh."""
    handle = choices.get("data") or ""
    if _find_made(handle, session.browser()) and STORE.get_owners(handle):
        _move_into_project()


def _move_into_project() -> str | None:
    """Return the project's name, or None where nothing was kept."""
    study, handle = session.open_study(), choices.get("data")
    if handle is None or choices.get(choices.PROJECT) is not None:  # the data are gone, or this is a second click
        return None
    evaluation, browser, visitor = session.evaluate(), session.browser(), session.visitor()
    model = None if evaluation is None else evaluation.focus
    try:
        plan = make_plan(study, model)
        project = plan.carry_out(lambda: study)
        link = {key: text for key, text in choices.as_link().items() if key not in plan.saved and key != "data"}
        link = _adapt_link(link, project, None if model is None else model.name)
        if study.new_data.uploads or study.reference:  # which no project keeps
            unkept = Study(new_data=study.new_data, reference=study.reference)
            link["data"] = STORE.put(unkept, visitor, browser=browser)
    except InputError as problem:
        session.tell(f"Nothing was kept. {problem.message}")
        return None
    choices.reset(**link)
    STORE.forget(handle, browser, MOVED)  # or deleting the project would leave a copy in memory
    return plan.name


def _adapt_link(link: dict[str, str], project: Project, focus: str | None) -> dict[str, str]:
    """Return the link to the same view in the project. It names no model where it can follow the newest version."""
    link = {key: text for key, text in link.items() if key != "model" and not saved_choices.is_by_hand(key)}
    history = project.read_study([]).history
    assert history is not None
    if focus is not None and versions.find_version(history, focus) not in (None, history.versions[-1]):
        link["model"] = focus
    return link | {choices.PROJECT: project.view_token}


def _check_keepable(study: Study, handle: str) -> None:
    if foreign := _list_foreign_files(handle):
        raise InputError(f"Only whoever loaded {listed([quoted(name) for name in foreign], 4)} can keep it.")
    if jobs.is_busy():
        raise InputError("A file is still being read. Try again when it is done.")
    if unread := [quoted(source.upload.name) for source in study.sources if source.question]:
        raise InputError(f"First answer the question about {listed(unread, 4)}, or remove it.")
    writing.refuse_several_files({"choose_on_file": choices.get("choose_on_file")})
    if related_files.choose_run_pattern(study, session.read_run_options()) is not None:
        raise InputError(
            "These files are runs of one model, and a project would take each for a version. "
            "Put the runs into one file with a column for the seed, or switch “Files are runs” off."
        )


def draw_projects() -> bool:
    """Return whether there was anything to list."""
    open_now = session.current().access
    projects = [
        project
        for project in access.list_projects(session.browser())
        if not open_now or project.folder != open_now.folder
    ]
    problems = library.list_problems() if HOST.is_private else []
    if not projects and not problems:
        return False
    with st.container(key="projects", gap="xsmall"):
        show.heading("Your other projects" if open_now else "Your projects")
        for project in projects[:MOST_LISTED]:
            _draw_entry(project)
        if projects[MOST_LISTED:]:
            with st.expander(f"{len(projects) - MOST_LISTED} more", type="compact"):
                for project in projects[MOST_LISTED:]:
                    _draw_entry(project)
        for problem in problems:
            show.notice(problem, "warning")
    return True


def _draw_entry(project: Project) -> None:
    try:
        name, token, facts = project.name, project.view_token, describe_project(project)
    except NoProject:  # deleted just now
        return
    except InputError as problem:
        show.notice(problem.message, "warning")
        return
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        show.heading(name)
        show.aside(facts)
        st.button("Open", f"open-{token}", on_click=_open, args=(token,))


def describe_project(project: Project) -> str:
    size = f"{max(project.size / MB, 0.1):,.1f} MB"
    return f"{count(len(project.versions), 'version')} · {size} · changed {project.changed:%Y-%m-%d}"


def _open(token: str) -> None:
    choices.reset(project=token)
    navigation.open_next("overview")
