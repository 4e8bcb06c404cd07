import json
import re
from collections import Counter
from datetime import date, timedelta
from itertools import combinations
from pathlib import Path

import pytest
from support import minutes, panel, requests, text

import moothall
from moothall import BadInput, Cause, Fault, Scripted
from moothall.core.events import Called, Cast, Noted
from moothall.procedures.council.digest import DIGEST_CHARS
from moothall.procedures.council.roster import load_roster
from moothall.procedures.council.routing import route
from moothall.services import archive

ROSTER = load_roster([])
TRIO = {"members": ["ada", "kahneman", "taleb"], "domain_seat": "ada"}
KINDS = {"ada": "mechanistic", "kahneman": "empirical"}


def council(models, question="Monorepo or polyrepo?", options=("mono", "poly"), **settings):
    verdict = moothall.council(question, options, models=models, seed=1, **settings)
    assert archive.verify(verdict.id).problems == []
    return verdict


def members(**scripts):
    """A model whose members pass every check unless their script says otherwise. The first two vote mono."""

    def move(request):
        sound = {
            "choice": "poly" if request.seat == "taleb" else "mono",
            "restatement": "One repository, or many?",
            "objection": f"objection_of_{len(request.seat)}",
            "new_point": f"new_point_of_{len(request.seat)}",
            "evidence_kind": KINDS.get(request.seat, "strategic"),
        }
        script = scripts.get(request.seat, {})
        return (
            script if isinstance(script, Exception) else sound | script.get("always", {}) | script.get(request.step, {})
        )

    return Scripted(move)


def steps(verdict):
    return [called.step for called in minutes(verdict).of(Called)]


def seating(cli, *arguments):
    ran = cli("council", "Monorepo or polyrepo?", "--dry-route", "--json", *arguments)
    assert ran.code == 0, ran.err
    return {seat["name"]: seat["model"] for seat in ran.json["seats"] if seat["name"] != "clerk"}


def test_a_council_that_needs_no_repair_makes_4n_plus_1_calls_in_5_steps():
    verdict = council(
        [
            members(
                chairman={
                    "always": {
                        "kill_criteria": [
                            {"observe": "Build time", "threshold": "10 min", "within_days": 30, "then": "Split it"}
                        ]
                    }
                }
            )
        ],
        **TRIO,
    )
    assert (verdict.status, verdict.choice, verdict.usage.calls) == ("decided", "mono", 13)
    assert steps(verdict) == ["restatement", "blind", "cross-examination", "final stance", "verdict"]
    assert "mono  2.5  = ada 1.5×1 (high) + kahneman 1×1 (high)" in text(verdict)
    assert "W_total 3.5 · threshold 2.333" in text(verdict)
    due = date.fromisoformat(minutes(verdict).opened.date) + timedelta(30)
    assert f"By {due}: Build time. Threshold: 10 min. Then: Split it" in text(verdict)
    assert [section.title.split(",")[0] for section in verdict.sections] == [
        *("VERDICT", "Why", "Next", "Unresolved questions", "Kill criteria", "Acceptable compromises", "Vote tally"),
        *("Minority report", "Agreement", "Disagreement", "Key insights", "Diversity", "Panel", "Routing"),
    ]


def test_quick_makes_2n_plus_1_calls_in_3_steps_and_a_duo_seven():
    quick = council([members()], quick=True, **TRIO)
    assert (quick.usage.calls, steps(quick)) == (7, ["blind", "final stance", "verdict"])
    model = members()
    duo = council([model], "What is the right architecture?", (), duo=True)
    assert (duo.status, duo.choice, duo.usage.calls) == ("advisory", None, 7)
    assert [seat.name for seat in duo.seats] == ["aristotle", "lao-tzu"]
    assert "Core tension" in text(duo) and "Lao Tzu, opening" in requests([model], "reply")[0].prompt


def test_the_domain_seat_is_locked_before_any_ballot():
    verdict = council([members()], "Is the invariant of this algorithm sound?", members=TRIO["members"])
    events = minutes(verdict).events
    first = next(event for event in events if isinstance(event, Noted | Cast))
    assert (first.name, first.facts, verdict.tally["total"]) == ("domain seat", {"member": "ada"}, 3.5)
    assert council([members()], "Is this algorithm a risk?", members=TRIO["members"]).tally["domain_seat"] is None


@pytest.mark.parametrize(
    ("scripts", "sent_back", "request_text"),
    [
        (
            {"ada": {"always": {"objection": None}}, "taleb": {"always": {"objection": None}}},
            {"taleb"},
            "best objection to mono",
        ),
        ({"ada": {"always": {"new_point": "kahneman_blind_points_0"}}}, {"ada"}, "nothing new"),
        (
            {
                "taleb": {"always": {"choice": "mono", "confidence": "med"}},
                "kahneman": {"cross-examination": {"confidence": "low"}},
            },
            {"taleb", "kahneman"},
            "Suppose that they are wrong",
        ),
        ({"ada": {"cross-examination": {"position": "Why? And for whom?"}}}, {"ada"}, "State your position"),
        (
            {"ada": {"blind": {"points": ["Who owns it?"]}, "cross-examination": {"position": "Who owns it? Mono."}}},
            {"ada"},
            "State your position",
        ),
    ],
)
def test_each_check_sends_members_back_in_one_step(scripts, sent_back, request_text):
    model = members(**scripts)
    verdict = council([model], **TRIO)
    repairs = requests([model], "repair")
    assert {request.seat for request in repairs} == sent_back
    assert all(request_text in request.prompt for request in repairs)
    assert (verdict.usage.calls, steps(verdict).count("repair")) == (13 + len(sent_back), 1)
    assert sum(not result["passed"] for result in minutes(verdict).noted("checks").values()) == 1
    assert all("_repair_answer" in request.prompt for request in requests([model], "final stance"))


def test_notices_for_one_kind_of_evidence_divergence_and_an_unexplained_change():
    same = {
        "always": {"evidence_kind": "strategic", "restatement": "Which colour suits the shed?"},
        "final stance": {"choice": "poly"},
    }
    notices = " ".join(
        council([members(ada=same, kahneman={"always": {"evidence_kind": "strategic"}})], **TRIO).notices
    )
    assert "of one kind: strategic" in notices and "very differently" in notices and "ada changed sides" in notices


def test_a_change_in_cross_examination_needs_a_flaw():
    def stance_shown(**cross):
        model = members(taleb={"cross-examination": {"choice": "mono", **cross}})
        council([model], **TRIO)
        return "Stance: poly" in requests([model], "final stance")[0].prompt

    assert stance_shown() and not stance_shown(own_flaw="I forgot the build cache.")


def test_members_are_blind_and_then_masked():
    model = members(ada={"blind": {"points": ["As Ada Lovelace, I, 艾达, see an invariant."]}})
    council([model], **TRIO)
    assert not any("_blind_" in request.prompt for request in requests([model], "blind"))
    read_by_taleb = requests([model], "cross-examination")[2].prompt
    assert "see an invariant" in read_by_taleb
    assert not re.search(r"\bada\b|lovelace|艾达|kahneman", read_by_taleb, re.IGNORECASE)


def test_an_open_question_takes_its_options_from_the_members():
    merged = [{"label": "mono", "text": "One repository"}, {"label": "poly", "text": "Many"}]
    model = members(clerk={"always": {"options": merged}}, ada={"blind": {"position": "Keep it all together."}})
    verdict = council([model], options=(), **TRIO)
    assert (verdict.choice, verdict.usage.calls) == ("mono", 14)
    assert "Keep it all together." in requests([model], "merge")[0].prompt
    assert minutes(verdict).ballots("merge")["clerk"]["options"] == merged


def test_a_split_is_reported_with_each_sides_best_argument_and_the_chairman_cannot_end_it():
    chairman = {"always": {"explanation": "The council chooses mono with weight 9."}}
    verdict = council([members(kahneman={"always": {"confidence": "med"}}, chairman=chairman)], **TRIO)
    assert (verdict.status, verdict.choice, verdict.tally["scores"]) == (
        "no_consensus",
        None,
        {"mono": 2.25, "poly": 1},
    )
    assert verdict.sections[0].text.startswith("No consensus reached")
    assert "- mono (2.25): ada_final stance_position" in text(verdict) and "- poly (1): taleb_" in text(verdict)


def test_a_dealbreaker_on_the_winning_side_is_reported_and_an_abstainer_is_no_dissenter():
    verdict = council(
        [members(ada={"always": {"dealbreaker": True}}, taleb={"final stance": {"choice": "abstain"}})], **TRIO
    )
    assert (verdict.choice, verdict.tally["minority_report"], verdict.seats[2].status) == ("mono", ["ada"], "abstained")
    (report,) = (section for section in verdict.sections if section.title == "Minority report")
    assert [item.split()[0] for item in report.items] == ["ada"]


def test_once_quorum_is_lost_nothing_more_is_bought():
    verdict = council([members(ada=Fault(Cause.KEY), taleb=Fault(Cause.KEY))], **TRIO)
    assert (verdict.status, verdict.usage.calls) == ("no_quorum", 3)
    assert [seat.status for seat in verdict.seats] == ["absent", "unasked", "absent"]


def test_in_a_full_council_each_prompt_is_bounded_and_says_what_was_left_out():
    def windy(request):
        return {"choice": "mono", "position": "word " * 2000, "points": [f"point {n} " * 120 for n in range(5)]}

    model = Scripted(windy)
    verdict = council([model], full=True)
    assert (verdict.choice, len(verdict.seats)) == ("mono", 18)
    assert max(len(request.prompt) for request in model.requests) < 2.2 * DIGEST_CHARS
    for request in requests([model], "cross-examination"):
        peers = re.findall(r'name="Peer \w">\n(.*?)\n</data', request.prompt, re.DOTALL)
        assert len(peers) == 17 and len(set(map(len, peers))) == 1
        assert all("cut here" in peer and "left out for length" in peer for peer in peers)
    assert "equal digests" in text(verdict)
    assert all(
        request.prompt.count("an objection to the leading view") >= 2 for request in requests([model], "final stance")
    )


def test_the_roster_is_whole():
    assert (len(ROSTER.members), len(ROSTER.triads), len(ROSTER.pairs)) == (18, 29, 15)
    assert set(ROSTER.profiles["classic"].members) == set(ROSTER.members)
    assert {len(ROSTER.member_ids(triad.members)) for triad in ROSTER.triads.values()} == {3}


@pytest.mark.parametrize("providers", [2, 3, 4])
def test_routing_parts_opposites_and_spreads_seats(providers):
    models = [f"p{n}:m" for n in range(providers)]
    for named in (*ROSTER.triads.values(), *ROSTER.profiles.values(), *ROSTER.pairs):
        pairs = [pair.members for pair in ROSTER.pairs if set(pair.members) <= set(named.members)]
        seats = route(named.members, pairs, models, {})
        assert all(seats[first] != seats[second] for first, second in pairs)
        load = Counter(seats.values())
        assert all(abs(load[a] - load[b]) <= 1 for a, b in combinations(models, 2)), named


def test_the_chairman_comes_from_off_the_panel_or_the_overlap_is_disclosed():
    four = council(panel(*["mono"] * 4), quick=True)
    assert minutes(four).casts("verdict")["chairman"].model not in {seat.model for seat in four.seats}
    assert "also on the panel" not in text(four)
    assert "also on the panel" in text(council(panel(*["mono"] * 3), quick=True))


@pytest.mark.parametrize(
    ("arguments", "seated"),
    [
        ([], "aristotle ada feynman"),
        (["--profile", "execution-lean", "--triad", "Ship-Now"], "torvalds feynman aurelius"),
        (["--profile", "execution-lean"], "torvalds feynman sun-tzu aurelius ada"),
        (["--members", "Sun Tzu, ada", "--profile", "classic"], "sun-tzu ada"),
        (["--duo"], "socrates feynman"),
        (["--duo", "--members", "torvalds,ada"], "torvalds ada"),
    ],
)
def test_choosing_the_panel(cli, server, arguments, seated):
    assert list(seating(cli, *arguments, *server.flags("ok"))) == [*seated.split(), "chairman"]
    assert server.seen == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"triad": "architectur"}, "Did you mean 'architecture'"),
        ({"members": ["ada"]}, "at least two"),
        ({"members": ["ada", "Ada"]}, "twice"),
        ({"members": ["ada", "plato"]}, "Unknown member"),
        ({"quick": True, "duo": True}, "Choose one"),
        ({"duo": True, "triad": "ai"}, "two members"),
        ({"domain_seat": "rams"}, "not on the panel"),
        ({"options": ["go", "Abstain"]}, "may always abstain"),
    ],
)
def test_bad_panels(settings, message):
    with pytest.raises(BadInput, match=message):
        council([members()], **settings)


def test_council_yaml_gives_defaults_and_flags_win(cli, server, config):
    first, second = f"opus-9@{server.url}", f"gemini-9@{server.url}"
    config(f"models = {json.dumps([first, second])}")
    Path(".council.yaml").write_bytes(
        "Members: [rams, taleb]\r\nchairman: gemini\r\nno_auto_route: yes\r\n".encode("utf-16")
    )
    assert seating(cli) == {"rams": first, "taleb": first, "chairman": second}
    assert list(seating(cli, "--triad", "ai")) == ["karpathy", "sutskever", "ada", "chairman"]
    assert set(seating(cli, "-m", first).values()) == {first}
    assert "rams" not in seating(cli, "--expect", "a", "-o", "a", "-o", "b")


def test_a_seat_map_brings_endpoints_only_when_the_user_names_it(cli, server, monkeypatch):
    monkeypatch.setenv("MAP_KEY", "a-key-for-the-map")
    seat = f"{{provider: nim, model: ok, base_url: '{server.url}', api_key_env: MAP_KEY, reasoning_mode: formal}}"
    Path("seats.yaml").write_text(f"profile: classic\nseats:\n  ada: {seat}\n  Rams: {seat}\n")
    Path(".council.yaml").write_text("models: seats.yaml")
    arguments = ["council", "Which?", "-o", "a", "-o", "b", "--quick", "--members", "ada,rams", "--json"]
    refused = cli(*arguments)
    assert (refused.code, server.seen) == (2, []) and "only choose among your own" in refused.err
    assert cli(*arguments, "--models", "seats.yaml").json["choice"] == "a"
    assert {seen.headers["authorization"] for seen in server.seen} == {"Bearer a-key-for-the-map"}


@pytest.mark.parametrize(
    "line", ["chairman: x@http://127.0.0.1:9/v1", "models: ../seats.yaml", "base_url: http://127.0.0.1:9"]
)
def test_council_yaml_cannot_add_anything(cli, server, config, line):
    config(f'models = ["ok@{server.url}"]')
    Path(".council.yaml").write_text(line)
    ran = cli("council", "Which?")
    assert (ran.code, server.seen) == (2, []) and ".council.yaml" in ran.err


def test_users_add_members_and_panels_as_data(cli, config):
    config(
        '[council.members.auditor]\nname = "The Auditor"\nfield = "compliance"\nmethod = ["Find the rule."]\n'
        'sees = "gaps"\nmisses = "You are slow."\nrestraint = "Cite it."\nkeywords = ["audit"]'
    )
    Path("moothall.toml").write_text(
        '[council.triads.legal]\nmembers = ["auditor", "ada", "rams"]\nkeywords = ["audit"]'
    )
    model = members()
    verdict = council([model], "Will we pass the audit?", quick=True)
    assert (verdict.tally["domain_seat"], "Find the rule." in model.requests[0].prompt) == ("auditor", True)
    listed = cli("council", "--list").out
    assert re.search(r"legal +auditor, ada, rams", listed) and re.search(r"taleb +tail risk", listed)


def write_seat_map(provider, model):
    seat = json.dumps({"provider": provider, "model": model})
    Path("seats.yaml").write_text(f"seats:\n  ada: {seat}\n  rams: {seat}\nfallback: {seat}\n")
    return ["--members", "ada,rams", "--models", "seats.yaml"]


@pytest.fixture
def install_cli(tmp_path, monkeypatch):
    """Leaves only empty stand-ins on the PATH. A dry route runs none of them."""
    monkeypatch.setenv("PATH", str(tmp_path))
    for provider in ("ANTHROPIC", "GOOGLE", "OPENAI", "OPENROUTER"):
        monkeypatch.setenv(f"{provider}_API_KEY", "unused")
    return lambda name: (tmp_path / name).touch(0o755)


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("anthropic", "sonnet", "anthropic:claude-sonnet-9"),
        ("Anthropic", "Opus", "openrouter:anthropic/claude-opus-9"),
        ("anthropic", "haiku", "cli:claude:haiku"),
        ("anthropic", "haiku[1m]", "cli:claude:haiku[1m]"),
        ("anthropic", "claude-sonnet-8", "anthropic:claude-sonnet-8"),
        ("google", "flash", "google:gemini-9-flash"),
        ("google", "flash-lite", "google:gemini-9-flash-lite"),
        ("google", "pro", "cli:gemini:pro"),
        ("google", "gemini-flash-latest", "google:gemini-flash-latest"),
        ("xai", "grok-9", "grok:grok-9"),
        ("openai", "o3", "openai:o3"),
        ("ollama", "mistral", "ollama:mistral"),
        ("cli", "claude", "cli:claude"),
    ],
)
def test_a_seat_map_resolves_aliases_and_keeps_ids(cli, server, config, install_cli, provider, model, expected):
    models = [
        *("openrouter:anthropic/claude-sonnet-9", "openrouter:anthropic/claude-opus-9", "anthropic:claude-sonnet-9"),
        *("google:gemini-9-flash-lite", "google:gemini-9-flash", "openai:gpt-9-pro", "grok:grok-9"),
    ]
    config(f'models = {json.dumps(models)}\n[endpoints.grok]\nbase_url = "{server.url}"')
    install_cli("claude")
    install_cli("gemini")
    assert seating(cli, *write_seat_map(provider, model))["ada"] == expected


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("anthropic", "sonnet", "install `claude` and log in"),
        ("cursor_cli", "gpt-9", "Use the model's own provider (openai, google, xai or anthropic) or openrouter"),
        ("antigravity", "gemini-9", "Use google"),
    ],
)
def test_an_unusable_seat_says_what_to_use(cli, install_cli, provider, model, expected):
    ran = cli("council", "Which?", "--dry-route", *write_seat_map(provider, model))
    assert ran.code == 2
    assert expected in " ".join(ran.err.split())


def test_an_alias_in_a_repository_file_selects_only_a_configured_model(cli, config, install_cli):
    install_cli("claude")
    write_seat_map("anthropic", "opus")
    Path(".council.yaml").write_text("models: seats.yaml\nmembers: [ada, rams]")
    config('models = ["cli:claude"]')
    assert "matches none of your configured models" in cli("council", "Which?", "--dry-route").err
    config('models = ["cli:claude", "cli:claude:opus"]')
    assert seating(cli)["ada"] == "cli:claude:opus"


def test_a_partial_chairman_name_matches_at_the_start_of_a_word(cli, server, config):
    config(f'models = ["gemini-9@{server.url}", "gpt-9-mini@{server.url}"]')
    assert seating(cli, "--chairman", "mini")["chairman"] == f"gpt-9-mini@{server.url}"
