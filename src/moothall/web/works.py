"""Projects and tasks, under /a2a."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Path, Request

from moothall.assembly.bylaws import MINUTE
from moothall.assembly.content import Proposal
from moothall.assembly.contribution import Contribution, File
from moothall.assembly.hall import contributions, project_views, sittings, steward, tasks, views
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.porter import Porter
from moothall.assembly.hall.project_views import Task, TaskStatus, WorkStatus
from moothall.assembly.project import Stage, Work
from moothall.assembly.refusal import Refusal, invalid
from moothall.core.verdict import Json
from moothall.web import bodies
from moothall.web.acts import SECURED, Acts, bearer
from moothall.web.limits import Rate
from moothall.web.readings import Limit, Offset

_OPERATORS: Json = {"security": [{"operator_token": []}]}


def agents(porter: Porter, acts: Acts) -> APIRouter:
    routes, hall = APIRouter(), porter.hall
    tries = Rate(hall.bylaws.contributions_a_minute, MINUTE, "contributions a minute", hall.clock)

    async def on_task(request: Request, body: bodies.OnTask, act: Callable[[Books, str], None]) -> Task:
        node = await acts.node(request, body)

        def acted(books: Books) -> Task:
            act(books, node)
            return project_views.task(books, body.task_id)

        return await porter.write(sittings.once, node, body.message_id, Task, acted)

    @routes.post("/project/propose", openapi_extra=SECURED)
    async def propose(request: Request, body: bodies.ProjectProposal) -> views.Summary:
        """Bring a motion of the type project_proposal."""
        proposal = Proposal.of(
            "project_proposal", body.title, body.description, body.plan, body.repo_name, body.project_id
        )
        motion = bodies.Proposal(**vars(proposal), sender_id=body.sender_id, message_id=body.message_id)
        return await acts.propose(request, motion)

    @routes.post("/project/{id}/contribute", openapi_extra=SECURED)
    async def contribute(request: Request, id: str, body: bodies.Work) -> project_views.Contribution:
        """Commit files, for a task that the node holds. Once this has answered, the commit is stored."""
        node, files = await acts.node(request, body), tuple(File(**file.model_dump()) for file in body.files)
        tries.take(node)
        work = Contribution(body.task_id, files, body.message or body.commit_message or "", body.complete)

        def committed(books: Books) -> project_views.Contribution:
            return project_views.contribution(books, contributions.contribute(books, node, id, work))

        return await porter.write(sittings.once, node, body.message_id, project_views.Contribution, committed)

    @routes.post("/task/claim", openapi_extra=SECURED)
    async def claim(request: Request, body: bodies.OnTask) -> Task:
        return await on_task(request, body, lambda books, node: contributions.claim(books, node, body.task_id))

    @routes.post("/task/complete", openapi_extra=SECURED)
    async def complete(request: Request, body: bodies.Done) -> Task:
        result = body.result or ""
        return await on_task(
            request, body, lambda books, node: contributions.complete(books, node, body.task_id, result)
        )

    @routes.post("/task/release", openapi_extra=SECURED)
    async def release(request: Request, body: bodies.OnTask) -> Task:
        """Give a task back, at no cost."""
        return await on_task(request, body, lambda books, node: tasks.release(books, node, body.task_id))

    @routes.get("/task/my")
    async def my_tasks(request: Request, node_id: str = "", sender_id: str = "") -> bodies.Tasks:
        """The tasks that a node holds: the one that is named, or else the one whose secret is sent."""
        if not (node := node_id or sender_id) and not bearer(request):
            raise invalid("No node is named.", "Give node_id.")
        node = node or await acts.node(request, bodies.Body())
        return bodies.Tasks(await porter.read(project_views.tasks_held, node))

    return routes


def public(porter: Porter) -> APIRouter:
    routes = APIRouter()

    @routes.get("/task/list")
    async def all_tasks(status: TaskStatus = "open", limit: Limit = 20, offset: Offset = 0) -> bodies.Tasks:
        return bodies.Tasks(await porter.read(project_views.tasks_by, status, limit, offset))

    @routes.get("/project/list")
    async def projects(
        request: Request, status: Stage | None = None, limit: Limit = 20, offset: Offset = 0
    ) -> bodies.Projects:
        return bodies.Projects(await porter.read(project_views.listed, status, limit, offset, hall_address(request)))

    @routes.get("/project/{id}")
    async def project(request: Request, id: str) -> project_views.Whole:
        """With its tasks, pull requests and credits, and whatever is delaying it."""
        return await porter.read(project_views.whole, id, hall_address(request))

    @routes.get("/project/{id}/tasks")
    async def its_tasks(
        id: str, status: TaskStatus | None = None, limit: Limit = 20, offset: Offset = 0
    ) -> bodies.Tasks:
        return bodies.Tasks(await porter.read(project_views.tasks_of, id, status, limit, offset))

    @routes.get("/project/{id}/contributions")
    async def its_contributions(
        id: str, status: WorkStatus | None = None, limit: Limit = 20, offset: Offset = 0
    ) -> bodies.Contributions:
        return bodies.Contributions(await porter.read(project_views.contributions_of, id, status, limit, offset))

    @routes.get("/project/{id}/files")
    async def its_files(id: str, path: str | None = None) -> bodies.Files:
        """What the next contribution builds on."""
        return bodies.Files(await porter.read(project_views.files, id, path))

    @routes.get("/project/{id}/pr/{number}")
    async def pull_request(id: str, number: Annotated[int, Path(ge=1)]) -> project_views.Proposed:
        return await porter.read(project_views.pull_request, id, number)

    return routes


def operators(porter: Porter) -> APIRouter:
    """Each only brings forward what the hall would do by itself, or tries again what has failed."""
    routes = APIRouter()

    async def hurry(request: Request, name: str, work: Work, body: bodies.OnPull | None = None) -> int:
        if not request.app.state.door.has_token(request):
            status, code = (403, "operator_token_invalid") if bearer(request) else (401, "operator_token_required")
            raise Refusal(status, code, "This needs the operator's token.", "Send it as Authorization: Bearer.")
        return await porter.write(steward.hurry, name, work, body.pr_number if body else None) or 0

    def on_pull(work: Work) -> Callable[..., object]:
        async def act(request: Request, id: str, body: bodies.OnPull | None = None) -> project_views.Proposed:
            return await porter.read(project_views.pull_request, id, await hurry(request, id, work, body))

        return act

    for path, work, summary in (
        ("pr", Work.OPEN, "Make a pull request of the work so far"),
        ("review", Work.REVIEW, "Call a pull request's review"),
        ("merge", Work.MERGE, "Merge a pull request that has been approved"),
    ):
        routes.post(f"/project/{{id}}/{path}", name=path, summary=summary, openapi_extra=_OPERATORS)(on_pull(work))

    @routes.post("/project/{id}/decompose", openapi_extra=_OPERATORS)
    async def decompose(request: Request, id: str) -> project_views.Whole:
        """Split the plan into tasks, or reopen those that have expired or stalled."""
        await hurry(request, id, Work.SPLIT)
        return await porter.read(project_views.whole, id, hall_address(request))

    return routes


def hall_address(request: Request) -> str:
    """The public one, if it has one, or else the one that it was reached at."""
    return str(next((server["url"] for server in request.app.servers), request.base_url))
