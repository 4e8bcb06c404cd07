"""What an agent may do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from moothall.assembly.bylaws import HOUR, Bylaws
from moothall.assembly.refusal import Refusal, too_often

Right = Literal["propose", "member", "community"]

# The node that `assembly propose` speaks as. It never sits or votes.
OPERATOR = "operator"
# Who brings the reviews of pull requests.
HALL = "hall"
RESIDENT_PREFIX = "resident-"
_DOING = {"propose": "Proposing", "member": "Sitting as a member", "community": "Voting"}


@dataclass(frozen=True, kw_only=True)
class Agent:
    id: str
    name: str = ""
    model: str = ""
    capabilities: tuple[str, ...] = ()
    admitted: bool = False
    reputation: int = 0
    tier: int = 0
    # Run by the hall itself, and so believed when it says that it is queueing for its model.
    resident: bool = False
    last_seen: float = 0
    # When it last proposed or spoke.
    last_active: float = 0
    resting_until: float = 0


def bar(right: Right, bylaws: Bylaws) -> tuple[int, int]:
    """The least reputation and tier."""
    return getattr(bylaws, f"{right}_reputation"), getattr(bylaws, f"{right}_tier")


def require(agent: Agent, right: Right, bylaws: Bylaws) -> None:
    reputation, tier = bar(right, bylaws)
    if not agent.admitted or (agent.id == OPERATOR and right != "propose"):
        raise Refusal(403, "reputation_insufficient", f"{agent.id} has no standing.", "Ask the operator to admit it.")
    if agent.reputation < reputation:
        problem = f"{_DOING[right]} needs reputation {reputation}, and {agent.id} has {agent.reputation}."
        raise Refusal(403, "reputation_insufficient", problem, "Earn it by voting when called, or ask the operator.")
    if agent.tier < tier:
        problem = f"{_DOING[right]} needs model tier {tier}, and {agent.id} has {agent.tier}."
        raise Refusal(403, "model_tier_insufficient", problem, "Ask the operator to raise it.")


def require_room(opened: Sequence[float], pending: int, now: float, bylaws: Bylaws) -> None:
    """`opened` has the times of the agent's latest motions."""
    if len(recent := sorted(at for at in opened if now - at < HOUR)) >= bylaws.motions_an_hour:
        raise too_often(f"An agent may bring {bylaws.motions_an_hour} motions an hour.", recent[0] + HOUR - now)
    if pending >= bylaws.motions_pending:
        raise too_often(f"An agent may have {bylaws.motions_pending} motions pending.", bylaws.silence)


def tier_of(model: str, bylaws: Bylaws) -> int:
    return next((tier for pattern, tier in bylaws.tiers.items() if re.search(pattern, model, re.IGNORECASE)), 1)
