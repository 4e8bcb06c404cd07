"""A panel's independence is judged by the models that answered, and an absent seat can be given another model."""

import asyncio
import json
from pathlib import Path

import pytest
from premises import served
from standin import find_schema
from support import minutes, panel, record_votes, requests
from test_mcp import JURY as MCP_JURY
from test_mcp import serving

import moothall
from moothall import Cause, Fault, Scripted
from moothall.core.events import Cast
from moothall.core.minutes import Minutes
from moothall.core.model_identity import get_model_identity, is_substitute
from moothall.models.scripted import fill
from moothall.services import home

QUESTION = ["Which?", "-o", "a", "-o", "b", "--json"]


def answer_as(get_name):
    def answer(seen):
        ballot = fill(find_schema(seen.body), "x") | {"choice": "a"}
        choice = {"index": 0, "message": {"role": "assistant", "content": json.dumps(ballot)}, "finish_reason": "stop"}
        name = get_name(seen.body["model"])
        return 200, {"id": "1", "object": "chat.completion", "created": 1, "model": name, "choices": [choice]}

    return answer


def get_flags(server, *names):
    return [f"--model={name}@{server.url}" for name in names]


@pytest.mark.parametrize(
    "names",
    [
        ["gpt-5", "gpt-5-2025-08-07", "openai/gpt-5"],
        [
            "claude-sonnet-4-5",
            "claude-sonnet-4-5-20250929",
            "anthropic/claude-sonnet-4.5",
            "claude-sonnet-4-5@20250929",
        ],
        ["claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"],
        ["gemini-2.5-flash", "models/gemini-2.5-flash-001", "gemini-2.5-flash-preview-05-20"],
        ["mistral-large-latest", "mistral-large-2411"],
        ["claude-sonnet-4-5", "anthropic/claude-4.5-sonnet-20250929", "anthropic/claude-sonnet-4.5:thinking"],
        ["claude-opus-4-0", "claude-opus-4-20250514", "anthropic/claude-4-opus"],
        ["claude-3-5-sonnet-latest", "anthropic.claude-3-5-sonnet-20241022-v2:0"],
        ["gpt-oss-120b", "openai/gpt-oss-120b:groq", "gpt-oss-120b-mxfp4.gguf", "/models/gpt-oss-120b/model.gguf"],
        ["qwen3-8b", "Qwen3-8B-UD-Q4_K_XL.gguf", "Qwen3-8B-IQ2_XXS", "Qwen/Qwen3-8B-GPTQ-Int4", "mlx/Qwen3-8B-4bit"],
        ["llama3.3", "llama3.3:latest"],
        ["qwen3-8b", "/models/Qwen3-8B-Q4_K_M.gguf", "qwen/qwen3-8b:free", "qwen3:8b"],
    ],
)
def test_versions_and_addresses_of_one_model_have_one_identity(names):
    assert len(set(map(get_model_identity, names))) == 1


def test_different_models_have_different_identities():
    names = ["gpt-5", "gpt-5-mini", "gpt-5.1", "gpt-4", "deepseek-v3", "deepseek-v3.1", "qwen3:8b", "qwen3:32b", "o3"]
    names += ["claude-opus-4", "claude-opus-4-1", "claude-sonnet-4", "/a/model.gguf", "/b/model.gguf"]
    names += ["/models/model-c.gguf", "/models/model-d.gguf", "maker/phi3:mini", "maker/phi3:medium"]
    assert len(set(map(get_model_identity, names))) == len(names)


@pytest.mark.parametrize(("answered_by", "expected"), [("gemini-2.5-flash", False), ("gemini-2.5-flash-lite", True)])
def test_a_latest_alias_may_be_answered_by_any_version_of_its_model(answered_by, expected):
    assert is_substitute("google:gemini-flash-latest", answered_by) is expected


def test_a_latest_alias_with_a_version_is_not_answered_by_another_version():
    assert is_substitute("anthropic:claude-3-5-haiku-latest", "claude-haiku-4-5")


def test_the_councils_scorecard_counts_the_models_that_answered(cli, server):
    server.override = answer_as(lambda name: "small-fallback")
    decision_id = cli("council", *QUESTION, *get_flags(server, "north", "south", "east")).json["id"]
    assert "providers: 1; models: 1" in cli("show", decision_id, "--json").out


def test_a_ballot_that_names_no_model_shares_the_identity_of_that_models_other_ballots():
    fields = {"step": "blind", "task": "", "ballot": {}}
    casts = [
        Cast(seat="first", model="openai:gpt-5", **fields),
        Cast(seat="second", model="openai:gpt-5", answered_as="gpt-5", **fields),
        Cast(seat="third", model="openai:o3", **fields),
    ]
    assert Minutes(casts).get_identities(casts) == ["gpt-5", "gpt-5", "openai:o3"]


def test_three_names_served_by_one_fallback_are_one_opinion(cli, server):
    server.override = answer_as(lambda name: "small-fallback")
    verdict = cli("jury", *QUESTION, *get_flags(server, "north", "south", "east")).json
    assert verdict["confidence"] == "MEDIUM"
    assert [seat["answered_by"] for seat in verdict["seats"]] == ["small-fallback"] * 3
    assert verdict["notices"][0].startswith("small-fallback answered in place of east@")
    assert "small-fallback cast 3 of the 3 ballots" in verdict["notices"][1]
    assert cli("verify", verdict["id"]).code == 0


def test_a_dated_version_is_no_substitution(cli, server):
    server.override = answer_as(lambda name: f"{name}-2026-08-07")
    verdict = cli("jury", *QUESTION, *get_flags(server, "north", "south", "east")).json
    assert (verdict["confidence"], verdict["notices"]) == ("HIGH", [])


@pytest.mark.parametrize("procedure", ["jury", "council", "vote", "poll"])
def test_one_model_under_three_names_is_not_independent(cli, server, procedure):
    server.override = answer_as(str)
    verdict = cli(procedure, *QUESTION, *get_flags(server, "north", "maker/north", "north-2026-08-07")).json
    assert any(notice.startswith("north cast") for notice in verdict["notices"])
    assert not any("in place of" in notice for notice in verdict["notices"])


def test_a_substitute_gets_no_probability_from_another_models_record(cli, server):
    cli("track", "import", record_votes("votes.csv", {"north": 0.9, "south": 0.8}))
    poll = ["poll", *QUESTION, *get_flags(server, "north", "south")]
    assert cli(*poll).json["probability"] > 0.5
    server.override = answer_as(lambda name: "small-fallback")
    assert cli(*poll).json["probability"] is None


def test_an_alias_earns_a_record_for_the_model_behind_it(cli, server):
    server.override = answer_as(lambda name: f"real-{name}")
    flags = get_flags(server, "north", "south")
    Path("in.csv").write_text("question,options,truth\n" + "".join(f"Row {index}?,a|b,a\n" for index in range(20)))
    cli("batch", "in.csv", "--out", "out.csv", "--truth", "truth", *flags)
    assert cli("poll", *QUESTION, *flags).json["probability"] > 0.5
    server.override = answer_as(lambda name: "small-fallback")
    assert cli("poll", *QUESTION, *flags).json["probability"] is None


@pytest.fixture
def configure_panel(server, config):
    def write(*names):
        config(f'models = {json.dumps([f"own:{name}" for name in names])}\n[endpoints.own]\nbase_url = "{server.url}"')

    write("ok~1", "404", "404~2")
    return write


def get_called_models(server):
    return sorted(seen.body["model"] for seen in server.seen)


def test_resume_follows_a_correction_of_the_configured_panel(cli, server, configure_panel):
    first = cli("jury", *QUESTION).json
    configure_panel("ok~1", "ok~2", "ok~3")
    server.seen.clear()
    verdict = cli("resume", first["id"], "--json").json
    assert (first["status"], verdict["confidence"]) == ("no_quorum", "HIGH")
    assert get_called_models(server) == ["ok~2", "ok~3"]
    assert cli("verify", first["id"]).code == 0


def test_a_plain_resume_sends_nothing_to_another_provider_in_the_config(cli, server, config, configure_panel):
    first = cli("jury", *QUESTION).json
    endpoints = "".join(f'[endpoints.{name}]\nbase_url = "{server.url}"\n' for name in ("own", "other"))
    config(f'models = ["other:ok~7"]\n{endpoints}')
    server.seen.clear()
    assert cli("resume", first["id"]).code == 4
    assert set(get_called_models(server)) == {"404", "404~2"}


def test_each_corrected_model_takes_the_seats_of_its_own_provider(cli, server, config):
    endpoints = "".join(f'[endpoints.{name}]\nbase_url = "{server.url}"\n' for name in ("own", "other"))
    config(f'models = ["own:404", "other:404"]\n{endpoints}')
    first = cli("jury", *QUESTION).json
    config(f'models = ["other:ok~1", "own:ok~2"]\n{endpoints}')
    verdict = cli("resume", first["id"], "--json").json
    assert [seat["model"] for seat in verdict["seats"]] == ["own:ok~2", "other:ok~1", "own:ok~2"]


def test_a_plain_resume_replaces_no_model_that_failed_for_another_cause(cli, server, configure_panel):
    configure_panel("402")
    first = cli("jury", *QUESTION).json
    configure_panel("ok~1")
    server.seen.clear()
    assert cli("resume", first["id"]).code == 4
    assert set(get_called_models(server)) == {"402"}


def test_a_replacement_takes_the_seats_that_had_not_answered_when_the_run_was_killed():
    called = asyncio.Event()

    class HangingModel:
        name = "hanging"

        async def reply(self, request):
            called.set()
            await asyncio.Future()

    async def cancel_and_resume(models):
        running = asyncio.create_task(moothall.aio.jury("Which?", ["a", "b"], models=models))
        await called.wait()
        running.cancel()
        await asyncio.wait([running])
        (summary,) = home.record().latest(1)
        return await moothall.aio.resume(summary.id, models=models, replacements=panel("a"), timeout=5)

    verdict = asyncio.run(cancel_and_resume([HangingModel()]))
    assert (verdict.choice, "hanging" in {seat.model for seat in verdict.seats}) == ("a", False)


def test_an_escalation_seats_the_replacement(cli, server, configure_panel):
    first = cli("poll", *QUESTION, "--escalate", "-m", "own:pick-a", "-m", "own:404").json
    cli("resume", first["id"], "-m", "own:402")
    server.seen.clear()
    verdict = cli("resume", first["id"], "--json", "-m", "own:pick-b").json
    assert cli("verify", first["id"]).code == 0
    assert verdict["procedure"] == "jury"
    assert set(get_called_models(server)) == {"pick-a", "pick-b"}


def test_a_panel_that_was_named_never_moves_to_the_configured_models(cli, server, configure_panel):
    first = cli("jury", *QUESTION, "-m", "own:402").json
    server.seen.clear()
    assert cli("resume", first["id"]).code == 4
    assert set(get_called_models(server)) == {"402"}


def test_resume_takes_a_model_though_the_old_endpoint_is_gone(cli, server, config, configure_panel):
    first = cli("jury", *QUESTION).json
    config("")
    assert cli("resume", first["id"]).code == 2
    server.seen.clear()
    verdict = cli("resume", first["id"], "--json", *server.flags("ok")).json
    assert [seat["status"] for seat in verdict["seats"]] == ["voted"] * 3
    assert get_called_models(server) == ["ok~0"] * 2


def test_the_library_gives_absent_seats_to_a_new_model_and_keeps_it_for_a_later_resume():
    models = panel("a", Fault(Cause.NOT_FOUND), "a")
    first = moothall.jury("Which?", ["a", "b"], models=models)
    replacement = Scripted("b", Fault(Cause.CREDIT), "b", name="other")
    moothall.resume(first.id, models=models, replacements=[replacement])
    verdict = moothall.resume(first.id, models=[*models, replacement])
    assert [seat.model for seat in verdict.seats] == [models[0].name, "other", models[2].name]
    assert minutes(verdict).given_up == set()
    assert len(requests(models[1:2])) == 1


@pytest.mark.parametrize("path", ["/api/decisions/{}/resume?model=own:ok~2", "/decisions/{}/resume"])
def test_the_server_gives_absent_seats_to_another_model(cli, configure_panel, path):
    decision_id = cli("jury", *QUESTION, "-m", "own:404").json["id"]
    configure_panel("ok~1", "ok~2")
    head = cli("export", decision_id, "--format=json").json["head"]
    with served() as web:
        assert 'name="model"' in web.http.get(f"/decisions/{decision_id}").text
        web.http.post(path.format(decision_id), data={"head": head, "model": "own:ok~2"})
        verdict = web.http.get(f"/api/decisions/{decision_id}?wait=30").json()
    assert [seat["model"] for seat in verdict["seats"]] == ["own:ok~2"] * 3


@pytest.mark.anyio
@pytest.mark.parametrize("arguments", [{"resume": True}, {"models": ["own:ok~2"]}])
async def test_mcp_resumes_after_a_model_id_is_corrected(configure_panel, arguments):
    async with serving() as host:
        first = await host.call("decide", **MCP_JURY)
        configure_panel("ok~1", "ok~2")
        assert "not among" in await host.refusal("wait", id=first["id"], models=["own:other"])
        verdict = await host.call("wait", id=first["id"], **arguments)
    assert (first["status"], verdict["status"]) == ("no_quorum", "decided")
