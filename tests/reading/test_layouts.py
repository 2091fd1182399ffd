"""Four predictions, written as each tool writes them. All must read back the same, with no options."""

import json
from dataclasses import replace

import numpy as np
import pytest

from errdash.building.interpretation import interpret
from errdash.data.dataset import Dataset
from errdash.tables.load import load_text

TRUTH = [1, 0, 1, 0]
PREDICTED = [1, 0, 0, 1]
P_SECOND = [0.9, 0.2, 0.4, 0.7]
WORDS, DIGITS, FLAGS = ("no", "yes"), ("0", "1"), ("False", "True")
FLOORS, SPACED = ("first_floor", "second_floor"), ("stage 1", "stage 2")


def two_class(header: str, row: str, classes: tuple[str, str] = WORDS) -> tuple[str, tuple[str, str]]:
    lines = [header] if header else []
    for at, (t, p, p1) in enumerate(zip(TRUTH, PREDICTED, P_SECOND, strict=True)):
        p0 = round(1 - p1, 1)
        cells = {"i": at, "n": at + 1, "t": t, "p": p, "T": classes[t], "P": classes[p], "p0": p0, "p1": p1}
        cells |= {"top": max(p0, p1), "z": np.log(p1 / p0), "half": np.log(p1 / p0) / 2, "neg": np.log(p0 / p1) / 2}
        cells |= {"t1": t + 1, "pn": p + 1, "t0": 1 - t, "error": "+" if t != p else "", "x": (3.5, 1.2, 7.7, 2.4)[at]}
        cells |= {"s0": "*" * (1 - p), "s1": "*" * p, "l0": np.log(p0), "l1": np.log(p1), "pct": round(100 * p1)}
        cells["ltop"] = np.log(max(p0, p1))
        lines.append(row.format(**cells))
    return "\n".join(lines) + "\n", classes


TWO_CLASSES = {
    "scikit-learn": two_class("y_true,y_pred,y_proba", "{t},{p},{p1}", DIGITS),
    "scikit-learn, camel case": two_class("trueLabel,predictedLabel,probYes", "{T},{P},{p1}"),
    "pandas with its index": two_class(",y_test,y_pred,proba_0,proba_1", "{i},{t},{p},{p0},{p1}", DIGITS),
    "pandas, saved twice": two_class(",Unnamed: 0,target,pred", "{i},{i},{t},{p1}", DIGITS),
    "predict_proba as a frame": two_class("0,1,label", "{p0},{p1},{t}", DIGITS),
    "numpy.savetxt": two_class("# y p", "{t:.18e} {p1:.18e}", DIGITS),
    "no header": two_class("", "{t},{p1}", DIGITS),
    "no header, prediction first": two_class("", "{p},{t},{p1}", DIGITS),
    "flags against digits": (two_class("actual,predicted,p_true", "{T},{p},{p1}", FLAGS)[0], DIGITS),
    "flags": two_class("actual,predicted,prob_False,prob_True", "{T},{P},{p0},{p1}", FLAGS),
    "words against digits": two_class("actual,predicted,probability", "{T},{p},{p1}"),
    "log-probability of the answer": two_class("gold,prediction,logprob", "{T},{P},{ltop}"),
    "score of the first class": two_class("actual,predicted,probability", "{T},{P},{p0}"),
    "percentages": two_class("truth,prob_percent", "{t},{pct}", DIGITS),
    "one-hot truth": two_class("true_no,true_yes,pred_no,pred_yes", "{t0},{t},{p0},{p1}"),
    "one-hot vectors": two_class("y_true,y_pred", "[{t0}. {t}.],[{p0} {p1}]", DIGITS),
    "Keras sigmoid": two_class("label,prediction", "{t},[{p1}]", DIGITS),
    "PyTorch logits": two_class("label,logit_0,logit_1", "{t},{neg},{half}", DIGITS),
    "PyTorch lone logit": two_class("label,logit", "{t},{z}", DIGITS),
    "PyTorch log-softmax": two_class("target,output", '{t},"[{l0}, {l1}]"', DIGITS),
    "PyTorch tensors": two_class(
        "label,pred,logits", '"tensor({t}, device=\'cuda:0\')",tensor({p}),"tensor([{neg}, {half}])"', DIGITS
    ),
    "NumPy scalars": two_class("y_true,probs", 'np.int64({t}),"[np.float32({p0}), np.float32({p1})]"', DIGITS),
    "Hugging Face top label": two_class("text,true_label,label,score", "text {i},{T},{P},{top}"),
    "Hugging Face placeholders": two_class("gold,label,score", "{t},LABEL_{p},{top}", DIGITS),
    "Hugging Face, truth by its values": two_class("sentiment,label,score", "{T},{P},{top}"),
    "Hugging Face dict in a cell": two_class("label,prediction", "{T},\"{{'label': '{P}', 'score': {top}}}\""),
    "Hugging Face list in a cell": two_class("label,output", "{T},\"[{{'label': '{P}', 'score': {top}}}]\""),
    "Hugging Face, all scores": two_class(
        "", '{{"label": "{T}", "output": [{{"label": "yes", "score": {p1}}}, {{"label": "no", "score": {p0}}}]}}'
    ),
    "Hugging Face zero-shot": two_class(
        "", '{{"sequence": "s{i}", "truth": "{T}", "labels": ["yes", "no"], "scores": [{p1}, {p0}]}}'
    ),
    "out-of-fold scores": two_class("id,fold,target,oof", "{i},{p},{t},{p1}", DIGITS),
    "a score named for its model": two_class("fold,y_true,Decision Tree", "3,{t},{p1}", DIGITS),
    "a singular class in the score": two_class("label,prob_dog", "{T},{p1}", ("cats", "dogs")),
    "a flag beside a regression": two_class("cost,LeftFlag,pred_cost,p_left", "{x},{t},{z},{p1}", DIGITS),
    "truth in words, prediction in digits": two_class("Left,member,Left_Prob,Predicted_Left", "{T},{t0},{p1},{p}"),
    "labels twice": two_class("true_idx,pred_idx,prob_yes,true_name,pred_name", "{t},{p},{p1},{T},{P}"),
    "answers": two_class("answer,model_answer,confidence", "{T},{P},{top}"),
    "the correct option": two_class("correct_topic_label,predicted_topic_label,p_yes", "{T},{P},{p1}"),
    "a person against a model": two_class("human_label,llm_label,confidence", "{T},{P},{top}"),
    "a class named like a rank": two_class("y,p.first_floor,p.second_floor", "{T},{p0},{p1}", FLOORS),
    "Spanish": two_class("etiqueta_verdadera,etiqueta_predicha,probabilidad", "{t},{p},{p1}", DIGITS),
    "Russian": two_class("истинный_класс,предсказанный_класс,вероятность", "{t},{p},{p1}", DIGITS),
    "broom": two_class("y,.fitted,.hat", "{t},{p1},{top}", DIGITS),
    "bounds of a score": two_class("y,prob,prob_lower,prob_upper", "{t},{p1},0.05,{top}", DIGITS),
    "the class real": two_class("y,pred,prob_real", "{t},{p},{p1}", DIGITS),
    "the class match": two_class("label,match_probability,predicted_match", "{t},{p1},{p}", DIGITS),
    "a model named like a logarithm": two_class("y,LogReg_prob", "{t},{p1}", DIGITS),
    "fastai": two_class("targs,preds", '{t},"[{p0}, {p1}]"', DIGITS),
    "CatBoost": two_class("Label,RawFormulaVal", "{t},{z}", DIGITS),
    "SAS": two_class("LATE,P_LATE1,P_LATE0,member", "{t},{p1},{p0},{t0}", DIGITS),
    "Ludwig": two_class(
        "left,left_predictions,left_probabilities_no,left_probabilities_yes,left_probability", "{T},{P},{p0},{p1},{top}"
    ),
    "Weka, printed with attributes": two_class(
        " inst#  actual  predicted error prediction (id)", "  {n}  {t1}:{T}  {pn}:{P}  {error:1}  {top} ({i})", SPACED
    ),
    "Weka, printed distribution": two_class(
        " inst#  actual  predicted error distribution", "  {n}  {t1}:{T}  {pn}:{P}  {error:1}  {s0}{p0},{s1}{p1}"
    ),
    "Weka 3.6": two_class(
        "inst#,  actual, predicted, error, probability distribution",
        "  {n}  {t1}:{T}  {pn}:{P}  {error:1}  {s0}{p0}  {s1}{p1}",
    ),
    "tidymodels": two_class(
        "id,.pred_no,.pred_yes,.row,.pred_class,churn,.config", "Fold1,{p0},{p1},{n},{P},{T},Preprocessor1_Model1"
    ),
    "caret": two_class('"","pred","obs","no","yes","rowIndex","mtry"', '"{n}","{P}","{T}",{p0},{p1},{n},2'),
    "caret with made names": two_class("pred,obs,X0,X1", "{p},{t},{p0},{p1}", DIGITS),
    "R write.table": two_class('"obs" "pred" "prob"', '"{n}" "{T}" "{P}" {p1}'),
    "mlr3": two_class("row_ids,truth,response,prob.yes,prob.no", "{n},{T},{P},{p1},{p0}"),
    "mlr3 without probabilities": two_class("row_ids,truth,response,prob.yes", "{n},{T},{P},{p1}"),
    "H2O": two_class("predict,p0,p1,response", "{p},{p0},{p1},{t}", DIGITS),
    "H2O with words": two_class("predict,no,yes,Churn", "{P},{p0},{p1},{T}"),
    "PyCaret": two_class("age,Purchase,prediction_label,prediction_score", "{x},{T},{P},{top}"),
    "PyCaret raw scores": two_class(
        "age,y,prediction_label,prediction_score_0,prediction_score_1", "{x},{t},{p},{p0},{p1}", DIGITS
    ),
    "PyCaret 2": two_class("age,Purchase,Label,Score", "{x},{T},{P},{top}"),
    "PyCaret 2 raw scores": two_class("age,Purchase,Label,Score_no,Score_yes", "{x},{T},{P},{p0},{p1}"),
    "AutoGluon": two_class("class, <=50K, >50K", " {T},{p0},{p1}", ("<=50K", ">50K")),
    "AutoGluon with a prediction": two_class("class,class_pred,no_proba,yes_proba", "{T},{P},{p0},{p1}"),
    "Spark ML": two_class(
        "features,label,rawPrediction,probability,prediction",
        '"[{x},1.0]",{t}.0,"[{l1},{z}]","[{p0},{p1}]",{p}.0',
        DIGITS,
    ),
    "Spark ML as JSON": two_class(
        "", '{{"label":{t}.0,"probability":{{"type":1,"values":[{p0},{p1}]}},"prediction":{p}.0}}', DIGITS
    ),
    "Spark's show()": two_class(
        "+-----+-----------+----------+\n|label|probability|prediction|\n+-----+-----------+----------+",
        "|  {t}.0|  [{p0},{p1}]|       {p}.0|",
        DIGITS,
    ),
    "Markdown": two_class("| truth | pred | confidence |\n|:--|:--|--:|", "| {T} | {P} | {top} |"),
    "Weka": two_class("inst#,actual,predicted,error,prediction", "{n},{t1}:{T},{pn}:{P},{error},{top}"),
    "Weka distribution": two_class(
        "=== Predictions on test data ===\n\ninst#,actual,predicted,error,distribution,",
        "{n},{t1}:{T},{pn}:{P},{error},{s0}{p0},{s1}{p1}",
    ),
    "Weka plain text": two_class(
        "=== Predictions on test data ===\n\n    inst#     actual  predicted error prediction",
        "{n:>9} {t1:>6}:{T:<3} {pn:>6}:{P:<3} {error:^5} {top:>7}",
    ),
    "Weka plain distribution": two_class(
        "    inst#     actual  predicted error distribution",
        "{n:>9} {t1:>6}:{T:<3} {pn:>6}:{P:<3} {error:^5}   {s0}{p0},{s1}{p1}",
    ),
    "KNIME": two_class(
        '"row ID","Churn","P (Churn=no)","P (Churn=yes)","Prediction (Churn)"', '"Row{i}","{T}",{p0},{p1},"{P}"'
    ),
    "KNIME confidence": two_class("Churn,Prediction (Churn),Prediction (Churn) (Confidence)", "{T},{P},{top}"),
    "RapidMiner": two_class(
        '"Age";"Survived";"confidence(yes)";"confidence(no)";"prediction(Survived)"', '{x};"{T}";{p1};{p0};"{P}"'
    ),
    "Azure ML": two_class("age,income,Scored Labels,Scored Probabilities", "{x},{T},{P},{p1}"),
    "Azure ML by class": two_class(
        'income,"Scored Probabilities for Class ""no""","Scored Probabilities for Class ""yes""",Scored Labels',
        "{T},{p0},{p1},{P}",
    ),
    "Azure ML designer": two_class(
        "income,Scored Probabilities_no,Scored Probabilities_yes,Scored Labels", "{T},{p0},{p1},{P}"
    ),
    "ML.NET": two_class("Label,PredictedLabel,Score,Probability", "{T},{P},{z},{p1}", FLAGS),
    "BigQuery ML": two_class(
        "",
        '{{"predicted_label": "{P}", "label": "{T}", '
        '"predicted_label_probs": [{{"label": "yes", "prob": {p1}}}, {{"label": "no", "prob": {p0}}}]}}',
    ),
    "a dict of probabilities": two_class("", '{{"gold": "{T}", "probs": {{"yes": {p1}, "no": {p0}}}}}'),
    "a score named for the truth": two_class("age,is_member,churn,churn_prob", "{x},{t0},{t},{p1}", DIGITS),
    "features named like the truth": two_class("reference,category,label,prob", "r{i},c{i},{t},{p1}", DIGITS),
    "features named like outputs": two_class(
        "credit_score,output_tokens,target_age,label,prediction,probability", "{p0}{n},{pct},{n}0,{t},{p},{p1}", DIGITS
    ),
}


def probability_of_second(model: Dataset) -> np.ndarray:
    if model.output.logits is not None:
        return 1 / (1 + np.exp(model.output.logits[:, 0] - model.output.logits[:, 1]))
    if model.output.probabilities is not None:
        return model.output.probabilities[:, 1]
    if model.output.confidence is not None:
        return np.where(model.output.predicted == 1, model.output.confidence, 1 - model.output.confidence)
    lone = model.output.single_score
    values = 1 / (1 + np.exp(-lone.values)) if lone.kind == "logit" else lone.values
    return values if lone.class_code == 1 else 1 - values


@pytest.mark.parametrize("layout", TWO_CLASSES)
def test_two_classes(layout):
    text, classes = TWO_CLASSES[layout]
    upload = load_text(text)
    detected = interpret(upload)
    for reading in (detected, interpret(upload, replace(detected.roles, exact=True))):
        (model,) = reading.models
        assert model.classes == classes
        assert model.truth.tolist() == TRUTH
        assert model.output.predicted.tolist() == PREDICTED
        assert probability_of_second(model) == pytest.approx(P_SECOND)


ANIMALS = ("ant", "bee", "sea cow")
TRUTH_3 = [0, 1, 2, 2, 1]
SHARES = np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0.3, 0.5], [0.5, 0.1, 0.4], [0.05, 0.9, 0.05]])


def three_class(header: str, row: str, classes: tuple[str, ...] = ANIMALS) -> tuple[str, tuple[str, ...]]:
    lines = [header] if header else []
    for t, shares in zip(TRUTH_3, SHARES, strict=True):
        p = int(shares.argmax())
        cells = {"t": t, "p": p, "t1": t + 1, "T": ANIMALS[t], "P": ANIMALS[p], "hot": np.eye(3, dtype=int)[t]}
        cells |= {"weka": (2, 3, 1)[t], "weka_p": (2, 3, 1)[p]}
        lines.append(row.format(*shares, *(np.log(shares) + 3), **cells))
    return "\n".join(lines), classes


THREE_CLASSES = {
    "named columns in any order": three_class("p_sea cow,truth,p_ant,p_bee", "{2},{T},{0},{1}"),
    "names as R mangles them": three_class("obs,ant,bee,sea.cow", "{T},{0},{1},{2}"),
    "indices against names": three_class("target,prob_ant,prob_bee,prob_sea cow", "{t},{0},{1},{2}"),
    "indices against bare names": three_class("ant,bee,sea cow,label", "{0},{1},{2},{t}"),
    "indices against unsorted names": three_class("label,p_sea cow,p_ant,p_bee", "{t},{2},{0},{1}"),
    "names against numbered columns": three_class("label,prob_0,prob_1,prob_2", "{T},{0},{1},{2}"),
    "an index as the prediction": three_class("label,pred,prob_0,prob_1,prob_2", "{T},{p},{0},{1},{2}"),
    "columns numbered from 1": three_class("y,V1,V2,V3", "{t},{0},{1},{2}", ("0", "1", "2")),
    "labels numbered from 1": three_class("y,probs", "{t1},[{0} {1} {2}]", ("1", "2", "3")),
    "columns named by class": three_class("y,class_0,class_1,class_2", "{t},{0},{1},{2}", ("0", "1", "2")),
    "an order that the predictions show": three_class("label,prediction,probability", '{T},{P},"[{2},{0},{1}]"'),
    "logits by name": three_class("label,logit_ant,logit_bee,logit_sea_cow", "{T},{3},{4},{5}"),
    "logits by name against indices": three_class("label,logit_ant,logit_bee,logit_sea cow", "{t},{3},{4},{5}"),
    "scores beyond 0 and 1": three_class("label,score_ant,score_bee,score_sea cow", "{T},{3},{4},{5}"),
    "label and its name": three_class("label,label_name,p_ant,p_bee,p_sea cow", "{t},{T},{0},{1},{2}"),
    "index and name of each": three_class(
        "true_idx,true_name,pred_idx,pred_name,p_ant,p_bee,p_sea cow", "{t},{T},{p},{P},{0},{1},{2}"
    ),
    "one-hot columns": three_class("ant,bee,sea cow,p_ant,p_bee,p_sea cow", "{hot[0]},{hot[1]},{hot[2]},{0},{1},{2}"),
    "beside summaries of the scores": three_class(
        "label,prob_ant,prob_bee,prob_sea cow,prob_max,prob_true", "{T},{0},{1},{2},0.9,0.8"
    ),
    "no header": three_class("", "{t} {0} {1} {2}", ("0", "1", "2")),
    "Weka's own order": three_class(
        "inst#,actual,predicted,error,distribution,,", "1,{weka}:'{T}',{weka_p}:{P},,{2},{0},{1}"
    ),
}


@pytest.mark.parametrize("layout", THREE_CLASSES)
def test_three_classes(layout):
    text, classes = THREE_CLASSES[layout]
    upload = load_text(text)
    detected = interpret(upload)
    for reading in (detected, interpret(upload, replace(detected.roles, exact=True))):
        (model,) = reading.models
        assert model.classes == classes
        assert model.truth.tolist() == TRUTH_3
        assert model.output.predicted.tolist() == [0, 1, 2, 0, 1]
        shares = model.output.probabilities if model.output.logits is None else np.exp(model.output.logits - 3)
        assert shares == pytest.approx(SHARES)


def test_top_k_of_a_pipeline_gives_the_top_label_and_its_confidence():
    ranked = [[("bee", 0.2), ("ant", 0.7)], [("cow", 0.5), ("bee", 0.3)]]
    records = [{"truth": "ant", "top": [{"label": name, "score": p} for name, p in pairs]} for pairs in ranked]
    (model,) = interpret(load_text(json.dumps(records))).models
    assert [model.classes[code] for code in model.output.predicted] == ["ant", "cow"]
    assert model.output.confidence.tolist() == [0.7, 0.5]
