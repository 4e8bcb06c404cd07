"""The gate's checks on a motion's text that need no model: its form, and the static scan."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.refusal import Refusal, invalid
from moothall.assembly.scan import scan
from moothall.core.text import HAN, KANA_AND_HANGUL
from moothall.core.verdict import Json

MotionType = Literal["general", "project_proposal", "code_review"]

_REPO_NAME = re.compile(r"(?=.{1,64}$)[A-Za-z0-9]+([-_][A-Za-z0-9]+)*")
_CJK = re.compile(f"[{HAN}{KANA_AND_HANGUL}]")


@dataclass(frozen=True)
class Proposal:
    type: MotionType
    title: str
    description: str
    payload: Json = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        kind: MotionType | None,
        title: str,
        description: str,
        plan: object,
        repo_name: str | None = None,
        project_id: str | None = None,
    ) -> Proposal:
        payload = {"plan": plan, "repo_name": repo_name, "project_id": project_id}
        kind = kind or ("project_proposal" if any(payload.values()) else "general")
        return cls(kind, title, description, {name: value for name, value in payload.items() if value})

    @property
    def text(self) -> str:
        return "\n\n".join([self.title, self.description, *_lines(self.payload)])


def check(proposal: Proposal, bylaws: Bylaws) -> None:
    if _length(proposal.title) < bylaws.shortest_title or len(proposal.title) > bylaws.longest_title:
        raise invalid(f"A title has {bylaws.shortest_title} to {bylaws.longest_title} characters.", "Reword it.")
    if _length(proposal.description) < bylaws.shortest_description:
        raise invalid(f"A description has at least {bylaws.shortest_description} characters.", "Say what and why.")
    if proposal.type == "project_proposal" and not "".join(_lines(proposal.payload.get("plan"))).strip():
        raise invalid("A project needs a plan.", "Give it as payload.plan.")
    if proposal.type == "project_proposal" and (name := proposal.payload.get("repo_name")):
        _check_repo_name(name)
    if proposal.type == "code_review" and "pr_number" in proposal.payload:
        problem = "The hall calls the review of each pull request itself, and no other motion can merge one."
        raise Refusal(409, "review_is_the_halls", problem, "Leave out pr_number to ask only for an opinion.")
    check_text(proposal.text, bylaws)


def check_text(text: str, bylaws: Bylaws) -> None:
    """Also for an amendment, which is attached to the decision."""
    if len(text) > bylaws.longest_text:
        raise invalid(
            f"The text has {len(text):,} characters, and the limit is {bylaws.longest_text:,}.", "Shorten it."
        )
    if finding := scan(text):
        raise Refusal(403, "security_violation", f"The text matches the rule {finding.rule}.", finding.advice)


def _check_repo_name(name: object) -> None:
    if not (isinstance(name, str) and _REPO_NAME.fullmatch(name)):
        problem = "A repo_name is up to 64 letters and digits, with single hyphens or underscores between them."
        raise invalid(problem, "Correct it, or leave it out.")


def _length(text: str) -> int:
    """Toward a minimum, a CJK character counts as three."""
    text = " ".join(text.split())
    return len(text) + 2 * len(_CJK.findall(text))


def _lines(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{name}: {' '.join(_lines(item))}" for name, item in value.items())
    elif isinstance(value, list):
        yield from (line for item in value for line in _lines(item))
    elif value is not None:
        yield str(value)
