"""A rule on a table that stays in its engine: Polars, Arrow, DuckDB or Spark.

The decisions are counted on all rows, and the estimates are formulas on a sample.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import pyarrow as pa

from errdash.applying.decide import Decided, decide, find_free_name
from errdash.applying.engine_scope import express_requirements
from errdash.applying.formulas import Formulas, explain_inexpressible
from errdash.applying.monitoring import GLANCE, Monitoring, find_date_columns, monitor
from errdash.applying.new_rows import spellings
from errdash.applying.rule import SavedRule, StandIns
from errdash.applying.scope import find_required_column, report_rows_outside
from errdash.applying.units import check_small_rows, find_written_one
from errdash.building.labels import read_codes
from errdash.building.scores import explain_out_of_range
from errdash.data.output import GRADES
from errdash.engines.columns import prepare_columns, read_schema, select_column
from errdash.engines.formulas import FARTHEST, Steps, complement, divide, either, largest, smallest
from errdash.engines.sampling import draw_sample
from errdash.engines.table import collect
from errdash.engines.upload import Origin
from errdash.metrics.arrays import PROBABILITY_SLACK
from errdash.metrics.estimate import proportion
from errdash.policy.policy import ACTIONS
from errdash.problems import Check, InputError
from errdash.schema.assignment import find_column, match_column
from errdash.schema.columns import Values, too_many_classes
from errdash.tables.limits import MAX_CLASSES
from errdash.tables.load import load_frame
from errdash.wording import count, quoted

SAMPLE_ROWS = 500_000
SAMPLE_CELLS = 10_000_000
_ROW_NUMBERS = re.compile(r"[\d,]+ rows? \(data rows? [^)]*\)|data row [\d,]+")


@dataclass(frozen=True, eq=False)
class EngineDecisions:
    source: Any  # a Narwhals frame, as given
    decided: Any  # with the decisions; a lazy one has not run yet
    table_rows: int
    tally: dict[str, int]  # in a table of counts, of the rows that they stand for
    unscored: int  # inside the rule's filter
    outside: int
    header: list[str]  # of `decided`. An engine cannot hold a file's blank or repeated names


def decide_in_engine(
    rule: SavedRule,
    native: Any,
    origin: Origin | None = None,
    cells: Mapping[str, str] | None = None,
    *,
    same_units: bool = False,
) -> EngineDecisions:
    """One pass counts the decisions and checks every row. A column of labels, or of text to filter by, takes one more.

    `cells` are further columns that hold a text file's cells as they came, each with its name in the file.
    """
    _check_expressible(rule)
    source = prepare_columns(nw.from_native(native))
    new, names = _NewColumns(rule, source), read_schema(source).names()
    steps, formulas = new.steps, Formulas(rule, new.steps, new.scores, new.predicted)
    decision, has_score = formulas.zone, steps.one(nw.all_horizontal(*new.present, ignore_nulls=False).fill_null(False))
    tests = express_requirements(rule, source, lambda frame: _collect(frame, origin))
    is_inside = steps.one(nw.all_horizontal(has_score | ~has_score, *tests, ignore_nulls=False))
    is_automatic = has_score & is_inside
    if (reject := rule.policy.rejection) is not None:
        is_automatic &= nw.lit(False) if reject.threshold is None else formulas.wrongness(new.signals) <= reject.limit
    set_columns = {}
    if rule.policy.label_sets is not None:
        text, size, is_accepted = formulas.express_sets(rule.policy.label_sets)
        set_columns = {"label_set": nw.when(is_automatic).then(text), "set_size": nw.when(is_automatic).then(size)}
        is_automatic &= is_accepted
    doubtful = either(is_inside, nw.lit(rule.reference.doubtful_action), nw.lit("review"))
    added = {"decision": either(is_automatic & (decision != "review"), decision, doubtful)}
    if rule.label is not None:
        label = formulas.predicted.replace_strict(
            dict(enumerate(formulas.classes)), default=None, return_dtype=nw.String
        )
        added["predicted_label"] = nw.when(has_score & is_inside & (formulas.zone != "review")).then(label)
    added |= set_columns

    faults = {f"fault_{place}": expression.fill_null(False) for place, expression in enumerate(new.faults.values())}
    keys = {"decision": added["decision"], "has_score": has_score, "is_inside": is_inside, **faults}
    keys |= {} if same_units else _express_size(rule, new.scores)
    groups = steps.frame.select(**keys, mass=new.mass).group_by(*keys)
    counts = _collect(groups.agg(nw.col("mass").sum(), rows=nw.len()), origin).to_pandas()
    if counts.empty:
        raise InputError("The table has no rows. Give one that has.")
    for name, message in zip(faults, new.faults, strict=True):
        if rows := int(counts["rows"][counts[name]].sum()):
            raise InputError(message.replace("\0", count(rows, "row")))
    scored = counts[counts["has_score"]]
    if rule.roles.scores and "is_small" in scored and scored["is_small"].all() and not scored["is_zero"].all():
        check_small_rows(rule.roles.scores, rule.small_share, int(scored["rows"].sum()))
    mass = counts["mass" if new.has_counts else "rows"]
    decided, header = _select_output(steps.frame, names, cells or {}, added)
    return EngineDecisions(
        source.drop(*cells) if cells else source,
        decided,
        table_rows=int(counts["rows"].sum()),
        tally={name: int(mass[counts["decision"] == name].sum()) for name in ACTIONS},
        unscored=int(mass[counts["is_inside"] & ~counts["has_score"]].sum()),
        outside=int(mass[~counts["is_inside"]].sum()),
        header=header,
    )


def _express_size(rule: SavedRule, scores: list[nw.Expr]) -> dict[str, nw.Expr]:
    """Return what tells a change of units, if the rule needs that."""
    stated, one = rule.roles.scores, find_written_one(rule.roles.scores)
    if stated is None or one is None:
        return {}
    if len(scores) > 1:  # not those that stand in for a class without a score
        scores = [score for name, score in zip(rule.classes, scores, strict=True) if name in stated.classes]
    lowest, highest = smallest(scores), largest(scores)
    return {"is_small": (lowest >= 0) & (highest <= one), "is_zero": highest == 0}


def _select_output(
    frame: Any, names: list[str], cells: Mapping[str, str], added: Mapping[str, nw.Expr]
) -> tuple[Any, list[str]]:
    """Return the user's columns and the added ones, with the header to write above them."""
    names = [name for name in names if name not in cells]
    sources = [*cells, *names[len(cells) :]]  # those beyond a file's cells come from its folders' names
    titles = [*cells.values(), *names[len(cells) :]]
    # DuckDB and Spark take names that differ only in case for one.
    free = [find_free_name(f"{name} (earlier)", names) if name.lower() in added else name for name in names]
    kept = (select_column(source).alias(name) for source, name in zip(sources, free, strict=True))
    header = [find_free_name(title, titles) if title in added else title for title in titles]
    return frame.select(*kept, **added), [*header, *added]


def _collect(frame: Any, origin: Origin | None = None) -> pa.Table:
    return collect(frame.lazy(), origin or Origin(frame, "table"))


@contextmanager
def _without_row_numbers() -> Iterator[None]:
    """Those of an excerpt would point at the wrong rows."""
    try:
        yield
    except InputError as problem:
        raise InputError(_ROW_NUMBERS.sub("some rows", problem.message), problem.option) from None


def _check_expressible(rule: SavedRule) -> None:
    stated, pred = rule.roles.scores, rule.roles.pred
    if rule.policy.neighbours is not None:
        raise explain_inexpressible("on neighbours")
    if rule.predictor is not None and (rule.policy.rejection is not None or rule.predictor.needs_embedding):
        raise explain_inexpressible("on a learned variant")
    if rule.policy.label_sets is not None and stated and stated.kind not in ("probabilities", "probability"):
        raise explain_inexpressible("with label sets on anything but probabilities")
    if stated and (stated.has_members or stated.keys):
        raise explain_inexpressible(
            "on an ensemble's members" if stated.has_members else "on scores that are keyed by class"
        )
    if pred and (len(pred.columns) > 1 or rule.roles.is_multi_label):
        raise explain_inexpressible("that reads several predicted labels a row")


class _NewColumns:
    """The rule's columns, read as `new_rows` reads them. Every number is finite, and `present` tells which count."""

    def __init__(self, rule: SavedRule, source: Any) -> None:
        self._rule, self._source, self._schema = rule, source, read_schema(source)
        self._names = spellings(rule, self._schema.names(), "table")
        self.steps = Steps(source)
        self.present: list[nw.Expr] = []
        self.faults: dict[str, nw.Expr] = {}  # by their message, in which NUL stands for the rows
        self.scores = [] if rule.roles.scores is None else self.steps.all(self._scores())
        self.predicted = self._predicted()
        self.signals = {name: self._ranked(self.steps.one(self._number(name)), name) for name in rule.signals}
        counts = match_column(rule.roles.count, self._schema.names()) if rule.roles.count else None
        self.has_counts, self.mass = counts is not None, self.present[0].cast(nw.Int32)
        if counts is not None:
            self.mass = self._number(counts)
            message = f"The count {quoted(counts)} is no whole number from 0 up in \0. Correct it."
            is_whole = self.mass.is_finite() & (self.mass >= 0) & (self.mass == self.mass.round())
            self.faults[message] = ~is_whole.fill_null(False)

    def _number(self, column: str) -> nw.Expr:
        name = self._names.get(column, column)
        if not (self._schema[name].is_numeric() or self._schema[name] in (nw.Boolean, nw.Unknown)):
            raise InputError(f"Column {quoted(name)} has the type {self._schema[name]}. Cast it to a number.")
        return select_column(name).cast(nw.Float64)

    def _vector(self, column: str, width: int) -> list[nw.Expr]:
        name = self._names[column]
        if self._schema[name] not in (nw.List, nw.Array):
            raise InputError(f"Column {quoted(name)} must hold lists, with a score a class. Cast it to lists.")
        vector = self.steps.one(select_column(name).cast(nw.List(nw.Float64())))
        message = f"The rule needs {width} scores in {quoted(name)}, unlike \0. Give the outputs of the rule's model."
        self.faults[message] = vector.list.len() != width
        vector = self.steps.one(nw.when(vector.list.len() == width).then(vector))
        return [vector.list.get(place) for place in range(width)]

    def _scores(self) -> list[nw.Expr]:
        rule, stated = self._rule, self._rule.roles.scores
        assert stated is not None
        is_vector = len(stated.columns) < len(stated.classes) and not stated.is_split_single
        scores = self.steps.all(
            self._vector(stated.columns[0], len(stated.classes)) if is_vector else [*map(self._number, stated.columns)]
        )
        if rule.roles.is_multi_label:
            scores = [scores[stated.classes.index(rule.classes[1])]]
        if stated.kind in ("logit", "raw"):
            self.present += [~score.is_nan() for score in scores[:-1]]
            return [self._ranked(scores[-1], stated.columns[-1])]
        is_there = nw.all_horizontal(*(~score.is_nan() & (score <= FARTHEST) for score in scores), ignore_nulls=False)
        is_number = ~scores[0].is_nan()
        scores = self.steps.all([_make_finite(score) for score in scores])
        if stated.kind == "logits" and stated.is_split_single:
            self.present.append(is_number)
            scores = [scores[0] * -0.5, scores[0] * 0.5]
        elif stated.kind == "logits":
            self.present.append(is_there & (largest(scores) > -FARTHEST))
        else:
            if stated.unit != "logarithm":
                is_there &= smallest(scores) > -FARTHEST
            scores = self.steps.all([self._in_plain_units(score) for score in scores])
            lowest, highest = smallest(scores), largest(scores)
            self.present.append(is_there)
            is_far = (lowest < -PROBABILITY_SLACK) | (highest > 1 + PROBABILITY_SLACK)
            self.faults[explain_out_of_range(stated, "\0").message] = is_there & is_far
            if stated.is_split_single:
                scores = self.steps.all([complement(scores[0]), scores[0]])
        if stated.kind not in ("probabilities", "logits"):
            return scores[-1:]
        absent = scores[0] * 0.0 - (FARTHEST if stated.kind == "logits" else 0.0)
        by_class = dict(zip(stated.classes, scores, strict=True))
        return [by_class.get(name, absent) for name in rule.classes]

    def _in_plain_units(self, score: nw.Expr) -> nw.Expr:
        stated = self._rule.roles.scores
        assert stated is not None
        if stated.unit == "plain":
            return score
        plain = divide(score, 100.0) if stated.unit == "percent" else score.clip(upper_bound=1.0).exp()
        types = (self._schema[self._names[column]] for column in stated.columns)
        stays_single = stated.kind == "probabilities" and all(
            getattr(dtype, "inner", dtype) == nw.Float32 for dtype in types
        )
        return plain.cast(nw.Float32).cast(nw.Float64) if stays_single else plain

    def _ranked(self, values: nw.Expr, column: str) -> nw.Expr:
        known, is_there = self._rule.stand_ins.get(column, StandIns()), ~values.is_nan().fill_null(True)
        if known.empty is None:
            self.present.append(is_there)
        low, high = nw.lit(max(known.lowest, -FARTHEST)), nw.lit(min(known.highest, FARTHEST))
        bounded = either(values > FARTHEST, high, either(values < -FARTHEST, low, values))
        empty = known.empty or 0.0
        return self.steps.one(either(is_there, bounded, nw.lit(empty)))

    def _predicted(self) -> nw.Expr | None:
        roles = self._rule.roles
        if roles.is_graded:
            self.present.append(nw.lit(True))
            return nw.lit(GRADES.index("right"))
        if roles.pred is None:
            return None
        (column,) = roles.pred.columns
        name = self._names[column]
        written = _collect(self._source.select(select_column(name)).drop_nulls().unique().head(MAX_CLASSES + 1))[name]
        if len(written) > MAX_CLASSES:
            raise too_many_classes(f"Column {quoted(name)}")
        if pa.types.is_nested(written.type):
            raise explain_inexpressible(f"that reads the predicted label from lists, as in {quoted(name)},")
        codes = {}
        if len(written):
            with _without_row_numbers():
                values = Values(load_frame(pa.table({column: written}).to_pandas()).table())
                read = read_codes(values, roles.pred, roles, self._rule.classes).tolist()
            codes = {label: code for label, code in zip(written.to_pylist(), read, strict=True) if code >= 0}
        coded = select_column(name).replace_strict(codes, default=-1, return_dtype=nw.Int32) if codes else nw.lit(-1)
        predicted = self.steps.one(coded)
        self.present.append(predicted >= 0)
        return predicted


def _make_finite(values: nw.Expr) -> nw.Expr:
    """Engines disagree on how NaN compares."""
    return either(~values.is_nan().fill_null(True), values.clip(-FARTHEST, FARTHEST), nw.lit(0.0))


def monitor_sample(rule: SavedRule, whole: EngineDecisions, date: str | None) -> tuple[Decided, Monitoring]:
    frame = whole.source.select(*map(select_column, _list_sample_columns(rule, whole, date)))
    width = len(rule.roles.scores.classes) if rule.roles.scores else 0
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(width, 1))
    is_sampled = whole.table_rows > size
    if is_sampled:
        is_eager = isinstance(frame, nw.DataFrame)
        frame = draw_sample(
            frame.lazy("duckdb" if frame.implementation.is_pyarrow() else None) if is_eager else frame,
            size / whole.table_rows,
        )
    with _without_row_numbers():
        decided = decide(rule, load_frame(_collect(frame).to_pandas(), "table"), same_units=True)
    monitoring = monitor(rule, decided, date)
    if not is_sampled:
        return decided, monitoring
    rows, effect = sum(whole.tally.values()), rule.reference.reviewed.design_effect
    finding = (
        f"The decisions are counted on all {count(rows, 'row')}. Expected and observed figures, the shift and the "
        f"periods are of a uniform sample of {count(sum(decided.tally().values()), 'row')}."
    )
    checks = [Check("info", finding, "Their intervals are those of the sample.")]
    if whole.unscored:
        lost = f"Sent {count(whole.unscored, 'row')} with no score to {rule.taker}."
        checks.append(Check("warning", lost, "Fill it in to decide."))
    if whole.outside:
        checks.append(report_rows_outside(rule.requirements, whole.outside))
    in_sample = report_rows_outside(rule.requirements, decided.count_outside())
    checks += [check for check in decided.checks if "(data row" not in check.finding and check != in_sample]
    counted_share = proportion(whole.tally[rule.reference.doubtful_action] / effect, rows / effect)
    review = counted_share if decided.weights is None else monitoring.review  # the tally has no weights
    return (
        replace(decided, totals=whole.tally, total_outside=whole.outside, checks=tuple(checks)),
        replace(monitoring, rows=rows, unscored=whole.unscored, review=review),
    )


def _list_sample_columns(rule: SavedRule, whole: EngineDecisions, date: str | None) -> list[str]:
    roles, names = rule.roles, read_schema(whole.source).names()
    optional = [*(roles.truth.columns if roles.truth else ()), roles.count, roles.model and roles.model[0]]
    optional += [rule.weight, rule.group]
    needed = [
        *spellings(rule, names, "table").values(),
        *(find_required_column(requirement, names) for requirement in rule.requirements),
        *(match_column(column, names) for column in optional if column),
    ]
    if date is not None:
        needed.append(find_column(date, names))
    elif others := [name for name in names if name not in needed]:
        glance = _collect(whole.source.select(*map(select_column, others)).head(GLANCE)).to_pandas()
        needed += find_date_columns(load_frame(glance).table().frame)[:1]
    return [name for name in names if name in needed]
