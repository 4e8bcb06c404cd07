"""Who may ask for what: the operator's token and cookie, the Host header, and requests from other sites."""

import hmac
import time
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Request
from starlette.datastructures import Headers
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moothall.assembly.bylaws import DAY
from moothall.assembly.refusal import Refusal
from moothall.services.operator_token import is_token
from moothall.web.acts import bearer
from moothall.web.answers import answer, is_for_agents

_SAFE = ("GET", "HEAD", "OPTIONS")
_SESSION_SECONDS = 30 * DAY
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Under `no-referrer` a browser would send our own forms with a null Origin.
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"referrer-policy": b"same-origin",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class Door:
    def __init__(self, token: str, host: str | None, public_url: str | None) -> None:
        """`host` is the name that the server listens on."""
        self._token = token
        self._public = urlsplit(public_url or "")
        self._names = {name.lower() for name in ("localhost", host, self._public.hostname) if name}
        # Browsers do not keep cookies apart by port, and one machine may have two halls.
        self._cookie = f"moothall_{self._signed('cookie')[:8]}"

    def has_token(self, request: Request) -> bool:
        return is_token(bearer(request), self._token)

    def is_operator(self, request: Request) -> bool:
        if bearer(request):
            return self.has_token(request)
        # A browser says where each of its forms came from, and `check` has looked at that.
        if request.method not in _SAFE and not {"origin", "sec-fetch-site"} & set(request.headers):
            return False
        until, _, proof = request.cookies.get(self._cookie, "").partition(".")
        return is_token(proof, self._signed(f"until {until}")) and int(until) > time.time()

    def check(self, request: Request) -> None:
        """Before any of the body is read."""
        headers, for_agents = request.headers, is_for_agents(request.scope["path"])
        # A foreign name is how another site's page gets a browser to treat this server as its own. An agent is no
        # browser, and may know the hall by any name.
        if not self._is_own(headers.get("host", "")) and (not for_agents or _is_browser(headers)):
            fix = "Use the address that `moothall serve` printed, or give it this one as --public-url."
            raise Refusal(400, "foreign_host", "The hall is not known by that name.", fix)
        if request.method not in _SAFE:
            if self._is_cross_site(headers):
                raise Refusal(403, "cross_site", "That came from another site.", "Use the hall's own page.")
            if not for_agents:
                self.require_operator(request)

    def require_operator(self, request: Request) -> None:
        if not self.is_operator(request):
            fix = "Open the link that `moothall serve` printed, or send its token as Authorization: Bearer."
            raise Refusal(401, "operator_token_required", "This needs the operator's token.", fix)

    def sign_in(self, request: Request) -> Response:
        """Right or wrong, the token leaves the address at once, and so no page is ever at an address that has it."""
        is_right = is_token(request.query_params["token"].strip(), self._token)
        rest = [(name, value) for name, value in request.query_params.multi_items() if name not in ("token", "denied")]
        query = urlencode(rest if is_right else [*rest, ("denied", "1")])
        # Two slashes would name another site.
        response = RedirectResponse(f"/{quote(request.scope['path'].lstrip('/'))}{query and '?'}{query}", 303)
        if is_right:
            until = int(time.time()) + _SESSION_SECONDS
            proof = f"{until}.{self._signed(f'until {until}')}"
            secure = self._public.scheme == "https" and request.url.hostname == self._public.hostname
            response.set_cookie(self._cookie, proof, _SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
        return response

    def sign_out(self) -> Response:
        response = RedirectResponse("/council", 303)
        response.delete_cookie(self._cookie)
        return response

    def _signed(self, text: str) -> str:
        return hmac.new(self._token.encode(errors="replace"), text.encode(errors="replace"), "sha256").hexdigest()

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # No one can point an address somewhere else, as they can a name.
            return "@" not in host and (name in self._names or bool(ip_address(name)))
        except ValueError:
            return False

    def _is_cross_site(self, headers: Headers) -> bool:
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        own = (f"http://{headers.get('host')}", f"{self._public.scheme}://{self._public.netloc}")
        return headers.get("origin") not in (None, *own)


def _is_browser(headers: Headers) -> bool:
    return bool({"origin", "referer", "sec-fetch-site"} & set(headers)) or "Mozilla/" in headers.get("user-agent", "")


async def operator_only(request: Request) -> None:
    """For the routers of all that is not public."""
    request.app.state.door.require_operator(request)


class Guarded:
    def __init__(self, app: ASGIApp, door: Door) -> None:
        self._app, self._door = app, door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = list(message.get("headers", ()))
                message["headers"] = [*own, *(_HEADERS.items() - {(name, _HEADERS.get(name)) for name, _ in own})]
            await send(message)

        request = Request(scope)
        try:
            self._door.check(request)
            signs_in = request.method == "GET" and not is_for_agents(scope["path"]) and "token" in request.query_params
            await (self._door.sign_in(request) if signs_in else self._app)(scope, receive, with_headers)
        except Refusal as refusal:
            await answer(request, refusal)(scope, receive, with_headers)
