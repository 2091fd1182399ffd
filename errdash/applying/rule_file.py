"""Reading and writing the rule's file: from its format to a SavedRule, and back."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from errdash.applying import predictor_format, rule_format
from errdash.applying.reference import STRATUM_NAMES, Reference, Target
from errdash.applying.rule import (
    FORMAT,
    MAX_BYTES,
    CheckedLabels,
    FallbackModel,
    Provenance,
    SavedRule,
    StandIns,
    explain_damage,
    find_class_scale,
    make_error_score,
)
from errdash.applying.rule_format import VERSION, RuleFile, Units
from errdash.applying.scope import Requirement, guess_requirements
from errdash.data.conditions import Condition, Where
from errdash.data.layout import Layout
from errdash.data.scores import Scale
from errdash.evaluation.words import Words
from errdash.metrics.arrays import complement, to_single_precision
from errdash.metrics.shift import ErrorRateFit, Share
from errdash.policy.cascade import Cascade
from errdash.policy.decision import DecisionRule
from errdash.policy.label_sets import LabelSets
from errdash.policy.neighbours import NeighbourScore
from errdash.policy.policy import Policy
from errdash.policy.promise import Promise
from errdash.policy.recalibration import Line, Recalibrator
from errdash.policy.rejection import RejectRule
from errdash.problems import InputError

_NUMBER_LIST = re.compile(r"\[\n[-+\d.e,\s]+\]")  # JSON strings hold no line break, so this is never inside one
_SCALES: dict[Units, Scale] = {
    "wrongness": Scale(""),
    "minus wrongness": Scale("", np.negative, np.negative, reversed=True),
    "one minus wrongness": Scale("", complement, complement, reversed=True),
}


def read_rule(data: bytes) -> SavedRule:
    """Return the rule in a file of this version or an earlier one. Anything else is an InputError."""
    content = _parse_json(data)
    try:
        version = rule_format.Header.model_validate(content).version
        if version > VERSION:
            raise InputError(
                f"The rule has version {version}, and this errdash reads up to {VERSION}. Upgrade errdash."
            )
        if version == 1:
            content = _migrate_version_1(content)
        return _build_rule(RuleFile.model_validate(content))
    except ValidationError as error:
        raise explain_damage(*_find_fault(error)) from None


def write_rule(rule: SavedRule) -> str:
    """Return the file's text. It passes the checks of reading, so no rule is saved that could not be loaded."""
    try:
        file = RuleFile.model_validate(_list_content(rule), strict=False, from_attributes=True)
    except ValidationError as error:
        cause, place = _find_fault(error)
        raise InputError(f"The rule does not fit its file at {place}: {cause}. Choose a simpler rule.") from None
    # An optional key is written only where it is used, so that earlier releases still read the rules that they know.
    text = json.dumps(file.model_dump(exclude_defaults=True), indent=2, ensure_ascii=False, allow_nan=False)
    text = _NUMBER_LIST.sub(lambda numbers: f"[{' '.join(numbers[0][1:-1].split())}]", text) + "\n"
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"The rule would pass the limit of {MAX_BYTES >> 20} MB. Learn from fewer columns.")
    return text


def _parse_json(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise InputError(
            f"This is too large for a rule, which has {MAX_BYTES >> 20} MB at most. Choose the rule's file."
        )
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        if FORMAT.encode() in data[:200]:
            raise explain_damage("it is cut short, or no longer valid JSON") from None
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("This is not an errdash rule. Choose a JSON file that errdash saved as a rule.")
    return content


def _migrate_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Return the content as version 2. A side at infinity, or a rule that rejects every row, promises nothing."""
    old = rule_format.Version1.model_validate(content)
    asked, bounds = old.promise, {}
    if old.thresholds is not None:
        high = old.thresholds.flag_from
        low = high if old.thresholds.pass_below is None else old.thresholds.pass_below
        if asked.min_recall is not None and math.isfinite(low):
            bounds["caught" if low < high else "recall"] = asked.min_recall
        if asked.min_precision is not None and math.isfinite(high):
            bounds["precision"] = asked.min_precision
    certified, tuned = (bounds, {}) if asked.guaranteed else ({}, bounds)
    if asked.max_error is not None and old.rejection is not None and old.rejection.threshold is not None:
        certified["error_rate"] = asked.max_error
    if asked.review_budget is not None:
        tuned["review_share"] = asked.review_budget
    return {key: value for key, value in content.items() if key != "promise"} | {
        "version": 2,
        "scope": [condition.typed for condition in _read_conditions(old.provenance.options, "--where")],
        "promises": [{"rate": rate, "bound": bound, "certainty": asked.certainty} for rate, bound in certified.items()],
        "targets": [{"rate": rate, "bound": bound, "interval": None} for rate, bound in tuned.items()],
        "assumptions": asked.assumptions,
        "reference": {key: value for key, value in old.reference.items() if key not in ("band", "targets")},
    }


def _read_conditions(options: Sequence[str], flag: str) -> Where:
    """Return the conditions of a recorded option, which reads like "--where age > 20 --where site = A"."""
    recorded = " ".join(option for option in options if re.match(f"{flag}[ =]", option))
    try:
        return tuple(map(Condition.parse, re.split(f"(?:^| ){flag}[ =]", recorded)[1:]))
    except InputError:
        raise explain_damage(f"a condition of {flag} cannot be read", "provenance.options") from None


def _find_fault(error: ValidationError) -> tuple[str, str]:
    """Return the cause and the place of the innermost fault, which for a union is of the branch that fits best."""
    fault = max(error.errors(include_url=False, include_input=False), key=lambda fault: len(fault["loc"]))
    causes = {"missing": "it is missing", "model_type": "it must be an object"}
    cause = str(fault["ctx"]["error"]) if fault["type"] == "value_error" else causes.get(fault["type"], fault["msg"])
    return cause[0].lower() + cause[1:].rstrip("."), ".".join(map(str, fault["loc"]))


def _list_content(rule: SavedRule) -> dict[str, Any]:
    """A part whose attributes are named as in the format is given as it is."""
    policy, reference = rule.policy, rule.reference
    decision, reject_rule, predictor = policy.decision, policy.rejection, policy.predictor
    wrongness = rejection = sets = None
    if policy.error_score is not None:
        origin = None if decision is None else decision.origin
        wrongness = {"variant": policy.error_score.key, "source": rule.score_source, "origin": origin}
    if reject_rule is not None:
        units = next(units for units, scale in _SCALES.items() if scale.rank(0.25) == reject_rule.scale.rank(0.25))
        rejection = {"name": reject_rule.scale.name, "units": units, "threshold": reject_rule.threshold}
    if (kept := policy.label_sets) is not None:
        sets = {key: getattr(kept, key) for key in ("target", "classes", "thresholds", "shared")}
        sets["calibration_rows"] = rule.calibration_rows
    fits = {name: fit for name, fit in zip(STRATUM_NAMES, reference.fits, strict=True) if fit is not None}
    return {
        "format": FORMAT,
        "version": VERSION,
        "summary": rule.describe(Words()),
        "classes": rule.classes,
        "label": rule.label,
        "scope": [condition.typed for condition in policy.scope],
        "requirements": [{"condition": part.condition.typed, "kind": part.kind} for part in rule.requirements],
        "thresholds": decision and {"flag_from": decision.high, "pass_below": decision.low},
        "wrongness": wrongness,
        "rejection": rejection,
        "promises": policy.promises,
        "targets": rule.targets,
        "assumptions": rule.assumptions,
        "roles": rule.roles,
        "sampling": {"weight": rule.weight, "group": rule.group},
        "small_share": rule.small_share,
        "signals": rule.signals,
        "stand_ins": rule.stand_ins,
        "provenance": rule.provenance,
        "recalibration": rule.recalibration,
        "reference": vars(reference) | {"fits": fits},
        "predictor": predictor and predictor_format.to_record(predictor),
        "neighbours": policy.neighbours,
        "cascade": policy.cascade and vars(policy.cascade) | vars(rule.fallback),
        "label_sets": sets,
    }


def _build_rule(file: RuleFile) -> SavedRule:
    roles, cascade, sets = file.roles.build(), file.cascade, file.label_sets
    predictor = None if file.predictor is None else predictor_format.from_record(file.predictor)
    policy = Policy(
        label="right" if file.label is None else file.label,
        scope=tuple(map(Condition.parse, file.scope)),
        decision=_build_decision(file, roles),
        error_score=None if file.wrongness is None else make_error_score(file.wrongness.variant, predictor),
        predictor=predictor,
        rejection=None if file.rejection is None else _build_rejection(file.rejection),
        promises=tuple(Promise(**vars(promise)) for promise in file.promises),
        neighbours=None if file.neighbours is None else NeighbourScore(**vars(file.neighbours)),
        cascade=None if cascade is None else Cascade(cascade.to, cascade.prices),
        label_sets=None if sets is None else _build_label_sets(sets),
    )
    sampling = file.sampling or _read_sampling(file.assumptions)
    return SavedRule(
        policy=policy,
        requirements=_build_requirements(file, policy.scope, roles),
        targets=tuple(Target(**vars(target)) for target in file.targets),
        assumptions=file.assumptions,
        classes=file.classes,
        roles=roles,
        weight=sampling.weight,
        group=sampling.group,
        small_share=file.small_share,
        signals=file.signals,
        stand_ins={column: StandIns(**vars(ranks)) for column, ranks in file.stand_ins.items()},
        recalibration=None if file.recalibration is None else build_recalibrator(file.recalibration),
        reference=_build_reference(file.reference),
        provenance=_build_provenance(file.provenance),
        fallback=None if cascade is None else FallbackModel(cascade.classes, cascade.roles.build()),
        calibration_rows=() if sets is None else sets.calibration_rows,
    )


def _build_provenance(provenance: rule_format.Provenance) -> Provenance:
    verdicts = None if provenance.verdicts is None else CheckedLabels(**vars(provenance.verdicts))
    return Provenance(
        provenance.errdash, provenance.model, provenance.files, provenance.rows, provenance.options, verdicts
    )


def _build_requirements(file: RuleFile, scope: Where, roles: Layout) -> tuple[Requirement, ...]:
    choosing = _read_conditions(file.provenance.options, "--choose-on")
    try:
        if file.requirements is None:
            return guess_requirements(scope, choosing, roles)
        return tuple(Requirement(Condition.parse(part.condition), part.kind) for part in file.requirements)
    except ValueError:
        raise explain_damage("a condition does not fit its column's kind", "requirements") from None


def _read_sampling(assumptions: Sequence[str]) -> rule_format.Sampling:
    """Older files name the columns only in these sentences."""
    text = " ".join(assumptions)
    weight, group = re.search("the weights in “(.+?)” describe", text), re.search("Groups of “(.+?)” are", text)
    return rule_format.Sampling(weight=weight[1] if weight else None, group=group[1] if group else None)


def _build_label_sets(sets: rule_format.LabelSets) -> LabelSets:
    return LabelSets(sets.target, sets.classes, sets.thresholds, sets.shared)


def _build_decision(file: RuleFile, roles: Layout) -> DecisionRule | None:
    if file.thresholds is None or file.label is None:
        return None
    scale = find_class_scale(roles, file.classes, file.label)
    origin = None if file.wrongness is None else file.wrongness.origin
    decision = DecisionRule(scale, file.thresholds.flag_from, file.thresholds.pass_below, origin=origin)
    try:
        for threshold in filter(math.isfinite, (decision.high, decision.passes_below)):
            scale.check(threshold)
    except InputError:
        raise explain_damage("on a probability they must be from 0 to 1", "thresholds") from None
    return decision


def _build_rejection(rejection: rule_format.Rejection) -> RejectRule:
    return RejectRule(replace(_SCALES[rejection.units], name=rejection.name), rejection.threshold)


def _build_reference(reference: rule_format.Reference) -> Reference:
    fits: dict[str, ErrorRateFit] = {
        name: ErrorRateFit(to_single_precision(np.array(fit.edges)), np.array(fit.chances), np.array(fit.errors))
        for name, fit in reference.fits.items()
    }
    parts: dict[str, Any] = {
        "fits": tuple(map(fits.get, STRATUM_NAMES)),
        "edges": to_single_precision(np.array(reference.edges)),
        "below": tuple(Share(**vars(share)) for share in reference.below),
        "reviewed": Share(**vars(reference.reviewed)),
        "flagged": Share(**vars(reference.flagged)),
        "fallback_error": reference.fallback_error and Share(**vars(reference.fallback_error)),
    }
    return Reference(**(vars(reference) | parts))


def build_recalibrator(recalibration: rule_format.Recalibration) -> Recalibrator:
    line = None if recalibration.line is None else Line(**vars(recalibration.line))
    return Recalibrator(recalibration.temperature, line)
