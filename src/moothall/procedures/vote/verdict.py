"""The vote's report, put together by code from the ballots."""

from moothall.chamber.chamber import Chamber
from moothall.core.language import Language
from moothall.core.text import distinct, is_placeholder, without_full_stop, words
from moothall.core.verdict import Items, Json, Line, Section
from moothall.procedures.vote import count
from moothall.procedures.vote.params import VoteSetup
from moothall.procedures.vote.sums import outcome_line, tally_section
from moothall.procedures.vote.tally import BARS, REJECT, Mode, Result

_REASONS_SHOWN = 2


def explain(chamber: Chamber, setup: VoteSetup) -> list[Section]:
    minutes, language, say = chamber.minutes, chamber.language, chamber.language.say
    step = count.last_step(minutes)
    result = count.result(minutes, step)
    cast = minutes.ballots(step)
    ballots = {vote.expert: cast[vote.expert] for vote in sorted(result.votes, key=lambda v: -v.score) if vote.choice}
    backers = {name: ballot for name, ballot in ballots.items() if ballot["choice"] == result.winner}
    chamber.warn_of_likeness(minutes.get_identities(minutes.casts(step).values()))
    if backers and all(ballot["confidence"] == "LOW" for ballot in backers.values()):
        chamber.notice(
            "Every expert who backed the decision has LOW confidence.", "支持该决定的专家信心都很低（LOW）。"
        )

    winner = chamber.title_of(result.winner)
    sections: list[Section] = [outcome_line(result, winner, language), _domain(chamber)]
    if risks := _describe_risks(chamber, setup):
        sections.append(Line(say("Convened for", "召集原因"), risks))
    sections += first_vote(chamber)
    title = say("Votes", "表决") if step == count.VOTE else say("Vote after debate", "辩论后的表决")
    sections.append(tally_section(result, title, language))

    reasons = [f"{name}: {ballot['reasoning']}" for name, ballot in backers.items()]
    alternatives = distinct(ballot["alternative"] for ballot in backers.values() if result.winner == REJECT)
    others = tuple(_position(chamber, name, ballot) for name, ballot in ballots.items() if name not in backers)
    lists = (
        Items(say("Why", "理由"), tuple(reasons[:_REASONS_SHOWN])),
        # The conditions of a rejection mostly repeat its reasons.
        Items(say("Conditions", "条件"), tuple(_conditions(list(backers.values()))), detail=result.winner == REJECT),
        Items(say("Instead", "替代方案"), tuple(alternatives)),
        Items(say("Dissent", "异议"), others if result.winner else (), dissent=True),
        Items(say("Positions", "各方立场"), () if result.winner else others),
        Items(say("What can be done", "接下来可以"), () if result.winner else _ways_on(chamber, result, setup)),
    )
    return [*sections, *(section for section in lists if section.items)]


def explain_screening(chamber: Chamber) -> list[Section]:
    """For a change that the screening expert passed alone."""
    minutes, say = chamber.minutes, chamber.language.say
    ((expert, cast),) = minutes.casts(count.VOTE).items()
    if minutes.all_small({cast.model}):
        chamber.warn_of_likeness([cast.model])
    screened = say(
        f"One expert ({expert}) screened it, approved it ({cast.ballot['confidence']}) and found no risk. "
        "The others were not asked.",
        f"由一位专家（{expert}）初审通过，把握为 {cast.ballot['confidence']}，未发现风险；未询问其他专家。",
    )
    conditions = tuple(_conditions([cast.ballot]))
    return [
        outcome_line(count.result(minutes, count.VOTE), chamber.title_of(cast.ballot["choice"]), chamber.language),
        Line(say("Screened", "初审"), screened),
        _domain(chamber),
        Line(say("Why", "理由"), cast.ballot["reasoning"]),
        *([Items(say("Conditions", "条件"), conditions)] if conditions else []),
    ]


def _describe_risks(chamber: Chamber, setup: VoteSetup) -> str:
    """Why all the experts were convened under `--only-if-risky`."""
    say = chamber.language.say
    if not (ballot := chamber.minutes.ballots(count.VOTE).get(setup.screener or "")) or "risk" not in ballot:
        return chamber.language.some(setup.risks)
    doubt = say("it voted to reject", "投了否决票") if ballot["choice"] == REJECT else say("LOW confidence", "把握很低")
    cause = ballot["risk"] or doubt
    return say(f"the screening by {setup.screener}: {cause}", f"{setup.screener} 的初审：{cause}")


def skipped(why: str, language: Language) -> Line:
    say = language.say
    reason = {
        "excluded": say("All of the evidence is excluded.", "全部证据都已被排除。"),
        "inert": say(
            "It has only prose, images or other files that cannot run.", "其中只有文档、图片等无法运行的文件。"
        ),
    }[why]
    return Line(say("SKIPPED", "已跳过"), reason + say(" No one was convened.", "未召集任何专家。"))


def first_vote(chamber: Chamber) -> list[Section]:
    """The vote before a debate, if there was a debate."""
    if count.last_step(chamber.minutes) == count.VOTE:
        return []
    title = chamber.language.say("First vote", "首轮表决")
    return [tally_section(count.result(chamber.minutes, count.VOTE), title, chamber.language)]


def _conditions(ballots: list[Json]) -> list[str]:
    """Only exact repeats are merged: two conditions that differ by one word may both matter."""
    conditions = (
        condition for ballot in ballots for condition in ballot["conditions"] if not is_placeholder(condition)
    )
    return list({tuple(words(condition)): condition for condition in conditions}.values())


def _position(chamber: Chamber, name: str, ballot: Json) -> str:
    say = chamber.language.say
    text = f"{name} ({ballot['choice']}, {ballot['confidence']}): {ballot['reasoning']}"
    if conditions := _conditions([ballot]):
        text += (
            say(" Conditions: ", " 条件：") + say("; ", "；").join(map(without_full_stop, conditions)) + say(".", "。")
        )
    if ballot["choice"] == REJECT and ballot["alternative"]:
        text += say(" Instead: ", " 替代方案：") + ballot["alternative"]
    return text


def _domain(chamber: Chamber) -> Line:
    say, found = chamber.language.say, chamber.minutes.noted("domain")
    hits = chamber.language.join(f"{word} ×{times}" for word, times in found.get("words", {}).items())
    how = {
        "named": say("as named", "由用户指定"),
        "words": say(f"from the words {hits}", f"依据关键词 {hits}"),
        "model": say("as a model classed it, with no keyword found", "未发现关键词，由模型归类"),
        "default": say("the cautious default, as no model could class it", "模型未能归类，从严处理"),
    }[found["by"]]
    return Line(say("Domain", "领域"), say(f"{found['domain']}, {how}", f"{found['domain']}，{how}"))


def _ways_on(chamber: Chamber, result: Result, setup: VoteSetup) -> tuple[str, ...]:
    say = chamber.language.say
    ways = (
        [] if setup.escalate else [say("Debate it: run again with --escalate.", "展开辩论：加上 --escalate 重新运行。")]
    )
    reopen = f"moothall reopen {chamber.decision} --file PATH"
    ways.append(say(f"Bring more evidence: {reopen}", f"补充证据：{reopen}"))
    if result.share > BARS[Mode.SIMPLE_MAJORITY] and not result.withheld:
        leader = next(iter(result.scores))
        ways.append(
            say(
                f"Accept {leader} on a simple majority, as a recorded risk: --mode simple-majority.",
                f"以简单多数接受 {leader} 并记录风险：--mode simple-majority。",
            )
        )
    return tuple(ways)
