"""Where each coding agent keeps its MCP servers and its skills, and what its entry for a server looks like."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from moothall.core.verdict import Json
from moothall.services.install.variables import ServerVariables


@dataclass(frozen=True, kw_only=True)
class Host:
    # Of several files, the first that exists is used, or else the last.
    project_files: tuple[str, ...]
    user_files: Callable[[], Sequence[Path]]
    table: str
    # From the command, and the variables that the server needs.
    entry: Callable[[list[str], ServerVariables], Json]
    project_skills: str = ".agents/skills"
    user_skills: Callable[[], Path] = lambda: Path.home() / ".agents/skills"
    # What comes before a skill's name, to call it.
    sign: str = "/"


def _folder(variable: str, default: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def format_reference(variable: str) -> str:
    """Gemini CLI's syntax for the value of `variable`, or an empty string if it is unset."""
    return f"${{{variable}:-}}"


def _command(words: list[str]) -> Json:
    return {"command": words[0], "args": words[1:]}


HOSTS = {
    "claude": Host(
        project_files=(".mcp.json",),
        user_files=lambda: [_folder("CLAUDE_CONFIG_DIR") / ".claude.json"],
        table="mcpServers",
        entry=lambda words, _: {"type": "stdio", **_command(words)},
        project_skills=".claude/skills",
        user_skills=lambda: _folder("CLAUDE_CONFIG_DIR", ".claude") / "skills",
    ),
    # Codex and Gemini CLI filter a server's environment. The other two hosts pass it on.
    "codex": Host(
        project_files=(".codex/config.toml",),
        user_files=lambda: [_folder("CODEX_HOME", ".codex") / "config.toml"],
        table="mcp_servers",
        entry=lambda words, variables: _command(words) | {"env_vars": variables.list_for_codex()},
        sign="$",
    ),
    "gemini": Host(
        project_files=(".gemini/settings.json",),
        user_files=lambda: [_folder("GEMINI_CLI_HOME") / ".gemini/settings.json"],
        table="mcpServers",
        entry=lambda words, variables: (
            _command(words) | {"env": {name: format_reference(name) for name in variables.list_for_gemini()}}
        ),
    ),
    "opencode": Host(
        project_files=("opencode.jsonc", "opencode.json"),
        user_files=lambda: [
            _folder("XDG_CONFIG_HOME", ".config") / "opencode" / name for name in ("opencode.jsonc", "opencode.json")
        ],
        table="mcp",
        entry=lambda words, _: {"type": "local", "command": words},
    ),
}
