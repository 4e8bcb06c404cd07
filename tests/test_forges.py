"""The contract that all three forges keep, and then what GitHub's documentation asks besides."""

import json
import time
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from forges import git
from github import TOKEN, check
from jsonschema import ValidationError
from support import eventually
from workshop import Workshop

from moothall.assembly.forges import hosted
from moothall.assembly.forges.protocol import Blocked, Delayed
from moothall.assembly.hall import projects, sittings, steward
from moothall.assembly.motion import Vetoed

CALLS = ("mark_of", "create", "transport", "find", "open", "merge", "close")


class Killed(BaseException):
    pass


def approved(shop):
    shop.contribute("a", 0)
    shop.judge(review := shop.to_review())
    return review


def merged(project):
    return project.pull_requests[0].status == "merged"


def test_dying_before_and_after_every_call_makes_nothing_twice(site):
    shop, deaths, calls = Workshop(), set(), []

    def die_once(moment):
        calls.append(moment)
        if (place := (str(shop.read(projects.get, shop.id).errand), moment, calls.count(moment))) not in deaths:
            deaths.add(place)
            raise Killed

    def mortal(name, call):
        def wrapped(*given):
            die_once(f"before {name}")
            result = call(*given)
            die_once(f"after {name}")
            return result

        return wrapped

    def live(condition):
        while not condition(shop.project):
            calls.clear()
            try:
                if done := shop.errand():
                    die_once("before the answer is stored")
                    shop.write(steward.answered, *done)
            except Killed:
                pass
            shop.wait(30)

    forge = shop.forges[0]
    rest = {name: getattr(forge, name) for name in ("name", "url_of", "without_secrets")}
    shop.forges[0] = SimpleNamespace(**{name: mortal(name, getattr(forge, name)) for name in CALLS}, **rest)
    shop.approve()
    live(lambda project: project.tasks)
    for number, vote, end in ((0, "approve", "merged"), (1, "reject", "closed")):
        shop.contribute("a", number)
        shop.write(steward.hurry, shop.id)
        live(lambda project: project.pull_requests[-1].status == "in_review")
        shop.judge(shop.pull.deliberation_id, vote)
        live(lambda project, end=end: project.pull_requests[-1].status == end)
    assert {moment for _, moment, _ in deaths} >= {f"{when} {name}" for when in ("before", "after") for name in CALLS}
    assert (site.repositories(), site.pulls("counter")) == (["counter"], 2)
    subjects = git("log", "--format=%s", cwd=site.clone("counter")).splitlines()
    assert sorted(subjects) == ["Add it", "Begin the project", "Merge bundle 1, as the council approved it"]
    assert (len(shop.project.tasks), shop.agent("a").reputation) == (3, 53)
    assert forge.find("counter", "work-2").state == "closed"


def test_a_name_that_is_taken_is_left_alone(site):
    shop = Workshop()
    shop.forges[0].create("counter", "Someone else's")
    longer = f"counter-{shop.begin().project.deliberation_id}"
    assert (shop.project.repo_name, site.repositories()) == (longer, ["counter", longer])
    assert (site.files("counter"), site.files(longer)) == ([], ["README.md"])


def test_a_push_after_the_review_is_reported_and_never_merged(site, cli):
    shop = Workshop().begin()
    approved(shop)
    reviewed = shop.forges[0].find("counter", "work-1")
    site.push("counter", "work-1", "late.txt", "Unreviewed.")
    shop.until(lambda project: project.delays and project.delays[0].next_try is None)
    assert (
        "head has moved" in shop.project.delays[0].problem
        and "assembly advance" in cli("assembly", "project", shop.id).out
    )

    def forge_refuses():
        with pytest.raises((Blocked, Delayed)) as caught:
            shop.forges[0].merge("counter", reviewed, "Merge", "It.")
        return caught.type is Blocked

    # The forge refuses it too, so a push between the hall's look and its merge does no harm.
    eventually(forge_refuses)
    assert site.files("counter") == ["README.md"]
    cli("assembly", "close", shop.id, 1)
    assert (shop.work().pull_requests[0].status, shop.task(0).status, shop.project.delays) == ("closed", "open", [])


def test_a_branch_that_someone_has_moved_is_not_pushed_over(site):
    shop = Workshop().begin()
    shop.contribute("a", 0)
    shop.work()
    site.push("counter", "work-1", "theirs.txt", "Theirs.")
    shop.contribute("b", 1)
    assert "has moved work-1" in shop.work().delays[0].problem
    assert git("log", "-1", "--format=%s", "origin/work-1", cwd=site.clone("counter")) == "From outside"


def test_a_conflict_is_reported_and_other_changes_to_main_are_kept(site, cli):
    shop = Workshop().begin()
    approved(shop)
    site.push("counter", "main", "part0.txt", "Theirs.")
    assert "conflicts with main, where part0.txt" in shop.work().delays[0].problem
    cli("assembly", "close", shop.id, 1)
    shop.work()
    shop.contribute("a", 0)
    shop.judge(review := shop.to_review())
    assert "-Theirs." in shop.show(review).pull_request.diff
    site.push("counter", "main", "other.txt", "Theirs too.")
    shop.until(lambda project: project.pull_requests[1].status == "merged")
    folder = site.clone("counter")
    assert ((folder / "part0.txt").read_text(), (folder / "other.txt").read_text()) == ("Part 0\n", "Theirs too.")
    assert shop.project.main == git("rev-parse", "HEAD", cwd=folder)


def test_the_stand_in_refuses_what_the_description_does(github):
    check("PUT", path := "/repos/o/r/pulls/1/merge", {}, {"merge_method": "merge"})
    for body in ({"merge_method": "fast-forward"}, {"head_commit_id": "abc"}):
        with pytest.raises(ValidationError):
            check("PUT", path, {}, body)


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": "700"}, "Slow down", 700),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "soon"}, "API rate limit exceeded", 2000),
        (403, {}, "You have exceeded a secondary rate limit", 60),
    ],
)
def test_a_rate_limit_is_waited_out(github, status, headers, message, seconds):
    shop = Workshop().approve()
    headers = {name: int(time.time()) + 2000 if value == "soon" else value for name, value in headers.items()}
    github.override = lambda method, path: (status, {"message": message}, headers)
    assert message in shop.work().delays[0].problem
    (delay,) = shop.read(projects.get, shop.id).delays.values()
    assert delay.until - shop.now == pytest.approx(seconds, rel=0.1)
    shop.write(steward.hurry, shop.id)
    assert "rate limit has been reached" in shop.work().delays[0].problem and len(github.seen) == 1


def test_a_name_taken_between_the_look_and_the_creation(github):
    shop = Workshop().approve()
    github.override = lambda method, path: (
        github.repos.update(counter={"description": None}) if method == "POST" else None
    )
    assert "name already exists" in shop.work().delays[0].problem and github.repos.keys() == {"counter"}
    shop.wait(1)
    assert shop.work().repo_name.startswith("counter-") and github.repos[shop.project.repo_name]["private"]


def test_a_merge_that_is_not_ready_is_tried_again_unless_it_is_vetoed_first(github, cli):
    shop = Workshop().begin()
    github.override = lambda method, path: method == "PUT" and (405, {"message": "Checks are pending"}, {})
    first = approved(shop)
    shop.work()
    shop.contribute("b", 1)
    shop.judge(shop.to_review())
    assert [one.problem for one in shop.work().delays] == ["The forge is not ready to merge it: Checks are pending"] * 2
    assert "may have" in cli("assembly", "veto", first).out
    github.override = lambda method, path: None
    shop.wait(300)
    assert [one.status for one in shop.work().pull_requests] == ["closed", "merged"]
    assert github.site.files("counter") == ["README.md", "part1.txt"]


@pytest.mark.parametrize("stop", ["veto", "freeze"])
def test_a_stop_while_the_forge_is_being_looked_at_still_comes_in_time(github, stop):
    shop = Workshop().begin()
    review = approved(shop)

    def stop_it(method, path):
        if path.endswith("/pulls"):
            github.after = lambda method, path: None
            if stop == "veto":
                shop.write(sittings.happen, review, Vetoed("No."))
            else:
                shop.write(sittings.freeze, shop.id, "", frozen=True)

    github.after = stop_it
    assert shop.work().pull_requests[0].status == {"veto": "closed", "freeze": "approved"}[stop]
    assert "PUT" not in dict(github.seen) and github.site.files("counter") == ["README.md"]


def test_a_veto_that_comes_too_late_says_so(github):
    shop = Workshop().begin()
    review = approved(shop)
    assert shop.errand()[2].is_merged
    shop.write(sittings.happen, review, Vetoed("No."))
    shop.wait(30)
    assert merged(shop.work()) and "had already been told" in shop.pull.reason and shop.task(0).status == "completed"


@pytest.mark.parametrize("is_near", [True, False])
def test_a_repository_that_has_moved_is_not_followed(github, monkeypatch, is_near):
    shop = Workshop().begin()
    monkeypatch.setattr(hosted, "is_loopback", lambda url: is_near)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    github.override = lambda method, path: (301, {}, {"Location": path.replace("/org/", "/elsewhere/")})
    shop.contribute("a", 0)
    assert "301" in shop.work().delays[0].problem and "elsewhere" not in str(github.seen)


def test_a_forge_that_is_down_delays_the_work_and_its_token_is_never_shown(github, home, caplog):
    shop = Workshop().begin()
    github.override = lambda method, path: (500, {"message": f"No luck with {TOKEN}"}, {})
    commits = [shop.contribute("a", 0), shop.contribute("b", 1)]
    assert shop.to_review() is None
    for _ in range(20):
        shop.wait(300)
        (delay,) = shop.work().delays
    assert (delay.what, delay.tries, bool(delay.next_try)) == ("push pull request 1", 21, True)
    github.override = lambda method, path: "/api/" in path and (500, {"message": f"No luck with {TOKEN}"}, {})
    shop.wait(300)
    shown = json.dumps(asdict(shop.work()))
    assert "No luck with [the forge's token]" in shown and "No luck" in caplog.text
    assert TOKEN not in shown + caplog.text + str(github.seen)
    assert not any(TOKEN.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
    github.override = lambda method, path: None
    shop.judge(shop.to_review())
    assert merged(shop.work()) and not shop.project.delays
    assert set(commits) < set(git("rev-list", "HEAD", cwd=github.site.clone("counter")).split())


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('kind = "gitea"', "needs a url"),
        ('kind = "github"', "needs an organisation"),
        ('organisation = "o"', "needs kind"),
        ('kind = "github"\norganization = "o"', "MOOTHALL_FORGE_TOKEN"),
        ('kind = "github"\ntoken = "hunter2"', "token_env"),
        ('kind = "github"\ntoken_env = "ghp_hunter2"', "token_env is wrong"),
        ('kind = "gitea"\norganisation = "o"\nurl = "http://me:hunter2@127.0.0.1:1"', "no password"),
    ],
)
def test_a_forge_that_is_set_up_wrongly(cli, config, server, monkeypatch, table, said):
    monkeypatch.setenv("GITHUB_TOKEN", "one-that-happens-to-be-there")
    config(f"[forge]\n{table}\n")
    ran = cli("serve", "--port", 0, *server.flags("ok"))
    assert ran.code == 2 and said in ran.err and "hunter2" not in ran.err
