"""Tracks the directories in which the MCP server writes prompts, so that they can be removed after a crash."""

import os
import shutil
from pathlib import Path

import platformdirs

from moothall.intake.folders import HANDOUT_PREFIX, up_to_repository
from moothall.services import home
from moothall.services.saving import writing


def get_default_root() -> Path:
    return platformdirs.user_cache_path("moothall")


def register_prompt_directory(decision: str, root: Path) -> Path:
    """Returns the directory's path, after recording `root` for `remove_prompt_directories`."""
    index_path = _get_index_path(decision)
    if root not in _read_roots(decision):
        with writing(index_path):
            index_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with index_path.open("ab") as index:
                index.write(os.fsencode(root) + b"\0")
    return root / f"{HANDOUT_PREFIX}{decision}"


def remove_prompt_directories(decision: str) -> None:
    """Also looks in the current project, where a server with another MOOTHALL_HOME may have written them."""
    for root in {*_read_roots(decision), *up_to_repository(Path.cwd()), get_default_root()}:
        shutil.rmtree(root / f"{HANDOUT_PREFIX}{decision}", ignore_errors=True)
    _get_index_path(decision).unlink(missing_ok=True)


def _get_index_path(decision: str) -> Path:
    return home.data_folder() / "prompt-directories" / decision


def _read_roots(decision: str) -> list[Path]:
    path = _get_index_path(decision)
    return [Path(os.fsdecode(root)) for root in path.read_bytes().split(b"\0") if root] if path.exists() else []
