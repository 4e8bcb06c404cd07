"""A model, with what the chamber must know to ask it well."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from moothall.core.seat import Effort
from moothall.core.tokens import Price
from moothall.models.output_history import OutputHistory, estimate_reasoning_tokens
from moothall.models.protocol import Model, Request


async def _nothing() -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Backend:
    name: str
    model: Model
    # Calls that share an account share its rate limit.
    account: str
    # In tokens; None if it is not known.
    context: int | None = None
    # The tokens that a first answer may take, thinking included.
    room: int = 4096
    output_history: OutputHistory = field(default_factory=OutputHistory)
    # Whether it spends hidden reasoning tokens when no effort is set.
    reasons_by_default: bool = False
    # The price for a prompt of a given length, which some providers charge by; None if it is not known.
    price: Callable[[int], Price | None] = lambda tokens: None
    # Whether it is too small to be trusted with more than low confidence.
    small: bool = False
    # Does whatever is slow and done once, such as a download, and returns the backend as it is then known. It blocks.
    prepare: Callable[[Backend], Backend] | None = None
    # Where this is false, the decision is adjourned, and no call is made.
    can_answer: Callable[[Request], bool] = lambda request: True
    # Held while a seat is answered. The seat's timeout starts when it is entered.
    turn: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    # Whether the server may keep a call waiting behind others, which then counts against no timeout.
    may_queue: bool = False
    close: Callable[[], Awaitable[None]] = _nothing

    def get_reasoning_tokens(self, efforts: Mapping[str, Effort]) -> int:
        """The hidden tokens to expect in one reply. The embedded model does not reason."""
        effort = None if self.small else efforts.get(self.name)
        return estimate_reasoning_tokens(effort, reasons_by_default=self.reasons_by_default)
