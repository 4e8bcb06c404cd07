"""The rules of a motion, as one pure function.

`step` takes a motion, something that happened, the time and a way to draw lots. It returns the motion as it then is,
with its next deadline, what to add to its public trail, and what the hall must now do. A phase changes only through
`TRANSITIONS`. An input that is out of order raises a `Refusal`, and changes nothing.
"""

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from enum import Enum, auto

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.content import check_text
from moothall.assembly.motion import (
    DIALOG,
    TRANSITIONS,
    Frozen,
    Input,
    Motion,
    Move,
    Phase,
    Proposed,
    Queued,
    Released,
    Review,
    Reviewed,
    Reviewing,
    Revoked,
    Said,
    Timer,
    Vetoed,
    Withdrawn,
)
from moothall.assembly.refusal import Refusal, invalid, too_often
from moothall.assembly.speech import amendment_text, read_amendment, read_vote, text_of
from moothall.assembly.stance import plain_stance
from moothall.assembly.standing import OPERATOR, Right
from moothall.assembly.tally import Vote, tally
from moothall.core.chain import digest
from moothall.core.verdict import Json

# Agents that have a right and are not among those given, in the order of a lot with that seed.
type Draw = Callable[[Right, Collection[str], str], list[str]]

_INFERRED_CONFIDENCE = 0.5


class Effect(Enum):
    SIT = auto()
    END = auto()
    EXECUTE = auto()
    RELEASE = auto()
    UNDO = auto()


@dataclass(frozen=True)
class Entry:
    phase: Phase
    kind: str
    # None for the hall itself.
    agent: str | None
    content: str | Json


@dataclass
class Step:
    motion: Motion
    trail: list[Entry] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)


def step(motion: Motion, happened: Input, now: float, bylaws: Bylaws, draw: Draw) -> Step:
    floor = _Floor(Step(deepcopy(motion)), now, bylaws, draw)
    # A deadline holds even if no one has looked at the clock since it passed.
    if motion.due_at is not None and now >= motion.due_at and (motion.phase in DIALOG or isinstance(happened, Timer)):
        floor.time_is_up()
    floor.take(happened)
    return floor.done


class _Floor:
    def __init__(self, done: Step, now: float, bylaws: Bylaws, draw: Draw) -> None:
        self.done, self.motion, self.now, self.bylaws, self.draw = done, done.motion, now, bylaws, draw

    def take(self, happened: Input) -> None:
        motion = self.motion
        match happened:
            case Proposed():
                motion.seats = len(motion.members)
                self.move(Move.NEEDS_SECOND if happened.needs_second else Move.NEEDS_NONE)
            case Said():
                self.hear(happened)
            case Queued() if happened.agent in motion.awaited and motion.due_at:
                latest = max(motion.phase_began + self.bylaws.longest_phase, motion.due_at)
                motion.due_at = min(max(motion.due_at, self.now + self.bylaws.silence), latest)
            case Reviewing() | Reviewed() if (motion.phase, motion.attempt) != (Phase.CONVERGING, happened.attempt):
                raise Refusal(409, "stale_review", "Another attempt has taken this one's place.", "Drop it.")
            case Reviewing():
                motion.due_at = self.now + self.bylaws.clerk_silence
            case Reviewed():
                self.complete(happened.review)
            case Vetoed():
                if motion.result is None or motion.vetoed is not None:
                    raise Refusal(409, "nothing_to_veto", f"{motion.id} has no decision that stands.", "Check the id.")
                motion.vetoed, motion.held = happened.reason, None
                self.note("veto", happened.reason, OPERATOR)
                self.done.effects += [Effect.UNDO] * (motion.phase is Phase.COMPLETED)
            case Released():
                if motion.held is None:
                    raise Refusal(409, "not_held", f"{motion.id} is not being held.", "Check the id.")
                if motion.frozen:
                    raise Refusal(409, "frozen", f"{motion.project} is frozen.", "Release the project first.")
                self.note("release", motion.held, OPERATOR)
                motion.held = None
                self.done.effects += [Effect.EXECUTE, Effect.RELEASE]
            case Frozen():
                motion.frozen = happened.frozen
                self.note("freeze" if happened.frozen else "thaw", happened.reason, OPERATOR)
            case Withdrawn() if motion.phase in DIALOG:
                motion.withdrawn = True
                self.move(Move.WITHDRAWN)
            case Revoked():
                amended = any(one["agent"] == happened.agent for one in motion.amendments)
                wrote = (amended and motion.voting_began) or happened.agent in motion.contributors
                if wrote or (motion.result and happened.agent in motion.votes):
                    motion.revoked_late.append(happened.agent)
                if motion.phase in DIALOG:
                    self.unseat(happened.agent)

    def unseat(self, agent: str) -> None:
        """Its ballot is dropped, and no one waits for it."""
        motion = self.motion
        motion.votes.pop(agent, None)
        motion.stances.pop(agent, None)
        if not motion.voting_began:
            motion.amendments = [one for one in motion.amendments if one["agent"] != agent]
        motion.community = [other for other in motion.community if other != agent]
        if agent in motion.members:
            motion.members.remove(agent)
            motion.advocate = self.advocate_by_lot() if motion.advocate == agent else motion.advocate
            self.note("revocation", {"out": agent})
        if motion.members and motion.phase is not Phase.SECONDING:
            self.go_on_if_all_have_answered()

    def outsiders(self, right: Right, occasion: str) -> list[str]:
        """By lot, those who have the right and have had no part in the motion."""
        motion = self.motion
        return self.draw(right, [*motion.interested, *motion.members, *motion.replaced], f"{motion.seed} {occasion}")

    def advocate_by_lot(self) -> str | None:
        return min(self.motion.members, key=lambda member: digest([self.motion.seed, "advocate", member]), default=None)

    def go_on_if_all_have_answered(self) -> None:
        if self.motion.awaited:
            return
        if self.motion.phase is Phase.VOTING:
            self.close_vote()
        else:
            self.move(Move.HEARD)

    def note(self, kind: str, content: str | Json, agent: str | None = None) -> None:
        assert self.motion.phase
        self.done.trail.append(Entry(self.motion.phase, kind, agent, content))

    def move(self, move: Move) -> None:
        motion, bylaws = self.motion, self.bylaws
        before, motion.phase = motion.phase, TRANSITIONS[motion.phase, move]
        if motion.phase is not before:
            motion.phase_began, motion.messages = self.now, {}
        windows = {
            Phase.SECONDING: bylaws.seconding,
            Phase.DIVERGING: min(bylaws.silence, motion.phase_began + bylaws.longest_phase - self.now),
            Phase.CHALLENGING: bylaws.challenging,
            Phase.VOTING: bylaws.voting,
        }
        motion.due_at = self.now + windows[motion.phase] if motion.phase in windows else None
        self.note("phase", {"status": motion.phase, "because": move})
        if motion.phase is Phase.DIVERGING and before is not Phase.DIVERGING:
            motion.advocate = self.advocate_by_lot()
            self.done.effects.append(Effect.SIT)
        elif motion.phase is Phase.VOTING:
            motion.community = self.outsiders("community", "community")[: bylaws.community_called]
            motion.voting_began = True
        elif motion.phase is Phase.CONVERGING:
            self.ask_clerk()
        elif motion.due_at is None:
            self.done.effects.append(Effect.END)

    def hear(self, said: Said) -> None:
        motion, text = self.motion, text_of(said.content)
        self.check_turn(said)
        if len(text) > self.bylaws.longest_text or not (text.strip() or said.kind in ("second", "agree")):
            raise invalid(f"A message has 1 to {self.bylaws.longest_text:,} characters.", "Reword it.")
        is_member = said.agent in motion.members
        vote = read_vote(said.content, member=is_member) if said.kind == "vote" else None
        if vote:
            self.check_riders(vote.conditions)
            motion.votes[said.agent] = vote
        elif said.kind == "vote" and (said.agent in motion.votes or not is_member):
            raise invalid("A text does not count as a vote.", "Give vote, confidence and reasoning in content.")
        elif said.kind == "amend":
            amendment = read_amendment(said.content)
            motion.amendments.append({"agent": said.agent, **amendment})
            self.check_riders([amendment_text(one) for one in motion.amendments if one["agent"] == said.agent])
            motion.stances.pop(said.agent, None)
        elif is_member:
            # Only its latest word can be plain.
            motion.stances.pop(said.agent, None)
            motion.stances |= {said.agent: stance} if (stance := plain_stance(text)) else {}
        if is_member and motion.phase is Phase.DIVERGING and said.agent not in motion.assessed:
            motion.assessed.append(said.agent)
        motion.messages[said.agent] = motion.messages.get(said.agent, 0) + 1
        self.note(said.kind, said.content, said.agent)

        if said.kind == "second":
            self.move(Move.SECONDED)
        else:
            self.go_on_if_all_have_answered()

    def check_riders(self, texts: Sequence[str]) -> None:
        """One agent's conditions, or amendments. They go into a task, and every model must read them whole."""
        if sum(map(len, texts)) > self.bylaws.longest_riders:
            limit = f"{self.bylaws.longest_riders:,} characters"
            raise invalid(f"An agent's amendments, or its conditions, may have {limit} in all.", "Shorten them.")
        check_text("\n\n".join(texts), self.bylaws)

    def check_turn(self, said: Said) -> None:
        motion = self.motion
        allowed = DIALOG.get(motion.phase, ()) if motion.phase else ()
        if said.kind not in allowed:
            fix = f"Send one of: {', '.join(allowed)}." if allowed else "Nothing more can be said."
            raise Refusal(409, "wrong_phase", f"The motion is {motion.phase}, so {said.kind} is out of order.", fix)
        if said.kind == "amend" and motion.pull:
            raise Refusal(409, "not_amendable", "A commit is merged as it is, or not at all.", "Vote to revise it.")
        if said.agent in motion.interested:
            if said.kind in ("second", "vote"):
                problem = "No one seconds or votes on its own motion, or its own work."
                raise Refusal(403, "own_motion", problem, "Leave that to the others.")
        elif said.agent not in motion.members and said.kind != "vote":
            raise Refusal(403, "not_a_member", f"{said.agent} does not sit on this motion.", "Wait for the vote.")
        if motion.messages.get(said.agent, 0) >= self.bylaws.messages_a_phase:
            raise too_often(f"An agent may speak {self.bylaws.messages_a_phase} times in a phase.", self.bylaws.silence)

    def time_is_up(self) -> None:
        match self.motion.phase:
            case Phase.SECONDING:
                self.move(Move.UNSECONDED)
            case Phase.DIVERGING:
                self.replace_the_silent()
            case Phase.CHALLENGING:
                self.move(Move.HEARD)
            case Phase.VOTING:
                self.close_vote()
            case Phase.CONVERGING if self.motion.attempt < self.bylaws.clerk_attempts:
                self.ask_clerk()
            case Phase.CONVERGING:
                self.complete(Review(objection="The clerk's review never finished."))

    def replace_the_silent(self) -> None:
        motion, bylaws = self.motion, self.bylaws
        can_go_on = motion.rounds < bylaws.replacements and self.now - motion.phase_began < bylaws.longest_phase
        spares = self.outsiders("member", f"round {motion.rounds + 1}") if can_go_on else []
        if not (can_go_on and (spares or not motion.assessed)):
            self.move(Move.HEARD if motion.assessed else Move.UNHEARD)
            return
        # One for whom there is no spare keeps its seat.
        for silent, spare in zip(motion.awaited, spares, strict=False):
            motion.members[motion.members.index(silent)] = spare
            motion.replaced.append(silent)
            motion.advocate = spare if motion.advocate == silent else motion.advocate
            self.note("replacement", {"out": silent, "in": spare})
        motion.rounds += 1
        self.move(Move.REPLACED)

    def close_vote(self) -> None:
        motion = self.motion
        if not any(vote.member for vote in motion.votes.values()):
            for member, stance in motion.stances.items():
                motion.votes[member] = Vote(vote=stance, confidence=_INFERRED_CONFIDENCE, member=True, inferred=True)
        if any(vote.member for vote in motion.votes.values()):
            motion.result = tally(motion.votes, motion.proposer, self.bylaws)
        self.move(Move.COUNTED if motion.result else Move.UNHEARD)

    def ask_clerk(self) -> None:
        """The servers take up each attempt of a motion that is converging, once."""
        self.motion.attempt += 1
        self.motion.due_at = self.now + self.bylaws.clerk_silence

    def complete(self, review: Review) -> None:
        motion = self.motion
        motion.review = review
        self.move(Move.REVIEWED)
        if not motion.binds:
            return
        cast = sum(vote.member and not vote.inferred for vote in motion.votes.values())
        doubts = (
            review.objection,
            f"Only {cast} of {motion.seats} members cast a vote." * (2 * cast <= motion.seats),
            *(f"{agent} had a part in it, and has been revoked." for agent in motion.revoked_late),
            "Its project was frozen." * motion.frozen,
        )
        motion.held = " ".join(filter(None, doubts)) or None
        if motion.held:
            self.note("hold", motion.held)
        else:
            self.done.effects.append(Effect.EXECUTE)
