"""The jury's verdict block, from the foreman's wording or else from the ballots."""

from moothall.chamber.chamber import Chamber
from moothall.core.keywords import Passage
from moothall.core.verdict import Items, Json, Line, Section
from moothall.procedures.jury import count
from moothall.procedures.jury.ballots import Wording
from moothall.procedures.jury.positions import merged_arguments
from moothall.procedures.jury.sums import confidence_line, tally_section
from moothall.procedures.jury.tally import Result

# A juror gives its test no date.
_TEST_DAYS = 14
# Without a foreman to merge them, further reasons mostly repeat the first in other words.
_MOST_REASONS = 3


def explain(chamber: Chamber, wording: Wording | None) -> list[Section]:
    minutes, say = chamber.minutes, chamber.language.say
    result = count.result(minutes)
    confidence = count.confidence_of(minutes, result)
    ballots = count.counted(minutes, result)
    # The integrator first, since it weighed the rubric, and then the surest.
    ranked = sorted(ballots, key=lambda seat: (seat != "integrator", -ballots[seat]["confidence"]))
    backers = [ballots[seat] for seat in ranked if ballots[seat]["choice"] == result.winner]

    def strays(text: str) -> bool:
        """Whether it names some other option, and not the winner."""
        named = Passage(text).hits(label for label in minutes.labels if len(label) > 1)
        return bool(named) and result.winner not in named

    sources = [wording.model_dump(), *backers] if wording else backers
    source = min(sources, key=lambda one: sum(strays(one[field]) for field in ("assumption", "test", "next_step")))
    reasons = wording.reasons if wording else merged_arguments(backers)
    if minutes.all_small(set(count.models_heard(minutes))):
        # A small model lists the merits of the option that it rejected, which such a sentence begins by naming.
        reasons = [r for r in reasons if not (strays(r) or strays(r[: len(r) // 3]))] or reasons
    reframing = count.reframing(ballots)
    _warn(chamber, result, None if confidence == "PIVOT" else reframing)

    chamber.check_in(_TEST_DAYS, source["test"])
    sections: list[Section] = [
        Line(say("VERDICT", "裁决"), chamber.title_of(result.winner)),
        confidence_line(result, confidence, chamber.language),
    ]
    if confidence == "PIVOT":
        sections.append(Line(say("Better question", "更该问的问题"), str(reframing)))
    return [
        *sections,
        Items(say("Why", "理由"), tuple(reasons if wording else reasons[:_MOST_REASONS]), numbered=True),
        Line(say("Dissent", "异议"), _dissent(chamber, result, ballots, wording), dissent=True),
        Line(say("Riskiest assumption", "最大的假设风险"), source["assumption"]),
        Line(say("Test", "验证"), source["test"]),
        Line(say("Next", "下一步"), source["next_step"]),
        tally_section(result, chamber.language, detail=True),
    ]


def _dissent(chamber: Chamber, result: Result, ballots: dict[str, Json], wording: Wording | None) -> str:
    """Code says who dissented, and for what. A model supplies only the argument."""
    say = chamber.language.say
    blind = chamber.minutes.ballots(count.BLIND)
    minority = [ballot for ballot in ballots.values() if ballot["choice"] != result.winner]
    if minority:
        rival = max(
            minority, key=lambda b: (b["choice"] in result.finalists, result.scores[b["choice"]], b["confidence"])
        )
        label, case = rival["choice"], wording.dissent if wording else rival["arguments"][0]
        share = sum(ballot["choice"] == label for ballot in minority)
        if not result.tie:
            return say(
                f"{share} of {len(ballots)} for {label}. {case}", f"{len(ballots)} 人中 {share} 人支持 {label}。{case}"
            )
        if len(result.finalists) == 1:
            how = say("the better evidence", "证据等级")
        else:
            how = (
                say("the foreman", "首席陪审员") if wording else say("the fixed order of tie-breaks", "既定的决胜顺序")
            )
        return say(f"A near tie with {label}, settled by {how}. {case}", f"与 {label} 接近平局，由{how}决出。{case}")

    if converts := [ballot for ballot in blind.values() if ballot["choice"] != result.winner]:
        label, case = converts[0]["choice"], converts[0]["arguments"][0]
        return say(
            f"None at the end, but {label} had support at first. {case}", f"最终无异议，但起初有人支持 {label}。{case}"
        )
    against = wording.dissent if wording else blind.get("skeptic", {}).get("role_case")
    if against is None:
        return say("none, but the devil's advocate was absent.", "无，但唱反调的陪审员缺席。")
    return say(f"none. The best case against: {against}", f"无。最有力的反对理由：{against}")


def _warn(chamber: Chamber, result: Result, reframing: str | None) -> None:
    if result.suspect:
        chamber.notice(
            "Jurors changed their votes as a bandwagon does, so the blind ballots were counted.",
            "陪审员的改票有跟风迹象，因此改按盲评选票计票。",
        )
    models = count.models_heard(chamber.minutes)
    chamber.warn_of_likeness(models)
    if reframing:
        chamber.notice(f"Most jurors would rather ask: {reframing}", f"多数陪审员认为更该问：{reframing}")
