"""The command that reproduces an evaluation."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from errdash.analyses.catalog import find_problems
from errdash.evaluation.evaluation import Evaluation
from errdash.options import OPTIONS, READING, SWITCH, names_in
from errdash.study import split_files
from errdash.study.loading import TEXT_OPTIONS, role_options
from errdash.study.study import Source
from errdash.tables.upload import Upload


def reproducing(evaluation: Evaluation) -> str:
    return shlex.join(["errdash", "report", *arguments(evaluation)])


def arguments(evaluation: Evaluation) -> list[str]:
    sources, names = _sources(evaluation), evaluation.study.upload_names
    each = [_reading_options(source, names) for source in sources]
    shared = {name: value for name, value in each[0].items() if all(one.get(name) == value for one in each)}
    for name in TEXT_OPTIONS:  # a flag also holds for the truth files, and only --for-file can set a file apart
        truths = [source.truth_file for source in sources if source.truth_file and source.truth_file.encoding]
        shared[name] = truths[0].overrides.get(name) if truths else shared.get(name)
        for source, given in zip(sources, each, strict=True):
            if shared[name] and source.upload.encoding:
                given.setdefault(name, "")  # detected
    own = [
        text
        for place, (source, given) in enumerate(zip(sources, each, strict=True), start=1)
        for text in _for_file(place, source, {name: one for name, one in given.items() if one != shared.get(name)})
    ]
    options, models = evaluation.options, evaluation.models
    has_single_score = any(model.test_rows.output.single_score is not None for model in models)
    changes: dict[str, Any] = (
        dict.fromkeys(names_in(READING))
        | shared
        | {
            "choose_on_file": list(split_files.asked(options)) or None,
            "for_file": own or None,
            "guess_score_label": options.guess_score_label and options.has("positive") and has_single_score,
            "match_others": options.match_others
            and len(models) > 1
            and options.has("threshold", "band", "reject_threshold"),
            "keep_going": options.keep_going and bool(find_problems(evaluation)),
        }
    )
    options = replace(options, **changes)
    files = [f"./{name}" if name.startswith("-") else name for name in (names[source.upload] for source in sources)]
    return files + [word for name, value in options.given(*OPTIONS).items() for word in OPTIONS[name].flags(value)]


def _sources(evaluation: Evaluation) -> list[Source]:
    return [source for source in evaluation.study.sources if source.models]


def _reading_options(source: Source, names: dict[Upload, str]) -> dict[str, Any]:
    truth_file = {"truth_file": names[source.truth_file]} if source.truth_file else {}
    return {**role_options(source.asked), **source.upload.overrides, **truth_file}


def _for_file(place: int, source: Source, given: dict[str, Any]) -> Iterator[str]:
    targets = [(str(place), given)]
    if (roles := source.asked).others:  # the first model has the file's roles, and needs only its name
        first = {name: value for name, value in role_options(roles).items() if name in ("pred", "score", "truth")}
        targets += [(f"{place}/{roles.name}", first or role_options(roles))]
        targets += [(f"{place}/{other.name}", role_options(other)) for other in roles.others]
    for target, options in targets:
        for name, value in options.items():
            kind, head = OPTIONS[name].kind, f"{target}:{name.replace('_', '-')}"
            yield from [head] if kind is SWITCH else (f"{head}={text}" for text in kind.write(value))
