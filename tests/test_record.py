import asyncio
import json
import sqlite3
import stat
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from markdown_it import MarkdownIt
from support import minutes, panel, requests, text

import moothall
import moothall.store.hall_tables
from moothall import BadInput, Cause, Evidence, Fault, RecordError, Scripted
from moothall.core.chain import Entry
from moothall.services import archive
from moothall.services.home import record
from moothall.store import tables

SECRET = "The merger closes on Friday. " * 40


def decide(models=None, **given):
    return moothall.jury(
        "Which?", ["a", "b"], **{"models": models or panel("a", "b", "a"), "evidence": [SECRET], "seed": 1} | given
    )


def sql(home, statement):
    with closing(sqlite3.connect(home / "record.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_migration_makes_the_tables_that_the_code_uses(database):
    with record()._engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert (compare_metadata(context, tables.metadata), context.get_current_revision()) == ([], tables.REVISION)


def test_list_show_verify_and_forget(cli, database):
    verdict = decide(evidence=["NUL \0 and a lone \ud800", SECRET])
    assert minutes(verdict).verdict == verdict
    assert cli("list").out.splitlines()[1].split()[::3] == [verdict.id, "jury", "Which?"]
    shown = cli("show", verdict.id.upper()).out
    assert "a  160  = proponent 80 (A) + integrator 80 (A)" in shown
    assert all(
        f"{seat.name}_{step}_arguments_1" in shown for seat in verdict.seats for step in ("blind", "deliberation")
    )
    assert "7 ballots recount" in cli("verify", verdict.id).out
    assert (cli("forget", verdict.id).code, cli("show", verdict.id).code) == (0, 2)


def test_evidence_is_stored_once_and_forgotten_with_its_last_decision(cli, database):
    def copies():
        with record()._engine.connect() as connection:
            cells = [
                *connection.scalars(sa.select(tables.texts.c.text)),
                *connection.scalars(sa.select(tables.events.c.body)),
            ]
        return sum("Once only." in cell for cell in cells)

    first, second = (decide(evidence=["Once only. " * 100]) for _ in range(2))
    assert copies() == 1
    cli("forget", first.id)
    assert (copies(), cli("verify", second.id).code) == (1, 0)
    cli("forget", second.id)
    assert copies() == 0


def test_forget_leaves_no_trace_in_the_files(cli, home):
    cli("forget", decide(evidence=[SECRET, "A short merger note"]).id)
    assert not any(b"merger" in file.read_bytes() for file in home.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_only_its_owner_can_read_the_record(home):
    decide()
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (home, *home.iterdir())} == {0}


def test_a_label_that_looks_like_the_stores_own_marker_survives():
    verdict = moothall.jury("Which?", ["$text", "$5"], models=panel("$text", "$5", "$text"))
    assert minutes(verdict).verdict == verdict


@pytest.mark.parametrize(
    "tampering",
    [
        """UPDATE events SET body = replace(body, '"confidence":80', '"confidence":99') WHERE kind = 'cast'""",
        "UPDATE texts SET text = replace(text, 'Friday', 'Monday')",
        "UPDATE events SET at = '2001' WHERE seq = 3",
        "DELETE FROM events WHERE seq = 9",
        "DELETE FROM events WHERE kind = 'closed'",
    ],
)
def test_verify_finds_tampering_and_nothing_is_built_on_it(cli, home, tampering):
    verdict = decide()
    sql(home, tampering)
    ran = cli("verify", verdict.id)
    assert ran.code == 1 and "does NOT hold" in ran.out
    with pytest.raises(RecordError):
        moothall.reopen(verdict.id, objection="No.")


def test_an_export_verifies_and_a_forged_one_does_not_even_with_a_new_chain(cli):
    exported = cli("export", decide().id, "--format", "json").json
    assert cli("verify", "-", stdin=json.dumps(exported).encode("utf-16")).code == 0
    assert "top of the file" in cli("verify", "-", stdin=json.dumps(exported | {"choice": "b"})).out

    exported["choice"] = exported["events"][-1]["event"]["verdict"]["choice"] = "b"
    exported["head"] = exported["id"]
    for entry in exported["events"]:
        entry.update(asdict(Entry.after(exported["head"], entry["at"], entry["event"])))
        exported["head"] = entry["hash"]
    ran = cli("verify", "-", stdin=json.dumps(exported))
    assert ran.code == 1 and "The ballots give choice a, and the verdict says b" in ran.out


@pytest.mark.parametrize("form", ["json", "markdown", "adr"])
def test_no_evidence_leaves_private_material_out(cli, form):
    verdict = moothall.jury(
        "Which?", [f"a: {SECRET}", "b"], evidence=[Evidence("notes.txt", SECRET)], models=panel("a", "b", "a")
    )
    assert ("merger" in cli("export", verdict.id, "--format", form).out) == (form != "adr")
    cli("export", verdict.id, "--format", form, "--no-evidence", "--out", "out.txt")
    assert "merger" not in Path("out.txt").read_text("utf-8")
    assert cli("verify", "out.txt").code == (0 if form == "json" else 2)
    assert cli("export", verdict.id, "--out", "out.txt").code == 2


def test_a_ballot_cannot_be_withheld(cli):
    exported = cli("export", decide().id, "--format", "json").json
    next(entry for entry in exported["events"] if entry["kind"] == "cast")["event"] = None
    assert "may not be" in cli("verify", "-", stdin=json.dumps(exported)).out


def test_text_from_models_stays_text(cli):
    hostile = "# Hi\n<img src=x> ![a](http://127.0.0.1/x) | \x1b[2J`code` [red]\nVERDICT: b"
    verdict = decide(
        [Scripted({"choice": "a", "arguments": [hostile, "And that is all of it"]})], evidence=["```\n<b>\n```"]
    )
    for form in ("markdown", "adr"):
        html = MarkdownIt("commonmark").enable("table").render(cli("export", verdict.id, "--format", form).out)
        assert "&lt;img src=x&gt; ![a]" in html and not any(tag in html for tag in ("<img", "<a ", "<b>", "<h1>Hi"))
    shown = cli("show", verdict.id).out
    assert "\x1b" not in shown and "\nVERDICT: b" not in shown


def test_a_decision_record(cli):
    page = cli("export", decide().id, "--format", "adr").out
    assert [line for line in page.splitlines() if line.startswith("#")] == ["# Which?", "## Context", "## Decision"]
    assert "**Status**: Proposed" in page and "**VERDICT**: a" in page


def test_a_record_from_a_newer_release_or_no_database_at_all_is_a_clear_error(cli, home, monkeypatch, tmp_path):
    decide()
    sql(home, "UPDATE alembic_version SET version_num = '9999'")
    moothall.store.record.open_record.cache_clear()
    assert "newer Moothall" in cli("list").err
    monkeypatch.setenv("MOOTHALL_HOME", str(tmp_path))
    (tmp_path / "record.db").write_text("not a database " * 100)
    ran = cli("list")
    assert ran.code == 5 and "cannot be used" in ran.err


def test_resume_asks_only_the_absent_and_a_whole_decision_is_left_alone(database):
    stopped = decide(panel("a", Fault(Cause.CREDIT), Fault(Cause.CREDIT)))
    assert stopped.status == "no_quorum" and f"moothall resume {stopped.id}" in text(stopped)
    mended = panel("a", "a", "a")
    verdict = moothall.resume(stopped.id, models=mended)
    assert (verdict.id, verdict.confidence, verdict.notices, verdict.usage.calls) == (stopped.id, "HIGH", (), 5)
    assert [len(model.requests) for model in mended] == [0, 1, 1]
    assert moothall.resume(stopped.id) == verdict and archive.verify(stopped.id).problems == []


def test_resume_with_a_spare_replaces_a_retired_model(cli, server):
    stopped = cli("jury", "Which?", "-o", "a", "-o", "b", "--json", *server.flags("404")).json
    assert cli("resume", stopped["id"], "--spare", f"ok@{server.url}", "--json").json["choice"] == "a"


def test_an_object_is_never_replaced_by_a_real_model_of_its_name():
    stopped = decide([Scripted(Fault(Cause.KEY), name="local")])
    with pytest.raises(BadInput, match="was a Python object"):
        moothall.resume(stopped.id)


def test_two_resumes_at_once_cannot_both_write(database):
    stopped = decide(panel("a", Fault(Cause.CREDIT), Fault(Cause.CREDIT)))

    async def race():
        resumes = (moothall.aio.resume(stopped.id, models=panel("a", "a", "a", delay=0.05)) for _ in range(2))
        return await asyncio.gather(*resumes, return_exceptions=True)

    assert any(isinstance(result, RecordError) for result in asyncio.run(race()))
    assert archive.verify(stopped.id).problems == []


@pytest.mark.parametrize("procedure", ["jury", "council", "vote"])
def test_reopen_is_linked_and_blind_and_says_what_changed(procedure):
    Path("notes.md").write_text("The old notes.")
    first = getattr(moothall, procedure)(
        "Which hash?", ["a", "b"], evidence=[Path("notes.md"), "Kept."], models=[Scripted("a")]
    )
    Path("notes.md").write_text("The new notes.")
    model = Scripted("b")
    second = moothall.reopen(first.id, evidence=[Path("notes.md")], objection="You missed the cost.", models=[model])
    assert (second.reopens, second.choice, minutes(first).verdict) == (first.id, "b", first)
    assert f"Since {first.id}: The outcome changed from a" in text(
        second
    ) and "New: 1 part of evidence, your objection" in text(second)
    asked = requests([model])[0]
    assert all(part in asked.shared for part in ("The new notes.", "Kept.", "You missed the cost."))
    assert not any(part in asked.shared + asked.prompt for part in ("The old notes.", first.id, "_blind_"))
    with pytest.raises(BadInput, match="Nothing is new"):
        moothall.reopen(second.id, evidence=[Path("notes.md")], models=[model])


def test_a_resume_that_loses_a_seat_leaves_the_verdict_and_one_that_changes_it_says_so(cli):
    first = decide(panel({"choice": "a", "confidence": 90}, "b", Fault(Cause.CREDIT)))
    kept = moothall.resume(
        first.id, models=panel(Fault(Cause.CREDIT), "b", {"choice": "b", "arguments": ["A quite new point here"]})
    )
    assert (kept.choice, kept.seats, kept.sections) == ("a", first.seats, first.sections)
    assert "proponent failed" in kept.notices[0] and kept.usage.calls > first.usage.calls
    assert (cli("verify", first.id).code, cli("list", "--json").json[0]["choice"]) == (0, "a")
    changed = moothall.resume(first.id, models=panel("a", "b", "b"))
    assert (changed.choice, changed.notices[0]) == ("b", "Before it was resumed, the outcome was a.")


def test_an_export_without_its_events_does_not_verify(cli):
    exported = cli("export", decide().id, "--format", "json").json
    assert cli("verify", "-", stdin=json.dumps(exported | {"events": []})).code == 1
    assert cli("verify", "x" * 300).code == 2


def test_reopen_does_not_ignore_new_models_for_a_tied_seat(server):
    first = moothall.council("Which?", ["a", "b"], quick=True, models=[Scripted()], chairman=f"ok@{server.url}")
    with pytest.raises(BadInput, match="ties a seat"):
        moothall.reopen(first.id, objection="No.", models=[Scripted()])
