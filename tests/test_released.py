"""What commit cfded82 stored still opens, and programs written against its schemas still work."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from premises import served
from released_fixtures import EXPECTED, RELEASED
from support import read_rows
from test_mcp import serving
from workshop import Workshop

EXPORTS = sorted((RELEASED / "exports").glob("*.json"))
# Text for people, which no program depends on.
ANNOTATIONS = ("title", "description", "summary", "operationId", "info")


def find_changes(old, new, path=""):
    """Yields the path of each value in `old` that `new` lacks or changes. `new` may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from find_changes(value, new.get(key), f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from find_changes(*pair, f"{path}/{index}")
    elif old != new:
        yield path


def find_schema_breaks(old, new, path=""):
    """As `find_changes`, but `new` may also add list items, such as enum values, unless they are required fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        if "properties" in old and set(new.get("required", ())) != set(old.get("required", ())):
            yield f"{path}/required"
        for key, value in old.items():
            if key not in ANNOTATIONS or path.endswith("/properties"):
                yield from find_schema_breaks(value, new.get(key), f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list):
        for index, item in enumerate(old):
            if all(any(find_schema_breaks(item, candidate, "/")) for candidate in new):
                yield f"{path}/{index}"
    elif old != new:
        yield path


def test_every_decision_shows_and_verifies(released_database, cli):
    shown = {name: cli("show", decision_id, "--json").json for name, decision_id in released_database.items()}
    assert list(find_changes(EXPECTED["shown"], shown)) == []
    for decision in cli("list", "-n", 100, "--json").json:
        assert cli("verify", decision["id"], "--json").json["problems"] == []
        assert decision["id"] in cli("show", decision["id"]).out


def test_every_decision_exports_the_same_json(released_record, cli):
    for name, decision_id in released_record.items():
        expected = json.loads((RELEASED / "exports" / f"{name.replace(' ', '_')}.json").read_text("utf-8"))
        assert cli("export", decision_id, "--format=json").json == expected


@pytest.mark.parametrize("export_format", ["markdown", "html", "adr"])
def test_every_verdict_renders(released_record, cli, export_format):
    for name in released_record.keys() - {"unfinished jury"}:
        assert released_record[name] in cli("export", released_record[name], "--format", export_format).out


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)
def test_every_export_verifies(cli, path):
    assert cli("verify", path, "--json").json["problems"] == []


@pytest.mark.parametrize("name", ["unfinished jury", "jury with an absent seat"])
def test_resuming_asks_only_the_seat_without_a_ballot(released_database, cli, server, name):
    verdict = cli("resume", released_database[name], "--json").json
    assert [seat["status"] for seat in verdict["seats"]] == ["voted"] * 3
    assert [request.body["model"] for request in server.seen] == ["ok~3"]
    assert cli("verify", verdict["id"]).code == 0


def test_resuming_a_finished_decision_makes_no_call(released_record, cli, server):
    for name in released_record.keys() - {"unfinished jury", "jury with an absent seat"}:
        assert cli("resume", released_record[name], "--json").json["id"] == released_record[name]
    assert server.seen == []


def test_a_gate_keeps_its_stored_verdict(released_record, cli, server):
    assert cli(*EXPECTED["gate"], "--json").json["id"] == released_record["vote"]
    assert server.seen == []


@pytest.mark.parametrize("name", ["labelled", "grades"])
def test_a_batch_reruns_with_no_call(released_database, cli, server, name):
    output_path = shutil.copy(RELEASED / "outputs" / f"{name}.out.csv", ".")
    expected = read_rows(output_path)
    assert cli("batch", *EXPECTED["batches"][name], "--out", output_path).code == 0
    assert list(find_changes(expected, read_rows(output_path))) == []
    assert server.seen == []


def test_a_batch_pays_only_for_the_row_that_was_wrongly_taken_for_another(released_database, cli, server):
    cli("batch", *EXPECTED["batches"]["questions"], "--out", "out.csv")
    rows = zip(read_rows(RELEASED / "outputs" / "questions.out.csv"), read_rows("out.csv"), strict=True)
    assert [new["id"] for old, new in rows if old["decision"] != new["decision"]] == ["swapped"]
    assert len(server.seen) == 2


def test_labelled_cases_serve_their_own_rubric_and_count_once(released_database, cli):
    flags = ["-o", "pass", "-o", "fail", "--topic=replies", "--out=out.csv", "--rubric=rubric.md"]
    Path("new.csv").write_text("question\nDoes reply 99 pass?\n")
    cli("batch", "new.csv", *flags)
    assert float(read_rows("out.csv")[0]["probability"]) > 0.5
    assert cli("poll", "Does it pass?", *flags[:5], "--json").json["probability"] is None
    cli("batch", *EXPECTED["batches"]["labelled"], "--seed=1", "--lang=de", "--out=again.csv")
    assert cli("track", "report", "--json").json["topics"] == EXPECTED["topics"]


def test_forget_finds_the_linked_decisions(released_database, cli):
    assert released_database["reopened jury"] in cli("forget", released_database["jury"]).out
    cli("forget", released_database["escalated poll"])
    assert "Index or cache first?" not in cli("list", "-n", 100).out


def test_the_track_record_and_the_due_checks_are_intact(released_database, cli):
    assert cli("track", "report", "--json").json["topics"] == EXPECTED["topics"]
    assert cli("due", "--within=36500", "--json").json == EXPECTED["due"]
    verdict = cli("poll", "Is this one urgent?", "-o", "a", "-o", "b", "--topic=tickets", "--json").json
    assert verdict["tally"]["cases"] == 60
    assert verdict["probability"] > 0.5


def test_the_assembly_finishes_its_motion_and_merges_its_pull_request(released_database, monkeypatch):
    expected = EXPECTED["assembly"]
    monkeypatch.setattr(Workshop, "join", lambda *_, **__: None)
    harness = Workshop()
    harness.now, harness.id = expected["time"], expected["project"]["id"]
    motion_id, review_id = (expected[name]["deliberation_id"] for name in ("motion", "review"))
    views = {"motion": harness.show(motion_id), "review": harness.show(review_id), "project": harness.project}
    for name, view in views.items():
        assert list(find_changes(expected[name], json.loads(json.dumps(asdict(view))))) == []

    motion = harness.show(motion_id)
    for agent in (*motion.council_members[2:], *motion.community_called):
        harness.vote(motion_id, agent)
    assert harness.review(motion_id).verdict == "approve"
    harness.judge(review_id)
    assert [pull.status for pull in harness.work().pull_requests] == ["merged", "merged"]


def test_the_openapi_schema_is_compatible():
    with served() as web:
        current = web.http.get("/openapi.json").json()
    assert list(find_schema_breaks(json.loads((RELEASED / "openapi.json").read_text("utf-8")), current)) == []


@pytest.mark.anyio
@pytest.mark.parametrize("role", ["decide", "member"])
async def test_the_mcp_schemas_are_compatible(server, role):
    async with serving(*["--hall", server.root] * (role == "member")) as host:
        current = {tool.name: tool.input_schema for tool in (await host.client.list_tools()).tools}
    assert list(find_schema_breaks(json.loads((RELEASED / "mcp.json").read_text("utf-8"))[role], current)) == []


@pytest.mark.parametrize(
    "changed",
    [
        {"properties": {}},
        {"properties": {"title": {"enum": ["a"]}}},
        {"properties": {"title": {"enum": ["a", "b"]}}, "required": ["title"]},
    ],
)
def test_the_schema_comparison_detects_a_break(changed):
    assert list(find_schema_breaks({"properties": {"title": {"enum": ["a", "b"]}}}, changed))
