"""Gets one answer from a model, through the chamber, with its retries and its care over what a reply holds."""

from collections.abc import Mapping
from dataclasses import dataclass

from moothall.assembly.content import Proposal
from moothall.assembly.speech import amendment_text, text_of
from moothall.chamber.ballots import Ballot
from moothall.chamber.chamber import Ask, Chamber
from moothall.chamber.journal import Journal
from moothall.chamber.usher import Usher
from moothall.core.errors import MoothallError
from moothall.core.events import Exhibited, GivenUp, Opened
from moothall.core.faults import Cause, explain
from moothall.core.language import Language
from moothall.core.seat import Effort, Seat
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.models.backend import Backend
from moothall.models.keys import Keys

# A small model must be able to read a whole sitting.
_QUOTED_CHARS, _MOST_QUOTED = 500, 24


class NoAnswer(MoothallError):
    def __init__(self, problem: str, cause: Cause) -> None:
        super().__init__(problem)
        self.cause = cause


@dataclass(frozen=True)
class Asker:
    backend: Backend
    keys: Keys
    timeout: float
    efforts: Mapping[str, Effort] = frozendict()

    async def ask[B: Ballot](
        self,
        seat: str,
        template: str,
        form: type[B],
        parts: Mapping[str, str],
        question: str = "What should the assembly do about this motion?",
        **values: object,
    ) -> B:
        """`parts` is what agents wrote, by name. It is fenced as data, and the first is the motion."""
        name, journal = self.backend.name, Journal(None)
        language = Language.of(next(iter(parts.values())))
        opened = Opened(
            procedure="assembly",
            rules=0,
            question=question,
            language=language.tag,
            seed=0,
            date="",
            setup={},
            models=(name,),
        )
        journal.add(opened, *(Exhibited(title, text) for title, text in parts.items() if text))
        usher = Usher(
            journal,
            {name: self.backend},
            spares=(),
            timeout=self.timeout,
            max_cost=None,
            keys=self.keys,
            efforts=self.efforts,
        )
        answer = await Chamber(__package__, journal, usher).ask(template, Ask(Seat(seat, name), template, form, values))
        if answer is None:
            (failure,) = journal.minutes.of(GivenUp)
            raise NoAnswer(f"{name}: {explain(failure.cause, failure.detail, Language('en'))}", failure.cause)
        return answer


def quoted(lines: list[str]) -> str:
    """Wherever something is left out, the model is told so."""
    kept = [line if len(line) <= _QUOTED_CHARS else f"{line[:_QUOTED_CHARS]} [cut]" for line in lines[:_MOST_QUOTED]]
    more = len(lines) - len(kept)
    return "\n".join([*kept, *[f"[{more} more are left out]"] * bool(more)])


def motion_parts(motion: Json) -> dict[str, str]:
    """A motion, as the wire gives it, and what has been said on it: each speaker's latest word in each phase."""
    from_members = (one for one in motion["trail"] if one["node_id"] and one["phase"] in ("diverging", "challenging"))
    latest = {(one["phase"], one["node_id"]): one for one in from_members if one["dialog_type"] != "amend"}
    parts = {
        "the motion": Proposal(motion["proposal_type"], motion["title"], motion["description"], motion["payload"]).text
    }
    # A review is of all of it, or of nothing: a model that cannot read it whole gives no answer.
    parts["the diff"] = motion["pull_request"]["diff"] if motion["pull_request"] else ""
    for phase, title in (("diverging", "assessments"), ("challenging", "challenges")):
        parts[title] = quoted(
            [
                ("The devil's advocate: " if speaker == motion["devils_advocate"] else "- ")
                + one_line(text_of(one["content"]))
                for (when, speaker), one in latest.items()
                if when == phase
            ]
        )
    # These bind, so none is cut.
    parts["amendments"] = "\n".join(map(amendment_text, motion["amendments"]))
    return parts
