"""GitHub, or a GitHub Enterprise server."""

from typing import ClassVar
from urllib.parse import urlsplit

from moothall.assembly.forges.hosted import Hosted
from moothall.assembly.forges.protocol import Found
from moothall.assembly.project import MAIN


class GitHub(Hosted):
    # As its documentation asks, to stay under its secondary rate limits.
    pause = 1
    headers: ClassVar = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

    @property
    def api(self) -> str:
        host = urlsplit(self._url).netloc.lower()
        return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{self._url}/api/v3"

    def create(self, repository: str, mark: str) -> None:
        self._create(repository, mark, allow_merge_commit=True)

    def find(self, repository: str, branch: str) -> Found | None:
        # The hall's is the oldest from its branch, so there is never a second page to read.
        query = {"head": f"{self._organisation}:{branch}", "base": MAIN, "state": "all"}
        query |= {"sort": "created", "direction": "asc", "per_page": "1"}
        pulls = self._ask("GET", self._path(repository, "pulls"), params=query).json()
        return self._found(pulls[0], branch) if pulls else None

    def merge(self, repository: str, pull: Found, title: str, message: str) -> None:
        body = {"sha": pull.head, "merge_method": "merge", "commit_title": title, "commit_message": message}
        self._merge("PUT", repository, pull, body)
