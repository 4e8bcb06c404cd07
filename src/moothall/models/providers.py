"""Builds the pydantic-ai model for a provider or an endpoint, so that each is sent its own key and no other."""

import inspect
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings
lazy from openai import Omit
lazy from pydantic_ai.models.openai import OpenAIChatModel
lazy from pydantic_ai.profiles.openai import OpenAIModelProfile
lazy from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from moothall.core.errors import BadInput
from moothall.models.hosted import Hosted
from moothall.models.network import create_http_client
from moothall.models.reasoning import reasons_by_default
from moothall.models.transport import create_normalizing_client

XAI_URL = "https://api.x.ai/v1"
# These providers' SDKs do not accept an httpx2 client.
_PROVIDERS_WITH_OWN_CLIENT = ("cohere", "gateway", "github", "groq", "huggingface")
# pydantic-ai finds the profile of an endpoint's model by its `vendor/` prefix.
_VENDOR_BY_FAMILY = {
    "claude": "anthropic",
    "deepseek": "deepseek",
    "gemini": "google",
    "grok": "x-ai",
    "kimi": "moonshotai",
    "qwen": "qwen",
}
_environment_lock = threading.Lock()


def provider_model(name: str) -> Hosted:
    """`PROVIDER:MODEL`, with the key from that provider's usual variable."""
    provider_name, _, model_id = name.partition(":")
    if provider_name == "xai":
        # pydantic-ai's own xAI provider requires the gRPC SDK.
        if not (key := os.environ.get("XAI_API_KEY", "").strip()):
            raise _create_missing_variable_error(name, "XAI_API_KEY")
        profile = OpenAICompatibleProvider.model_profile(f"x-ai/{model_id}")
        return _create_chat_model("x-ai", model_id, XAI_URL, key, create_http_client(trust_env=True), profile, {})

    provider_class = _import_provider_class(name)
    client = create_normalizing_client(create_http_client(trust_env=True))

    def create_provider(provider_name: str) -> Provider[Any]:
        accepts_client = "http_client" in inspect.signature(provider_class).parameters
        if accepts_client and provider_name.partition("/")[0] not in _PROVIDERS_WITH_OWN_CLIENT:
            return provider_class(http_client=client)
        return infer_provider(provider_name)

    try:
        with _hide_empty_variables():
            model = infer_model(name, create_provider)
    except (UserError, ImportError) as error:
        if variable := re.search(r"Set the `(\w+)` environment variable", str(error)):
            raise _create_missing_variable_error(name, variable[1]) from error
        raise BadInput(f"{name} cannot be used: {error}") from error
    # By default OpenAI stores each response, including the evidence.
    openai_settings: Any = {"openai_store": False}
    is_openai = model.system == "openai"
    return Hosted(model, client, openai_settings if is_openai else {"extra_headers": _omit_openai_headers(model)})


def endpoint_model(
    model_id: str, url: str, key: str | None, client: httpx2.AsyncClient, *, temperature: float | None = None
) -> Hosted:
    """A model on an OpenAI-compatible chat endpoint. With no key, no Authorization header is sent."""
    host = urlsplit(url).hostname or ""
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        may_tokenize_special_tokens_in_content=True,
        thinking_enabled_by_default=reasons_by_default(_find_family_profile(model_id)),
        # OpenAI's reasoning models accept only `max_completion_tokens`, and many other servers only `max_tokens`.
        openai_chat_supports_max_completion_tokens=host.endswith(("api.openai.com", ".azure.com")),
    )
    settings: ModelSettings = {} if temperature is None else {"temperature": temperature}
    return _create_chat_model("endpoint", model_id, url, key, client, profile, settings)


def _create_chat_model(
    provider_name: str,
    model_id: str,
    url: str,
    key: str | None,
    client: httpx2.AsyncClient,
    profile: ModelProfile | None,
    settings: ModelSettings,
) -> Hosted:
    client = create_normalizing_client(client)
    with _hide_empty_variables():
        provider = OpenAICompatibleProvider(
            provider_name, base_url=url, api_key=key, http_client=client, profile=lambda _: profile
        )
    model = OpenAIChatModel(model_id, provider=provider)
    headers: dict[str, Any] = _omit_openai_headers(model) | {"Authorization": f"Bearer {key}" if key else Omit()}
    return Hosted(model, client, {**settings, "extra_headers": headers})


def _import_provider_class(name: str) -> Callable[..., Provider[Any]]:
    provider_name = name.partition(":")[0]
    try:
        return infer_provider_class(provider_name)
    except ImportError as error:
        raise BadInput(f"{name} needs another package. {error}") from error
    except (ValueError, UserError) as error:
        raise BadInput(
            f"Unknown provider {provider_name!r} in {name!r}. Use one such as anthropic, openai, google, openrouter, "
            "deepseek, xai or ollama; MODEL@URL for any OpenAI-compatible server; or local."
        ) from error


def _create_missing_variable_error(name: str, variable: str) -> BadInput:
    return BadInput(f"{name} needs {variable}. Set that variable, or run `moothall setup`.")


def _find_family_profile(model_id: str) -> ModelProfile:
    name = model_id.lower().rpartition("/")[2]
    vendor = next((vendor for family, vendor in _VENDOR_BY_FAMILY.items() if name.startswith(family)), None)
    return OpenAICompatibleProvider.model_profile(f"{vendor}/{name}" if vendor else name) or {}


@contextmanager
def _hide_empty_variables() -> Iterator[None]:
    """The SDKs read `os.environ` in their constructors, and use an empty value as a URL, key or certificate path."""
    with _environment_lock:
        empty = {name: value for name, value in os.environ.items() if not value.strip()}
        for name in empty:
            del os.environ[name]
        try:
            yield
        finally:
            for name, value in empty.items():
                os.environ.setdefault(name, value)


def _omit_openai_headers(model: Model) -> dict[str, Any]:
    """OpenAI's SDK adds headers from OPENAI_* variables to every request, including requests to other providers."""
    client = getattr(model, "client", None)
    if client is None or type(client).__name__ != "AsyncOpenAI":
        return {}
    custom = re.findall(r"^\s*([\w-]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.MULTILINE)
    headers: dict[str, Any] = {name.title(): Omit() for name in (*custom, "OpenAI-Organization", "OpenAI-Project")}
    if "Authorization" in headers:
        headers["Authorization"] = f"Bearer {client.api_key}"
    return headers
