"""Times each page with 100,000 decisions stored.

Usage: python benchmarks/pages.py   (with MOOTHALL_DATABASE_URL naming an empty database, for PostgreSQL)

The decisions are copies of a scripted jury, with all its events, each under its own id and question. Half have an
outcome, the rest are due for review, and the track record has 100,000 cases. The server is one `moothall serve`.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import sqlalchemy as sa

import moothall
from moothall.services import home
from moothall.services.track import import_votes
from moothall.store.tables import checks, decisions, events

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
DECISIONS, RUNS = 100_000, 21
WORDS = "should we move the billing service queue cache index schema before release to our team this quarter"


def store_copies(original):
    lot, began = random.Random(0), datetime.now(UTC) - timedelta(days=365)
    with home.record().transaction() as db:
        row = dict(db.execute(sa.select(decisions).where(decisions.c.id == original)).mappings().one())
        rows = []
        for number in range(DECISIONS):
            question = " ".join(lot.choices(WORDS.split(), k=lot.randint(8, 40)))
            at = (began + timedelta(minutes=5 * number)).isoformat(timespec="microseconds")
            own = {
                "id": f"c{lot.getrandbits(48):012x}",
                "opened_at": at,
                "question": question[:200],
                "folded": question,
            }
            rows.append(row | own | {"outcome": lot.choice(["confirmed", "reversed", None, None])})
        db.execute(decisions.insert(), rows)
        copies = sa.func.length(decisions.c.id) > len(original)
        for table, which in ((events, copies), (checks, copies & decisions.c.outcome.is_(None))):
            source = table.alias()
            columns = [decisions.c.id if column.name == "decision" else column for column in source.c]
            query = sa.select(*columns).select_from(decisions.join(source, source.c.decision == original)).where(which)
            db.execute(table.insert().from_select(table.c.keys(), query.order_by(decisions.c.id)))
        db.execute(checks.update().values(due=began.date().isoformat()))
        if db.dialect.name == "postgresql":
            db.execute(sa.text("ANALYZE"))
    return rows[DECISIONS // 100]["id"]


def main():
    from premises import busy_hall, split_council
    from support import record_votes

    jury = moothall.jury("Which hash for passwords?", ["argon2id", "bcrypt"], models=[moothall.Scripted("argon2id")])
    old, council, (_, public) = store_copies(jury.id), split_council(), busy_hall()
    skills = {f"model-{number}": 0.6 + number / 20 for number in range(5)}
    import_votes(Path(record_votes("votes.csv", skills, DECISIONS)), None, replacing=False)
    pages = {
        "Ask": "/",
        "A jury": f"/decisions/{jury.id}",
        "A council of 18": f"/decisions/{council.id}",
        "The list": "/decisions",
        "The list, 99,000 back": f"/decisions?before={old}",
        "A search with many hits": "/decisions?q=billing+queue",
        "A search with none": "/decisions?q=billing+kubernetes",
        "A filter with none": "/decisions?status=advisory",
        "Due": "/decisions/due",
        "Track": "/track",
        **{name.capitalize(): path for name, path in public.items()},
    }
    command = [sys.executable, "-m", "moothall", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, link = (server.stderr.readline().split()[-1] for _ in range(2))
            http = httpx2.Client(base_url=url, trust_env=False, timeout=60)
            http.get(link)
            # As long as it takes a person to open the link.
            time.sleep(2)
            print("| Page | First, ms | Median, ms | Slowest, ms |\n|---|---|---|---|")
            for name, path in pages.items():
                first, began = timed(http, path), time.monotonic()
                while "being worked out" in http.get(path).text:
                    time.sleep(0.5)
                waited, later = time.monotonic() - began, [timed(http, path) for _ in range(RUNS)]
                name += f" (its figures follow in {waited:.0f} s)" * (waited > 0.5)
                print(f"| {name} | {first:.0f} | {statistics.median(later):.0f} | {max(later):.0f} |", flush=True)
        finally:
            server.terminate()


def timed(http, path):
    began = time.perf_counter()
    http.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MOOTHALL_HOME"] = folder
        os.chdir(folder)
        main()
