"""Print the seconds that Evidently takes for ROC, PR and a confusion matrix. benchmarks.pipeline runs this."""

import sys
import time

import pandas as pd
from evidently.legacy.metrics import ClassificationConfusionMatrix, ClassificationPRCurve, ClassificationRocCurve
from evidently.legacy.pipeline.column_mapping import ColumnMapping
from evidently.legacy.report import Report

frame = pd.read_csv(sys.argv[1])
times = []
for _ in range(2):
    start = time.perf_counter()
    # This interface computes exactly these three; the presets add more, and would be slower.
    report = Report([ClassificationRocCurve(), ClassificationPRCurve(), ClassificationConfusionMatrix()])
    report.run(reference_data=None, current_data=frame, column_mapping=ColumnMapping(target="y_true", prediction="p"))
    report.get_html()
    times.append(time.perf_counter() - start)
print(min(times))
