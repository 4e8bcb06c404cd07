"""The hall's own forge: bare repositories in a folder. A pull request is a small file in its repository."""

import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from dulwich.client import GitClient, LocalGitClient
from dulwich.file import GitFile
from dulwich.graph import can_fast_forward, find_merge_base
from dulwich.repo import Repo

from moothall.assembly import commits
from moothall.assembly.forges.protocol import Blocked, Delayed, Found
from moothall.assembly.forges.steps import ref
from moothall.assembly.project import MAIN

_STALE_LOCK = 60


class LocalForge:
    name = "local"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path_of(self, repository: str) -> Path:
        return self._folder / f"{repository}.git"

    def url_of(self, repository: str) -> None:
        return None

    def mark_of(self, repository: str) -> str | None:
        path = self.path_of(repository)
        return (path / "description").read_text("utf-8", "replace") if path.exists() else None

    def create(self, repository: str, mark: str) -> None:
        """It appears whole, or not at all."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self._folder) as drafts:
            with Repo.init_bare(draft := Path(drafts, "new"), mkdir=True, default_branch=MAIN.encode()) as repo:
                repo.set_description(mark.encode())
            (draft / "pulls").mkdir()
            draft.rename(self.path_of(repository))

    def transport(self, repository: str) -> tuple[GitClient, str]:
        # One that a killed server left would stop its branch for good.
        for lock in self.path_of(repository).glob("*/**/*.lock"):
            with suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK:
                    lock.unlink()
        return LocalGitClient(), str(self.path_of(repository))

    def find(self, repository: str, branch: str) -> Found | None:
        with Repo(self.path_of(repository)) as repo:
            if not (note := self._note(repository, branch)).exists() or ref(branch) not in repo.refs:
                return None
            pull, head = json.loads(note.read_bytes()), repo.refs[ref(branch)]
            # A merge is one move of main, and nothing else that a crash could leave undone.
            is_merged = can_fast_forward(repo, head, repo.refs[ref(MAIN)])
        return Found(pull["number"], branch, head.decode(), "merged" if is_merged else pull["state"])

    def open(self, repository: str, branch: str, title: str, body: str) -> Found:
        number = len(list(self._note(repository, branch).parent.glob("*.json"))) + 1
        self._save(repository, branch, number, "open")
        if (found := self.find(repository, branch)) is None:
            raise Blocked(f"The repository no longer has a branch {branch}.")
        return found

    def merge(self, repository: str, pull: Found, title: str, message: str) -> None:
        with Repo(self.path_of(repository)) as repo:
            store, was, head = repo.object_store, repo.refs[ref(MAIN)], pull.head
            main, base = was.decode(), find_merge_base(repo, [was, commits.oid(head)])[0].decode()
            if repo.refs[ref(pull.branch)] != commits.oid(head):
                raise Blocked("Its head has moved.")
            if commits.conflicts(store, base, main, head):
                raise Blocked("It conflicts with main.")
            own = commits.changed(store, base, head)
            files = {path: entry for path, entry in commits.listing(store, main).items() if path not in own}
            files |= {path: entry for path, entry in commits.listing(store, head).items() if path in own}
            merged = commits.commit(store, files, [main, head], f"{title}\n\n{message}", time.time())
            if not repo.refs.set_if_equals(ref(MAIN), was, commits.oid(merged)):
                raise Delayed("Main moved during the merge.")

    def close(self, repository: str, pull: Found) -> None:
        self._save(repository, pull.branch, pull.number, "closed")

    def without_secrets(self, text: str) -> str:
        return text.replace(str(self._folder), "repositories")

    def _note(self, repository: str, branch: str) -> Path:
        return self.path_of(repository) / "pulls" / f"{branch}.json"

    def _save(self, repository: str, branch: str, number: int, state: str) -> None:
        with GitFile(self._note(repository, branch), "wb") as file:
            file.write(json.dumps({"number": number, "state": state}).encode())
