"""The files of the New data page: taking them in and out, and what the rule makes of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from errdash.applying.decide import Decided, decide
from errdash.applying.reference_file import attach_neighbours
from errdash.applying.rule import SavedRule, asks_for_rule
from errdash.data.cache import Key
from errdash.evaluation.evaluation import Evaluation
from errdash.problems import InputError
from errdash.study.study import NewData, Source, Study
from errdash.tables.cells import keep_cells
from errdash.tables.upload import Upload
from errdash.ui import choices, jobs, session
from errdash.ui.files import File, wrap_unread
from errdash.ui.navigation import NEW_DATA
from errdash.ui.session import find_source

WHICH_RULE, SAVED, IN_FORCE = "which_rule", "saved", "in-force"


def has_rule(evaluation: Evaluation | None) -> bool:
    """Return whether a rule was chosen. The example that Rejection opens with is none."""
    return evaluation is not None and asks_for_rule(evaluation.focus.options)


def uses_saved_rule(now: session.Current) -> bool:
    prefers_other = choices.get(WHICH_RULE) == IN_FORCE and has_rule(now.evaluation)
    return now.study.new_data.rule_file is not None and not prefers_other


def save_rule_in_force(evaluation: Evaluation) -> SavedRule:
    """Where the chosen variant is not to be had, the pages show the default one. So the rule has that too."""
    if evaluation.focus.problem_with("variant"):
        evaluation = session.evaluate(variant=None) or evaluation
    return SavedRule.of(evaluation.without_selection)


def _read_rule(rule_file: Upload) -> SavedRule:
    try:
        return SavedRule.from_json(rule_file.text)
    except InputError as problem:
        raise InputError(f"{rule_file.name}: {problem.message}") from None


def find_rule(now: session.Current) -> SavedRule | None:
    if (rule_file := now.study.new_data.rule_file) is not None and uses_saved_rule(now):
        return _read_rule(rule_file)
    return save_rule_in_force(now.evaluation) if now.evaluation is not None and has_rule(now.evaluation) else None


def decide_rows(new: NewData, rule: SavedRule, loaded: Iterable[Upload] = ()) -> Decided:
    """The rows must be there. The rule's reference may be any of these files, or one that is `loaded` elsewhere."""
    rows = new.rows
    assert rows is not None

    def compute() -> Decided:
        ready = attach_neighbours(rule, None, {*new.uploads, *loaded})
        answers = find_fallback_file(new, rule)
        return decide(ready, rows, new.truth_files, fallback_file=answers, same_units=new.same_units)

    return new.cache.get(Key(decide, (rule.to_json(),), {}), compute)


def find_fallback_file(new: NewData, rule: SavedRule) -> Upload | None:
    cascade = rule.policy.cascade
    return new.fallback_file if cascade is not None and cascade.to == new.fallback_name else None


def confirm_units() -> None:
    jobs.apply(lambda study: jobs.Outcome(replace(study, new_data=replace(study.new_data, same_units=True))))


def lacks_labels(source: Source) -> bool:
    return source.option in ("truth", "truth_file") and source.truth_file is None and bool(source.upload.columns())


def add(files: Sequence[File], as_labels: bool = False) -> None:
    """Labels add up. New rows replace the earlier ones and their labels, and a rule the earlier rule."""
    rules, tables = ([file for file in files if file.is_rule == kind] for kind in (True, False))
    as_labels = (as_labels or all(file.is_checked for file in tables)) and not rules
    if not as_labels and (len(rules) > 1 or len(tables) > 1):
        session.tell(
            "New data takes one file of predictions and one rule at a time. Drop them again, without the rest."
        )
        return
    before = _find_rule_before()

    def work(_: jobs.Progress) -> jobs.Edit:
        if as_labels:
            return partial(add_labels, [file.upload() for file in tables], before)
        arrived: dict[str, Any] = {}
        for file in rules:
            _read_rule(rule_file := wrap_unread(file.take(), file.name, {}))
            arrived |= {"rule_file": rule_file, "same_units": False}
        for file in tables:
            with keep_cells():
                arrived |= _as_rows(file.upload())
        return partial(take_in, arrived, before)

    jobs.start("Reading", work, NEW_DATA)


def add_labels(batches: Sequence[Upload], rule: SavedRule | None, study: Study) -> jobs.Outcome:
    """A file that is here already is not added again. If the batches do not fit, the earlier ones stay as they are."""
    distinct: dict[object, Upload] = {}
    for batch in (*study.new_data.truth_files, *batches):
        distinct.setdefault(batch.checksum or batch, batch)
    new = replace(study.new_data, truth_files=tuple(distinct.values()))
    if problem := _find_problem(study, new, rule):
        raise InputError(f"{problem} No labels were added, and New data keeps those that it had.")
    return jobs.Outcome(replace(study, new_data=new))


def add_wanted(take: Callable[[Upload, SavedRule, Study], jobs.Outcome], files: Sequence[File]) -> None:
    """Read the one further file that the rule has a use for."""
    if (rule := _find_rule_before()) is not None:
        jobs.start("Reading", lambda _: partial(take, files[0].upload(), rule), NEW_DATA)


def take_reference(upload: Upload, rule: SavedRule, study: Study) -> jobs.Outcome:
    attach_neighbours(rule, upload)  # refuses any other file
    return jobs.Outcome(replace(study, new_data=replace(study.new_data, reference=upload)))


def take_fallback_file(upload: Upload, rule: SavedRule, study: Study) -> jobs.Outcome:
    cascade = rule.policy.cascade
    new = replace(study.new_data, fallback_file=upload, fallback_name=cascade.to if cascade else "")
    if problem := _find_problem(study, new, rule):
        raise InputError(f"{problem} New data keeps the files that it had.")
    return jobs.Outcome(replace(study, new_data=new))


def adopt(source_id: str) -> None:
    """Move a file that waits on the Data page for its labels."""
    if (source := find_source(source_id)) is not None:
        edit = partial(take_in, _as_rows(source.upload), _find_rule_before())
        jobs.start("Deciding", lambda _: lambda study: edit(study.replace_source(source)), NEW_DATA)


def remove(upload_id: int) -> None:
    """By the upload's `id`, since a callback that held the upload would keep it in memory after it was forgotten."""

    def edit(study: Study) -> jobs.Outcome:
        gone = {upload for upload in study.new_data.uploads if id(upload) == upload_id}
        return jobs.Outcome(replace(study, new_data=study.new_data.without(gone)) if gone else None)

    jobs.apply(edit)


def _as_rows(upload: Upload) -> dict[str, Any]:
    return {"rows": upload, "truth_files": (), "fallback_file": None, "same_units": False}


def _find_rule_before() -> SavedRule | None:
    try:
        return find_rule(session.Current(session.open_study(), session.evaluate()))
    except InputError:  # the page says why
        return None


def _find_problem(study: Study, new: NewData, rule: SavedRule | None) -> str | None:
    """A reference that is still to come is no problem: the page asks for it."""
    if rule is None or new.rows is None:
        return "A rule and its rows are both needed."
    try:
        decide_rows(new, rule, study.uploads)
    except InputError as problem:
        return None if problem.option == "reference" else problem.message
    return None


def take_in(arrived: dict[str, Any], before: SavedRule | None, study: Study) -> jobs.Outcome:
    """Rows and a rule that work together are never given up for a pair that fails."""
    old, rule_file = study.new_data, arrived.get("rule_file")
    new = replace(old, **arrived)
    waiting = [source for source in study.sources if lacks_labels(source)]
    rule = before if rule_file is None else _read_rule(rule_file)
    if (
        new.rows is None
        and len(waiting) == 1
        and not _find_problem(study, joined := replace(new, rows=waiting[0].upload), rule)
    ):
        study, new = study.replace_source(waiting[0]), joined
    if (problem := _find_problem(study, new, rule)) and not _find_problem(study, old, before):
        raise InputError(f"{problem} New data keeps the files that it had; to start afresh, remove them first.")
    return jobs.Outcome(replace(study, new_data=new), {} if rule_file is None else {WHICH_RULE: None})
