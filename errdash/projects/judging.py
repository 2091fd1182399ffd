"""`--project`: the named files become versions, and the last is judged against the one before it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar, get_args

from errdash.data.verdicts import NO_VERDICTS, VerdictLog
from errdash.options import READING, Options, names_in
from errdash.problems import InputError, OptionError, flag
from errdash.projects import policy, reading, writing
from errdash.projects.contents import Contents, StoredVersion
from errdash.projects.packing import Packer
from errdash.projects.policy import PolicyUse
from errdash.projects.project import Added, Project
from errdash.study import loading
from errdash.study.checked_reading import read_checked
from errdash.study.same_roles import has_same_roles
from errdash.study.study import Source, Study
from errdash.wording import count, quoted

T = TypeVar("T")


def judge_project(
    folder: str | os.PathLike[str],
    tables: Any,
    keywords: Mapping[str, Any],
    names: Sequence[str] | None,
    use: PolicyUse,
    judge: Callable[[Study, Options], T],
) -> tuple[T, list[str]]:
    """Return what `judge` makes of the project, and a sentence for each change to it or to its policy.

    `judge` first tries the new versions in memory, so that a run which is refused changes nothing.
    """
    if use not in get_args(PolicyUse):
        raise OptionError("project_policy", "use, ignore or save", use)
    given = {name: value for name, value in keywords.items() if value is not None}
    options = Options.of(given)
    writing.refuse_several_files(given)
    project = Project.open(folder) if tables is None else Project.at(folder)
    sources, titles = _read_files(project, tables, options)

    notes: list[str] = []
    checked, reference = loading.load_checked(options), loading.load_reference(options)

    def judge_view(contents: Contents, last: str | None, unsaved: Mapping[str, Source]) -> tuple[T, VerdictLog]:
        study = _read_view(project, contents, _choose_versions(contents, names, last, options), unsaved)
        for source in study.sources:
            if source.question:
                raise InputError(source.question, source.option)
        saved = {} if use == "ignore" else contents.choices
        if "defer_to" not in given and saved.get("defer_to") not in (None, *(model.name for model in study.models)):
            notes[:] = [_describe_absent_model(saved["defer_to"])]
            saved = policy.drop_cascade(saved)
        combined = _choose_model(study, policy.combine_policy(saved, given, study.models[-1].classes))
        log = NO_VERDICTS if checked is None else read_checked(checked, study, combined)
        return judge(replace(study, verdicts=study.verdicts.merge(log), reference=reference), combined), log

    is_started, added = not project.exists, []
    if sources:
        planned, last, unsaved = _plan_versions(project, sources, titles)
        _require_baseline_for_rollback(planned, last, options)
        if unsaved:  # else adding changes nothing, or mends a damaged copy
            judge_view(planned, last, unsaved)
        first_choices = policy.write_changes(given, use)
        added = project.add_sources(sources, titles, note=options.note or "", first_choices=first_choices)
    result, log = judge_view(project.read_contents(), added[-1].name if added else None, {})
    if use == "save":
        project.update_choices(policy.write_changes(given, use))
    changes = [f"Started a project in {project.folder}."] * is_started + list(map(describe_addition, added))
    if log:
        changes.append(f"Added {count(project.merge_verdicts(log), 'new verdict')} to the project.")
    return result, changes + notes + ["Saved these options in the project's policy."] * (use == "save")


def _describe_absent_model(name: str) -> str:
    cause = f"The saved cascade and its reject rule are not in force, since {quoted(name)} is not in view."
    return f"{cause} Name it as the {flag('baseline')}."


def _require_baseline_for_rollback(contents: Contents, last: str | None, options: Options) -> None:
    """An old version may come back as a job that is run again or as a rollback, and only the first should pass."""
    newest = contents.versions[-1].name
    if options.fail_if_worse and last != newest and not options.has("model", "baseline"):
        raise InputError(
            f"The project has these bytes already, as {quoted(last or '')}, and later versions too. "
            f"Name the version that it must not be worse than, such as the newest, {quoted(newest)}.",
            "baseline",
        )


def add_files(folder: str | os.PathLike[str], tables: Any, options: Options) -> tuple[Project, list[Added]]:
    """Open a project, or start it, and add the files without judging them."""
    project = Project.open(folder) if tables is None else Project.at(folder)
    sources, titles = _read_files(project, tables, options)
    planned, last, unsaved = _plan_versions(project, sources, titles)
    log = NO_VERDICTS
    if checked := loading.load_checked(options):
        study = _read_view(project, planned, _choose_versions(planned, None, last, options), unsaved)
        log = read_checked(checked, study, options)
    added = project.add_sources(sources, titles) if sources else []
    if log:
        project.merge_verdicts(log)
    return project, added


def describe_addition(added: Added) -> str:
    if added.is_new:
        return f"Added the version {quoted(added.name)} to the project."
    return f"The project has these bytes already, as {quoted(added.name)}, so nothing was added."


def _read_files(project: Project, tables: Any, options: Options) -> tuple[list[Source], list[str]]:
    """Return the files, read with the project's roles but for those that are given, and their names."""
    if tables is None:
        if given := options.given(*(name for name in names_in(READING) if name != "guess_score_label")):
            remedy = "Name a file too, or correct a version's roles on the dashboard's Data page."
            raise InputError(f"{flag(next(iter(given)))} is for the files that are added. {remedy}")
        return [], []
    versions = project.versions if project.exists else ()
    inherited = dict(versions[-1].source.upload.overrides) if versions else {}
    study = loading.load(
        tables, options.changed(inherited | options.given(*loading.TEXT_OPTIONS) | {"checked": None, "reference": None})
    )
    sources = list(study.sources)
    if versions:
        sources = [
            reading.read_like_newest(project.folder, versions, source.upload, source.truth_file, source.asked)
            for source in sources
        ]
    return sources, study.version_names


def _plan_versions(
    project: Project, sources: Sequence[Source], titles: Sequence[str]
) -> tuple[Contents, str | None, dict[str, Source]]:
    """Return the contents as they will be, the name of the last file's version, and the new versions by name."""
    contents = project.read_contents() if project.exists else Contents()
    packer, last, unsaved = Packer(), None, {}
    for source, title in zip(sources, titles, strict=True):
        record = packer.pack_source(source)
        if same := contents.find_same(record):
            if not has_same_roles(source.roles, same.source.roles.to_roles()):
                raise InputError(
                    f"The project has {source.upload.name} already, as {quoted(same.name)}, with other roles. "
                    "Leave the roles out, or correct them on the dashboard's Data page."
                )
            last = same.name
            continue
        last = writing.name_version(source, contents, title)
        unsaved[last] = reading.name_models(replace(source, upload=replace(source.upload, stem=last)), last)
        contents = replace(contents, versions=(*contents.versions, StoredVersion(last, datetime.now(UTC), "", record)))
    return contents, last, unsaved


def _choose_versions(contents: Contents, names: Sequence[str] | None, last: str | None, options: Options) -> list[str]:
    """Return the versions in view, oldest first. --model and --baseline may name any version, or one of its models."""
    known = [version.name for version in contents.versions]
    if not known:
        raise InputError("The project has no versions. Name a file to add.")
    if names:
        return sorted({contents.find_version(name).name for name in names}, key=known.index)

    def find_owner(model: str) -> str:
        owners = [name for name in known if f"{model} ".startswith(f"{name} ")]
        return max(owners, key=len) if owners else contents.find_version(model).name

    if len(known) == 1:
        return known
    newer = find_owner(options.model) if options.model else last or known[-1]
    older = find_owner(options.baseline) if options.baseline else known[max(known.index(newer) - 1, 0)]
    return sorted({older, newer}, key=known.index)


def _read_view(project: Project, contents: Contents, names: Sequence[str], unsaved: Mapping[str, Source]) -> Study:
    study = reading.read_study(project.folder, contents, [name for name in names if name not in unsaved])
    saved = iter(study.sources)
    sources = tuple(unsaved.get(name) or next(saved) for name in names)
    return replace(study, sources=sources, verdicts=project.verdicts if project.exists else NO_VERDICTS)


def _choose_model(study: Study, options: Options) -> Options:
    """Name the newest model that is neither the baseline nor deferred to, or gates would judge older versions too."""
    if len(study.sources) < 2 or options.model:
        return options
    others = [source for source in study.sources if all(model.name != options.baseline for model in source.models)]
    candidates = [model.name for source in (*reversed(others), *study.sources) for model in source.models]
    return options.changed({"model": next(name for name in candidates if name != options.defer_to)})
