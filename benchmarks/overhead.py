"""Times what Moothall itself adds, through each interface, against a stand-in endpoint that answers at once.

Usage: python benchmarks/overhead.py
"""

import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2
from anyio.from_thread import start_blocking_portal
from endpoint import endpoint
from mcp import Client, StdioServerParameters
from pages import store_copies

import moothall
from moothall.models.catalogue import Catalogue
from moothall.services import home
from moothall.services.operator_token import operator_token
from moothall.store.tables import texts

ROOT, PROGRAM = Path(__file__).parent.parent, str(Path(sys.executable).with_name("moothall"))
QUESTION, OPTIONS = "Which hash for passwords?", ["a", "b"]
PROCEDURES = ("jury", "council", "vote", "poll")
_lot = random.Random(0)


def milliseconds(work, times=7, form=",.0f"):
    work()
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return f"{statistics.median(seconds) * 1000:{form}}"


def table(*head):
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    return lambda *cells: print(f"| {' | '.join(cells)} |", flush=True)


def command(*words, stdin=""):
    return subprocess.run([PROGRAM, *words], input=stdin, text=True, capture_output=True, check=True).stdout


def notes(kilobytes):
    """Never the same twice, so that no decision finds its evidence, or its verdict, in the record."""
    body = "".join(f"Request {number} to the login page took {number % 97} ms.\n" for number in range(23 * kilobytes))
    Path("notes.txt").write_text(text := f"Log {_lot.random()}\n{body}")
    return text


@contextmanager
def interfaces():
    """Each takes a procedure and its evidence, which is also in notes.txt, and gives the choice."""
    server = subprocess.Popen([PROGRAM, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True)
    client = Client(StdioServerParameters(command=PROGRAM, args=["mcp"], env=dict(os.environ)))
    with server, start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        login = {"Authorization": f"Bearer {operator_token()}"}
        http = httpx2.Client(base_url=server.stderr.readline().split()[-1], headers=login, trust_env=False)
        asked = {"question": QUESTION, "options": OPTIONS}

        def library(procedure, text):
            return getattr(moothall, procedure)(**asked, evidence=[moothall.Evidence("notes", text)]).choice

        def mcp(procedure, text):
            given = asked | {"procedure": procedure, "files": ["notes.txt"]}
            return portal.call(client.call_tool, "decide", given).structured_content["choice"]

        def api(procedure, text):
            given = asked | {"procedure": procedure, "evidence": [{"name": "notes", "text": text}]}
            return http.post("/api/decisions?wait=55", json=given).json()["choice"]

        def process(procedure, text):
            return json.loads(command(procedure, QUESTION, "-o", "a", "-o", "b", "-f", "notes.txt", "--json"))["choice"]

        try:
            yield {"Library": library, "MCP": mcp, "HTTP": api, "Whole process": process}
        finally:
            server.terminate()


def decisions():
    with interfaces() as ways:
        row = table("Milliseconds", *ways)
        for procedure in PROCEDURES:
            for size in (3, 300):

                def decide(way, procedure=procedure, size=size):
                    assert way(procedure, notes(size)) == "a"

                row(f"`{procedure}`, {size} kB", *(milliseconds(partial(decide, way)) for way in ways.values()))


def growth():
    def stored():
        with home.record().transaction() as db:
            return sum(map(len, db.scalars(texts.select().with_only_columns(texts.c.text))))

    def jury(size=3, options=2):
        choices = ["a", *(f"b{number}: Another way, number {number}" for number in range(1, options))]
        return moothall.jury(QUESTION, choices, evidence=[moothall.Evidence("notes", notes(size))])

    members = list(json.loads(command("council", "--list", "--json"))["members"])
    cases = {f"Jury, {size:,} kB of evidence": partial(jury, size) for size in (30, 300, 3000)}
    cases |= {f"Jury, {count} options": partial(jury, options=count) for count in (2, 20)}
    for count in (2, 3, 18):
        cases[f"Council, {count} seats"] = partial(moothall.council, QUESTION, OPTIONS, members=members[:count])
    row = table("In the library", "Milliseconds", "Peak of Python's memory, kB", "Long text stored, kB")
    for name, decide in cases.items():
        taken, before = milliseconds(decide), stored()
        tracemalloc.start()
        decide()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(name, taken, f"{peak / 1000:,.0f}", f"{(stored() - before) / 1000:,.0f}")


def parts():
    """Where the time of an agreed jury of three goes."""
    runner, scripted = asyncio.Runner(), moothall.Scripted("a")
    moothall.jury(QUESTION, OPTIONS, models=[scripted])
    models = [Catalogue().backend(name).model for name in os.environ["MOOTHALL_MODELS"].split(",")]

    async def calls():
        await asyncio.gather(*(model.reply(asked) for model, asked in zip(models, scripted.requests, strict=True)))

    works = {
        "Its three calls alone, through pydantic-ai and the provider's SDK": calls,
        "All but the calls, with the record on": lambda: moothall.aio.jury(
            QUESTION, OPTIONS, models=[moothall.Scripted("a")]
        ),
        "`moothall.aio.jury`, which also opens its connections": partial(moothall.aio.jury, QUESTION, OPTIONS),
    }
    row = table("A jury of three that agrees", "Milliseconds")
    for title, work in works.items():
        row(title, milliseconds(lambda work=work: runner.run(work()), 201, ".1f"))
    row(
        "`moothall.jury`, which also starts an event loop",
        milliseconds(partial(moothall.jury, QUESTION, OPTIONS), 201, ".1f"),
    )


def commands():
    os.environ["MOOTHALL_HOME"] = "small"
    case = json.dumps(json.loads((ROOT / "tests/cases/jury.jsonl").read_text().splitlines()[0])["input"])
    name = [moothall.jury(QUESTION, OPTIONS).id for _ in range(10)][-1]
    works = {"--help": partial(command, "--help"), "tally": partial(command, "tally", "jury", stdin=case)}
    works |= {"list": partial(command, "list")} | {one: partial(command, one, name) for one in ("show", "verify")}
    few = {title: milliseconds(work, 15) for title, work in works.items()}
    store_copies(name)
    row = table("Whole process, milliseconds", "With 10 decisions", "With 100,000")
    for title, work in works.items():
        row(f"`{title}`", few[title], milliseconds(work, 15))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, endpoint() as url:
        os.chdir(folder)
        os.environ["MOOTHALL_HOME"] = "home"
        os.environ["MOOTHALL_MODELS"] = ",".join(f"a-{number}@{url}/0/v1" for number in range(3))
        for part in (decisions, parts, growth, commands):
            part()
