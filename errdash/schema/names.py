"""What a column's name suggests. A name only nominates a column: its values decide."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

# Without accents, as `split_words` gives them.
_WORDS = {
    "truth": "true truth truths actual actuals gold golden gt ground groundtruth target targets obs observed reference "
    "references ref expected real ytrue ytest yval annotation annotated wahr tatsachlich verdadero reel vrai "
    "aktual targ targs verdadera verdadeiro verdadeira reelle vraie reale wahre echt gercek истинныи истинная факт "
    "真实标签 真实类别 真实值 正解",
    # The truth, unless another column has a better claim.
    "label": "y label labels lbl class classes category outcome response answer klasse clase classe etiqueta "
    "etiquette rotulo kelas класс метка 标签",
    "prediction": "pred preds predict predicted prediction predictions ypred yhat hat estimate estimated guess output "
    "outputs chosen scored inferred predicts fitted vorhersage vorhergesagt vorhergesagte prognose prediccion predicho "
    "predicha predit predite previsto prevista predito predita predicao previsao predetto predetta prediksi tahmin "
    "предсказание предсказанныи прогноз argmax 预测标签 预测类别 预测值 预测结果 予測",
    "probability": "p pr prob probs proba probas probability probabilities yprob phat softmax sigmoid posterior "
    "likelihood distribution propensity wahrscheinlichkeit probabilidad probabilite probabilidade "
    "probabilita probabilitas вероятность 预测概率 概率",
    "confidence": "confidence confidences conf certainty msp konfidenz confianza confiance confianca 置信度",
    "score": "score scores yscore",
    "logit": "logit logits odds logodds logprob logprobs",
    "decision": "decision",
    "top": "max top maximum highest",
    "filler": "value values name names of for the is function log raw id ids idx index test val valid validation oof "
    "level model classifier pct percent percentage flag formula letter",
}
_KIND_OF = {word: kind for kind, split_words in _WORDS.items() for word in split_words.split()}
SCORE_KINDS = frozenset({"probability", "confidence", "score", "logit", "decision"})

# Words that mean something else together than apart.
_CHOICE = r"(?:label|class|answer|choice|option)s?\b"
_CORRECT_CHOICE = rf"\b(?:correct|right) (?=(?:\w+ )?{_CHOICE})"
_IDIOMS = (
    (r"\btop 1\b", "top"),
    (r"\blog (?=reg)", "log"),
    (r"^(predicted )?risk$", "score"),
    (r"^hat$", "leverage"),
    (r"\bp val(ue)?s?\b", "significance"),
    (r"\bdecision (?=tree|stump|forest|table|jungle)", "decision_"),
    (_CORRECT_CHOICE, "true "),
    (rf"^(?:human|manual|expert) (?={_CHOICE})", "true "),
    (rf"^(?:model|llm|extracted|parsed|generated|final) (?={_CHOICE})", "predicted "),
)

_WRONGNESS = (
    r"\b(uncertain\w*|unc|wrongness|entropy|perplexity|variance|stddev|stdev|mutual info\w*|bald|epistemic|aleatoric"
    r"|ood|novelty|disagreement|variation ratios?|nonconformity|energy score|(knn|mahalanobis) dist\w*|mahalanobis)\b"
    # In a data set's own features, "var 3" and "radius std" are measurements.
    r"|^(energy|(pred\w* |prob\w* |score )?(var|std|mi)( pred\w*| prob\w*)?)$"
)
_SURENESS = r"\b(certainty|sureness|trust ?score|agreement|consistency|max logit|(logit|prob\w*) margin)\b|^margin$"
_GRADE = r"correct(ness|ly)?|incorrect|wrong|right|mis(classified|take|match)|match(es|ed)?|hit|accura(te|cy)|acc"
_ID = (
    r"(.* )?(id|ids|uid|uuid|guid)|id .*|key|(image |img )?(file|file ?name|file ?path|path)|image|img|image name"
    r"|sample|example|instance|rowid"
)
_INDEX = r"index|idx|unnamed 0( \d)?|level 0|index level 0|row|rownames|row (number|index|no)|inst"

# What else a column's name, or a label, can suggest. Each pattern is searched for in its words.
_HINTS = {
    # The last word says what a column is: perplexity_confidence is a confidence.
    "wrongness": rf"^(?!.*\b(confidence|conf|certainty)$).*({_WRONGNESS})",
    "sureness": rf"{_SURENESS}|\b(confidence|conf)\b(?! (interval|int)\b)",
    "variant": rf"{_WRONGNESS}|{_SURENESS}",  # an uncertainty that cannot be the model's own confidence
    "signal": r"\b(log ?probs?|likelihood|prob\w*|p true|votes?|reward|verifier|logit)\b|^score$",
    "outcome": rf"\b({_GRADE}|errors?|err|loss(es)?|logloss|nll|cross entropy|xent|brier|residuals?)\b",
    "grade": rf"\b({_GRADE}|grade|graded|em)\b|^(is |was )?(error|pass(ed)?|solved|success(ful)?)$",
    "mark": r"^(score|reward|result|verdict|judge?ment|eval|evaluation)$",
    "verdict": r"^(correct|incorrect|wrong)$",
    "logarithm": r"^(?!.*\bodds\b).*\b(log|logprobs?)\b",
    "bound": r"\b(lower|upper|ci|lb|ub|interval)\b",
    "ranking": r"\btop( k| \d+)?\b",
    "input": r"feat|embed|input|^x$",
    "true output": r"\b(true|actual|gold|target|expected|reference)\b.* (outputs?|decision)$",
    "code": r"^((label|class) )?\d+$",
    "id": rf"^({_ID})$",
    "index": rf"^({_INDEX})$",
    "key": rf"^({_ID}|{_INDEX})$",
    "count": r"^(n|counts?|cnt|freq|frequency|n rows|num rows|row count|rows|count (star|1))$",
    "model": r"^((model|classifier|algorithm|learner|method|system|estimator|wflow|llm)( name| id)?|config|run)$",
    "setting": r"^((train(ing)? |global |n |num )?(epoch|step|iter(ation)?)s?|check ?point|ckpt|snapshot|experiment"
    r"|arch(itecture)?|backbone|model (version|variant|type|size)|prompt (version|variant|template))"
    r"( (name|id|no|num|number|idx|index))?$",
    "run": r"\b(seeds?|k?fold|run|rep|repeat|repetition|replicate|resample|bootstrap|trial|random state|cv)\b",
    # What tells apart the rows that one model has for one id.
    "part": r"\b(visit|session|encounter|time\w*|date|day|week|month|year|wave|period|slice|frame|patch|tile|crop|chunk"
    r"|window|segment|clip|page|sentence|token|turn|position|view|side|eye|laterality|channel|lead|series|scan|image"
    r"|aug\w*|tta|rater|annotator|reader|judge|worker|attempt|sample|draw|member|batch|shard|rank|site|lang\w*)\b",
    "row id": r"^((row|sample|example|instance|item|question|record|test|image|img) )?(id|uid|uuid|guid|idx|index)$"
    rf"|^({_INDEX}|rowid|sample|example|instance|image|img|image name)$"
    r"|^(image |img )?(file|file ?name|file ?path|path)$",
    "learner": r"\b(\w*bert\w*|gpt|llama|claude|gemini|gemma|mistral|qwen|svm|svc|knn|rf|forest|xgb\w*|lgbm?|lightgbm"
    r"|catboost|logreg|logistic|bayes|cnn|lstm|mlp|resnet|vgg|vit|ensemble|baseline|adaboost|(decision|extra) trees?)\b"
    r"|^(dt|lr|[gm]?nb|lda|qda|gbm|gbdt|[adr]nn|gru)$",  # too short to mean a learner inside a longer name
    "person": r"\b(human|manual|expert|annotator|rater|reader|coder|reviewer|doctor|clinician)s?\b",
    "split": r"^((data ?(set)? )?(split|set|subset|partition)|dataset|phase)$",
    "training": r"^(train(ing)?|in sample)( set| data)?$",
    "held out": r"^(test(ing)?|val|valid|validat(e|ion)|dev|eval|hold ?out|held out|out of sample)( set| data)?$",
    "validation": r"^(val|valid|validat(e|ion)|dev|development|calib(ration)?|tun(e|ing))( set| data)?$",
    "training flag": r"^((is|in|was|used in|used for) )?train(ing|ed)?( set| flag)?$",
    "class list": r"^(classes|(class|label|target) (names|labels)|classnames|categories|id 2 label)$",
}
# Words that can speak of the truth or the errors, but beside a score are likelier a class.
_CLASS_LIKE_OUTCOME = re.compile(r"(predicted|p|prob\w*|score) (real|match|hit)|(real|match|hit) (prob\w*|score)")
# These are split from each other even where they are run together, as in ACTUALVALUES.
_COMPOUND_PARTS = {*_KIND_OF, "correct", "wrong", "yes", "no", "pos", "neg", "positive", "negative"} - {
    "p",
    "y",
    "pr",
    "of",
}


@dataclass(frozen=True)
class Name:
    kinds: frozenset[str]  # the keys of `_WORDS` that its words belong to
    rest: tuple[str, ...]  # the words that no table knows: a model's name, a class, or the target's name

    @property
    def is_score(self) -> bool:
        return bool(self.kinds & SCORE_KINDS)

    @property
    def is_output(self) -> bool:
        return self.is_score or "prediction" in self.kinds

    @property
    def is_role(self) -> bool:
        return bool(self.kinds - {"filler", "top"})

    @property
    def is_plain_role(self) -> bool:
        return self.is_role and not self.rest


@lru_cache(maxsize=2**16)
def split_words(name: str) -> tuple[str, ...]:
    """Return ('predicted', 'label', '2') for 'predictedLabel_2'."""
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", name[:200]) if not unicodedata.combining(char))
    # A known word in odd case is not camelCase.
    parts = [
        part if part.casefold() in _KIND_OF else re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part)
        for part in re.findall(r"[^\W\d_]+|\d+", unaccented)
    ]
    return tuple(part for word in " ".join(parts).casefold().split() for part in _split_compound(word))


def _split_compound(word: str) -> tuple[str, ...]:
    halves = ((word[:cut], word[cut:]) for cut in range(2, len(word) - 1) if word not in _KIND_OF)
    return next((pair for pair in halves if _COMPOUND_PARTS.issuperset(pair) and len(word) > 5), (word,))


@lru_cache(maxsize=2**16)
def parse_name(name: str) -> Name:
    phrase = " ".join(split_words(name))
    for pattern, meaning in _IDIOMS:
        phrase = re.sub(pattern, meaning, phrase)
    words = phrase.split()
    kinds = {_KIND_OF[word] for word in words if word in _KIND_OF}
    if ("log" in words and "probability" in kinds) or ("raw" in words and {"prediction", "formula"} & set(words)):
        kinds = kinds - {"probability"} | {"logit"}
    if "oof" in words and kinds == {"filler"}:  # out of fold: oof_lgbm, but not oof_target
        kinds.add("prediction")
    return Name(frozenset(kinds), tuple(word for word in words if word not in _KIND_OF))


@lru_cache(maxsize=2**18)
def suggests(hint: str, name: str) -> bool:
    """Return whether a name fits a hint, which is a key of `_HINTS` or "runner-up"."""
    phrase, parsed = " ".join(split_words(name)), parse_name(name)
    if hint == "runner-up":  # second_conf or top2_class, but not the score of a class such as second_floor
        ordinal = {"second", "nd", "runner", "up", "best", "choice", "most", "likely"}
        only_ranks = all(word in ordinal or word.isdecimal() for word in parsed.rest)
        return only_ranks and bool(re.search(r"\b(top [2-9]|second|2 nd|runner)\b", phrase))
    if hint in ("outcome", "grade"):  # computed from the truth: is_correct, loss, prob_true_class
        if _CLASS_LIKE_OUTCOME.fullmatch(phrase) or (re.match(_CORRECT_CHOICE, phrase) and not parsed.is_output):
            return False
        if hint == "outcome" and "truth" in parsed.kinds and not parsed.rest:
            return parsed.is_score
    if hint in ("index", "key") and name in ("#", "...1"):
        return True
    return bool(re.search(_HINTS[hint], phrase)) and not (hint in ("id", "key") and parsed.is_plain_role)


def find_grade_tag(name: str) -> tuple[str, ...]:
    """Return whose grade it is: gpt for gpt_is_correct."""
    return tuple(word for word in parse_name(name).rest if not suggests("grade", word) and word not in ("exact", "was"))
