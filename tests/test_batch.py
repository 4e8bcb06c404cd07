import json
import re
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import psycopg
import pytest
from openpyxl import Workbook
from support import COMMAND, eventually, minutes, read_rows

from moothall.core.events import Closed, Replied
from moothall.services import home
from moothall.services.batch import queue
from moothall.services.batch.sheet import Sheet

CLEAN = 'id,question,options,evidence\n1,"Is it, or ""not""?",yes|no,\n2,Café ou thé pour le déjeuner?,a|b,"one\ntwo"\n'
TABLE = [
    ["ID", "Question", "Options", "Evidence"],
    [1, 'Is it, or "not"?', "yes|no"],
    [2.0, "Café ou thé pour le déjeuner?", "a|b", "one\ntwo"],
]


@pytest.fixture
def batch(cli, server):
    def run(text, *flags, models=("ok", "ok", "ok"), name="in.csv", out="out.csv"):
        if text is not None:
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("batch", name, "--out", out, "--json", "--quiet", *server.flags(*models), *flags)

    return run


def numbered(count, extra=""):
    return f"question,options{extra and ',truth'}\n" + "".join(f"Row {n}?,a|b{extra}\n" for n in range(count))


def column(name, path="out.csv"):
    return [row[name] for row in read_rows(path)]


def row_of(seen):
    return int(re.search(r"Row (\d+)\?", json.dumps(seen.body))[1])


def stored_replies():
    """By row and model."""
    found = Counter()
    for summary in home.record().latest(10_000):
        found.update((summary.question, reply.model) for reply in minutes(summary.id).ever(Replied))
    return found


def test_rows_come_out_in_order_with_each_models_vote(batch, server, cli):
    last_is_in = threading.Event()
    server.override = lambda seen: (
        (row_of(seen) == 29 and last_is_in.set()) or (row_of(seen) == 0 and last_is_in.wait(30) and None)
    )
    ran = batch(numbered(30), models=("pick-a", "pick-b", "pick-b"))
    assert (ran.code, ran.json["statuses"], ran.json["calls"]) == (0, {"decided": 30}, 90)
    rows, names = read_rows("out.csv"), server.flags("pick-a", "pick-b", "pick-b")[1::2]
    assert list(rows[0]) == [
        "id",
        "status",
        "choice",
        "confidence",
        "probability",
        "reason",
        *names,
        "decision",
        "notices",
    ]
    assert [minutes(row["decision"]).question.text for row in rows] == [f"Row {n}?" for n in range(30)]
    assert [rows[0][key] for key in ("id", "choice", *names)] == ["1", "b", "a", "b", "b"] and rows[0]["reason"]
    assert cli("verify", rows[0]["decision"]).code == 0 and not Path("out.csv.part").exists()


def test_no_more_calls_are_in_flight_than_allowed_and_no_fewer(batch, server):
    together, flying, most = threading.Barrier(120, timeout=30), [], []

    def meet(seen):
        flying.append(seen)
        most.append(len(flying))
        together.wait()
        flying.pop()

    server.override = meet
    assert batch(numbered(240), "--concurrency", 120, models=["ok"]).json["statuses"] == {"decided": 240}
    assert max(most) == 120


@pytest.mark.parametrize(
    "saved",
    [
        (
            "\ufeffsep=;\r\nMy questions;;;\r\n;;;\r\n"
            + CLEAN.replace(",", ";").replace("it;", "it,").replace("\n", "\r\n")
            + ";;;\r\n"
        ),
        CLEAN.replace("id,question,options", "\n ID , Question ,OPTIONS").replace("\n2", "\n\n2").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("it\t", "it,").encode("utf-16"),
        "".join(json.dumps(dict(zip(TABLE[0], row, strict=False)) | {"ID": int(row[0])}) + "\n\n" for row in TABLE[1:]),
        "xlsx",
    ],
    ids=["semicolons", "case", "utf-16", "jsonl", "xlsx"],
)
def test_files_as_people_save_them_are_the_same_rows(batch, saved):
    batch(CLEAN, out="clean.csv")
    if saved == "xlsx":
        book = Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet()
        for row in (["My questions"], [], *TABLE[:2], [], TABLE[2]):
            sheet.append(row)
        book.save("in.xlsx")
    ran = batch(None, name="in.xlsx") if saved == "xlsx" else batch(saved)
    assert (ran.json["from_record"], ran.json["calls"]) == (2, 0) and read_rows("out.csv") == read_rows("clean.csv")


def test_one_column_needs_no_quotes_and_options_can_serve_every_row(batch):
    batch("question\nRed, or green; or blue?\n", "-o", "a", "-o", "b")
    assert minutes(column("decision")[0]).question.text == "Red, or green; or blue?"


def test_a_bad_row_says_why_and_stops_nothing(batch):
    lines = [
        "question,options",
        ",a|b",
        "One?,a",
        "Twice?,a|A",
        "A, comma?,a|b",
        '"Quoted" word?,a|b',
        "Good?,a|b",
    ]
    assert batch("\n".join(lines)).code == 0
    assert column("status") == [*["bad_input"] * 5, "decided"]
    said = [
        "Line 2: Its 'question' is empty",
        "One option",
        "both called",
        "more cells",
        "quote",
        "",
    ]
    assert all(words in reason for words, reason in zip(said, column("reason"), strict=True))
    batch(
        '{"question": "Good?", "options": [1, 1.10]}\n{"question": \n[]\n{"options": []}\n',
        name="in.jsonl",
        out="out.jsonl",
    )
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [(row["status"], row["choice"]) for row in rows] == [("decided", "1"), *[("bad_input", None)] * 3]


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        ("prompt\nWhy?\n", [], "no header with 'question'"),
        ("question\n", [], "no row"),
        ("question,Question\na,b\n", [], "two columns"),
        (CLEAN, ["--truth", "gold"], "'gold'"),
        (CLEAN, ["--truth", "evidence"], "shown to the models"),
        (CLEAN, ["--template", "Is {anser} right?"], "'anser'"),
        (CLEAN, ["--template", "Is it?"], "names no column"),
        (CLEAN, ["--max-error", "5"], "not between"),
        (CLEAN, ["--procedure", "jury", "--topic", "t"], "has no rule 'topic'"),
        (CLEAN, ["-m", "nowhere:m"], "Unknown provider"),
        (CLEAN, ["--queue"], "needs PostgreSQL"),
        (b"PK\3\4 broken", [], "cannot be read"),
    ],
)
def test_what_is_wrong_with_the_whole_batch_shows_before_any_call(batch, server, text, flags, said):
    ran = batch(text, *flags)
    assert (ran.code, server.seen, list(Path().glob("out*"))) == (2, [], []) and said in ran.err


def test_no_other_file_is_overwritten(batch):
    Path("mine.csv").write_text("id,status,owner,choice\n")
    assert [batch(CLEAN, out=name).code for name in ("in.csv", "mine.csv", "out.xlsx")] == [2, 2, 2]
    assert (Path("in.csv").read_text(), Path("mine.csv").read_text()) == (CLEAN, "id,status,owner,choice\n")


def test_one_batch_at_a_time_writes_a_file_and_none_leaves_its_lock(batch, monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    with Sheet(Path("out.csv"), Path("in.csv"), [], scored=False).claimed():
        assert all("Another batch is writing" in batch(CLEAN).err for _ in range(2))
    assert [batch(CLEAN, *flags).code for flags in (["-m", "nowhere:m"], [])] == [2, 0]
    assert list((tmp_path / "cache").iterdir()) == []


def test_no_cell_becomes_a_formula(batch):
    rows = [("=1+1", "=cmd|b"), ("@x;=2", "+SUM(A1)|b"), ("-3", "-1|b"), ("＝1", "-2+3|b")]
    batch("id,question,options\n" + "".join(f"{name},Row {name}?,{options}\n" for name, options in rows))
    assert column("id") == ["'=1+1", "'@x;'=2", "-3", "'＝1"]
    assert column("choice") == ["'=cmd", "'+SUM(A1)", "-1", "'-2+3"]


def test_a_template_and_a_rubric_serve_every_row(batch, server):
    Path("rubric.md").write_text("Pass only what is polite.")
    flags = [
        "--template",
        'Is {Reply Text} right for {{prompt}}? Say {"a": 1}',
        "--rubric",
        "rubric.md",
        "-o",
        "pass",
        "-o",
        "fail",
    ]
    text = "prompt,reply text\nHello,{prompt} {0.__class__}\nBye,Later\n"
    batch(text, *flags)
    assert minutes(column("decision")[0]).question.text == 'Is {prompt} {0.__class__} right for Hello? Say {"a": 1}'
    assert len({seen.body["messages"][0]["content"].partition("Question")[0] for seen in server.seen}) == 1
    assert all("Pass only what is polite." in seen.body["messages"][0]["content"] for seen in server.seen)
    assert batch(text, *flags).json["calls"] == 0
    Path("rubric.md").write_text("Pass only what is true.")
    assert batch(text, *flags, "--overwrite").json["calls"] == 4


def test_run_again_it_pays_only_for_what_is_missing(batch, server, database):
    assert batch(numbered(6) + "Row 0?,a|b\n" * 3, "--limit", 8).json["calls"] == len(server.seen) == 12
    assert len(set(column("decision"))) == 6 and len(column("id")) == 8
    estimate = batch(numbered(10), "--dry-run").json
    assert (estimate["in_record"], estimate["agreed"]["calls"], estimate["split"]["calls"]) == (6, 8, 12)
    assert batch(numbered(10).replace("Row 1?", "Row 11?"), "--seed", 3).json["calls"] == 10
    assert batch(numbered(2), "--overwrite", models=("ok", "ok")).json["calls"] == 4
    jury = batch(numbered(2), "--procedure", "jury", "--overwrite", models=["ok"])
    assert jury.json["calls"] == 6 and column(server.flags("ok")[1]) == ["a|a|a"] * 2 and all(column("confidence"))
    assert home.record().due("9999") == []


def test_a_new_row_is_looked_up_once(batch, monkeypatch):
    looked_up, deciding = [], home.record().deciding
    monkeypatch.setattr(home.record(), "deciding", lambda matter: looked_up.append(matter) or deciding(matter))
    assert batch(numbered(5)).json["statuses"] == {"decided": 5} and len(looked_up) == 5


def test_labelled_rows_ask_every_seat_are_scored_and_teach_the_next_batch(batch, cli, server):
    models = ("pick-b", "pick-b", "pick-a")
    rows = [{"question": f"Row {n}?", "options": ["a", "b"], "answer": [0, "A"][n % 2]} for n in range(40)]
    rows += [{"question": "Row 40?", "options": ["a", "b"], "answer": truth} for truth in (None, "0", 2)]
    for _ in range(2):
        ran = batch(
            "\n".join(map(json.dumps, rows)), "--truth", "answer", "--topic", "t", models=models, name="in.jsonl"
        )
        assert (ran.json["labelled"], ran.json["right"], ran.json["learned"], len(server.seen)) == (40, 0, 40, 122)
    assert column("correct")[39:] == ["false", "", "", ""] and column("status")[41:] == ["bad_input"] * 2
    assert cli("track", "report", "--json").json["cases"] == 40
    assert batch("question,options\nNew?,a|b\n", "--topic", "t", "--overwrite", models=models).json["calls"] == 1
    assert column("choice") == ["a"] and float(column("probability")[0]) > 0.8


def test_a_question_is_one_case_however_often_it_is_asked_and_a_correction_stands(batch, cli):
    flags = ["--truth", "truth", "--max-error", 0.3]
    assert [batch(numbered(30, ",a"), *flags).json["calls"] for _ in range(2)] == [90, 0]
    cli("outcome", column("decision")[0], "--correct", "b")
    batch(None, *flags)
    assert cli("track", "report", "--json").json["study"]["members"][0]["accuracy"]["value"] == 29 / 30
    batch(None, "--truth", "truth", "--overwrite")
    assert cli("track", "report", "--json").json["cases"] == 30


def test_an_outage_keeps_labelled_rows_out_of_the_record_until_all_are_asked_again(batch, server):
    server.override = lambda seen: "402" if seen.body["model"].endswith("2") else None
    assert batch(numbered(6, ",a"), "--truth", "truth").json["unlearned"] == 6
    server.override = lambda seen: None
    again = batch(None, "--truth", "truth").json
    assert (again["learned"], again["unlearned"], again["calls"]) == (6, 0, 6)


def test_rows_that_the_models_cannot_answer_count_as_wrong_and_stop_nothing(batch, server):
    server.override = lambda seen: "nonsense" if row_of(seen) < 55 else None
    ran = batch(numbered(70, ",a"), "--truth", "truth", models=["ok"]).json
    assert (ran["stopped"], ran["labelled"], ran["right"], ran["learned"]) == (None, 70, 15, 70)


def test_odd_titles_quotes_and_formulas(batch):
    batch('{Draft}\nQuestion\nquestion\toptions\n"Hamlet" is by whom?\ta|b\n', name="in.tsv")
    assert minutes(column("decision")[0]).question.text == '"Hamlet" is by whom?'
    Path("out.csv").unlink()
    unclosed = batch('id\tquestion\n1\t"Open?\n2\tTwo?\n3\tIs it 15"\n', "-o", "a", "-o", "b", name="in.tsv")
    assert "line 2: a quote is not closed" in unclosed.err
    book = Workbook()
    for row in (["question", "options", "evidence"], ["Why?", "a|b", "=A2"], ["Why?", "a|b"]):
        book.active.append(row)
    book.save("in.xlsx")
    batch(None, "--overwrite", name="in.xlsx")
    assert column("status") == ["bad_input", "decided"] and "formula" in column("reason")[0]


def test_a_worker_without_the_key_hands_its_rows_back(batch, server, postgresql, config, monkeypatch):
    monkeypatch.setattr(queue, "SILENCE_SECONDS", 3)
    config(f'[endpoints.own]\nbase_url = "{server.url}"\napi_key_env = "OWN_KEY"\n')
    workers = [subprocess.Popen([*COMMAND, "worker"], stderr=subprocess.PIPE, text=True)]
    try:
        assert "ready" in workers[0].stderr.readline()
        alone = batch(numbered(40), "--queue")
        assert alone.code == 2 and "needs OWN_KEY" in alone.err and "handed back" in workers[0].stderr.readline()
        monkeypatch.setenv("OWN_KEY", "a key")
        workers.append(subprocess.Popen([*COMMAND, "worker"], stderr=subprocess.PIPE, text=True))
        assert "ready" in workers[1].stderr.readline()
        ran = batch(None, "--queue")
        assert (ran.json["statuses"], ran.err) == ({"decided": 40}, "")
    finally:
        for worker in workers:
            worker.kill()


def test_ties_are_escalated_once(batch):
    calls = [batch(numbered(2), "--escalate", models=("pick-a", "pick-b")).json["calls"] for _ in range(2)]
    assert calls == [2 * (2 + 7), 0] and column("status") == ["decided"] * 2
    assert minutes(column("decision")[0]).opened.procedure == "jury"


def test_the_cap_is_for_the_whole_batch_and_the_next_run_goes_on(batch, config, server):
    config(f'[prices."{server.url}"]\ninput = 10\noutput = 1\n')
    ran = batch(numbered(40), "--max-cost", 0.2)
    assert ran.code == 4 and "cost cap" in ran.json["stopped"] and len(column("id")) == 40
    assert 0.15 < ran.json["cost_usd"] == pytest.approx(len(server.seen) * 0.0101) and ran.json["cost_usd"] <= 0.2
    assert batch(numbered(40)).json["statuses"] == {"decided": 40} and set(stored_replies().values()) == {1}


def test_when_everything_is_down_it_stops_early_and_says_why(batch, server):
    server.override = lambda seen: "402"
    ran = batch(numbered(200))
    assert ran.code == 4 and "Insufficient Balance" in ran.json["stopped"] and len(server.seen) <= 16
    assert column("status")[0] == "no_quorum" and column("status")[-1] == "unasked"
    server.override = lambda seen: None
    assert batch(numbered(200)).json["statuses"] == {"decided": 200}


def test_expecting_a_choice_fails_closed(batch):
    codes = [
        batch(text, "--expect", label).code
        for text, label in ((numbered(2), "a"), (numbered(2), "b"), (numbered(2) + ",x\n", "a"))
    ]
    assert codes == [0, 1, 2]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_killed_and_run_again_it_loses_no_row_and_buys_no_stored_reply_twice(batch, server, how):
    Path("in.csv").write_text(numbered(60))
    server.override = lambda seen: "hang" if row_of(seen) >= 25 and seen.body["model"].endswith("1") else None
    process = subprocess.Popen([*COMMAND, "batch", "in.csv", "--out", "out.csv", *server.flags("ok", "ok", "ok")])
    eventually(lambda: len(server.seen) > 60 and len(stored_replies()) > 52)
    process.send_signal(how)
    process.wait(30)
    before, sent = stored_replies(), len(server.seen)
    server.override = lambda seen: None
    assert not Path("out.csv").exists() and batch(None).json["statuses"] == {"decided": 60}
    assert column("id") == [str(n) for n in range(1, 61)] and set(stored_replies().values()) == {1}
    assert len(server.seen) - sent == 120 - len(before)


def test_two_workers_finish_every_row_once_though_one_is_killed(batch, server, postgresql, config, monkeypatch):
    monkeypatch.setattr(queue, "SILENCE_SECONDS", 3)
    config(f'[endpoints.own]\nbase_url = "{server.url}"\napi_key_env = "OWN_KEY"\n')
    workers = {}
    for name in ("doomed", "sound"):
        monkeypatch.setenv("OWN_KEY", f"key-of-the-{name}-worker")
        workers[name] = subprocess.Popen([*COMMAND, "worker", "--concurrency", "6"], stderr=subprocess.PIPE, text=True)
    monkeypatch.delenv("OWN_KEY")
    doomed = []

    def answer(seen):
        if "doomed" in seen.headers["authorization"]:
            doomed.append(seen)
            if len(doomed) == 14:
                workers["doomed"].kill()
        else:
            # So that the other has its share before this one has taken them all.
            eventually(lambda: len(doomed) >= 14)

    server.override = answer
    try:
        assert all("ready" in worker.stderr.readline() for worker in workers.values())
        ran = batch(numbered(80, ",a") + "Bad?,a,a\n", "--queue", "--truth", "truth", models=("ok", "ok"))
    finally:
        workers["doomed"].kill()
        workers["sound"].terminate()
    assert (workers["doomed"].wait(30), workers["sound"].wait(30)) == (-signal.SIGKILL, 130)
    assert (ran.code, ran.json["statuses"], ran.json["right"]) == (0, {"decided": 80, "bad_input": 1}, 80)
    decisions = [minutes(decision) for decision in column("decision")[:80]]
    assert [one.question.text for one in decisions] == [f"Row {n}?" for n in range(80)]
    assert all(len(one.ever(Closed)) == 1 for one in decisions) and len(home.record().latest(999)) == 80
    assert set(stored_replies().values()) == {1} and any(one.last_run != one.events[2:] for one in decisions)
    with psycopg.connect(postgresql) as connection:
        assert connection.execute("SELECT count(*) FROM dbos.workflow_status").fetchone() == (0,)
