"""A decision as Markdown: the whole of it, or a decision record for a repository."""

import re
from collections.abc import Iterable, Sequence

from moothall.core.language import Language
from moothall.core.markup import escape
from moothall.core.minutes import Minutes
from moothall.core.text import number, printable
from moothall.core.verdict import Items, Line, Section, Status, Table, Tally, Verdict
from moothall.render.facts import frame_sections, proceedings, usage_line


def summary(verdict: Verdict, minutes: Minutes) -> str:
    """The verdict alone."""
    return _page(_verdict(verdict, minutes.language), verdict, minutes)


def document(verdict: Verdict, minutes: Minutes, *, evidence: bool) -> str:
    language = minutes.language
    say = language.say
    blocks = [
        *_verdict(verdict, language),
        f"## {say('The question', '议题')}",
        *_blocks(frame_sections(minutes), language),
        f"## {say('Proceedings', '审议过程')}",
        *_blocks(proceedings(minutes), language),
    ]
    if evidence and (material := minutes.question.material):
        blocks.append(f"## {say('Evidence', '证据')}")
        blocks += [f"### {escape(part.name)}\n\n{_code(part.text)}" for part in material]
    return _page(blocks, verdict, minutes)


def decision_record(verdict: Verdict, minutes: Minutes) -> str:
    """In the usual form of an ADR. A panel proposes; it is for people to mark it accepted."""
    language = minutes.language
    say = language.say
    status = say("Proposed", "提议中") if verdict.status is Status.DECIDED else say("Undecided", "未决")
    if verdict.reopens:
        status += say(f"; reopens {verdict.reopens}", f"；重审 {verdict.reopens}")
    seats = language.join(f"{seat.name} ({seat.model})" for seat in verdict.seats)
    head = [
        Line(say("Date", "日期"), minutes.opened.date),
        Line(say("Status", "状态"), status),
        Line(say("Panel", "成员"), seats),
    ]
    blocks = [
        f"# {escape(verdict.question)}",
        *_blocks(head, language),
        f"## {say('Context', '背景')}",
        *_blocks(frame_sections(minutes), language),
        f"## {say('Decision', '决定')}",
        *_notices(verdict, language),
        *_blocks(verdict.sections, language),
    ]
    return _page(blocks, verdict, minutes)


def _verdict(verdict: Verdict, language: Language) -> list[str]:
    return [f"# {escape(verdict.question)}", *_notices(verdict, language), *_blocks(verdict.sections, language)]


def _page(blocks: list[str], verdict: Verdict, minutes: Minutes) -> str:
    usage = usage_line(verdict.usage, minutes.language)
    source = f"Moothall {verdict.procedure} {verdict.id} · {minutes.opened.date} · {usage}"
    return "\n\n".join([*blocks, "---", escape(source)]) + "\n"


def _notices(verdict: Verdict, language: Language) -> list[str]:
    return [
        f"> **{language.say('Notice', '注意')}**{language.say(': ', '：')}{escape(notice)}"
        for notice in verdict.notices
    ]


def _blocks(sections: Iterable[Section], language: Language) -> list[str]:
    say = language.say
    blocks = []
    for section in sections:
        title = f"**{escape(section.title)}**"
        match section:
            case Line():
                blocks.append(f"{title}{say(': ', '：')}{escape(section.text)}")
            case Items():
                marks = (f"{index}." if section.numbered else "-" for index in range(1, len(section.items) + 1))
                blocks += [
                    title,
                    "\n".join(f"{mark} {escape(item)}" for mark, item in zip(marks, section.items, strict=True)),
                ]
            case Table():
                blocks += [title, _table(section.columns, section.rows)]
            case Tally():
                rows = [(score.label, number(score.value), " + ".join(score.terms)) for score in section.scores]
                columns = (say("option", "选项"), say("score", "得分"), say("from", "来源"))
                blocks += [title, _table(columns, rows), escape(section.summary)]
    return blocks


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(map(escape, row))} |" for row in (columns, *rows))
    return "\n".join([head, "|---" * len(columns) + "|", *body])


def _code(text: str) -> str:
    text = printable(text).rstrip("\n")
    fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
    return f"{fence}\n{text}\n{fence}"
