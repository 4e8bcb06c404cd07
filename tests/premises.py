"""The pages, served from this process on loopback, and decisions of every shape to show on them."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn
from house import DESCRIPTION, House
from workshop import Workshop

import moothall
from moothall import Cause, Fault, Scripted
from moothall.assembly.asking import Asker
from moothall.assembly.clerk import Clerk
from moothall.assembly.hall import register
from moothall.assembly.hall.porter import Porter
from moothall.assembly.standing import Agent
from moothall.models.backend import Backend
from moothall.models.keys import Keys
from moothall.services.bureau import Bureau
from moothall.services.operator_token import operator_token
from moothall.services.terms import Terms
from moothall.web.app import application

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(1)</script> ![i](/i.png) [l](javascript:alert(1)) {{7*7}}'


class Gated(Scripted):
    """Answers only once it is let, except in the step that it waits `after`."""

    def __init__(self, *moves, name, after=None):
        super().__init__(*moves, name=name)
        self.let, self._after = threading.Event(), after

    async def reply(self, request):
        while request.step != self._after and not self.let.is_set():
            await asyncio.sleep(0.01)
        return await super().reply(request)


class Premises:
    def __init__(self, url, house):
        self.url, self.house, self.token = url, house, operator_token()
        self.link = f"{url}/?token={self.token}"
        self.stranger = httpx2.Client(base_url=url, trust_env=False, timeout=60)
        self.http = httpx2.Client(
            base_url=url, trust_env=False, timeout=60, headers={"Authorization": f"Bearer {self.token}"}
        )


@contextmanager
def served(models=(), house=None, port=0, **given):
    house, bureau = house or House(), Bureau(Terms(models=models))
    clerk = Clerk(Asker(Backend(name="clerk", model=Scripted(), account=""), Keys(), 30))
    app = application(Porter(house.hall), clerk, bureau=bureau, **given)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none"))

    async def serve(listener):
        await server.serve([listener])
        await bureau.close()

    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        premises = Premises(f"http://127.0.0.1:{listener.getsockname()[1]}", house)
        thread = threading.Thread(target=asyncio.run, args=[serve(listener)])
        thread.start()
        try:
            with premises.http, premises.stranger:
                yield premises
        finally:
            server.should_exit = True
            thread.join()


def split_council():
    """All 18 members: one is absent, two change sides, one abstains, and no option has two thirds."""
    views = {
        "monorepo": "One history lets a change to the API and to every caller land together.",
        "polyrepo": "Teams that release apart should not wait on each other's builds.",
        "abstain": "The question hides the real one, which is who owns the shared code.",
    }

    def member(request):
        if request.seat == "watts":
            return Fault(Cause.CREDIT, "HTTP 402")
        choice = "polyrepo" if len(request.seat) % 3 == 1 else "monorepo"
        moves = request.seat in ("ada", "torvalds") and request.step != "blind"
        choice = "polyrepo" if moves else choice
        choice = "abstain" if (request.seat, request.step) == ("lao-tzu", "final stance") else choice
        flaw = "I had assumed one release train, and there are four." if moves else None
        return {"choice": choice, "position": views[choice], "own_flaw": flaw}

    models = [Scripted(member, name=name) for name in ("north:large-2", "south:thinker", "east:mini-3")]
    return moothall.council(
        "Monorepo or polyrepo for our twelve services?", ["monorepo", "polyrepo"], full=True, models=models
    )


def chinese_jury():
    """One juror is persuaded, and one dissents."""
    index = {"choice": "索引", "arguments": ["查询从 3.9 秒降到 8 毫秒。", "数据始终是最新的。"], "confidence": 85}
    cache = {
        "choice": "缓存",
        "arguments": ["不必改动数据库，随时可以回退。", "还能保护其他慢查询。"],
        "confidence": 60,
    }
    moved = index | {"moved_by": "索引/1", "flip_reason": "生产数据的副本上已经测过索引，而缓存命中率只是估计。"}
    models = [Scripted(*moves, name=f"maker{n}:m") for n, moves in enumerate([[index], [cache], [cache, moved]])]
    options = ["索引：给 customer_id 加索引", "缓存：在订单查询前加一层 Redis"]
    return moothall.jury("大促之前，订单页太慢该怎么解决？", options, models=models)


def hostile_vote():
    """Markup in every place that a user or a model fills."""
    label = "<b onclick='x'>a</b>"
    ballots = [{"choice": choice, "reasoning": HOSTILE, "conditions": [HOSTILE]} for choice in (label, label, "reject")]
    models = [Scripted(ballot, name=f"<i>m{number}</i>") for number, ballot in enumerate(ballots)]
    evidence = [moothall.Evidence("<u>notes</u>", f"</pre>{HOSTILE} the private part")]
    return moothall.vote(f"</title>{HOSTILE}", [f"{label}: {HOSTILE}"], evidence=evidence, models=models, domain="auth")


def busy_hall():
    """A project with work at each stage, a decision that is held, and a motion under way; and their pages."""
    shop = Workshop()
    shop.now = time.time()
    for name in ("m0", "m1", "m2", "m3", "m4"):
        shop.write(register.update, name, last_seen=shop.now, model="north:large-2")
    shop.write(register.enrol, Agent(id="newcomer", name=HOSTILE, model="说自己是大模型"))
    shop.begin().contribute("a", 0, {"count.py": "def count_words(text):\n    return len(text.split())\n"})
    shop.judge(shop.to_review())
    shop.work()
    shop.contribute("b", 1, {"page.html": f"</pre>{HOSTILE}\n"}, message=HOSTILE)
    review = shop.to_review()
    held = shop.to_voting(title="每个项目都必须维护一份变更日志", description=f"{DESCRIPTION} 每次发布时更新。")
    for member, vote in zip(shop.show(held).council_members, ["approve"] * 4 + ["reject"], strict=True):
        shop.vote(held, member, vote, conditions=[HOSTILE] * (member == "m0"))
    shop.review(held, objection="The ethics review could not run.")
    running = shop.propose(title="Keep <b>bold</b> titles", description=f"{DESCRIPTION} {HOSTILE}")
    shop.all_say(running, "respond", HOSTILE)
    return shop, {
        "council": "/council",
        "agents": "/council/nodes",
        "principles": "/council/principles",
        "motion": f"/council/{running}",
        "held motion": f"/council/{held}",
        "review": f"/council/{review}",
        "projects": "/projects",
        "project": f"/projects/{shop.id}",
        "pull request": f"/projects/{shop.id}/pulls/2",
    }
