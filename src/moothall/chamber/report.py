"""Puts the verdict together from the events. A weakened panel is reported here, whatever the procedure says."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from moothall.core.events import Asked, Called, Cast, Closed, Failed, GivenUp, Reopening, Replied
from moothall.core.faults import Cause, explain
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.seat import HOST, Seat
from moothall.core.verdict import Count, Line, SeatReport, SeatStatus, Section, Status, Usage, Verdict, no_verdict


def report(
    decision: str, minutes: Minutes, count: Count, sections: Sequence[Section], notices: Sequence[str], seconds: float
) -> Verdict:
    opened = minutes.opened
    if count.status is Status.NO_QUORUM:
        sections = [*_no_quorum(decision, minutes, count), *sections]
    elif opened.reopens:
        sections = [*sections, _what_changed(opened.reopens, count, minutes.language)]
    return Verdict(
        id=decision,
        procedure=opened.procedure,
        question=opened.question,
        language=opened.language,
        status=count.status,
        choice=count.choice,
        confidence=count.confidence,
        probability=count.probability,
        notices=(
            *_failures(minutes, count),
            *_describe_substitutions(minutes),
            *_relayed(minutes),
            *opened.notices,
            *notices,
        ),
        tally=count.tally,
        seats=seat_reports(minutes, count),
        usage=usage_of(minutes, seconds),
        sections=tuple(sections),
        reopens=opened.reopens.id if opened.reopens else None,
    )


def seat_reports(minutes: Minutes, count: Count) -> tuple[SeatReport, ...]:
    casts = {cast.seat: cast for cast in minutes.of(Cast)}
    gone = minutes.given_up

    def status(seat: Seat) -> SeatStatus:
        if seat.name in count.votes:
            return SeatStatus.ABSTAINED if count.votes[seat.name] is None else SeatStatus.VOTED
        return SeatStatus.ABSENT if seat.name in gone else SeatStatus.UNASKED

    def build_report(seat: Seat) -> SeatReport:
        cast = casts.get(seat.name)
        model, answered_by = (cast.model, cast.answered_by) if cast else (seat.model, None)
        return SeatReport(seat.name, model, status(seat), count.votes.get(seat.name), answered_by)

    return tuple(map(build_report, minutes.seats))


def _failures(minutes: Minutes, count: Count) -> list[str]:
    """One notice for all the seats that met the same fate."""
    language = minutes.language
    panel = {seat.name for seat in minutes.seats}
    fates: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    order = [seat for called in minutes.of(Called) for seat in called.seats]
    for event in sorted(minutes.of(GivenUp), key=lambda event: order.index(event.seat)):
        if event.cause is Cause.REPLACED:
            fate = language.say(f"passed to {event.spare}", f"已改由 {event.spare} 担任")
        elif event.spare:
            fate = language.say(f"passed to the spare {event.spare}", f"已改由备用模型 {event.spare} 担任")
        elif event.seat in count.votes:
            fate = language.say("dropped out, and counted as last cast", "中途退出，按此前的选票计票")
        elif event.seat in panel:
            fate = language.say("absent", "缺席")
        else:
            fate = language.say("failed", "失败")
        fates[event.model, fate, explain(event.cause, event.detail, language)].append(event.seat)

    def sentence(model: str, fate: str, why: str, seats: list[str]) -> str:
        verb = {"absent": "is " if len(seats) == 1 else "are "}.get(fate, "")
        names = language.join(seats)
        who = names if names == model else language.say(f"{names} ({model})", f"{names}（{model}）")
        return language.say(f"{who} {verb}{fate}: {why}", f"{who}{fate}：{why}")

    return [sentence(*fate, seats) for fate, seats in fates.items()]


def _describe_substitutions(minutes: Minutes) -> list[str]:
    language = minutes.language
    requested: defaultdict[str | None, set[str]] = defaultdict(set)
    for cast in minutes.of(Cast):
        if cast.is_substitute:
            requested[cast.answered_by].add(cast.model)
    names = {answered_by: language.join(sorted(models)) for answered_by, models in requested.items()}
    return sorted(
        language.say(
            f"{answered_by} answered in place of {models}.", f"发给 {models} 的请求实际由 {answered_by} 作答。"
        )
        for answered_by, models in names.items()
    )


def _relayed(minutes: Minutes) -> list[str]:
    notice = minutes.language.say(
        "The host relayed its seats' ballots, which count as one model's. Moothall checked and counted them, but "
        "cannot tell that separate sub-agents wrote them blind, or that they came unchanged.",
        "宿主代为转交了其席位的选票，这些选票视为出自同一个模型。Moothall 已校验并计票，"
        "但无法确认它们由不同的子代理独立写成且未经改动。",
    )
    return [notice] * any(cast.model == HOST for cast in minutes.of(Cast))


def _no_quorum(decision: str, minutes: Minutes, count: Count) -> list[Section]:
    say = minutes.language.say
    seats = len(minutes.seats)
    absent = sum(seat.status is SeatStatus.ABSENT for seat in seat_reports(minutes, count))
    if absent:
        why = say(
            f"No quorum: {absent} of {seats} seats are absent.", f"未达法定人数：{seats} 席中有 {absent} 席缺席。"
        )
    else:
        why = say("No vote was held, as no options could be framed.", "未能拟定选项，因此没有表决。")
    resume = f"`moothall resume {decision}`"
    return [
        no_verdict(minutes.language, why),
        Line(
            say("Next", "下一步"),
            say(
                f"Fix the causes above, then run {resume}. Add --model MODEL to give the absent seats another model.",
                f"排除上述原因后运行 {resume}；加上 --model MODEL 可为缺席的席位换用其他模型。",
            ),
        ),
    ]


def _what_changed(before: Reopening, count: Count, language: Language) -> Line:
    say = language.say

    def outcome(of: Reopening | Count) -> str:
        undecided = say("advice only", "仅供参考") if of.status is Status.ADVISORY else say("no decision", "未作决定")
        return (of.choice or undecided) + (f" ({of.confidence})" if of.confidence else "")

    parts = say(f"{before.new_parts} part{'s' * (before.new_parts > 1)} of evidence", f"{before.new_parts} 份证据")
    added = language.join([parts] * bool(before.new_parts) + [say("your objection", "你的异议")] * before.objection)
    was, now = outcome(before), outcome(count)
    if before.choice == count.choice:
        change = say(f"The outcome stands: it was {was}, and is {now}.", f"结果不变：原为 {was}，现为 {now}。")
    else:
        change = say(f"The outcome changed from {was} to {now}.", f"结果由 {was} 变为 {now}。")
    return Line(say(f"Since {before.id}", f"相比 {before.id}"), change + say(f" New: {added}.", f"新增：{added}。"))


def usage_of(minutes: Minutes, seconds: float) -> Usage:
    replies = minutes.ever(Replied)
    cost = _sum(reply.cost_usd for reply in replies)
    # A call that was dropped or abandoned may have been billed, and nothing says for how much.
    unknown = any(failed.at_risk_usd for failed in minutes.ever(Failed)) or (minutes.ever(Asked) and not replies)
    earlier = [closed.verdict.usage.seconds for closed in minutes.ever(Closed)]
    return Usage(
        calls=len(minutes.ever(Asked)),
        input_tokens=_sum(reply.input_tokens for reply in replies),
        output_tokens=_sum(reply.output_tokens for reply in replies),
        cached_tokens=sum(reply.cached_tokens for reply in replies),
        cost_usd=None if cost is None or unknown else round(float(cost), 8),
        seconds=round(seconds + max(earlier, default=0), 3),
    )


def _sum[N: (int, float)](values: Iterable[N | None]) -> N | None:
    known = list(values)
    return None if None in known else sum(value for value in known if value is not None)
