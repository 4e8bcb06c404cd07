"""Times `moothall batch`, with the record on, against a stand-in endpoint on loopback that takes 200 ms a call.

Usage: python benchmarks/batch.py [ROWS ...]

Three models agree, so each row is two calls, and 200 calls are in flight. The stand-in shares the machine's cores.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from endpoint import endpoint


def run(command, home):
    """The whole process's seconds, its peak memory in megabytes, and its summary."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"MOOTHALL_HOME": home})
    summary = json.load(process.stdout)
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1000
    return time.perf_counter() - started, peak, summary


def main(url, sizes):
    print("| Rows | Calls a second | Peak memory | Record | Run again, all from the record |\n|---|---|---|---|---|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as home:
            with Path(home, "in.csv").open("w") as file:
                print(
                    "question,options",
                    *(f"Is item {row} of the list in stock?,yes|no" for row in range(size)),
                    sep="\n",
                    file=file,
                )
            command = [sys.executable, "-m", "moothall", "batch", file.name, "--out", f"{home}/out.csv", "--json"]
            command += ["--quiet", "--concurrency", "200", *(f"--model={name}@{url}" for name in ("a-0", "a-1", "a-2"))]
            seconds, peak, summary = run(command, home)
            again, _, second = run(command, home)
            assert (summary["statuses"], summary["calls"], second["calls"]) == ({"decided": size}, 2 * size, 0)
            stored = sum(path.stat().st_size for path in Path(home).glob("record.db*")) / 1e6
            print(
                f"| {size:,} | {2 * size / seconds:.0f} | {peak:.0f} MB | {stored:,.0f} MB | {again:.1f} s |",
                flush=True,
            )


if __name__ == "__main__":
    with endpoint() as address:
        main(f"{address}/0.2/v1", list(map(int, sys.argv[1:])) or [1000, 10_000, 100_000])
