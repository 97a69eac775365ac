"""The folders that an app has open, which MCP calls its roots."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import anyio
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult

from atticd.mcp import limits

_REQUEST = "roots"  # our name for the question


class Roots:
    """Asks the app for its folders at every call, so that no save comes between a change and the news of it."""

    def __init__(self) -> None:
        self._has_answered = False
        self._is_silent = False

    async def ask(
        self, context: Context[Any, Any], may_retry: bool
    ) -> list[Path] | InputRequiredResult | None:
        """The folders, or None if the app does not tell.

        From protocol 2026-07-28 on, the question is a call's result, and the app makes the call again with
        the answer. That is done only if `may_retry`.
        """
        capabilities = context.client_capabilities
        if not capabilities or capabilities.roots is None or self._is_silent:
            return None
        if context.session.can_send_request:
            return await self._request(context)
        if context.input_responses is None and context.request_state is None and may_retry:
            return InputRequiredResult(input_requests={_REQUEST: ListRootsRequest()}, request_state=_REQUEST)
        answer = (context.input_responses or {}).get(_REQUEST)
        return _folders(answer.model_dump(mode="json")) if isinstance(answer, ListRootsResult) else None

    async def _request(self, context: Context[Any, Any]) -> list[Path] | None:
        with anyio.move_on_after(limits.MCP_ROOTS_SECONDS_MAX), suppress(MCPError):
            # The SDK's `list_roots` rejects the whole answer if one root is a bare path.
            answer = await context.session._request_outbound.send_raw_request("roots/list", None)
            self._has_answered = True
            return _folders(answer)
        self._is_silent = not self._has_answered
        return None


async def accept_bare_paths(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Middleware that turns the roots in a repeated call into the URIs that the SDK insists on."""
    params = ctx.params or {}
    answers = params.get("inputResponses")
    if isinstance(answers, dict) and _REQUEST in answers:
        roots = [{"uri": folder.as_uri()} for folder in _folders(answers[_REQUEST])]
        ctx = replace(ctx, params={**params, "inputResponses": {_REQUEST: {"roots": roots}}})
    return await call_next(ctx)


def _folders(answer: object) -> list[Path]:
    roots = answer.get("roots") if isinstance(answer, dict) else None
    folders = []
    for root in roots if isinstance(roots, list) else ():
        uri = str(root.get("uri") if isinstance(root, dict) else root)
        with suppress(ValueError):
            path = unquote(urlsplit(uri).path) if uri.lower().startswith("file:") else uri
            if path.startswith("/") and "\0" not in path:
                folders.append(Path(path))
    return folders
