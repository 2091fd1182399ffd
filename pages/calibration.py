from functools import partial
from typing import cast

import streamlit as st

from errdash.content import calibration
from errdash.evaluation.calibration import Binning
from errdash.evaluation.recalibration import recalibrated_rows
from errdash.evaluation.settings import MOST_BINS
from errdash.ui import choices, session, show

view = session.view()
show.title("Calibration", "Can I read its confidence as a probability?")

with st.container(horizontal=True, vertical_alignment="center"):
    for_positive = choices.segments("of", "Probability of", {"top": "Top label", "positive": "Positive label"}) != "top"
    binnings = {"equal width": "Equal width", "equal count": "Equal count", "isotonic": "Isotonic"}
    binning = cast(Binning, choices.segments("binning", "Bins", binnings))
    with st.popover("Bins", type="tertiary"):
        st.number_input("Number of bins", 1, MOST_BINS, **choices.bind("bins", view.settings.bins))

with show.section():
    show.lead(calibration.sentence(view, for_positive))
    picture, numbers = st.columns([3, 2])
    with picture:
        show.charts([calibration.chart(view, for_positive, binning, large=True)], "reliability")
    with numbers:
        show.tiles(calibration.tiles(view, for_positive))
        show.table(calibration.split_table(view, for_positive), "split")

    st.subheader("Recalibration", anchor=False)
    with show.section("Fitting temperature scaling and isotonic regression…"):
        show.lead(*calibration.repair_sentences(view))
        picture, numbers = st.columns([2, 3])
        with picture:
            show.charts([calibration.repair_chart(view)], "repair")
        with numbers:
            show.table(calibration.repair_table(view), "repairs")
            rows = partial(recalibrated_rows, view.model)
            show.download("Download recalibrated predictions", "recalibrated", f"{view.model.name} recalibrated", rows)
