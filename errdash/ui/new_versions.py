"""Files that are dropped on an open project, and become its next versions."""

from collections.abc import Mapping, Sequence

from errdash.problems import InputError
from errdash.projects.project import Project
from errdash.study.solutions import join_truth_files
from errdash.study.study import Source
from errdash.ui import jobs
from errdash.ui.access import Access
from errdash.ui.files import File, read_sources, separate_media
from errdash.wording import quoted


def add(access: Access, files: Sequence[File], overrides: Mapping[str, str], then_open: str) -> None:
    def work(progress: jobs.Progress) -> jobs.Edit:
        project = access.to_change()
        tables, attachments = separate_media(files)
        sources, failures = _read_tables(project, tables, overrides, progress)
        if not sources and not attachments:
            raise InputError(" ".join(failures))
        project.add_attachments(attachments)
        added = project.add_sources(sources)
        notes = [
            f"{quoted(source.upload.name)} is in the project already, as {quoted(version.name)}. Nothing was added."
            for source, version in zip(sources, added, strict=True)
            if not version.is_new
        ]
        newest = {"model": None, "baseline": None} if any(version.is_new for version in added) else {}
        return lambda _: jobs.Outcome(None, newest, failures, notes)

    jobs.start("Adding to the project", work, then_open)


def _read_tables(
    project: Project, tables: Sequence[File], overrides: Mapping[str, str], progress: jobs.Progress
) -> tuple[list[Source], list[str]]:
    """Return the files as the newest version was read, and why any others cannot be."""
    if versions := project.versions:
        overrides = {**dict(versions[-1].source.upload.overrides), **overrides}
    detected, failures = read_sources(tables, overrides, progress)
    sources = []
    for source in join_truth_files(detected):  # new labels may have come with the predictions
        try:
            if not source.upload.columns():
                raise InputError(source.question or "")
            sources.append(project.read_like_newest(source.upload, source.truth_file))
        except InputError as problem:
            failures.append(problem.message)
    return sources, failures
