"""Runs Moothall beside llm-council-core and aragora-debate, against one stand-in endpoint on loopback.

Usage: python benchmarks/rivals.py VOTES.csv

The votes are real models' recorded answers, from which comes how often the best 3 and the best 5 agree. Each rival is
installed from PyPI into an environment of its own, and run with its telemetry off and an empty home folder.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
from contestant import OPTIONS, QUESTION, models
from endpoint import endpoint

RIVALS = {"llm-council-core": "llm-council-core==0.53.0", "aragora-debate": "aragora-debate[openai]==0.2.3"}
TOOLS, SIZES = ("jury", *RIVALS), (3, 5)
CONTESTANT, BIN = Path(__file__).with_name("contestant.py"), Path(sys.executable).parent
# Runs that mostly wait overlap, but each starts alone.
APART = 2.5


def patterns(path, size):
    """How often the most accurate models answered in each pattern, in the file's order, with the majority as `a`."""
    with Path(path).open(newline="") as file:
        rows = list(csv.DictReader(file))
    names = [name for name in rows[0] if name not in ("item", "truth", "n_options", "topic") and ":" not in name]
    best = sorted(names, key=lambda name: -sum(row[name] == row["truth"] for row in rows))[:size]
    panels = [answers for row in rows if all(answers := [row[name] for name in names if name in best])]
    found = Counter("".join("ab"[one != statistics.mode(answers)] for one in answers) for answers in panels)
    return {sides: count / len(panels) for sides, count in found.items()}


class Arena:
    def __init__(self, url, folder):
        self.url, self.folder = url, Path(folder)
        for name, requirement in RIVALS.items():
            subprocess.run([BIN / "uv", "venv", "-q", "-p", sys.executable, self.folder / name], check=True)
            install = [BIN / "uv", "pip", "install", "-q", "--compile-bytecode", "-p", self.folder / name, requirement]
            subprocess.run(install, check=True)

    def run(self, command):
        own = {"HOME": self.folder, "MOOTHALL_HOME": self.folder / "moothall", "PATH": os.defpath}
        ran = subprocess.run(command, cwd=self.folder, env=own, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def decide(self, tool, sides, seconds, times):
        python = self.folder / tool / "bin/python" if tool in RIVALS else sys.executable
        return json.loads(self.run([python, CONTESTANT, tool, f"{self.url}/{seconds}/v1", sides, str(times)]))

    def whole(self, tool, sides):
        """Moothall's is its command line, and a rival's the shortest script that calls it."""
        started = time.perf_counter()
        if tool in RIVALS:
            self.decide(tool, sides, 5, 1)
        else:
            seats = (f"--model={name}@{self.url}/5/v1" for name in models(sides))
            self.run([BIN / "moothall", tool, QUESTION, *(f"--option={option}" for option in OPTIONS), *seats])
        return time.perf_counter() - started

    def warm(self, tool, sides):
        return statistics.median(self.decide(tool, sides, 0.5, 4)[1:])

    def cost(self, tool, sides):
        httpx2.get(f"{self.url}/count", trust_env=False)
        self.decide(tool, sides, 0, 1)
        return httpx2.get(f"{self.url}/count", trust_env=False).json()

    def rate(self, tool, sides):
        return 1 / statistics.mean(self.decide(tool, sides, 0, 25 if tool == "llm-council-core" else 105)[5:])


def overlapping(measure, cases):
    with ThreadPoolExecutor(len(cases)) as pool:
        running = [time.sleep(APART) or pool.submit(measure, *case) for case in cases]
        return [one.result() for one in running]


def medians(cases, results):
    return {
        case: statistics.median(got for one, got in zip(cases, results, strict=True) if one == case) for case in cases
    }


def row(title, values, form, *, more_is_better=False):
    ours, *theirs = values
    gain = ours / max(theirs) if more_is_better else min(theirs) / ours
    print(f"| {title} | {' | '.join(format(value, form) for value in values)} | {gain:.2f}× |", flush=True)


def report(arena, votes):
    panels = {size: {"agreed": "a" * size, "split": "a" * (size - 1) + "b"} for size in SIZES}
    cases = [(tool, sides) for tool in reversed(TOOLS) for kinds in panels.values() for sides in kinds.values()]
    costs = {case: arena.cost(*case) for case in cases}
    quick = [(tool, kinds["agreed"]) for kinds in panels.values() for tool in TOOLS] * 3
    rates = medians(quick, [arena.rate(*case) for case in quick])
    tables = {
        ("Whole process, 5 s a call: seconds", ".2f"): medians(cases * 3, overlapping(arena.whole, cases * 3)),
        ("Warm, 0.5 s a call: seconds", ".3f"): medians(cases, overlapping(arena.warm, cases)),
        ("Calls", ".3g"): {case: cost[0] for case, cost in costs.items()},
        ("Prompt characters", ",.0f"): {case: cost[1] for case, cost in costs.items()},
    }
    for size, kinds in panels.items():
        shares = patterns(votes, size)
        agree, mixed = shares[kinds["agreed"]], []
        print(f"\n| {size} members, agreeing on {agree:.0%} | Moothall | {' | '.join(RIVALS)} | Gain on the better |")
        print("|---" * 5 + "|")
        for (title, form), table in tables.items():
            agreed, split = ([table[tool, sides] for tool in TOOLS] for sides in kinds.values())
            mixed.append([agree * one + (1 - agree) * other for one, other in zip(agreed, split, strict=True)])
            for kind, values in (("agreed", agreed), ("split", split), ("mixed", mixed[-1])):
                row(f"{title}, {kind}", values, form)
        polls = {sides: arena.cost("poll", sides) for sides in shares}
        for at, (title, form) in enumerate(list(tables)[2:]):
            ours = sum(share * polls[sides][at] for sides, share in shares.items())
            row(f"{title} of a poll with no track record, mixed", [ours, *mixed[2 + at][1:]], form)
        values = [rates[tool, kinds["agreed"]] for tool in TOOLS]
        row("Decisions a second at no latency, agreed", values, ".1f", more_is_better=True)


if __name__ == "__main__":
    with endpoint() as address, tempfile.TemporaryDirectory() as work:
        report(Arena(address, work), sys.argv[1])
