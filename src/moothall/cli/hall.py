"""The commands that run until they are stopped: a hall, and a member of one."""

from typing import Annotated

from cyclopts import Parameter, validators

from moothall.cli.output import complain


def serve(
    *,
    port: Annotated[int, Parameter(help="8470 by default.", validator=validators.Number(gte=0, lte=65_535))] = 8470,
    host: Annotated[str, Parameter(help="The address to listen on (127.0.0.1).")] = "127.0.0.1",
    public_url: Annotated[str | None, Parameter(metavar="URL", help="Its address behind a proxy.")] = None,
    model: Annotated[
        list[str] | None,
        Parameter(name=["--model", "-m"], metavar="NAME", help="The first is the clerk; all sit on panels."),
    ] = None,
    residents: Annotated[
        int, Parameter(help="Members to start, each backed by a model.", validator=validators.Number(gte=0, lte=50))
    ] = 0,
    open_admission: Annotated[bool, Parameter(help="Admit anyone, and believe the model that it names.")] = False,
) -> None:
    """Open the web pages, and a hall in which agents propose, deliberate and take binding decisions."""
    from moothall.cli.stopping import run_until_stopped
    from moothall.services.terms import Terms
    from moothall.web import server

    terms = Terms(models=model or ())
    run_until_stopped(
        server.serve(
            terms,
            host=host,
            port=port,
            public_url=public_url,
            residents=residents,
            open_admission=open_admission,
            tell=complain,
        )
    )


def agent(
    *,
    hall: Annotated[str, Parameter(metavar="URL", help="The hall's address.")],
    model: Annotated[
        str | None, Parameter(name=["--model", "-m"], metavar="NAME", help="The first in your config, by default.")
    ] = None,
    name: Annotated[str, Parameter(help="Each name is a node of its own.")] = "member",
    concern: Annotated[str, Parameter(help="What it looks at first.")] = "what users gain",
) -> None:
    """Sit in a hall as a member whose judgement is a model's."""
    from moothall.cli.stopping import run_until_stopped
    from moothall.services.halls import sit_as_member
    from moothall.services.terms import Terms

    run_until_stopped(sit_as_member(Terms(models=[model] if model else ()), hall, name, concern, complain))
