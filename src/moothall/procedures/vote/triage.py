"""Decides, with no call, what `--only-if-risky` does with the evidence: skip it, screen it, or convene the experts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from moothall.chamber.procedure import Venue
from moothall.core.credentials import is_credential_file
from moothall.core.errors import BadInput
from moothall.core.question import Evidence, Question
from moothall.procedures.vote.changes import Change, get_paths, split_evidence
from moothall.procedures.vote.domain import detections, readable
from moothall.procedures.vote.params import VoteParams
from moothall.procedures.vote.paths import PathRules, is_inert, is_media


@dataclass(frozen=True)
class Triage:
    # Without the excluded files.
    question: Question
    notices: tuple[str, ...]
    # Why no expert is asked, if none is.
    skipped: str | None
    # The keywords and paths for which all the experts are convened.
    risks: tuple[str, ...]


def triage_evidence(question: Question, params: VoteParams, venue: Venue) -> Triage:
    candidates = [Evidence(option.source, option.text) for option in question.options if option.is_document]
    if params.only_if_risky and not (candidates or any(part.text.strip() for part in question.evidence)):
        raise BadInput("--only-if-risky has no evidence to look at. Give the change with --file.")
    if params.risky_paths and not params.only_if_risky:
        raise BadInput("--risky-path says when --only-if-risky convenes the experts. Give that too.")
    rules = PathRules(params, venue.tables if params.only_if_risky else ())
    evidence, shown, excluded = _apply_exclusions(question.evidence, rules, venue)
    if venue.gate:
        _refuse_unreadable(shown)
    language = venue.language
    listings = (
        (language.say("Excluded: ", "已排除："), excluded),
        (
            language.say("Binary, so no expert can read it: ", "二进制文件，专家无法阅读："),
            [change for change in shown if change.file.binary],
        ),
    )
    notices = tuple(heading + language.some(get_paths(changes)) for heading, changes in listings if changes)
    triage = Triage(replace(question, evidence=tuple(evidence)), notices, None, ())
    if excluded and not (evidence or candidates):
        return replace(triage, skipped="excluded")
    if not params.only_if_risky:
        return triage

    shown += [change for candidate in candidates for change in split_evidence(candidate, venue.root)]
    found = detections(text for part in (*evidence, *candidates) for text in readable(part))
    keywords = [word for detection in found if detection.risky for word, _ in detection.hits.most_common()]
    unseen = get_paths(change for change in shown if _has_unseen_content(change, venue))
    paths = get_paths(shown)
    # A keyword in a whole document counts, since that may be a plan. In a change to prose it does not.
    has_keyword_in_document = keywords and not all(change.is_diff for change in shown)
    if all(map(is_inert, shown)) and not (unseen or has_keyword_in_document or any(map(rules.is_marked_risky, paths))):
        return replace(triage, skipped="inert")
    return replace(triage, risks=tuple(dict.fromkeys([*keywords, *filter(rules.is_risky, paths), *unseen])))


def _apply_exclusions(
    parts: Sequence[Evidence], rules: PathRules, venue: Venue
) -> tuple[list[Evidence], list[Change], list[Change]]:
    """Returns the evidence for the experts, the files in it, and the files that were excluded."""
    evidence, shown, excluded = [], list[Change](), list[Change]()
    for part in parts:
        changes, kept = split_evidence(part, venue.root), list[Change]()
        for change in changes:
            (excluded if rules.is_excluded(change.file.paths) else kept).append(change)
        if len(kept) == len(changes) or any(change.file.paths for change in kept):
            evidence.append(replace(part, text="\n".join(change.text for change in kept)))
            shown += kept
    return evidence, shown, excluded


def _is_opaque(change: Change) -> bool:
    return change.file.binary and not all(map(is_media, change.file.paths))


def _is_credential_change(change: Change) -> bool:
    return change.is_diff and not change.file.binary and any(map(is_credential_file, change.file.paths))


def _has_unseen_content(change: Change, venue: Venue) -> bool:
    if change.file.binary:
        return _is_opaque(change)
    return _is_credential_change(change) or venue.has_secret(Evidence(change.source, change.text))


def _refuse_unreadable(changes: Sequence[Change]) -> None:
    """A gate does not pass a file that no expert could read. It may pass that file's deletion."""
    remaining = [change for change in changes if not change.file.deleted]
    if paths := get_paths(filter(_is_credential_change, remaining)):
        raise BadInput(
            f"{paths[0]} looks like a file of keys, so no expert is shown its values, and none could approve it. "
            "Take it out of the change, or leave it out with --exclude, or `exclude` under [vote]."
        )
    if paths := get_paths(filter(_is_opaque, remaining)):
        raise BadInput(
            f"The diff shows {paths[0]} only as binary, so no expert could approve it. If it is text, save it as UTF-8 "
            "with no NUL, and remove any attribute that marks it as binary. If not, leave it out with --exclude, or "
            "`exclude` under [vote]."
        )
