"""The data that a visitor has open, in the store or in a project: how they are read, and how an edit is saved."""

from contextlib import suppress
from dataclasses import dataclass, replace

from errdash.data.verdicts import VerdictLog
from errdash.problems import InputError
from errdash.study.study import Source, Study
from errdash.ui import versions
from errdash.ui.access import Access
from errdash.ui.store import STORE


@dataclass(frozen=True)
class OpenData:
    """It holds no data and needs no session, so a job can take it along."""

    handle: str | None  # beside a project, only of what it does not keep: new data, a reference, a viewer's verdicts
    visitor: str
    browser: str
    access: Access | None
    view_handle: str  # under which the store counts the project's versions in view
    model: str | None
    baseline: str | None

    def read(self) -> Study:
        stored = STORE.get(self.handle, self.visitor) if self.handle else Study()
        if self.access is None:
            return versions.bring_into_view(stored, self.model, self.baseline)
        with STORE.reading():
            study = versions.bring_into_view(self.access.to_read().read_study([]), self.model, self.baseline)
        STORE.hold_view(self.view_handle, study, self.access.folder)
        verdicts = study.verdicts.merge(stored.verdicts)
        return replace(study, new_data=stored.new_data, verdicts=verdicts, reference=stored.reference)

    def list_versions(self) -> Study:
        """Return the project with nothing in view, so that a version which cannot be read can still be removed."""
        with suppress(InputError):
            return self.access.to_read().read_study([]) if self.access else Study()
        return Study()

    def save(self, before: Study, after: Study) -> "OpenData":
        """Save an edit of what `read` gave. In the store, that makes a new handle."""
        if self.access is not None:
            self._save_to_project(self.access, before, after)
            is_same = after.new_data is before.new_data and after.reference is before.reference
            if is_same and after.verdicts is before.verdicts:
                return self
            verdicts = _subtract(after.verdicts, self.access.to_read().verdicts)
            after = Study(new_data=after.new_data, verdicts=verdicts, reference=after.reference)
        elif before.history and (after.sources, after.attachments) != (before.sources, before.attachments):
            after = replace(after, history=None)  # an example's cannot change, so its versions in view become models
        return replace(
            self, handle=STORE.put(after.link_attachments(), self.visitor, self.handle, browser=self.browser)
        )

    def _save_to_project(self, access: Access, before: Study, after: Study) -> None:
        """Versions come and go by their own controls. An edit can only read one in another way."""
        assert before.history is not None
        if len(after.sources) != len(before.sources):
            raise InputError("Versions are added and removed on the Data page. Nothing was changed.")
        in_view = versions.choose_in_view(before.history, self.model, self.baseline)
        for version, old, new in zip(in_view, before.sources, after.sources, strict=True):
            if _describe_reading(new) != _describe_reading(old):
                access.to_change().replace_version(version.name, new)
        for upload in set(before.attachments).difference(after.attachments):
            access.to_change().remove_attachment(upload.checksum)
            STORE.end_views(access.folder)


def _subtract(log: VerdictLog, kept: VerdictLog) -> VerdictLog:
    known = {*kept.verdicts, *kept.draws}
    verdicts = tuple(verdict for verdict in log.verdicts if verdict not in known)
    return VerdictLog(verdicts, tuple(draw for draw in log.draws if draw not in known))


def _describe_reading(source: Source) -> tuple[object, ...]:
    return source.upload, source.truth_file, source.asked, source.roles
