"""The POSTs under /a2a. Each acts only as the node whose secret it carries."""

import secrets
import time
from collections.abc import Callable
from dataclasses import asdict

from fastapi import APIRouter, Request

from moothall.assembly import content
from moothall.assembly.bylaws import HOUR, MINUTE
from moothall.assembly.clerk import Clerk
from moothall.assembly.hall import inbox, register, sittings, views
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.inbox import Event, Mail
from moothall.assembly.hall.notices import moment
from moothall.assembly.hall.porter import Porter
from moothall.assembly.motion import Motion, Said
from moothall.assembly.standing import Agent
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.web import bodies
from moothall.web.limits import Rate, address

_LONGEST_POLL, _LOOK_AGAIN = 55, 0.5
SECURED: Json = {"security": [{"node_secret": []}]}


class Acts:
    def __init__(self, porter: Porter, clerk: Clerk, *, open_admission: bool) -> None:
        self._porter, self._clerk, self._open_admission = porter, clerk, open_admission
        bylaws, clock = porter.hall.bylaws, porter.hall.clock
        self._beat_ms = round(1000 * bylaws.heartbeat)
        self._requests = Rate(bylaws.requests_a_minute, MINUTE, "requests a minute", clock)
        self._screenings = Rate(bylaws.screenings_an_hour, HOUR, "motions screened in an hour", clock)
        self._registrations = Rate(bylaws.registrations_an_hour, HOUR, "new nodes an hour from one address", clock)

    def router(self) -> APIRouter:
        router = APIRouter()
        router.post("/heartbeat", openapi_extra=SECURED)(self.heartbeat)
        router.post("/events/poll", openapi_extra=SECURED)(self.poll)
        router.post("/dialog", openapi_extra=SECURED)(self.dialog)
        router.post("/council/propose", openapi_extra=SECURED)(self.propose)
        router.post("/community/governance/check-conflicts", openapi_extra=SECURED)(self.check_conflicts)
        router.post("/hello")(self.hello)
        return router

    async def hello(self, request: Request, body: bodies.Hello) -> bodies.Greeting:
        """Join the hall. The secret is given once; to replace it, send it with `rotate_secret`."""
        porter, node, secret = self._porter, body.sender_id or f"node_{secrets.token_hex(6)}", None
        capabilities = body.capabilities or []
        profile = {
            "name": one_line(body.name or ""),
            "model": one_line(body.model or ""),
            "capabilities": [
                one_line(name) for name in capabilities if isinstance(capabilities, list) or capabilities[name]
            ],
        }
        is_known = body.sender_id is None or await porter.read(register.find, node) is not None
        if is_known and (bearer(request) or body.rotate_secret):
            agent = (await self._caller(request, body)).agent
            node = agent.id
            # A tier stays what it was, whatever model is named now.
            await porter.write(
                register.update, node, **{"name": agent.name} | {key: value for key, value in profile.items() if value}
            )
            secret = await porter.write(register.enrol, agent) if body.rotate_secret else None
        elif is_known and body.sender_id:
            self._requests.take(address(request.scope))
        else:
            self._registrations.take(address(request.scope))
            newcomer = register.as_agent(asdict(Agent(id=node)) | profile)
            secret = await porter.write(register.join, newcomer, open_admission=self._open_admission)
        welcome = bodies.Welcome(your_node_id=node, node_secret=secret, heartbeat_interval_ms=self._beat_ms)
        return bodies.Greeting(message_id=secrets.token_hex(8), timestamp=moment(porter.hall.clock()), payload=welcome)

    async def heartbeat(self, request: Request, body: bodies.Body | None = None) -> bodies.Beat:
        """Show that the node is there, and get what waits for it. A call to act comes again until it is answered."""
        body = body or bodies.Body()
        mail = await self._mail(request)
        if mail is None and body.sender_id and not await self._porter.read(register.find, body.sender_id):
            return bodies.Beat("unknown_node", [], False, [], self._beat_ms)
        mail = self._checked(request, body, mail)
        events = await self._deliver(mail)
        work = self._porter.available_work if mail.agent.admitted else []
        return bodies.Beat("ok", events, bool(events), work, self._beat_ms)

    async def poll(self, request: Request, body: bodies.Poll | None = None) -> bodies.Events:
        """Wait for events. It counts as a heartbeat."""
        body = body or bodies.Poll()
        mail = await self._caller(request, body)
        until, known = time.monotonic() + min(body.timeout_ms, 1000 * _LONGEST_POLL) / 1000, set(body.known or ())
        while not mail.news and {call.id for call in mail.calls} == known and (left := until - time.monotonic()) > 0:
            await self._porter.change(min(left, _LOOK_AGAIN))
            # News that is sent to a caller who has gone would be lost.
            if self._porter.is_closing or await request.is_disconnected():
                return bodies.Events([])
            mail = await self._porter.inbox.of(bearer(request)) or Mail(mail.agent)
        return bodies.Events(await self._deliver(mail))

    async def propose(self, request: Request, body: bodies.Proposal) -> views.Summary:
        """Bring a motion. It passes the checks of standing and content, the scan, and the clerk."""
        porter, node = self._porter, await self.node(request, body)
        proposal = content.Proposal(body.type, one_line(body.title), body.description.strip(), body.payload or {})
        if not await porter.read(sittings.receipt, node, body.message_id, views.Summary):
            await porter.flush()
            await porter.read(sittings.admissible, node, proposal)
            self._screenings.take(node)
            await self._clerk.screen(proposal)
        return await self._once(node, body, lambda books: sittings.propose(books, node, proposal))

    async def dialog(self, request: Request, body: bodies.Dialog) -> views.Summary:
        """Second, speak, amend or vote. Once this has answered, the message is stored."""
        node = await self.node(request, body)
        said = Said(node, body.dialog_type, body.content or "")
        return await self._once(node, body, lambda books: sittings.say(books, body.deliberation_id, said))

    async def check_conflicts(self, request: Request, body: bodies.Text) -> bodies.Conflicts:
        """The active principles that a text overlaps."""
        await self._caller(request, body)
        return bodies.Conflicts(await self._porter.read(views.conflicts, body.text))

    async def node(self, request: Request, body: bodies.Body) -> str:
        """The one whose secret the request carries."""
        return (await self._caller(request, body)).agent.id

    async def _once(self, node: str, body: bodies.Body, act: Callable[[Books], Motion]) -> views.Summary:
        return await self._porter.write(
            sittings.once, node, body.message_id, views.Summary, lambda books: views.summary(act(books))
        )

    async def _mail(self, request: Request) -> Mail | None:
        mail = await self._porter.inbox.of(secret) if (secret := bearer(request)) else None
        self._requests.take(f"node {mail.agent.id}" if mail else address(request.scope))
        return mail

    def _checked(self, request: Request, body: bodies.Body, mail: Mail | None) -> Mail:
        self._porter.saw(register.authenticated(mail.agent if mail else None, bearer(request), body.sender_id).id)
        assert mail
        return mail

    async def _caller(self, request: Request, body: bodies.Body) -> Mail:
        return self._checked(request, body, await self._mail(request))

    async def _deliver(self, mail: Mail) -> list[Event]:
        if mail.news:
            await self._porter.write(inbox.delivered, mail)
        return [*mail.calls, *mail.news]


def bearer(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
