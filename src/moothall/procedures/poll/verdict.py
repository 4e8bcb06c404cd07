"""The poll's report, put together by code from the ballots."""

from moothall.chamber.chamber import Chamber
from moothall.core.cases import Answers
from moothall.core.language import Language
from moothall.core.text import number
from moothall.core.verdict import Items, Line, Score, Section, Status, Tally
from moothall.core.weights import FEWEST_CASES, RISK
from moothall.procedures.poll import count
from moothall.procedures.poll.params import PollSetup
from moothall.procedures.poll.tally import Poll, Result

# With fewer cases, a probability was off by more than five points on average.
_ENOUGH_CASES = 100


def explain(chamber: Chamber, setup: PollSetup) -> list[Section]:
    minutes, say = chamber.minutes, chamber.language.say
    heard, poll = count.heard(minutes), count.poll(minutes)
    result = poll.result(heard)
    if result.status is Status.NO_QUORUM:
        return []
    _warn(chamber, setup, poll)
    ballots = minutes.ballots(count.POLL)
    ranked = [one.model for one in poll.weights.skills] if poll.weights else list(ballots)
    reasons = [ballots[seat]["reason"] for seat in ranked if seat in ballots and heard[seat].choice == result.choice]
    others = tuple(
        f"{seat} ({b['choice']}): {b['reason']}" for seat, b in ballots.items() if b["choice"] != result.choice
    )
    title = say("Dissent", "异议") if result.choice else say("Positions", "各方立场")
    return [
        Line(
            say("ANSWER", "答案"), chamber.title_of(result.choice) or _undecided(setup, poll, result, chamber.language)
        ),
        Line(say("Probability", "正确概率"), _probability(setup, poll, result, chamber.language)),
        *(Line(say("Why", "理由"), reason) for reason in reasons[:1]),
        *[Items(title, others, dissent=bool(result.choice))] * bool(others),
        *[_tally(poll, heard, chamber.language) for _ in list(ballots)[:1]],
    ]


def _warn(chamber: Chamber, setup: PollSetup, poll: Poll) -> None:
    learned, models = setup.learned, chamber.minutes.get_identities(chamber.minutes.casts(count.POLL).values())
    if poll.weights:
        if learned.cases < _ENOUGH_CASES:
            chamber.notice(
                f"The track record has only {learned.cases} cases, so the probability is rough.",
                f"历史记录只有 {learned.cases} 个案例，概率仅供粗略参考。",
            )
        return
    if learned.weights:
        chamber.notice(
            "A model with no track record on this panel took a seat, so the ballots were simply counted.",
            "有席位由不在历史记录中的模型担任，因此只作简单计票。",
        )
    elif learned.other_rubric_cases:
        chamber.notice(
            f"{learned.other_rubric_cases:,} cases on this topic were labelled under another rubric or other criteria, "
            "so they are not used.",
            f"该主题下有 {learned.other_rubric_cases:,} 个案例依据的是其他评判标准，因此未被采用。",
        )
    elif topics := chamber.language.some([topic or '""' for topic in learned.other_topics], 5):
        chamber.notice(
            f"These models have a track record on another topic. To use it, give --topic: {topics}.",
            f"这些模型在其他主题下有历史记录，可用 --topic 指定：{topics}。",
        )
    if len(models) > 1 or chamber.minutes.all_small(set(models)):
        chamber.warn_of_likeness(models)
    elif models:
        chamber.notice(
            "This is one model's answer, which no other checked.", "这只是一个模型的回答，未经其他模型核对。"
        )


def _undecided(setup: PollSetup, poll: Poll, result: Result, language: Language) -> str:
    say = language.say
    if poll.max_error is None:
        return say("No consensus: the ballots are tied.", "未达成共识：票数持平。")
    rate = f"{number(100 * poll.max_error)}%"
    if setup.learned.weights and not poll.weights:
        return say(
            f"Not decided: with another model in a seat, the record does not cover an error rate of {rate}.",
            f"未作决定：有席位换了模型，历史记录无法保证 {rate} 的错误率。",
        )
    if not poll.can_decide:
        return say(
            f"Not decided: the track record supports an error rate of {rate} for no answer. It needs more labelled "
            "cases, or stronger models.",
            f"未作决定：历史记录不足以支持 {rate} 的错误率，需要更多已标注的案例或更强的模型。",
        )
    return say(
        f"Not decided: {result.leader} leads, but not surely enough for an error rate of {rate}.",
        f"未作决定：{result.leader} 领先，但不足以保证 {rate} 的错误率。",
    )


def _probability(setup: PollSetup, poll: Poll, result: Result, language: Language) -> str:
    say, cases = language.say, setup.learned.cases
    topic = say(f" on {setup.topic}", f"（主题：{setup.topic}）") if setup.topic else ""
    if result.probability is None:
        return say(
            f"unknown: these models have {cases} labelled cases{topic}, and {FEWEST_CASES} are needed"
            if cases < FEWEST_CASES
            else "unknown",
            f"未知：这些模型有 {cases} 个已标注案例{topic}，至少需要 {FEWEST_CASES} 个"
            if cases < FEWEST_CASES
            else "未知",
        )
    # No record can show that an answer is certain.
    chance = f"{min(result.probability, 0.99):.0%}"
    text = say(
        f"{chance} that {result.leader} is right, by {cases:,} labelled cases{topic}",
        f"{result.leader} 正确的概率为 {chance}，依据 {cases:,} 个已标注案例{topic}",
    )
    if poll.max_error is None or not (poll.weights and poll.weights.threshold is not None):
        return text
    rate, least, bound = f"{number(100 * poll.max_error)}%", f"{poll.weights.threshold:.1%}", f"{1 - RISK:.0%}"
    return text + say(
        f". Of answers at {least} or more, at most {rate} are wrong ({bound} Clopper-Pearson bound, on held-out cases)",
        f"。概率不低于 {least} 的答案中，错误率不超过 {rate}（留出案例上的 {bound} Clopper-Pearson 上界）",
    )


def _tally(poll: Poll, heard: Answers, language: Language) -> Tally:
    cast = {seat: answer.choice for seat, answer in heard.items() if answer.choice}
    weights = dict.fromkeys(cast, 1.0)
    if poll.weights:
        seats = [one.model for one in poll.weights.skills if one.model in cast]
        weights = dict(zip(seats, poll.weights.shares(poll.weights.backings(heard)), strict=True))
    scores = [
        Score(
            label,
            round(sum(weight for seat, weight in weights.items() if cast[seat] == label), 4),
            tuple(f"{seat} {number(weight)}" for seat, weight in weights.items() if cast[seat] == label),
        )
        for label in dict.fromkeys(cast.values())
    ]
    say = language.say
    summary = [
        say(f"{len(heard)} of {len(poll.seats)} seats asked", f"{len(poll.seats)} 席中询问了 {len(heard)} 席"),
        *[say("weighted by the track record", "按历史记录加权")] * bool(poll.weights),
        *[say("the median decides", "取中位数")] * bool(poll.scale),
    ]
    ranked = tuple(sorted(scores, key=lambda score: -score.value))
    return Tally(say("Votes", "表决"), ranked, " · ".join(summary), round(sum(weights.values()), 4))
