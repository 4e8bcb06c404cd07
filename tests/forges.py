"""The three forges, as the tests set them up: a folder, a real Gitea, and a stand-in for GitHub."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import httpx2
from support import eventually, unavailable

from moothall.services import home

_OUTSIDER = {f"GIT_{role}_{part}": "outsider" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def git(*words, cwd=None, check=True, **more):
    quiet = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_TERMINAL_PROMPT": "0", "NO_PROXY": "*", "no_proxy": "*"}
    env = os.environ | _OUTSIDER | quiet
    ran = subprocess.run(["git", *map(str, words)], cwd=cwd, env=env, capture_output=True, text=True, **more)
    assert ran.returncode == 0 or not check, ran.stderr
    return ran.stdout.strip() if check else ran


@dataclass
class Site:
    """A forge, as its owner reaches it."""

    kind: str = "local"
    url: str = ""
    organisation: str = ""
    token: str = ""
    server: object = None

    @property
    def config(self):
        table = f'[forge]\nkind = "{self.kind}"\nurl = "{self.url}"\norganisation = "{self.organisation}"\n'
        return table if self.url else ""

    def clone(self, name):
        folder = Path(tempfile.mkdtemp(dir="."))
        with_login = self.url.replace("://", f"://owner:{self.token}@") + f"/{self.organisation}"
        git("clone", f"{with_login if self.url else home.data_folder() / 'repositories'}/{name}.git", folder)
        return folder

    def push(self, name, branch, path, text):
        """What someone outside the hall might do."""
        git("checkout", branch, cwd=(folder := self.clone(name)))
        (folder / path).write_text(text)
        for words in (["add", "."], ["commit", "-m", "From outside"], ["push"]):
            git(*words, cwd=folder)

    def files(self, name):
        return git("ls-files", cwd=self.clone(name)).splitlines()

    def repositories(self):
        if self.kind == "gitea":
            return sorted(one["name"] for one in self.server.get(f"orgs/{self.organisation}/repos").json())
        folder = self.server.folder / self.organisation if self.url else home.data_folder() / "repositories"
        return sorted(path.stem for path in folder.glob("*.git"))

    def pulls(self, name):
        if self.kind == "gitea":
            return len(self.server.get(f"repos/{self.organisation}/{name}/pulls?state=all").json())
        if self.kind == "github":
            return len(self.server.pulls[name])
        return len(list(home.data_folder().glob(f"repositories/{name}.git/pulls/*")))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def gitea():
    """Gives a function that makes a new organisation on it."""
    if not (program := shutil.which("gitea")):
        unavailable("Gitea is not installed")
    # It does not run as root, and root's own folders may be closed to others.
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        url, ini = f"http://127.0.0.1:{port}", Path(folder, "app.ini")
        ini.write_text(
            f"WORK_PATH = {folder}\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\n"
            "DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n"
            "[security]\nINSTALL_LOCK = true\n[log]\nLEVEL = Error\n[cron.update_checker]\nENABLED = false\n"
            "[actions]\nENABLED = false\n[oauth2]\nENABLED = false\n[indexer]\nISSUE_INDEXER_TYPE = db\n"
        )
        if user:
            program = shutil.copy(program, folder)
            for path in (folder, ini):
                shutil.chown(path, user)
        how = {"user": user, "cwd": folder, "env": {"PATH": os.defpath, "HOME": folder, "USER": user or "owner"}}

        def run(*words):
            return subprocess.run([program, "-c", ini, *words], check=True, stdout=subprocess.PIPE, text=True, **how)

        run("migrate")
        login = ["--username", "owner", "--email", "owner@example.invalid", "--random-password", "--access-token"]
        token = (
            run("admin", "user", "create", *login, "--must-change-password=false").stdout.split("... ")[1].split()[0]
        )
        http = httpx2.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"}, trust_env=False)

        def is_up():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        def organisation():
            http.post("orgs", json={"username": (name := f"o{uuid4().hex[:8]}")}, timeout=60).raise_for_status()
            return Site("gitea", url, name, token, http)

        with subprocess.Popen([program, "-c", ini, "web"], stdout=subprocess.DEVNULL, **how) as server, http:
            try:
                eventually(is_up)
                yield organisation
            finally:
                server.kill()
