import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from support import minutes, panel, requests

import moothall
from moothall import BadInput, Cause, Fault, Scripted
from moothall.core.events import Replied
from moothall.core.tokens import estimate_tokens
from moothall.models.output_history import OutputHistory

ASK = ["Which hash?", "-o", "a", "-o", "b", "--json"]
# What the stand-in reports for each call, at the prices below.
CALL = (600 * 2 + 400 * 1 + 100 * 10) / 1e6


@pytest.fixture
def priced(server, config):
    config(f'[endpoints.house]\nbase_url = "{server.url}"\n[prices.house]\ninput = 2\ncached_input = 1\noutput = 10')


def test_cost_comes_from_real_usage(cli, priced):
    assert cli("jury", *ASK, "-m", "house:ok").json["usage"]["cost_usd"] == pytest.approx(3 * CALL)
    assert "3 calls · 3,000 tokens in (1,200 cached), 300 out · $0.0078" in cli("jury", *ASK[:-1], "-m", "house:ok").out


def test_a_dropped_call_makes_the_cost_unknown_and_a_refused_one_does_not(cli, priced):
    assert cli("jury", *ASK, "-m", "house:ok", "-m", "house:drop").json["usage"]["cost_usd"] is None
    assert cli("jury", *ASK, "-m", "house:ok", "-m", "house:402").json["usage"]["cost_usd"] == pytest.approx(2 * CALL)


@pytest.mark.parametrize(
    ("command", "agreed", "split"),
    [
        (["jury"], (3, 1), (7, 3)),
        (["council", "--quick"], (7, 3), (7, 3)),
        (["council", "--duo"], (7, 4), (7, 4)),
        (["vote"], (4, 1), (4, 1)),
    ],
)
def test_a_dry_run_calls_no_one_and_stores_nothing(cli, server, priced, command, agreed, split):
    estimate = cli(*command, *ASK, "-m", "house:ok", "--dry-run").json
    assert [(estimate[case]["usage"]["calls"], estimate[case]["steps"]) for case in ("agreed", "split")] == [
        agreed,
        split,
    ]
    assert estimate["agreed"]["usage"]["cost_usd"] > 0
    assert (server.seen, cli("list", "--json").json) == ([], [])


def test_a_dry_run_counts_the_evidence_and_downloads_nothing(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    bare, laden = (cli("jury", *ASK, "--dry-run", *more, stdin="word " * 800).json for more in ([], ["-f", "-"]))
    assert laden["agreed"]["usage"]["input_tokens"] - bare["agreed"]["usage"]["input_tokens"] == pytest.approx(
        3000, rel=0.05
    )
    assert bare["seats"][0]["model"] == "local" and not (tmp_path / "cache").exists()


def test_a_cap_needs_a_price(cli, server):
    ran = cli("jury", *ASK, "--max-cost", "1", *server.flags("ok"))
    assert (ran.code, server.seen) == (2, []) and "[prices." in ran.err


def test_a_cap_that_fits_one_call_at_a_time_still_lets_every_seat_vote(cli, priced):
    verdict = cli("jury", *ASK, "-m", "house:ok", "--max-cost", "0.06").json
    assert [seat["status"] for seat in verdict["seats"]] == ["voted"] * 3


def limit_output(server, needed_tokens):
    """Truncates each reply whose output limit is under `needed_tokens`."""
    server.override = lambda seen: "cutoff" if seen.body["max_tokens"] < needed_tokens else None


@pytest.mark.parametrize(("reasoning_tokens", "call_count"), [(6_000, 7), (30_000, 10)])
def test_the_output_limit_fits_a_reasoning_model_and_stays_raised(cli, server, reasoning_tokens, call_count):
    limit_output(server, reasoning_tokens)
    verdict = cli("jury", *ASK, *server.flags("ok", "ok", "pick-b")).json
    assert (verdict["usage"]["calls"], verdict["notices"]) == (call_count, [])


class MeteredModel(Scripted):
    """Uses the tokens that an estimate assumes, and is truncated at its output limit as a provider would be."""

    def __init__(self, *moves, reasoning_tokens=0, **settings):
        super().__init__(*moves, **settings)
        self.reasoning_tokens = reasoning_tokens

    async def reply(self, request):
        reply = await super().reply(request)
        input_tokens = estimate_tokens(request.shared + request.prompt + json.dumps(request.schema))
        needed = estimate_tokens(reply.text) + self.reasoning_tokens
        finish = "length" if needed > request.max_tokens else "stop"
        return replace(reply, input_tokens=input_tokens, output_tokens=min(needed, request.max_tokens), finish=finish)


@pytest.mark.parametrize("procedure", ["jury", "council", "vote", "poll"])
@pytest.mark.parametrize(("effort", "reasoning_tokens"), [(None, 0), ("medium", 6000)])
@pytest.mark.parametrize("evidence_words", [1, 20_000])
def test_a_cap_just_above_the_estimate_lets_every_seat_vote(
    cli, config, procedure, effort, reasoning_tokens, evidence_words
):
    config('[endpoints.own]\nbase_url = "http://127.0.0.1:9/v1"\n[prices.own]\ninput = 3\noutput = 15')
    names, evidence = ["own:x", "own:y", "own:z"], "word " * evidence_words
    flags = [*(f"--model={name}" for name in names), *([f"--effort={effort}"] if effort else [])]
    estimate = cli(procedure, *ASK, *flags, "-f", "-", "--dry-run", stdin=evidence).json["split"]["usage"]["cost_usd"]
    models = [
        MeteredModel(c, name=name, reasoning_tokens=reasoning_tokens) for name, c in zip(names, "aba", strict=True)
    ]
    verdict = getattr(moothall, procedure)(
        ASK[0], ["a", "b"], evidence=[evidence], models=models, effort=effort, max_cost=estimate * 1.02
    )
    assert not any("cap" in notice for notice in verdict.notices)
    assert 0 < verdict.usage.cost_usd <= estimate * 1.02


@pytest.mark.parametrize("procedure", ["jury", "council", "vote", "poll"])
def test_a_cap_that_cannot_cover_a_quorum_is_refused_with_one_that_can(config, procedure):
    config("[prices.metered]\ninput = 3\noutput = 15")
    models = [MeteredModel("a", name=f"metered:{name}") for name in "xyz"]
    decide = partial(getattr(moothall, procedure), ASK[0], ["a", "b"], models=models)
    with pytest.raises(BadInput, match="cannot cover a quorum") as refusal:
        decide(max_cost=0.0001)
    least_cap = float(re.search(r"about \$([\d.]+\d)", str(refusal.value))[1])
    with pytest.raises(BadInput, match="cannot cover a quorum"):
        decide(max_cost=least_cap * 0.85)
    assert requests(models) == []
    assert decide(max_cost=least_cap).status != "no_quorum"


def test_a_batch_refuses_such_a_cap_before_any_call(cli, server, priced):
    Path("in.csv").write_text("question,options\nWhich?,a|b\n")
    ran = cli("batch", "in.csv", "--out", "out.csv", "-m", "house:ok", "--max-cost", "0.0001")
    assert (ran.code, server.seen) == (2, [])


def test_a_reply_that_the_cap_truncates_is_blamed_on_the_cap_and_stays_within_it(config):
    config("[prices.metered]\ninput = 3\noutput = 15")
    model = MeteredModel("a", name="metered", reasoning_tokens=6000)
    verdict = moothall.jury("Which?", ["a", "b"], models=[model], max_cost=0.05)
    assert verdict.usage.cost_usd <= 0.05
    assert all("cost cap was reached" in notice for notice in verdict.notices)
    assert moothall.resume(verdict.id, models=[model], max_cost=1).choice == "a"


def test_no_call_is_made_below_a_limit_that_truncated_the_only_reply():
    history = OutputHistory()
    history.record_truncation(5000)
    assert history.get_range(16_384, 0).minimum == 5000


def test_effort_comes_from_the_caller_then_the_models_entry_then_the_config(config):
    config('effort = "low"\n[model_effort]\n"maker1:m-1" = "high"\nmaker2 = "medium"')
    models = panel("a", "a", [Fault(Cause.CREDIT), "a"])
    moothall.jury("Which?", ["a", "b"], models=models)
    assert [request.effort for request in requests(models)] == ["low", "high", "medium"]
    models = panel("a", "a", [Fault(Cause.CREDIT), "a"])
    verdict = moothall.jury("Which?", ["a", "b"], models=models, effort="high")
    moothall.resume(verdict.id, models=models)
    assert [request.effort for request in requests(models)] == ["high"] * 4


def test_a_cap_stops_the_calls_and_resume_goes_on_under_a_higher_one(config):
    config("[prices.metered]\ninput = 2\noutput = 10")
    models = [MeteredModel("a", name="metered", reasoning_tokens=1000)]
    stopped = moothall.council("Which?", ["a", "b"], models=models, max_cost=0.08)
    assert (stopped.status, stopped.usage.cost_usd <= 0.08) == ("no_quorum", True)
    assert "cost cap" in stopped.notices[0]
    assert moothall.resume(stopped.id, models=models).usage.calls == stopped.usage.calls
    assert moothall.resume(stopped.id, models=models, max_cost=1).choice == "a"
    completed = [(reply.step, reply.seat) for reply in minutes(stopped).ever(Replied) if reply.finish == "stop"]
    assert len(completed) == len(set(completed))


def test_a_provider_that_bills_past_its_limit_stops_the_spending_and_is_reported(config):
    config("[prices.thinker]\ninput = 1\noutput = 10")

    class Thinker(Scripted):
        async def reply(self, request):
            return replace(await super().reply(request), input_tokens=100, output_tokens=20_000)

    verdict = moothall.council("Which?", ["a", "b"], models=[Thinker(name="thinker")], max_cost=0.15)
    assert verdict.usage.calls == 3 and any("over the cap" in notice for notice in verdict.notices)
