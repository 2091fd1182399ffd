"""Verdicts and draws that arrive in bulk: a file of checked rows that is dropped in, or a sample that is drawn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from errdash.data.verdicts import VerdictLog
from errdash.options import Options
from errdash.study.checked_reading import read_checked
from errdash.study.study import Study
from errdash.tables.cells import keep_cells
from errdash.tables.upload import Upload
from errdash.ui import jobs, session
from errdash.ui.access import Access
from errdash.ui.files import File
from errdash.wording import count

PAGE = "labels"


def add(files: Sequence[File]) -> None:
    """If any line of any file is in doubt, nothing is taken."""
    if (evaluation := session.evaluate()) is None:
        session.tell("This file holds checked rows. Load the predictions that they are about, and drop it again.")
        return
    options, access = replace(evaluation.options, model=evaluation.focus.name), session.open_access()

    def work(_: jobs.Progress) -> jobs.Edit:
        with keep_cells():
            uploads = [file.upload() for file in files]
        return partial(_take_uploads, uploads, options, access)

    jobs.start("Reading", work, PAGE)


def _take_uploads(uploads: list[Upload], options: Options, access: Access | None, study: Study) -> jobs.Outcome:
    log = VerdictLog()
    for upload in uploads:
        log = log.merge(read_checked(upload, study, options))
    new = len(study.verdicts.merge(log).verdicts) - len(study.verdicts.verdicts)
    note = f"Took {count(new, 'new verdict')} from {count(len(uploads), 'file')}."
    return replace(take_log(log, access, study), notes=[note])


def take_log(log: VerdictLog, access: Access | None, study: Study) -> jobs.Outcome:
    """Only an editor's go into the project. Anyone else's stay in memory, under a link of their own."""
    if access is not None and access.may_edit:
        access.to_change().merge_verdicts(log)
        return jobs.Outcome()
    return jobs.Outcome(replace(study, verdicts=study.verdicts.merge(log)))
