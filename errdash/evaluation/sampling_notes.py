"""How the rows of a view were sampled, in words: what is in force, and what the file suggests."""

from collections.abc import Iterator

from errdash.data import sampling
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import Check
from errdash.schema import sampling_signs
from errdash.wording import count, listed, plain_percent, quoted

FEW_GROUPS = 30


def column(model: ModelEvaluation, role: str) -> str | None:
    """The one in use as the "weight" or the "group"."""
    return next((name for name, own in model.test_rows.column_roles.items() if own == role), None)


def in_force(model: ModelEvaluation) -> str:
    """Empty where the rows are equal and independent."""
    ways, prevalence = [], model.options.prevalence
    if weight := column(model, "weight"):
        ways.append(f"by {quoted(weight)}")
    if prevalence is not None:
        ways.append(f"to {plain_percent(prevalence)} {model.words.positive} in real use")
    parts = [f"counts and rates are weighted {listed(ways)}"] if ways else []
    if group := column(model, "group"):
        parts.append(f"intervals count {sampling.counted_groups(model.test_rows)} of {quoted(group)}")
    text = "; ".join(parts)
    return text and f"{text[0].upper()}{text[1:]}."


def checks(model: ModelEvaluation) -> list[Check]:
    return [*_about_weights(model), *_about_groups(model)]


def unused_weight(model: ModelEvaluation) -> str | None:
    """The column that the doubt about weights would have used."""
    if model.options.has("weight"):
        return None
    whole = model.all_rows.sample or model.all_rows
    return sampling_signs.find_weighting_count(whole) or sampling_signs.find_likely_weight(whole)


def _about_weights(model: ModelEvaluation) -> Iterator[Check]:
    if (name := unused_weight(model)) is None:
        return
    if model.all_rows.column_roles.get(name) == "count":
        finding = f"The count {quoted(name)} looks like a sampling weight. As a count it makes intervals too narrow."
        yield Check("doubt", finding, "If each row was seen only once, use it as the weight.", "weight")
        return
    finding = f"{quoted(name)} looks like a sampling weight, but is not used."
    remedy = "If each row stands for that many cases, the results mislead without it."
    yield Check("warning" if model.options.has("prevalence") else "doubt", finding, remedy, "weight")


def _about_groups(model: ModelEvaluation) -> Iterator[Check]:
    if (name := column(model, "group")) is None:
        if model.options.no_groups and (
            name := sampling_signs.find_repeating_id(model.all_rows.sample or model.all_rows)
        ):
            finding = f"{quoted(name)} repeats, but every row is taken as independent. Intervals may be too narrow."
            yield Check("warning", finding, "")
        return
    groups = sampling.group_count(model.test_rows)
    if not model.options.has("group"):
        finding = (
            f"{quoted(name)} repeats, so intervals, tests and guarantees count its "
            f"{sampling.counted_groups(model.test_rows)}, not the {count(model.test_rows.row_count, 'row')}. "
            "The values stay the same."
        )
        yield Check("info", finding, "If the rows are independent, turn groups off.", "no_groups")
    if groups < FEW_GROUPS:
        finding = f"With only {count(groups, 'group')} of {quoted(name)}, intervals, tests and guarantees are rough."
        yield Check("warning", finding, f"They need about {FEW_GROUPS} groups; more rows of the same ones help little.")
