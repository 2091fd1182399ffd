"""The report's questions as slides: each with its answer and one picture."""

from dataclasses import dataclass

from errdash.analyses.analysis import Analysis
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.classification import present as classification
from errdash.analyses.decision import picturing
from errdash.analyses.overview import present as overview
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render.blocks import Charts, Explorer, flatten_blocks
from errdash.render.picture import Picture


@dataclass(frozen=True)
class Slide:
    topic: Analysis
    answer: list[str]

    def panel(self, evaluation: Evaluation) -> Charts | Explorer | None:
        """The topic's first panel with something to show. The opening slide has the decision's slider, or none."""
        model = evaluation.focus
        if self.topic is overview.ANALYSIS:
            has_threshold = model.has_classes and (model.policy.decision is not None or picturing.is_about_label(model))
            blocks = flatten_blocks(classification.blocks(evaluation)) if has_threshold else ()
            return next((block for block in blocks if isinstance(block, Explorer)), None)
        panels = (
            block for block in flatten_blocks(self.topic.blocks(evaluation)) if isinstance(block, Charts | Explorer)
        )
        return next((panel for panel in panels if any(chart.figure is not None for chart in panel.charts)), None)

    def still(self, model: ModelEvaluation) -> Picture | None:
        """For an opening slide without a slider."""
        if self.topic is not overview.ANALYSIS or model.policy.band or not model.decisions.has_labels:
            return None
        return picturing.unmoved(model, picturing.is_about_label(model))


def slides(evaluation: Evaluation) -> list[Slide]:
    """For the questions that the file can answer."""
    return [Slide(topic, answer) for topic in ANALYSES.values() if (answer := topic.answer(evaluation))]
