"""The stakeholder report: one HTML file that needs no network, with its explorers still live."""

import base64
import datetime
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from markupsafe import Markup

from errdash.analyses import analysis
from errdash.analyses.catalog import ANALYSES, DEFAULT_SECTIONS, SECTIONS
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.gates import present as gates
from errdash.analyses.overview import present as overview
from errdash.analyses.overview import runs
from errdash.analyses.overview.present import build_label_tables
from errdash.data.conditions import describe
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.options import REJECT_OPTIONS
from errdash.problems import InputError
from errdash.render import copies, markup
from errdash.render.blocks import Aside, Block, Charts, Explorer, Heading, Lead, Notice, Table, Tiles, flattened
from errdash.report import command, methods, summary
from errdash.report.slides import Slide, slides
from errdash.wording import listed, quoted

MOST_TABLE_ROWS = 30
LIVE = "On screen, drag the slider to try other thresholds. Notes and tables keep to the report's own."
MOST_COPY_BYTES = 50_000  # with the caps on points and lines, this keeps the file under 6 MB


def default_title(evaluation: Evaluation) -> str:
    where = f" where {describe(evaluation.where)}" if evaluation.where else ""
    return f"How far can {quoted(evaluation.focus.name)} be trusted{where}?"


def render(evaluation: Evaluation) -> str:
    options, model = evaluation.options, evaluation.focus
    wanted = DEFAULT_SECTIONS if options.sections is None else options.sections
    if unknown := [quoted(key) for key in wanted if key not in SECTIONS]:
        raise InputError(f"There is no report section {listed(unknown)}. Choose from {', '.join(SECTIONS)}.")
    topics = [ANALYSES[key] for key in SECTIONS if key in wanted and ANALYSES[key].applies(model)]
    if model.policy.band and "classification" in wanted and not options.has(*REJECT_OPTIONS):
        topics = [topic for topic in topics if topic.key != "rejection"]  # it would show the same band again
    caveats = summary.list_caveats(model)
    told = set(caveats)
    blocks_of = {topic.title: list(_once(flattened(analysis.blocks_of(topic, evaluation)), told)) for topic in topics}
    if "Failures" in blocks_of and "Classification" in blocks_of:
        blocks_of["Classification"] = [block for block in blocks_of["Classification"] if not _is_pairs(block)]
    built = [(title, [Markup(_html(block)) for block in blocks]) for title, blocks in blocks_of.items()]
    shown = {block.key for blocks in blocks_of.values() for block in blocks if isinstance(block, Charts | Explorer)}
    about_label = (
        [Aside(f"The rest of this report is about the label {model.words.positive}.")] if model.all_labels else []
    )
    first: dict[str, Iterable[Block]] = {
        "Gates": gates.blocks(evaluation),
        "Runs": runs.build_run_tables(model),
        "Labels": [*build_label_tables(model), *about_label],
    }
    built[:0] = [(name, [Markup(_html(block)) for block in blocks]) for name, blocks in first.items()]
    return (
        markup.templates()
        .get_template("report.html")
        .render(
            title=options.title or default_title(evaluation),
            note=options.note,
            date=datetime.date.today().isoformat(),
            view=model,
            decision=describe_policy(model, names_model=len(evaluation.models) > 1).text,
            doubts=notes.doubts(model),
            picture=Markup(markup.picture_html(picture) if (picture := summary.build_picture(model)) else ""),
            tiles=summary.build_key_figures(model),
            answers=summary.collect_plain_answers(evaluation),
            caveats=caveats,
            narrowed=summary.describe_filter(evaluation),
            sections=[(name, parts) for name, parts in built if parts],
            methods=[
                *methods.paragraphs(evaluation),
                *(one for one in overview.list_technical_notes(model) if one not in told),
            ],
            copying=Markup(markup.asset("copy.js")),
            files=_files(evaluation),
            command=command.reproducing(evaluation),
            style=Markup(markup.styles("report.css")),
            slides=[_slide(slide, evaluation, shown) for slide in slides(evaluation)],
            presenting=Markup(markup.asset("presenting.js")),
            plotly=Markup(markup.plotly_script()),
            component=Markup(markup.component_script()),
        )
    )


def _once(blocks: Iterable[Block], told: set[str]) -> Iterator[Block]:
    """Without the notes that were already `told`. A chart that cannot be drawn becomes such a note."""
    for block in blocks:
        remarks = [block] if isinstance(block, Notice) else []
        if isinstance(block, Charts):
            remarks = [Notice(chart.caption) for chart in block.charts if chart.figure is None]
            if drawn := [chart for chart in block.charts if chart.figure is not None]:
                yield replace(block, charts=drawn)
        elif not remarks:
            yield block
        for remark in remarks:
            if remark.text not in told:
                told.add(remark.text)
                yield remark


def _is_pairs(block: Block) -> bool:
    """With many classes, Classification and Failures both chart the most confused ones."""
    return isinstance(block, Charts) and block.charts[0].key == "pairs"


def _slide(slide: Slide, evaluation: Evaluation, shown: set[str]) -> tuple[Slide, str, Markup]:
    """With the key of the panel that it borrows from the sections, or else with its still picture."""
    if (panel := slide.panel(evaluation)) is not None and panel.key in shown:
        return slide, panel.key, Markup()
    still = slide.still(evaluation.focus)
    return slide, "", Markup(markup.picture_html(still) if still else "")


def _html(block: Block) -> str:
    if isinstance(block, Table):
        control = copies.control(block)
        control = control if len(control) <= MOST_COPY_BYTES else copies.control(block, MOST_TABLE_ROWS)
        return markup.block("saved_table", block, MOST_TABLE_ROWS, Markup(control))
    if isinstance(block, Charts | Explorer):
        # Packed, which keeps the file small and leaves nothing in users' text that could end the element.
        packed = base64.b64encode(zlib.compress(markup.panel_json(block).encode(), level=3)).decode()
        hint = markup.html(Aside(LIVE)) if isinstance(block, Explorer) else ""
        return f'<div class="panel" data-key="{block.key}" data-packed="{packed}"></div>{hint}'
    assert isinstance(block, Lead | Aside | Notice | Heading | Tiles)
    return markup.html(block)


def _files(evaluation: Evaluation) -> list[tuple[str, int, str]]:
    names = evaluation.study.upload_names
    rows = {
        upload: upload.row_count(source.roles.sheet if upload is source.upload else None)
        for source in evaluation.study.sources
        for upload in source.uploads
    }
    return list(dict.fromkeys((name, rows[upload], upload.checksum) for upload, name in names.items()))
