"""Stores the gate's record, encrypted and authenticated, in comments on its pull request.

Other storage does not work: `pull_request_target` cannot write the cache, a pull request's own workflow can, and
"Re-run all jobs" removes a run's artifacts. A fork can post a comment, but neither as the bot nor with the key.
"""

import hashlib
import json
import lzma
import re
import secrets
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import httpx2
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from moothall.core.errors import RecordError
from moothall.core.events import Replied
from moothall.core.verdict import Json

_AUTHOR = "github-actions[bot]"
_PAGE_SIZE = 100
# GitHub accepts 65,536 characters in a comment.
_PART_CHARS = 64_000
_MAX_PART_COUNT = 20
_NONCE_BYTES = 12


@dataclass(frozen=True, kw_only=True)
class RecordScope:
    """A stored record is valid only for the same values of all these fields."""

    repository_id: str
    pull_number: int
    # The event, the workflow's path and the job.
    job: str


class PullRequestRecord:
    def __init__(self, client: httpx2.Client, scope: RecordScope, secret: str, database_path: Path) -> None:
        """The base URL of `client` is the repository's API URL."""
        self._client = client
        self._comments_path = f"issues/{scope.pull_number}/comments"
        self._database_path = database_path
        # Holds the digest of the restored database. It exists only if `restore` could list the comments.
        self._digest_path = database_path.with_suffix(".restored")
        salt = json.dumps([scope.repository_id, scope.pull_number, scope.job]).encode()
        self._cipher = AESGCM(hashlib.scrypt(secret.encode(), salt=salt, n=2**14, r=8, p=1, dklen=32))
        self._marker = f"<!-- moothall-record {hashlib.sha256(scope.job.encode()).hexdigest()[:16]} -->"

    def restore(self) -> None:
        """Writes the stored database, if there is one. Raises RecordError if it is not authentic."""
        if self._database_path.exists():
            # An earlier use of the action in this job has already restored it.
            return
        comments = self._list_comments()
        self._digest_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._digest_path.write_text("")
        if not comments:
            return
        parts = (part for comment in comments for part in re.findall(r"<!-- data (\S+) -->", comment["body"]))
        try:
            sealed = b64decode("".join(parts))
            database = lzma.decompress(self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None))
        except (InvalidTag, ValueError) as error:
            raise RecordError("It was edited, or was written with another record-key.") from error
        self._database_path.write_bytes(database)
        self._digest_path.write_text(hashlib.sha256(database).hexdigest())

    def save(self) -> None:
        """Stores the database if it has changed. After a failed listing in `restore`, the stored one is kept."""
        if not (self._digest_path.exists() and self._database_path.exists()):
            return
        with closing(sqlite3.connect(self._database_path)) as connection:
            has_reply = connection.execute("SELECT 1 FROM events WHERE kind = ?", [Replied.kind]).fetchone()
            database = connection.serialize()
        if not has_reply or hashlib.sha256(database).hexdigest() == self._digest_path.read_text():
            return
        nonce = secrets.token_bytes(_NONCE_BYTES)
        text = b64encode(nonce + self._cipher.encrypt(nonce, lzma.compress(database), None)).decode()
        parts = [text[start : start + _PART_CHARS] for start in range(0, len(text), _PART_CHARS)]
        if len(parts) > _MAX_PART_COUNT:
            raise RecordError(
                f"It needs {len(parts)} comments, and the limit is {_MAX_PART_COUNT}. Set MOOTHALL_DATABASE_URL."
            )
        self._write_comments(parts)

    def _list_comments(self) -> list[Json]:
        """This job's comments, in order of creation. A copy by another author could replay an older record."""
        comments: list[Json] = []
        for page in count(1):
            response = self._client.get(self._comments_path, params={"per_page": _PAGE_SIZE, "page": page})
            comments += (listed := response.raise_for_status().json())
            if len(listed) < _PAGE_SIZE:
                break
        return [
            comment
            for comment in comments
            if (comment["user"] or {}).get("login") == _AUTHOR and comment["body"].startswith(self._marker)
        ]

    def _write_comments(self, parts: list[str]) -> None:
        """Existing comments are edited, which sends no notification."""
        paths = [f"issues/comments/{comment['id']}" for comment in self._list_comments()]
        for index, part in enumerate(parts):
            caption = f"Moothall's encrypted record, part {index + 1} of {len(parts)}. Reruns read their verdict here."
            method, path = ("PATCH", paths[index]) if index < len(paths) else ("POST", self._comments_path)
            body = f"{self._marker}\n{caption}\n<!-- data {part} -->"
            self._client.request(method, path, json={"body": body}).raise_for_status()
        for path in paths[len(parts) :]:
            self._client.delete(path).raise_for_status()
