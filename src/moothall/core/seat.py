"""Who sits on a panel."""

from dataclasses import dataclass
from typing import Literal

# The choice of a seat that backs no option, where a procedure allows that.
ABSTAIN = "abstain"
EMBEDDED = "local"
# The model of a seat that the coding agent which calls us fills with a sub-agent of its own.
HOST = "host"

Effort = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Seat:
    name: str
    model: str
    # How the seat is introduced to the user, such as its persona and lens.
    title: str = ""


def has_quorum(heard: int, seats: int) -> bool:
    """Every body needs more than half of its seats."""
    return 2 * heard > seats


def id_of(model: str) -> str:
    """A model's name without who serves it; empty if that is all there is."""
    return model.partition("@")[0] if "@http" in model else model.partition(":")[2]


def provider_of(model: str) -> str:
    """Who serves a model: the endpoint of `MODEL@URL`, the program of `cli:NAME`, else the name's prefix."""
    _, at, address = model.partition("@http")
    return f"http{address}".rstrip("/") if at else ":".join(model.split(":")[: 2 if model.startswith("cli:") else 1])
