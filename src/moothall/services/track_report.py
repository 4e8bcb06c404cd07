"""The report on the track record, as figures and as sections."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from moothall.core.errors import BadInput
from moothall.core.measures import Figure, share
from moothall.core.question import parse_topic
from moothall.core.verdict import Items, Line, Section, Table
from moothall.core.weights import FEWEST_CASES
from moothall.services import home
from moothall.services.track import groups_with
from moothall.store.cases import Cases
from moothall.track.report import Panel, Study, study

_PAIRS_SHOWN = 5


@dataclass(frozen=True)
class Level:
    procedure: str
    confidence: str
    held: Figure


@dataclass(frozen=True, kw_only=True)
class Report:
    # Those on which every one of the models was asked, by topic.
    cases: int
    topics: dict[str, int]
    study: Study | None
    other_panels: tuple[tuple[str, ...], ...]
    levels: tuple[Level, ...]


def report(models: Sequence[str], topic: str | None) -> Report:
    """With no models, on the panel that has most cases. With no topic, on all of them together."""
    record, topic = home.record(), None if topic is None else parse_topic(topic)
    store, sizes, topics = Cases(record), Counter[tuple[str, ...]](), Counter[str]()
    for group in store.groups():
        sizes[group.models] += group.count * (topic in (None, group.topic))
    panels = [panel for panel, _ in (+sizes).most_common()]
    panel = tuple(dict.fromkeys(models)) or next(iter(panels), ())
    groups = {group: names for group, names in groups_with(panel, store).items() if topic in (None, group.topic)}
    if not groups and (models or topic is not None):
        raise BadInput("No case fits those models and that topic. `moothall track report` alone shows what there is.")
    cases = store.read(groups)
    topics.update(case.topic for case in cases)
    return Report(
        cases=topics.total(),
        topics=dict(topics.most_common()),
        study=study(cases, panel) if groups else None,
        other_panels=() if models else tuple(other for other in panels if not set(panel) <= set(other)),
        levels=tuple(Level(procedure, level, share(*held)) for (procedure, level), held in record.levels().items()),
    )


def sections(found: Report) -> Iterator[Section]:
    if not (found.study or found.levels):
        yield Line("No track record yet. Try", "moothall batch FILE --truth COLUMN, moothall track import, or outcome")
        return
    if found.study:
        topics = ", ".join(f"{topic or '(no topic)'} {count:,}" for topic, count in found.topics.items())
        yield Line("Cases", f"{found.cases:,} on which every model was asked: {topics}")
        yield from _panel(found.study)
    if found.other_panels:
        yield Items("Other panels, for --model", tuple(", ".join(panel) for panel in found.other_panels))
    if found.levels:
        rows = tuple((one.procedure, one.confidence, f"{one.held.count:,}", one.held.percent) for one in found.levels)
        yield Table("Confidence levels", ("procedure", "level", "outcomes", "confirmed"), rows)
    yield Line("In brackets", "95% intervals")


def _panel(found: Study) -> Iterator[Section]:
    rows = tuple(
        (one.model, one.accuracy.percent, f"{one.failed:,}", one.cost_usd.plain(5) if one.cost_usd else "unknown")
        for one in found.members
    )
    yield Table("Models", ("model", "right", "no ballot", "dollars a ballot"), rows)
    if found.correlation and found.effective_votes:
        pairs = tuple((*pair.models, pair.correlation.plain(2)) for pair in found.pairs[:_PAIRS_SHOWN])
        yield Table("Most alike in their errors", ("model", "and", "correlation"), pairs)
        yield Line("Mean correlation of errors", found.correlation.plain(2))
        yield Line("Effective votes", f"{found.effective_votes.plain(1)} of {len(found.members)}")
    yield from findings(found)
    if found.calibration:
        bands = tuple((f"{b.probability:.1%}", f"{b.right.count:,}", b.right.percent) for b in found.calibration)
        yield Table("The poll's probability with --all, on held-out cases", ("said", "cases", "right"), bands)


def findings(found: Study) -> Iterator[Line]:
    if found.members[0].accuracy.count < FEWEST_CASES:
        yield Line("Too few for more", f"weights need {FEWEST_CASES} cases")
    if found.whole and found.cheapest:
        yield Line("Whole panel, on held-out cases", found.whole.accuracy.percent)
        yield Line("Cheapest that does as well", _cheapest(found.cheapest, found.whole))


def _cheapest(panel: Panel, whole: Panel) -> str:
    if len(panel.models) == len(whole.models):
        return "the whole panel"
    alone = " alone, so a panel does not help here" * (len(panel.models) == 1)
    return f"{', '.join(panel.models)}{alone}: {panel.accuracy.percent}"
