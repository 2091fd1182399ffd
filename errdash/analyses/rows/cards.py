"""From rows to cards: what each row shows, and what the models said of it."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.analyses.rows import compute
from errdash.data import scores
from errdash.data.conditions import Where
from errdash.data.dataset import Dataset
from errdash.data.output import NO_ANSWER
from errdash.data.phrases import find_spans
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.pairing import find_partners
from errdash.metrics.arrays import Array
from errdash.policy.reference_rows import find_similar
from errdash.render.cards import Answer, Bar, Card, Clip, Outcome, Passage, split_at_spans
from errdash.wording import MISSING, capital, listed, number, quoted, shortened

TOP_CLASSES = 3
LONGEST_PASSAGE = 2000  # characters on a card; the open row has them all
CONTEXT = 200  # characters before a marked word that would else be cut off
MOST_FACTS = 3
SIMILAR_ROWS = 6
LONGEST_SIMILAR_TEXT = 400


@dataclass(frozen=True)
class Marker:
    """Finds the words to mark: those that the conditions ask for, and the searched text."""

    where: Where = ()
    search: str = ""

    def mark(self, column: str, text: str, longest: int | None = None) -> Passage:
        """A text that is too long is cut so that it keeps its first mark."""
        phrases = [
            phrase
            for condition in self.where
            if (condition.column, condition.relation) == (column, "contains")
            for phrase in condition.texts
        ]
        spans = [span for phrase in phrases for span in find_spans(text, phrase)]
        if search := self.search.strip():
            spans += [match.span() for match in re.finditer(re.escape(search), text, re.IGNORECASE)]
        if longest is None or len(text) <= longest:
            return Passage(column, split_at_spans(text, spans))
        first, first_end = min(spans, default=(0, 0))
        start = 0 if first_end <= longest else first - min(CONTEXT, longest // 4)
        shifted = [(low - start, high - start) for low, high in spans if low < start + longest]
        pieces = split_at_spans(text[start : start + longest], shifted)
        pieces[0] = ("… " if start else "") + pieces[0]
        pieces[-1] += " …" if start + longest < len(text) else ""
        return Passage(column, pieces)


NO_MARKS = Marker()


def has_content(model: ModelEvaluation) -> bool:
    """Return whether the rows have texts, pictures or sounds."""
    rows = model.single_rows.test_rows
    return bool(rows.texts or rows.media)


def format_cell(value: object) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    # With fewer digits, a confidence of 0.99998 would read as 1.
    is_fraction = isinstance(value, float | np.floating) and not float(value).is_integer()
    return f"{value:.7g}" if is_fraction else str(value).removesuffix(".0" if isinstance(value, float) else "")


def build_cards(
    model: ModelEvaluation,
    index: Array,
    marker: Marker = NO_MARKS,
    longest: int | None = LONGEST_PASSAGE,
    other: ModelEvaluation | None = None,
) -> list[Card]:
    """Each card also says what an `other` model predicted."""
    other_answers = compute.read_other_answers(model, other, index)
    rows, numbers = model.test_rows, model.test_rows.numbers()
    fact_columns, cards = _list_fact_columns(rows, marker.where), []
    for place, (at, answer) in enumerate(zip(index.tolist(), build_answers(model, index), strict=True)):
        facts = [(name, model.words.name(labels[place] or MISSING)) for name, labels in other_answers.items()]
        facts += [(name, shortened(format_cell(rows.table[name].iloc[at]), 60)) for name in fact_columns]
        cards.append(
            Card(
                at,
                int(numbers[at]),
                _read_passages(rows, at, marker, longest),
                [Clip(name, media, rows.table[name].iloc[at]) for name, media in rows.media.items()],
                _name_truth(model, at),
                replace(answer, facts=[*answer.facts, *facts]),
            )
        )
    return cards


def _read_passages(rows: Dataset, at: int, marker: Marker, longest: int | None) -> list[Passage]:
    texts = {name: rows.table[name].iloc[at] for name in rows.texts}
    return [marker.mark(name, "" if pd.isna(text) else str(text), longest) for name, text in texts.items()]


def _list_fact_columns(rows: Dataset, where: Where) -> list[str]:
    """Return the columns that a card names: weights, and whatever the selection is about."""
    names = [name for name, role in rows.column_roles.items() if role in ("weight", "count")]
    names += [condition.column for condition in where if condition.relation != "="]
    if rows.is_graded:  # the answer and the right one are among these, if the file has them
        names += [name for name in rows.table if name not in rows.column_roles]
    shown = (*rows.texts, *rows.media)
    return [name for name in dict.fromkeys(names) if name in rows.table and name not in shown][:MOST_FACTS]


def _name_truth(model: ModelEvaluation, at: int) -> str | None:
    rows = model.decisions.relabelled_rows
    if rows.labels is not None:
        return _name_labels(model, rows.labels.names, rows.labels.truth[at] == 1)
    return None if rows.is_graded else model.words.name(rows.classes[rows.truth[at]])


def _name_labels(model: ModelEvaluation, names: tuple[str, ...], is_given: Array) -> str:
    return _join_labels(model, [names[code] for code in np.flatnonzero(is_given)])


def _join_labels(model: ModelEvaluation, labels: list[str]) -> str:
    given = model.words.each(labels)
    return listed(given) if len(given) > 8 else ", ".join(given) or "no label"


def build_answers(model: ModelEvaluation, index: Array) -> list[Answer]:
    """Return what the model said of each row, under its policy."""
    decisions = model.decisions
    truth, predicted = decisions.relabelled_rows.truth[index], compute.read_predictions(model, index)
    in_band = decisions.in_band()[index]
    has_rule = model.policy.rejection or model.policy.cascade or model.policy.label_sets
    is_rejected = decisions.doubtful()[index] if has_rule else np.zeros(len(index), bool)
    about = "" if model.all_labels is None else f" about {model.words.positive}"
    set_facts, answers = _list_set_facts(model, index), []
    for place, at in enumerate(index.tolist()):
        outcome: Outcome = "right" if truth[place] == predicted[place] else "wrong"
        verdict = capital(outcome) + about + (f", sent to {model.words.taker}" if is_rejected[place] else "")
        if in_band[place]:
            outcome, verdict = "review", f"To {model.words.taker}"
        elif not decisions.has_labels:
            outcome, verdict = "", ""
        prediction = "undecided" if in_band[place] else _name_prediction(model, at, int(predicted[place]))
        bars = _build_bars(model, at, prediction, is_mistake=outcome == "wrong")
        facts = [*set_facts[place], *([] if bars else _list_scores(model, at))]
        answers.append(Answer(model.name, prediction, outcome, verdict, bars, facts))
    return answers


def _list_set_facts(model: ModelEvaluation, index: Array) -> list[list[tuple[str, str]]]:
    """Return each row's label set, where the policy has them."""
    if model.policy.label_sets is None or not len(index):
        return [[] for _ in index]
    label_sets = model.policy.label_sets.list_sets(model.test_rows.take(index))
    return [[("Label set", _join_labels(model, labels))] for labels in label_sets]


def _name_prediction(model: ModelEvaluation, at: int, code: int) -> str | None:
    rows = model.decisions.relabelled_rows
    if rows.is_graded or not model.decisions.has_labels:
        return None
    if code == NO_ANSWER:
        return "no answer"
    if rows.labels is None:
        return model.words.name(rows.classes[code])
    is_given = rows.labels.predicted[at] == 1
    is_given[rows.labels.names.index(model.label)] = code == 1  # a threshold moves only this label
    return _name_labels(model, rows.labels.names, is_given)


def _build_bars(model: ModelEvaluation, at: int, prediction: str | None, *, is_mistake: bool) -> list[Bar]:
    """Return the likeliest classes, or as much of that as the file tells."""
    rows, words = model.test_rows, model.words
    output, labels = rows.output, rows.labels
    if output.unscored is not None and output.unscored[at]:
        return []
    if labels is not None and labels.scores is not None:
        names, probabilities = labels.names, expit(labels.scores[at]) if labels.kind == "logit" else labels.scores[at]
        is_true, is_wrong = labels.truth[at] == 1, labels.predicted[at] == 1
        is_wrong[names.index(model.label)] = is_mistake
    elif scores.has_distribution(output):
        names, probabilities = output.classes, scores.probability_block(output, np.array([at]))[0]
        is_true = np.arange(len(names)) == rows.truth[at]
        is_wrong = np.array(words.each(names), dtype=object) == prediction
    elif output.confidence is not None:
        return [Bar("Confidence", float(output.confidence[at]), "wrong" if is_mistake else "")]
    else:
        return []
    return [
        Bar(
            words.name(names[code]),
            float(probabilities[code].clip(0, 1)),
            "right" if is_true[code] else "wrong" if is_wrong[code] else "",
        )
        for code in np.argsort(-probabilities, kind="stable")[:TOP_CLASSES]
    ]


def _list_scores(model: ModelEvaluation, at: int) -> list[tuple[str, str]]:
    """Return the scores that are no probabilities."""
    output = model.test_rows.output
    if output.unscored is not None and output.unscored[at]:
        return []
    values = {name: variant.values for name, variant in output.user_variants.items()}
    if output.single_score is not None:
        values = {output.single_score.column: output.single_score.values} | values
    return [(name, number(float(column[at]))) for name, column in list(values.items())[:MOST_FACTS]]


@dataclass(frozen=True)
class OpenRow:
    card: Card
    answers: list[tuple[Answer, list[Passage]]]  # of each model that has the row, with the texts that are its own
    unpaired: str  # a sentence on the other models
    columns: list[Passage]
    similar: list[Card]  # the nearest first


def open_row(evaluation: Evaluation, at: int, marker: Marker = NO_MARKS) -> OpenRow:
    """Return all that is known of one of the focus model's single test rows."""
    model = evaluation.focus.single_rows
    rows = model.test_rows
    (card,) = build_cards(model, np.array([at]), marker, longest=None)
    answers, unpaired = [], []
    for other in (loaded.single_rows for loaded in evaluation.models):
        twin = _find_twin(model, other, at)
        if twin < 0:
            unpaired.append(quoted(other.name))
            continue
        (answer,) = build_answers(other, np.array([twin]))
        passages = _read_passages(other.test_rows, twin, marker, LONGEST_PASSAGE)
        shared = _read_passages(rows, at, marker, LONGEST_PASSAGE)
        answers.append((answer, [passage for passage in passages if passage not in shared]))
    columns = [
        marker.mark(name, format_cell(cell))
        for name in compute.list_file_columns(rows)
        if name not in rows.texts and (isinstance(cell := rows.table[name].iloc[at], str) or name not in rows.media)
    ]
    note = f"No row of {listed(unpaired)} is known to be this one." if unpaired else ""
    return OpenRow(card, answers, note, columns, _build_similar_cards(model, at))


def _build_similar_cards(model: ModelEvaluation, at: int) -> list[Card]:
    if model.test_rows.embedding is None:
        return []
    index, _ = find_similar(model.test_rows, at, SIMILAR_ROWS)
    return build_cards(model, index, longest=LONGEST_SIMILAR_TEXT)


def _find_twin(model: ModelEvaluation, other: ModelEvaluation, at: int) -> int:
    """Return the position of the same row among another model's, or -1."""
    if other is model:
        return at
    partners = find_partners(model, other)
    return -1 if partners is None else int(partners[at])
