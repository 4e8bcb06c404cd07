"""What a forge must do. Each call blocks, and asks one thing; `steps.py` makes them safe to repeat."""

from dataclasses import dataclass
from typing import Literal, Protocol

from dulwich.client import GitClient

from moothall.core.errors import MoothallError


class Delayed(MoothallError):
    """It could not be done now, and will be tried again."""

    def __init__(self, problem: str, seconds: float = 0) -> None:
        super().__init__(problem)
        self.seconds = seconds


class Blocked(MoothallError):
    """It could be done only by force, so it waits for the operator."""


@dataclass(frozen=True)
class Found:
    """A pull request, as the forge has it."""

    number: int
    branch: str
    head: str
    state: Literal["open", "closed", "merged"]
    url: str | None = None


class Forge(Protocol):
    # Tells it from every other forge.
    name: str

    def url_of(self, repository: str) -> str | None: ...

    def mark_of(self, repository: str) -> str | None:
        """Its description, or None if there is no such repository."""

    def create(self, repository: str, mark: str) -> None: ...

    def transport(self, repository: str) -> tuple[GitClient, str]: ...

    def find(self, repository: str, branch: str) -> Found | None:
        """The pull request from that branch to main, in any state."""

    def open(self, repository: str, branch: str, title: str, body: str) -> Found: ...

    def merge(self, repository: str, pull: Found, title: str, message: str) -> None:
        """With a merge commit, and only if its head is still `pull.head`."""

    def close(self, repository: str, pull: Found) -> None: ...

    def without_secrets(self, text: str) -> str: ...
