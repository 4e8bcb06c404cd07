"""A model-backed member's other duty: it claims projects' tasks, and writes their files."""

import asyncio
import logging
import secrets
from contextlib import suppress

from moothall.assembly.asking import Asker, NoAnswer
from moothall.assembly.client import HallClient
from moothall.assembly.forms import Files
from moothall.assembly.refusal import Refusal
from moothall.assembly.standing import RESIDENT_PREFIX
from moothall.core.errors import MoothallError
from moothall.core.faults import BAD_REPLIES, Cause
from moothall.core.tokens import estimate_tokens
from moothall.core.verdict import Json

_IDLE, _WAITING, _DRAFTS = 30, 1, 3
# The hall has nothing against the files, and will take them later.
_PASSING = ("file_in_review", "frozen", "rate_limited", "record_unavailable")
# To ask again would be to pay for the same failure.
_FINAL = (*BAD_REPLIES, Cause.TOO_LARGE, Cause.TIMEOUT)
_log = logging.getLogger("moothall.assembly")


class Contributor:
    def __init__(self, hall: HallClient, asker: Asker, node: str) -> None:
        self._hall, self._asker, self._node = hall, asker, node
        self.news = asyncio.Event()

    async def serve(self) -> None:
        while True:
            self.news.clear()
            pause = _IDLE
            try:
                pause = await self._work()
            except MoothallError as error:
                if not isinstance(error, Refusal) or error.status not in (403, 409):
                    _log.warning("%s: %s", self._node, error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.news.wait(), pause)

    async def _work(self) -> int:
        """Does one task, if there is one for it. Returns how long to wait before looking again."""
        held = (await self._hall.get("task", "my", node_id=self._node))["tasks"]
        if task := next((one for one in held if one["status"] == "claimed" and one["project_id"]), None):
            await self._do(task)
            return 0
        offered = (await self._hall.get("task", "list", limit=100))["tasks"]
        wanted = [
            one
            for one in reversed(offered)
            if one["project_id"] and one["offered_to"] in (None, self._node) and self._node not in one["given_up_by"]
        ]
        for task in wanted:
            if await self._is_next(task):
                try:
                    await self._hall.post("task/claim", task_id=task["id"])
                except Refusal as refusal:
                    if refusal.code != "task_not_open":
                        raise
                return 0
        return _WAITING if wanted else _IDLE

    async def _is_next(self, task: Json) -> bool:
        """Residents take a project's tasks in turn, so that each can read the work on which its own builds."""
        tasks = (await self._hall.get("project", task["project_id"], "tasks"))["tasks"]
        earlier = tasks[: [one["id"] for one in tasks].index(task["id"])]
        holders = (one["claimed_by"] or one["offered_to"] for one in earlier if one["status"] in ("open", "claimed"))
        return not any(node and node != self._node and node.startswith(RESIDENT_PREFIX) for node in holders)

    async def _do(self, task: Json) -> None:
        refused = None
        for _ in range(_DRAFTS):
            parts, shas = await self._material(task)
            try:
                draft = await self._asker.ask(
                    self._node, "work", Files, parts, refused=refused, question="What work does the task need?"
                )
                files = [one.model_dump() | {"sha": shas.get(one.path, "")} for one in draft.files]
                await self._send(task, files, draft.message)
                return
            except NoAnswer as error:
                if error.cause not in _FINAL:
                    # The model is away. The claim is kept until it is back.
                    raise
                refused = str(error)
                break
            except Refusal as refusal:
                if refusal.code == "task_not_held":
                    raise
                refused = refusal.problem
                if refusal.status == 403:
                    break
        _log.warning("%s gives up %s. %s", self._node, task["id"], refused)
        await self._hall.post("task/release", task_id=task["id"])

    async def _send(self, task: Json, files: list[Json], message: str) -> None:
        pause, once = _WAITING, secrets.token_hex(12)
        while True:
            try:
                path = f"project/{task['project_id']}/contribute"
                await self._hall.post(path, task_id=task["id"], files=files, message=message, message_id=once)
                return
            except MoothallError as error:
                if isinstance(error, Refusal) and error.code not in _PASSING:
                    raise
            await asyncio.sleep(pause := min(2 * pause, _IDLE))

    async def _material(self, task: Json) -> tuple[dict[str, str], dict[str, str]]:
        """What the model reads, and the version of each file that it reads whole. It may replace no other."""
        project = await self._hall.get("project", task["project_id"])
        files = (await self._hall.get("project", task["project_id"], "files"))["files"]
        room = (await self._hall.get("policy"))["longest_diff"]
        parts = {
            "the project": f"{project['title']}\n\n{project['description']}",
            "all its tasks": "\n".join(f"- {one['title']}" for one in project["tasks"]),
        }
        shas, unread = {}, []
        for file in sorted(files, key=lambda file: file["path"] not in task["body"]):
            if file["content"] is None or (size := estimate_tokens(file["content"])) > room:
                unread.append(file["path"])
            else:
                room -= size
                parts[f"the file {file['path']}"], shas[file["path"]] = file["content"], file["sha"]
        parts["files that are too long to show"] = "\n".join(unread)
        parts["the task"] = f"{task['title']}\n\n{task['body']}"
        parts["why earlier work on it was turned down"] = task["feedback"] or ""
        return parts, shas
