"""The CLI table, and the environment variables that a coding CLI inherits."""

import os
import tomllib
from importlib.resources import files

TABLE = tomllib.loads(files(__package__).joinpath("clis.toml").read_text("utf-8"))


def get_inherited_names(cli: str) -> list[str]:
    """The variables besides `TABLE["system_variables"]` that `cli` needs to find its login and its provider."""
    inherited = TABLE["clis"].get(cli, {}).get("inherits", ())
    return [*TABLE["proxy_variables"], *TABLE["certificate_variables"], *TABLE["session_variables"], *inherited]


def get_inherited_environment(cli: str) -> dict[str, str]:
    """Empty variables count as unset: an MCP host passes an unset variable as an empty string."""
    names = (*TABLE["system_variables"], *get_inherited_names(cli))
    return {name: os.environ[name] for name in names if os.environ.get(name, "").strip()}
