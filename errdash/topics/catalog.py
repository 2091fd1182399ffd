"""The topics, in the order of the pages and of the report."""

from errdash.topics import calibration, classification, comparison, errors, failures, overview, rejection, rows

TOPICS = {
    module.TOPIC.key: module.TOPIC
    for module in (overview, classification, errors, rejection, calibration, failures, comparison, rows)
}
SECTIONS = tuple(key for key in TOPICS if key != "overview")  # in a report, the summary takes the Overview's place
DEFAULT_SECTIONS = tuple(key for key in SECTIONS if key != "rows")
