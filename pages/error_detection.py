from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.errors import present as errors
from errdash.analyses.errors.compute import list_baselines
from errdash.evaluation.metric_table import ERROR_AREAS, METRICS
from errdash.ui import choices, learning, session, show

model = session.model()
metrics = {metric.key: metric.label for metric in ERROR_AREAS}
variants = {variant.key: variant.label for variant in list_baselines(model)}
controls = {
    "rank": lambda _: choices.select("rank", "Rank and test by", metrics, width=260),
    "learning": lambda _: learning.draw_form(model),
    "over": lambda _: choices.select("over", "Measure the gain over", variants, width=260),
}
ranked_by = METRICS[choices.pick("rank", metrics)]
show.blocks(stamp_blocks(model, errors.blocks(session.evaluation(), ranked_by, choices.get("over"))), controls)
