"""The pages' guards, forms and API, over HTTP."""

import asyncio
import base64
import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import pytest
import sqlalchemy as sa
from premises import HOSTILE, Gated, hostile_vote, served, split_council
from support import eventually, minutes, panel, record_votes, requests

import moothall
from moothall import Cause, Fault, Scripted
from moothall.core import limits
from moothall.core.errors import MoothallError
from moothall.services import home
from moothall.services.bench import Bench
from moothall.services.decide import Convener
from moothall.services.halls import open_hall
from moothall.services.terms import Terms

QUESTION = {"question": "Which?", "options": ["a", "b"]}
FORM = {"procedure": "jury", "question": "Which?", "options": "a\r\nb\r\n", "models": "scripted", "key": "k"}


@pytest.fixture
def model():
    return Scripted("a")


@pytest.fixture
def site(model):
    with served([model], url="https://hall.example") as premises:
        yield premises


def decided(site, response):
    decision = response.headers["location"].rpartition("/")[2]
    return site.http.get(f"/api/decisions/{decision}?wait=50").json()


def test_only_the_assemblys_records_are_public(site, model):
    decision = moothall.jury("A private matter?", ["a", "b"], models=[Scripted("a")]).id
    own = f"/decisions/{decision}"
    reads = ["/", "/decisions", "/decisions/due", "/track", own, f"{own}/export", f"{own}/evidence/1"]
    writes = ["/", f"{own}/outcome", f"{own}/resume", f"{own}/stop", "/projects/p/freeze", "/council/nodes/p/admit"]
    writes += ["/council/m/veto", "/council/m/release"]
    asked = [*(("get", path) for path in reads), *(("post", path) for path in writes)]
    for path, operations in site.stranger.get("/openapi.json").json()["paths"].items():
        if path.startswith("/api/"):
            assert all(operation["security"] == [{"operator_token": []}] for operation in operations.values())
            asked += [(method, path.format(id=decision)) for method in operations]
    assert len(asked) > len(reads + writes)
    for secret in (None, site.house.secrets["m0"], site.token[:-1]):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        for method, path in asked:
            response = site.stranger.request(method, path, headers=headers)
            assert response.status_code == 401 and "private matter" not in response.text, path
    assert not model.requests
    for path in ("/council", "/council/nodes", "/council/principles", "/projects", "/static/style.css"):
        assert site.stranger.get(path).status_code == 200


def test_the_link_becomes_a_cookie_that_is_not_the_token_and_runs_out(site, monkeypatch):
    browser = site.stranger
    wrong = browser.get("/decisions?token=wrong")
    assert wrong.headers["location"] == "/decisions?denied=1" and not browser.cookies
    right = browser.get(f"{site.url}//elsewhere.example/?q=x&token={site.token}")
    assert right.headers["location"] == "/elsewhere.example/?q=x"
    assert "HttpOnly" in right.headers["set-cookie"] and site.token not in right.headers["set-cookie"]
    assert "Secure" in site.http.get(site.link, headers={"Host": "hall.example"}).headers["set-cookie"]
    page = browser.get("/")
    assert page.status_code == 200 and site.token not in page.text
    assert page.headers["cache-control"] == "no-store" and "unsafe" not in page.headers["content-security-policy"]
    later = time.time() + 31 * 86_400
    monkeypatch.setattr("moothall.web.guard.time", type("Clock", (), {"time": lambda: later}))
    assert browser.get("/").status_code == 401


def test_a_form_from_elsewhere_is_refused(site, model):
    site.stranger.get(site.link)
    forged = [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site", "Origin": site.url}]
    for headers in forged:
        assert site.stranger.post("/", data=FORM, headers=headers).status_code == 403
        assert site.stranger.post("/a2a/hello", json={}, headers=headers).json()["error"] == "cross_site"
    assert site.stranger.post("/", data=FORM).status_code == 401 and not model.requests
    for origin in (site.url, "https://hall.example"):
        assert site.stranger.post("/?estimate=true", data=FORM, headers={"Origin": origin}).status_code == 200


def test_a_foreign_host_gets_only_the_wire_and_not_from_a_browser(site):
    def status(path, host, **headers):
        return site.http.get(path, headers={"Host": host, **headers}).status_code

    for host in ("other.example", "localhost.other.example", "other.example@localhost", "[::1"):
        assert {status(path, host) for path in ("/", "/council", "/api/decisions", f"/?token={site.token}")} == {400}
    assert {status("/", host) for host in ("localhost:1", "[::1]:1", "HALL.example")} == {200}
    assert status("/a2a/policy", "other.example") == 200
    assert status("/a2a/policy", "other.example", **{"User-Agent": "Mozilla/5.0"}) == 400


def test_a_request_names_no_model_or_path_of_its_own(site, server):
    Path("m.gguf").write_text("?")
    for name in (f"ok@{server.url}", "local:m.gguf", "local", "cli:claude", "host"):
        for given in ({"models": [name]}, {"procedure": "council", "rules": {"chairman": name}}):
            response = site.http.post("/api/decisions", json=QUESTION | given)
            assert response.status_code == 422 and "not among the user's models" in response.text
    for given in ({"files": ["m.gguf"]}, {"procedure": "council", "rules": {"seat_map": "m.gguf"}}, {"config": "x"}):
        assert site.http.post("/api/estimates", json=QUESTION | given).status_code == 422
    assert not server.seen and not home.record().latest(1)


def test_the_same_form_is_paid_for_once_even_after_a_restart(site, model):
    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(lambda _: site.http.post("/", data=FORM), range(4)))
    first = decided(site, responses[0])
    with served([model]) as again:
        responses.append(again.http.post("/", data=FORM))
    assert {one.headers["location"] for one in responses} == {f"/decisions/{first['id']}"} and len(model.requests) == 3
    for change in ({"question": "Which, then?"}, {"key": "another"}):
        assert decided(site, site.http.post("/", data=FORM | change))["id"] != first["id"]


def test_uploads_are_read_as_named_files_are(site):
    word, document = io.BytesIO(), docx.Document()
    document.add_paragraph("From Word.")
    document.save(word)
    chinese = "订单页太慢，大促之前必须解决，数据库的查询需要四秒钟。\r\n"
    files = [("files", file) for file in [("../a.docx", word.getvalue()), ("说明.txt", chinese.encode("gbk"))]]
    verdict = decided(site, site.http.post("/", data=FORM | {"notes": "x" * 100_000}, files=[*files, files[1]]))
    assert [(part.name, part.text) for part in minutes(verdict["id"]).question.evidence] == [
        ("../a.docx", "From Word."),
        ("说明.txt", chinese.replace("\r", "")),
        ("notes", "x" * 100_000),
    ]
    assert site.http.get(f"/decisions/{verdict['id']}/evidence/1").text == "From Word."
    assert site.http.get(f"/decisions/{verdict['id']}/evidence/0").status_code == 404
    sent = {"files": [{"name": "a.docx", "base64": base64.b64encode(word.getvalue()).decode()}]}
    verdict = site.http.post("/api/decisions?wait=50", json=QUESTION | sent).json()
    assert minutes(verdict["id"]).question.evidence[0].text == "From Word."
    garbled = {"files": [{"name": "a.txt", "base64": "YWJj-_-_"}]}
    assert "not in base64" in site.http.post("/api/decisions", json=QUESTION | garbled).text


def test_bad_input_comes_back_with_what_was_typed(site, model):
    for change, file, problem in [
        ({"options": "only"}, b"Fine.", "One option is no choice"),
        ({"max_cost": "a dollar"}, b"Fine.", "max_cost"),
        ({"max_cost": "1"}, b"Fine.", "needs a price"),
        ({"models": ""}, b"Fine.", "No model is ticked"),
        ({"procedure": "council", "council": ["quick=true", "triad=nope"]}, b"Fine.", "Unknown triad"),
        ({}, b"\x89PNG\0\0\0", "f.bin is not"),
        ({}, b"", "f.bin is empty"),
    ]:
        typed = FORM | {"question": "My <long> question", "jury.criteria": "speed"} | change
        response = site.http.post("/", data=typed, files={"files": ("f.bin", file)})
        assert response.status_code == 422 and not model.requests
        assert all(text in response.text for text in (problem, "My &lt;long&gt; question", "speed", "files again"))


def test_an_error_rate_of_nought_is_not_taken_for_no_bound(site, model):
    response = site.http.post("/api/decisions", json=QUESTION | {"procedure": "poll", "rules": {"max_error": 0}})
    assert "not between 0 and 1" in response.text and not model.requests


def test_limits_on_a_request(site, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    assert "Too many bytes in big" in site.http.post("/", data=FORM, files={"files": ("big", b"x" * 11)}).text
    monkeypatch.setattr("moothall.web.app.REQUEST_BYTES", 100)
    assert site.http.post("/api/decisions", content=b" " * 101).json()["error"] == "body_too_large"
    assert site.http.post("/", content=iter([b" " * 101])).status_code == 413


def test_the_api_from_estimate_to_outcome(cli):
    slow, broken = Gated("a", name="x:slow"), Scripted(Fault(Cause.CREDIT), name="y:broken")
    with served([Scripted("a"), slow, broken]) as site:
        assert site.http.post("/api/estimates", json=QUESTION).json()["agreed"]["usage"]["calls"] == 3
        begun = site.http.post("/api/decisions", json=QUESTION, headers={"Idempotency-Key": "1"})
        own = f"/api/decisions/{begun.json()['id']}"
        assert (begun.status_code, begun.json()["status"]) == (202, "running")
        eventually(lambda: site.http.get(own).json()["awaited"] == ["skeptic"])
        assert site.http.post(f"/api/decisions/{begun.json()['id'].upper()}/resume").json()["status"] == "running"
        assert site.http.post(f"{own}/outcome", json={"correct": "a"}).status_code == 422
        assert site.http.post(f"{own}/stop").json()["status"] == "no_quorum"
        slow.let.set()
        resumed = site.http.post(f"{own}/resume?wait=50&spare=scripted").json()
        assert resumed["choice"] == "a" and {seat["status"] for seat in resumed["seats"]} == {"voted"}
        assert site.http.get("/api/due?within=30").json()["due"][0]["id"] == resumed["id"]
        assert site.http.post(f"{own}/outcome", json={"correct": "B"}).json()["result"] == "reversed"
        assert site.http.get(own).json() == cli("show", resumed["id"], "--json").json
        assert site.http.get(f"{own}/audit").json()["problems"] == []
        assert site.http.get("/api/decisions/none").json()["error"] == "not_found"


def test_a_second_press_of_resume_asks_no_one():
    models = panel("a", "a", Fault(Cause.CREDIT))
    with served(models) as site:
        own = f"/decisions/{moothall.jury(**QUESTION, models=models).id}"
        page = site.http.get(own).text
        assert "paid for anew" in page and "not paid for again" not in page
        head = re.search(r'name="head" value="(\w+)"', page)[1]
        for _ in range(2):
            decided(site, site.http.post(f"{own}/resume", data={"head": head}))
        assert len(requests(models)) == 4


def test_a_seat_that_failed_stays_in_view_in_later_rounds():
    slow = Gated("b", name="y:slow", after="blind")
    with served([Scripted("a"), slow, Scripted(Fault(Cause.CREDIT), name="z:broken")]) as site:
        own = f"/decisions/{site.http.post('/api/decisions', json=QUESTION).json()['id']}"
        eventually(lambda: "Under way: deliberation" in site.http.get(own).text)
        assert re.search(r'class="seat absent">(?s:(?!</li>).)*out of credit', site.http.get(own).text)


def test_a_question_outlasts_a_model_that_could_not_be_got_ready(site, monkeypatch):
    async def fail(*_):
        raise MoothallError("The download broke off.")

    with monkeypatch.context() as patch:
        patch.setattr(Bench, "prepared", fail)
        stopped = decided(site, site.http.post("/", data=FORM))
    own = f"/decisions/{stopped['id']}"
    assert stopped["status"] == "unfinished" and "The download broke off." in site.http.get(own).text
    assert own in site.http.get("/decisions").text and own not in site.http.get("/decisions?q=other").text
    assert [one["id"] for one in site.http.get("/api/decisions").json()["decisions"]] == [stopped["id"]]
    assert site.http.post("/", data=FORM).headers["location"] == own
    assert (
        decided(site, site.http.post(f"{own}/resume", data={"head": home.record().read(stopped["id"]).head}))["choice"]
        == "a"
    )


def test_the_server_keeps_nothing_of_a_failed_decision_that_was_forgotten(site, monkeypatch):
    async def fail(*_):
        raise MoothallError("The disk is full.")

    monkeypatch.setattr(Convener, "escalated", fail)
    decision = home.record().forget(decided(site, site.http.post("/", data=FORM))["id"])
    assert site.http.get(f"/decisions/{decision}").status_code == 404
    assert decision not in site.http.get("/decisions").text


def test_search_and_filters(database):
    questions = ["Is the CAFÉ 100% ready?", "订单页太慢怎么办？", f"{'Long. ' * 50}Kafka or not?"]
    cafe, chinese, long = (moothall.poll(one, ["Redis", "b"], models=panel("Redis")).id for one in questions)
    failed = moothall.jury(**QUESTION, models=[Scripted(Fault(Cause.CREDIT))]).id
    russian = moothall.jury("Long. " * 50, ["Отложить（Ｑ３）", "b"], models=[Scripted("Отложить（Ｑ３）")]).id
    with served() as site:
        site.http.post(f"/decisions/{cafe}/outcome", data={"result": "confirmed"})

        def found(**query):
            return [one["id"] for one in site.http.get("/api/decisions", params=query).json()["decisions"]]

        assert found(q="ready café") == found(q="%") == found(q=cafe.upper()) == found(outcome="confirmed") == [cafe]
        assert (found(q="太慢"), found(q="ｋａｆｋａ"), found(q="\0"), found(status="none")) == (
            [chinese],
            [long],
            [],
            [],
        )
        assert found(q="redis", outcome="none") == found(before=failed, limit=2) == [long, chinese]
        assert found(procedure="jury", before=russian) == found(status="no_quorum") == [failed]
        assert found(q="отложить") == found(q="ОТЛОЖИТЬ") == found(q="（Ｑ３）") == [russian]
        page = site.http.get("/decisions?q=太慢").text
        assert chinese in page and cafe not in page and "Only the first 400 characters" in page
        assert all("Lo…</a>" in site.http.get(path).text for path in ("/decisions", "/decisions/due?within=30"))


def test_the_page_recounts_and_shows_damage_above_the_verdict(site):
    own = f"/decisions/{split_council().id}"
    assert "recount to its verdict" in site.http.get(own).text
    with home.record().transaction() as connection:
        connection.execute(sa.text("UPDATE events SET body = replace(body, 'high', 'low') WHERE kind = 'cast'"))
    page = site.http.get(own).text
    assert page.index("does NOT hold") < page.index("No consensus")


def test_the_export_is_the_page_in_one_file(site, cli):
    decision = hostile_vote().id
    whole, bare = (cli("export", decision, "--format", "html", *flags).out for flags in ([], ["--no-evidence"]))
    assert whole == site.http.get(f"/decisions/{decision}/export?evidence=true").text
    assert bare == site.http.get(f"/decisions/{decision}/export").text
    assert "the private part" in whole and "the private part" not in bare
    assert HOSTILE not in whole and not re.search("<(script|img|link|form|a|i|u|b)[ >]", whole)


def test_serve_opens_without_fetching_the_embedded_model(monkeypatch):
    fetched = []
    monkeypatch.setattr("moothall.models.embedded.weights.Weights.fetch", lambda *given, **_: fetched.append(given))

    async def clerks_model():
        async with open_hall(Terms(), "http://hall", 0) as (_, clerk):
            return clerk.asker.backend.name

    assert asyncio.run(clerks_model()) == "local" and not fetched


def test_the_track_page_has_the_reports_figures_and_follows_the_record(site, cli):
    def shown(query=""):
        eventually(lambda: "worked out" not in site.http.get(f"/track{query}").text)
        return site.http.get(f"/track{query}").text

    assert "No model has a track record yet" in shown()
    cli("track", "import", record_votes("votes.csv", {"one": 0.8, "two": 0.7, "three": 0.6}, 80))
    study, page = cli("track", "--json").json["study"], shown()
    assert all(f"{one['accuracy']['value']:.1%}" in page for one in study["members"])
    assert all(f">{one['correlation']['value']:.2f}<" in page for one in study["pairs"])
    assert page.count('r="4"') == len(study["calibration"]) > 1
    assert "No case fits" in shown("?topic=another")
