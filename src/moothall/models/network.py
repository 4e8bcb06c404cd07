"""URL validation, and HTTP clients that follow the proxy settings in the environment."""

import ssl
from functools import cache
from urllib.parse import urlsplit

import httpx2

from moothall.core.errors import BadInput

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")


def check_url(url: str) -> None:
    """An address goes into the record and into notices, so it may not hold a key. The error does not repeat it."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        usable = False
    if not usable or " " in url:
        raise BadInput("An endpoint's address must look like http://HOST:PORT/v1. Correct it.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise BadInput("An endpoint's address may hold no password or query. Name its key's variable in your config.")


def is_loopback(url: str) -> bool:
    """Requests to a loopback host bypass any proxy in the environment."""
    return urlsplit(url).hostname in {host.strip("[]") for host in _LOOPBACK_HOSTS}


def http_client(url: str) -> httpx2.AsyncClient:
    return create_http_client(trust_env=not is_loopback(url))


def create_http_client(*, trust_env: bool) -> httpx2.AsyncClient:
    """With `trust_env`, the client uses the environment's proxy for every host except loopback."""
    try:
        return httpx2.AsyncClient(
            trust_env=trust_env,
            mounts={f"all://{host}": None for host in _LOOPBACK_HOSTS},
            # The caller limits concurrency. The library's default is 100 connections.
            limits=httpx2.Limits(max_connections=None),
            verify=_load_ssl_context(trust_env),
        )
    except ValueError, httpx2.InvalidURL:
        # The library's message contains the proxy URL, which may include credentials.
        raise BadInput(
            "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY has an invalid URL. "
            "Use http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT."
        ) from None


@cache
def _load_ssl_context(trust_env: bool) -> ssl.SSLContext:
    """Cached, because loading the CA certificates takes more CPU time than the rest of a decision."""
    return httpx2.create_ssl_context(trust_env=trust_env)
