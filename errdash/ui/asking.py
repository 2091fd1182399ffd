"""From a visitor's choices, which are the URL's parameters, to an evaluation.

A threshold set by hand means something only on its own score, so its parameter starts with a code for that score.
"""

import json
import zlib
from collections.abc import Mapping
from typing import Any

from errdash.evaluation import split_files
from errdash.evaluation.conditions import Condition, Where
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.study import Study
from errdash.evaluation.view import View
from errdash.options import (
    COSTS,
    DECISION_OPTIONS,
    GATES,
    OPTIONS,
    READING,
    REJECT_OPTIONS,
    SAMPLING,
    SWITCH,
    Options,
    names_in,
    split_columns,
)
from errdash.problems import InputError, Unavailable
from errdash.topics.catalog import SECTIONS
from errdash.wording import quoted

BY_HAND = ("threshold", "band", "reject_threshold")
# A visitor looks at one model at a time, on files that were read before any label was chosen.
_ALWAYS = {"keep_going": True, "match_others": True, "guess_score_label": True}
_CHOSEN = (*names_in(SAMPLING), "choose_on", "choose_on_file")
PREVALENCE_OF = "prevalence_of"  # the label that was positive when the prevalence was typed
_RUNS, _MODELS = ("run", "run_pattern"), ("model", "baseline")
_IN_URL = [name for name in OPTIONS if name not in (*names_in(READING, GATES), *_ALWAYS)]


def parsed(name: str, text: str) -> Any:
    """The reverse of `written`. Anything that it could not have written is an InputError."""
    option = OPTIONS[name]
    try:
        texts = json.loads(text) if option.kind.repeats else [text]
        "".join(texts).encode()  # JSON can hold more than text, and half a character
    except (TypeError, ValueError, RecursionError):
        texts = None
    if not isinstance(texts, list) or (option.kind is SWITCH and text.lower() not in ("1", "true")):
        raise InputError("It cannot be read.")
    return option.parsed(texts)


def conditions(text: str) -> Where:
    return tuple(map(Condition.parse, parsed("where", text)))


def written(name: str, value: Any) -> str | None:
    kind = OPTIONS[name].kind
    texts = [] if value is None or value is False else kind.write(value)
    return None if not texts else json.dumps(texts, ensure_ascii=False) if kind.repeats else texts[0]


def choices_for(options: Options) -> dict[str, str]:
    """The parameters of a link that asks for these options."""
    given = options.given(*_IN_URL) | {"choose_on_file": list(split_files.asked(options))}
    return {name: text for name, value in given.items() if (text := written(name, value))}


def key_for(name: str, view: View) -> str:
    """The parameter that holds a threshold set by hand for this model, label and score."""
    owner: tuple[object, ...] = (view.whole.fingerprint, view.label)
    if name == "reject_threshold":
        rule, variant = view.rule, view.chosen
        owner = (view.whole.fingerprint, variant and variant.scope, rule and (view.label, rule.low, rule.high))
    return f"{zlib.crc32(repr(owner).encode()):08x}.{name}"


def _prevalence(view: View, share: float, label: str | None) -> dict[str, float]:
    """It stays with its label. Of two classes, the other one has the rest."""
    if label in (None, view.label):
        return {"prevalence": share}
    classes = view.own.predictions.classes
    return {"prevalence": round(1 - share, 12)} if len(classes) == 2 and label in classes else {}


def _checked(evaluation: Evaluation, values: Mapping[str, Any]) -> Evaluation:
    """Raises now what would else stop a page or a download, where no control could undo it."""
    if unknown := [key for key in values.get("sections", ()) if key not in SECTIONS]:
        raise InputError(f"There is no report section {quoted(unknown[0])}.")
    if "by" in values:
        known = [name for view in evaluation.views for name in view.own.predictions.table.columns]
        if unknown := [name for name in split_columns(values["by"], known) if name not in known]:
            raise InputError(f"There is no column {quoted(unknown[0])} to compare subgroups by.")
    problem = evaluation.focus.reject_problem if "reject_threshold" in values else None
    if problem and not isinstance(problem, Unavailable):
        raise problem
    return evaluation


def evaluate(study: Study, chosen: Mapping[str, str]) -> tuple[Evaluation, dict[str, str]]:
    """The evaluation, and the parameters that had to be ignored, each with the reason."""
    ignored: dict[str, str] = {}

    def read(keys: Mapping[str, str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, key in keys.items():
            try:
                values |= {name: parsed(name, chosen[key])} if key in chosen else {}
            except InputError:
                ignored[key] = f"The link's {quoted(name)} cannot be read, and is ignored."
        return values

    def applied(before: Evaluation, values: dict[str, Any], *replaced: str) -> Evaluation:
        if not values:
            return before
        try:
            return _checked(Evaluation.of(study, before.options.changed(dict.fromkeys(replaced) | values)), values)
        except InputError as problem:
            what = "That choice is not in force." if set(values) & set(_CHOSEN) else "That part of the link is ignored."
            what = "The filter is now off." if "where" in values else what
            ignored.update(dict.fromkeys(values, f"{problem.message} {what}"))
            return before

    given = read({name: name for name in _IN_URL})
    files, runs, picked = (
        {name: given.pop(name) for name in part if name in given} for part in (["choose_on_file"], _RUNS, _MODELS)
    )
    risky = [
        {name: given.pop(name) for name in part if name in given}
        for part in (
            ["group", "no_groups"],
            ["weight"],
            ["prevalence"],
            ["choose_on"],
            ["where"],
            ["by"],
            ["sections"],
            DECISION_OPTIONS,
            REJECT_OPTIONS,
        )
    ]
    evaluation = Evaluation.of(study, Options.of(given | _ALWAYS))
    evaluation = applied(applied(evaluation, files), runs)  # first, since the models' names follow from them
    evaluation = applied(evaluation, {name: value for name, value in picked.items() if value in evaluation.names})
    if picked.get("baseline", evaluation.names[0]) not in evaluation.names:
        ignored["baseline"] = f"The baseline {quoted(picked['baseline'])} is not in this data, and is ignored."
    for values in risky:
        if "prevalence" in values:
            values = _prevalence(evaluation.focus, values["prevalence"], chosen.get(PREVALENCE_OF))
        label, evaluation = evaluation.focus.label, applied(evaluation, values)
        if (
            "where" in values and evaluation.focus.label != label
        ):  # the default is the rarest, which a filter can change
            evaluation = applied(evaluation, {"positive": label})
    for by_hand, replaced in ((BY_HAND[:2], DECISION_OPTIONS), (BY_HAND[2:], REJECT_OPTIONS)):
        if any(key.endswith(by_hand) for key in chosen):
            keys = {name: key_for(name, evaluation.focus) for name in by_hand}
            evaluation = applied(evaluation, read(keys), *(name for name in replaced if name not in COSTS))
    return evaluation, ignored
