"""An id is returned only once its question is stored, and `forget` and `export` leave no unintended copy."""

import asyncio
import os
import signal
import subprocess
import threading
from pathlib import Path

import psycopg
import pytest
from premises import served
from support import COMMAND, eventually, minutes, panel
from test_mcp import JURY, serving

import moothall
from moothall import Evidence
from moothall.mcp.desk import Desk
from moothall.mcp.tools import Tools
from moothall.services.bench import Bench
from moothall.services.terms import Terms

PRIVATE = "The merger closes in March. " * 30


@pytest.fixture
def stalled_models(monkeypatch):
    """No model ever becomes ready, as during a long download."""

    async def wait_for_ever(*_):
        await asyncio.Event().wait()

    with monkeypatch.context() as patch:
        patch.setattr(Bench, "prepared", wait_for_ever)
        yield patch


def test_the_api_stores_a_question_before_its_models_are_ready(stalled_models):
    models = panel("a")
    body = {"question": "Which?", "options": ["a", "b"], "evidence": [{"name": "notes", "text": PRIVATE}]}
    with served(models) as web:
        response = web.http.post("/api/decisions", json=body)
        assert response.status_code == 202
        assert minutes(decision_id := response.json()["id"]).question.evidence == (Evidence("notes", PRIVATE),)
    stalled_models.undo()
    with served(models) as web:
        assert web.http.get(f"/api/decisions/{decision_id}").json()["status"] == "unfinished"
        assert web.http.post(f"/api/decisions/{decision_id}/resume?wait=30").json()["choice"] == "a"


@pytest.mark.anyio
async def test_mcp_stores_a_question_before_it_returns_an_id(stalled_models, server):
    class Context:
        session = type("Session", (), {"client_params": None})

        async def report_progress(self, *_):
            pass

    desk = Desk(Path.cwd(), 0.001)
    result = await Tools(desk, Path.cwd(), Terms(models=[f"ok@{server.url}"])).decide(Context(), **JURY, notes=PRIVATE)
    await desk.close()
    assert result["status"] == "running"
    assert minutes(result["id"]).question.evidence == (Evidence("notes", PRIVATE),)


@pytest.mark.parametrize("named", ["jury", "poll"])
def test_forgetting_an_escalated_decision_removes_both_halves(cli, home, named):
    jury = moothall.poll("Which?", ["a", "b"], evidence=[PRIVATE], escalate=True, models=panel("a", "b"))
    ids = {"jury": jury.id, "poll": minutes(jury).opened.escalated_from}
    output = cli("forget", ids[named]).out
    assert all(decision_id in output for decision_id in ids.values())
    assert cli("list", "--json").json == []
    assert not any(b"merger" in path.read_bytes() for path in home.glob("record*"))


def test_forget_names_the_decisions_that_keep_the_evidence(cli, database):
    models = panel("a")
    first = moothall.jury("Which?", ["a", "b"], evidence=["A short note.", PRIVATE], models=models)
    second = moothall.reopen(first.id, objection="No.", models=models)
    third = moothall.reopen(second.id, objection="Still no.", models=models)
    same_file, unrelated = (
        moothall.poll("Other?", ["a", "b"], evidence=[text], models=models) for text in (PRIVATE, "x")
    )
    holders = cli("forget", second.id).out.splitlines()[1]
    assert [verdict.id in holders for verdict in (first, third, same_file, unrelated)] == [True, True, True, False]


@pytest.mark.anyio
async def test_forget_removes_the_prompts_that_a_killed_mcp_server_left(cli, tmp_path, monkeypatch):
    async with serving() as host:
        awaiting = await host.call("decide", **JURY, notes=PRIVATE)
        children = subprocess.check_output(["pgrep", "-P", str(os.getpid()), "-f", "moothall mcp"], text=True)
        os.kill(int(children), signal.SIGKILL)
    directory = Path(awaiting["seats"][0]["prompt_file"]).parent
    assert directory.exists()
    monkeypatch.chdir(tmp_path)
    cli("forget", awaiting["id"])
    assert not directory.exists()


def test_forget_removes_the_row_that_a_killed_batch_left_on_the_queue(cli, server, postgresql):
    Path("in.csv").write_text("question,options,evidence\nWhich?,a|b,The merger\n")
    is_killed = threading.Event()
    server.override = lambda seen: is_killed.wait(60) and None
    commands = (["worker"], ["batch", "in.csv", "--out", "out.csv", "--queue", "--quiet", *server.flags("ok")])
    worker, batch = (subprocess.Popen([*COMMAND, *command]) for command in commands)

    def get_statuses():
        with psycopg.connect(postgresql) as connection:
            return connection.execute("SELECT status FROM dbos.workflow_status").fetchall()

    try:
        eventually(lambda: server.seen)
        batch.kill()
        is_killed.set()
        eventually(lambda: get_statuses() == [("SUCCESS",)])
    finally:
        for process in (worker, batch):
            process.kill()
            process.wait()
    cli("forget", cli("list", "--json").json[0]["id"])
    assert get_statuses() == []


@pytest.mark.parametrize("export_format", ["html", "markdown", "adr"])
def test_an_export_has_short_model_names_and_the_names_of_the_evidence(cli, server, export_format):
    Path("plan.md").write_text(PRIVATE)
    server.override = lambda seen: (400, {"error": f"No route at {server.root}"}) if "/down/" in seen.path else None
    models = [flag for path in ("v1", "other/v1", "down/v1") for flag in ("-m", f"llama@{server.root}/{path}")]
    verdict = cli("poll", "Which?", "-o", "a", "-o", "b", "--all", "-f", "plan.md", "--json", *models).json
    exported = cli("export", verdict["id"], "--format", export_format, "--no-evidence").out
    assert "127.0.0.1" not in exported
    assert "merger" not in exported
    assert all(name in exported for name in ("plan.md", "llama (2)", "llama (3)"))


def test_an_export_keeps_an_address_that_is_part_of_the_question(cli, server):
    verdict = cli("jury", "Bind to which?", "-o", "127.0.0.1", "-o", "all", "--json", *server.flags("ok")).json
    assert "**VERDICT**: 127.0.0.1" in cli("export", verdict["id"]).out


def test_forget_names_another_decision_on_the_same_short_file(cli):
    evidence = [Evidence("notes.md", "Short.")]
    first, second = (moothall.poll(text, ["a", "b"], evidence=evidence, models=panel("a")) for text in ("One?", "Two?"))
    assert second.id in cli("forget", first.id).out
