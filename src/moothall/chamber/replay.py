"""What earlier runs of a decision have already paid for."""

from collections import defaultdict

from moothall.core.events import Cast, Failed, GivenUp, Replied
from moothall.core.faults import BAD_REPLIES
from moothall.core.minutes import Minutes


class Replay:
    def __init__(self, minutes: Minutes) -> None:
        self.spent = 0.0
        self._ballots: dict[tuple[str, str, str], tuple[GivenUp | Cast, ...]] = {}
        self._replies: defaultdict[tuple[str, str], dict[str, Replied]] = defaultdict(dict)
        # After an adjournment the same hearing goes on, so a model that was given up on stays so.
        self._given_up = {(e.step, e.seat, e.model): e for e in minutes.of(GivenUp)} if minutes.adjourned else {}
        handovers: dict[tuple[str, str, str | None], GivenUp] = {}
        for event in minutes.events:
            match event:
                case Replied():
                    self.spent += event.cost_usd or event.at_risk_usd
                    # A truncated reply is of no use, and this run may afford a higher output limit.
                    if event.finish != "length":
                        self._replies[event.step, event.seat][event.request] = event
                case Failed():
                    self.spent += event.at_risk_usd
                case GivenUp():
                    handovers[event.step, event.seat, event.spare] = event
                    # A seat that ended absent is asked afresh, and not served the same bad replies again.
                    if event.cause in BAD_REPLIES:
                        self._replies.pop((event.step, event.seat), None)
                case Cast():
                    handover = handovers.get((event.step, event.seat, event.model))
                    self._ballots[event.step, event.seat, event.task] = (handover, event) if handover else (event,)

    def ballot(self, step: str, seat: str, task: str) -> tuple[GivenUp | Cast, ...]:
        """The ballot for this very task, last, after the handover to the spare that cast it, if one did."""
        return self._ballots.get((step, seat, task), ())

    def given_up(self, step: str, seat: str, model: str) -> GivenUp | None:
        return self._given_up.get((step, seat, model))

    def reply(self, step: str, seat: str, request: str) -> Replied | None:
        return self._replies[step, seat].get(request)
