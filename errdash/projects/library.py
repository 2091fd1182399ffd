"""This machine's projects: those that were kept from the dashboard, each in a folder under one."""

import hmac
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from errdash.files import PROJECT_DATABASE
from errdash.problems import InputError
from errdash.projects.database import NoProject
from errdash.projects.project import Access, Project
from errdash.projects.settings import are_projects_on, get_disk_limit, get_library_folder
from errdash.study.study import Study

__all__ = [
    "are_projects_on",
    "find_project",
    "get_disk_limit",
    "get_library_folder",
    "keep",
    "list_problems",
    "list_projects",
]


def keep(
    study: Study,
    name: str,
    choices: Mapping[str, str] | None = None,
    filters: Mapping[str, Sequence[str]] | None = None,
    maker: str = "",
) -> Project:
    """Make a project in the library. Its folder's name tells nothing about it, but to the holder of `maker`."""
    folder = get_library_folder() / _name_folder(secrets.token_hex(8), maker)
    try:
        return Project.create(folder, study, name, choices, filters)
    except InputError:
        shutil.rmtree(folder, ignore_errors=True)  # made just now, and nobody else knows of it
        raise


def is_made_by(project: Project, maker: str) -> bool:
    """Return whether `keep` was given this secret."""
    name = project.folder.name
    return bool(maker) and hmac.compare_digest(os.fsencode(name), os.fsencode(_name_folder(name[:16], maker)))


def _name_folder(start: str, maker: str) -> str:
    return f"{start}-{hmac.new(maker.encode(), os.fsencode(start), 'sha256').hexdigest()[:32]}"


def list_projects() -> list[Project]:
    """Return those that can be opened, the last changed first. Never show this list on a shared server."""
    projects = [project for project in _open_all() if isinstance(project, Project)]
    dated = []
    for project in projects:
        with suppress(NoProject):  # deleted just now
            dated.append((project.changed, project))
    return [project for _, project in sorted(dated, key=lambda pair: pair[0], reverse=True)]


def list_problems() -> list[str]:
    """Return why each of the others cannot be opened: it is damaged, or of a newer format."""
    return [problem.message for problem in _open_all() if isinstance(problem, InputError)]


def find_project(token: str) -> tuple[Project, Access] | None:
    """Return the project that a link's token is for, and what the token allows."""
    for project in _open_all():
        with suppress(NoProject):
            if isinstance(project, Project) and (access := project.check_token(token)):
                return project, access
    return None


def _open_all() -> Iterator[Project | InputError]:
    for folder in _list_folders():
        try:
            yield Project.open(folder)
        except NoProject:
            continue
        except InputError as problem:
            yield problem


def _list_folders() -> list[Path]:
    return [path.parent for path in get_library_folder().glob(f"*/{PROJECT_DATABASE}")] if are_projects_on() else []
