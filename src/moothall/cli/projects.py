"""The commands of `moothall assembly` that are about projects."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from moothall.cli.output import AsJson, print_result
from moothall.core.text import one_line
from moothall.core.verdict import Table

_Project = Annotated[str, Parameter(name="PROJECT", help="A project's id, from `assembly project`.")]
Reason = Annotated[str, Parameter(help="For the public record.")]


def project(
    name: Annotated[str | None, Parameter(name="PROJECT", help="A project's id.")] = None, /, *, as_json: AsJson = False
) -> None:
    """A project, with its tasks, pull requests and delays; with no id, the latest projects."""
    from moothall.assembly.hall import project_views
    from moothall.render.projects import project_sections, state_of
    from moothall.services.operator import own_addresses, own_hall

    with own_hall().reading() as books:
        address = next(iter(own_addresses(books)), "HALL_URL")
        if name:
            whole = asdict(project_views.whole(books, name, address))
            print_result(whole, list(project_sections(whole)), as_json=as_json)
            return
        latest = list(map(asdict, project_views.listed(books, None, 20, 0, address)))
    rows = tuple((one["id"], state_of(one), one["title"]) for one in latest)
    print_result(latest, [Table("", ("id", "status", "title"), rows)], as_json=as_json)


def freeze(name: _Project, /, *, reason: Reason = "") -> None:
    """Stop all writing and merging in a project, until it is released."""
    from moothall.assembly.hall import sittings
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        sittings.freeze(books, name, one_line(reason), frozen=True)
    project(name)


def advance(name: _Project, /) -> None:
    """Try again now whatever is delayed, offer afresh the tasks that are stuck, and send the work so far to review."""
    from moothall.assembly.hall import steward
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        steward.hurry(books, name)
    project(name)


def close(
    name: _Project, number: Annotated[int, Parameter(help="The hall's number for it.")], /, *, reason: Reason = ""
) -> None:
    """Close a pull request, and reopen its tasks."""
    from moothall.assembly.hall import projects
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        projects.close_pull(books, name, number, one_line(f"The operator closed it. {reason}"))
    project(name)


def cancel(
    task: Annotated[str, Parameter(name="TASK", help="A task's id, from `assembly project ID`.")],
    /,
    *,
    reason: Reason = "",
) -> None:
    """Drop a task that is not needed."""
    from moothall.assembly.hall import projects
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        projects.cancel_task(books, task, one_line(f"The operator cancelled it. {reason}"))
    print(f"{task} is cancelled.")


def archive(name: _Project, /, *, reason: Reason = "") -> None:
    """End a project for good. Its tasks are cancelled and its pull requests closed; its repository stays."""
    from moothall.assembly.hall import projects
    from moothall.services.operator import own_hall

    with own_hall().writing() as books:
        projects.archive(books, name, one_line(f"The operator archived it. {reason}"))
    project(name)
