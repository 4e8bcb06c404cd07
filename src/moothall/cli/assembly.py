"""`moothall assembly`: the operator's commands. They work on the hall's record, while it is served or not."""

import time
from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import App, Parameter

from moothall.cli import projects
from moothall.cli.output import AsJson, complain, print_result
from moothall.core.verdict import Json, Table

app = App(name="assembly", help="Run the hall: admit agents, bring motions, veto and release.", sort_key=99)

_Id = Annotated[str, Parameter(name="ID", help="A motion's id, from `assembly show`.")]
_Node = Annotated[str, Parameter(name="NODE", help="A node's id, from `assembly nodes`.")]
for command in (projects.project, projects.freeze, projects.advance, projects.close, projects.cancel, projects.archive):
    app.command(command)


@app.command
def propose(
    title: Annotated[str, Parameter(help="10 to 200 characters.")],
    description: Annotated[str, Parameter(help="What is proposed and why, in 50 characters or more.")],
    /,
    *,
    kind: Annotated[
        Literal["general", "project_proposal", "code_review"] | None,
        Parameter(name="--type", help="With a plan it is project_proposal, and otherwise general."),
    ] = None,
    plan: Annotated[str | None, Parameter(help="A project's plan.")] = None,
    repo_name: Annotated[str | None, Parameter(help="Its repository's name. By default, from the title.")] = None,
    again: Annotated[str | None, Parameter(help="The id of a project to bring again.")] = None,
    wait: Annotated[bool, Parameter(help="Follow it to its end.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring a motion, as a node of the operator's that never sits or votes."""
    from moothall.assembly.content import Proposal
    from moothall.cli.stopping import run_until_stopped
    from moothall.services import operator

    name = run_until_stopped(operator.propose(Proposal.of(kind, title, description, plan, repo_name, again)))
    status = None
    while wait and (motion := _motion(name))["deadline"]:
        if status != (status := motion["status"]):
            complain(f"{name}: {status}")
        time.sleep(0.2)
    _print(name, trail=False, as_json=as_json)


@app.command
def show(
    name: Annotated[str | None, Parameter(name="ID", help="A motion's id.")] = None, /, *, as_json: AsJson = False
) -> None:
    """A motion and its trail; with no id, the latest motions."""
    from moothall.assembly.hall import views
    from moothall.services.operator import own_hall

    if name:
        _print(name, trail=True, as_json=as_json)
        return
    with own_hall().reading() as books:
        latest = views.history(books, None, 20, 0)
    rows = tuple(
        (
            one.deliberation_id,
            f"{one.verdict or one.status}{', held' * bool(one.held)}{', vetoed' * bool(one.vetoed)}",
            one.title,
        )
        for one in latest
    )
    print_result(list(map(asdict, latest)), [Table("", ("id", "status", "title"), rows)], as_json=as_json)


@app.command
def nodes(*, as_json: AsJson = False) -> None:
    """The agents that have joined, with those not yet admitted first."""
    from moothall.assembly.hall import register, views
    from moothall.services.operator import own_hall

    with own_hall().reading() as books:
        found = list(map(views.node, register.listed(books)))
    rows = tuple(
        (
            one.node_id,
            "yes" if one.admitted else "no",
            str(one.reputation),
            str(one.tier),
            one.last_seen or "",
            one.model,
            one.name,
        )
        for one in found
    )
    table = Table("", ("node", "admitted", "reputation", "tier", "last seen", "says it runs", "name"), rows)
    print_result(list(map(asdict, found)), [table], as_json=as_json)


@app.command
def admit(
    node: _Node,
    /,
    *,
    tier: Annotated[int | None, Parameter(help="Its model's tier, 0 to 5. A member needs 3.")] = None,
    reputation: Annotated[int | None, Parameter(help="0 to 100. A member needs 40.")] = None,
) -> None:
    """Give a node standing (tier 3 and reputation 50, at first), or change it."""
    from moothall.assembly.hall import register
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        agent = register.admit(books, node, tier=tier, reputation=reputation)
    print(f"{agent.id} is admitted, with tier {agent.tier} and reputation {agent.reputation}.")


@app.command
def revoke(
    node: _Node,
    /,
    *,
    secret: Annotated[bool, Parameter(help="Only its secret: print a new one, and keep its standing.")] = False,
) -> None:
    """Take a node's standing away."""
    from moothall.assembly.hall import register, sittings
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        if secret:
            said = register.enrol(books, register.get(books, node))
        else:
            sittings.revoke(books, node)
            said = f"{node} has no standing, and no vote in any motion that is under way."
    print(said)


@app.command
def veto(name: _Id, /, *, reason: projects.Reason = "") -> None:
    """Stop what a decision has not yet done, and supersede its principle."""
    from moothall.assembly.hall import sittings
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        sittings.veto(books, name, reason)
    _print(name, trail=False, as_json=False)


@app.command
def release(name: Annotated[str, Parameter(name="ID", help="A motion's id, or a project's.")], /) -> None:
    """Carry out a decision that is being held, or thaw a project."""
    from moothall.assembly.hall import sittings
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        motion = sittings.release(books, name)
    _print(motion, trail=False, as_json=False)


def _motion(name: str) -> Json:
    from moothall.assembly.hall import views
    from moothall.services.operator import own_hall

    with own_hall().reading() as books:
        return asdict(views.deliberation(books, name))


def _print(name: str, *, trail: bool, as_json: bool) -> None:
    from moothall.render.motions import motion_sections

    motion = _motion(name)
    print_result(motion, list(motion_sections(motion, trail=trail)), as_json=as_json)
