"""Gets one ballot from one model: retries where they can help, one re-ask, and every attempt in the record."""

import asyncio
import json
import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypedDict

from moothall.chamber.ballots import Ballot
from moothall.chamber.budget import Budget
from moothall.chamber.journal import Journal
from moothall.chamber.limiter import get_limiter
from moothall.chamber.reading import Unreadable, read_ballot
from moothall.chamber.replay import Replay
from moothall.chamber.timer import SeatTimer
from moothall.core.chain import digest
from moothall.core.events import Asked, Failed, Replied
from moothall.core.faults import BAD_REPLIES, Cause, Fault
from moothall.core.seat import Effort
from moothall.core.text import one_line, storable
from moothall.core.tokens import Price, estimate_tokens
from moothall.core.verdict import Json
from moothall.models.backend import Backend
from moothall.models.keys import Keys
from moothall.models.output_history import OutputRange
from moothall.models.protocol import Reply, Request
from moothall.models.relay import Awaited

# How often a call is made again after each fault that may pass. A rate limit is waited out first, and uses a
# retry only when the limiter has given up on the model, which may be for an earlier decision's refusals.
_RETRIES = {Cause.RATE_LIMIT: 2, Cause.SERVER: 2, Cause.CONNECTION: 2, Cause.SCHEMA: 2, Cause.PARAMETER: 6}
FIRST_PAUSE = 0.5
# No ballot fits in fewer tokens.
LEAST_ROOM = 400
_DETAIL_CHARS = 300
# One request may pause its account for this many timeouts in all.
_RATE_LIMIT_TIMEOUTS = 2


@dataclass(frozen=True, kw_only=True)
class Task[B: Ballot]:
    """What one seat is asked in one step, whichever model answers."""

    step: str
    seat: str
    shared: str
    shared_tokens: int
    prompt: str
    form: type[B]
    schema: Json
    aliases: Mapping[str, str]
    digest: str


class _EventFields(TypedDict):
    step: str
    seat: str
    model: str


@dataclass(frozen=True)
class _Attempt[B: Ballot]:
    """What stays the same while one seat asks one model, and the prompt of its next call."""

    task: Task[B]
    backend: Backend
    timer: SeatTimer
    prompt: str
    # The output limit at which its last reply was truncated.
    truncated_at: int = 0

    @property
    def event_fields(self) -> _EventFields:
        return _EventFields(step=self.task.step, seat=self.task.seat, model=self.backend.name)


class _Truncated(Fault):
    def __init__(self, max_tokens: int, *, is_due_to_cap: bool) -> None:
        super().__init__(Cause.CUT_OFF, f"at {max_tokens:,} tokens")
        self.max_tokens = max_tokens
        self.is_due_to_cap = is_due_to_cap


class _RateLimited(Fault):
    """A refusal after which the account is paused, and the call may be queued again."""

    def __init__(self, fault: Fault, pause: float) -> None:
        super().__init__(fault.cause, fault.detail)
        self.pause = pause


class Caller:
    def __init__(
        self, journal: Journal, replay: Replay, budget: Budget, keys: Keys, efforts: Mapping[str, Effort]
    ) -> None:
        self._journal = journal
        self._replay = replay
        self._budget = budget
        self._keys = keys
        self._efforts = efforts
        self._attempts = Counter((asked.step, asked.seat) for asked in journal.minutes.ever(Asked))

    async def get_ballot[B: Ballot](self, task: Task[B], backend: Backend, timer: SeatTimer) -> tuple[B, Replied]:
        """Returns the ballot and the reply that held it, or raises the last `Fault`."""
        attempt, counts, paused_seconds = _Attempt(task, backend, timer, task.prompt), Counter[Cause](), 0.0
        while True:
            try:
                replied = await self._get_reply(attempt)
                return _read(replied, task), replied
            except _RateLimited as fault:
                # This bounds a request that is always refused while the account's other requests are accepted.
                if (paused_seconds := paused_seconds + fault.pause) > _RATE_LIMIT_TIMEOUTS * timer.seconds:
                    raise
            except Fault as fault:
                counts[fault.cause] += 1
                is_first = counts[fault.cause] == 1
                if fault.cause in BAD_REPLIES:
                    self._record_failure(attempt, fault, 0)
                if isinstance(fault, _Truncated) and is_first:
                    prompt = f"Your last reply ran out of room. Be brief.\n\n{task.prompt}"
                    attempt = replace(attempt, prompt=prompt, truncated_at=fault.max_tokens)
                elif isinstance(fault, _Truncated) and fault.is_due_to_cap:
                    raise Fault(Cause.BUDGET, f"it covered only {fault.max_tokens:,} output tokens") from None
                elif fault.cause is Cause.UNREADABLE and is_first:
                    problem = f"Your last reply was not counted: {self.tidy(fault.detail)}. Try again."
                    attempt = replace(attempt, prompt=f"{problem}\n\n{task.prompt}")
                elif counts[fault.cause] <= _RETRIES.get(fault.cause, 0):
                    await _back_off(fault, counts[fault.cause], timer)
                else:
                    raise

    def tidy(self, detail: str) -> str:
        """A provider's reason as it may be stored and shown: some repeat the key that they refused."""
        detail = one_line(self._keys.hide(detail))
        return detail if len(detail) <= _DETAIL_CHARS else f"{detail[:_DETAIL_CHARS]}…"

    async def _get_reply[B: Ballot](self, attempt: _Attempt[B]) -> Replied:
        task, backend = attempt.task, attempt.backend
        key = digest([task.digest, backend.name, attempt.prompt])
        if paid := self._replay.reply(task.step, task.seat, key):
            return paid
        prompt_tokens = task.shared_tokens + estimate_tokens(attempt.prompt)
        output = self._get_output_range(attempt, prompt_tokens)
        request = Request(
            shared=task.shared,
            prompt=attempt.prompt,
            schema=task.schema,
            max_tokens=output.maximum,
            step=task.step,
            seat=task.seat,
            effort=self._efforts.get(backend.name),
        )
        if not backend.can_answer(request):
            raise Awaited(request)
        schema, price = json.dumps(task.schema, ensure_ascii=False), backend.price(prompt_tokens)
        with attempt.timer.pause():
            reservation = await self._budget.reserve(price, prompt_tokens + estimate_tokens(schema), output)
        request = replace(request, max_tokens=reservation.max_tokens)
        cost, reply = 0.0, None
        try:
            with attempt.timer.pause():
                sent_at = await get_limiter(backend.account).acquire(attempt.timer.seconds)
            self._attempts[task.step, task.seat] += 1
            number = self._attempts[task.step, task.seat]
            self._journal.add(Asked(**attempt.event_fields, attempt=number, prompt=attempt.prompt, schema=schema))
            # Until a reply says otherwise, the provider may have charged for all of it.
            cost = reservation.cost_usd
            try:
                reply = _add_cost(await _send_request(attempt, request, sent_at), price)
            except Fault as fault:
                cost = cost if fault.may_be_billed else 0
                self._record_failure(attempt, fault, cost)
                raise
            except asyncio.CancelledError:
                self._record_failure(attempt, Fault(Cause.TIMEOUT, "the call was abandoned"), cost)
                raise
            cost = cost if reply.cost_usd is None else reply.cost_usd
        finally:
            self._budget.settle(reservation, cost, reply)

        replied = self._record_reply(attempt, reply, key, at_risk=cost if reply.cost_usd is None else 0)
        # Even a whole ballot in a truncated reply may be only a draft.
        if reply.finish == "length":
            backend.output_history.record_truncation(request.max_tokens)
            raise _Truncated(request.max_tokens, is_due_to_cap=request.max_tokens < output.maximum)
        if reply.output_tokens:
            backend.output_history.record_reply(reply.output_tokens)
        return replied

    def _get_output_range[B: Ballot](self, attempt: _Attempt[B], prompt_tokens: int) -> OutputRange:
        backend = attempt.backend
        output = backend.output_history.get_range(backend.room, backend.get_reasoning_tokens(self._efforts))
        maximum = output.maximum
        if backend.context:
            maximum = min(maximum, backend.context - prompt_tokens)
            if maximum < LEAST_ROOM:
                raise Fault(Cause.TOO_LARGE, f"about {prompt_tokens:,} tokens and a reply, in {backend.context:,}")
        # A retry after truncation needs a higher output limit than the first call had.
        minimum = max(output.minimum, attempt.truncated_at + 1)
        expected, preferred = (min(max(tokens, minimum), maximum) for tokens in (output.expected, output.preferred))
        return OutputRange(min(minimum, maximum), expected, preferred, maximum)

    def _record_reply[B: Ballot](self, attempt: _Attempt[B], reply: Reply, key: str, *, at_risk: float) -> Replied:
        replied = Replied(
            **attempt.event_fields,
            attempt=self._attempts[attempt.task.step, attempt.task.seat],
            request=key,
            text=storable(self._keys.hide(reply.text)),
            reasoning=storable(self._keys.hide(reply.reasoning)),
            finish=reply.finish,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cached_tokens=reply.cached_tokens,
            cost_usd=reply.cost_usd,
            at_risk_usd=at_risk,
            answered_by=self.tidy(reply.model or "") or None,
        )
        self._journal.add(replied)
        return replied

    def _record_failure[B: Ballot](self, attempt: _Attempt[B], fault: Fault, at_risk: float) -> None:
        number, detail = self._attempts[attempt.task.step, attempt.task.seat], self.tidy(fault.detail)
        self._journal.add(
            Failed(**attempt.event_fields, attempt=number, cause=fault.cause, detail=detail, at_risk_usd=at_risk)
        )


async def _send_request[B: Ballot](attempt: _Attempt[B], request: Request, sent_at: float) -> Reply:
    backend, timer = attempt.backend, attempt.timer
    limiter = get_limiter(backend.account)
    try:
        with timer.exclude_time(lambda: limiter.get_queue_time(sent_at) if backend.may_queue else 0):
            reply = await backend.model.reply(request)
    except Fault as fault:
        if fault.cause is Cause.RATE_LIMIT:
            pause = limiter.record_refusal(backend.name, sent_at, fault.retry_after, timer.seconds)
            if pause is not None and pause <= timer.seconds:
                raise _RateLimited(fault, pause) from fault
        raise
    except Exception as error:
        # A model may be anyone's code. Its failure is one seat's, and the other ballots are kept.
        raise Fault(Cause.ERROR, f"{type(error).__name__}: {error}") from error
    limiter.record_reply(backend.name, sent_at)
    if not isinstance(reply, Reply | str):
        raise Fault(Cause.ERROR, f"reply() must return text or a Reply, not {type(reply).__name__}")
    return Reply(reply) if isinstance(reply, str) else reply


def _add_cost(reply: Reply, price: Price | None) -> Reply:
    if reply.cost_usd is not None or price is None or reply.input_tokens is None or reply.output_tokens is None:
        return reply
    return replace(reply, cost_usd=price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens))


def _read[B: Ballot](replied: Replied, task: Task[B]) -> B:
    if replied.finish == "refusal":
        raise Fault(Cause.REFUSAL, replied.text)
    try:
        return read_ballot(
            replied.text, replied.reasoning, task.form, task.schema, task.aliases, task.shared + task.prompt
        )
    except Unreadable as problem:
        raise Fault(Cause.UNREADABLE, str(problem)) from None


async def _back_off(fault: Fault, count: int, timer: SeatTimer) -> None:
    if fault.cause in (Cause.SCHEMA, Cause.PARAMETER):
        return
    seconds = fault.retry_after or FIRST_PAUSE * 3 ** (count - 1) * random.uniform(0.75, 1.25)
    if seconds >= timer.remaining:
        raise fault
    await asyncio.sleep(seconds)
