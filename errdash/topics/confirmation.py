"""Whether the rules hold on rows that did not choose them, in a sentence and a table."""

from errdash.evaluation import confirmation
from errdash.evaluation.confirmation import Promise
from errdash.evaluation.view import View
from errdash.topics.blocks import Block, Column, Explorer, Notice, Show, Table, with_interval
from errdash.wording import amount, listed, percent, plain_percent

OPENINGS = {
    "held": "The rule held on rows that did not choose it",
    "too few rows to tell": "There are too few rows to tell whether the rule holds",
    "broken": "The rule broke on rows that did not choose it",
}
SUBJECTS = {
    "f1": "F1",
    "cost": "the cost a row",
    "caught": "the share of positives caught",
    "band_share": "the share within the band",
    "error_rate": "the error rate among accepted rows",
    "review_share": "the share sent to review",
}
BY_HAND = "These rows cannot confirm a threshold that was set while looking at them."
SOURCES = {"guarantee": "guaranteed", "target": "asked for", "expectation": "expected"}


def _show(promise: Promise) -> Show:
    return amount if promise.key == "cost" else percent


def _bound(promise: Promise) -> str:
    show = _show(promise) if promise.source == "expectation" else plain_percent
    return f"at {'least' if promise.is_floor else 'most'} {show(promise.bound)}"


def _clause(promise: Promise) -> str:
    found = "not defined" if promise.observed.value is None else with_interval(promise.observed, _show(promise))
    return f"{SUBJECTS.get(promise.key, promise.key)} is {found}, where {_bound(promise)} was {SOURCES[promise.source]}"


def sentence(promises: list[Promise]) -> str:
    """About the promises that decide the verdict. Empty without any."""
    if (verdict := confirmation.overall(promises)) is None:
        return ""
    deciding = [promise for promise in confirmation.leading(promises) if promise.verdict == verdict]
    text = f"{OPENINGS[verdict]}: {'; '.join(map(_clause, deciding))}."
    if verdict == "too few rows to tell":
        text += " More labelled rows would tell, and a guarantee leaves a margin."
    worse = [SUBJECTS.get(one.key, one.key) for one in promises if one.verdict == "broken" != verdict]
    return f"{text} But it does worse than expected on {listed(worse)}." if worse else text


def _said(promises: list[Promise], is_by_hand: bool) -> str:
    return sentence(promises) + (f" {BY_HAND}" if promises and is_by_hand else "")


def decision_sentence(view: View) -> str:
    return _said(confirmation.of_decision(view), view.options.has("threshold", "band"))


def rejection_sentence(view: View) -> str:
    return _said(confirmation.of_rejection(view), view.options.has("reject_threshold"))


def around_decision(view: View, explorer: Explorer) -> list[Block]:
    return _around(explorer, confirmation.of_decision(view), decision_sentence(view))


def around_rejection(view: View, explorer: Explorer) -> list[Block]:
    return _around(explorer, confirmation.of_rejection(view), rejection_sentence(view))


def _around(explorer: Explorer, promises: list[Promise], verdict: str) -> list[Block]:
    if not promises:
        return [explorer]
    is_broken = any(promise.verdict == "broken" for promise in promises)
    return [Notice(verdict, "warning" if is_broken else "info"), explorer, _table(promises, explorer.key)]


def _table(promises: list[Promise], key: str) -> Table:
    shows = [_show(promise) for promise in promises]
    columns = [
        Column("Figure", [promise.label for promise in promises]),
        Column("Promised or expected", [f"{_bound(promise)}, {SOURCES[promise.source]}" for promise in promises]),
        Column("On the rows that chose", [promise.chosen for promise in promises], shows),
        Column("Observed", [promise.observed for promise in promises], shows, "On the rows that are reported on."),
        Column("Verdict", [promise.verdict for promise in promises]),
    ]
    caption = "A promise is held or broken only where the observed 95% interval lies on one side of it."
    if any(promise.source == "expectation" for promise in promises):
        caption += " What is expected is the worse end of the interval on the rows that chose."
    return Table("Promised and observed", columns, caption, key=f"{key}-confirmation")
