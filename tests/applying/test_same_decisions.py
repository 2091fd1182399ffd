"""A saved and reloaded rule decides its own rows as the view counted them, and any of them alone in the same way."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.applying import snippets
from errdash.applying.rule import SavedRule
from errdash.applying.sql import write_sql
from errdash.evaluation.model_evaluation import with_example_review
from errdash.options import REJECT_OPTIONS
from tests.support.rules import ANIMALS, OUTPUTS, decided_by, reloaded, wide_table

DECISION_WAYS = [
    {"best_f1": True},
    {"min_recall": 0.8, "guaranteed": True},
    {"min_recall": 0.97, "min_precision": 0.9},
    {"fp_cost": 1, "fn_cost": 4},
    {"fp_cost": 1e9, "fn_cost": 1},
]
REJECT_WAYS = [{"review_budget": 0.3}, {"max_error": 0.2}, {"error_cost": 5, "review_cost": 1}, {"review_budget": 0}]
SIGNALS = {"wrongness": ["doubt", "gappy"], "sureness": ["age"]}


def evaluated(table, **options):
    return errdash.evaluate(table, exact_roles=True, **options)._evaluation


def narrowed(table, roles):
    named = {name for value in roles.values() for name in (value if isinstance(value, list) else [value])}
    return table[[name for name in table if name in named or name == "odds"]]


def check(table, evaluation):
    view, rule = evaluation.focus, reloaded(evaluation)
    decided = decided_by(rule, table)
    assert rule.policy.promises == view.policy.promises
    assert decided_by(SavedRule.of(evaluation), table).decisions.tolist() == decided.decisions.tolist()
    made, mass = np.asarray(decided.rows()["decision"]), view.test_rows.sampling.mass
    mass = np.ones(len(table)) if mass is None else mass
    wrong, automatic = decided.predicted != decided.truth, made != "review"
    assert decided.classes == view.decisions.classes
    rejects = view.policy.decision is None or view.options.has(*REJECT_OPTIONS)
    if rejects:
        view = with_example_review(view)
        assert mass[automatic].sum() == pytest.approx(view.decisions.triage.accepted)
        assert mass[automatic & wrong].sum() == pytest.approx(view.decisions.triage.missed)
        assert rule.text.endswith(view.decisions.reject_rule.text)
    else:
        for name, zone in zip(("pass", "review", "flag"), view.decisions.zones, strict=True):
            counted = mass[made == name].sum(), mass[(made == name) & (decided.truth == decided.positive)].sum()
            assert counted == pytest.approx(tuple(zone))
    if view.policy.decision is not None:
        assert rule.text.startswith(view.policy.decision.text)
        assert ((made == "flag") == view.decisions.flagged())[automatic].all()

    unlabelled = table.drop(columns=list(rule.roles.truth.columns))
    for rows in ([table["odds"].argmin()], np.flatnonzero(decided.predicted == 0)[::-7]):
        if len(rows):
            few = decided_by(rule, unlabelled.iloc[rows].reset_index(drop=True), same_units=True)
            assert few.truth is None
            assert few.decisions.tolist() == decided.decisions[rows].tolist()
            assert few.predicted.tolist() == decided.predicted[rows].tolist()
    check_snippets(rule, table)
    return rule


def check_snippets(rule, table):
    if (expression := write_sql(rule)) is None:
        assert snippets.python(rule) is None
        return
    df = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    wanted = decided_by(rule, df).rows()["decision"].tolist()
    assert [row[0] for row in duckdb.from_df(df).project(expression).fetchall()] == wanted
    exec(snippets.python(rule), {"df": df, "np": np})
    assert df["decision"].tolist() == wanted


@pytest.mark.parametrize("kind", OUTPUTS)
def test_rules_of_every_kind(kind):
    seed = list(OUTPUTS).index(kind)
    table, generator = wide_table(seed), np.random.default_rng(seed)
    roles = OUTPUTS[kind] | ({} if kind == "multi-label" else SIGNALS)
    table = narrowed(table, roles)
    ways = [] if kind == "graded" else [DECISION_WAYS[at] for at in generator.permutation(len(DECISION_WAYS))[:2]]
    for way in ways:
        check(table, evaluated(table, **roles, **way))
    for way in ways[:1] + [{}] * (kind != "one-among-many"):
        offered = evaluated(table, **roles, **way).focus.variants
        own = [one for one in offered if one.key in table]
        for variant in [one for one in offered if one not in own] + own[seed % 3 :][:1]:
            reject = REJECT_WAYS[generator.integers(len(REJECT_WAYS))]
            check(table, evaluated(table, **roles, **way, **reject, variant=variant.key))


@pytest.mark.parametrize("kind", ["probability", "reversed", "percent", "float32", "pair", "probabilities"])
def test_typed_thresholds_that_fall_on_ties(kind):
    table = narrowed(wide_table(1, 2000), OUTPUTS[kind])
    for typed in ({"threshold": 0.95}, {"band": (0.07, 0.93)}, {"reject_threshold": 0.95}):
        assert write_sql(check(table, evaluated(table, **OUTPUTS[kind], **typed)))


@pytest.mark.parametrize("way", [{}, {"band": (0.3, 0.6)}])
def test_a_learned_variant_and_a_recalibration(way):
    table = wide_table(2, 1200)
    learned = {"learn": ["site", "age"], "variant": "learned", "review_budget": 0.2, "recalibrate": True}
    rule = check(table, evaluated(table, **OUTPUTS["probability"], wrongness=["gappy"], **way, **learned))
    assert write_sql(rule) is None
    assert decided_by(rule, table).rows().sort_values("p")["prob_1_logistic"].is_monotonic_increasing


def vector_tables():
    table = wide_table(3)
    chances, odds = table[[f"p_{name}" for name in ANIMALS]].to_numpy(), table["odds"].to_numpy()
    noise = np.random.default_rng(0).normal(size=(len(table), 4, 3))
    members = table[[f"logit_{name}" for name in ANIMALS]].to_numpy()[:, None] + noise
    named = [[{"label": ANIMALS[at], "score": row[at]} for at in np.argsort(row)] for row in chances.tolist()]
    lists = [[name for name in ANIMALS if row[f"has_{name}"]] for _, row in table.iterrows()]
    yield table.assign(v=chances.tolist()), {"truth": "animal", "probabilities": ["v"]}
    yield table.assign(v=members.tolist()), {"truth": "index", "logits": ["v"]}
    yield table.assign(minus=-odds), {"truth": "y", "logits": ["minus", "odds"], "classes": ["0", "1"]}
    yield table.assign(v=named), {"truth": "animal", "probabilities": ["v"]}
    several = {"truth": "tags", "probabilities": ["v"], "multi_label": True, "classes": ANIMALS, "positive": "dog"}
    yield table.assign(v=chances.tolist(), tags=["|".join(tags) or "[]" for tags in lists]), several


@pytest.mark.parametrize("at", range(5))
def test_vectors_members_margins_and_lists(at):
    table, roles = list(vector_tables())[at]
    last = evaluated(table, **roles).focus.variants[-1].key
    check(table, evaluated(table, **roles, review_budget=0.2, variant=last))
    label = evaluated(table, **roles).focus.label
    check(table, evaluated(table, **roles | {"positive": label}, best_f1=True))


def test_names_are_quoted_safely():
    odd = "it's \"p\"\\'); DROP TABLE t; --"
    table = pd.DataFrame({"y": [0, 1, 0, 1] * 10, odd: [0.1, 0.9, 0.5, 0.3] * 10})
    rule = reloaded(evaluated(table, truth="y", score=[odd], positive="1", band=(0.3, 0.5)))
    assert write_sql(rule)
    check_snippets(rule, table)


def test_a_rule_chosen_on_other_rows_and_a_table_of_counts():
    table = narrowed(wide_table(4), OUTPUTS["probability"]).assign(part=["a", "b"] * 200)
    evaluation = evaluated(table, **OUTPUTS["probability"], min_recall=0.9, choose_on="part = a")
    assert check(table[table["part"] == "b"].reset_index(drop=True), evaluation).provenance.rows == 200
    counted = table.groupby(["y", "p"], as_index=False).size()
    evaluation = evaluated(counted, **OUTPUTS["probability"], count="size", band=(0.2, 0.7))
    tally = decided_by(reloaded(evaluation), counted).tally()
    assert [tally[name] for name in ("pass", "review", "flag")] == [
        zone.rows for zone in evaluation.focus.decisions.zones
    ]
