"""Writes a round's prompts as files, for the host's sub-agents to read."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from moothall.core.verdict import Json
from moothall.models.protocol import Request
from moothall.models.relay import ticket
from moothall.services.prompt_directories import get_default_root, register_prompt_directory, remove_prompt_directories
from moothall.services.saving import replace_text

_CLOSING = "Use no tool and read no other file. Reply with one JSON object that fits this schema, and nothing else:"


class Handouts:
    """The files are inside the project, since a host's sub-agents may read nowhere else. Only their owner can."""

    def __init__(self, root: Path | None) -> None:
        self._root = root if root and os.access(root, os.W_OK) else get_default_root()
        self._written: set[str] = set()

    def write(self, decision: str, requests: Sequence[Request], *, hidden_from_git: bool) -> list[Json]:
        """Only the prompts that are still to be answered are left. One that was handed out before keeps its path."""
        folder = register_prompt_directory(decision, self._root)
        by_ticket = {ticket(request): request for request in requests}
        self._written.add(decision)
        if hidden_from_git:
            replace_text(folder / ".gitignore", "*\n", private=True)
        for file in folder.glob("*.md"):
            if file.stem not in by_ticket:
                file.unlink()
        seats = []
        for name, request in by_ticket.items():
            file = folder / f"{name}.md"
            # Indented, as some hosts cut a long line short.
            schema = json.dumps(request.schema, ensure_ascii=False, indent=1)
            replace_text(file, f"{request.shared}\n\n{request.prompt}\n\n{_CLOSING}\n{schema}\n", private=True)
            seats.append({"seat": request.seat, "ticket": name, "prompt_file": str(file), "schema": request.schema})
        return seats

    def remove(self, decision: str) -> None:
        """Whichever server wrote them."""
        remove_prompt_directories(decision)
        self._written.discard(decision)

    def remove_all(self) -> None:
        for decision in list(self._written):
            self.remove(decision)
