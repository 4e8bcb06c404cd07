"""A Gitea server."""

from moothall.assembly.forges.hosted import Hosted
from moothall.assembly.forges.protocol import Found
from moothall.assembly.project import MAIN


class Gitea(Hosted):
    @property
    def api(self) -> str:
        return f"{self._url}/api/v1"

    def create(self, repository: str, mark: str) -> None:
        self._create(repository, mark, default_branch=MAIN)

    def find(self, repository: str, branch: str) -> Found | None:
        answer = self._ask("GET", self._path(repository, "pulls", MAIN, branch), 404)
        return self._found(answer.json(), branch) if answer.is_success else None

    def merge(self, repository: str, pull: Found, title: str, message: str) -> None:
        body = {"Do": "merge", "head_commit_id": pull.head, "MergeTitleField": title, "MergeMessageField": message}
        self._merge("POST", repository, pull, body)
