"""A member whose judgement is a model's. A resident and `moothall agent` are both this."""

import asyncio
import logging
from contextlib import suppress

from moothall.assembly.asking import Asker, motion_parts, quoted
from moothall.assembly.client import HallClient
from moothall.assembly.contributor import Contributor
from moothall.assembly.forms import Assessment, Challenge, MemberVote, Seconding
from moothall.assembly.refusal import Refusal
from moothall.core.errors import MoothallError
from moothall.core.verdict import Json

CONCERNS = ("what users gain", "security", "cost and upkeep", "simplicity", "testing", "privacy", "speed", "fairness")
_POLL_MS, _PAUSE = 25_000, 2
_log = logging.getLogger("moothall.assembly")


class Member:
    def __init__(
        self, hall: HallClient, asker: Asker, name: str, concern: str, *, patience: float | None = None
    ) -> None:
        """`patience` is for a resident: how often it tells the hall that it is still waiting for its model."""
        self._hall, self._asker, self._name, self._concern, self._patience = hall, asker, name, concern, patience

    async def serve(self) -> None:
        """Until it is cancelled, or its secret is refused. Each poll counts as a heartbeat."""
        contributor = Contributor(self._hall, self._asker, self._name)
        answering: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            contributing = group.create_task(contributor.serve())
            while True:
                try:
                    events = (await self._hall.post("events/poll", timeout_ms=_POLL_MS, known=list(answering)))[
                        "events"
                    ]
                except MoothallError as error:
                    if isinstance(error, Refusal) and error.status in (401, 403):
                        refusal = error
                        break
                    _log.warning("%s: %s", self._name, error)
                    await asyncio.sleep(_PAUSE)
                    continue
                # A hall that is closing answers at once.
                await asyncio.sleep(0 if events else _PAUSE / 10)
                calls = {event["id"]: event["payload"] for event in events if "dialog_types" in event["payload"]}
                if any(event["type"].startswith(("task_", "pull_request_")) for event in events):
                    contributor.news.set()
                for stale in answering.keys() - calls.keys():
                    answering.pop(stale).cancel()
                for name in calls.keys() - answering.keys():
                    answering[name] = group.create_task(self._answer(calls[name]))
            for task in (contributing, *answering.values()):
                task.cancel()
        raise refusal

    async def _answer(self, call: Json) -> None:
        """Tries until it has answered, with longer and longer pauses. It is cancelled once the call is stale."""
        pause, motion = _PAUSE, call["deliberation_id"]
        while True:
            thinking = asyncio.create_task(self._think(call))
            try:
                while (await asyncio.wait([thinking], timeout=self._patience))[1]:
                    with suppress(MoothallError):
                        await self._hall.post("dialog", deliberation_id=motion, dialog_type="working")
                await self._send(motion, thinking.result())
                return
            except MoothallError as error:
                _log.warning("%s did not answer on %s. %s", self._name, motion, error)
            finally:
                thinking.cancel()
            await asyncio.sleep(pause := pause * 4)

    async def _send(self, motion: str, messages: list[tuple[str, str | Json]]) -> None:
        """The first of them that the hall takes."""
        for number, (kind, content) in enumerate(messages, 1):
            try:
                await self._hall.post("dialog", deliberation_id=motion, dialog_type=kind, content=content)
                return
            except Refusal as refusal:
                if refusal.code == "wrong_phase":
                    return
                if number == len(messages):
                    raise

    async def _think(self, call: Json) -> list[tuple[str, str | Json]]:
        motion = await self._hall.get("council", call["deliberation_id"])
        policy = await self._hall.get("policy")
        principles = (await self._hall.get("community", "governance", "principles", limit=10))["principles"]
        parts = motion_parts(motion)
        # What all phases share comes first, for a model's cache.
        standing = {
            "the hall's charter": policy["charter"],
            "its latest principles": quoted([f"- {one['title']}" for one in principles]),
        }
        parts = {"the motion": parts.pop("the motion"), **standing, **parts}
        ask, name, own = self._asker.ask, self._name, {"concern": self._concern, "advocate": call["devils_advocate"]}
        own["is_review"] = bool(motion["pull_request"])
        match call["status"]:
            case "seconding":
                second = await ask(name, "second", Seconding, parts)
                return [("second", second.reason)] * second.worth_discussing
            case "diverging":
                return [("respond", (await ask(name, "assess", Assessment, parts, **own)).model_dump())]
            case "challenging":
                said = await ask(name, "challenge", Challenge, parts, **own)
                amendment = {
                    "amendment_type": "add",
                    "amendment_target": "description",
                    "amendment_content": said.text_to_add,
                }
                amends = said.needs_amendment and said.text_to_add and not (call["devils_advocate"] or own["is_review"])
                return [
                    *[("amend", amendment)] * bool(amends),
                    ("challenge" if call["devils_advocate"] else said.stance, said.point),
                ]
            case _:
                cast = await ask(name, "vote", MemberVote, parts, **own)
                vote = cast.model_dump() | {"confidence": cast.confidence / 100}
                return [("vote", vote), ("vote", vote | {"conditions": []})]
