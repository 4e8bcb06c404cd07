"""The commands for coding agents: `install` and `mcp`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from moothall.cli.output import Exit
from moothall.cli.starting import agrees_to
from moothall.core.text import printable


def install(
    host: Annotated[Literal["claude", "codex", "gemini", "opencode"], Parameter(help="The coding agent.")],
    /,
    *,
    user: Annotated[bool, Parameter(help="For all your projects, instead of this one.")] = False,
    remove: Annotated[bool, Parameter(help="Take out what was installed.")] = False,
    dry_run: Annotated[bool, Parameter(help="Show what would change, and stop.")] = False,
    yes: Annotated[bool, Parameter(name=["--yes", "-y"], help="Do not ask first, even on a terminal.")] = False,
) -> int:
    """Give a coding agent the MCP server and a skill for each procedure."""
    from moothall.services.install.plan import plan

    planned = plan(host, user=user, remove=remove)
    print(printable("\n".join([*map(str, planned.changes), *planned.remarks] or ["Nothing to change."])))
    if not planned.changes:
        return Exit.OK
    asks = sys.stdin.isatty() and not yes
    if dry_run or (asks and not agrees_to("Make these changes?")):
        print("Nothing was changed.")
        return Exit.OK
    planned.apply()
    print("Removed." if remove else f"Done. {planned.how_to_use}")
    return Exit.OK


def mcp(
    *,
    root: Annotated[Path | None, Parameter(help="The folder that evidence may come from (this one).")] = None,
    model: Annotated[
        list[str] | None,
        Parameter(name=["--model", "-m"], metavar="NAME", help="The panel, instead of the configured one."),
    ] = None,
    max_cost: Annotated[float | None, Parameter(metavar="USD", help="A cap for each decision, in US dollars.")] = None,
    hall: Annotated[
        str | None, Parameter(metavar="URL", help="Serve the tools of a member of the hall at this address instead.")
    ] = None,
    name: Annotated[str, Parameter(help="With --hall: each name is a node of its own.")] = "coding agent",
    patience: Annotated[
        float,
        Parameter(
            metavar="SECONDS",
            help="Seconds before a call returns with only an id (40).",
            validator=validators.Number(gt=0),
        ),
    ] = 40,
) -> None:
    """Serve coding agents over MCP, on standard input and output."""
    from moothall.cli.stopping import run_until_stopped
    from moothall.mcp.server import serve, serve_member
    from moothall.services.terms import Terms

    terms = Terms(models=model or (), max_cost=max_cost, progress=False)
    run_until_stopped(serve_member(hall, name, patience) if hall else serve(root, terms, patience))
