"""The topics, in the order of the pages and of the report."""

from errdash.topics import (
    benefit,
    calibration,
    calibration_line,
    classification,
    comparison,
    errors,
    failures,
    overview,
    rejection,
    rows,
)

TOPICS = {
    topic.key: topic
    for topic in (
        overview.TOPIC,
        classification.TOPIC,
        *benefit.TOPICS,
        errors.TOPIC,
        rejection.TOPIC,
        calibration.TOPIC,
        calibration_line.TOPIC,
        failures.TOPIC,
        comparison.TOPIC,
        rows.TOPIC,
    )
}
SECTIONS = tuple(key for key in TOPICS if key != "overview")  # in a report, the summary takes the Overview's place
DEFAULT_SECTIONS = tuple(key for key in SECTIONS if TOPICS[key].is_default)
