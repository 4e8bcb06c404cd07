"""The track record: what a poll is told of it, and importing into it."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from moothall.core.cases import Case
from moothall.core.chain import digest
from moothall.core.errors import BadInput
from moothall.core.question import parse_topic
from moothall.core.seat import id_of
from moothall.core.text import match
from moothall.core.weights import FEWEST_CASES, Learned, TrackQuery, Weights
from moothall.intake.votes import read_votes
from moothall.services import home
from moothall.store.cases import Cases, Group
from moothall.store.codec import codec_of

# Goes up when the same cases would give other weights.
_METHOD = 3


@dataclass(frozen=True)
class Imported:
    added: int
    already_there: int
    without_truth: int
    models: tuple[str, ...]
    ignored: tuple[str, ...]
    topics: dict[str, int]


def groups_with(models: Sequence[str], store: Cases) -> dict[Group, dict[str, str]]:
    """Where all of them were asked, with each one's name there: its own, or its id alone, as a file has it."""
    found = {}
    for group in store.groups():
        names = {
            model: name for model in models if (name := match(model, group.models) or match(id_of(model), group.models))
        }
        if len(set(names.values())) == len(models):
            found[group] = names
    return found


def learned(query: TrackQuery) -> Learned:
    store = Cases(home.record())
    everywhere = groups_with(query.models, store)
    usable = [group for group in everywhere if group.rubric_id in ("", query.rubric_id)]
    groups = {group: everywhere[group] for group in usable if group.topic == query.topic}
    if (count := sum(group.count for group in groups)) < FEWEST_CASES:
        topics: Counter[str] = Counter()
        for group in usable:
            topics[group.topic] += group.count
        other_topics = tuple(name for name, cases in topics.most_common(20) if cases >= FEWEST_CASES)
        on_topic = sum(group.count for group in everywhere if group.topic == query.topic)
        return Learned(None, count, other_topics, on_topic - count)
    # Only an error bound and imported cases need the scale, and the rows of a batch may each have their own.
    uses_scale = query.max_error or not all(group.rubric_id for group in groups)
    query = query if uses_scale else replace(query, scale=())
    # Kept, since loading the libraries that fit takes longer than a poll.
    key = digest([_METHOD, asdict(query) | {"models": sorted(query.models)}])
    stamp = digest(list(map(asdict, groups)))
    if stored := store.fitted(key, stamp):
        weights = codec_of(Weights).validate_json(stored)
        return Learned(weights, weights.cases)
    from moothall.track.learning import MOST_CASES, learn

    # The newest cases say most about a model today.
    cases = [_apply_scale(case, query.scale) if uses_scale else case for case in store.read(groups, MOST_CASES)]
    if (fresh := learn(cases, query.models, query.max_error)) is None:
        return Learned(None, len(cases))
    store.keep_fitted(key, stamp, json.dumps(asdict(fresh)))
    return Learned(fresh, fresh.cases)


def _apply_scale(case: Case, scale: tuple[str, ...]) -> Case:
    """An error bound must be measured with the rule that the poll will use: the median only if the poll has a scale."""
    if not scale or case.scale:
        return replace(case, scale=scale and case.scale)
    # An imported case spells the labels in its own way.
    choices = {answer.choice for answer in case.answers.values() if answer.choice is not None}
    labels = {choice: label for choice in choices if (label := match(choice, scale))}
    if len(labels) < len(choices):
        return case
    return replace(case, scale=tuple(sorted(choices, key=lambda choice: scale.index(labels[choice]))))


def import_votes(path: Path, topic: str | None, *, replacing: bool) -> Imported:
    """`topic` takes the place of the file's own."""
    votes = read_votes(path)
    cases = [case for case in votes.cases if case.truth is not None]
    if not cases:
        raise BadInput(f"No row of {votes.name} has a truth, so there is nothing to learn from.")
    if topic is not None:
        # Items are numbered within their own topics.
        merged = len({case.topic for case in cases}) > 1
        cases = [replace(c, topic=parse_topic(topic), item=f"{c.topic}/{c.item}" if merged else c.item) for c in cases]
    added = Cases(home.record()).add(cases, replace=replacing)
    topics = dict(Counter(case.topic for case in cases))
    return Imported(added, len(cases) - added, len(votes.cases) - len(cases), votes.models, votes.ignored, topics)


def forget_topic(topic: str) -> int:
    if not (count := Cases(home.record()).forget(parse_topic(topic))):
        raise BadInput(f"There is no case on the topic {topic!r}. `moothall track report` lists the topics.")
    return count
