"""Decisions that are over: reading, exporting and verifying them."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from moothall.core import limits
from moothall.core.chain import Entry, digest, first_break
from moothall.core.errors import BadInput, RecordError
from moothall.core.events import PRIVATE_KINDS, Cast, Closed, Outcome, OutcomeWithdrawn
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.verdict import Json
from moothall.intake.files import name_of, read_text
from moothall.services import home
from moothall.store.codec import read_events
from moothall.store.record import Stored

EXPORT_FORMAT = 1
_AFTER_VERDICT = (Outcome.kind, OutcomeWithdrawn.kind)


@dataclass(frozen=True)
class Audit:
    id: str
    events: int
    withheld: int
    ballots: int
    # Empty if the record holds.
    problems: list[str]
    recounted: bool

    def finding(self, language: Language) -> str:
        say = language.say
        if self.problems:
            return say(f"{self.id} does NOT hold.", f"{self.id} 未通过核验。")
        withheld = say(f" ({self.withheld} withheld)", f"（{self.withheld} 个未公开）") if self.withheld else ""
        count = say(f"{self.ballots} ballots recount to its verdict", f"{self.ballots} 张选票重新计票后与裁决一致")
        count = count if self.recounted else say("it has no verdict yet", "尚无裁决")
        return say(
            f"{self.id} holds: its chain of {self.events} events{withheld} is whole, and {count}.",
            f"{self.id} 通过核验：{self.events} 个事件{withheld}的哈希链完整，{count}。",
        )


def load(decision: str) -> tuple[Stored, Minutes]:
    stored = home.record().read(decision)
    return stored, Minutes(read_events(stored.entries))


def load_whole(decision: str) -> tuple[Stored, Minutes]:
    """For building on a decision, which a damaged one must not be."""
    stored, minutes = load(decision)
    if problems := _chain_problems(stored):
        raise RecordError(f"{stored.id} cannot be built on. {problems[0]}")
    return stored, minutes


def export(stored: Stored, *, evidence: bool) -> Json:
    """The verdict's own fields, and the chain of events from which they can be checked."""
    entries = [e if evidence or e.kind not in PRIVATE_KINDS else replace(e, event=None) for e in stored.entries]
    return {
        "format": EXPORT_FORMAT,
        **_summary(stored.id, stored.entries),
        "head": stored.head,
        "events": [asdict(entry) for entry in entries],
    }


def verify(decision: str) -> Audit:
    return _audit(home.record().read(decision), None)


def audit(stored: Stored, minutes: Minutes) -> Audit:
    """For one that is loaded already."""
    return _audit(stored, None, minutes)


def verify_file(source: Path | str) -> Audit:
    try:
        document = dict(json.loads(read_text(source, 4 * limits.FILE_BYTES)))
        if document.pop("format") != EXPORT_FORMAT:
            raise BadInput(f"{name_of(source)} was exported by a newer Moothall. Upgrade to verify it.")
        entries = TypeAdapter(list[Entry]).validate_python(document.pop("events"))
        stored = Stored(str(document["id"]), document.pop("head"), entries)
    except BadInput:
        raise
    except ValueError, TypeError, KeyError, RecursionError, ValidationError:
        raise BadInput(
            f"{name_of(source)} is not a whole record. Make one with `moothall export ID --format json`."
        ) from None
    return _audit(stored, document)


def _summary(decision: str, entries: list[Entry]) -> Json:
    """As it was stored, so that a later release exports the same."""
    last = next((entry for entry in reversed(entries) if entry.kind not in _AFTER_VERDICT), None)
    return dict(last.event["verdict"]) if last and last.event and last.kind == Closed.kind else {"id": decision}


def _chain_problems(stored: Stored) -> list[str]:
    entries = stored.entries
    if (index := first_break(stored.id, entries)) is not None:
        return [f"Event {index + 1} ({entries[index].kind}) is not as it was written, or the one before it is missing."]
    if not entries or entries[-1].hash != stored.head:
        return ["Events are missing from the end."]
    return [
        f"A {e.kind} event is withheld, and may not be."
        for e in entries
        if e.event is None and e.kind not in PRIVATE_KINDS
    ]


def _audit(stored: Stored, summary: Json | None, minutes: Minutes | None = None) -> Audit:
    problems = _chain_problems(stored)
    ballots, recounted = 0, False
    try:
        minutes = minutes or Minutes(read_events(stored.entries))
        ballots = len(minutes.of(Cast))
        if summary is not None and digest(summary) != digest(_summary(stored.id, stored.entries)):
            problems.append("The verdict at the top of the file is not the one in its events.")
        if (differences := _recount(minutes)) is not None:
            problems += differences
            recounted = True
    except RecordError, LookupError, ValueError, TypeError, ArithmeticError:
        problems.append("The ballots cannot be counted.")
    withheld = sum(entry.event is None for entry in stored.entries)
    return Audit(stored.id, len(stored.entries), withheld, ballots, problems, recounted)


def _recount(minutes: Minutes) -> list[str] | None:
    """Where the verdict differs from a fresh count; None if it has no verdict yet."""
    from moothall.chamber.report import seat_reports
    from moothall.services.procedures import procedure

    verdict, rules = minutes.verdict, procedure(minutes.opened.procedure)
    if verdict is None:
        return None
    if rules.rules != minutes.opened.rules:
        return [f"It was decided under rules {minutes.opened.rules}, and this Moothall counts by rules {rules.rules}."]
    count = rules.count(minutes)
    fresh = {name: getattr(count, name) for name in ("status", "choice", "confidence", "probability", "tally")}
    fresh["seats"] = seat_reports(minutes, count)
    return [
        f"The ballots give {name} {value}, and the verdict says {getattr(verdict, name)}."
        for name, value in fresh.items()
        if value != getattr(verdict, name)
    ]
