"""What people said of rows that they looked at: a log over the original labels, which are never changed."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from errdash.data.cache import Keyed

Subject = tuple[str, str]  # a row's key, and what about it was checked


@dataclass(frozen=True)
class Verdict:
    """`study.row_keys.make_verdict` makes one for a row."""

    row_key: str  # from the row's id, or else its content, so that it holds for every model and version
    label: str | None  # the right one; None for "cannot tell"
    about: str = ""  # where a row can have several labels, the one that was checked; of a grade, whose answer it is
    by: str = ""  # who checked it
    settles: bool = False  # it takes the place of everyone's earlier verdicts, which ends a disagreement
    witnesses: str = field(default="", compare=False, repr=False)  # tell its file from another with the same ids

    @property
    def subject(self) -> Subject:
        return self.row_key, self.about


@dataclass(frozen=True)
class Draw:
    """A row of a drawn sample, with all that an estimate must know of how it was drawn."""

    row_key: str
    stratum: int  # a bare number, so that it does not give away the model's answer
    about: str = ""

    @property
    def subject(self) -> Subject:
        return self.row_key, self.about


@dataclass(frozen=True)
class VerdictLog(Keyed):
    """Verdicts in the order in which they were given, and the rows of drawn samples in theirs."""

    verdicts: tuple[Verdict, ...] = ()
    draws: tuple[Draw, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.verdicts or self.draws)

    @cached_property
    def key(self) -> str:  # type: ignore[override]
        verdicts = [(*each.subject, each.label, each.by, each.settles, hash(each.witnesses)) for each in self.verdicts]
        return _digest([verdicts, [(*draw.subject, int(draw.stratum)) for draw in self.draws]])

    def add(self, verdicts: Iterable[Verdict] = (), draws: Iterable[Draw] = ()) -> "VerdictLog":
        """Return the log with these at its end. A draw that it holds already is not repeated."""
        return VerdictLog((*self.verdicts, *verdicts), tuple(dict.fromkeys((*self.draws, *draws))))

    def merge(self, other: "VerdictLog") -> "VerdictLog":
        """Like `add`, but a verdict that stands already is not given again, and one that was overruled stays so."""
        if not self or not other:
            return self or other
        latest = {(verdict.subject, verdict.by): verdict.label for verdict in self.verdicts}
        new = []
        for verdict in other.verdicts:
            if (verdict.subject, verdict.by) not in latest or latest[verdict.subject, verdict.by] != verdict.label:
                latest[verdict.subject, verdict.by] = verdict.label
                new.append(verdict)
        return self.add(new, other.draws)

    def undo(self, by: str = "") -> "VerdictLog":
        """Return the log without this person's last verdict."""
        places = [place for place, verdict in enumerate(self.verdicts) if verdict.by == by]
        if not places:
            return self
        return replace(self, verdicts=self.verdicts[: places[-1]] + self.verdicts[places[-1] + 1 :])

    @cached_property
    def standing(self) -> Mapping[Subject, tuple[Verdict, ...]]:
        """Of all that was checked, each person's latest verdict since it was last settled."""
        by_subject: dict[Subject, dict[str, Verdict]] = {}
        for verdict in self.verdicts:
            by_person = by_subject.setdefault(verdict.subject, {})
            if verdict.settles:
                by_person.clear()
            by_person[verdict.by] = verdict
        return {subject: tuple(by_person.values()) for subject, by_person in by_subject.items()}

    @cached_property
    def labels(self) -> Mapping[Subject, str]:
        """The label that all agree on, where anyone could tell. It may be the given one."""
        named = {subject: _list_labels(verdicts) for subject, verdicts in self.standing.items()}
        return {subject: labels[0] for subject, labels in named.items() if len(labels) == 1}

    @cached_property
    def disagreements(self) -> Mapping[Subject, tuple[Verdict, ...]]:
        """Where people name different labels. The given label stands there."""
        return {subject: verdicts for subject, verdicts in self.standing.items() if len(_list_labels(verdicts)) > 1}

    @cached_property
    def checksum(self) -> str:
        """Of the agreed labels alone, whoever gave them and in whatever order."""
        return _digest(sorted(self.labels.items()))[:8]


NO_VERDICTS = VerdictLog()


def _list_labels(verdicts: Sequence[Verdict]) -> list[str]:
    return list({verdict.label for verdict in verdicts if verdict.label is not None})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
