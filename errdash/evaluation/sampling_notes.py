"""How the rows of a view were sampled, in words: what is in force, and what the file suggests."""

from collections.abc import Iterator

from errdash.evaluation import sampling, sampling_signs
from errdash.evaluation.view import View
from errdash.problems import Check
from errdash.wording import count, listed, plain_percent, quoted

FEW_GROUPS = 30


def column(view: View, role: str) -> str | None:
    """The one in use as the "weight" or the "group"."""
    return next((name for name, own in view.own.predictions.column_roles.items() if own == role), None)


def in_force(view: View) -> str:
    """Empty where the rows are equal and independent."""
    ways, prevalence = [], view.options.prevalence
    if weight := column(view, "weight"):
        ways.append(f"by {quoted(weight)}")
    if prevalence is not None:
        ways.append(f"to {plain_percent(prevalence)} {view.words.positive} in real use")
    parts = [f"counts and rates are weighted {listed(ways)}"] if ways else []
    if group := column(view, "group"):
        parts.append(f"intervals count {sampling.counted_groups(view.own)} of {quoted(group)}")
    text = "; ".join(parts)
    return text and f"{text[0].upper()}{text[1:]}."


def checks(view: View) -> list[Check]:
    return [*_about_weights(view), *_about_groups(view)]


def unused_weight(view: View) -> str | None:
    """The column that the doubt about weights would have used."""
    if view.options.has("weight"):
        return None
    whole = view.whole.sample or view.whole
    return sampling_signs.count_like_weight(whole) or sampling_signs.weight_like(whole)


def _about_weights(view: View) -> Iterator[Check]:
    if (name := unused_weight(view)) is None:
        return
    if view.whole.predictions.column_roles.get(name) == "count":
        finding = f"The count {quoted(name)} looks like a sampling weight. As a count it makes intervals too narrow."
        yield Check("doubt", finding, "If each row was seen only once, use it as the weight.", "weight")
        return
    finding = f"{quoted(name)} looks like a sampling weight, but is not used."
    remedy = "If each row stands for that many cases, the results mislead without it."
    yield Check("warning" if view.options.has("prevalence") else "doubt", finding, remedy, "weight")


def _about_groups(view: View) -> Iterator[Check]:
    if (name := column(view, "group")) is None:
        if view.options.no_groups and (name := sampling_signs.repeating_id(view.whole.sample or view.whole)):
            finding = f"{quoted(name)} repeats, but every row is taken as independent. Intervals may be too narrow."
            yield Check("warning", finding, "")
        return
    groups = sampling.group_count(view.own)
    if not view.options.has("group"):
        finding = (
            f"{quoted(name)} repeats, so intervals, tests and guarantees count its "
            f"{sampling.counted_groups(view.own)}, not the {count(view.own.predictions.rows, 'row')}. "
            "The values stay the same."
        )
        yield Check("info", finding, "If the rows are independent, turn groups off.", "no_groups")
    if groups < FEW_GROUPS:
        finding = f"With only {count(groups, 'group')} of {quoted(name)}, intervals, tests and guarantees are rough."
        yield Check("warning", finding, f"They need about {FEW_GROUPS} groups; more rows of the same ones help little.")
