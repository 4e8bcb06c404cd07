"""A stored verdict is reused only for the same question, and identical runs share their calls."""

import asyncio
import json
import subprocess
import threading
from pathlib import Path

import pytest
from support import COMMAND, INPUTS, eventually, read_rows, write_files

import moothall
from moothall import Evidence, Scripted
from moothall.services.deduplication import lock_decision

CHECKED, UNCHECKED = "if not user.is_owner:\n    abort(403)\nshow()\n", "show()\n"
VOTE = ["vote", "Replace before.py with after.py?", "-o", "merge", "--expect", "merge", "--domain", "auth", "--json"]
KEY = "ab" * 32


def test_swapping_the_contents_of_two_files_is_a_new_vote(cli, server):
    arguments = [*VOTE, "-f", "before.py", "-f", "after.py", *server.flags("ok")]
    write_files({"before.py": UNCHECKED, "after.py": CHECKED})
    assert cli(*arguments).json["choice"] == "merge"
    server.override = lambda seen: "pick-reject"
    assert cli(*arguments).json["choice"] == "merge"
    write_files({"before.py": CHECKED, "after.py": UNCHECKED})
    assert cli(*arguments).json["choice"] == "reject"


def test_a_verdict_never_names_the_wrong_candidate_file(cli, server):
    vote = ["vote", "Which?", "--expect", "A", "--domain", "auth", *server.flags("ok")]
    write_files({"x.py": CHECKED, "y.py": UNCHECKED})
    assert "A: x.py" in cli(*vote, "--option-file", "x.py", "--option-file", "y.py").out
    write_files({"y.py": CHECKED, "x.py": UNCHECKED})
    assert "A: y.py" in cli(*vote, "--option-file", "y.py", "--option-file", "x.py").out


def test_rows_with_their_evidence_swapped_are_two_decisions_and_two_cases(cli, server):
    rows = [json.loads(line) for line in (INPUTS / "swap.jsonl").read_text().splitlines()]
    labelled = (row | {"truth": truth} for row, truth in zip(rows, ("first", "second"), strict=True))
    Path("in.jsonl").write_text("\n".join(map(json.dumps, labelled)))
    cli("batch", "in.jsonl", "--out", "out.csv", "--truth", "truth", *server.flags("ok"))
    assert len({row["decision"] for row in read_rows("out.csv")}) == len(server.seen) == 2
    assert cli("track", "report", "--json").json["cases"] == 2


@pytest.mark.parametrize("procedure", ["poll", "jury", "council"])
def test_a_batch_in_another_language_is_asked_again(cli, server, procedure):
    Path("in.csv").write_text("question,options\nWhich is the better one?,a|b\n")
    batch = ["batch", "in.csv", "--procedure", procedure, "--json", *server.flags("ok")]
    cli(*batch, "--out", "first.csv")
    assert cli(*batch, "--out", "same.csv", "--seed", 3).json["from_record"] == 1
    assert cli(*batch, "--out", "chinese.csv", "--lang", "zh").json["from_record"] == 0


def test_two_identical_batches_at_once_pay_for_each_row_once(server, database):
    Path("in.csv").write_text("question,options\n" + "".join(f"Row {index}?,a|b\n" for index in range(40)))
    both_started = threading.Event()
    server.override = lambda seen: both_started.wait(60) and None
    command = [*COMMAND, "batch", "in.csv", "--json", "--quiet", *server.flags("ok", "ok")]
    processes = [subprocess.Popen([*command, "--out", f"{name}.csv"], stdout=subprocess.PIPE) for name in "ab"]
    eventually(lambda: Path("a.csv.part").exists() and Path("b.csv.part").exists())
    both_started.set()
    summaries = [json.loads(process.communicate()[0]) for process in processes]
    assert sum(summary["calls"] for summary in summaries) == len(server.seen) == 80
    assert read_rows("a.csv") == read_rows("b.csv")


@pytest.mark.anyio
async def test_two_gates_at_once_share_one_vote():
    model = Scripted("merge", delay=0.05)
    settings = {"evidence": [Evidence("the change", "token = 1")], "only_if_risky": True, "models": [model]}
    first, second = await asyncio.gather(*(moothall.aio.vote("Merge?", ["merge"], **settings) for _ in range(2)))
    assert first.id == second.id
    assert len(model.requests) == 4


@pytest.mark.anyio
async def test_a_process_that_holds_a_lock_and_records_nothing_is_not_awaited_for_ever(database):
    script = f"from moothall.services import home; print(home.record().locks.try_acquire({KEY!r}), flush=True); input()"
    with subprocess.Popen(
        [COMMAND[0], "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as holder:
        assert holder.stdout.readline() == "True\n"
        locks = moothall.services.home.record().locks
        async with lock_decision(KEY, idle_timeout=0.1):
            assert not locks.is_held_locally(KEY)
        holder.kill()
    eventually(lambda: locks.try_acquire(KEY))
