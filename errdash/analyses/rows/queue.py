"""The rows that wait for a verdict, in their order, and the card that each is judged by.

Pass the evaluation of the labels as given, with the log beside it. No verdict then makes anything be computed again.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from errdash.analyses.labels.sample import reveal_codes
from errdash.analyses.rows import cards
from errdash.data.verdicts import Subject, VerdictLog
from errdash.evaluation.corrections import adopt_log
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.suspects import find_suspects
from errdash.metrics.arrays import Array
from errdash.metrics.strata import mark_sampled
from errdash.render.cards import Answer, Clip, Passage
from errdash.study.row_keys import find_rows, name_subject, row_keys

Kind = Literal["suspects", "sample", "disagreements"]
MOST_COLUMNS = 24
FIRST_LOOK = 20  # of the likeliest, where no label stands out
_TELLING_ROLES = ("truth", "prediction", "score")


@dataclass(frozen=True, eq=False)
class Queue:
    evaluation: Evaluation
    log: VerdictLog
    kind: Kind
    positions: Array  # among the focus model's test rows, with or without a verdict
    is_done: Array
    stop: int  # the rows from here on are not asked for
    suggested: Array | None = None  # codes

    @property
    def model(self) -> ModelEvaluation:
        return self.evaluation.focus

    @property
    def done(self) -> int:
        return int(np.count_nonzero(self.is_done[: self.stop]))

    @property
    def waiting(self) -> Array:
        """The places in the queue of the rows without a verdict."""
        return np.flatnonzero(~self.is_done)

    def name_subjects(self, places: Sequence[int]) -> list[Subject]:
        rows = self.model.test_rows
        return [(key, name_subject(rows)) for key in row_keys(rows, self.positions[list(places)])]

    def find_places(self, subjects: Sequence[Subject]) -> list[int]:
        """Return the places of those that are in the queue, in the order given."""
        positions = _find_positions(self.model, subjects)
        places = np.flatnonzero(np.isin(self.positions, positions))
        place_of = dict(zip(self.positions[places].tolist(), places.tolist(), strict=True))
        return [place_of[position] for position in positions.tolist() if position in place_of]


def line_up(evaluation: Evaluation, log: VerdictLog, kind: Kind) -> Queue:
    """Return the suspects, likeliest first; the drawn rows, in the order of the draw; or the disputed ones."""
    if kind != "suspects":  # rows that were picked for the model's answers would be no fair sample
        evaluation = evaluation.without_selection
    model = evaluation.focus
    log = adopt_log(model.file_rows, log, [other.file_rows for other in evaluation.models])
    if kind == "disagreements":
        positions = _find_positions(model, list(log.disagreements))
        return Queue(evaluation, log, kind, positions, np.zeros(len(positions), bool), len(positions))
    checked = _find_positions(model, list(log.standing))
    if kind == "sample":
        # A sample also lists the rows that were checked before it was drawn, which are no part of its work.
        draws = zip(log.draws, mark_sampled(reveal_codes(list(log.draws))), strict=True)
        asked = [draw.subject for draw, is_sampled in draws if is_sampled or draw.subject not in log.standing]
        positions = _find_positions(model, asked)
        return Queue(evaluation, log, kind, positions, np.isin(positions, checked), len(positions))
    suspects = find_suspects(evaluation)
    is_done = np.isin(suspects.positions, checked)
    stop = suspects.stop or min(len(suspects), FIRST_LOOK)
    return Queue(evaluation, log, kind, suspects.positions, is_done, stop, suspects.suggested)


def _find_positions(model: ModelEvaluation, subjects: Sequence[Subject]) -> Array:
    """Return the test rows that these are, once each and in order. Those about another label are left out."""
    about = name_subject(model.test_rows)
    positions = find_rows(model.test_rows, [key for key, subject in dict.fromkeys(subjects) if subject == about])
    return positions[positions >= 0]


@dataclass(frozen=True)
class QueueCard:
    id: str  # JSON of the row's key, and what about it is checked
    number: int
    given: str
    suggested: str | None
    is_past_stop: bool
    heading: str
    given_name: str
    passages: Sequence[Passage]
    clips: Sequence[Clip]
    columns: Sequence[Passage]
    answers: Sequence[Answer]  # none where they could sway a verdict that an estimate rests on
    opinions: Sequence[tuple[str, str]]  # who said what


def build_card(queue: Queue, place: int, person: str) -> QueueCard:
    model, at = queue.model, int(queue.positions[place])
    rows, words = model.test_rows, model.words
    (subject,) = queue.name_subjects([place])
    given = rows.classes[rows.truth[at]]
    is_blind = queue.suggested is None or any(draw.subject == subject for draw in queue.log.draws)
    if queue.suggested is not None and not is_blind:
        suggested = rows.classes[queue.suggested[place]]
    else:  # of two classes, the other one gives nothing away
        suggested = rows.classes[1 - rows.truth[at]] if len(rows.classes) == 2 else None
    shown = cards.open_row(queue.evaluation, at)
    telling = _list_telling_columns(queue.evaluation, is_blind)
    opinions = [
        ("You" if verdict.by == person else verdict.by or "A file", words.name(verdict.label or "cannot tell"))
        for verdict in queue.log.disagreements.get(subject, ())
    ]
    return QueueCard(
        id=json.dumps(subject),
        number=shown.card.number,
        given=given,
        suggested=suggested,
        is_past_stop=place >= queue.stop,
        heading="Grade" if rows.is_graded else "Label",
        given_name=words.name(given),
        passages=[passage for passage in shown.card.passages if passage.column not in telling],
        clips=shown.card.clips,
        columns=[cell for cell in shown.columns if cell.column not in telling][:MOST_COLUMNS],
        answers=[] if is_blind else [answer for answer, _ in shown.answers],
        opinions=opinions,
    )


def _list_telling_columns(evaluation: Evaluation, is_blind: bool) -> set[str]:
    """Return the columns that the card has in its own way, and for a blind one all that hint at a model's answer."""
    names: set[str] = set()
    for rows in (model.test_rows for model in evaluation.models):
        roles = ("score",) if rows.is_graded else _TELLING_ROLES  # a grade is of an answer, which must be read
        names.update(name for name, role in rows.column_roles.items() if role in roles)
        if is_blind:
            names.update(rows.output.user_variants, () if rows.is_graded else rows.leaks)
    return names
