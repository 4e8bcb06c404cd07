"""Deciding, and reading decisions, as JSON under /api."""

import asyncio
from base64 import b64decode
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from moothall.core.errors import BadInput
from moothall.core.events import Outcome
from moothall.core.limits import SEARCHED_CHARS
from moothall.core.question import Evidence
from moothall.core.seat import Effort
from moothall.core.verdict import Json, Result, Status, Verdict
from moothall.intake.evidence import Upload
from moothall.procedures.poll.tally import check_max_error
from moothall.render.facts import in_full
from moothall.render.rounds import rounds_of
from moothall.services import archive, home
from moothall.services.bureau import Bureau, Order, Standing
from moothall.services.dates import due_by
from moothall.services.outcomes import record_outcome, withdraw_outcome
from moothall.services.rehearsal import Estimate
from moothall.services.rules import Procedure, Rules
from moothall.store.record import NONE, Due, Search, Summary

LONGEST_SEARCH = 200
_Wait = Annotated[float, Query(ge=0, le=55, description="Seconds to wait for a running decision to end.")]
_WORDS = f"Words of the choice or of the question's first {SEARCHED_CHARS} characters, or an id."
_Limit = Annotated[int, Query(ge=1, le=1000)]


async def _search(
    q: Annotated[str, Query(max_length=LONGEST_SEARCH, description=_WORDS)] = "",
    procedure: str = "",
    status: Annotated[str, Query(description=f"`{NONE}` for those with no verdict.")] = "",
    outcome: Annotated[str, Query(description=f"`{NONE}` for those with no outcome.")] = "",
    before: Annotated[str, Query(description="The last id of the page before.")] = "",
) -> Search:
    return Search(words=q, procedure=procedure, status=status, outcome=outcome, before=before)


Searching = Annotated[Search, Depends(_search)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TextEvidence(_Body):
    name: str = Field(max_length=1000)
    text: str


class FileEvidence(_Body):
    name: str = Field(max_length=1000)
    base64: str = Field(description="Text in any usual encoding, PDF or docx.")

    def upload(self) -> Upload:
        # Pydantic's own type drops what is not in the alphabet, which would garble a file in silence.
        try:
            return Upload(self.name, b64decode("".join(self.base64.split()), validate=True))
        except ValueError:
            raise BadInput(f"{self.name!r} is not in base64. Use the standard alphabet, with padding.") from None


class Asking(_Body):
    procedure: Procedure = "jury"
    question: str
    options: list[str] = []
    evidence: list[TextEvidence] = []
    files: list[FileEvidence] = []
    rules: Rules = Field(default_factory=Rules)
    models: list[str] = Field(default=[], description="Among those that the operator configured or gave to `serve`.")
    effort: Effort | None = None
    max_cost: float | None = None
    lang: str | None = None
    seed: int | None = Field(default=None, ge=0, lt=2**63)

    def order(self) -> Order:
        # The rules take a zero for a field that was not given, and this one would then be no bound at all.
        check_max_error(self.rules.max_error)
        texts = [Evidence(part.name, part.text) for part in self.evidence]
        given = {name: value for name, value in self if name not in ("evidence", "files")}
        return Order(**given, evidence=[*texts, *(file.upload() for file in self.files)])


class Happened(_Body):
    result: Result | None = None
    correct: str | None = Field(default=None, description="The label of the option that proved right.")
    note: str = ""


@dataclass(frozen=True)
class CastBallot:
    step: str
    seat: str
    model: str
    ballot: Json


@dataclass(frozen=True, kw_only=True)
class Decision(Verdict):
    """What `moothall show --json` prints."""

    ballots: list[CastBallot]
    outcome: Outcome | None


@dataclass(frozen=True)
class Pending:
    """One that is unfinished is not running in this server: it was stopped, or another process holds it."""

    id: str
    status: Literal["running", "unfinished"]
    awaited: list[str]
    ballots: list[CastBallot]
    failure: str | None


@dataclass(frozen=True)
class Decisions:
    decisions: list[Summary]


@dataclass(frozen=True)
class DueChecks:
    due: list[Due]


def router(bureau: Bureau) -> APIRouter:
    routes = APIRouter()
    # 200 has the verdict, and 202 says that there is none yet.
    either: Json = {"response_model": Decision | Pending, "responses": {202: {"model": Pending}}}

    @routes.post("/decisions", **either)
    async def decide(
        body: Asking,
        response: Response,
        wait: _Wait = 0,
        idempotency_key: Annotated[str | None, Header(description="The same key and body are paid for once.")] = None,
    ) -> Json:
        """Put a question to a panel. It goes on whether or not the caller stays."""
        return _shown(await bureau.standing(await bureau.open(body.order(), idempotency_key), wait), response)

    @routes.post("/estimates")
    async def estimate(body: Asking) -> Estimate:
        """The seats, calls, tokens and price, with no call made."""
        return (await bureau.estimate(body.order()))[1]

    @routes.get("/decisions")
    async def listed(search: Searching, limit: _Limit = 20) -> Decisions:
        """The newest first."""
        return Decisions(await bureau.latest(limit, search))

    @routes.get("/decisions/{id}", **either)
    async def decision(id: str, response: Response, wait: _Wait = 0) -> Json:
        return _shown(await bureau.standing(id, wait), response)

    @routes.get("/decisions/{id}/audit")
    def audit(id: str) -> archive.Audit:
        """Recount its ballots and check its chain. It holds if there are no problems."""
        return archive.verify(id)

    @routes.post("/decisions/{id}/resume", **either)
    async def resume(id: str, response: Response, wait: _Wait = 0, spare: str = "", model: str = "") -> Json:
        """Go on with one that was stopped or had absent seats. `model` takes over those seats."""
        return _shown(await bureau.standing(await bureau.resume(id, spare=spare, model=model), wait), response)

    @routes.post("/decisions/{id}/stop", **either)
    async def stop(id: str, response: Response) -> Json:
        """Ask no more, and count what is in."""
        return _shown(await bureau.stop(id), response)

    @routes.post("/decisions/{id}/outcome")
    async def outcome(id: str, body: Happened) -> Outcome:
        """Record what came of it. Either of `result` and `correct` is enough."""
        return (await asyncio.to_thread(record_outcome, id, body.result, body.correct, body.note))[0]

    @routes.delete("/decisions/{id}/outcome", status_code=204)
    def delete_outcome(id: str) -> None:
        """Withdraw its outcome."""
        withdraw_outcome(id)

    @routes.get("/due")
    def due(within: Annotated[int, Query(ge=0, le=36_500)] = 0, limit: _Limit = 100) -> DueChecks:
        """The tests and kill criteria whose dates have come, or will within so many days."""
        return DueChecks(home.record().due(due_by(within), limit))

    return routes


def _shown(now: Standing, response: Response) -> Json:
    full = in_full(now.stored.id, now.minutes)
    if now.status in list(Status):
        return full
    response.status_code = 202
    awaited = [seat for one in rounds_of(now.minutes) for seat in one.awaited]
    return full | {"status": now.status, "awaited": awaited, "failure": now.failure or None}
