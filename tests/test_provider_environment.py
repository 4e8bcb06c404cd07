"""Environment variables that affect providers: empty values, proxies and xAI's key."""

import os
import select
import socket
import socketserver
import threading

import pytest
from adapter import build_request
from adapter import create_model as create_model

import moothall
from moothall import BadInput
from moothall.models import network, providers

pytestmark = pytest.mark.anyio

MODELS = ["endpoint-model", "openai:gpt-5", "anthropic:claude-sonnet-4-5", "google:gemini-2.5-pro", "xai:grok-4.3"]


class SocksHandler(socketserver.StreamRequestHandler):
    """SOCKS5 CONNECT without authentication. It connects only to `server.target`."""

    rbufsize = 0

    def handle(self):
        _, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(b"\x05\x00")
        request = self.rfile.read(10)
        self.server.destinations.append((socket.inet_ntoa(request[4:8]), int.from_bytes(request[8:])))
        with socket.create_connection(self.server.target) as upstream:
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            peers = {self.connection: upstream, upstream: self.connection}
            while True:
                for source in select.select(list(peers), [], [])[0]:
                    if not (data := source.recv(65_536)):
                        return
                    peers[source].sendall(data)


@pytest.fixture(autouse=True)
def remove_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def socks_proxy(server, monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SocksHandler) as proxy:
        proxy.daemon_threads, proxy.target, proxy.destinations = True, server.server_address, []
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("name", MODELS)
async def test_requests_use_a_socks_proxy(server, create_model, socks_proxy, monkeypatch, name):
    # Makes the stand-in server count as a remote host.
    monkeypatch.setattr(network, "_LOOPBACK_HOSTS", ())
    await create_model(name).reply(build_request())
    assert socks_proxy.destinations == [server.server_address]


@pytest.mark.parametrize("name", MODELS)
async def test_requests_to_loopback_bypass_the_proxy(server, create_model, socks_proxy, name):
    await create_model(name).reply(build_request())
    assert (socks_proxy.destinations, len(server.seen)) == ([], 1)


async def test_an_invalid_proxy_url_is_reported_without_its_credentials(create_model, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://account:secret@127.0.0.1:1080")
    with pytest.raises(BadInput, match=r"ALL_PROXY.*socks5://HOST:PORT") as raised:
        create_model("openai:gpt-5")
    assert "account" not in str(raised.value)


@pytest.mark.parametrize("value", ["", " "])
@pytest.mark.parametrize(
    ("name", "variable", "expected"),
    [
        ("openai:gpt-5", "OPENAI_BASE_URL", "https://api.openai.com/v1"),
        ("anthropic:claude-sonnet-4-5", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
        ("google:gemini-2.5-pro", "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
    ],
)
async def test_an_empty_url_variable_selects_the_default(create_model, monkeypatch, name, variable, expected, value):
    monkeypatch.setenv(variable, value)
    assert create_model(name).model.base_url.rstrip("/") == expected
    assert os.environ[variable] == value


@pytest.mark.parametrize("name", MODELS)
async def test_other_empty_variables_do_not_change_the_request(server, create_model, monkeypatch, name):
    await create_model(name).reply(build_request())
    for variable in (
        *("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"),
        *("GOOGLE_GENAI_API_VERSION", "SSL_CERT_FILE", "SSL_CERT_DIR", "ALL_PROXY", "HTTPS_PROXY"),
    ):
        monkeypatch.setenv(variable, "")
    await create_model(name).reply(build_request())
    assert server.seen[1] == server.seen[0]


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "deepseek", "xai"])
def test_an_empty_key_is_reported_as_missing(monkeypatch, provider):
    variable = f"{provider.upper()}_API_KEY"
    monkeypatch.setenv(variable, "")
    with pytest.raises(BadInput, match=f"needs {variable}"):
        providers.provider_model(f"{provider}:model")
    assert os.environ[variable] == ""


def test_xai_uses_its_openai_compatible_api(server, monkeypatch):
    monkeypatch.setattr(providers, "XAI_URL", server.url)
    monkeypatch.setenv("XAI_API_KEY", "xai-test-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    verdict = moothall.jury("Which?", ["a", "b"], models=["xai:grok-4.3"])
    seen = server.seen[0]
    assert verdict.choice == "a"
    assert verdict.usage.cost_usd > 0
    assert (seen.path, seen.headers["authorization"]) == ("/v1/chat/completions", "Bearer xai-test-key")
    assert "openai-organization" not in seen.headers
