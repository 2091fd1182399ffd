"""Who may see and change which project. Every write gets its Project from `Access.to_change`."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from errdash.problems import InputError
from errdash.projects import library
from errdash.projects.database import NoProject
from errdash.projects.project import Project

VIEW_ONLY = "Your link to this project is for viewing, so nothing was changed. Ask its maker for the link to edit."


@dataclass
class Host:
    """How the server was started."""

    is_private: bool = False  # on loopback and under no other name, so that every visitor is this machine's user
    project: Project | None = None  # from --project
    welcome: str | None = None  # its view token, where a visitor without a link is to see it
    found: dict[str, Project] = field(default_factory=dict)  # by view token, to spare each click a search


HOST = Host()


@dataclass(frozen=True)
class Access:
    """A visitor's hold on a project."""

    _project: Project
    token: str  # to view it
    may_edit: bool

    @property
    def folder(self) -> Path:
        return self._project.folder

    def to_read(self) -> Project:
        return self._project

    def to_change(self) -> Project:
        if not self.may_edit:
            raise InputError(VIEW_ONLY)
        return self._project


def find_access(token: str, browser: str, edit_tokens: list[str]) -> Access:
    """Return what this browser may do with the project of a link. Raise where there is no such project."""
    project = _find_project(token)
    may_edit = (
        HOST.is_private
        or library.is_made_by(project, browser)
        or any(project.check_token(held) == "edit" for held in edit_tokens)
    )
    return Access(project, token, may_edit)


def _find_project(token: str) -> Project:
    if not library.are_projects_on():
        raise NoProject("Projects are switched off on this server, so this link opens nothing.")
    for project in (HOST.found.get(token), HOST.project):
        with suppress(NoProject):
            if project is not None and project.check_token(token) == "view":
                HOST.found[token] = project
                return project
    project, allowed = library.find_project(token) or (None, None)
    if project is not None and allowed == "view":
        HOST.found[token] = project
        return project
    if token in HOST.found:
        raise NoProject("The project behind this link was deleted, with all its files.")
    raise NoProject(
        "The project behind this link is not on this server, or cannot be opened. It may have been deleted."
    )


def list_projects(browser: str) -> list[Project]:
    """Return the projects that this browser may know of without a link."""
    kept = library.list_projects()
    if not HOST.is_private:
        return [project for project in kept if library.is_made_by(project, browser)]
    return list(dict.fromkeys([*filter(None, [HOST.project]), *kept]))
