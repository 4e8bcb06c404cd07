"""What GitHub and Gitea have in common. The token goes in a header to the configured address, and nowhere else."""

import threading
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from functools import partial
from typing import Any, ClassVar

import httpx2
import urllib3
from dulwich.client import GitClient, Urllib3HttpGitClient, default_urllib3_manager

from moothall.assembly.forges.protocol import Blocked, Delayed, Found
from moothall.assembly.project import MAIN
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.models.network import is_loopback

_SECONDS, _UNSTATED_WAIT = 30, 60
_GIT_USER = "x-access-token"


class Hosted(ABC):
    # Seconds between two requests that write.
    pause: ClassVar[float] = 0
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, url: str, organisation: str, token: str, *, private: bool) -> None:
        self._url, self._organisation, self._token, self._private = url.rstrip("/"), organisation, token, private
        self.name = f"{self._url}/{organisation}"
        headers = {"Authorization": f"Bearer {token}", "User-Agent": "moothall", **self.headers}
        # A redirect means that a repository has been moved, perhaps out of the organisation, so none is followed.
        self.http = httpx2.Client(base_url=self.api, headers=headers, timeout=_SECONDS, trust_env=not is_loopback(url))
        self._one_at_a_time = threading.Lock()
        self._limited_until = self._next_write = 0.0

    @property
    @abstractmethod
    def api(self) -> str: ...

    def url_of(self, repository: str) -> str:
        return f"{self.name}/{repository}"

    def mark_of(self, repository: str) -> str | None:
        answer = self._ask("GET", self._path(repository), 301, 307, 404)
        # The name of one that was renamed still leads to it.
        return None if answer.status_code == 404 else "" if answer.is_redirect else answer.json()["description"] or ""

    def transport(self, repository: str) -> tuple[GitClient, str]:
        # Without retries, redirects are not followed either.
        direct, proxied = partial(urllib3.PoolManager, retries=False), partial(urllib3.ProxyManager, retries=False)
        kinds: Json = {"pool_manager_cls": direct, "proxy_manager_cls": proxied}
        pool = direct() if is_loopback(self._url) else default_urllib3_manager(None, base_url=self._url, **kinds)
        login: Json = {"username": _GIT_USER, "password": self._token}
        client = Urllib3HttpGitClient(
            f"{self.name}/", pool_manager=pool, timeout=_SECONDS, thin_packs=False, quiet=True, **login
        )
        return client, f"{repository}.git"

    def open(self, repository: str, branch: str, title: str, body: str) -> Found:
        pull = {"title": title, "body": body, "head": branch, "base": MAIN}
        return self._found(self._ask("POST", self._path(repository, "pulls"), json=pull).json(), branch)

    def close(self, repository: str, pull: Found) -> None:
        self._ask("PATCH", self._path(repository, "pulls", pull.number), json={"state": "closed"})

    def without_secrets(self, text: str) -> str:
        for secret in (b64encode(f"{_GIT_USER}:{self._token}".encode()).decode(), self._token):
            text = text.replace(secret, "[the forge's token]")
        return text

    def _create(self, repository: str, mark: str, **more: object) -> None:
        """If the name has just been taken, this is put off, and the next try sees whose it is."""
        new = {"name": repository, "description": mark, "private": self._private, "auto_init": False}
        self._ask("POST", f"orgs/{self._organisation}/repos", json=new | more)

    def _merge(self, method: str, repository: str, pull: Found, body: Json) -> None:
        answer = self._ask(method, self._path(repository, "pulls", pull.number, "merge"), 405, 409, json=body)
        if answer.status_code == 405:
            raise Delayed(f"The forge is not ready to merge it: {self._reason(answer)}")
        if answer.status_code == 409:
            raise Blocked(f"The forge finds a conflict, or that its head has moved: {self._reason(answer)}")

    def _found(self, pull: Json, branch: str) -> Found:
        number, head = pull["number"], pull["head"]["sha"]
        return Found(number, branch, head, "merged" if pull.get("merged_at") else pull["state"], pull["html_url"])

    def _path(self, repository: str, *rest: object) -> str:
        return "/".join(["repos", self._organisation, repository, *map(str, rest)])

    def _ask(self, method: str, path: str, *expected: int, **request: Any) -> httpx2.Response:
        with self._one_at_a_time:
            if (left := self._limited_until - time.time()) > 0:
                raise Delayed("The forge's rate limit has been reached.", left)
            if method != "GET":
                time.sleep(max(self._next_write - time.monotonic(), 0))
            try:
                answer = self.http.request(method, path, **request)
            except httpx2.HTTPError as error:
                raise Delayed(f"The forge cannot be reached: {str(error) or type(error).__name__}") from None
            finally:
                self._next_write = self._next_write if method == "GET" else time.monotonic() + self.pause
            if answer.is_success or answer.status_code in expected:
                return answer
            wait = _wait(answer)
            self._limited_until = time.time() + wait
            raise Delayed(f"The forge answered {answer.status_code}: {self._reason(answer)}", wait)

    def _reason(self, answer: httpx2.Response) -> str:
        try:
            said = answer.json()
            details = (one.get("message") if isinstance(one, dict) else one for one in said.get("errors") or ())
            return one_line(" ".join(map(str, filter(None, [said["message"], *details]))))
        except ValueError, KeyError, AttributeError:
            return answer.reason_phrase


def _wait(answer: httpx2.Response) -> float:
    """How long a rate limit lasts, by the three rules in GitHub's documentation. It is 0 for any other error."""
    after, reset = (answer.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if after.isdecimal():
        return int(after)
    if answer.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    is_limit = answer.status_code == 429 or (answer.status_code == 403 and "rate limit" in answer.text.lower())
    return _UNSTATED_WAIT if is_limit else 0
