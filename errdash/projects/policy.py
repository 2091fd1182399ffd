"""How the options of one run and a project's saved choices make up the policy that is judged."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from errdash.options import (
    CHECKING,
    DECISION_OPTIONS,
    GATES,
    OPTIONS,
    READING,
    REJECT_OPTIONS,
    Options,
    names_in,
    parse_option,
    write_option,
)
from errdash.problems import InputError, flag

PolicyUse = Literal["use", "ignore", "save"]

PREVALENCE_OF = "prevalence_of"  # the label that was positive when the prevalence was typed
# Prices go by the name of the model in focus, which the next version does not have.
_OF_ONE_RUN = (*names_in(READING, CHECKING, GATES), "model", "baseline", "price", "keep_going", "match_others")
POLICY = tuple(name for name in OPTIONS if name not in _OF_ONE_RUN)
# These may be meant for one report, so the run that starts a project saves them only when it is told to.
_ONLY_ON_REQUEST = ("where", "title", "note", "sections")
# Each settles one question, so an option of a run takes the place of all the saved ones.
_ALTERNATIVES = (
    (*DECISION_OPTIONS, "set_coverage"),
    (*REJECT_OPTIONS, "set_coverage"),
    ("defer_to", "set_coverage"),
    ("group", "no_groups"),
)


def combine_policy(choices: Mapping[str, str], given: Mapping[str, Any], classes: Sequence[str]) -> Options:
    """Return the saved policy, with this run's options in the place of those that they contradict."""
    replaced = _list_replaced(given)
    saved = {name: _parse_choice(name, choices[name]) for name in POLICY if name in choices and name not in replaced}
    label, positive = choices.get(PREVALENCE_OF, choices.get("positive")), given.get("positive", saved.get("positive"))
    if "prevalence" in saved and None not in (label, positive) and label != str(positive):
        share = saved.pop("prevalence")  # it stays with its label. Of two classes, the other one has the rest
        saved |= {"prevalence": round(1 - share, 12)} if len(classes) == 2 else {}
    if "set_coverage" not in saved | dict(given):
        saved.pop("pool_classes", None)
    return Options.of({**saved, **given})


def drop_cascade(choices: Mapping[str, str]) -> dict[str, str]:
    """Return the choices without a cascade, and without the reject rule that was chosen for it."""
    return {name: text for name, text in choices.items() if name not in ("defer_to", *REJECT_OPTIONS)}


def write_changes(given: Mapping[str, Any], use: PolicyUse) -> dict[str, str | None]:
    """Return the changes to the saved choices that make this run's options the policy."""
    names = [name for name in POLICY if use == "save" or (use == "use" and name not in _ONLY_ON_REQUEST)]
    values = {name: OPTIONS[name].checked(given[name]) for name in names if name in given}
    cleared = [*_list_replaced(values), *[PREVALENCE_OF] * ("prevalence" in values)]
    return dict.fromkeys(cleared) | {name: write_option(name, value) for name, value in values.items()}


def _list_replaced(given: Mapping[str, Any]) -> list[str]:
    return [*given, *(name for names in _ALTERNATIVES if not given.keys().isdisjoint(names) for name in names)]


def _parse_choice(name: str, text: str) -> Any:
    try:
        return parse_option(name, text)
    except InputError:
        remedy = "Give it again, with --project-policy save."
        raise InputError(f"The project's saved {flag(name)} cannot be read. {remedy}") from None
