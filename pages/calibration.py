from functools import partial
from typing import cast

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.compute import choose_binning, export_recalibration, is_for_positive
from errdash.data.dataset import clipped_confidence
from errdash.evaluation.calibration import Binning
from errdash.ui import choices, session, show, thresholds

SUBJECTS = {"positive": "Positive label", "top": "Top label"}
BINNINGS = {
    "equal width": "Equal width",
    "equal count": "Equal count",
    "equal ratio": "Log scale",
    "isotonic": "Isotonic",
}

model = session.model()
if not model.has_classes:
    clipped_confidence(model.test_rows)  # without one there is nothing to choose, and the file says why


def draw_bins() -> None:
    choices.segments("binning", "Bins", BINNINGS, binning)
    thresholds.number_input("bins", model.options.bins)


def offer_download(_: object) -> None:
    rows = partial(export_recalibration, model, model.positive if for_positive else None)
    what, suffix = ("predictions", "") if model.sample is None else ("sample", " sample")
    show.download(f"Download recalibrated {what}", "recalibrated", f"recalibrated{suffix}", rows)


with show.TOOLBAR.get():
    default = "positive" if is_for_positive(model) else "top"
    for_positive = model.has_positive and choices.segments("of", "Probability of", SUBJECTS, default) == "positive"
    binning = cast(Binning, choices.pick_or_note("binning", BINNINGS, choose_binning(model, for_positive)))
    choices.popover("Bins", "bins-box", draw_bins)

blocks = calibration.blocks(session.evaluation(), for_positive, binning, repair=True)
show.blocks(stamp_blocks(model, blocks), {"recalibrated": offer_download})
