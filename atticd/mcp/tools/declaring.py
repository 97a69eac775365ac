"""How a method is declared a tool, and the arguments that several tools take."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from mcp.types import ToolAnnotations
from pydantic import Field

from atticd.mcp import limits

TOOLS: dict[str, ToolAnnotations] = {}

Agent = Annotated[str, Field(description="Your name, if you are one of several agents in this chat")]
Files = Annotated[tuple[str, ...], Field(description="Paths it is about; it is flagged when they change")]
IfRev = Annotated[int | None, Field(ge=0, description="Only if this is still its rev")]
Importance = Annotated[int, Field(ge=1, le=5)]
Key = Annotated[str, Field(description="Such as tests or db/port for this project, user/style for all")]
Limit = Annotated[int, Field(ge=1, description=f"At most {limits.TOOL_RECORDS_MAX}")]
Offset = Annotated[int, Field(ge=0, description="A next_offset, to read on in a long text")]
Session = Annotated[str, Field(description="A chat's id, to join it. Default: this chat")]
Since = Annotated[str, Field(description="Such as 2026-01-31, 7d or last week")]
Space = Annotated[str, Field(description="Default: this project's. 'user' holds what applies everywhere")]
State = Literal["open", "done", "superseded", "archived"]

_Method = TypeVar("_Method", bound=Callable[..., Any])


def tool(effect: Literal["reads", "adds", "changes"]) -> Callable[[_Method], _Method]:
    def declare(method: _Method) -> _Method:
        TOOLS[method.__name__] = ToolAnnotations(
            read_only_hint=effect == "reads", destructive_hint=effect == "changes", open_world_hint=False
        )
        return method

    return declare
