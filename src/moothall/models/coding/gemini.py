"""Deletes the chat history that Gemini CLI writes for a seat. The CLI has no option to disable it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def get_state_directory() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME", "").strip() or Path.home()) / ".gemini"


def delete_history(call_directory: Path) -> None:
    """Deletes the history of `call_directory`, and of earlier calls whose directories no longer exist.

    Gemini CLI keeps one directory for each project under `tmp` and under `history`. Its `.project_root` file holds the
    path of that project, which for a seat is a child of the call's directory.
    """
    state_directory = get_state_directory()
    for marker in (*state_directory.glob("tmp/*/.project_root"), *state_directory.glob("history/*/.project_root")):
        # A concurrent call may delete the same directory.
        with suppress(OSError):
            owner = Path(os.fsdecode(marker.read_bytes()).strip()).parent
            if owner == call_directory or (owner.parent == call_directory.parent and not owner.exists()):
                shutil.rmtree(marker.parent)
