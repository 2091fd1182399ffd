"""What `errdash apply` prints without --full: the decisions, whether the rule still holds, and the rates."""

from errdash.analyses.new_data import present as new_data
from errdash.applying.decide import Decided
from errdash.applying.monitoring import Monitoring
from errdash.applying.rule import SavedRule
from errdash.problems import Remark
from errdash.render.blocks import Aside, Heading, Lead, Notice, Table, Tiles, flatten_blocks
from errdash.report.screen import Part, Rank, Screen, align, align_tiles, fit_parts, wrap

MOST_LINES = 46  # the command may also name two files that it wrote


def summarize(rule: SavedRule, decided: Decided, monitoring: Monitoring) -> Screen:
    """Return the New data page without its tables by period and by class."""
    remarks = tuple(check.finding for check in (*decided.checks, *monitoring.notes) if isinstance(check, Remark))
    verdict, doubts, tables, notes = list[str](), list[str](), list[Part](), list[str]()
    heading = ""
    for block in flatten_blocks(new_data.blocks(rule, decided, monitoring)):
        match block:
            case Lead(first, rest):
                verdict += [first, *rest]
            case Notice(text, level, remedy):
                (doubts if level == "doubt" else notes).append(f"{text} {remedy}".strip())
            case Aside(text) if not text.startswith(remarks):
                notes.append(text)
            case Heading(text):
                heading = text
            case Tiles(items):
                tables.append(Part(align_tiles(items), Rank.ASKED, heading))
            case Table(key="observed"):
                tables.append(_list_observed(block))
    parts = [
        Part(wrap(verdict, ""), Rank.ALARM, noun="finding"),
        Part(wrap(doubts), Rank.ALARM, "Doubt:", noun="doubt"),
        *tables,
        Part(wrap(notes, ""), Rank.ASKED, noun="note"),
    ]
    return fit_parts(parts, MOST_LINES)


def _list_observed(table: Table) -> Part:
    """The verdict has told of the promises."""
    columns = [column for column in table.columns if column.name not in ("Promised", "Verdict")]
    rows = [[column.label for column in columns]]
    rows += [[column.written(row) for column in columns] for row in range(len(table))]
    header, *lines = align(rows, [False] * len(columns))
    return Part(lines, Rank.ASKED, "\n".join([*wrap([f"{table.title}. {table.caption}"], ""), header]))
