from functools import partial
from typing import cast

import streamlit as st

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.compute import choose_binning, export_recalibration, is_for_positive
from errdash.analyses.calibration.present import SLOPE_ANALYSIS
from errdash.evaluation.calibration import Binning, clipped_confidence
from errdash.ui import choices, session, show, thresholds

model, slope = session.view(), SLOPE_ANALYSIS
views = {"reliability": "Reliability", slope.key: slope.title}
is_slope = slope.applies(model) and choices.one_of("calibration_view", views) == slope.key
show.title(calibration.ANALYSIS.title, (slope if is_slope else calibration.ANALYSIS).question)

if not model.has_classes:
    clipped_confidence(model.test_rows)  # without one there is nothing to choose, and the file says why

binnings = {
    "equal width": "Equal width",
    "equal count": "Equal count",
    "equal ratio": "Log scale",
    "isotonic": "Isotonic",
}


def bins() -> None:
    choices.segments("binning", "Bins", binnings, binning)
    thresholds.number_input("bins", model.options.bins)


with st.container(horizontal=True, vertical_alignment="center"):
    if slope.applies(model):
        choices.segments("calibration_view", "View", views)
    if not is_slope:
        subjects, usual = {"positive": "Positive label", "top": "Top label"}, is_for_positive(model)
        default = "positive" if usual else "top"
        for_positive = model.has_classes and choices.segments("of", "Probability of", subjects, default) == "positive"
        binning = cast(Binning, choices.offered("binning", binnings, choose_binning(model, for_positive)))
        choices.popover("Bins", "bins-box", bins)


def download(_: object) -> None:
    rows = partial(export_recalibration, model, model.positive if for_positive else None)
    what, suffix = ("predictions", "") if model.sample is None else ("sample", " sample")
    show.download(f"Download recalibrated {what}", "recalibrated", f"{model.name} recalibrated{suffix}", rows)


if is_slope:
    show.blocks(stamp_blocks(model, slope.blocks(session.evaluation())))
else:
    shown = calibration.blocks(session.evaluation(), for_positive, binning, repair=True)
    show.blocks(stamp_blocks(model, shown), {"recalibrated": download})
