"""The answers that open a report, for someone who has never heard of ROC."""

from errdash.evaluation import notes
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.conditions import describe
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model import row_count
from errdash.evaluation.view import View
from errdash.metrics.estimate import Estimate
from errdash.topics import failures
from errdash.topics.blocks import Tile, Topic, interval
from errdash.topics.catalog import TOPICS
from errdash.wording import capital, percent, whole


def answers(evaluation: Evaluation, leave_out: Topic | None = None) -> dict[str, list[str]]:
    """By question, for those that the file can answer."""
    found = {topic.asked: topic.answer(evaluation) for topic in TOPICS.values() if topic is not leave_out}
    return {question: sentences for question, sentences in found.items() if sentences}


def key_figures(view: View) -> list[Tile]:
    """In everyday words, and only those that the file supports."""
    label = capital(view.words.positive)
    if view.band:
        zones = view.zones
        return [
            Tile(
                "Sent to review",
                percent(zones.review_share.value),
                f"{whole(zones.reviewed.rows)} of {whole(zones.rows)} {view.words.rows}",
            ),
            Tile(f"{label} missed", whole(zones.passed.positives), f"of {whole(zones.positives)}", is_error=True),
            Tile("False alarms", whole(zones.flagged.others), f"of {whole(zones.flagged.rows)} flags", is_error=True),
        ]
    if not view.has_labels:
        return []
    cells = view.counts
    if view.is_rare:
        return [
            Tile(f"{label} found", whole(cells.tp), f"of {whole(cells.tp + cells.fn)}"),
            Tile(f"{label} missed", whole(cells.fn), f"of {whole(cells.tp + cells.fn)}", is_error=True),
            Tile("False alarms", whole(cells.fp), f"of {whole(cells.tp + cells.fp)} flags", is_error=True),
        ]
    shares: dict[str, Estimate] = {
        f"{'Decisions' if view.has_classes else 'Answers'} that are right": METRICS["accuracy"].estimate(view)
    }
    if view.has_classes and len(view.judged_classes) == 2:
        shares |= {f"{label} found": cells.recall, "Flags that are right": cells.precision}
    elif view.has_classes:
        code = failures.hardest_classes(view)[0]
        hardest = f"Right on {view.words.label(view.judged_classes[code])}, the hardest class"
        shares[hardest] = view.matrix.one_against_rest(code).recall
    if view.chosen is not None and view.reject_problem is None and (found := view.fresh().triage).reviewed:
        shares[f"Right after {percent(found.reviewed / found.rows)} go to review"] = found.accuracy
    return [
        Tile(name, percent(share.value), f"likely {interval(share, percent)}")
        for name, share in shares.items()
        if share.value is not None
    ]


def narrowing(evaluation: Evaluation) -> str:
    """Empty unless a filter is on."""
    if not evaluation.where:
        return ""
    rows, of = row_count(evaluation.focus.own), row_count(evaluation.focus.unfiltered)
    return (
        f"This covers only the {rows:,} of {of:,} {evaluation.focus.words.rows} where "
        f"{describe(evaluation.where)}, not the model as a whole. "
        f"If those {evaluation.focus.words.rows} were picked for their errors, "
        f"they look somewhat worse than new ones will."
    )


def caveats(view: View) -> list[str]:
    return [
        *notes.about_rules(view),
        *notes.about_rows(view),
        "The results carry over only to new data that are like these.",
    ]
