"""Builds replies, and passes them to the ballot parser directly or through the loopback provider."""

import json

import moothall
from moothall.chamber.ballots import schema_of
from moothall.chamber.reading import read_ballot
from moothall.procedures.poll.ballots import PollBallot


def build_ballot(choice, reason="It fits the load.", confidence=80):
    return json.dumps({"reason": reason, "choice": choice, "confidence": confidence}, ensure_ascii=False)


def read_choice(text, prompt="", reasoning=""):
    return read_ballot(text, reasoning, PollBallot, schema_of(PollBallot, {"choice": ["a", "b"]}), {}, prompt).choice


def run_poll(server, replies, question="Which one?", options=("a", "b"), **arguments):
    """Polls one model, which gives `replies` in order and then repeats the last."""
    server.override = lambda seen: f"say-{replies[min(len(server.seen), len(replies)) - 1]}"
    return moothall.poll(question, list(options), models=[f"model@{server.url}"], **arguments)
