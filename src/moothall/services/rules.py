"""The parameters of every procedure in one form, for a face that takes them as data."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from moothall.core.errors import BadInput
from moothall.services.procedures import params_for

Procedure = Literal["jury", "council", "vote", "poll"]
Texts = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


def _rule(description: str) -> Any:
    """With no default in the schema, for a host to copy."""
    return Field(default_factory=lambda: None, description=description)


class Rules(BaseModel):
    """Only what the user asked for. The names are the command line's flags."""

    model_config = ConfigDict(extra="forbid")

    criteria: Texts = _rule("jury, vote, poll: what to judge by")
    size: int = _rule("jury: 3 to 5")
    thorough: bool = _rule("jury")
    quick: bool = _rule("council")
    duo: bool = _rule("council")
    full: bool = _rule("council: all 18")
    triad: str = _rule("council")
    members: Texts = _rule("council")
    profile: str = _rule("council")
    domain_seat: str = _rule("council")
    chairman: str = _rule("council: a model")
    no_auto_route: bool = _rule("council")
    domain: str = _rule("vote: auth, security, data, algorithm or general")
    experts: Texts = _rule("vote")
    mode: str = _rule("vote: simple-majority, supermajority or unanimous")
    require: Texts = _rule("vote: experts whose vote is needed")
    escalate: bool = _rule("vote: debate if split")
    topic: str = _rule("poll: the track record to use")
    ask_all: bool = _rule("poll")
    max_error: float = _rule("poll")
    ordered: bool = _rule("poll: the options are a scale")

    def params(self, procedure: str) -> object:
        """Some hosts fill in every field, so one that is false or empty says nothing."""
        given = {name: value for name, value in self if value}
        if given.pop("no_auto_route", False):
            given["auto_route"] = False
        if procedure == "poll" and self.escalate:
            raise BadInput("If the poll does not decide, hold a jury with another call. Leave `escalate` out.")
        return params_for(procedure, given)
