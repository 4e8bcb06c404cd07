"""Times a hall of 10,000 agents and 100,000 past motions: heartbeats, pages of history, and a motion from end to end.

Usage: python benchmarks/hall.py   (with MOOTHALL_DATABASE_URL naming an empty database, for PostgreSQL)

The server is one `moothall serve`. The load comes from this process, on the same cores.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from itertools import cycle
from pathlib import Path

import httpx2
import sqlalchemy as sa

from moothall.assembly.hall import register
from moothall.assembly.motion import Motion
from moothall.assembly.standing import Agent
from moothall.services.operator import own_hall
from moothall.store.codec import codec_of
from moothall.store.hall_tables import agents, motions, trail

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
AGENTS, MOTIONS, SECONDS, CONNECTIONS = 10_000, 100_000, 10, 64
COMMAND = [sys.executable, "-m", "moothall"]
MOTION = [
    "Keep a changelog in every project",
    "Each project keeps a changelog that lists what changed in each release.",
]
PAGES = ("council/history", "council/history?status=completed", "dialog/history?limit=20")


def decide_one():
    """Seconds from the proposal's arrival to its effect, by the hall's own trail."""
    done = json.loads(
        subprocess.run(
            [*COMMAND, "assembly", "propose", *MOTION, "--wait", "--json"], capture_output=True, check=True
        ).stdout
    )
    assert done["task"]
    with own_hall().reading() as books:
        times = books.db.scalars(sa.select(trail.c.at).where(trail.c.motion == done["deliberation_id"])).all()
    return done["deliberation_id"], max(times) - min(times)


def fill(pattern):
    """Copies of a real motion with the start of its trail, and agents who may vote from the community."""
    with own_hall().writing() as books:
        motion, codec = books.motion(pattern), codec_of(Motion)
        said = [dict(row._mapping) for row in books.db.execute(sa.select(*trail.c[2:]).limit(3))]
        for start in range(0, MOTIONS, 5000):
            names = [f"past{number}" for number in range(start, start + 5000)]
            states = ((name, codec.dump_json(replace(motion, id=name)).decode()) for name in names)
            row = {"proposer": "node0", "opened_at": 0, "status": "completed"}
            books.db.execute(motions.insert(), [row | {"id": name, "state": state} for name, state in states])
            books.db.execute(trail.insert(), [entry | {"motion": name} for name in names for entry in said])
        nodes = (Agent(id=f"node{number}", admitted=True, reputation=25, tier=1) for number in range(AGENTS))
        books.db.execute(agents.insert(), [asdict(node) | {"secret_hash": register.hashed(node.id)} for node in nodes])
        books.db.execute(sa.text("ANALYZE"))


def page_times(url):
    def median(path):
        return statistics.median(
            http.get(f"{url}/a2a/{path}").raise_for_status().elapsed.total_seconds() for _ in range(31)
        )

    with httpx2.Client(trust_env=False) as http:
        return ", ".join(f"{1000 * median(path):.1f}" for path in PAGES)


async def heartbeats(port, rate):
    """With a rate, a wait counts from when the heartbeat was due. With none, as many are sent as are answered."""
    nodes, waits, began = cycle(range(AGENTS)), [], time.perf_counter()

    async def caller(place):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        due = began + 0.2 + place / (rate or 1e9)
        while due < began + SECONDS:
            await asyncio.sleep(due - time.perf_counter())
            body = json.dumps({"node_id": (node := f"node{next(nodes)}")})
            head = f"Host: hall\r\nAuthorization: Bearer {node}\r\nContent-Length: {len(body)}"
            head += "\r\nContent-Type: application/json"
            writer.write(f"POST /a2a/heartbeat HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            length = re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            assert json.loads(await reader.readexactly(int(length[1])))["status"] == "ok"
            waits.append(time.perf_counter() - due)
            due = due + CONNECTIONS / rate if rate else time.perf_counter()
        writer.close()

    await asyncio.gather(*map(caller, range(CONNECTIONS)))
    return len(waits) / (time.perf_counter() - began), 1000 * statistics.quantiles(waits, n=100)[98]


def main():
    from standin import StandIn

    rate = 250 if os.environ.get("MOOTHALL_DATABASE_URL") else 500
    with StandIn() as model:
        flags = ["serve", "--port", "0", "--residents", "5", "-m", f"willing@{model.url}"]
        server = subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True)
        try:
            url = server.stderr.readline().split()[-1]
            decided = [decide_one() for _ in range(20)]
            print(f"| A motion, from its gate to its effect | {statistics.median(took for _, took in decided):.2f} s |")
            print(f"| Three pages of history, with 20 motions | {page_times(url)} ms |")
            fill(decided[0][0])
            print(f"| The same, with {MOTIONS:,} | {page_times(url)} ms |")
            port = int(url.rpartition(":")[2])
            print(f"| Heartbeats a second | {asyncio.run(heartbeats(port, None))[0]:,.0f} |")
            print(f"| p99 at {rate} a second | {asyncio.run(heartbeats(port, rate))[1]:.0f} ms |")
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["MOOTHALL_HOME"] = home
        Path(home, "config.toml").write_text("[assembly]\nmotions_an_hour = 99\nscreenings_an_hour = 99\n")
        main()
