"""What the Labels page opens with: how many labels look wrong, and which classes get mixed up."""

from collections.abc import Iterator

from errdash.analyses.analysis import Analysis
from errdash.analyses.labels import compute, estimates_present
from errdash.analyses.labels.suspects import MixUp, count_mix_ups
from errdash.data.conditions import Condition
from errdash.evaluation.copies import find_copies
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.suspects import Suspects, count_labels, find_suspects
from errdash.render import style
from errdash.render.blocks import Aside, Block, Chart, Charts, Column, Control, Lead, Table, Tile, Tiles
from errdash.render.counts import ranked_bars
from errdash.render.metric_blocks import choose_format
from errdash.render.targets import Target
from errdash.wording import capital, count, percent, quoted, whole

KEY = "labels"
MOST_MIX_UPS = 5  # the queue follows, and should be in sight


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model, suspects = evaluation.focus, find_suspects(evaluation)
    mix_ups = count_mix_ups(evaluation, MOST_MIX_UPS)
    describe = _describe_estimate if suspects.is_estimated else _describe_contradictions
    first, *rest = describe(model, suspects)
    if suspects.is_estimated and suspects.models > 1:  # another model may doubt other labels
        first = f"Judged by {quoted(model.name)}, {first[0].lower()}{first[1:]}"
    yield Lead(first, [*rest, *_describe_order(suspects), *_describe_scope(model)])
    if mix_ups and model.has_classes:
        yield Charts("mix-ups", [_draw_mix_ups(model, suspects, mix_ups)], columns=1)
    yield Control("queue")
    yield from _show_copies(model)
    yield from _compare_figures(model)
    yield from estimates_present.blocks(evaluation)
    yield Control("sample")


def _describe_estimate(model: ModelEvaluation, suspects: Suspects) -> list[str]:
    """No fit can tell a wrong label from a sure mistake, so nothing here says that a label is wrong."""
    name, rows = quoted(model.name), count_labels(model.given_rows)
    if not len(suspects):
        return ["No label looks wrong.", f"{name} contradicts none of the {rows:,}."]
    contradicts = f"{name} contradicts {count(len(suspects), 'label')}"
    if not suspects.stop:
        return ["No label stands out as wrong.", f"{contradicts}, which its own mistakes can explain."]
    if not suspects.is_clear:
        return [
            f"{suspects.stop:,} of {count(rows, 'label')} {'is' if suspects.stop == 1 else 'are'} worth a look.",
            f"{contradicts}, but its own mistakes could explain that.",
        ]
    verb = "looks" if suspects.stop == 1 else "look"
    return [
        f"About {suspects.stop:,} of {count(rows, 'label')} ({percent(suspects.stop / rows)}) {verb} wrong.",
        f"{contradicts}, some where it is very sure. Only a look can tell a wrong label from a sure mistake.",
    ]


def _describe_contradictions(model: ModelEvaluation, suspects: Suspects) -> list[str]:
    """Without a confidence there is no estimate, only what was contradicted."""
    rows, output = count_labels(model.given_rows), model.test_rows.output
    if not model.has_classes:
        first = f"{len(suspects):,} of {count(rows, 'answer')} {'is' if len(suspects) == 1 else 'are'} graded wrong."
        order = "" if output.confidence is None or _describe_order(suspects) else " The surest come first."
        return [first, f"Only a look can tell how many of those grades are mistaken.{order}"]
    first = f"{quoted(model.name)} contradicts {len(suspects):,} of {count(rows, 'label')}."
    if not len(suspects):
        return [first]
    if output.single_score is None:
        return [first, "To rank them, and to tell wrong labels from its own mistakes, add its probabilities."]
    order = "" if _describe_order(suspects) else "The most extreme scores come first. "
    if output.predicted is None:
        order = f"That is with as many {model.words.rows} flagged as have the scored label. {order}"
    return [first, f"{order}To tell wrong labels from its own mistakes, add its probabilities."]


def _describe_order(suspects: Suspects) -> list[str]:
    if suspects.models == 1 or not suspects.unanimous:
        return []
    models = "both models" if suspects.models == 2 else f"all {suspects.models:,} models"
    if not suspects.is_estimated and suspects.unanimous > 1:  # their number is then that of the queue
        return [f"The {suspects.unanimous:,} that go against {models} come first."]
    return [f"Those that go against {models} come first."]


def _describe_scope(model: ModelEvaluation) -> list[str]:
    sentences = []
    if model.all_labels is not None:
        sentences.append(f"This is about {model.words.positive} alone. Choose another positive label to check that.")
    if model.test_rows.sampling.weights is not None:
        sentences.append(model.words.fill("Each {row} counts once here, whatever its weight."))
    return sentences


def _draw_mix_ups(model: ModelEvaluation, suspects: Suspects, mix_ups: list[MixUp]) -> Chart:
    words = model.words
    names = [(f"Labelled {words.name(pair.given)},", f"looks like {words.name(pair.suggested)}") for pair in mix_ups]
    counts = [pair.rows for pair in mix_ups]
    figure = ranked_bars(names, counts, f"Suspect {words.rows}", style.ERROR)
    targets = [
        Target.of(Condition("@suspect", "=", pair.given), Condition("@suggestion", "=", pair.suggested))
        for pair in mix_ups
    ]
    caption = "" if sum(counts) == suspects.stop else f"These pairs hold {sum(counts):,} of the {suspects.stop:,}."
    return Chart("mix-ups", "Which classes get mixed up", figure, caption, 90 + 26 * len(mix_ups), targets)


def _show_copies(model: ModelEvaluation) -> Iterator[Block]:
    rows, words = model.given_rows, model.words
    copies = find_copies(rows)
    scope = (
        f"Only the file's first {words.count(copies.searched)} were searched for copies." if copies.is_partial else ""
    )
    if not len(copies.positions):
        yield from [Aside(scope)] if scope else []
        return
    kind = "text" if rows.texts else next(iter(rows.media.values())).kind
    tile = Tile(
        f"{capital(words.rows)} with the same {kind} but another label",
        whole(len(copies.positions)),
        f"copies of {count(copies.sets, kind)}",
        help=f"Unless the label rests on more than the {kind}, some of these labels are wrong.",
        is_error=True,
        target=Target.of(Condition("@copies", "is not missing")),
    )
    yield Tiles([tile], scope)


def _compare_figures(model: ModelEvaluation) -> Iterator[Block]:
    progress = compute.measure_progress(model)
    if not progress.checked:
        return
    metrics, as_given = compute.list_figures(model), compute.judge_as_given(model)
    formats = [choose_format(metric) for metric in metrics]
    names = [metric.label for metric in metrics]
    names[1:] = [f"{name} for {model.words.name(model.label)}" for name in names[1:]]
    columns = [
        Column("Figure", names),
        Column("As given", [metric.estimate(as_given) for metric in metrics], formats),
        Column("As corrected", [metric.estimate(model) for metric in metrics], formats),
    ]
    caption = f"Checked: {model.words.count(progress.checked)}. Changed: {progress.changed:,}."
    if progress.checked < count_labels(model.given_rows):
        caption += (
            " Neither column is the truth: wrong labels remain among the unchecked, and correcting only suspects"
            " flatters the model."
        )
        caption += "" if model.verdicts.draws else " A drawn sample gives the true figure."
    yield Table("As given and as corrected", columns, caption, key="as-given")


def _is_called_for(model: ModelEvaluation) -> bool:
    options = model.options
    return bool(model.verdicts) or options.to_check is not None or KEY in (options.sections or ())


ANALYSIS = Analysis(
    KEY,
    "Labels",
    "Are the labels right?",
    blocks,
    page="labels",
    icon="fact_check",
    to_json=compute.to_json,
    is_default=False,
    is_called_for=_is_called_for,
)
