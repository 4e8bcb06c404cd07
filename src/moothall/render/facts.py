"""What every format says about a decision beside its verdict, as general sections."""

from collections.abc import Iterator
from dataclasses import asdict

from moothall.core.events import Called, Cast, Failed, Noted
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.verdict import Items, Json, Line, Section, Table, Usage


def dollars(cost: float | None, language: Language) -> str:
    if cost is None:
        return language.say("cost unknown", "费用未知")
    return "$0" if not cost else "< $0.0001" if cost < 0.00005 else f"${cost:.4f}" if cost < 1 else f"${cost:,.2f}"


def usage_line(usage: Usage, language: Language) -> str:
    say = language.say
    if usage.input_tokens is None or usage.output_tokens is None:
        tokens = say("tokens not reported", "token 数未知")
    else:
        read, written, cached = (f"{n:,}" for n in (usage.input_tokens, usage.output_tokens, usage.cached_tokens))
        reused = say(f" ({cached} cached)", f"（缓存 {cached}）") if usage.cached_tokens else ""
        tokens = say(f"{read} tokens in{reused}, {written} out", f"输入 {read} token{reused}，输出 {written}")
    calls = say(f"{usage.calls} call{'s' * (usage.calls != 1)}", f"{usage.calls} 次调用")
    return " · ".join(
        [calls, tokens, dollars(usage.cost_usd, language), say(f"{usage.seconds:.1f} s", f"{usage.seconds:.1f} 秒")]
    )


def in_full(decision: str, minutes: Minutes) -> Json:
    """The verdict's fields, every ballot, and what came of it."""
    ballots = [{"step": c.step, "seat": c.seat, "model": c.model, "ballot": c.ballot} for c in minutes.of(Cast)]
    verdict = minutes.verdict.as_dict() if minutes.verdict else {"id": decision, "status": None}
    return verdict | {"ballots": ballots, "outcome": minutes.outcome and asdict(minutes.outcome)}


def frame_sections(minutes: Minutes) -> list[Section]:
    """The question as the panel got it. Evidence appears by name."""
    say, frame, question = minutes.language.say, minutes.frame, minutes.question
    sections: list[Section] = [Line(say("Question", "问题"), question.text)]
    if frame.reading != question.text:
        sections.append(Line(say("Read as", "理解为"), frame.reading))
    if frame.options:
        sections.append(Items(say("Options", "选项"), tuple(option.title for option in frame.options)))
    if frame.criteria:
        sections.append(Line(say("Rubric", "评判标准"), say("; ", "；").join(frame.criteria)))
    if question.evidence:
        names = [part.name for part in question.evidence]
        sections.append(Line(say("Evidence", "证据"), minutes.language.some(names, 12)))
    return sections


def proceedings(minutes: Minutes) -> Iterator[Section]:
    """The seats, every ballot, what was noted, and every attempt that failed."""
    say = minutes.language.say
    if outcome := minutes.outcome:
        fields = {"correct": outcome.correct, "note": outcome.note or None}
        yield Items(say("Outcome", "后续结果"), (f"{outcome.result}, {outcome.date}", *_fields(dict(fields))))
    if minutes.seats:
        rows = tuple((seat.name, seat.model, seat.title) for seat in minutes.seats)
        yield Table(say("Seats", "席位"), (say("seat", "席位"), say("model", "模型"), say("as", "身份")), rows)
    for event in minutes.last_run:
        if isinstance(event, Noted):
            yield Items(event.name, _fields(event.facts))
        elif isinstance(event, Called):
            for seat, cast in minutes.casts(event.step).items():
                if seat in event.seats:
                    yield Items(f"{event.step} · {seat} · {cast.model}", _fields(cast.ballot))
    if failures := failed_attempts(minutes):
        yield Items(say("Failed attempts", "失败的尝试"), failures)


def failed_attempts(minutes: Minutes) -> tuple[str, ...]:
    lines = (f"{f.step} · {f.seat} · {f.model} · {f.attempt}: {f.cause} {f.detail}" for f in minutes.ever(Failed))
    return tuple(dict.fromkeys(lines))


def _fields(fields: dict[str, object]) -> tuple[str, ...]:
    return tuple(
        f"{name.replace('_', ' ')}: {value_text(item)}"
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )


def value_text(value: object) -> str:
    return "; ".join(_fields(value)) if isinstance(value, dict) else str(value)
