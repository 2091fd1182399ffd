"""New data: what a rule decides of rows that may have no labels, and whether it still holds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses.new_data import figures
from errdash.applying.decide import Decided
from errdash.applying.findings import Observed
from errdash.applying.monitoring import BLIND_SPOT, Monitoring, Period
from errdash.applying.rule import SavedRule
from errdash.applying.strata import RATES
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.problems import Check
from errdash.render.blocks import (
    Aside,
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Heading,
    Lead,
    Notice,
    Table,
    Tile,
    Tiles,
    fill_tiles,
    format_interval,
)
from errdash.render.nouns import with_noun
from errdash.wording import MISSING, count, listed, percent, quoted

QUESTION = "What does the rule decide, and does it still hold?"
ROWS = Words()
_DONE = {"accept": "accepts {:,}", "pass": "passes {:,}", "flag": "flags {:,}", "review": "sends {:,} to review"}
_VERDICTS = {"held": "held", "broken": "broken", "unclear": "too close to tell"}


def blocks(rule: SavedRule, decided: Decided, found: Monitoring, words: Words = ROWS) -> Iterator[Block]:
    return (_worded(block, words) for block in _blocks(rule, decided, found, words))


def _worded(block: Block, words: Words) -> Block:
    """Checks of the file go on speaking of its rows."""
    match block:
        case Lead(first, rest):
            return Lead(words.say(first), list(map(words.say, rest)))
        case Tiles(items):
            return Tiles([replace(tile, label=words.say(tile.label)) for tile in fill_tiles(items, words)])
        case Table():
            columns = [replace(one, name=words.say(one.name), help=words.say(one.help)) for one in block.columns]
            return replace(block, title=words.say(block.title), caption=words.say(block.caption), columns=columns)
        case Charts():
            return replace(block, charts=[_worded_chart(chart, words) for chart in block.charts])
        case Beside(left, right):
            return replace(
                block, left=[_worded(one, words) for one in left], right=[_worded(one, words) for one in right]
            )
    return block


def _worded_chart(chart: Chart, words: Words) -> Chart:
    figure = chart.figure and with_noun(chart.figure, words, "xaxis")
    return replace(chart, title=words.say(chart.title), figure=figure, caption=words.say(chart.caption))


def _blocks(rule: SavedRule, decided: Decided, found: Monitoring, words: Words) -> Iterator[Block]:
    checks = (*decided.checks, *(note for note in found.notes if note is not BLIND_SPOT))
    tally = {name: rows for name, rows in decided.tally().items() if rows or name in rule.reference.planned}
    yield from (_notice(check) for check in checks if check.level == "doubt")
    picture = Chart("decided", "Decisions", figures.decision_bars(tally, found.planned_review), height=190)
    opening: list[Block] = [
        Lead(_decisions(tally), _findings(found)),
        Aside(described(rule, words)),
        Control("decisions"),
    ]
    yield Beside(opening, [Charts("decided", [picture], 1)], (3, 2))
    yield from (_notice(check) for check in checks if check.level == "warning")
    yield from _expected(rule, found, words)
    if found.observed is not None:
        yield _observed(rule, found.observed)
    yield from _over_time(rule, found)
    yield from (Aside(f"{check.finding} {check.remedy}".strip()) for check in checks if check.level == "info")


def described(rule: SavedRule, words: Words) -> str:
    promise = words.say(rule.promise.text)
    return f"The rule, from {quoted(rule.provenance.model)}: {words.scored(rule.text)}. {promise}".strip()


def _notice(check: Check) -> Notice:
    return Notice(check.finding, check.level, check.remedy)


def _decisions(tally: dict[str, int]) -> str:
    done = [_DONE[name].format(rows) for name, rows in tally.items() if rows]
    return f"Of {count(sum(tally.values()), 'new row')}, the rule {listed(done)}."


def _findings(found: Monitoring) -> list[str]:
    """What a reader who stops here must know."""
    shifted = [period.name for period in found.periods if period.shift.detected]
    shift = found.shift.text
    if shifted:
        where = f"in {len(shifted)} of {len(found.periods)} periods, first in {shifted[0].replace('/', ' to ')}"
        apart = f"The scores have shifted {where}, though not over the file as a whole."
        shift = f"{shift} It shows {where}." if found.shift.detected else apart
    return [shift, *(verdict.text for verdict in (found.observed.verdicts if found.observed else ()))]


def _expected(rule: SavedRule, found: Monitoring, words: Words) -> Iterator[Block]:
    yield Heading("Expected from the scores alone, with 95% intervals")
    tiles = [_rate_tile(rule, key, estimate) for key, estimate in found.expected.items()]
    if found.planned_review or found.review.value:
        meaning = "The share of all rows that go to review, against the share on the rule's labelled rows."
        rows = f"{found.unscored:,} without a score" if found.unscored else ""
        planned = f"planned {percent(found.planned_review)}"
        tiles.insert(0, Tile("To review", percent(found.review.value), rows, planned, meaning))
    yield Tiles(tiles)
    yield from map(Aside, dict.fromkeys(words.say(one.reason) for one in found.expected.values() if one.reason))
    if BLIND_SPOT in found.notes:
        yield Notice(words.say(BLIND_SPOT.finding), BLIND_SPOT.level, words.say(BLIND_SPOT.remedy))


def _rate_tile(rule: SavedRule, key: str, estimate: Estimate) -> Tile:
    if estimate.value is None:
        return Tile(_label(rule, key), MISSING, "not estimated", help=estimate.reason or "")
    planned = rule.reference.rates[key]
    meaning = "Estimated from the new scores. Below the interval is what the rule's labelled rows gave."
    before = "" if planned is None else f"was {percent(planned)}"
    return Tile(_label(rule, key), percent(estimate.value), format_interval(estimate, percent), before, meaning)


def _label(rule: SavedRule, key: str) -> str:
    has_band = rule.decision is not None and rule.decision.reviews
    return "Accuracy outside the band" if key == "accuracy" and has_band else RATES[key].label


def _observed(rule: SavedRule, observed: Observed) -> Table:
    keys, verdicts = list(observed.rates), {verdict.rate: verdict for verdict in observed.verdicts}
    columns = [
        Column("Rate", [_label(rule, key) for key in keys]),
        Column("Expected", [observed.expected[key] for key in keys], percent, "Of the rows that have a label."),
        Column("Observed", [observed.rates[key] for key in keys], percent),
    ]
    if verdicts:
        each = [verdicts.get(key) for key in keys]
        targets = [one and f"at {'most' if one.is_ceiling else 'least'} {percent(one.target)}" for one in each]
        words = [one and ("not judged" if one.observed.value is None else _VERDICTS[one.status]) for one in each]
        columns += [Column("Promised", targets), Column("Verdict", words)]
    reasons = dict.fromkeys(one.reason for one in observed.rates.values() if one.reason)
    title = f"Observed on the {count(observed.rows, 'row')} with a label"
    return Table(title, columns, " ".join(["With 95% intervals.", *reasons]), key="observed")


def _over_time(rule: SavedRule, found: Monitoring) -> Iterator[Block]:
    yield Control("date-column")
    charts = [*_period_charts(rule, found), *_shift_chart(rule, found)]
    if charts:
        yield Charts("over-time", charts, min(len(charts), 2 if len(charts) == 4 else 3))
    if found.periods:
        yield _period_table(rule, found)


def _period_charts(rule: SavedRule, found: Monitoring) -> Iterator[Chart]:
    periods = found.periods
    if not periods:
        return
    names, alarms = [period.name for period in periods], [period.shift.detected for period in periods]
    shading = "Shaded: the scores have shifted." if any(alarms) else ""
    if rule.decision is not None:
        planned = ("planned", rule.reference.flagged.value)
        figure = figures.by_period(names, {"Flagged": [period.flagged for period in periods]}, planned, alarms)
        yield Chart("flagged-by-period", "Share that is flagged", figure, shading, 260)
    if found.planned_review:
        shares = {"To review": [period.review for period in periods]}
        figure = figures.by_period(names, shares, ("planned", found.planned_review), alarms)
        yield Chart("review-by-period", "Share that goes to review", figure, shading, 260)
    for key in _watched(rule):
        series: dict[str, Sequence[Estimate | None]] = {"Expected": [period.expected[key] for period in periods]}
        if found.observed is not None:
            series["Observed"] = [_seen(period, key) for period in periods]
        if any(one and one.value is not None for estimates in series.values() for one in estimates):
            figure = figures.by_period(names, series, _level(rule, key), alarms)
            title = _label(rule, key) + (", expected" if found.observed is None else "")
            yield Chart(f"{key}-by-period", title, figure, shading, 260)


def _level(rule: SavedRule, key: str) -> tuple[str, float] | None:
    target, before = rule.reference.targets.get(key), rule.reference.rates[key]
    return ("target", target) if target is not None else None if before is None else ("was", before)


def _watched(rule: SavedRule) -> list[str]:
    """The rates that were promised, or else those that the rule is about."""
    reference = rule.reference
    about = ["accepted_error"] if rule.decision is None else ["precision", "recall"]
    return list(reference.targets) or [key for key in about if key in reference.rates]


def _seen(period: Period, key: str) -> Estimate | None:
    return None if period.observed is None else period.observed.rates[key]


def _shift_chart(rule: SavedRule, found: Monitoring) -> Iterator[Chart]:
    shift, reference = found.shift, rule.reference
    if len(shift.reference) < 2:
        return
    ends = ("low score", "high score") if reference.score == "class_score" else ("least doubt", "most doubt")
    caption = "The new rows, in bins that the rule's labelled rows filled about evenly."
    yield Chart("shift", "Where the scores lie", figures.shifted_bins(shift.reference, shift.new, ends), caption, 260)


def _period_table(rule: SavedRule, found: Monitoring) -> Table:
    periods = found.periods
    columns = [
        Column("Period", [period.name for period in periods]),
        Column("Rows", [period.rows for period in periods], "{:,}".format),
    ]
    if rule.decision is not None:
        columns.append(Column("Flagged", [period.flagged for period in periods], percent, "Of the rows with a score."))
    if found.planned_review or found.review.value:
        columns.append(Column("To review", [period.review for period in periods], percent))
    for key in dict.fromkeys(["accuracy", *_watched(rule)]):
        columns.append(Column(f"{_label(rule, key)}, expected", [period.expected[key] for period in periods], percent))
        if found.observed is not None:
            columns.append(Column(f"{_label(rule, key)}, observed", [_seen(one, key) for one in periods], percent))
    columns.append(Column("Shifted", ["yes" if period.shift.detected else "no" for period in periods]))
    return Table(f"By {quoted(found.date_column or '')}", columns, "With 95% intervals.", key="periods")
