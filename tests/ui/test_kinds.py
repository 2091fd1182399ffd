"""Pages on files without ordinary classes, and with doubts."""

from dataclasses import replace

from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.problems import Check
from errdash.report import page, text
from errdash.study import loading
from errdash.study.study import Study
from errdash.ui import navigation, url_options
from errdash.ui.store import STORE
from tests.support.kinds import GRADED, MULTI_LABEL, graded, multi_label
from tests.support.pages import opened, plain, text_of


def test_a_threshold_set_by_hand_stays_with_its_label():
    study = loading.load(multi_label(), Options.of(MULTI_LABEL))
    view = url_options.evaluate(study, {"positive": "cat"})[0].focus
    for name in ("threshold", "reject_threshold"):
        kept = {url_options.name_hand_parameter(name, view): "0.8"}
        options = [url_options.evaluate(study, kept | {"positive": label})[0].options for label in ("cat", "dog")]
        assert [getattr(one, name) for one in options] == [0.8, None]


def test_every_page_copes_without_a_signal(stored):
    handle = stored([graded()[["correct", "subject"]]] * 2, correct="correct")
    for key, (title, _) in navigation.list_pages().items():
        shown = text_of(opened(key, handle, threshold="0.5"))
        assert title in shown and "not defined" not in shown


def test_a_doubt_stands_above_the_headline(request):
    doubt = Check("doubt", "Every row is right.", "Choose another column.", "truth")
    (source,) = loading.load(graded(), Options.of(GRADED)).sources
    models = tuple(replace(one, checks=(doubt,)) for one in source.models)
    evaluation = Evaluation.of(Study((replace(source, models=models),)), Options())
    report, terminal = plain(page.render(evaluation)), text.write_summary(evaluation)
    assert report.index(doubt.finding) < report.index("is right on") and "--truth" not in report
    assert terminal.index(doubt.text) < terminal.index("is right on")
    handle = STORE.put(evaluation.study)
    request.addfinalizer(lambda: STORE.forget(handle))
    shown = text_of(opened("overview", handle))
    assert shown.index(doubt.finding) < shown.index("Overview") and shown.count(doubt.finding) == 1
    assert "--truth" not in shown
