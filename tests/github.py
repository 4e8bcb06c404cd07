"""A stand-in for GitHub. Real git keeps its repositories, and each request must fit GitHub's own description."""

import json
import os
import re
import subprocess
import threading
from base64 import b64decode
from collections import defaultdict
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jsonschema
from forges import Site, git
from support import unavailable

TOKEN = "ghp_" + "standin" * 5


@cache
def description():
    if not (path := os.environ.get("GITHUB_OPENAPI")):
        unavailable("GITHUB_OPENAPI does not name api.github.com.json, from the npm package @octokit/openapi")
    return json.loads(Path(path).read_bytes())


def resolved(node):
    return description()["components"][(at := node["$ref"].split("/"))[2]][at[3]] if "$ref" in node else node


def check(method, path, query, body):
    """Returns the operation. It is stricter than GitHub, which passes over names that it does not know."""
    paths = description()["paths"]
    template = next(one for one in paths if re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", one), path))
    operation = paths[template][method.lower()]
    assert not operation.get("deprecated")
    known = {one["name"]: one for one in map(resolved, operation.get("parameters", [])) if one["in"] == "query"}
    for name, value in query.items():
        schema = known[name]["schema"]
        jsonschema.validate(int(value) if schema["type"] == "integer" else value, schema)
    if body is not None or operation.get("requestBody", {}).get("required"):
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.validate(body, schema | {"additionalProperties": False})
    return operation


class GitHub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, folder):
        description()
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.site = Site("github", self.url, "org", TOKEN, self)
        self.repos, self.pulls = {}, defaultdict(list)
        self.seen, self.wrong = [], []
        # Given the method and the path, it may return a (status, body, headers) to send instead.
        self.override = lambda method, path: None
        # Called when a request has had its effect, and is not yet answered.
        self.after = lambda method, path: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.wrong

    def handle_error(self, request, client_address):
        """A client that was killed is part of the test."""

    def git(self, name, *words, **more):
        return git(*words, cwd=self.folder / "org" / f"{name}.git", **more)

    def shown(self, name, pull):
        if pull["state"] == "open":
            pull["head"]["sha"] = self.git(name, "rev-parse", pull["head"]["ref"])
        return pull

    def answer(self, operation, parts, query, body):
        name = parts[2]
        match operation:
            case "repos/create-in-org" if body["name"] in self.repos:
                errors = [{"resource": "Repository", "code": "custom", "message": "name already exists"}]
                return 422, {"message": "Repository creation failed.", "errors": errors}
            case "repos/create-in-org":
                git("init", "--bare", "-b", "main", self.folder / "org" / f"{body['name']}.git")
                return 201, self.repos.setdefault(body["name"], body)
            case _ if name not in self.repos:
                return 404, {"message": "Not Found"}
            case "repos/get":
                return 200, self.repos[name]
            case "pulls/list":
                own = [one for one in self.pulls[name] if f"org:{one['head']['ref']}" == query["head"]]
                own = [self.shown(name, one) for one in own if query.get("state", "open") in ("all", one["state"])]
                return 200, (own if query.get("direction") == "asc" else own[::-1])[: int(query.get("per_page", 30))]
            case "pulls/create":
                if any((one["head"]["ref"], one["state"]) == (body["head"], "open") for one in self.pulls[name]):
                    return 422, {"message": "Validation Failed", "errors": [{"message": "It already exists."}]}
                number = len(self.pulls[name]) + 1
                pull = {"number": number, "state": "open", "merged_at": None, "head": {"ref": body["head"]}}
                self.pulls[name].append(pull | {"html_url": f"{self.url}/org/{name}/pull/{number}"})
                return 201, self.shown(name, self.pulls[name][-1])
        pull = self.shown(name, self.pulls[name][int(parts[4]) - 1])
        if operation == "pulls/update":
            pull.update(body)
            return 200, pull
        head = pull["head"]["sha"]
        if body.get("sha", head) != head:
            return 409, {"message": "Head branch was modified."}
        tree = self.git(name, "merge-tree", "--write-tree", "main", head, check=False)
        if pull["state"] != "open" or tree.returncode:
            return 405, {"message": "Pull Request is not mergeable"}
        words = ["-m", body["commit_title"], "-m", body["commit_message"]]
        merged = self.git(name, "commit-tree", tree.stdout.strip(), "-p", "main", "-p", head, *words)
        self.git(name, "update-ref", "refs/heads/main", merged)
        pull.update(state="closed", merged_at="2027-01-01T00:00:00Z")
        return 200, {"sha": merged, "merged": True}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        server, method, url = self.server, self.command, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        while self.headers.get("transfer-encoding") == "chunked" and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        scheme, _, login = self.headers.get("authorization", "").partition(" ")
        server.seen.append((method, self.path))
        if (b64decode(login).decode().partition(":")[2] if scheme == "Basic" else login) != TOKEN:
            answer = 401, {"message": "Bad credentials"}, {"WWW-Authenticate": 'Basic realm="GitHub"'}
        elif not (answer := server.override(method, url.path)):
            answer = (self.api if url.path.startswith("/api/v3/") else self.git)(url, body)
            server.after(method, url.path)
        status, data, headers = answer
        self.send_response(status)
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = serve

    def api(self, url, data):
        path, query, body = url.path.removeprefix("/api/v3"), dict(parse_qsl(url.query)), json.loads(data or "null")
        try:
            assert self.headers["User-Agent"] and self.headers["X-GitHub-Api-Version"]
            operation = check(self.command, path, query, body)
            status, answer = self.server.answer(operation["operationId"], path.split("/")[1:], query, body)
            assert str(status) in operation["responses"]
        except Exception as error:
            self.server.wrong.append((self.command, self.path, repr(error)))
            raise
        return status, answer, {}

    def git(self, url, body):
        cgi = {"GIT_PROJECT_ROOT": self.server.folder, "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "owner"}
        cgi |= {"PATH_INFO": url.path, "QUERY_STRING": url.query, "REQUEST_METHOD": self.command}
        cgi |= {
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "GIT_PROTOCOL": self.headers["git-protocol"] or "",
        }
        ran = subprocess.run(["git", "http-backend"], input=body, env=os.environ | cgi, capture_output=True)
        head, _, data = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), data, headers
