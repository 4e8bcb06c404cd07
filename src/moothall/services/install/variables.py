"""Selects the environment variables that a host must pass to the MCP server. Only their names are written."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from moothall.core.seat import provider_of
from moothall.models.coding import environment
from moothall.services.model_ranking import TABLE
from moothall.services.settings import Settings

BASE_URL_VARIABLES = frozenset(row["url_env"] for row in TABLE["providers"].values() if "url_env" in row)
_PROXY_VARIABLES = environment.TABLE["proxy_variables"]
# Providers whose variables do not start with the provider's name.
_PREFIXES = {"local": "HF_", "bedrock": "AWS_"}


@dataclass(frozen=True)
class ServerVariables:
    # The variables that hold the keys of the configured models.
    keys: frozenset[str]
    # Addresses, proxies, certificates and directories. An empty value is not a valid one.
    optional: frozenset[str]

    def list_for_codex(self) -> list[str]:
        """Codex passes only the listed variables, and omits those that are unset."""
        return sorted(self.keys | self.optional)

    def list_for_gemini(self) -> list[str]:
        """Gemini CLI passes a listed variable that is unset as an empty string, so only those now set are listed.

        It removes a proxy variable only if its URL has a password. Other proxy variables are not listed, because an
        empty `https_proxy` would override `HTTPS_PROXY` for another user of the same file.
        """
        values = {name: os.environ.get(name, "").strip() for name in self.optional}
        needed = (name for name, value in values.items() if ("@" in value if name in _PROXY_VARIABLES else value))
        return sorted(self.keys.union(needed))


def find_server_variables(settings: Settings) -> ServerVariables:
    keys = [endpoint.api_key_env for endpoint in settings.endpoints.values()]
    optional = [*_PROXY_VARIABLES, *environment.TABLE["certificate_variables"]]
    optional += (name for name in os.environ if re.fullmatch(r"MOOTHALL_\w+|OLLAMA_\w+|XDG_\w+_HOME|CODEX_HOME", name))
    for provider in set(map(provider_of, settings.allowed)):
        if provider.startswith("cli:"):
            optional += environment.get_inherited_names(provider.removeprefix("cli:"))
            continue
        # `openai-chat` reads the variables of `openai`.
        vendor = provider.partition("-")[0]
        row = TABLE["providers"].get(vendor, {})
        keys += row.get("keys", ())
        optional.append(row.get("url_env"))
        optional += (name for name in os.environ if name.startswith(_PREFIXES.get(vendor, f"{vendor.upper()}_")))
    return ServerVariables(_filter_names(keys), _filter_names(optional))


def _filter_names(names: Iterable[str | None]) -> frozenset[str]:
    """Drops anything that is not a variable name, such as a key that was pasted into `api_key_env`."""
    return frozenset(
        name for name in names if name and (name in _PROXY_VARIABLES or re.fullmatch(r"[A-Z_][A-Z0-9_]*", name))
    )
