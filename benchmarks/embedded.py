"""Times five jurors' blind round on the embedded model, and then the same prompts one by one with no shared prefix.

Usage: python benchmarks/embedded.py
"""

import asyncio
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import moothall
from moothall.core.events import Called, Cast
from moothall.core.tokens import estimate_tokens
from moothall.models.catalogue import Catalogue

QUESTION = "How should we fix the slow orders page before the sale?"
OPTIONS = ["cache: Put a Redis cache in front of the orders query", "index: Add a database index on customer_id"]
TOKENS = 700


def evidence():
    text = (Path(__file__).parent.parent / "examples/slow-orders-page.md").read_text()
    while estimate_tokens(text) < TOKENS:
        text += (
            f"\nSupport ticket {len(text)}: a customer waited several seconds for the list of their orders to appear."
        )
    return [moothall.Evidence("notes", text)]


async def main():
    backend, scripted, times = Catalogue().backend("local"), moothall.Scripted("index"), []
    backend.prepare(backend)
    jury = {"evidence": evidence(), "size": 5, "seed": 1}

    def note(event):
        if isinstance(event, Called | Cast) and event.step == "blind":
            times.append(time.perf_counter())

    verdict = await moothall.aio.jury(QUESTION, OPTIONS, models=["local"], on_event=note, **jury)
    assert len(times) == 6
    print(f"The jury's blind round: {(together := times[-1] - times[0]):.0f} s. {verdict.usage}")

    await moothall.aio.jury(QUESTION, OPTIONS, models=[scripted], **jury)
    started, replies = time.perf_counter(), []
    for number, request in enumerate(scripted.requests):
        async with backend.turn():
            apart = replace(request, shared=f"{number}\n{request.shared}", max_tokens=backend.room)
            replies.append(await backend.model.reply(apart))
    alone = time.perf_counter() - started
    counts = {name: sum(getattr(one, f"{name}_tokens") for one in replies) for name in ("input", "cached", "output")}
    print(f"One by one: {alone:.0f} s, which is {alone / together:.2f} times as long. Tokens: {counts}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["MOOTHALL_HOME"] = home
        asyncio.run(main())
