"""Print the seconds that Evidently takes for ROC, PR and a confusion matrix. benchmarks.pipeline runs this."""

import sys
import timeit

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.legacy.metrics import ClassificationConfusionMatrix, ClassificationPRCurve, ClassificationRocCurve
from evidently.legacy.pipeline.column_mapping import ColumnMapping
from evidently.legacy.report import Report as LegacyReport
from evidently.metrics import Precision, RocAuc

frame = pd.read_csv(sys.argv[1])


def current() -> None:
    columns = DataDefinition(classification=[BinaryClassification(target="y_true", prediction_probas="p")])
    report = Report([RocAuc(roc_curve=True), Precision(conf_matrix=True, pr_curve=True)])
    report.run(Dataset.from_pandas(frame, columns)).get_html_str(as_iframe=False)


def legacy() -> None:
    report = LegacyReport([ClassificationRocCurve(), ClassificationPRCurve(), ClassificationConfusionMatrix()])
    report.run(reference_data=None, current_data=frame, column_mapping=ColumnMapping(target="y_true", prediction="p"))
    report.get_html()


print(*(min(timeit.repeat(task, number=1, repeat=3)) for task in (current, legacy)))
