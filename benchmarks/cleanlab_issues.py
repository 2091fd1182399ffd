"""Run by benchmarks/suspects.py, in cleanlab's environment: its default flags and scores for each set of labels."""

import sys

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

with np.load(sys.argv[1]) as question:
    probabilities, labelings = question["probabilities"], question["labelings"]
np.savez(
    sys.argv[2],
    flagged=[find_label_issues(labels, probabilities, n_jobs=1) for labels in labelings],
    quality=[get_label_quality_scores(labels, probabilities) for labels in labelings],
)
