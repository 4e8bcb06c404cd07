"""The pages in a real Chromium."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from house import TITLE
from playwright.sync_api import expect, sync_playwright
from premises import HOSTILE, Gated, busy_hall, chinese_jury, hostile_vote, served, split_council
from support import eventually, minutes, record_votes, requests, unavailable

from moothall.assembly.hall import register
from moothall.assembly.standing import Agent
from moothall.services import home
from moothall.services.track import import_votes

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """No test may end with an error in a script, or with anything that the content security policy refused."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        # Live pages look again five times as often.
        context.add_init_script("{ const own = setTimeout; setTimeout = (f, ms, ...rest) => own(f, ms / 5, ...rest) }")
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield context.new_page()
    assert not faults


def apart(work):
    """Playwright keeps an event loop running on the test's own thread."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(work).result()


def seat(page, name):
    return page.locator(".seat", has_text=name)


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"The keyboard cannot reach {target}")


def test_asking_watching_reloading_and_recording_the_outcome(page):
    models = [Gated({"choice": "a", "arguments": ["It is sound.", "It is fast."]}, name=f"m{n}:x") for n in range(3)]
    with served(models) as site:
        seen = []
        page.context.on("request", lambda request: seen.append(request))
        page.goto(site.link)
        assert page.url == f"{site.url}/"
        page.get_by_role("textbox", name="Question").fill("Which one?")
        page.get_by_role("textbox", name="Options").fill("a")
        drop = "() => { const it = new DataTransfer(); it.items.add(new File(['Facts.'], 'facts.md')); return it }"
        page.dispatch_event("h1", "drop", {"dataTransfer": page.evaluate_handle(drop)})
        page.get_by_label("Evidence").set_input_files({"name": "no.md", "mimeType": "text/plain", "buffer": b"No."})
        page.get_by_label("Remove no.md").click()
        page.get_by_role("button", name="Ask the panel").click()
        expect(page.get_by_role("alert")).to_contain_text("One option is no choice")
        page.get_by_role("textbox", name="Options").fill("a\nb")
        expect(page.locator("#estimate")).to_contain_text("3 calls")
        page.get_by_role("button", name="Ask the panel").dblclick()

        expect(seat(page, "proponent")).to_contain_text("thinking")
        models[0].let.set()
        expect(seat(page, "proponent")).to_contain_text("It is sound.")
        page.reload()
        expect(seat(page, "proponent")).to_contain_text("It is sound.")
        models[1].let.set()
        expect(page.locator("#state")).to_contain_text("Waiting for integrator.")
        models[2].let.set()
        expect(page.locator(".verdict h2")).to_have_text("VERDICT a")

        page.get_by_label("confirmed").check()
        page.get_by_label("proved right").select_option("b")
        page.get_by_label("What happened").fill("It was slow.")
        page.get_by_role("button", name="Record the outcome").click()
        expect(page.get_by_role("alert")).to_contain_text("not confirmed if b was right")
        page.get_by_label("reversed").check()
        page.get_by_role("button", name="Record the outcome").click()
        expect(page.locator(".later")).to_contain_text("b was right · It was slow.")
        page.get_by_label("What happened").fill("It was very slow.")
        page.get_by_role("button", name="Replace the outcome").click()
        expect(page.locator(".later")).to_contain_text("b was right · It was very slow.")
        (only,) = home.record().latest(9)
        assert only.outcome == "reversed" and len(requests(models)) == 3
        assert [(part.name, part.text) for part in minutes(only.id).question.evidence] == [("facts.md", "Facts.")]
        assert all(site.token not in request.url + request.headers.get("referer", "") for request in seen[1:])


def test_by_keyboard_alone_with_no_script_and_the_tab_closed_midway(browser):
    model = Gated("b", name="m:x")
    with served([model]) as site, browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.url)
        for label, text in (("Token", f"{site.token}\n"), ("Question", "Which?"), ("Options", "a\nb")):
            tab_to(page, page.get_by_role("textbox", name=label))
            page.keyboard.type(text)
            page.wait_for_selector(".ask")
        tab_to(page, page.get_by_role("radio", name="Jury"))
        page.keyboard.press("ArrowRight")
        tab_to(page, page.get_by_label("Rounds"))
        page.keyboard.press("ArrowDown")
        tab_to(page, page.get_by_role("button", name="Ask the panel"))
        page.keyboard.press("Enter")
        page.wait_for_url("**/decisions/*")
        page.close()
        model.let.set()
        eventually(lambda: [one.choice for one in home.record().latest(1)] == ["b"])
        page = context.new_page()
        page.goto(f"{site.url}/decisions")
        tab_to(page, page.get_by_role("link", name="Which?"))
        page.keyboard.press("Enter")
        expect(page.locator(".heading")).to_contain_text("council")
        tab_to(page, page.locator(".ballot summary").first)
        page.keyboard.press("Enter")
        expect(page.get_by_text("key insight").first).to_be_visible()
        assert len(model.requests) == 7


def test_a_decision_is_resumed_from_its_page_after_the_server_was_killed(page, server, halls):
    flags = server.flags("ok", "hang")
    process, url = halls.serve(*flags)
    page.goto(halls.link)
    page.get_by_role("textbox", name="Question").fill("Which?")
    page.get_by_role("textbox", name="Options").fill("a\nb")
    page.get_by_role("button", name="Ask the panel").click()
    expect(page.locator("#state")).to_contain_text("Waiting for integrator.")
    process.kill()
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    server.override = lambda seen: "ok"
    with served([halls.model, *flags[1::2]], port=int(url.rpartition(":")[2])):
        page.get_by_role("button", name="Resume").click()
        expect(page.locator(".verdict h2")).to_have_text("VERDICT a")
    assert len(server.calls_to("willing")) == len(server.calls_to("ok")) == 1


def test_the_tally_the_moves_and_the_export(page, cli):
    with served() as site:
        decision = split_council().id
        assert cli("export", decision, "--format", "html", "--out", "sent.html").code == 0
        page.goto(site.link)
        for address in (f"{site.url}/decisions/{decision}", Path("sent.html").resolve().as_uri()):
            page.goto(address)
            expect(page.locator("ul.notice")).to_contain_text("watts (east:mini-3) is absent")
            expect(page.locator(".stances tbody tr")).to_have_count(18)
            expect(page.locator(".moves li").first).to_contain_text("ada monorepo → polyrepo Cross-examination I had")
            expect(page.locator(".moves li").last).to_contain_text("It now holds: The question hides the real one")
            whole, part, line = (
                page.locator(f".bar {one}").first.bounding_box() for one in (".whole", ".part", "line")
            )
            assert part["width"] / whole["width"] == pytest.approx(9 / 18.5, abs=0.01)
            assert (line["x"] - whole["x"]) / whole["width"] == pytest.approx(2 / 3, abs=0.01)
            assert page.locator(".card").first.evaluate("card => getComputedStyle(card).borderRadius") != "0px"


def test_following_a_motion_and_the_operators_acts(page):
    with served() as site:
        house = site.house
        page.goto(f"{site.url}/council")
        motion = house.propose()
        page.locator("#open").get_by_role("link", name=TITLE).click()
        expect(page.locator("#state")).to_contain_text("sealed until it ends")
        expect(page.locator("#state time")).to_have_attribute("datetime", house.show(motion).deadline)
        house.say(motion, "m0", "respond", "A blind view.")
        assert "A blind view." not in site.stranger.get(f"/council/{motion}").text
        for member in ("m1", "m2", "m3", "m4"):
            house.say(motion, member, "respond")
        expect(page.locator("#trail")).to_contain_text("A blind view.")
        expect(page.locator("[aria-current=step]")).to_have_text("Challenges")
        expect(page.locator(".steps .past")).to_have_text(["Blind assessments"])
        expect(page.locator(".phase").last).to_contain_text("time is up Challenges")
        house.all_say(motion, "agree")
        house.vote(motion, "m0", confidence=0.731, reasoning="A sealed view.", conditions=["A sealed term."])
        for reader in (site.stranger, site.http):
            assert not re.search("A sealed|0[.]73", reader.get(f"/council/{motion}").text)
        for member in ("m1", "m2", "m3", "m4"):
            house.vote(motion, member)
        house.review(motion, objection="It needs a second look.")
        expect(page.locator("#trail")).to_contain_text("A sealed view.")
        expect(page.locator(".verdict h2")).to_have_text("VERDICT Approve")
        expect(page.get_by_text("As the operator")).to_have_count(0)

        page.goto(f"{site.url}/council?token={site.token}")
        page.locator("#open li", has_text="held").get_by_role("link").click()
        page.get_by_role("button", name="Release it").click()
        expect(page.locator(".verdict")).to_contain_text("Task")
        page.get_by_text("Veto…").click()
        page.get_by_label("Reason").fill("Not now.")
        page.keyboard.press("Enter")
        expect(page.locator("#state")).to_contain_text("Vetoed by the operator Not now.")
        assert house.show(motion).task.status == "cancelled"

        house.write(register.enrol, Agent(id="newcomer"))
        page.goto(f"{site.url}/council/nodes")
        page.get_by_label("Tier").fill("4")
        page.get_by_role("button", name="Admit").click()
        expect(page.locator(".entries")).to_contain_text("reputation 50 · tier 4")
        assert house.agent("newcomer").admitted
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()
        page.goto(site.link)
        page.context.clear_cookies()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_a_project_moves_on_under_its_reader_and_is_frozen(page):
    shop, pages = apart(busy_hall)
    with served(house=shop) as site:
        page.goto(f"{site.url}{pages['project']}?token={site.token}")
        expect(page.locator("#about")).to_contain_text(f"git clone {site.url}/git/counter.git")
        expect(page.locator("#credits")).to_contain_text("a 1 merged")
        page.get_by_text("Freeze…").click()
        page.get_by_label("Reason").fill("A look first.")
        page.get_by_text("Write the manual").click()
        shop.contribute("a", 2)
        shop.wait(3 * 86_400)
        apart(shop.work)
        expect(page.locator("#state")).to_contain_text("Waiting to review pull request")
        expect(page.locator("#contributions li")).to_have_count(3)
        expect(page.get_by_text("Write manual.txt.")).to_be_visible()
        expect(page.get_by_label("Reason")).to_have_value("A look first.")
        page.get_by_role("button", name="Freeze").click()
        page.get_by_role("button", name="Release it").click()
        expect(page.get_by_text("Freeze…")).to_be_visible()
        acts = [(one.dialog_type, one.content) for one in shop.show(shop.project.deliberation_id).trail[-2:]]
        assert acts == [("freeze", "A look first."), ("thaw", "")]
        shop.beat(*(f"m{number}" for number in range(5)))
        review = apart(shop.to_review)
        shop.judge(review, objection="Harmful.")
        expect(page.locator("#state")).to_contain_text(f"moothall assembly release {review}")


def test_every_page_passes_axe_fits_a_phone_and_keeps_text_as_text(page):
    if not (axe := os.environ.get("AXE_SCRIPT")):
        unavailable("AXE_SCRIPT does not name axe-core's axe.min.js")
    shop, public = apart(busy_hall)
    decisions = [f"/decisions/{make().id}" for make in (split_council, chinese_jury, hostile_vote)]
    votes = record_votes(Path("votes.csv"), {"<i>one</i>": 0.8, "two": 0.7, "three": 0.6}, 60)
    import_votes(votes, None, replacing=False)
    with served([Gated(name="m:x")], shop) as site:
        running = site.http.post("/api/decisions", json={"question": HOSTILE, "options": ["a", "b"]}).json()["id"]
        eventually(lambda: "worked out" not in site.http.get("/track").text)
        own = ["/decisions", "/decisions/due?within=30", "/track", f"/decisions/{running}", "/decisions/none"]
        quoted = 0
        page.add_init_script(path=axe)
        for path in ["/", f"/?token={site.token}", *own, *decisions, *public.values()]:
            assert page.goto(site.url + path).ok == (path not in ("/", "/decisions/none")), path
            page.evaluate("document.querySelectorAll('details:not(.round .ballot)').forEach(one => one.open = true)")
            for scheme, width, rules in (("light", 1280, {}), ("dark", 360, {"runOnly": ["color-contrast"]})):
                page.emulate_media(color_scheme=scheme)
                page.set_viewport_size({"width": width, "height": 800})
                found = page.evaluate("rules => axe.run({...rules, resultTypes: ['violations']})", rules)["violations"]
                assert not [(one["id"], one["nodes"][0]["html"]) for one in found], (path, scheme)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert not page.locator("main :is(img, script, b, i, u)").count(), path
            quoted += HOSTILE in page.locator("main").text_content()
        assert quoted >= 9
