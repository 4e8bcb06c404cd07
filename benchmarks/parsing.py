"""Measures the CPU time of parsing one reply, with typical input and with input at the size limits.

Usage: python benchmarks/parsing.py
"""

import json
import time
from contextlib import suppress

from moothall.chamber.ballots import schema_of
from moothall.chamber.reading import Unreadable, read_ballot
from moothall.core import limits
from moothall.procedures.poll.ballots import PollBallot

SCHEMA = schema_of(PollBallot, {"choice": ["a", "b"]})
BALLOT = json.dumps({"reason": "It fits the load.", "choice": "b", "confidence": 80})
PROSE = "The query scans the orders table, so each page is slow.\n"
CHINESE = "查询会扫描整张订单表，所以每一页都很慢。\n"
PROMPT_UNITS = {
    "prose": PROSE,
    "Chinese": CHINESE,
    "escaped Chinese": json.dumps(CHINESE),
    "near-identical ballots": BALLOT.replace('"b"', '"a"') + BALLOT.replace("fits", "drops"),
}
REPLY_UNITS = {
    "prose": PROSE,
    "markers": "<think>a</think>",
    "unclosed objects": '{"a":',
    "unclosed strings": '{"a',
    "whitespace": "{" + " " * 5000,
    "ballots": BALLOT,
}


def repeat_text(unit, length):
    return unit * (length // len(unit))


def print_cpu_time(name, reply, prompt):
    durations = []
    for _ in range(3):
        start = time.process_time()
        with suppress(Unreadable):
            read_ballot(reply, "", PollBallot, SCHEMA, {}, prompt)
        durations.append(time.process_time() - start)
    print(f"{name:<55}{min(durations) * 1000:>9.2f} ms")


def main():
    print_cpu_time("prompt of 4,000 characters: prose", BALLOT, repeat_text(PROSE, 4000))
    for name, unit in PROMPT_UNITS.items():
        prompt = repeat_text(unit, limits.MATERIAL_CHARS)
        print_cpu_time(f"prompt of {limits.MATERIAL_CHARS:,} characters: {name}", BALLOT, prompt)
    for name, unit in REPLY_UNITS.items():
        for length in (limits.REPLY_CHARS // 2, limits.REPLY_CHARS):
            print_cpu_time(f"reply of {length:,} characters: {name}", repeat_text(unit, length), PROSE)


if __name__ == "__main__":
    main()
