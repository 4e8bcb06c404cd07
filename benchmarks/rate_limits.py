"""Runs `moothall batch` against a loopback endpoint that answers HTTP 429 above a fixed rate.

Usage: python benchmarks/rate_limits.py [SECONDS]

Each batch has enough rows for SECONDS (30) at the allowed rate, at two calls a row. A call takes 50 ms. The rate is
measured at the endpoint, from the first request to the last. Providers count in different ways, so three are tried.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from endpoint import Endpoint

REFUSAL_BODY = b'{"error": {"message": "Rate limit reached", "type": "requests", "code": "rate_limit_exceeded"}}'


class SlidingWindow:
    def __init__(self, rate):
        self.rate, self.accepted = rate, deque()

    def try_accept(self, now):
        while self.accepted and self.accepted[0] <= now - 1:
            self.accepted.popleft()
        if is_accepted := len(self.accepted) < self.rate:
            self.accepted.append(now)
        return is_accepted


class FixedWindow:
    def __init__(self, rate):
        self.rate, self.window, self.count = rate, None, 0

    def try_accept(self, now):
        self.count, self.window = self.count + 1 if int(now) == self.window else 1, int(now)
        return self.count <= self.rate


class TokenBucket:
    def __init__(self, rate):
        self.rate, self.tokens, self.updated_at = rate, rate, 0

    def try_accept(self, now):
        self.tokens, self.updated_at = min(self.rate, self.tokens + (now - self.updated_at) * self.rate), now
        if is_accepted := self.tokens >= 1:
            self.tokens -= 1
        return is_accepted


class LimitedEndpoint(Endpoint):
    def __init__(self, limiter, headers):
        super().__init__()
        self.limiter, self.headers = limiter, headers
        self.request_times, self.refusal_count = [], 0

    async def build_response(self, path, body):
        self.request_times.append(now := time.monotonic())
        if self.limiter.try_accept(now):
            return await super().build_response(path, body)
        self.refusal_count += 1
        head = f"HTTP/1.1 429 Too Many Requests\r\n{self.headers}content-length: {len(REFUSAL_BODY)}\r\n\r\n"
        return head.encode() + REFUSAL_BODY


async def run_batch(endpoint, row_count, concurrency):
    """Returns the output rows."""
    server = await asyncio.start_server(endpoint.serve, "127.0.0.1", backlog=1000)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/0.05/v1"
    with tempfile.TemporaryDirectory() as home:
        source, output = Path(home, "in.csv"), Path(home, "out.jsonl")
        rows = "".join(f"Is item {index} in stock?,yes|no\n" for index in range(row_count))
        await asyncio.to_thread(source.write_text, f"question,options\n{rows}")
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "moothall", "batch", source, "--out", output, "--quiet"),
            *(f"--concurrency={concurrency}", *(f"--model=a-{index}@{url}" for index in range(3))),
            stdout=asyncio.subprocess.DEVNULL,
            env=os.environ | {"MOOTHALL_HOME": home},
        )
        await process.wait()
        server.close()
        return list(map(json.loads, (await asyncio.to_thread(output.read_text)).splitlines()))


async def main(seconds):
    print("| Calls a second | Counted by | Retry-After | Rows lost | Rows with an absent seat | Rate | Refused |")
    print("|---" * 7 + "|")
    cases = [(SlidingWindow, "1"), (FixedWindow, "1"), (TokenBucket, "1"), (SlidingWindow, None)]
    for rate, concurrency in ((2, 8), (20, 8), (200, 32)):
        for limiter_type, retry_after in cases:
            endpoint = LimitedEndpoint(limiter_type(rate), f"retry-after: {retry_after}\r\n" if retry_after else "")
            row_count = rate * seconds // 2
            rows = await run_batch(endpoint, row_count, concurrency)
            lost_count = row_count - sum(row["status"] == "decided" for row in rows)
            absent_count = sum("absent" in (row["notices"] or "") for row in rows)
            times, refusal_count = endpoint.request_times, endpoint.refusal_count
            share = (len(times) - refusal_count) / (times[-1] - times[0]) / rate
            cells = (rate, limiter_type.__name__, retry_after or "none", lost_count, absent_count)
            print("|", " | ".join(map(str, cells)), f"| {share:.0%} | {refusal_count / len(times):.1%} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 30))
