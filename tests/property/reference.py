"""What docs/metrics.md says, computed slowly and plainly. It imports nothing of errdash."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import entr, expit, logit, softmax
from sklearn import metrics

FILTERS = {
    "age > 30": lambda rows: rows.age > 30,
    "site not in west": lambda rows: rows.site != "west",
    "message contains card": lambda rows: rows.message.map(lambda text: "card" in re.split(r"\W", text.lower())),
}
ACTIONS = ("accept", "pass", "flag", "review")
NO_ANSWER = "no answer"


def settle(value):
    """Drop floating-point noise, so that what is equal on paper ties."""
    return float(f"{value:.10g}")


def divide(part, whole):
    return part / whole if whole else None


@dataclass(frozen=True)
class Thresholds:
    """The only figures that are taken from errdash. None means that there is no such rule."""

    low: float | None = None
    high: float | None = None
    reject: float | None = None  # on the wrongness scale
    origin: float | None = None  # the score that doubt is measured from, where nothing is flagged

    @classmethod
    def of(cls, model, tuning_rows):
        """Read them from a model's JSON, where an infinite threshold is null."""
        low = high = reject = None
        if model["decision"] and model["decision"]["rule"]:
            low = high = replace_null(model["decision"]["threshold"], math.inf)
        if model["band"]:
            low = replace_null(model["band"]["low"], -math.inf)
        if model["rejection"]:
            reject = replace_null(model["rejection"]["threshold"], -math.inf)
        return cls(low, high, reject, tuning_rows.score[tuning_rows.is_scored].max())

    @property
    def has_band(self):
        return self.high is not None and self.low < self.high


def replace_null(value, default):
    return default if value is None else value


# Reading


def list_classes(case):
    if case.kind == "right or wrong":
        return ["wrong", "right"]
    if case.kind == "multi-label":
        return [f"not {case.options['positive']}", case.options["positive"]]
    return ["cat", "dog", "eel", "fox"] if case.kind.startswith("class") else ["cat", "dog"]


def find_worst_scores(is_positive):
    return is_positive.map({True: -math.inf, False: math.inf})


def read_rows(case, frame):
    """A row without a score has no answer and the worst score, unless it is graded; or else it is skipped."""
    is_scored = frame.filter(regex="^score").notna().all(axis=1)
    rows = read_outputs(case, frame).assign(is_scored=is_scored)
    if case.options.get("unanswered") == "skip":
        return rows[is_scored].copy()
    rows.loc[~is_scored, "score"] = find_worst_scores(rows.truth == case.options.get("positive", "right"))
    if case.kind not in ("right or wrong", "raw score"):
        rows.loc[~is_scored, "own"] = NO_ANSWER
    return rows


def read_outputs(case, frame):
    """Return the frame with `truth`, the model's `own` label, the positive label's `score` and all `chances`."""
    classes, positive = list_classes(case), case.options.get("positive", "right")
    if case.kind == "right or wrong":
        truth = [classes[grade] for grade in frame.correct]
        return frame.assign(truth=truth, own="right", chances=[{"right": stated} for stated in frame.score])
    if case.kind == "multi-label":
        frame = frame.assign(
            truth=[classes[has] for has in frame[f"true_{positive}"]], score=frame[f"score_{positive}"]
        )
    if len(classes) > 2:
        matrix = frame[[f"score_{name}" for name in classes]].to_numpy()
        own = [classes[at] for at in matrix.argmax(axis=1)]
        matrix = softmax(matrix, axis=1) if case.kind == "class logits" else matrix
    else:
        chance = expit(frame.score) if case.kind == "logit" else frame.score
        matrix = np.column_stack([1 - chance, chance])
        own = None if case.kind == "raw score" else np.where(chance >= 0.5, classes[1], classes[0])
    if case.kind in ("logit", "raw score"):
        scores = frame.score if positive == "dog" else -frame.score
    else:
        scores = matrix[:, classes.index(positive)]
    chances = [dict(zip(classes, row, strict=True)) for row in matrix.tolist()]
    return frame.assign(own=own, chances=chances, score=[settle(score) for score in scores])


def split_rows(case, frame):
    """Return the tuning rows and the test rows, weighted and filtered."""
    options, rows = case.options, read_rows(case, frame)
    rows["is_positive"] = rows.truth == options.get("positive", "right")
    rows["weight"] = rows[options["weight"]] if "weight" in options else rows.get("sample_weight", 1.0)
    if "is_train" in rows:
        rows = rows[rows.is_train == 0]

    def prepare(part):
        if "prevalence" in options:
            share = np.average(part.is_positive, weights=part.weight)
            wanted = options["prevalence"]
            factors = np.where(part.is_positive, wanted / share, (1 - wanted) / (1 - share))
            part = part.assign(weight=part.weight * factors)
        for condition in options.get("where", ()):
            part = part[FILTERS[condition](part)]
        return part

    if case.ways["split"] == "none":
        return prepare(rows), prepare(rows)
    return prepare(rows[rows.split == "validation"]), prepare(rows[rows.split == "test"])


# Deciding, a row at a time


def decide(case, rows, thresholds):
    """Return the rows with their `zone`, `predicted` label, `wrongness` and `action`."""
    classes, positive = list_classes(case), case.options.get("positive", "right")
    decisions = []
    for row in rows.itertuples():
        if thresholds.high is None:
            zone, predicted = "accept", row.own
        elif not row.is_scored:
            zone, predicted = "pass" if row.is_positive else "flag", NO_ANSWER
        elif row.score >= settle(thresholds.high):
            zone, predicted = "flag", positive
        else:
            zone = "pass" if row.score < settle(thresholds.low) else "review"
            predicted = max((name for name in classes if name != positive), key=row.chances.get)
        is_decided = zone != "review" and predicted is not None
        wrongness = settle(measure_wrongness(case, row, predicted, thresholds)) if is_decided else math.nan
        is_rejected = thresholds.reject is not None and wrongness > settle(thresholds.reject)
        decisions.append((zone, predicted, wrongness, "review" if is_rejected or not row.is_scored else zone))
    columns = ["zone", "predicted", "wrongness", "action"]
    rows = rows.join(pd.DataFrame(decisions, rows.index, columns))
    is_flagged = (rows.predicted == positive) | ((rows.predicted == NO_ANSWER) & ~rows.is_positive)
    return rows.assign(is_wrong=rows.predicted != rows.truth, is_flagged=is_flagged)


def measure_wrongness(case, row, predicted, thresholds):
    if not row.is_scored:
        return math.inf
    chances = sorted(row.chances.values())
    match case.options.get("variant", "confidence"):
        case "doubt":
            return row.doubt
        case "margin":
            return 1 - (chances[-1] - chances[-2])
        case "entropy":
            return sum(entr(chances))
        case "gini":
            return 1 - sum(chance**2 for chance in chances)
    if thresholds.high is None or len(chances) > 2:
        return 1 - row.chances[predicted]
    nearer_end = thresholds.high if predicted == case.options["positive"] else thresholds.low
    if case.kind in ("logit", "raw score"):
        distance = round(abs(row.score - (thresholds.origin if nearer_end == math.inf else nearer_end)), 10)
        if nearer_end == math.inf and row.score > thresholds.origin:
            distance = -distance
        return -distance if case.kind == "raw score" else expit(-distance)
    gap = logit(row.score) - logit(min(max(nearer_end, 1e-12), 1 - 1e-12))
    return expit(-gap if predicted == case.options["positive"] else gap)


def convert_to_wrongness(case):
    """Return the reject threshold that was set by hand, on the wrongness scale."""
    threshold, variant = case.options["reject_threshold"], case.options.get("variant", "confidence")
    if variant == "confidence" and case.kind == "raw score":
        return -threshold
    return 1 - threshold if variant in ("confidence", "margin") else threshold


# Counting


def total(rows, mask=True):
    return float((rows.weight.to_numpy() * np.asarray(mask)).sum())


def count_cells(rows, is_flagged):
    is_positive = rows.is_positive
    tp, fp = total(rows, is_flagged & is_positive), total(rows, is_flagged & ~is_positive)
    fn, tn = total(rows, ~is_flagged & is_positive), total(rows, ~is_flagged & ~is_positive)
    return {
        **{"tp": tp, "fp": fp, "fn": fn, "tn": tn},
        "precision": divide(tp, tp + fp),
        "recall": divide(tp, tp + fn),
        "f1": divide(2 * tp, 2 * tp + fp + fn),
        "specificity": divide(tn, tn + fp),
        "npv": divide(tn, tn + fn),
    }


def price(rows, cost, mask):
    return total(rows, mask * (rows[cost] if isinstance(cost, str) else cost))


def price_decision(rows, options, passes, is_flagged):
    misses = price(rows, options["fn_cost"], passes & rows.is_positive)
    return misses + price(rows, options["fp_cost"], is_flagged & ~rows.is_positive)


def price_review(rows, options, is_accepted):
    errors = price(rows, options["error_cost"], is_accepted & rows.is_wrong)
    return errors + price(rows, options["review_cost"], ~is_accepted)


def try_thresholds(rows, options):
    """Return a table of what every decision threshold would give, flagging nothing included."""
    scores, weights, is_positive = rows.score.to_numpy(), rows.weight.to_numpy(), rows.is_positive.to_numpy()
    miss_costs = rows.amount.to_numpy() if options.get("fn_cost") == "amount" else options.get("fn_cost", 0)
    table = []
    for threshold in (*np.unique(scores[rows.is_scored]), math.inf):
        is_flagged = scores >= threshold
        tp, fp = weights[is_flagged & is_positive].sum(), weights[is_flagged & ~is_positive].sum()
        fn = weights[~is_flagged & is_positive].sum()
        cost = (weights * miss_costs)[~is_flagged & is_positive].sum() + fp * options.get("fp_cost", 0)
        table.append((threshold, divide(tp, tp + fp), tp / (tp + fn), 2 * tp / (2 * tp + fp + fn), cost))
    return pd.DataFrame(table, columns=["threshold", "precision", "recall", "f1", "cost"])


def measure_ranking(is_event, scores, weights):
    """Return ROC-AUC and average precision."""
    if is_event.nunique() < 2:
        return None, None
    scores = scores.rank()  # scikit-learn takes no infinity
    return (
        metrics.roc_auc_score(is_event, scores, sample_weight=weights),
        metrics.average_precision_score(is_event, scores, sample_weight=weights),
    )


def measure_classes(decided, labels):
    truth, predicted, weights = decided.truth.to_numpy(str), decided.predicted.to_numpy(str), decided.weight
    if len(labels) == 2:
        predicted = np.where(predicted == NO_ANSWER, np.where(truth == labels[0], labels[1], labels[0]), predicted)
    names = sorted({*truth, *predicted} - {NO_ANSWER})
    report = metrics.classification_report(
        truth, predicted, labels=names, sample_weight=weights, zero_division=0, output_dict=True
    )
    classes = {}
    for name in names:
        cells = count_cells(decided.assign(is_positive=truth == name), predicted == name)
        classes[name] = {"rows": cells["tp"] + cells["fn"]} | {key: cells[key] for key in ("precision", "recall", "f1")}
    averages = {
        kind: {"precision": rates["precision"], "recall": rates["recall"], "f1": rates["f1-score"]}
        for kind, rates in [("macro", report["macro avg"]), ("weighted", report["weighted avg"])]
    }
    is_varied = min(len(set(truth)), len(set(predicted))) > 1
    return {
        "balanced_accuracy": np.mean([rates["recall"] for rates in classes.values() if rates["rows"]]),
        "mcc": metrics.matthews_corrcoef(truth, predicted, sample_weight=weights) if is_varied else None,
        "per_class": {"classes": classes, **averages},
    }


def measure_error_areas(decided):
    roc_auc, average_precision = measure_ranking(decided.is_wrong, decided.wrongness, decided.weight)
    count = len(decided)
    weights = decided.weight * count / total(decided)
    ties = pd.DataFrame({"rows": weights, "errors": weights * decided.is_wrong}).groupby(decided.wrongness).sum()
    rows_so_far, errors_so_far = np.append(0, ties.rows.cumsum()), np.append(0, ties.errors.cumsum())
    areas = {
        "roc_auc_wrong": roc_auc,
        "pr_auc_wrong": average_precision,
        "augrc": np.trapezoid(errors_so_far, rows_so_far) / count**2,
    }
    if decided.weight.nunique() > 1:  # "the first k rows" is then no longer a plain count
        return areas
    accepted = np.arange(1, count + 1)
    risks = np.interp(accepted, rows_so_far, errors_so_far) / accepted
    oracle_risks = np.maximum(accepted - (count - errors_so_far[-1]), 0) / accepted
    return areas | {
        "aurc": np.trapezoid(risks) / count,
        "excess_aurc": np.trapezoid(risks - oracle_risks) / count,
        "arc_auc_above_baseline": np.trapezoid(np.maximum(risks[-1] - risks, 0)) / count,
    }


def count_triage(decided):
    is_accepted = decided.action != "review"
    return {
        "accepted": total(decided, is_accepted),
        "reviewed": total(decided, ~is_accepted),
        "errors_caught": total(decided, ~is_accepted & decided.is_wrong),
        "errors_missed": total(decided, is_accepted & decided.is_wrong),
        "accuracy": divide(total(decided, is_accepted & ~decided.is_wrong), total(decided, is_accepted)),
    }


def count_band(rows):
    zones = {}
    for key, zone in [("passed", "pass"), ("reviewed", "review"), ("flagged", "flag")]:
        is_inside = rows.zone == zone
        zones[key] = {"rows": total(rows, is_inside), "positives": total(rows, is_inside & rows.is_positive)}
    return zones | {
        "review_share": zones["reviewed"]["rows"] / total(rows),
        "caught": count_cells(rows, rows.zone != "pass")["recall"],
        "precision": count_cells(rows, rows.is_flagged)["precision"],
    }


def measure_labels(rows):
    """Return the figures of a multi-label file's labels, each predicted from a probability of 0.5."""
    labels = {}
    for name in ("cat", "dog", "eel", "fox"):
        is_positive = rows[f"true_{name}"] == 1
        scores = rows[f"score_{name}"].fillna(find_worst_scores(is_positive))
        cells = count_cells(rows.assign(is_positive=is_positive), scores >= 0.5)
        roc_auc, average_precision = measure_ranking(is_positive, scores, rows.weight)
        labels[name] = {key: cells[key] for key in ("precision", "recall", "f1")}
        labels[name] |= {"roc_auc": roc_auc, "average_precision": average_precision}
    return labels


def expect_json(case, rows, thresholds):
    """Return what a model's JSON holds for these decided rows. An estimate is given by its value."""
    options, has_classes = case.options, case.kind != "right or wrong"
    decided = rows[(rows.zone != "review") & rows.predicted.notna()]
    expected = {
        "rows": len(rows),
        "unanswered": 0 if case.kind == "right or wrong" else int((~rows.is_scored).sum()),
        "accuracy": divide(total(decided, ~decided.is_wrong), total(decided)),
        **dict.fromkeys(["positive", "per_class", "actions", "rejection", "guarantee"]),
    }
    if has_classes:
        roc_auc, average_precision = measure_ranking(rows.is_positive, rows.score, rows.weight)
        cells = count_cells(rows, rows.is_flagged)
        expected["positive"] = cells if rows.predicted.notna().all() else dict.fromkeys(cells)
        expected["positive"] |= {"roc_auc": roc_auc, "average_precision": average_precision}
    if case.kind == "multi-label" and "prevalence" not in options:
        expected["labels"] = measure_labels(rows)
    if len(decided):
        expected["variants"] = {options.get("variant", "confidence"): measure_error_areas(decided)}
        expected |= measure_classes(decided, list_classes(case)) if has_classes else {}
    if thresholds.high is not None:
        expected["decision"] = {"rows": total(decided)}
        if "band" in options or {"min_recall", "min_precision"} <= set(options):
            expected["band"] = count_band(rows)
        if "fp_cost" in options:
            expected["positive"]["cost"] = price_decision(rows, options, rows.zone == "pass", rows.is_flagged)
    if thresholds.high is not None or thresholds.reject is not None:
        expected["actions"] = {action: total(rows, rows.action == action) for action in ACTIONS}
    if case.ways["reject"] != "none" and len(decided):
        triage = expected["rejection"] = count_triage(decided)
        triage["classes"] = (
            {name: count_triage(part) for name, part in decided.groupby("truth")} if has_classes else None
        )
        if "error_cost" in options:
            triage["cost"] = price_review(decided, options, decided.action != "review")
        if "max_error" in options:
            error_rate = divide(triage["errors_missed"], triage["accepted"])
            expected["guarantee"] = {"coverage": triage["accepted"] / total(rows), "error_rate": error_rate}
    return expected
