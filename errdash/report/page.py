"""The stakeholder report: one HTML file that needs no network, with its explorers still live."""

import base64
import datetime
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

import errdash
from errdash.content import calibration, classification, comparison, detection, failures, learning, markup, rejection
from errdash.content.blocks import Chart, Column, Explorer, Table, Tile, interval
from errdash.content.export import to_csv
from errdash.content.overview import if_available
from errdash.evaluation import classes, results, rows, slices
from errdash.evaluation import rejection as triage
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.conditions import describe
from errdash.evaluation.model import row_count
from errdash.evaluation.settings import View
from errdash.evaluation.study import Evaluation
from errdash.problems import InputError, Unavailable
from errdash.report import options, summary
from errdash.wording import listed, percent, quoted, shortened

MOST_TABLE_ROWS = 30
MOST_COLUMNS = 10
LIVE = "On screen, drag the slider to try other thresholds."
MOST_CSV_BYTES = 40_000  # with the caps on points and lines, this keeps the file under 6 MB


@dataclass(frozen=True)
class _Request:
    evaluation: Evaluation
    view: View
    recalibrate: bool


def default_title(evaluation: Evaluation) -> str:
    where = f" where {describe(evaluation.where)}" if evaluation.where else ""
    return f"How far can {quoted(evaluation.focus.model.name)} be trusted{where}?"


def render(
    evaluation: Evaluation,
    title: str | None = None,
    note: str = "",
    sections: Sequence[str] | None = None,
    recalibrate: bool = False,
) -> str:
    wanted = options.DEFAULT_SECTIONS if sections is None else sections
    if unknown := [quoted(key) for key in wanted if key not in options.SECTIONS]:
        raise InputError(f"There is no report section {listed(unknown)}. Choose from {', '.join(options.SECTIONS)}.")
    view = classification.working_view(evaluation.focus)
    request = _Request(evaluation, view, recalibrate)
    built = [(name, _section(_BUILDERS[key], request)) for key, name in options.SECTIONS.items() if key in wanted]
    return (
        markup.templates()
        .get_template("report.html")
        .render(
            title=title or default_title(evaluation),
            note=note,
            date=datetime.date.today().isoformat(),
            version=errdash.__version__,
            view=view,
            rows=row_count(view.model),
            tiles=_key_figures(view),
            answers=summary.everything(evaluation),
            caveats=summary.caveats(view),
            narrowed=summary.narrowing(evaluation),
            sections=[(name, parts) for name, parts in built if parts],
            files=_files(evaluation),
            commands=options.commands(evaluation),
            style=Markup("".join(map(markup.asset, ("blocks.css", "explorer.css", "report.css")))),
            plotly=Markup(markup.plotly_script()),
            component=Markup(markup.asset("explorer.js")),
        )
    )


def _key_figures(view: View) -> list[Tile]:
    """In everyday words, and only those that the file supports."""
    shares = {"Predictions that are right": results.estimate(view, METRICS["accuracy"])}
    if len(view.model.predictions.classes) == 2 or view.model.predictions.predicted is None:
        shares[f"{quoted(view.label)} found"] = results.estimate(view, METRICS["recall"])
        shares["Flags that are right"] = results.estimate(view, METRICS["precision"])
    else:
        code = failures.hardest_classes(view)[0]
        hardest = f"Right on {quoted(view.model.predictions.classes[code])}, the hardest class"
        shares[hardest] = classes.matrix(view.model).one_against_rest(code).recall
    if view.chosen is not None and (found := triage.triage(view)).reviewed:
        shares[f"Right after {percent(found.reviewed / found.rows)} go to review"] = found.accuracy
    return [
        Tile(label, percent(share.value), f"likely {interval(share, percent)}")
        for label, share in shares.items()
        if share.value is not None
    ]


def _section(build: Callable[[_Request], Iterator[str]], request: _Request) -> list[Markup]:
    parts = []
    try:
        for part in build(request):
            parts.append(Markup(part))
    except Unavailable as gap:
        parts.append(Markup(markup.block("notice", str(gap))))
    return parts


def _panel(shown: Sequence[Chart] | Explorer, columns: int = 2) -> str:
    """Packed, which keeps the file small and leaves nothing in users' text that could end the element."""
    packed = base64.b64encode(zlib.compress(markup.panel_json(shown, columns).encode(), level=3)).decode()
    return f'<div class="panel" data-packed="{packed}"></div>'


def _table(table: Table) -> str:
    content = to_csv(table.frame())
    csv = base64.b64encode(content).decode() if len(content) <= MOST_CSV_BYTES else ""
    return markup.block("saved_table", table, MOST_TABLE_ROWS, csv, markup.file_name(table.title))


def _classification(request: _Request) -> Iterator[str]:
    view = request.view
    if classes.has_score(view):
        yield _panel(classification.explorer(view), 3)
        yield markup.block("aside", f"{classification.choice_sentence(view)} {LIVE}")
    else:
        cells = classes.decision(view).counts
        yield markup.block("lead", classification.finding_sentence(view.label, cells))
        yield markup.block("tiles", classification.fixed_tiles(view))
        yield _panel([classification.roc_chart([view]), classification.precision_recall_chart([view])])
    yield markup.block("tiles", classification.summary_tiles(view))
    if view.model.predictions.predicted is not None:
        yield _panel([classification.confusion_chart(view), failures.worst_classes_chart(view)])
        yield _table(classification.class_table(view))


def _errors(request: _Request) -> Iterator[str]:
    view = request.view
    first, *rest = detection.sentences(view)
    yield markup.block("lead", first, rest)
    yield _panel(detection.charts(view))
    yield _table(detection.leaderboard(view))
    if learned := request.evaluation.learned_for(view):
        yield _table(learning.gain_table(view, learned, view.model.variants[0]))


def _rejection(request: _Request) -> Iterator[str]:
    yield _panel(rejection.explorer(request.view), 3)
    yield markup.block("aside", f"{rejection.choice_sentence(request.view)} {LIVE}")
    yield _table(rejection.class_table(request.view))


def _calibration(request: _Request) -> Iterator[str]:
    view = request.view
    yield markup.block(
        "lead", calibration.sentence(view), [if_available(lambda v: calibration.sentence(v, True), view)]
    )
    yield markup.block("tiles", calibration.tiles(view))
    yield _panel([calibration.chart(view, large=True), calibration.chart(view, True, large=True)])
    if request.recalibrate:
        yield markup.block("lead", "", calibration.repair_sentences(view))
        yield _table(calibration.repair_table(view))


def _failures(request: _Request) -> Iterator[str]:
    view = request.view
    yield markup.block("lead", failures.weak_spot_sentence(view))
    if spots := slices.weak_spots(view.model):
        yield _table(failures.weak_spot_table(view))
        charts = [failures.breakdown_chart(view, column) for column in spots[0].columns]
        yield _panel(charts, len(charts))


def _comparison(request: _Request) -> Iterator[str]:
    compared = summary.comparisons(request.evaluation)
    if compared:
        yield markup.block("lead", comparison.sentence(compared[0]), map(comparison.sentence, compared[1:]))
        yield _table(comparison.models_table(request.evaluation.views))
        yield _panel(comparison.charts(request.evaluation.views))
        yield from (_table(comparison.contrast_table(one)) for one in compared[: summary.MOST_COMPARED])


def _rows(request: _Request) -> Iterator[str]:
    found = rows.find(request.view.model, request.view.chosen, rows.RowQuery(), MOST_TABLE_ROWS)
    shown = found.frame.iloc[:, :MOST_COLUMNS]
    columns = [Column(name, [_brief(value) for value in shown[name].tolist()]) for name in shown]
    yield _table(Table("Mistakes", columns, f"{len(shown):,} of {found.entries:,}, the most confident first."))


def _brief(value: object) -> str | None:
    if value is None or value != value:
        return None
    return f"{value:.6g}" if isinstance(value, float) else shortened(str(value), 120)


def _files(evaluation: Evaluation) -> list[tuple[str, int, str]]:
    return [
        (upload.name, upload.row_count(source.roles.sheet if upload is source.upload else None), upload.checksum)
        for source in evaluation.study.sources
        if source.models
        for upload in source.uploads
    ]


_BUILDERS = dict(
    zip(
        options.SECTIONS,
        (_classification, _errors, _rejection, _calibration, _failures, _comparison, _rows),
        strict=True,
    )
)
