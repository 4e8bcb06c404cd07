"""The cost cap. A call's maximum cost is reserved before it is made, and its output limit is lowered to fit."""

import asyncio
from dataclasses import dataclass
from math import floor, inf

from moothall.core.faults import Cause, Fault
from moothall.core.tokens import Price
from moothall.models.output_history import OutputRange
from moothall.models.protocol import Reply

# Covers a tokenizer that needs more tokens than our estimate, and the surcharge for writing to a prompt cache.
_INPUT_MARGIN = 2


@dataclass(frozen=True, eq=False)
class Reservation:
    cost_usd: float
    max_tokens: int
    input_tokens: int
    price: Price | None


class Budget:
    def __init__(self, cap: float | None, spent: float) -> None:
        self._cap = cap
        self._spent = spent
        self._reservations: set[Reservation] = set()
        self._waiter_count = 0
        # Some providers bill for reasoning beyond the output limit. Once one has, later calls reserve as much.
        self._largest_overrun = 0.0
        # The largest ratio so far of a call's reported input tokens to our estimate.
        self._input_ratio = 1.0
        # The largest ratio so far of a provider's reported cost to the cost at each list price.
        self._markups: dict[Price, float] = {}
        # Whether a call has been refused.
        self.is_spent = False
        self._settled = asyncio.Event()

    @property
    def overrun(self) -> float:
        return 0 if self._cap is None else max(0, self._spent - self._cap)

    async def reserve(self, price: Price | None, input_tokens: int, output: OutputRange) -> Reservation:
        """Waits for other calls to finish if that may free enough. Raises a `Fault` if the call cannot be afforded."""
        max_cost = price.of(input_tokens * _INPUT_MARGIN, output.maximum) if price else 0
        if self._cap is None or not (price and max_cost):
            return Reservation(max_cost, output.maximum, input_tokens, price)
        self._waiter_count += 1
        try:
            # Lets the other calls of this round arrive, so that they share what is left.
            await asyncio.sleep(0)
            while not (reservation := self._try_reserve(self._cap, price, input_tokens, output)):
                self._settled.clear()
                await self._settled.wait()
        finally:
            self._waiter_count -= 1
        self._reservations.add(reservation)
        return reservation

    def settle(self, reservation: Reservation, cost: float, reply: Reply | None) -> None:
        self._reservations.discard(reservation)
        self._spent += cost
        if cost > reservation.cost_usd > 0:
            self._largest_overrun = max(self._largest_overrun, cost)
        if (price := reservation.price) and reservation.cost_usd and reply and reply.input_tokens:
            self._input_ratio = max(self._input_ratio, reply.input_tokens / reservation.input_tokens)
            if reply.is_cost_reported and (list_cost := price.of(reply.input_tokens, reply.output_tokens or 0)):
                self._markups[price] = max(self._markups.get(price, 1), cost / list_cost)
        self._settled.set()

    def _try_reserve(self, cap: float, list_price: Price, input_tokens: int, output: OutputRange) -> Reservation | None:
        price = list_price.scale(self._markups.get(list_price, 1))
        available = cap - self._spent - sum(reservation.cost_usd for reservation in self._reservations)
        padded_input = price.of(round(input_tokens * max(_INPUT_MARGIN, self._input_ratio)), 0)

        def get_affordable_tokens(dollars: float) -> float:
            return dollars * 1e6 / price.output if price.output else inf if dollars >= 0 else -inf

        share = get_affordable_tokens(available / self._waiter_count - padded_input)
        max_tokens = floor(min(max(share, output.preferred), output.maximum))
        if (cost := max(padded_input + price.of(0, max_tokens), self._largest_overrun)) <= available:
            return Reservation(cost, max_tokens, input_tokens, list_price)
        # Most calls cost far less than their reservation, so one that does not fit now may fit when another is back.
        if self._reservations:
            return None
        # This call is alone, so it gets all that is left. The input margin is dropped if no ballot fits beside it.
        expected_input = price.of_uncached_prompt(round(input_tokens * self._input_ratio))
        with_margin, without_margin = (
            get_affordable_tokens(available - cost) for cost in (padded_input, expected_input)
        )
        affordable = min(max(with_margin, output.expected), without_margin, output.maximum)
        if affordable >= output.minimum and available >= self._largest_overrun:
            return Reservation(available, floor(affordable), input_tokens, list_price)
        self.is_spent = True
        raise Fault(Cause.BUDGET, f"${self._spent:.4f} of ${cap:g} used, and the rest does not cover another call")
