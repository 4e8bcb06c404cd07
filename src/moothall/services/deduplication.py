"""Recognises a decision that has been asked before, so that it is paid for once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from moothall.core.chain import digest
from moothall.core.minutes import Minutes
from moothall.services import home
from moothall.services.archive import load
from moothall.services.procedures import procedure

# Stored keys are compared with new ones, so a change to what the key covers needs a migration.
_KEY_VERSION = 2
_LOCK_POLL_SECONDS = 0.05


def compute_deduplication_key(minutes: Minutes) -> str:
    """Covers what the prompts show and the rules of the count. The seed and the order of the models are excluded."""
    opened = minutes.opened
    rules = procedure(opened.procedure)
    content = minutes.question.get_content(rules.normalize_evidence)
    identity = rules.get_identity(minutes)
    models = [(model, opened.efforts[model]) if model in opened.efforts else model for model in sorted(opened.models)]
    key = digest([_KEY_VERSION, opened.procedure, opened.rules, identity, opened.rubric, content, models])
    if rules.normalize_evidence is str or not (earlier_id := home.record().deciding(key)):
        return key
    earlier, exact_content = load(earlier_id)[1], minutes.question.get_content()
    is_exact = earlier.question.get_content() == exact_content
    if is_exact or (earlier.verdict and rules.holds_after_normalization(earlier.verdict)):
        return key
    return digest([key, exact_content])


@asynccontextmanager
async def lock_decision(key: str | None, idle_timeout: float) -> AsyncIterator[None]:
    """Waits while another task or process runs the decision with this deduplication key.

    A process that records nothing for `idle_timeout` seconds may be suspended, so the caller then continues without the
    lock. The event chain still lets only one of them write.
    """
    if key is None:
        yield
        return
    record = home.record()
    head, deadline = None, time.monotonic() + idle_timeout
    while not (is_acquired := record.locks.try_acquire(key)):
        if time.monotonic() > deadline and not record.locks.is_held_locally(key):
            previous_head, head = head, record.get_head(key)
            if head == previous_head:
                break
            deadline = time.monotonic() + idle_timeout
        await asyncio.sleep(_LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        if is_acquired:
            record.locks.release(key)
