"""The council's result in words, from which a reader can redo the sum."""

from moothall.core.language import Language
from moothall.core.seat import ABSTAIN
from moothall.core.text import number
from moothall.core.verdict import Line, Score, Status, Tally, no_verdict
from moothall.procedures.council.tally import FACTORS, Result, Shortfall, Stance, base_weight

_SHORTFALLS = {
    Shortfall.SPLIT: ("the council is split", "评议会意见分裂"),
    Shortfall.TIE: ("an exact tie", "票权完全持平"),
    Shortfall.UNSURE: ("enough members agree, but they are too unsure", "赞同者够多，但把握不足"),
    Shortfall.TOO_FEW: ("too few members took a side", "表态的成员太少"),
}


def outcome_line(result: Result, winner: str, language: Language) -> Line:
    say = language.say
    if result.status is Status.NO_QUORUM:
        return no_verdict(language)
    if result.shortfall:
        why = say(*_SHORTFALLS[result.shortfall])
        winner = say(f"No consensus reached: {why}.", f"未达成共识：{why}。")
    return Line(say("VERDICT", "裁决"), winner)


def tally_section(result: Result, language: Language) -> Tally:
    say = language.say

    def term(stance: Stance) -> str:
        base = number(base_weight(stance.name, result.domain_seat))
        return f"{stance.name} {base}×{number(FACTORS[stance.confidence])} ({stance.confidence})"

    scores = tuple(
        Score(label, float(score), tuple(term(stance) for stance in result.stances if stance.choice == label))
        for label, score in result.scores.items()
    )
    total, threshold = number(result.total), number(result.threshold)
    parts = [f"W_total {total}", say(f"threshold {threshold} (2/3)", f"门槛 {threshold}（2/3）")]
    parts.append(
        say(f"{result.winner} clears it", f"{result.winner} 过线")
        if result.winner
        else say("no option clears it", "没有选项过线")
    )
    seat = result.domain_seat
    parts.append(say(f"domain seat (1.5): {seat or 'none'}", f"领域席位（1.5）：{seat or '无'}"))
    for choice, title in ((ABSTAIN, say("abstained: ", "弃权：")), (None, say("absent: ", "缺席："))):
        if names := [stance.name for stance in result.stances if stance.choice == choice]:
            parts.append(title + language.join(names))
    return Tally(say("Vote tally", "计票"), scores, " · ".join(parts), float(result.total), float(result.threshold))
