"""Labels, lone scores, several models, and the roles that a user sets."""

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.schema.assignment import RoleError, Roles
from errdash.schema.labels import find_label
from errdash.tables.load import load_frame
from tests.support.reading import model, models, says


@pytest.mark.parametrize(
    ("rows", "classes", "right"),
    [
        ("1.0,1 / 0.0,0 / 1,0", ("0", "1"), 2),
        ("True,1 / FALSE,0 / true,0", ("0", "1"), 2),
        ("TRUE,TRUE / FALSE,TRUE", ("False", "True"), 1),
        ("10,10 / 9,9.0 / other,other / 9,other", ("9", "10", "other"), 3),
        ("007,7 / 012,7", ("7", "12"), 1),
        ("tensor(3),3 / tensor([4]),tensor(3.)", ("3", "4"), 1),
        ("b'cat',cat / b'dog',__label__dog", ("cat", "dog"), 2),
        ("Cat,cat / Cat,CAT / dog, dog ", ("Cat", "dog"), 3),
        ("caf\u00e9,cafe\u0301 / sea cow,sea_cow", ("caf\u00e9", "sea cow"), 2),
        ("a,A / A,A / b,b / c,c / d,d / e,e", ("A", "a", "b", "c", "d", "e"), 5),
        ("1,POSITIVE / 0,NEGATIVE / 0,POSITIVE", ("0", "1"), 2),
        ("None,None / Mild,None", ("Mild", "None"), 1),
        ("None,None / 1,None / 2,2", ("1", "2", "None"), 2),
        ("NA,NA / EU,NA / EU,EU", ("EU", "NA"), 2),
        ("NA,EU / EU,NA / EU,EU / AS,EU", ("AS", "EU"), 1),
        ("-100,0 / 1,1 / 0,1", ("0", "1"), 1),
        ("1:?,1:yes / 1:yes,1:yes / 2:no,1:yes", ("no", "yes"), 1),
        ("+,+ / -,+", ("+", "-"), 1),
        ("0.5,0.5 / 1.5,0.5 / 1.5,1.5 / 0.5,0.5 / 1.5,1.5 / 1.5,1.5", ("0.5", "1.5"), 5),
        ("real,real / fake,real / real,real", ("fake", "real"), 2),
        ("0,1 / 0,1", ("0", "1"), 0),
    ],
)
def test_labels(rows, classes, right):
    read = model(f"y_true,y_pred / {rows}")
    assert read.classes == classes
    assert (read.truth == read.output.predicted).sum() == right


def test_labels_that_look_like_a_header_are_data():
    assert len(model("species,pred / file,file / key,file / bee,bee", truth="species")) == 3


def test_merged_and_unshared_labels_are_pointed_out():
    assert says(model("y,pred / Cat,cat / dog,dog"), "Merged labels written differently: “Cat” and “cat”")
    assert says(model("y,pred / 1,0 / 2,1 / 3,2"), "never holds the predicted “0”, and “3” is never predicted")


@pytest.mark.parametrize(("wanted", "code"), [(1, 1), (1.0, 1), ("1.0", 1), (True, 1), (" CAT", 2), ("dog", None)])
def test_find_label(wanted, code):
    assert find_label(("0", "1", "cat"), wanted) == code


@pytest.mark.parametrize(
    ("rows", "options", "label", "kind", "cut"),
    [
        ("y,p / 0,0.2 / 1,0.5", {}, "1", "probability", 0.5),
        ("y,p / 0,0.2 / 1,0.9", {"positive": "0"}, "1", "probability", 0.5),
        ("y,p / 0,0.2 / 1,0.9", {"positive": "0", "score": ("p",)}, "0", "probability", 0.5),
        ("y,p / 0,0.2 / 1,0.9", {"score_label": "0"}, "0", "probability", 0.5),
        ("y,p_0 / 0,0.8 / 1,0.1", {}, "0", "probability", 0.5),
        ("y,proba_1 / cat,0.2 / dog,0.9 / dog,0.8", {}, "dog", "probability", 0.5),
        ("y,prob_ok / ok,0.8 / fraud,0.1 / ok,0.7", {"positive": "fraud"}, "ok", "probability", 0.5),
        ("y,p / ok,0.8 / fraud,0.1 / ok,0.7", {"positive": "ok"}, "ok", "probability", 0.5),
        ("y,p / ok,0.1 / fraud,0.8 / ok,0.2", {}, "fraud", "probability", 0.5),
        ("y,y_score / Y,0.1 / N,0.8 / Y,0.2", {"score_label": "N"}, "N", "probability", 0.5),
        ("y,pred,p / a,a,0.8 / b,b,0.1 / b,a,0.6", {"positive": "b"}, "a", "probability", 0.5),
        ("y,logit / 0,41 / 1,43", {}, "1", "logit", 0),
        ("y,z / 0,0.1 / 1,0.9", {"logits": ("z",)}, "1", "logit", 0),
        ("y,decision_function / -1,-1.2 / 1,0.3", {}, "1", "raw", 0),
        ("y,score / 0,312 / 1,780", {}, "1", "raw", None),
        ("y,risk / 0,3.5 / 1,7.5", {}, "1", "raw", None),
        ("y,p / 0,0.2 / 0,0.7", {}, "1", "probability", 0.5),
        ("y,p / 1,0.2 / 1,0.7", {}, "1", "probability", 0.5),
    ],
)
def test_lone_scores(rows, options, label, kind, cut):
    read = model(rows, **options)
    lone = read.output.single_score
    assert (len(read.classes), read.classes[lone.class_code], lone.kind, lone.cut) == (2, label, kind, cut)
    if cut is None:
        assert read.output.predicted is None
    elif "pred" not in rows:
        assert ((read.output.predicted == lone.class_code) == (lone.values >= cut)).all()


def test_a_lone_score_names_the_class_that_no_row_has():
    assert model("y,prob_fraud / ok,0.1 / ok,0.7").classes == ("fraud", "ok")


@pytest.mark.parametrize("cut", [0.3, 0.5, 0.7])
@pytest.mark.parametrize("name", ["score", "probability", "confidence", "prediction_score"])
def test_values_tell_a_confidence_from_one_class_probability(name, cut):
    rng = np.random.default_rng(0)
    p = rng.random(500)
    table = pd.DataFrame({"y": (rng.random(500) < p) * 1, "predicted": (p >= cut) * 1})
    (of_class,) = interpret(load_frame(table.assign(**{name: p}))).models
    (of_prediction,) = interpret(load_frame(table.assign(**{name: np.where(p >= cut, p, 1 - p)}))).models
    assert of_class.output.single_score.class_code == 1
    assert of_prediction.output.confidence is not None


def test_the_probability_of_the_true_class_is_no_score():
    read = model("y,pred,p / 0,0,0.9 / 1,1,0.8 / 0,1,0.2 / 1,0,0.3 / 0,1,0.4")
    assert read.output.single_score is None and read.output.confidence is None
    assert says(read, "probability of the true class")


def test_ranked_choices_are_one_model():
    read = model("label,pred_1,prob_1,pred_2,prob_2 / 0,0,0.7,1,0.2 / 1,2,0.5,1,0.4 / 2,2,0.9,0,0.05")
    assert (read.output.predicted.tolist(), read.output.confidence.tolist()) == ([0, 2, 2], [0.7, 0.5, 0.9])


def test_a_confidence_beside_the_probabilities_is_no_second_variant():
    read = model("y,p0,p1,confidence / 0,0.9,0.1,0.9 / 1,0.3,0.7,0.7 / 1,0.6,0.4,0.6")
    assert (read.output.user_variants, read.column_roles["confidence"]) == ({}, "score")


def test_a_copy_of_the_truth_is_no_prediction():
    read = model("target,label,prob / 1,1,0.9 / 0,0,0.6 / 1,1,0.4 / 0,0,0.2")
    assert read.output.predicted.tolist() == [1, 1, 0, 0]


def test_another_annotator_is_no_prediction():
    read = model("gold,second_rater,p_spam / spam,spam,0.9 / ham,ham,0.6 / spam,spam,0.4 / ham,spam,0.2")
    assert read.output.predicted.tolist() == [1, 1, 0, 0]


def test_unnamed_columns_are_placed_in_sorted_order_with_a_note():
    assert says(model("y,probs / dog,[0.1 0.9] / cat,[0.8 0.2]"), "“cat” and “dog”, in sorted order")


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("y,pred_svm,pred_rf / a,a,b / b,b,b", ["svm", "rf"]),
        ("y,svm,forest / a,a,b / b,b,b / a,b,a", ["svm", "forest"]),
        ("y,logreg,xgb / 0,0.2,0.6 / 1,0.7,0.9", ["logreg", "xgb"]),
        ("y,prob,prob_calibrated / 0,0.2,0.6 / 1,0.7,0.9", ["prob", "prob_calibrated"]),
        ("y,model_1_prob,model_2_prob / 0,0.2,0.6 / 1,0.7,0.9", ["model_1_prob", "model_2_prob"]),
        ("y,a_pred,a_conf,b_pred,b_conf / x,x,0.9,z,0.6 / z,z,0.8,z,0.7", ["a", "b"]),
        ("y,lr_p0,lr_p1,rf_p0,rf_p1 / 0,0.8,0.2,0.4,0.6 / 1,0.3,0.7,0.1,0.9", ["lr", "rf"]),
        ("y,probs_old,probs_new / 0,[0.8 0.2],[0.4 0.6] / 1,[0.3 0.7],[0.1 0.9]", ["old", "new"]),
        ("model,id,y,p / lr,1,0,0.2 / lr,2,1,0.7 / rf,1,0,0.6 / rf,2,1,0.9", ["lr", "rf"]),
    ],
)
def test_several_models(rows, names):
    first, second = models(rows)
    assert [first.name, second.name] == names
    assert first.output.predicted[:2].tolist() == [0, 1]
    assert second.output.predicted[:2].tolist() == [1, 1]
    assert set(first.column_roles) == set(first.table.columns)


def test_a_variant_named_for_a_model_is_its_alone():
    first, second = models("y,a_pred,b_pred,a_entropy,b_entropy,margin / x,x,z,0.1,0.2,3 / z,z,z,0.3,0.4,2")
    assert (list(first.output.user_variants), list(second.output.user_variants)) == (
        ["a_entropy", "margin"],
        ["b_entropy", "margin"],
    )


def test_models_side_by_side_share_their_rows():
    first, second = models("outcome,a,b / no,1,5 / yes,2, / yes,3,4", "yes", score=("a", "b"), unanswered="skip")
    assert first.row_numbers.tolist() == second.row_numbers.tolist() == [1, 3]
    assert first.source == second.source


def test_a_model_column_with_different_rows_is_side_information():
    assert "model" not in model("model,y,p / golf,0,0.2 / golf,1,0.7 / polo,1,0.6").column_roles


def test_uncertainties_become_variants_with_their_direction():
    read = model("y,pred,entropy,trust_score,cross_entropy,age / a,a,0.1,2,0.1,30 / a,b,0.9,1,2.5,40")
    assert {name: own.higher_is_wrong for name, own in read.output.user_variants.items()} == {
        "entropy": True,
        "trust_score": False,
    }
    assert says(read, "“entropy” is offered as a scoring variant: higher means more likely wrong")


def test_gaps_in_a_variant_cost_no_rows():
    read = model("y,pred,u / a,a,0.1 / a,b, / b,b,0.4", wrongness=("u",))
    assert len(read) == 3
    assert read.output.user_variants["u"].values.argmax() == 1
    assert says(read, "“u” is empty in 1 row (data row 2)")


def test_given_names_ignore_case_and_spaces():
    assert model("Gold Tag,Out / a,a / b,a", truth="goldtag", pred=" OUT").column_roles["Gold Tag"] == "truth"


def test_exact_roles_detect_nothing():
    read = model("id,y,pred,confidence,entropy / r,a,a,0.9,0.1", truth="y", pred="pred", exact=True)
    assert (read.output.confidence, read.ids, read.output.user_variants) == (None, None, {})


@pytest.mark.parametrize(
    ("rows", "ids"),
    [
        (",y,p / 0,0,0.1 / 1,1,0.9", None),
        (",y,p / 31,0,0.1 / 7,1,0.9", [31, 7]),
        ("image_id,y,p / 0,0,0.1 / 1,1,0.9", [0, 1]),
        ("id,y,p / 9007199254740993,0,0.1 / 9007199254740992,1,0.9", [9007199254740993, 9007199254740992]),
    ],
)
def test_ids(rows, ids):
    read = model(rows)
    assert read.column_roles[read.table.columns[0]] == "id"
    assert (None if read.ids is None else read.ids.tolist()) == ids


def test_counts_are_used_unless_their_column_is_ignored():
    rows = "y,pred,n / a,a,700000000000 / b,a,0 / b,b,5"
    assert model(rows, ignored=("n",)).counts is None
    counted = model(rows)
    assert says(counted, "a table of counts")
    assert (counted.counts.tolist(), counted.row_numbers.tolist()) == ([700000000000, 5], [1, 3])


@pytest.mark.parametrize(
    ("rows", "roles", "message"),
    [
        ("id,prediction / a,0.3 / b,0.8", {}, r"no column with the true labels.*--truth-file"),
        ("label,score / POSITIVE,0.99 / NEGATIVE,0.97", {}, "no column with the true labels"),
        ("y,age / a,3 / b,4", {}, "no predictions or scores"),
        ("y,pred / a,a", {"truth": "gold"}, r"no column “gold”.*“y” and “pred”"),
        ("y_true,actual,pred / a,b,a / b,b,b / a,a,a", {}, "“y_true” and “actual” could each be"),
        ("sex,smoker,prediction / 0,1,1 / 1,1,0 / 0,0,0", {}, "“sex” and “smoker” could each be"),
        ("real_estate,default,prediction / 0,1,1 / 1,1,0 / 0,0,0", {}, "“real_estate” and “default” could each be"),
        ("a,a / b,a / b,b / a,a", {}, "no header"),
        ("y,pred / cat,0 / dog,1", {}, "no label in common"),
        ("y,prob_fraud,prob_ok" + " / 1,0.9,0.1 / 0,0.2,0.8" * 20, {}, "not clear which.*is 1"),
        ("y,p / 0,0.1 / 1,high / 1,0.8 / 0,0.3", {}, r"“p” holds “high” in data row 2"),
        ("y,probs / 0,[0.5 0.5] / 1,[0.1 0.8 0.1] / 1,[0.4 0.6]", {}, "data row 2.*unlike"),
        ("y,pred,confidence / a,a,0.9 / b,b,7", {"confidence": "confidence"}, r"reach 7.*data row 2"),
        ("y,confidence / 0,0.9 / 1,0.8", {}, "no column holds that label"),
        ("y,p / a,0.1 / b,0.5 / c,0.9", {}, "single score, but there are 3 classes"),
        ("y,probs / a,[0.2 0.3 0.5] / b,[0.1 0.8 0.1]", {}, "3 columns without class names"),
        ("y,p / 0,0.1 / 1,0.9", {"score_label": "7"}, "“7”, which is no class"),
        ("y,p / ,0.1 / ,0.9", {"truth": "y"}, "No rows are left"),
        ("y,p / 0,0.1", {"truth": "y", "pred": "y"}, "both the truth and"),
        ("y,pred,p,q / 0,0,0.1,0.9", {"score": ("p",), "confidence": "q"}, "one kind of scores"),
        ("y,pred,n / a,a,-1", {"count": "n"}, r"negative in 1 row \(data row 1\)"),
        ("y,pred,n / a,a,2 / a,a,1.5", {"count": "n"}, r"fractional in 1 row \(data row 2\)"),
        ("y_true,y_pred / 3.21,3.4 / 1.77,1.9 / 8.02,7.1", {}, "regression"),
        ("price,predicted_price / 3.21,3.4 / 1.77,1.9 / 8.02,7.1", {}, "regression"),
        ("y_true,y_pred / 210,204.4 / 177,190.9 / 802,771.1", {}, "regression"),
    ],
)
def test_questions_and_refusals(rows, roles, message):
    with pytest.raises(RoleError, match=f"^pasted: .*{message}"):
        model(rows, **roles)


def test_a_question_carries_the_roles_found_so_far():
    with pytest.raises(RoleError) as caught:
        model("id,kind,guess,confidence / r1,cat,0,0.9 / r2,dog,1,0.8")
    assert (caught.value.roles.pred, caught.value.roles.confidence) == ("guess", "confidence")


def scored_at(cut: float, classes: tuple, columns: str) -> pd.DataFrame:
    """`routed` is the model's label at the cut; `smoker` only goes with the truth."""
    rng = np.random.default_rng(5)
    share = rng.random(400)
    is_positive, names = rng.random(400) < share, np.array(classes)
    table = {"y_true": names[is_positive * 1], "routed": names[(share >= cut) * 1], "age": rng.integers(18, 90, 400)}
    table["smoker"] = (is_positive ^ (rng.random(400) < 0.2)) * 1
    if columns == "one":
        return pd.DataFrame({**table, "probability": share})
    return pd.DataFrame({**table, f"prob_{classes[0]}": 1 - share, f"prob_{classes[1]}": share})


@pytest.mark.parametrize(("classes", "columns"), [((0, 1), "one"), ((0, 1), "each"), (("ham", "spam"), "each")])
def test_labels_under_an_unknown_name_are_not_passed_over_in_silence(classes, columns):
    table = scored_at(0.3, classes, columns)
    (read,) = interpret(load_frame(table), Roles()).models
    assert says(read, "routed") and not says(read, "smoker")
    (chosen,) = interpret(load_frame(table), Roles(pred="routed")).models
    assert [chosen.classes[code] for code in chosen.output.predicted] == list(table["routed"].astype(str))
    assert not says(chosen, "model's own")


def test_unused_labels_that_repeat_the_highest_score_get_no_warning():
    (read,) = interpret(load_frame(scored_at(0.5, (0, 1), "each")), Roles()).models
    assert not says(read, "model's own")


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("y_true,y_pred / a|b,a / a,a / b,b", 2),
        ("labels,pred / \"['a', 'b']\",['a'] / ['b'],['b']", 2),
        ("labels,probs / [1 1 0],[0.9 0.8 0.1] / [0 0 1],[0.1 0.1 0.7]", 3),
        ("true_a,true_b,prob_a,prob_b / 1,1,0.9,0.8 / 0,1,0.2,0.7 / 0,0,0.1,0.1", 2),
        ("toxic,rude,toxic_pred,rude_pred / 1,1,0.9,0.8 / 0,1,0.2,0.7 / 0,0,0.1,0.1", 2),
    ],
)
def test_several_labels_a_row_are_recognised(rows, labels):
    assert len(model(rows).labels.names) == labels
