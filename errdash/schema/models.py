"""Which of a file's outputs are models of their own, which repeat one, and which are passed over."""

from collections.abc import Iterator

from errdash.schema import evidence
from errdash.schema.columns import FEW_ROWS, in_terms_of
from errdash.schema.measures import in_unit_range, rank_correlation
from errdash.schema.outputs import Output, OutputFinder


def chosen_models(finder: OutputFinder, outputs: list[Output]) -> list[Output]:
    """The best output, and those of other models, in the file's order but with an unnamed model first."""
    models = outputs[:1]
    if not (finder.given.pred or finder.given.score_columns):
        for output in outputs[1:]:
            if not any(output.columns & model.columns for model in models) and _is_another_model(
                finder, output, models
            ):
                models.append(output)
    order = {column: at for at, column in enumerate(finder.table.values.sheet.columns)}
    return sorted(models, key=lambda model: (bool(model.tag), min(order[column] for column in model.columns)))


def _is_another_model(finder: OutputFinder, output: Output, models: list[Output]) -> bool:
    first = models[0]
    if (output.role == "confidence" and output.pred is None) or any(is_same(finder, output, model) for model in models):
        return False
    if output.pred is None and output.scores and finder.truth and output.scores.fit(finder.truth) < 0:
        return False
    if (output.pred and output.pred.match < 0) or (not output.tag and any(m.pred and not m.tag for m in models)):
        return False
    is_sibling = bool(output.tag) and bool(first.tag) and output.pattern == first.pattern
    is_credible = output.has_skill or finder.table.rows < FEW_ROWS
    if not output.is_named:
        return not first.is_named and bool(output.pred) == bool(first.pred) and (is_credible or bool(output.pred))
    if output.pred:
        return (output.pred.name_points >= 5 and (is_sibling or is_credible)) or (is_sibling and is_credible)
    assert output.scores is not None
    is_share = output.scores.form != "single" or in_unit_range(output.scores.values)
    if (
        first.scores
        and not first.pred
        and first.scores.name.kinds - {"filler"} == output.scores.name.kinds - {"filler"}
    ):
        is_alike = is_share == (first.scores.form != "single" or in_unit_range(first.scores.values))
        return is_alike and (is_credible or (is_sibling and output.scores.points >= 3))
    return output.scores.points >= 3 and is_credible and (is_share or "logit" in output.scores.name.kinds)


def is_same(finder: OutputFinder, output: Output, model: Output) -> bool:
    """Whether it is only another form of what the model said, or a runner-up of its choices."""
    if output.pred and model.pred:
        one, two = (finder.table.labels(part.column) for part in (output.pred, model.pred))
        are_ranks = all(part.tag and part.tag[0].isdecimal() for part in (output.pred, model.pred))
        if are_ranks and not (in_terms_of(one, two) == one.codes).any():
            return True
        return output.pred.tag == model.pred.tag and finder.table.are_recodings(output.pred.column, model.pred.column)
    if not output.scores or not model.scores or output.scores.tag not in (model.scores.tag, model.tag):
        return False
    if output.scores.form != "single" or model.scores.form != "single" or model.role == "confidence":
        return True
    return abs(rank_correlation(output.scores.values, model.scores.values)) > 0.99


def passed_over(finder: OutputFinder, outputs: list[Output], models: list[Output]) -> Iterator[Output]:
    """Columns that could be a model's and have no role: by their name, or by their skill."""
    seen = set().union(*(model.columns for model in models))
    for output in outputs:
        if output.columns & seen or (output.pred and output.scores) or any(is_same(finder, output, m) for m in models):
            continue
        if output.pred:
            is_like = output.pred.match >= evidence.SAME_WORDS and not any(model.pred for model in models)
            is_worth_a_word = output.pred.skill < 1 and (
                output.pred.name_points >= 5 or (is_like and output.pred.skill > 0.2)
            )
        else:
            is_worth_a_word = output.is_named and (output.has_skill or not output.tag)
        if is_worth_a_word:
            seen |= output.columns
            yield output
