"""The report's questions as slides: each with its answer and one picture."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from errdash.analyses.analysis import Analysis, answer_of
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import present as comparison
from errdash.analyses.decision.compute import is_about_label
from errdash.analyses.decision.picture import draw_without_review
from errdash.analyses.history import present as history
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection.present import describe_review
from errdash.analyses.rows import present as rows
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render.blocks import Charts, Explorer, collect_sentences, flatten_blocks
from errdash.render.cards import Cards
from errdash.render.picture import Picture
from errdash.report import summary, takers

NEAREST_PAGE = {"error_detection": "rejection"}  # for a page without a slide of its own


@dataclass(frozen=True)
class Slide:
    topic: Analysis
    write_answer: Callable[[], list[str]]  # called only for a slide that is shown, since it may read every version
    cards: Cards | None = None  # in place of a picture

    @cached_property
    def answer(self) -> list[str]:
        sentences = self.write_answer()
        return [*sentences, *summary.explain_terms(sentences)]

    def panel(self, evaluation: Evaluation) -> Charts | Explorer | None:
        """Return the topic's first panel with something to show.

        The opening slide has the decision's slider, unless doubtful rows are then handed on: it would not be final.
        """
        model = evaluation.focus
        if self.topic is overview.ANALYSIS:
            if _hands_rows_on(model):
                return None
            has_threshold = model.has_classes and (model.policy.decision is not None or is_about_label(model))
            blocks = flatten_blocks(classification.blocks(evaluation)) if has_threshold else ()
            return next((block for block in blocks if isinstance(block, Explorer)), None)
        panels = (
            block
            for block in flatten_blocks(self.topic.blocks(evaluation))
            # The sentence says where it got worse. Alone, that plot would belie the verdict on the total.
            if isinstance(block, Charts | Explorer) and block.key != "worse-plot"
        )
        return next((panel for panel in panels if any(chart.figure is not None for chart in panel.charts)), None)

    def still(self, model: ModelEvaluation) -> Picture | None:
        """Return the picture of an opening slide without a slider."""
        if self.topic is not overview.ANALYSIS or not model.decisions.has_labels:
            return None
        if _hands_rows_on(model) or model.policy.band:
            return summary.build_picture(model)
        return draw_without_review(model)


def _hands_rows_on(model: ModelEvaluation) -> bool:
    return model.policy.rejection is not None or takers.has_taker(model)


def slides(evaluation: Evaluation, *, has_rows: bool = False) -> list[Slide]:
    """Return one for each of the questions that the file can answer. Only with `has_rows` does one show rows."""
    deck = [slide for topic in ANALYSES.values() if (slide := _build_slide(topic, evaluation))]
    if has_rows and (typical := rows.build_typical_mistakes(evaluation.focus)):
        deck.append(Slide(rows.ANALYSIS, lambda: [typical.caption], typical))
    return deck


def find_slide(deck: list[Slide], wanted: str) -> int:
    """Return the place of the slide with this number, or of the one about this page. Any other is the first."""
    page = NEAREST_PAGE.get(wanted, wanted)
    for at, slide in enumerate(deck):
        topic = comparison.ANALYSIS if slide.topic is history.ANALYSIS else slide.topic
        if wanted == str(at + 1) or page == topic.page:
            return at
    return 0


def _build_slide(topic: Analysis, evaluation: Evaluation) -> Slide | None:
    if topic is comparison.ANALYSIS and history.is_worth_plotting(evaluation):
        return Slide(history.ANALYSIS, partial(_tell_history, evaluation))
    answer = summary.answer_plainly(topic, evaluation)
    if topic is overview.ANALYSIS and takers.has_taker(evaluation.focus):  # the picture is of the final answers
        answer = [*collect_sentences(evaluation.focus, describe_review), *answer[:1]]
    return Slide(topic, lambda: answer) if answer else None


def _tell_history(evaluation: Evaluation) -> list[str]:
    return [*comparison.answer_briefly(evaluation), *answer_of(history.ANALYSIS, evaluation)]
