"""Resolves the provider names and model aliases in Council of High Intelligence's seat maps."""

import re
import shutil
from collections.abc import Sequence

from moothall.core.errors import BadInput
from moothall.core.seat import id_of

# The coding CLI that accepts a provider's aliases. It has the name of the provider's model family.
_ALIAS_CLIS = {"anthropic": "claude", "google": "gemini"}
# One word with no version, such as `sonnet`, `opus[1m]` or `flash-lite`.
_ALIAS = re.compile(r"([a-z]+(?:-lite)?)(?:\[1m\])?")
# Providers that are CLIs for which Moothall has no adapter, and what replaces them.
_UNSUPPORTED_PROVIDERS = {
    "cursor_cli": "the model's own provider (openai, google, xai or anthropic) or openrouter",
    "antigravity": "google",
    "antigravity_cli": "google",
}


def resolve_model(provider: str, model_id: str, configured: Sequence[str], location: str, *, allow_cli: bool) -> str:
    """The name of a seat's model. With `allow_cli`, an alias may resolve to a coding CLI that is not configured."""
    name = f"{provider}:{model_id}"
    if name in configured:
        return name
    if replacement := _UNSUPPORTED_PROVIDERS.get(provider):
        raise BadInput(
            f"{location} has the provider {provider!r}, a CLI that Moothall cannot run. Use {replacement}, with that "
            "provider's model id. For a coding CLI, write `provider: cli` and `model: claude`, codex, gemini or "
            "opencode."
        )
    if provider == "xai" and f"grok:{model_id}" in configured:
        return f"grok:{model_id}"
    cli, alias = _ALIAS_CLIS.get(provider), _ALIAS.fullmatch(model_id.lower())
    if not (cli and alias):
        return name
    pattern = rf"(?<![a-z]){alias[1]}(?![a-z]|-lite)"
    matches = [
        model for model in configured if cli in id_of(model).lower() and re.search(pattern, id_of(model).lower())
    ]
    if matches:
        return min(matches, key=lambda model: not model.startswith(f"{provider}:"))
    cli_name = f"cli:{cli}:{alias[0]}"
    if allow_cli and shutil.which(cli):
        return cli_name
    alternative = f"install `{cli}` and log in" if allow_cli else f"add {cli_name} to them"
    raise BadInput(
        f"{location} has the alias {model_id!r}, which matches none of your configured models. Add a {cli} model with "
        f"that word in its id to your models, or {alternative}."
    )
