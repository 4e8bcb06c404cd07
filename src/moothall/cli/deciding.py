"""The commands that hold a decision."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from moothall.cli.flags import (
    AskAll,
    Asking,
    Criteria,
    DecisionId,
    MaxError,
    Ordered,
    Running,
    Seating,
    Starting,
    Topic,
    Voting,
)
from moothall.cli.output import print_result
from moothall.procedures.council.params import CouncilParams
from moothall.procedures.jury.params import JuryParams
from moothall.procedures.poll.params import PollParams


def jury(
    question: Annotated[str, Parameter(help="What is to be decided.")],
    /,
    *,
    criteria: Criteria = None,
    size: Annotated[int | None, Parameter(help="3 to 5 jurors.")] = None,
    thorough: Annotated[bool, Parameter(help="Frame the question first, and deliberate even if all agree.")] = False,
    flags: Asking | None = None,
) -> int:
    """Three to five jurors, and always a verdict."""
    from moothall.cli.session import ask

    return ask("jury", question, JuryParams(tuple(criteria or ()), size, thorough), flags or Asking())


def council(
    question: Annotated[str, Parameter(help="What is to be decided.")] = "",
    /,
    *,
    quick: Annotated[bool, Parameter(help="Two rounds instead of four.")] = False,
    duo: Annotated[bool, Parameter(help="Two opposites in dialogue, and no vote.")] = False,
    full: Annotated[bool, Parameter(help="All 18 members.")] = False,
    triad: Annotated[str | None, Parameter(help="A named panel of three.")] = None,
    members: Annotated[
        list[str] | None, Parameter(metavar="NAMES", help="2 to 18 members, with commas between them.")
    ] = None,
    profile: Annotated[str | None, Parameter(help="A named larger panel.")] = None,
    domain_seat: Annotated[str | None, Parameter(help="The member whose vote weighs 1.5, or none.")] = None,
    chairman: Annotated[str | None, Parameter(help="The model that explains the tally.")] = None,
    seat_map: Annotated[Path | None, Parameter(name="--models", help="A YAML file with each member's model.")] = None,
    auto_route: Annotated[
        bool | None, Parameter(negative="--no-auto-route", help="Spread the seats over the models, or use the first.")
    ] = None,
    dry_route: Annotated[bool, Parameter(help="Print the seating, and stop.")] = False,
    listing: Annotated[bool, Parameter(name="--list", help="Print the members and panels, and stop.")] = False,
    flags: Asking | None = None,
) -> int:
    """Up to 18 ways of reasoning: two thirds agree, or the split is reported."""
    from moothall.cli.session import ask

    if listing:
        return _list_council(flags or Asking())
    params = CouncilParams(
        quick=quick,
        duo=duo,
        full=full,
        triad=triad,
        members=tuple(members or ()),
        profile=profile,
        domain_seat=domain_seat,
        chairman=chairman,
        seat_map=seat_map,
        auto_route=auto_route,
    )
    return ask("council", question, params, flags or Asking(), seats_only=dry_route)


def vote(
    question: Annotated[str, Parameter(help="What is to be decided.")],
    /,
    *,
    voting: Voting | None = None,
    only_if_risky: Annotated[bool, Parameter(help="Convene no one unless the evidence looks risky.")] = False,
    flags: Asking | None = None,
) -> int:
    """Experts judge a risky change, weighted by what each knows."""
    from moothall.cli.session import ask

    return ask("vote", question, (voting or Voting()).params(only_if_risky=only_if_risky), flags or Asking())


def poll(
    question: Annotated[str, Parameter(help="What is to be answered.")],
    /,
    *,
    topic: Topic = "",
    ask_all: AskAll = False,
    max_error: MaxError = None,
    ordered: Ordered = False,
    criteria: Criteria = None,
    escalate: Annotated[bool, Parameter(help="Give what it does not decide to a jury.")] = False,
    flags: Asking | None = None,
) -> int:
    """A routine question, in few calls, with the probability that the answer is right."""
    from moothall.cli.session import ask

    params = PollParams(
        criteria=tuple(criteria or ()),
        topic=topic,
        ask_all=ask_all,
        max_error=max_error,
        ordered=ordered,
        escalate=escalate,
    )
    return ask("poll", question, params, flags or Asking())


def gate(
    *,
    base: Annotated[
        str | None,
        Parameter(metavar="REF", help="Judge what HEAD adds to this branch, not what is staged."),
    ] = None,
    head: Annotated[str, Parameter(metavar="REF", help="Instead of HEAD.")] = "HEAD",
    summary: Annotated[Path | None, Parameter(help="A file to add the verdict to, as Markdown.")] = None,
    voting: Voting | None = None,
    flags: Seating | None = None,
) -> int:
    """Put a change in git to the vote if it is risky, and fail unless it is approved."""
    from moothall.cli.session import judge_change

    return judge_change(base, head, summary, (voting or Voting()).params(only_if_risky=True), flags or Seating())


def resume(
    decision: DecisionId,
    /,
    *,
    model: Annotated[
        list[str] | None,
        Parameter(name=["--model", "-m"], metavar="NAME", help="Another model for the absent seats; repeat it."),
    ] = None,
    flags: Running | None = None,
) -> int:
    """Go on with a decision that was stopped or had absent seats."""
    from moothall.cli.session import go_on

    return go_on(decision, model or (), flags or Running())


def reopen(
    decision: DecisionId,
    /,
    *,
    objection: Annotated[str | None, Parameter(help="What you think that the panel missed.")] = None,
    flags: Starting | None = None,
) -> int:
    """Hold a decision again, with new evidence or your objection."""
    from moothall.cli.session import ask_again

    return ask_again(decision, objection, flags or Starting())


def _list_council(flags: Asking) -> int:
    from moothall.procedures.council.listing import listing
    from moothall.services.terms import Terms, resolve

    settings, _ = resolve(Terms(config=flags.config))
    print_result(*listing(settings.tables_of("council")), as_json=flags.as_json)
    return 0
