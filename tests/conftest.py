import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from hypothesis import settings
from standin import StandIn
from support import unavailable

from moothall.chamber import caller, limiter
from moothall.cli import run

settings.register_profile("quick", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has its own record, config and folder, and sees none of the user's keys or endpoints."""
    for name in list(os.environ):
        if name.startswith(("MOOTHALL_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "OLLAMA_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    monkeypatch.setenv("MOOTHALL_HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr(caller, "FIRST_PAUSE", 0.001)
    limiter.get_limiter.cache_clear()
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return home


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def config(home):
    def write(text, encoding="utf-8"):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_bytes(text.encode(encoding))

    return write


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    def command(*arguments, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        code = run([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def cluster():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found or sys.platform == "win32":
        unavailable("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    # PostgreSQL does not run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, "-D", f"{folder}/data", *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses=", "start")
        yield folder
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def postgresql(cluster, monkeypatch):
    """An empty database of the test's own."""
    name = f"test_{uuid4().hex}"
    with psycopg.connect(host=cluster, user="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("MOOTHALL_DATABASE_URL", url := f"postgresql://postgres@/{name}?host={cluster}")
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    if request.param == "postgresql":
        request.getfixturevalue("postgresql")
