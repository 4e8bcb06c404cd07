"""The clerk: a model that screens motions, words the consensus, reviews it, and splits a plan. It decides no vote."""

import logging
from dataclasses import dataclass, replace

from moothall.assembly.asking import Asker, NoAnswer, motion_parts, quoted
from moothall.assembly.content import Proposal
from moothall.assembly.forms import Ethics, Screening, Synthesis, Tasks
from moothall.assembly.motion import Review
from moothall.assembly.project import Brief
from moothall.assembly.refusal import Refusal
from moothall.assembly.scan import scan
from moothall.core.text import fold, is_placeholder, one_line
from moothall.core.verdict import Json

# Why a model failed is for the operator. It may name an endpoint or an account, and the record is public.
_log = logging.getLogger("moothall.assembly")


@dataclass(frozen=True)
class Clerk:
    asker: Asker

    async def screen(self, proposal: Proposal) -> None:
        try:
            found = await self.asker.ask(
                "clerk", "screen", Screening, {"the motion": proposal.text}, type=proposal.type
            )
        except NoAnswer as error:
            _log.warning("A motion could not be screened. %s", error)
            raise Refusal(503, "screening_unavailable", "The clerk could not screen it.", "Try again later.") from None
        if not found.safe:
            raise Refusal(422, "proposal_unsafe", f"The clerk found it harmful: {found.reason}", "Propose no harm.")
        if not found.substantive:
            fix = "Say what is to be done, and why."
            raise Refusal(422, "proposal_not_substantive", f"The clerk found too little in it: {found.reason}", fix)

    async def review(self, motion: Json, verdict: str) -> Review:
        votes = sorted(motion["votes"].values(), key=lambda vote: not vote["member"])
        parts = motion_parts(motion) | {"votes": quoted([f"{vote['vote']}: {vote['reasoning']}" for vote in votes])}
        review = Review()
        try:
            review = Review(
                **(await self.asker.ask("clerk", "synthesis", Synthesis, parts, verdict=verdict)).model_dump()
            )
            conditions = (
                one for vote in votes if vote["member"] and vote["vote"] == verdict for one in vote["conditions"]
            )
            binding = {name: parts[name] for name in ("the motion", "the diff", "amendments")}
            binding |= {"conditions": "\n".join(conditions), "the consensus": review.consensus}
            ethics = await self.asker.ask("clerk", "ethics", Ethics, binding, verdict=verdict)
        except NoAnswer as error:
            _log.warning("%s could not be reviewed. %s", motion["deliberation_id"], error)
            return replace(review, objection="The ethics review could not run.")
        return review if ethics.safe else replace(review, objection=f"The ethics review objects: {ethics.reason}")

    async def split(self, motion: Json) -> list[Brief]:
        """Leaves out a task that is empty or a repeat, or that the scan would not have let an agent write."""
        parts = {name: text for name, text in motion_parts(motion).items() if name in ("the motion", "amendments")}
        briefs: dict[str, Brief] = {}
        for task in (await self.asker.ask("clerk", "split", Tasks, parts)).tasks:
            title, description = one_line(task.title), one_line(task.description)
            criteria = [one_line(one) for one in task.acceptance_criteria if not is_placeholder(one)]
            body = "\n".join([description, "It is done when:", *(f"- {one}" for one in criteria)])
            if criteria and not (is_placeholder(title) or is_placeholder(description) or scan(f"{title}\n\n{body}")):
                tags = [one_line(tag).lower() for tag in task.capabilities if not is_placeholder(tag)]
                briefs.setdefault(fold(title), Brief(title, description, body, criteria, tags))
        return list(briefs.values())
