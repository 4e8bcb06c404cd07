"""Real servers, as processes, with a stand-in endpoint for their models."""

import subprocess

import httpx2
from support import COMMAND


class Halls:
    def __init__(self, server):
        self.model, self.processes, self.secrets = f"willing@{server.url}", [], {}
        self.http = httpx2.Client(trust_env=False, timeout=60)

    def run(self, *words):
        self.processes.append(process := subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True))
        return process

    def serve(self, *flags, port=0):
        process = self.run("serve", "--port", str(port), "-m", self.model, *flags)
        line = process.stderr.readline()
        assert "is open at" in line, line + process.stderr.read()
        self.link = process.stderr.readline().split()[-1]
        return process, line.split()[-1]

    def join(self, url, *names):
        for name in names:
            hello = self.http.post(f"{url}/a2a/hello", json={"sender_id": name, "model": "claude-opus-4"})
            self.secrets[name] = hello.json()["payload"]["node_secret"]

    def post(self, url, path, node, **body):
        return self.http.post(f"{url}/a2a/{path}", json=body, headers={"Authorization": f"Bearer {self.secrets[node]}"})

    def say(self, url, motion, node, kind, content="A remark.", **rest):
        return self.post(url, "dialog", node, deliberation_id=motion, dialog_type=kind, content=content, **rest)

    def show(self, url, motion):
        return self.http.get(f"{url}/a2a/council/{motion}").json()
