"""The jury's steps: frame, seat, blind round, deliberate, count, explain."""

from collections.abc import Sequence

from moothall.chamber.chamber import Ask, Chamber
from moothall.chamber.framing import as_options
from moothall.chamber.masking import Mask
from moothall.chamber.procedure import Plan, Procedure, Venue
from moothall.core.errors import BadInput
from moothall.core.events import Cast
from moothall.core.fence import safe_name
from moothall.core.minutes import Minutes
from moothall.core.question import Question, parse_criteria
from moothall.core.seat import Seat
from moothall.core.verdict import Json, Section
from moothall.procedures.jury import count
from moothall.procedures.jury.ballots import Blind, Deliberation, Framing, OpenFraming, TieBreak, Wording, blind_form
from moothall.procedures.jury.params import JuryParams, JurySetup
from moothall.procedures.jury.positions import Position, positions
from moothall.procedures.jury.roster import FIELDS, Character, cast_jury
from moothall.procedures.jury.verdict import explain


def plan(question: Question, params: JuryParams, venue: Venue) -> Plan[JurySetup]:
    question.refuse_lone_option()
    if params.size not in (None, 3, 4, 5):
        raise BadInput(f"A jury has 3 to 5 seats, not {params.size}. For a larger panel, use the council.")
    size = params.size or (min(len(venue.models), 5) if len(venue.models) > 3 else None)
    return Plan(JurySetup(parse_criteria(params.criteria), size, params.thorough))


async def hold(chamber: Chamber, setup: JurySetup) -> Sequence[Section]:
    framing = await _frame(chamber, setup)
    characters = _seat(chamber, setup, framing)
    if not chamber.options:
        return ()

    blind = await chamber.round(
        count.BLIND, (ask_blind(chamber, seat, characters[seat.name]) for seat in chamber.present)
    )
    if not chamber.quorate:
        return ()

    wording = None
    if setup.thorough or len({ballot.choice for ballot in blind.values()}) > 1:
        mask = chamber.mask(name for juror in characters.values() for name in (juror.role, juror.persona))
        for step in count.DELIBERATIONS:
            await _deliberate(chamber, step, characters, mask)
            jurors = count.jurors(chamber.minutes)
            still_split = len({juror.last.choice for juror in jurors}) > 1
            if not (still_split and any(juror.flipped and juror.justified for juror in jurors)):
                break
        wording = await _ask_foreman(chamber, mask)
    return explain(chamber, wording)


async def _frame(chamber: Chamber, setup: JurySetup) -> Framing | None:
    options, framing = chamber.question.options, None
    if setup.framing:
        framing = Framing.model_validate(setup.framing)
        if not chamber.restore_clarification():
            _warn_if_unclear(chamber, framing)
    elif setup.thorough or not options:
        ask = Ask(
            chamber.clerk("framer"), "frame", Framing if options else OpenFraming, {"fields": FIELDS}, {"field": FIELDS}
        )
        framing = await chamber.ask_any("framing", ask)
        if framing and framing.clarifying_question:
            if await chamber.clarify(framing.clarifying_question):
                framing = await chamber.ask_any("reframing", ask) or framing
            else:
                _warn_if_unclear(chamber, framing)
        if isinstance(framing, OpenFraming):
            options = as_options(framing.options)
    default = chamber.language.say("correctness|risk|cost", "正确性|风险|成本")
    criteria = setup.criteria or (framing.criteria if framing else default.split("|"))
    chamber.frame(options, criteria, framing.reading if framing else None)
    return framing


def _warn_if_unclear(chamber: Chamber, framing: Framing) -> None:
    if framing.clarifying_question:
        chamber.notice(
            f"The question is unclear ({framing.clarifying_question}). It was read as: {framing.reading}",
            f"问题不够明确（{framing.clarifying_question}）。陪审团的理解是：{framing.reading}",
        )


def get_identity(minutes: Minutes) -> object:
    setup = minutes.opened.setup
    return [{name: setup[name] for name in ("criteria", "size", "thorough")}, minutes.opened.language]


def get_reopened_setup(earlier: Minutes) -> Json:
    framings = [cast.ballot for cast in earlier.of(Cast) if cast.step in ("framing", "reframing")]
    return earlier.opened.setup | ({"framing": framings[-1]} if framings else {})


def _seat(chamber: Chamber, setup: JuryParams, framing: Framing | None) -> dict[str, Character]:
    size = setup.size or (5 if framing and framing.stakes == "high" else 3)
    subject = " ".join([chamber.question.text, *map(str, chamber.options)])
    characters = cast_jury(size, subject, framing.field if framing else None)
    chamber.deal({juror.seat: f"{juror.persona}, {juror.lens}" for juror in characters})
    return {juror.seat: juror for juror in characters}


def ask_blind(chamber: Chamber, seat: Seat, juror: Character) -> Ask[Blind]:
    parts = chamber.question.evidence
    focus = safe_name(parts[chamber.minutes.seats.index(seat) % len(parts)].name) if len(parts) > 1 else None
    return Ask(seat, "blind", blind_form(juror.field), {"juror": juror, "focus": focus})


async def _deliberate(chamber: Chamber, step: str, characters: dict[str, Character], mask: Mask) -> None:
    latest = {seat: ballots[-1] for seat, ballots in count.history(chamber.minutes).items()}
    merged = positions(latest, chamber.minutes.ballots(count.BLIND).get("skeptic"), mask)

    def ask(seat: Seat) -> Ask[Deliberation]:
        shown: list[Position] = chamber.shuffled(merged, step, seat.name)
        values = {"juror": characters[seat.name], "positions": shown, "mine": latest[seat.name]["choice"]}
        return Ask(seat, "deliberate", Deliberation, values, {"moved_by": [name for p in shown for name in p.points]})

    await chamber.round(step, map(ask, chamber.present))


async def _ask_foreman(chamber: Chamber, mask: Mask) -> Wording | None:
    result = count.result(chamber.minutes)
    ballots = count.counted(chamber.minutes, result)
    finalists = chamber.shuffled(result.finalists, "foreman") if len(result.finalists) > 1 else []
    skeptic = chamber.minutes.ballots(count.BLIND).get("skeptic")
    values = {
        "winner": result.winner,
        "finalists": finalists,
        "ballots": chamber.shuffled(ballots.values(), "foreman"),
        "skeptic": skeptic,
        "mask": mask,
    }
    ask = Ask(chamber.clerk("foreman"), "foreman", TieBreak if finalists else Wording, values, {"choice": finalists})
    wording = await chamber.ask(count.VERDICT, ask)
    if wording is None:
        chamber.notice("The tally stands, and is worded from the ballots.", "计票结果不变，裁决书直接取自选票。")
    return wording


PROCEDURE = Procedure(
    name="jury",
    rules=1,
    setup=JurySetup,
    plan=plan,
    hold=hold,
    count=count.count,
    get_identity=get_identity,
    get_reopened_setup=get_reopened_setup,
)
