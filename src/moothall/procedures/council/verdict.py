"""The council's verdict. Code states the outcome and the sum; the chairman only explains them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from moothall.chamber.chamber import Chamber
from moothall.core.language import Language
from moothall.core.seat import ABSTAIN, Seat, provider_of
from moothall.core.text import number, without_full_stop
from moothall.core.verdict import Items, Json, Line, Section, Table
from moothall.procedures.council import count
from moothall.procedures.council.ballots import DuoSynthesis, KillCriterion, NextStep, ShortSynthesis, Synthesis
from moothall.procedures.council.plan import Setup
from moothall.procedures.council.sums import outcome_line, tally_section
from moothall.procedures.council.tally import FACTORS, Result, base_weight

_KINDS = {"empirical": "实证", "mechanistic": "机理", "strategic": "策略", "ethical": "伦理", "heuristic": "经验"}
# For a next step that comes from a ballot, which has no date.
_DEFAULT_DAYS = 7


def evidence_kind(kind: str, language: Language) -> str:
    return language.say(kind, _KINDS[kind])


def explain(
    chamber: Chamber, setup: Setup, chair: ShortSynthesis | None, chairman: Seat, shortened: bool
) -> list[Section]:
    minutes, language, say = chamber.minutes, chamber.language, chamber.language.say
    result = count.result(minutes)
    # From the heaviest vote down.
    final = dict(
        sorted(
            minutes.ballots(count.FINAL).items(),
            key=lambda item: -base_weight(item[0], setup.domain_seat) * FACTORS[item[1]["confidence"]],
        )
    )
    blind = minutes.ballots(count.BLIND)
    leader = next(
        (name for name in final if final[name]["choice"] == next(iter(result.scores), None)), next(iter(final))
    )
    _warn(chamber, count.FINAL, chair)

    winner = chamber.title_of(result.winner)
    sections: list[Section] = [outcome_line(result, winner, language)]
    if chair or result.winner:
        sections.append(Line(say("Why", "理由"), chair.explanation if chair else final[leader]["position"]))
    if not result.winner:
        sections.append(Items(say("The options", "各选项"), tuple(_sides(result, final, language))))
    sections.append(_next_step(chamber, chair.next_step if chair else blind[leader]["next_step"]))
    if isinstance(chair, Synthesis):
        sections.append(Items(say("Unresolved questions", "未决问题"), tuple(chair.unresolved), detail=True))
    if chair:
        sections.append(Items(say("Kill criteria", "终止条件"), tuple(_kill(chamber, c) for c in chair.kill_criteria)))
    if isinstance(chair, Synthesis):
        sections.append(Items(say("Acceptable compromises", "可接受的折中"), tuple(chair.compromises), detail=True))
    sections.append(tally_section(result, language))
    minority = tuple(_minority(result, final, language))
    sections.append(Items(say("Minority report", "少数派报告"), minority, dissent=True))
    if isinstance(chair, Synthesis):
        sections.append(Items(say("Agreement", "共识"), tuple(chair.agreement), detail=True))
        sections.append(Items(say("Disagreement", "分歧"), tuple(chair.disagreement), detail=True))
    if setup.mode == "default":
        insights = tuple(f"{name}: {ballot['key_insight']}" for name, ballot in blind.items())
        sections += [Items(say("Key insights", "各成员的洞见"), insights, detail=True), _scorecard(chamber)]
    return _filled([*sections, *_panel(chamber, setup, chairman, count.FINAL, shortened)])


def explain_duo(chamber: Chamber, setup: Setup, chair: DuoSynthesis | None, chairman: Seat) -> list[Section]:
    say = chamber.language.say
    _warn(chamber, count.CLOSING, chair)
    sections: list[Section] = [Line(say("ADVISORY", "参考意见"), say("two views, and no vote", "两种观点，不作表决"))]
    for name, closing in chamber.minutes.ballots(count.CLOSING).items():
        sections.append(Line(f"{name} ({closing['choice']})" if "choice" in closing else name, closing["position"]))
    if chair:
        sections += [
            Items(say("Where they agree", "一致之处"), tuple(chair.agreement)),
            Line(say("Core tension", "核心张力"), chair.core_tension),
            _next_step(chamber, chair.next_step),
        ]
    return _filled([*sections, *_panel(chamber, setup, chairman, count.CLOSING, shortened=False)])


def _filled(sections: Iterable[Section]) -> list[Section]:
    return [section for section in sections if not isinstance(section, Items) or section.items]


def _warn(chamber: Chamber, step: str, chair: object) -> None:
    chamber.warn_of_likeness(chamber.minutes.get_identities(chamber.minutes.casts(step).values()))
    if chair is None:
        chamber.notice("The result stands, and is worded from the ballots.", "结果不变，裁决书直接取自选票。")


def _next_step(chamber: Chamber, step: NextStep | str) -> Line:
    say = chamber.language.say
    due = chamber.date_in(_DEFAULT_DAYS if isinstance(step, str) else step.within_days)
    if not isinstance(step, str):
        step = say(
            f"{without_full_stop(step.action)}. Produces: {step.produces}",
            f"{without_full_stop(step.action)}。产出：{step.produces}",
        )
    return Line(say(f"Next, by {due}", f"下一步（{due} 前）"), step)


def _kill(chamber: Chamber, kill: KillCriterion) -> str:
    due, observe, threshold = (
        chamber.date_in(kill.within_days),
        without_full_stop(kill.observe),
        without_full_stop(kill.threshold),
    )
    say = chamber.language.say
    text = say(
        f"{observe}. Threshold: {threshold}. Then: {kill.then}", f"{observe}。阈值：{threshold}。届时：{kill.then}"
    )
    chamber.check_in(kill.within_days, text)
    return say(f"By {due}: {text}", f"{due} 前：{text}")


def _sides(result: Result, final: dict[str, Json], language: Language) -> Iterator[str]:
    for label, score in result.scores.items():
        best = next(ballot["position"] for ballot in final.values() if ballot["choice"] == label)
        yield f"{label} ({number(score)}){language.say(': ', '：')}{best}"


def _minority(result: Result, final: dict[str, Json], language: Language) -> Iterator[str]:
    say = language.say
    for name, ballot in final.items():
        if ballot["dealbreaker"] or (result.winner and ballot["choice"] not in (result.winner, ABSTAIN)):
            flag = say("; the other side is a dealbreaker", "；认为另一方不可接受") if ballot["dealbreaker"] else ""
            yield (
                say(f"{name} ({ballot['choice']}{flag}): ", f"{name}（{ballot['choice']}{flag}）：")
                + ballot["position"]
            )


def _scorecard(chamber: Chamber) -> Items:
    minutes, language, say = chamber.minutes, chamber.language, chamber.language.say
    final = minutes.casts(count.FINAL).values()
    # One model counts once, whichever providers served it.
    models = dict(zip(minutes.get_identities(final), (provider_of(cast.model) for cast in final), strict=True))
    providers = len(set(models.values()))
    kinds = Counter(ballot["evidence_kind"] for ballot in minutes.ballots(count.CROSS).values())
    mix = language.join(f"{evidence_kind(kind, language)} {members}" for kind, members in kinds.most_common())
    # One for each way in which agreement could be mere likeness.
    signs = (providers == 1) + sum(not minutes.noted("checks")[test]["passed"] for test in ("agreement", "evidence"))
    risk = say(*(("low", "低"), ("medium", "中"), ("high", "高"))[min(signs, 2)])
    items = (
        say(f"perspectives: {len(final)}", f"视角：{len(final)} 个"),
        say(f"providers: {providers}; models: {len(models)}", f"提供方：{providers} 家；模型：{len(models)} 个"),
        say(f"evidence: {mix}", f"论据类型：{mix}"),
        say(f"risk of convergence: {risk}", f"趋同风险：{risk}"),
    )
    return Items(say("Diversity", "多样性"), items, detail=True)


def _panel(chamber: Chamber, setup: Setup, chairman: Seat, step: str, shortened: bool) -> list[Section]:
    minutes, say = chamber.minutes, chamber.language.say
    heard = minutes.casts(step) | minutes.casts("verdict")
    rows = [
        (seat.name, heard[seat.name].model if seat.name in heard else seat.model) for seat in (*minutes.seats, chairman)
    ]
    *members, (_, chair) = rows
    names = chamber.language.join(setup.members)
    text = say(f"{names}; chairman {chair}", f"{names}；主席 {chair}")
    if provider_of(chair) in {provider_of(model) for _, model in members}:
        text += say(", whose provider is also on the panel", "（其提供方也在成员之中）")
    if shortened:
        text += say(
            ". Members read equal digests of one another, marked where shortened",
            "。成员读到的是彼此等长的摘要，删节处均有标注",
        )
    title = say("Panel", "成员") + (f" ({setup.panel})" if setup.panel else "")
    return [
        Line(title, text),
        Table(say("Routing", "模型分配"), (say("seat", "席位"), say("model", "模型")), tuple(rows), detail=True),
    ]
