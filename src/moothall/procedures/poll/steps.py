"""The poll's steps: look up the track record, frame, and ask until more ballots are not worth their price."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from moothall.chamber.chamber import Ask, Chamber
from moothall.chamber.framing import as_options
from moothall.chamber.procedure import Plan, Procedure, Venue
from moothall.core.cases import compute_rubric_id
from moothall.core.errors import BadInput
from moothall.core.minutes import Minutes
from moothall.core.question import Question, parse_criteria, parse_topic
from moothall.core.seat import EMBEDDED, Seat
from moothall.core.verdict import Section
from moothall.core.weights import TrackQuery
from moothall.procedures.poll import count
from moothall.procedures.poll.ballots import Framing, PollBallot
from moothall.procedures.poll.params import PollParams, PollSetup
from moothall.procedures.poll.tally import check_max_error
from moothall.procedures.poll.verdict import explain


def plan(question: Question, params: PollParams, venue: Venue) -> Plan[PollSetup]:
    question.refuse_lone_option()
    if params.ordered and not question.options:
        raise BadInput("--ordered takes your options as a scale. Give them, from one end to the other.")
    check_max_error(params.max_error)
    params = replace(params, criteria=parse_criteria(params.criteria), topic=parse_topic(params.topic))
    query = TrackQuery(
        models=tuple(dict.fromkeys(venue.models or (EMBEDDED,))),
        topic=params.topic,
        rubric_id=compute_rubric_id(venue.rubric, parse_criteria(venue.criteria_templates) or params.criteria),
        max_error=params.max_error,
        scale=tuple(option.label for option in question.options if params.ordered),
    )
    return Plan(
        PollSetup(**asdict(params), learned=venue.learn(query), rubric_id=query.rubric_id),
        escalation="jury" if params.escalate else None,
        everyone=params.ask_all,
    )


def get_identity(minutes: Minutes) -> object:
    """A row is not polled again because more has been learned, unless an error bound has become available."""
    setup = minutes.opened.setup
    fields = {name: setup[name] for name in ("criteria", "topic", "ask_all", "max_error", "ordered")}
    is_bounded = not setup["ask_all"] and (setup["learned"]["weights"] or {}).get("threshold") is not None
    scale = [option.label for option in minutes.question.options if setup["ordered"]]
    return [fields, minutes.opened.language, is_bounded, scale]


async def hold(chamber: Chamber, setup: PollSetup) -> Sequence[Section]:
    options = chamber.question.options
    if not options and (framing := await chamber.ask_any("framing", Ask(chamber.clerk("clerk"), "frame", Framing))):
        options = as_options(framing.options)
    chamber.frame(options, setup.criteria, ordered=setup.ordered)
    seats = {model: Seat(model, model) for model in chamber.models}
    chamber.seat(seats.values())
    if not options:
        return ()
    if setup.learned.weights:
        chamber.note("prices", {model: cost for model in seats if (cost := chamber.cost_of(model)) is not None})

    while asked := count.poll(chamber.minutes).ask_next(count.heard(chamber.minutes)):
        await chamber.round(count.POLL, (Ask(seats[model], "poll", PollBallot) for model in asked))
    return explain(chamber, setup)


PROCEDURE = Procedure(
    name="poll",
    rules=1,
    setup=PollSetup,
    plan=plan,
    hold=hold,
    count=count.count,
    case=count.case,
    get_identity=get_identity,
)
