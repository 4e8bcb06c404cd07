"""Rate limits and server slots, over real HTTP. Waiting for either counts against no seat's timeout."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import panel, read_rows

import moothall
from moothall.chamber import limiter
from moothall.chamber.pacing import Pacer

JURY = ["jury", "Which?", "-o", "a", "-o", "b", "--json"]
ERROR = {"error": {"message": "Rate limit reached for requests", "type": "requests", "code": "rate_limit_exceeded"}}


class SlidingWindow:
    def __init__(self, limit, seconds):
        self.limit, self.seconds, self.accepted, self.lock = limit, seconds, deque(), threading.Lock()

    def try_accept(self, now):
        with self.lock:
            while self.accepted and self.accepted[0] <= now - self.seconds:
                self.accepted.popleft()
            if is_accepted := len(self.accepted) < self.limit:
                self.accepted.append(now)
            return is_accepted


class ConcurrencyProbe:
    """Holds each chat request for `seconds`, and records how many were in the server at once."""

    def __init__(self, seconds, slot_count=99):
        self.seconds, self.slots, self.active, self.peak = seconds, threading.Semaphore(slot_count), [], 0

    def __call__(self, seen):
        if "chat" in seen.path:
            self.active.append(None)
            self.peak = max(self.peak, len(self.active))
            with self.slots:
                time.sleep(self.seconds)
            self.active.pop()


def get_statuses(verdict):
    return [seat["status"] for seat in verdict["seats"]]


@pytest.mark.parametrize(("limit", "seconds"), [(4, 2), (2, 1), (20, 1), (200, 1), (120, 60)])
def test_the_pacer_converges_on_a_limit_in_simulated_time(limit, seconds):
    pacer, window, now = Pacer(), SlidingWindow(limit, seconds), 0.0
    results = []
    while results.count(True) < 20 * limit:
        now += pacer.get_delay(now) + 0.001
        pacer.record_send(now)
        results.append(window.try_accept(now))
        if not results[-1]:
            pacer.record_refusal(now, now, 1)
    assert 20 * seconds / now > 0.85
    assert results.count(False) / len(results) < 0.2


def test_a_slow_refusal_does_not_lower_the_estimated_limit():
    pacer = Pacer()
    for index in range(102):
        pacer.record_send(index / 110)
    pacer.record_refusal(100 / 110, 1.2, 1)
    pacer.record_refusal(101 / 110, 1.4, 1)
    now = 2.4
    for _ in range(96):
        pacer.record_send(now := now + pacer.get_delay(now))
    assert now - 2.4 == pytest.approx(1, abs=0.05)


def test_the_pacer_lifts_its_limit_once_refusals_stop():
    pacer = Pacer()
    for now in (0, 0.1, 0.2):
        pacer.record_send(now)
    pacer.record_refusal(0.2, 0.2, 1)
    pacer.record_send(1.2)
    assert pacer.get_delay(1.2) > 0.4
    pacer.record_send(600)
    assert pacer.get_delay(600) == 0


def test_a_batch_under_a_steady_limit_loses_no_row_and_no_seat(cli, server):
    window = SlidingWindow(4, 0.5)
    server.override = lambda seen: None if window.try_accept(time.monotonic()) else (429, ERROR, {"retry-after": "1"})
    Path("in.csv").write_text("question,options\n" + "".join(f"Row {index}?,a|b\n" for index in range(10)))
    # The last of the first eight rows waits for longer than this timeout.
    cli("batch", "in.csv", "--out", "out.csv", "--timeout", "2.5", *server.flags("ok", "ok", "ok"))
    assert [(row["status"], row["notices"]) for row in read_rows("out.csv")] == [("decided", "")] * 10


def test_a_limit_without_retry_after_uses_no_retry(cli, server, monkeypatch):
    monkeypatch.setattr(limiter, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr("moothall.chamber.pacing._MIN_RATE", 1000)
    server.override = lambda seen: (429, ERROR) if len(server.seen) <= 8 else None
    assert cli("doctor", *server.flags("ok")).code == 0
    assert len(server.seen) == 9


def test_one_request_that_is_always_refused_ends_while_others_are_accepted(monkeypatch):
    monkeypatch.setattr("moothall.chamber.pacing._MIN_RATE", 1000)
    account = limiter.AccountLimiter()
    monkeypatch.setattr("moothall.chamber.caller.get_limiter", lambda name: account)

    def refuse(request):
        account.record_reply("scripted", 0)
        return moothall.Fault(moothall.Cause.RATE_LIMIT, retry_after=0.1)

    assert moothall.poll("Which?", ["a", "b"], models=[moothall.Scripted(refuse)], timeout=0.3).status == "no_quorum"


def test_an_earlier_outage_does_not_end_a_seat_at_its_first_refusal(monkeypatch):
    account = limiter.AccountLimiter()
    monkeypatch.setattr("moothall.chamber.caller.get_limiter", lambda name: account)
    (model,) = panel([moothall.Fault(moothall.Cause.RATE_LIMIT, retry_after=0.01), "a"])
    account._outages[model.name] = limiter._Outage(time.monotonic() - 1000, time.monotonic() + 1000)
    assert moothall.poll("Which?", ["a", "b"], models=[model]).choice == "a"


def test_five_seats_on_a_server_with_one_slot_all_vote(cli, server):
    server.override = ConcurrencyProbe(0.6, slot_count=1)
    assert get_statuses(cli(*JURY, "--size", 5, "--timeout", 2, *server.flags("ok")).json) == ["voted"] * 5


def test_later_replies_do_not_extend_the_timeout_of_a_call_that_hangs(monkeypatch):
    account = limiter.AccountLimiter()
    monkeypatch.setattr(time, "monotonic", lambda: 105)
    account.record_reply("m", 99)
    monkeypatch.setattr(time, "monotonic", lambda: 500)
    account.record_reply("m", 110)
    assert account.get_queue_time(100) == 5


def test_configured_concurrency_is_shared_by_decisions_on_different_threads(server, config):
    config(f'[endpoints.own]\nbase_url = "{server.url}"\n[concurrency]\nown = 2')
    server.override = probe = ConcurrencyProbe(0.2)
    with ThreadPoolExecutor() as pool:
        verdicts = list(pool.map(lambda name: moothall.jury("Which?", ["a", "b"], models=[f"own:ok~{name}"]), "xyz"))
    assert [verdict.choice for verdict in verdicts] == ["a"] * 3
    assert probe.peak == 2


def test_seats_take_turns_on_ollama(cli, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    server.pages |= {"/api/generate": {}, "/api/ps": {"models": []}}
    probe = ConcurrencyProbe(0.05)
    server.override = lambda seen: (200, {}) if seen.path == "/api/generate" else probe(seen)
    assert get_statuses(cli(*JURY, "-m", "ollama:ok~1", "-m", "ollama:ok~2").json) == ["voted"] * 3
    assert probe.peak == 1


def test_a_llama_server_is_asked_for_its_slots(cli, server, monkeypatch):
    monkeypatch.setattr("moothall.models.slots._slot_counts", {})
    monkeypatch.setattr(server.RequestHandlerClass, "version_string", lambda self: "llama.cpp")
    server.pages["/props"] = {"total_slots": 1}
    cli("doctor", *server.flags("ok"))
    server.override = probe = ConcurrencyProbe(0.05)
    assert get_statuses(cli(*JURY, *server.flags("ok")).json) == ["voted"] * 3
    assert probe.peak == 1
