"""New data under label sets: whether their coverage held, overall and in each class."""

from collections.abc import Iterator, Sequence

from errdash.applying.coverage import JudgedCoverage
from errdash.evaluation.words import Words
from errdash.render.blocks import Block, Column, Folded, Table
from errdash.wording import capital, listed, percent, plain_percent, span

MOST_UNFOLDED = 12  # lines of the table


def describe_coverage(coverage: Sequence[JudgedCoverage], target: float, words: Words) -> Iterator[str]:
    overall, *classes = coverage
    subject, observed = f"Coverage of {plain_percent(target)}", overall.observed
    if overall.with_unknown is not None:
        subject += " in the model's classes"
    if observed.value is None:
        yield f"{subject}: cannot be judged. {words.fill(observed.reason or '')}"
        return
    rate = f"{percent(observed.value)} ({span(observed.low or 0, observed.high or 0)})"
    yield f"{subject}: {_name_verdict(overall, words)}, at {rate}."
    if broken := [part for part in classes if part.verdict == "broken"]:
        names = [f"{name_classes(part, words)} ({percent(part.observed.value)})" for part in broken]
        yield f"It is broken in {listed(names, 4)}."
    elif classes:
        held = sum(part.verdict == "held" for part in classes)
        yield "It held in every class." if held == len(classes) else "No class is shown to fall short."
    if overall.with_unknown is not None:
        of_all = percent(overall.with_unknown.value)
        yield f"Over all {words.rows} it is {of_all}, since no set can cover those of an unknown class."


def show_coverage(coverage: Sequence[JudgedCoverage], words: Words) -> Block:
    overall, *classes = coverage
    parts = [overall, *sorted(classes, key=lambda part: (part.verdict != "broken", part.observed.value))]
    names = [
        words.name(part.labels[0]) if len(part.labels) == 1 else capital(name_classes(part, words)) for part in parts
    ]
    floor = "The lowest coverage that chance explains, given how many {rows} set the threshold."
    columns = [
        Column("Class", names),
        Column(capital(words.rows), [part.rows for part in parts], "{:,}".format),
        Column("Coverage", [part.observed for part in parts], percent),
        Column("Floor", [part.floor for part in parts], percent, words.fill(floor)),
        Column("Verdict", [_name_verdict(part, words) for part in parts]),
    ]
    caption = "Held: the 95% interval lies above the floor. Broken: too low for chance, even among this many classes."
    table = Table("Coverage by class", columns, caption, key="coverage")
    return table if len(parts) <= MOST_UNFOLDED else Folded("Coverage by class", [table])


def name_classes(part: JudgedCoverage, words: Words) -> str:
    if not part.labels:
        return f"all {words.rows}" if part.with_unknown is None else "all the model's classes"
    return words.label(part.labels[0]) if len(part.labels) == 1 else f"the {len(part.labels):,} rarest classes"


def _name_verdict(part: JudgedCoverage, words: Words) -> str:
    return part.verdict if part.verdict in ("held", "broken") else f"too few {words.rows} to tell"
