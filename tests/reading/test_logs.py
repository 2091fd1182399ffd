"""The logs of lm-evaluation-harness and inspect_ai give the harness's own figure, or a question."""

import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.building.interpretation import interpret
from errdash.problems import InputError
from errdash.schema.assignment import RoleError
from errdash.tables.load import load_bytes, load_text

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

LIKELIHOODS = [[-1.0, -2.0, -3.0], [-4.0, -0.5], [-2.0, -1.0, -6.0]]
TARGETS = [0, 1, 2]


def harness(records):
    return load_text("\n".join(map(json.dumps, records)), "samples.jsonl")


def choices(pair=lambda value: [str(value), "False"], target=str, grades=(1.0, 1.0, 0.0)):
    return [
        {
            "doc_id": at,
            "doc": {"topic": "maths", "gold": target(TARGETS[at]), "choices": ["a", "b"]},
            "target": target(TARGETS[at]),
            "arguments": {f"gen_args_{n}": {"arg_0": "Q", "arg_1": f" {'ABC'[n]}"} for n in range(len(row))},
            "filtered_resps": list(map(pair, row)),
            "acc": grades[at],
        }
        for at, row in enumerate(LIKELIHOODS)
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pair": lambda value: [value, False]},
        {"pair": lambda value: str((value, True))},
        {"target": "ABC".__getitem__},
    ],
)
def test_choices(options):
    table = harness(choices(**options)).table()
    assert table.frame.to_dict("list") == {"y_true": TARGETS, "id": [0, 1, 2], "doc.topic": ["maths"] * 3}
    assert table.blocks["logits"].values.tolist() == [[-1, -2, -3], [-4, -0.5, -np.inf], [-2, -1, -6]]


def test_choices_that_do_not_explain_the_grades():
    table = harness(choices(grades=(0.0, 1.0, 1.0))).table()
    assert (table.frame["correct"].tolist(), table.blocks) == ([0, 1, 1], {})


@pytest.mark.parametrize("named", [True, False])
def test_each_filter_is_a_sheet(named):
    upload = harness(
        {"doc_id": at, "target": "7", "filtered_resps": ["7"], "exact_match": grade}
        | ({"filter": name} if named else {})
        for name, grades in {"strict": [0.0, 1.0], "flexible": [1.0, 1.0]}.items()
        for at, grade in enumerate(grades)
    )
    assert [upload.preview(sheet)["correct"].tolist() for sheet in upload.sheets] == [[0, 1], [1, 1]]


def test_a_log_without_grades():
    with pytest.raises(InputError, match="right or wrong"):
        harness([{"doc_id": 0, "target": "a", "filtered_resps": ["b"], "bleu": 0.3}] * 2)


@pytest.fixture
def accuracy(tmp_path):
    def measure(log, **options):
        path = tmp_path / "log"
        path.write_bytes(log if isinstance(log, bytes) else json.dumps(log).encode())
        return errdash.evaluate(path, **options).metrics["accuracy"].value

    return measure


def misleading_fields(at):
    """A data set's own columns, which look like a perfect model's, with weights and training rows."""
    labels = dict.fromkeys(["label", "true_label", "prediction", "predicted_label"], "xyz"[at % 3])
    return labels | {"correct": 1, "score": at / 40, "split": ["train", "test"][at < 30], "fnlwgt": 1 + at}


def generated(**metrics):
    """Forty answers, of which the first `right` earn each metric."""
    return [
        {"doc_id": at, "doc": misleading_fields(at), "target": "7", "filtered_resps": ["7"], "metrics": list(metrics)}
        | {name: right(at) if callable(right) else float(at < right) for name, right in metrics.items()}
        for at in range(40)
    ]


def two_choices(likelihoods, grade):
    return [
        record | {"target": at % 2, "filtered_resps": [[value, False] for value in likelihoods(at)]}
        for at, record in enumerate(generated(acc=grade))
    ]


def test_a_documents_fields_do_not_outrank_the_grade(accuracy):
    assert accuracy(generated(exact_match=10)) == 0.25


def test_the_user_can_judge_a_documents_fields(accuracy):
    assert accuracy(generated(exact_match=10), truth="doc.true_label", pred="doc.predicted_label") == 1


def test_a_tie_goes_to_the_first_choice_as_in_the_harness(accuracy):
    def likelihoods(at):
        return [-1.0, -1.0] if at % 2 == 0 else [-2.0 - at, -1.0]

    assert accuracy(two_choices(likelihoods, 40)) == 1


def test_choices_are_not_reordered_to_suit_a_bad_model(accuracy):
    def likelihoods(at):
        return [-1.0 - at, -0.5, -99.0] if at % 2 == 0 else [-0.5, -1.0 - at, -99.0]

    assert accuracy(two_choices(likelihoods, 0)) == 0


def test_every_metric_is_stated_and_can_be_chosen(accuracy):
    log = generated(acc_norm=30, acc=20, f1=lambda at: 0.3)
    assert (accuracy(log), accuracy(log, sheet="acc_norm")) == (0.5, 0.75)
    findings = [check.finding for check in harness(log).table().checks]
    assert "The log's figures are “acc” 50.0%, “acc_norm” 75.0% and “f1” 30.0%." in findings


def test_several_right_answers_with_partial_credit_are_refused(accuracy):
    with pytest.raises(InputError, match=r"86\.0%, with partial credit"):
        accuracy(two_choices(lambda at: [-1.0, -2.0], lambda at: 0.86))


def test_another_metric_does_not_stand_in_for_the_headline(accuracy):
    log = generated(**{"pass@1": lambda at: 0.25, "pass@4": 30})
    with pytest.raises(InputError, match=r"“pass@1” is 25\.0%.*“pass@4”"):
        accuracy(log)
    assert accuracy(log, sheet="pass@4") == 0.75


def results_file(totals, **samples):
    return {"results": totals, "versions": {}, "samples": samples}


def test_a_results_file_with_samples(accuracy):
    assert accuracy(results_file({"quiz": {"acc,none": 2 / 3}}, quiz=choices(lambda value: [value, False]))) == 2 / 3


def test_a_stated_figure_that_the_grades_do_not_give(accuracy):
    with pytest.raises(InputError, match=r"is 60\.0%, but .* 50\.0%"):
        accuracy(results_file({"quiz": {"acc,none": 0.6}}, quiz=generated(acc=20)))


def test_tasks_are_pooled_only_to_the_figure_of_their_group(accuracy):
    tasks = {"law": generated(acc=10), "art": generated(acc=10)[:10]}
    assert accuracy(results_file({"all": {"acc,none": 0.4}}, **tasks)) == 0.4
    by_task = results_file({"all": {"acc,none": 0.625}}, **tasks)
    with pytest.raises(InputError, match="2 tasks"):
        accuracy(by_task)
    assert accuracy(by_task, sheet="law acc") == 0.25


def test_totals_without_samples(accuracy):
    with pytest.raises(InputError, match="--log_samples"):
        accuracy(results_file({"quiz": {"acc,none": 0.6}}))


def two_filters():
    return [row | {"filter": name} for name, right in [("strict", 10), ("loose", 30)] for row in generated(em=right)]


def test_a_log_that_ends_within_a_filter(accuracy):
    with pytest.raises(InputError, match="cut short"):
        accuracy(two_filters()[:-5])


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv().encode(),
        lambda frame: frame.to_parquet(),
        lambda frame: frame.to_json().encode(),
        lambda frame: frame.to_json(orient="index").encode(),
    ],
    ids=["csv", "parquet", "by column", "by row"],
)
def test_samples_that_were_saved_again(accuracy, save):
    assert accuracy(save(pd.DataFrame(two_filters()))) == 0.25


def test_a_table_with_the_users_own_columns_keeps_them():
    table = load_bytes(pd.DataFrame(generated(acc=10)).assign(verifier="v2").to_parquet(), "log").table()
    assert {"verifier", "acc"} <= set(table.columns)


def samples(values, epoch=1):
    return [
        {"id": at, "epoch": epoch, "target": "A", "output": {"model": "m"}, "metadata": misleading_fields(at)}
        | ({"scores": {}, "error": {"message": "down"}} if value is None else {"scores": {"match": {"value": value}}})
        for at, value in enumerate(values)
    ]


def score(figure, name="match", **fields):
    metrics = {"stderr": {"value": 0.1}, "accuracy": {"value": figure}}
    return {"name": name, "scorer": name, "metrics": metrics, **fields}


def inspect_log(rows, *scores, status="success", reductions=(), **results):
    results = {"total_samples": len(rows), "scores": scores, **results}
    return {"status": status, "eval": {}, "results": results, "reductions": reductions, "samples": rows}


def archive(log, compression=zipfile.ZIP_DEFLATED):
    header = {key: value for key, value in log.items() if key not in ("samples", "reductions")}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        file.writestr("_journal/start.json", "{}")
        for sample in log["samples"]:
            file.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
        if log["status"] != "started":
            file.writestr("reductions.json", json.dumps(log["reductions"]))
            file.writestr("header.json", json.dumps(header))
    return buffer.getvalue()


@pytest.fixture(params=["json", "deflate", "zstd"])
def inspect_accuracy(request, accuracy):
    compression = {"deflate": zipfile.ZIP_DEFLATED, "zstd": zipfile.ZIP_ZSTANDARD}.get(request.param)
    return lambda log, **options: accuracy(archive(log, compression) if compression else log, **options)


def test_metadata_do_not_outrank_the_grade(inspect_accuracy):
    assert inspect_accuracy(inspect_log(samples(["C", True, "yes", 1] * 3 + ["I", "N"] * 14), score(0.3))) == 0.3


def test_a_confidence_in_the_metadata_is_used():
    rows = samples("CI" * 20)
    for at, row in enumerate(rows):
        row["metadata"] = {"confidence": 0.9 - at % 2 / 2 - at / 1000}
    upload = load_text(json.dumps(inspect_log(rows, score(0.5))))
    assert interpret(upload).roles.confidence == "metadata.confidence"


def test_half_credit_is_wrong_only_on_request(inspect_accuracy):
    log = inspect_log(samples("CCPI"), score(0.625))
    with pytest.raises(InputError, match=r"62\.5%, with partial credit in 1 row"):
        inspect_accuracy(log)
    assert inspect_accuracy(log, sheet="match, full credit") == 0.5


def test_the_declared_headline_comes_first(inspect_accuracy):
    rows = samples("CIII")
    for row in rows:
        row["scores"]["judge"] = {"value": {"polite": 1, "sound": row["id"] > 0}}
    scores = score(0.25), score(1, "polite", scorer="judge"), score(0.75, "sound", scorer="judge")
    assert inspect_accuracy(inspect_log(rows, *scores)) == 0.25
    headline = {"scorer": "judge", "score": "sound", "metric": "accuracy"}
    assert inspect_accuracy(inspect_log(rows, *scores, headline=headline)) == 0.75


def reduced_log(reducer, values, rows=None):
    rows = rows or [*samples("CCII"), *samples("CICI", 2), *samples("CIII", 3)]
    reduced = [{"sample_id": at, "value": value} for at, value in enumerate(values)]
    reductions = [{"scorer": "match", "reducer": reducer, "samples": reduced}]
    return inspect_log(rows, score(np.mean(values), reducer=reducer), reductions=reductions)


def test_epochs_are_reduced_as_the_log_says(inspect_accuracy):
    assert inspect_accuracy(reduced_log("mean", [1, 1 / 3, 1 / 3, 0])) == pytest.approx(5 / 12)
    assert inspect_accuracy(reduced_log("mode", [1, 0, 0, 0])) == 0.25
    assert inspect_accuracy(reduced_log("pass_at_3", [1, 1, 1, 0])) == 0.75
    estimated = reduced_log("pass_at_2", [1, 2 / 3, 2 / 3, 0])
    with pytest.raises(InputError, match=r"pass_at_2” is 58\.3%"):
        inspect_accuracy(estimated)
    assert inspect_accuracy(estimated, sheet="match") == pytest.approx(5 / 12)


def test_a_reducer_does_not_hide_failed_tries(inspect_accuracy):
    with pytest.raises(InputError, match="1 row of 3 ended in an error"):
        inspect_accuracy(reduced_log("min", [1, 1, 0], [*samples("CCI"), *samples(["C", None, "I"], 2)]))


def test_a_stated_metric_that_is_no_accuracy(inspect_accuracy):
    with pytest.raises(InputError, match=r"is 25\.0%, but .* 75\.0%"):
        inspect_accuracy(inspect_log(samples("CCCI"), score(0.25)))


@pytest.mark.parametrize("status", ["error", "cancelled", "started"])
def test_an_unfinished_run_is_refused(inspect_accuracy, status):
    with pytest.raises(InputError, match=f"did not finish.*{status}"):
        inspect_accuracy(inspect_log(samples("CCCI"), status=status), unanswered="skip")


def test_missing_samples_are_refused(inspect_accuracy):
    with pytest.raises(InputError, match="only 4 of the run's 9"):
        inspect_accuracy(inspect_log(samples("CCCI"), score(0.75), total_samples=9))


def test_samples_that_ended_in_an_error_are_asked_about(inspect_accuracy):
    log = inspect_log(samples([*"CCCI", None, None]), score(0.75))
    with pytest.raises(RoleError, match="2 rows of 6 ended in an error") as asked:
        interpret(load_text(json.dumps(log)))
    assert [candidate.outcome for candidate in asked.value.candidates] == ["50.0% right", "75.0% right"]
    assert (inspect_accuracy(log, unanswered="wrong"), inspect_accuracy(log, unanswered="skip")) == (0.5, 0.75)
