"""A hall on a clock that the test moves, with its agents played by the test."""

import itertools

import pytest

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.content import Proposal
from moothall.assembly.hall import clock, inbox, register, sittings, terms, views
from moothall.assembly.hall.books import Hall
from moothall.assembly.motion import Review, Reviewed, Said
from moothall.assembly.refusal import Refusal
from moothall.assembly.standing import Agent
from moothall.services import home

TITLE = "Keep a changelog in every project"
DESCRIPTION = "Each project keeps a changelog that lists what changed for its users in each release."


def refused(act, *given, **named):
    with pytest.raises(Refusal) as caught:
        act(*given, **named)
    return caught.value.status, caught.value.code


class House:
    def __init__(self, members=5, **bylaws):
        self.now = 1_800_000_000.0
        self.hall = Hall(home.record(), Bylaws(**bylaws), lambda: self.now, itertools.count().__next__)
        self.secrets = {}
        self.join("p", reputation=60, tier=3, seen=False)
        for number in range(members):
            self.join(f"m{number}")

    def write(self, work, *given, **named):
        with self.hall.writing() as books:
            return work(books, *given, **named)

    def read(self, work, *given):
        with self.hall.reading() as books:
            return work(books, *given)

    def join(self, name, reputation=50, tier=3, seen=True, **rest):
        """One that is not seen can propose and vote, and is never drawn."""
        agent = Agent(id=name, admitted=True, reputation=reputation, tier=tier, **rest)
        self.secrets[name] = self.write(register.enrol, agent)
        if not seen:
            self.write(register.update, name, last_seen=0)

    def beat(self, *names):
        self.write(register.seen, dict.fromkeys(names or [name for name in self.secrets if name != "p"], self.now))

    def wait(self, seconds):
        self.now += seconds
        clock.sweep(self.hall)

    def propose(self, by="p", kind="general", title=TITLE, description=DESCRIPTION, **payload):
        return self.write(sittings.propose, by, Proposal(kind, title, description, payload)).id

    def show(self, motion):
        return self.read(views.deliberation, motion)

    def say(self, motion, agent, kind, content="A remark."):
        return self.write(sittings.say, motion, Said(agent, kind, content)).phase

    def all_say(self, motion, kind, content="A remark."):
        for member in self.show(motion).council_members:
            self.say(motion, member, kind, content)

    def vote(self, motion, agent, vote="approve", confidence=0.8, **rest):
        return self.say(motion, agent, "vote", {"vote": vote, "confidence": confidence, "reasoning": "Why.", **rest})

    def to_voting(self, **given):
        motion = self.propose(**given)
        self.all_say(motion, "respond")
        self.all_say(motion, "agree")
        return motion

    def review(self, motion, **fields):
        attempt = dict(self.read(sittings.reviews_wanted))[motion]
        self.write(sittings.happen, motion, Reviewed(attempt, Review(consensus="Agreed.", **fields)))
        return self.show(motion)

    def decide(self, vote="approve", confidence=0.8, review=(), **given):
        return self.count(self.to_voting(**given), vote, confidence, review)

    def count(self, motion, vote="approve", confidence=0.8, review=()):
        shown = self.show(motion)
        for agent in (*shown.council_members, *shown.community_called):
            self.vote(motion, agent, vote, confidence)
        return self.review(motion, **dict(review))

    def events(self, agent):
        (mail,) = self.read(inbox.read_mail, [register.hashed(self.secrets[agent])]).values()
        return [*mail.calls, *mail.news]

    def kinds(self, agent):
        return [event.type for event in self.events(agent)]

    def agent(self, name):
        return self.read(register.get, name)

    @property
    def term(self):
        return next(iter(self.read(terms.latest)), None)
