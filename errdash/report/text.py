"""The full text for a terminal, and a summary in GitHub's Markdown for a pull request."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from errdash.analyses.analysis import answer_of, blocks_of, stamp_blocks
from errdash.analyses.catalog import ANALYSES, OPENING, choose_sections
from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.decision.present import describe_decision_confirmation, describe_rejection_confirmation
from errdash.analyses.gates import present as gates
from errdash.analyses.gates.compute import judge_gates
from errdash.analyses.overview import runs
from errdash.analyses.overview.present import build_label_tables
from errdash.analyses.rejection import present as rejection
from errdash.analyses.sets import present as sets
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.options import REJECT_OPTIONS
from errdash.render.blocks import (
    Aside,
    Block,
    Explorer,
    Heading,
    Lead,
    Notice,
    Table,
    Tiles,
    collect_sentences,
    flatten_blocks,
)
from errdash.render.export import escape_markdown, to_markdown, write_markdown_grid
from errdash.report import summary, takers
from errdash.report.screen import WIDTH, align, align_tiles, wrap
from errdash.wording import IN_ASCII, MISSING, printable, shortened

MOST_ROWS = 30


def write_summary(evaluation: Evaluation) -> str:
    """Return the gates and the verdict, then each model in turn, and the comparison's figures."""
    parts = []
    if gate_outcomes := judge_gates(evaluation):
        parts.append(_write_heading(gates.summarize_outcomes(gate_outcomes)))
        parts += [_write_paragraph(gates.describe_gate_outcome(evaluation, outcome)) for outcome in gate_outcomes]
    if verdict := answer_of(comparison.ANALYSIS, evaluation):
        parts += [_write_heading(comparison.ANALYSIS.summary_question), _write_paragraph(*verdict)]
    for model in evaluation.models:
        parts += _write_model(evaluation.about(model))
    for analysis in choose_sections(None, evaluation.focus):
        if analysis.compares_models and (section := _write_section(blocks_of(analysis, evaluation), set(verdict))):
            parts += [_write_heading(analysis.title), section]
    return printable(_join_parts(parts)) + "\n"


def write_blocks(blocks: Iterable[Block]) -> str:
    """Return one analysis alone, as `errdash apply` prints New data."""
    return printable(_write_section(blocks, set())) + "\n"


def _write_model(evaluation: Evaluation) -> Iterator[str]:
    model = evaluation.focus
    yield _write_heading(model.name)
    yield from (textwrap.fill(f"Doubt: {doubt.text}", WIDTH) for doubt in notes.list_doubts(model))
    answers, seen = [], set[str]()
    for analysis in ANALYSES.values():
        if not analysis.compares_models and (sentences := answer_of(analysis, evaluation)):
            seen.update(sentences)
            answers.append(f"{analysis.summary_question}\n{_write_paragraph(*sentences)}")
    policy = textwrap.fill(f"{describe_policy(model).text} {summary.warn_of_filter(evaluation)}", WIDTH)
    yield from [*answers[:1], policy, *answers[1:]]
    yield from map(write_table, [*runs.build_run_tables(model), *build_label_tables(model)])
    for analysis in choose_sections(None, model):
        if analysis.compares_models or analysis is sets.ANALYSIS:  # Rejection has the same blocks
            continue
        if section := _write_section(blocks_of(analysis, evaluation), seen):
            yield f"{_write_heading(analysis.title, '-')}\n{section}"


def _write_section(blocks: Iterable[Block], seen: set[str]) -> str:
    """Return the blocks without their charts, and without the sentences in `seen`, to which the others are added."""

    def write_unseen(*sentences: str) -> str:
        unseen = [sentence for sentence in sentences if sentence not in seen]
        seen.update(unseen)
        return _write_paragraph(*unseen)

    parts = []
    for block in flatten_blocks(blocks):
        match block:
            case Lead(first, rest):
                parts.append(write_unseen(first, *rest))
            case Aside(text):
                parts.append(write_unseen(text))
            case Notice(text, _, remedy):
                parts.append(write_unseen(f"{text} {remedy}".strip()))
            case Heading(text):
                parts.append(_write_paragraph(text))
            case Tiles(items):
                parts.append("\n".join(align_tiles(items)))
            case Table():
                parts.append(write_table(block))
            case Explorer():
                sentence, tiles = block.now()
                parts += [write_unseen(sentence), "\n".join(align_tiles(tiles))]
    return _join_parts(parts)


def _join_parts(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _write_heading(text: str, underline: str = "=") -> str:
    return f"{textwrap.fill(text, WIDTH)}\n{underline * min(len(text), WIDTH)}"


def _write_paragraph(*sentences: str) -> str:
    return "\n".join(wrap(sentences))


def write_table(table: Table) -> str:
    rows = [[shortened(column.label) for column in table.columns]]
    for row in range(min(len(table), MOST_ROWS)):
        values, intervals = zip(*(column.cell(row) for column in table.columns), strict=True)
        rows += [[shortened(value, 70) for value in values], list(intervals)]
    grids = []
    for group in _group_columns(rows):
        cells = [[row[at] for at in group] for row in rows]
        is_numeric = [table.columns[at].show is not None for at in group]
        grids.append("\n".join(align(list(filter(any, cells)), is_numeric)))
    more = f"\n  … and {len(table) - MOST_ROWS:,} more; --json has them all." if len(table) > MOST_ROWS else ""
    return f"{_write_paragraph(f'{table.title}. {table.caption}')}\n{_join_parts(grids)}{more}"


def _group_columns(rows: list[list[str]]) -> list[list[int]]:
    """Return the columns' positions in groups that fit the width, each led by the first column."""
    widths = [max(map(len, cells)) + 2 for cells in zip(*rows, strict=True)]
    groups = [[0]]
    for column in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[at] for at in [*groups[-1], column]) > WIDTH:
            groups.append([0])
        groups[-1].append(column)
    return groups


def write_markdown(evaluation: Evaluation) -> str:
    """Return the gates, and then one model's Overview or the comparison of several."""
    model, is_alone = evaluation.focus, len(evaluation.models) == 1
    blocks = [
        *stamp_blocks(model, gates.blocks(evaluation), names_model=False),
        Aside(summary.warn_of_filter(evaluation)),
    ]
    blocks += [Notice(doubt.text, "doubt") for doubt in notes.list_doubts(model)]
    blocks += [Notice(note, "warning") for note in notes.list_rule_notes(model)]
    if is_alone:
        blocks.append(Aside(describe_policy(model).text))
        opening = flatten_blocks(blocks_of(ANALYSES[OPENING], evaluation))
        blocks += [block for block in opening if isinstance(block, Lead | Tiles)]
        blocks += map(Aside, collect_sentences(model, describe_decision_confirmation))
        if model.options.has(*REJECT_OPTIONS):
            blocks += map(Aside, collect_sentences(model, describe_rejection_confirmation))
    if takers.has_taker(model):  # the figures around it are those of the model alone
        said = {sentence for block in blocks if isinstance(block, Lead) for sentence in (block.first, *block.rest)}
        answers = [*answer_of(rejection.ANALYSIS, evaluation), *answer_of(sets.ANALYSIS, evaluation)]
        blocks += [Aside(sentence) for sentence in answers if sentence not in said]
    for analysis in choose_sections(None, model):
        if analysis.compares_models:
            blocks += flatten_blocks(blocks_of(analysis, evaluation))
    title = model.name if is_alone else f"{len(evaluation.models)} models"
    return _join_parts([f"### errdash: {escape_markdown(title)}", *map(_block_to_markdown, blocks)]) + "\n"


def _block_to_markdown(block: Block) -> str:
    match block:
        case Lead(first, rest):
            return " ".join(filter(None, [first and f"**{escape_markdown(first)}**", *map(escape_markdown, rest)]))
        case Aside(text):
            return escape_markdown(text)
        case Notice(text, level, remedy):
            return ("> **Doubt:** " if level == "doubt" else "> ") + escape_markdown(f"{text} {remedy}")
        case Heading(text):
            return f"#### {escape_markdown(text)}"
        case Tiles(items, caption):
            columns = [(tile.label, tile.value, tile.detail) for tile in items if tile.value != MISSING]
            grid = write_markdown_grid(list(zip(*columns, strict=True)), [True] * len(columns)) if columns else ""
            return _join_parts([grid, escape_markdown(caption)])
        case Table(key="gates"):
            return to_markdown(block, len(block))
        case Table(key="models"):
            return to_markdown(block, MOST_ROWS)
        case Table():
            return _join_parts(["<details><summary>The figures</summary>", to_markdown(block, MOST_ROWS), "</details>"])
    return ""


def spell_in_ascii(markdown: str) -> str:
    """Return the same document, for a stream whose bytes GitHub would misread as UTF-8."""
    spellings = {ord(symbol): escape_markdown(spelling) for symbol, spelling in IN_ASCII.items()}
    spelled = re.sub(r"−(?=\d)", "-", markdown).translate(spellings)
    return spelled.encode("ascii", "xmlcharrefreplace").decode()
