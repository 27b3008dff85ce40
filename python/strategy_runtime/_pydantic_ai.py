"""The code tool as a pydantic-ai toolset."""

import base64
from typing import Any, Self, Unpack

from pydantic_ai import ApprovalRequired, BinaryContent, RunContext, ToolDefinition, ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from ._code_tool import CodeOptions, CodeTool
from ._tools import Functions, Tools

# The code tool checks its own arguments, and mends those that are plainly meant.
_ANY = SchemaValidator(core_schema.any_schema())


class CodeToolset(AbstractToolset[Any]):
    """Lets an agent script these functions, and the servers in `mcp`, in a sandbox.

    A call that needs approval becomes a deferred tool call, whose metadata has it in `waiting`.
    """

    def __init__(
        self,
        functions: Functions | Tools | None = None,
        /,
        *,
        id: str | None = None,
        **options: Unpack[CodeOptions],
    ) -> None:
        self._code, self._id, self._users = CodeTool(functions, options), id, 0

    @property
    def id(self) -> str | None:
        return self._id

    async def __aenter__(self) -> Self:
        self._users += 1
        return self

    async def __aexit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users and self._code.own_tools:
            await self._code.own_tools.close_async()

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name, description=description, parameters_json_schema=schema, strict=False
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY,
            )
            for name, description, schema in self._code.definitions.values()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        waiting = self._code.waiting(name, tool_args)
        if waiting and not ctx.tool_call_approved:
            raise ApprovalRequired({"waiting": [call.to_dict() for call in waiting]})
        answers = {call.id: True for call in waiting}
        reply = await self._code.call_async(name, tool_args, answers, ctx.conversation_id)
        if reply.is_error:
            raise ToolFailed(reply.text)
        media = [BinaryContent(base64.b64decode(data), media_type=it) for it, data in reply.media]
        return [reply.text, *media] if media else reply.text
