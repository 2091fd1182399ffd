"""Whether the rules hold on rows that did not choose them, in a sentence and a table."""

from errdash.analyses.confirmation import compute as confirmation
from errdash.analyses.confirmation.compute import Confirmation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import Words
from errdash.render.blocks import Block, Column, Explorer, Formatter, Notice, Table, format_estimate
from errdash.wording import listed, percent, plain_percent

OPENINGS = {
    "held": "The rule held on {rows} that did not choose it",
    "too few {rows} to tell": "There are too few {rows} to tell whether the rule holds",
    "broken": "The rule broke on {rows} that did not choose it",
}
SUBJECTS = {
    "f1": "F1",
    "cost": "the cost per {row}",
    "caught": "the share of positives caught",
    "band_share": "the share within the band",
    "error_rate": "the error rate among accepted {rows}",
    "review_share": "the share sent to review",
}
BY_HAND = "These {rows} cannot confirm a threshold that was set while looking at them."
SOURCES = {"guarantee": "guaranteed", "target": "asked for", "expectation": "expected"}


def _show(promise: Confirmation, words: Words) -> Formatter:
    return words.money if promise.key == "cost" else percent


def _bound(promise: Confirmation, words: Words) -> str:
    show = _show(promise, words) if promise.source == "expectation" else plain_percent
    return f"at {'least' if promise.is_floor else 'most'} {show(promise.bound)}"


def _subject(promise: Confirmation, words: Words) -> str:
    return words.fill(SUBJECTS.get(promise.key, promise.key))


def _clause(promise: Confirmation, words: Words) -> str:
    found = (
        "not defined" if promise.observed.value is None else format_estimate(promise.observed, _show(promise, words))
    )
    return f"{_subject(promise, words)} is {found}, where {_bound(promise, words)} was {SOURCES[promise.source]}"


def sentence(promises: list[Confirmation], words: Words) -> str:
    """About the promises that decide the verdict. Empty without any."""
    if (verdict := confirmation.overall(promises)) is None:
        return ""
    deciding = [promise for promise in confirmation.leading(promises) if promise.verdict == verdict]
    text = f"{words.fill(OPENINGS[verdict])}: {'; '.join(_clause(one, words) for one in deciding)}."
    if verdict == "too few rows to tell":
        text += f" More labelled {words.rows} would tell, and a guarantee leaves a margin."
    worse = [_subject(one, words) for one in promises if one.verdict == "broken" != verdict]
    return f"{text} But it does worse than expected on {listed(worse)}." if worse else text


def _said(promises: list[Confirmation], is_by_hand: bool, words: Words) -> str:
    return sentence(promises, words) + (f" {words.fill(BY_HAND)}" if promises and is_by_hand else "")


def decision_sentence(model: ModelEvaluation) -> str:
    return _said(confirmation.of_decision(model), model.options.has("threshold", "band"), model.words)


def rejection_sentence(model: ModelEvaluation) -> str:
    return _said(confirmation.of_rejection(model), model.options.has("reject_threshold"), model.words)


def around_decision(model: ModelEvaluation, explorer: Explorer) -> list[Block]:
    return _around(explorer, confirmation.of_decision(model), decision_sentence(model), model.words)


def around_rejection(model: ModelEvaluation, explorer: Explorer) -> list[Block]:
    return _around(explorer, confirmation.of_rejection(model), rejection_sentence(model), model.words)


def _around(explorer: Explorer, promises: list[Confirmation], verdict: str, words: Words) -> list[Block]:
    if not promises:
        return [explorer]
    is_broken = any(promise.verdict == "broken" for promise in promises)
    return [Notice(verdict, "warning" if is_broken else "info"), explorer, _table(promises, explorer.key, words)]


def _table(promises: list[Confirmation], key: str, words: Words) -> Table:
    shows = [_show(promise, words) for promise in promises]
    columns = [
        Column("Figure", [promise.label for promise in promises]),
        Column(
            "Promised or expected", [f"{_bound(promise, words)}, {SOURCES[promise.source]}" for promise in promises]
        ),
        Column(f"On the {words.rows} that chose", [promise.chosen for promise in promises], shows),
        Column(
            "Observed",
            [promise.observed for promise in promises],
            shows,
            f"On the {words.rows} that are reported on.",
        ),
        Column("Verdict", [promise.verdict for promise in promises]),
    ]
    caption = "A promise is held or broken only where the observed 95% interval lies on one side of it."
    if any(promise.source == "expectation" for promise in promises):
        caption += f" What is expected is the worse end of the interval on the {words.rows} that chose."
    return Table("Promised and observed", columns, caption, key=f"{key}-confirmation")
