"""Every procedure against every fault, over real HTTP."""

import asyncio
import signal
import subprocess
import sys
import time

import pytest
from standin import ERRORS, FAULTS
from support import COMMAND, minutes, panel, requests

import moothall
from moothall import Cause, Fault, Reply, Scripted

ASK = ["Which hash?", "-o", "a", "-o", "b", "--json"]
PROCEDURES = {"jury": (["jury"], 3), "council": (["council", "--members", "ada,rams,taleb"], 3), "vote": (["vote"], 4)}
TOLD = {code: f"HTTP {code}: {reason}" for code, reason in ERRORS.items()} | {
    "hang": "no answer in time",
    "drop": "the connection failed",
    "empty": "it was empty",
    "cutoff": "cut off",
    "nonsense": "no JSON object",
    "refusal": "I will not help",
    "phantom": "no valid ballot",
}
# How many calls a seat makes before it is given up.
TRIES = {"500": 3, "drop": 3, "empty": 2, "cutoff": 2, "nonsense": 2, "phantom": 2}


def patience(fault):
    return ["--timeout", "1.5" if fault in ("hang", "429") else "60"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("procedure", PROCEDURES)
@pytest.mark.parametrize("failing", ["one", "most"])
def test_failing_seats(cli, server, procedure, fault, failing):
    command, seats = PROCEDURES[procedure]
    down = 1 if failing == "one" else seats - 1
    ran = cli(*command, *ASK, *patience(fault), *server.flags(*["ok"] * (seats - down), *[fault] * down))
    verdict = ran.json
    broken = [seat for seat in verdict["seats"] if seat["model"].startswith(fault)]
    assert [(seat["status"], seat["choice"]) for seat in broken] == [("absent", None)] * down
    for seat in broken:
        assert any(
            all(part in notice for part in (seat["name"], seat["model"], TOLD[fault])) for notice in verdict["notices"]
        )
    assert len(server.calls_to(fault)) == down * TRIES.get(fault, 1) or fault == "429"
    assert verdict["usage"]["calls"] == len(server.seen)
    assert (ran.code, verdict["status"], verdict["choice"]) == (
        (0, "decided", "a") if failing == "one" else (4, "no_quorum", None)
    )
    assert cli("verify", verdict["id"]).code == 0


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("procedure", PROCEDURES)
def test_a_failing_foreman_chairman_or_clerk(cli, server, procedure, fault):
    title, opening = {
        "jury": ("foreman", "jury's foreman"),
        "council": ("chairman", "You chair"),
        "vote": ("clerk", "the clerk"),
    }[procedure]
    server.override = lambda seen: fault if opening in seen.body["messages"][-1]["content"] else None
    models = server.flags("ok", "ok", "pick-b") if procedure == "jury" else server.flags("ok")
    ran = cli(*PROCEDURES[procedure][0], "Which?", *ASK[1:], *patience(fault), *models)
    assert (ran.code, ran.json["choice"]) == (0, "a")
    assert any(title in notice and TOLD[fault] in notice for notice in ran.json["notices"])
    assert {seat["status"] for seat in ran.json["seats"]} == {"voted"}


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_if_no_options_can_be_framed_there_is_no_verdict(procedure):
    model = Scripted(lambda request: Fault(Cause.KEY) if request.step in ("framing", "merge") else {})
    verdict = getattr(moothall, procedure)("What now?", models=[model])
    assert (verdict.status, verdict.choice) == ("no_quorum", None)
    assert "no options could be framed" in verdict.sections[0].text


def test_a_re_ask_says_what_was_wrong_and_a_cut_off_gets_room():
    models = panel([{"choice": "maybe"}, "a"], [Reply("", finish="length"), "a"], [Fault(Cause.SERVER), "a"])
    verdict = moothall.jury("Which?", ["a", "b"], models=models)
    assert (verdict.confidence, verdict.notices, verdict.usage.calls) == ("HIGH", (), 6)
    assert "choice was 'maybe'" in models[0].requests[1].prompt
    assert models[1].requests[1].max_tokens > models[1].requests[0].max_tokens


def test_a_models_own_bug_costs_only_its_seat():
    verdict = moothall.jury("Which?", ["a", "b"], models=panel("a", "a", KeyError("oops")))
    assert (verdict.confidence, verdict.tally["caps"]) == ("MEDIUM", ["absent_seat"])
    assert "KeyError" in verdict.notices[0]


def test_a_spare_takes_over_for_the_rest_of_the_decision():
    models, spares = (
        panel("a", Fault(Cause.CREDIT), "a"),
        [Scripted(Fault(Cause.KEY), name="dud"), Scripted("b", name="spare")],
    )
    verdict = moothall.jury("Which?", ["a", "b"], models=models, spares=spares)
    assert (verdict.seats[1].model, verdict.seats[1].choice) == ("spare", "b")
    assert [request.step for request in spares[1].requests] == ["blind", "deliberation"]
    assert len(models[1].requests) == 1 and "passed to the spare" in verdict.notices[0]


def test_a_slow_seat_is_not_dropped_for_being_slower():
    models = [*panel("a", "a"), Scripted("a", delay=0.3)]
    assert moothall.jury("Which?", ["a", "b"], models=models).notices == ()


def test_at_the_deadline_what_is_in_is_counted_and_nothing_more_is_asked():
    models = [*panel("a", {"choice": "b", "confidence": 20}), Scripted("b", delay=60)]
    verdict = moothall.jury("Which?", ["a", "b"], models=models, deadline=1)
    assert (verdict.choice, verdict.seats[2].status, len(requests(models))) == ("a", "absent", 3)
    assert any("deadline passed" in notice for notice in verdict.notices)


def test_retry_after_holds_back_every_decision_on_the_account(server):
    slow_down = (429, {"error": {"message": "slow down"}}, {"retry-after": "3600"})
    server.override = lambda seen: slow_down
    first = moothall.jury("Which?", ["a", "b"], models=[f"ok@{server.url}"])
    calls = len(server.seen)
    second = moothall.jury("Which?", ["a", "b"], models=[f"ok~2@{server.url}"])
    assert (first.status, second.status, len(server.seen)) == ("no_quorum", "no_quorum", calls)
    assert calls <= 3 and "told to wait" in second.notices[0]


def test_a_short_retry_after_is_waited_out(server):
    asked = []

    def once(seen):
        asked.append(time.monotonic())
        return (429, {}, {"retry-after-ms": "300"}) if len(asked) == 1 else None

    server.override = once
    assert moothall.jury("Which?", ["a", "b"], models=[f"ok@{server.url}"]).usage.calls == 4
    assert asked[-1] - asked[0] >= 0.3


def test_a_model_that_takes_no_schema_gets_a_tool_and_then_a_prompt(cli, server):
    def refuse(seen):
        if key := next((key for key in ("response_format", "tools") if key in seen.body), None):
            return 400, {"error": {"message": f"{key} is not supported"}}
        return None

    server.override = refuse
    assert cli("doctor", *server.flags("ok")).code == 0
    assert [("response_format" in seen.body, "tools" in seen.body) for seen in server.seen] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    server.override = lambda seen: refuse(seen) if "response_format" in seen.body else None
    assert cli("jury", *ASK, *server.flags("ok")).json["choice"] == "a"


def test_an_answer_in_reasoning_content_is_read(cli, server):
    assert cli("jury", *ASK, *server.flags("thinker")).json["usage"]["calls"] == 3


@pytest.mark.parametrize(
    "body", [b"<html>Please sign in</html>", b"{}", b'{"choices": []}', b'{"error": {"message": "busy"}}']
)
def test_a_success_that_is_no_completion_is_a_fault(cli, server, body):
    server.override = lambda seen: (200, body)
    assert cli("jury", *ASK, *server.flags("ok")).code == 4


def test_a_prompt_that_ollama_cut_is_not_counted(cli, server, monkeypatch):
    server.pages["/api/ps"] = {"models": [{"name": "llama:latest", "context_length": 4096}]}
    ran = cli("jury", *ASK, "-m", f"llama@{server.url}")
    assert ran.code == 4 and "OLLAMA_CONTEXT_LENGTH" in ran.json["notices"][0]
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    server.seen.clear()
    refused = cli("jury", *ASK, "-m", "ollama:llama", "-f", "-", stdin="word " * 5000)
    assert refused.code == 2 and "reads 4,096 tokens" in refused.err
    assert not any("chat" in seen.path for seen in server.seen)


def test_a_reply_is_not_counted_if_ollama_dropped_the_evidence_for_lack_of_a_template(cli, server):
    arguments = ["jury", *ASK, "-m", f"llama@{server.url}", "-f", "-"]
    server.pages["/api/show"] = {"template": "{{ .Prompt }}"}
    assert "no TEMPLATE" in cli(*arguments, stdin="word " * 8000).json["notices"][0]
    server.pages["/api/show"] = {"template": "{{ .System }} {{ .Prompt }}"}
    assert cli(*arguments, stdin="word " * 8000).code == 0


def test_a_cancelled_decision_can_be_resumed(cli):
    async def cancel():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(
                moothall.aio.jury("Which?", ["a", "b"], models=[*panel("a", "a"), Scripted(delay=60)]), 1
            )

    asyncio.run(cancel())
    (listed,) = cli("list", "--json").json
    again = [*panel("a", "a"), Scripted("a")]
    assert minutes(listed["id"]).verdict is None
    assert moothall.resume(listed["id"], models=again).choice == "a" and len(requests(again)) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_first_ctrl_c_counts_what_is_in(server):
    arguments = [*COMMAND, "jury", *ASK[:-1], *server.flags("ok", "ok", "hang")]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.endswith("waiting for integrator\n"))
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 0 and "Traceback" not in err
    assert "is absent: interrupted" in out and "VERDICT: a" in out
