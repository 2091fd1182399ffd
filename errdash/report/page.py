"""The results as HTML: the stakeholder report, in one file that needs no network, and a notebook's card."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from markupsafe import Markup

from errdash.analyses.analysis import answer_of, blocks_of, stamp_blocks
from errdash.analyses.catalog import ANALYSES, OPENING, choose_sections
from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.policy_line import describe_policy, describe_policy_plainly
from errdash.analyses.gates import present as gates
from errdash.analyses.history import present as history
from errdash.analyses.overview import present as overview
from errdash.analyses.overview import runs
from errdash.analyses.overview.present import build_label_tables
from errdash.analyses.rows import present as rows
from errdash.data.conditions import describe_filter
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.render import export, markup
from errdash.render.blocks import (
    Aside,
    Block,
    Charts,
    Explorer,
    Heading,
    Lead,
    Notice,
    Stamp,
    Table,
    Tiles,
    flatten_blocks,
)
from errdash.render.cards import Cards, render_embedded
from errdash.report import provenance, summary
from errdash.report.slides import Slide, slides
from errdash.wording import quoted

MOST_TABLE_ROWS = 30
MOST_COPY_BYTES = 50_000  # with the caps on points and lines, this keeps the file under 6 MB
SLIDER_HINT = "On screen, drag the slider to try other thresholds. Notes and tables keep to the report's own."


def default_title(evaluation: Evaluation) -> str:
    where = f" where {describe_filter(evaluation.where)}" if evaluation.where else ""
    return f"How far can {quoted(evaluation.focus.name)} be trusted{where}?"


def render(evaluation: Evaluation) -> str:
    """Return the report: a plain summary, the sections that the options ask for, and the methods."""
    options, model = evaluation.options, evaluation.focus
    caveats = summary.list_caveats(model)
    seen: set[object] = set(caveats)
    sections = _build_sections(evaluation, seen)
    panel_keys = {block.key for _, blocks in sections for block in blocks if isinstance(block, Charts | Explorer)}
    technical_notes = [note for note in overview.list_technical_notes(model) if note not in seen]
    picture = summary.build_first_picture(model)
    policy = describe_policy(model, names_model=len(evaluation.models) > 1).text
    answers = summary.collect_answers(evaluation)
    terms = summary.explain_terms([policy, *chain.from_iterable(answers.values())])
    deck = slides(evaluation, has_rows=rows.ANALYSIS.key in (options.sections or ()))
    template = markup.templates().get_template("report.html")
    return template.render(
        title=options.title or default_title(evaluation),
        note=options.note,
        date=datetime.date.today().isoformat(),
        words=model.words,
        decision=policy,
        plain_decision=describe_policy_plainly(model),
        doubts=notes.list_doubts(model),
        picture=Markup(markup.picture_html(picture) if picture else ""),
        tiles=summary.build_key_figures(model),
        answers=answers,
        caveats=[*terms, *caveats],
        narrowed=summary.warn_of_filter(evaluation),
        sections=[(title, [Markup(_render_block(block)) for block in blocks]) for title, blocks in sections if blocks],
        methods=[*provenance.write_methods(evaluation), *technical_notes],
        files=provenance.list_files(evaluation),
        command=provenance.write_command(evaluation),
        slides=[_prepare_slide(slide, evaluation, panel_keys) for slide in deck],
        style=Markup(markup.styles("report.css")),
        copying=Markup(markup.asset("copy.js")),
        presenting=Markup(markup.asset("presenting.js")),
        plotly=Markup(markup.plotly_script()),
        component=Markup(markup.component_script()),
        drawing=Markup(markup.asset("report.js")),
    )


def _build_sections(evaluation: Evaluation, seen: set[object]) -> list[tuple[str, list[Block]]]:
    """Return each section's title and blocks. Gates, runs and labels come first, whichever sections were chosen."""
    model = evaluation.focus
    label_blocks = list(stamp_blocks(model, build_label_tables(model)))
    if model.all_labels:
        label_blocks.append(Aside(f"The rest of this report is about the label {model.words.positive}."))
    sections = [
        ("Gates", list(stamp_blocks(model, gates.blocks(evaluation), names_model=False))),
        ("Runs", list(stamp_blocks(model, runs.build_run_tables(model)))),
        ("Each label", label_blocks),
    ]
    analyses = choose_sections(evaluation.options.sections, model)
    keys = [analysis.key for analysis in analyses]
    if comparison.ANALYSIS in analyses:
        analyses.insert(analyses.index(comparison.ANALYSIS), history.ANALYSIS)
    for analysis in analyses:
        if analysis.same_as(model) not in keys:
            blocks = flatten_blocks(blocks_of(analysis, evaluation))
            sections.append((analysis.title, list(_drop_repeats(blocks, seen))))
    return sections


def _drop_repeats(blocks: Iterable[Block], seen: set[object]) -> Iterator[Block]:
    """Yield a section without the notices and the earlier sections' charts in `seen`, and add its own to that.

    A chart that cannot be drawn becomes a notice.
    """
    earlier = set(seen)
    for block in blocks:
        notices = [block] if isinstance(block, Notice) else []
        if isinstance(block, Charts):
            notices = [Notice(chart.caption) for chart in block.charts if chart.figure is None]
            names = {chart: (chart.key, chart.title, chart.stamp) for chart in block.charts if chart.figure is not None}
            seen.update(names.values())
            if new_charts := [chart for chart, name in names.items() if name not in earlier]:
                yield replace(block, charts=new_charts)
        elif not notices:
            yield block
        for notice in notices:
            if notice.text not in seen:
                seen.add(notice.text)
                yield notice


def _prepare_slide(slide: Slide, evaluation: Evaluation, panel_keys: set[str]) -> tuple[Slide, str, Markup]:
    """Return the slide with the key of the panel that it borrows from the sections, or else with a still picture."""
    if slide.cards is not None:
        return slide, "", Markup(render_embedded(slide.cards))
    if (panel := slide.panel(evaluation)) is not None and panel.key in panel_keys:
        return slide, panel.key, Markup()
    still = slide.still(evaluation.focus)
    return slide, "", Markup(markup.picture_html(still) if still else "")


def _render_block(block: Block) -> str:
    if isinstance(block, Cards):
        caption = f"{block.caption} {block.stamp.scope}"
        return markup.render_macro("saved_cards", block.title, Markup(render_embedded(block)), caption)
    if isinstance(block, Table):
        control = export.render_copy_control(block)
        if len(control) > MOST_COPY_BYTES:
            control = export.render_copy_control(block, MOST_TABLE_ROWS)
        return markup.render_macro("saved_table", block, MOST_TABLE_ROWS, Markup(control))
    if isinstance(block, Charts | Explorer):
        packed = markup.pack_text(markup.panel_json(block))
        return markup.render_macro("panel", block.key, packed, SLIDER_HINT if isinstance(block, Explorer) else "")
    assert isinstance(block, Lead | Aside | Notice | Heading | Tiles)
    return markup.render_block(block)


def render_card(evaluation: Evaluation, failed_gates: list[str], cautions: list[str]) -> str:
    """Return what a notebook shows: the Overview's sentences and tiles, and the comparison's verdict."""
    model, is_compared = evaluation.focus, len(evaluation.models) > 1
    blocks = list(flatten_blocks(blocks_of(ANALYSES[OPENING], evaluation)))
    doubts = [
        f"{doubted.name}: {doubt.text}" if is_compared else doubt.text
        for doubted in evaluation.models
        for doubt in notes.list_doubts(doubted)
    ]
    template = markup.templates().get_template("card.html")
    return template.render(
        stamp=Stamp.of(model),
        rows=model.words.count(model.test_rows.row_count),
        decision=describe_policy(model, names_model=is_compared).text,
        warnings=list(filter(None, [*failed_gates, *doubts, summary.warn_of_filter(evaluation)])),
        leads=[block for block in blocks if isinstance(block, Lead)],
        tiles=[tile for block in blocks if isinstance(block, Tiles) for tile in block.items],
        verdicts=answer_of(comparison.ANALYSIS, evaluation),
        models=comparison.models_table(evaluation.models) if is_compared else None,
        notes=cautions,
    )
