"""Serves the tools over standard input and output."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations

from moothall.core.errors import BadInput, MoothallError, unknown
from moothall.mcp.arguments import as_meant
from moothall.mcp.desk import Desk
from moothall.mcp.tools import Tools
from moothall.models.network import check_url
from moothall.services.terms import Terms

_READING = ("show", "hall_read", "hall_files", "hall_conflicts")


class _Server(MCPServer[None]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        known = next((tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name), None)
        # The SDK drops an argument that it does not know, and a panel would then sit without its evidence.
        if known and (strange := arguments.keys() - known.keys()):
            raise ToolError(str(unknown("argument", min(strange), known)))
        try:
            return await super().call_tool(name, as_meant(arguments), context)
        except UnexpectedToolError as error:
            if isinstance(error.__cause__, MoothallError):
                raise ToolError(str(error.__cause__)) from error
            raise


async def serve(root: Path | None, terms: Terms, patience: float) -> None:
    try:
        os.chdir(root or ".")
    except OSError as error:
        raise BadInput(f"{root} cannot be served: {error.strerror}. Name the project's folder.") from error
    here = Path.cwd()
    # A desktop app starts its servers in the home folder or at the top of the disk, and neither is a project.
    project = here if root or not Path.home().resolve().is_relative_to(here) else None
    desk = Desk(project, patience)
    tools = Tools(desk, project, terms)
    try:
        await _run([tools.decide, tools.wait, tools.relay, tools.reopen, tools.show, tools.outcome])
    finally:
        await desk.close()


async def serve_member(hall: str, name: str, patience: float) -> None:
    from moothall.mcp.member import MemberTools

    check_url(hall)
    async with AsyncExitStack() as stack:
        await _run(MemberTools(hall, name, patience, stack).all)


async def _run(tools: Sequence[Callable[..., Any]]) -> None:
    server = _Server("moothall", version=version("moothall"), log_level="WARNING")
    for tool in tools:
        hints = ToolAnnotations(read_only_hint=tool.__name__ in _READING, destructive_hint=False)
        server.add_tool(tool, description=" ".join((tool.__doc__ or "").split()), annotations=hints)
    # The SDK cannot be cancelled while it waits for a line, and the caller must clean up all the same.
    await asyncio.shield(server.run_stdio_async())
